"""Answer the reported rows with anyjev, and measure its answers as Jet's are.

anyjev runs at its defaults, which need no labels: level L0, every rotation of the options, and the
batch prior, here taken over all the rows that share a question. Every forward pass is saved.
"""

import hashlib
import json
import shelve
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, MutableMapping, Sequence
from importlib import import_module
from itertools import product
from statistics import fmean
from typing import Any

from .accuracy import failures, figures, interval
from .results import Json, Measured, Results
from .runner import Runner
from .tables import Table
from .tasks import public, splits
from .tasks.rows import Row, by_question

MODELS = {
    "smollm2-135m": ("SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"),
    "smollm2-360m": ("SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951"),
    "smollm2-1.7b": ("SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674"),
}
_PROMPTS_PER_PASS = 4


class _SavingBackend:
    """anyjev's transformers backend, with each prompt's result kept in `known`."""

    def __init__(self, model: str, known: MutableMapping[str, list[float]]) -> None:
        self.name, self._known = model, known
        repository, revision = f"HuggingFaceTB/{MODELS[model][0]}", MODELS[model][1]
        backend = import_module("anyjev.backends.hf").HFBackend
        self._backend = backend(repository, device="cpu", dtype="float32", revision=revision)
        # AutoTokenizer in transformers 5 drops SmolLM2's splitting of digits, which would give
        # the peer tokens that the model was not trained on.
        exact = import_module("transformers").PreTrainedTokenizerFast
        self.tokenizer = exact.from_pretrained(repository, revision=revision, padding_side="left")
        self._backend.tokenizer = self.tokenizer

    def next_token_logprobs(self, prompts: Sequence[str], token_ids: Any) -> list[list[float]]:
        calls = list(zip(prompts, token_ids, strict=True))
        keys = [hashlib.sha256(json.dumps(call).encode()).hexdigest() for call in calls]
        missing = [i for i, key in enumerate(keys) if key not in self._known]
        missing.sort(key=lambda i: len(prompts[i]))
        for start in range(0, len(missing), _PROMPTS_PER_PASS):
            batch = missing[start : start + _PROMPTS_PER_PASS]
            asked = [prompts[i] for i in batch], [token_ids[i] for i in batch]
            for i, logprobs in zip(batch, self._backend.next_token_logprobs(*asked), strict=True):
                self._known[keys[i]] = logprobs.tolist()
        return [self._known[key] for key in keys]


def _responses(backend: _SavingBackend, rows: dict[int, Row]) -> Iterator[Json]:
    """Answer rows that share a question, in Jet's format."""
    anyjev, asked = import_module("anyjev"), next(iter(rows.values())).question
    kind, text, criteria = asked["type"], asked["instructions"], asked.get("criteria", ())
    try:
        if kind == "choice":
            options = [shown or key.replace("_", " ") for key, shown in criteria.items()]
            question = anyjev.Question.choice(text, options)
        else:
            levels = {"levels": criteria} if criteria else {}
            question = getattr(anyjev.Question, kind)(text, **levels)
    except ValueError as refusal:
        error = {"code": "unsupported", "message": str(refusal)}
        yield from ({"request_id": number, "error": error} for number in rows)
        return
    states = [row.state for row in rows.values()]
    decisions = anyjev.Decider(backend).decide_batch(states, question, require="L0")
    for number, decision in zip(rows, decisions, strict=True):
        found = decision.probs.tolist()
        keys = criteria if kind == "choice" else map(str, range(len(found)))
        answer = {"probabilities": dict(zip(keys, found, strict=True))}
        answers = {"q": {"type": kind} | ({"noul": found[0]} if kind == "noul" else answer)}
        yield {"request_id": number, "model": "anyjev", "answers": answers}


def arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(model="smollm2-360m")
    parser.add_argument("--tasks", nargs="+", choices=public.SETS, default=list(public.SETS))
    parser.add_argument("--rows", type=int, default=150)


def measure(args: Namespace, jet: Runner) -> Measured:
    if jet.model not in MODELS:
        raise SystemExit(f"--model must be one of {', '.join(MODELS)}")
    if args.threads:
        import_module("torch").set_num_threads(args.threads)
    with shelve.open(str(jet.folder / "anyjev-passes")) as known:
        backend = _SavingBackend(jet.model, known)
        for name in args.tasks:
            rows = splits(name, args.data)["report"][: args.limit or args.rows]
            responses = [it for some in by_question(rows) for it in _responses(backend, some)]
            requests = [row.request() | {"request_id": number} for number, row in enumerate(rows)]
            if all("error" in it for it in responses):
                found = {"cannot_run": responses[0]["error"]["message"]}
            else:
                found = figures(jet.evaluate(requests, "--answers", jet.write("anyjev", responses)))
            yield {"model": jet.model, "task": name}, {"asked": len(rows), **found}


def tables(results: Results) -> dict[str, Table]:
    """Set it beside Jet with a label-free profile, wherever that ran on the same rows."""
    pairs = [
        (theirs["task"], {"Jet": ours, "anyjev": theirs})
        for theirs in results.load("anyjev")
        for run in results.load("accuracy", model=theirs["model"], task=theirs["task"])
        if (ours := run["profiles"].get("label-free")) and ours["rows"] == theirs["asked"]
    ]
    both, table = [sides for _, sides in pairs if "cannot_run" not in sides["anyjev"]], []
    for metric, side in product(["accuracy", "balanced_accuracy"], ["Jet", "anyjev"]):
        row = {"": f"{side}, {metric.replace('_', ' ')}"}
        for task, it in ((task, sides[side]) for task, sides in pairs):
            row[task] = interval(it[metric]) + failures(it) if metric in it else "cannot run"
        if both:
            row["mean where both run"] = f"{fmean(it[side][metric]['value'] for it in both):.3f}"
        table.append(row)
    return {"anyjev": table if pairs else []}
