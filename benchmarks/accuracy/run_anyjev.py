"""Answer the report rows with anyjev, and save its answers as Jet responses for run.py to measure.

anyjev runs at its defaults, which need no labels: level L0, every rotation of the options, and the
batch prior, here taken over all the rows that share a question. Every forward pass is saved, so
an interrupted run continues, and gives the answers of an uninterrupted one.
"""

import argparse
import hashlib
import json
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.accuracy.public import SETS
from benchmarks.accuracy.saved import (
    TASKS_FOLDER,
    WORK_FOLDER,
    Json,
    peer_answers,
    resume,
    task_rows,
)

# Imported by name, so that this file type-checks without PyTorch installed.
anyjev = import_module("anyjev")

MODELS = {
    "smollm2-135m": ("SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"),
    "smollm2-360m": ("SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951"),
    "smollm2-1.7b": ("SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674"),
}
PROMPTS_PER_PASS = 4


class SavingBackend:
    """anyjev's transformers backend, with each prompt's result kept in a file."""

    def __init__(self, model: str, saved: Path) -> None:
        name, revision = MODELS[model]
        repository = f"HuggingFaceTB/{name}"
        self.backend = import_module("anyjev.backends.hf").HFBackend(
            repository, device="cpu", dtype="float32", revision=revision
        )
        self.name = model
        # AutoTokenizer in transformers 5 drops SmolLM2's splitting of digits, which would give
        # the peer tokens that the model was not trained on.
        exact = import_module("transformers").PreTrainedTokenizerFast
        self.tokenizer = exact.from_pretrained(repository, revision=revision, padding_side="left")
        self.backend.tokenizer = self.tokenizer
        self.saved = saved
        self.known: dict[str, list[float]] = dict(map(json.loads, resume(saved)))

    def next_token_logprobs(
        self, prompts: Sequence[str], token_ids: Sequence[Sequence[int]]
    ) -> list[list[float]]:
        calls = list(zip(prompts, token_ids, strict=True))
        keys = [hashlib.sha256(json.dumps(call).encode()).hexdigest() for call in calls]
        missing = [i for i, key in enumerate(keys) if key not in self.known]
        missing.sort(key=lambda i: len(prompts[i]))
        for start in range(0, len(missing), PROMPTS_PER_PASS):
            batch = missing[start : start + PROMPTS_PER_PASS]
            results = self.backend.next_token_logprobs(
                [prompts[i] for i in batch], [token_ids[i] for i in batch]
            )
            with self.saved.open("a", encoding="utf-8") as file:
                for i, logprobs in zip(batch, results, strict=True):
                    self.known[keys[i]] = logprobs.tolist()
                    file.write(json.dumps([keys[i], logprobs.tolist()]) + "\n")
        return [self.known[key] for key in keys]


def translate(question: Json) -> Any:
    text = question["instructions"]
    if question["type"] == "noul":
        return anyjev.Question.noul(text)
    if question["type"] == "score":
        return anyjev.Question.score(text, levels=question["criteria"])
    options = [shown or key.replace("_", " ") for key, shown in question["criteria"].items()]
    return anyjev.Question.choice(text, options)


def as_answer(question: Json, weights: list[float]) -> Json:
    if question["type"] == "noul":
        return {"type": "noul", "noul": weights[0]}
    keys = question["criteria"] if question["type"] == "choice" else map(str, range(len(weights)))
    return {"type": question["type"], "probabilities": dict(zip(keys, weights, strict=True))}


def answer(backend: SavingBackend, task: str, requests: list[Json]) -> list[Json]:
    responses = [{"request_id": request["request_id"]} for request in requests]
    by_question: defaultdict[str, list[int]] = defaultdict(list)
    for row, request in enumerate(requests):
        by_question[json.dumps(request["questions"][task])].append(row)
    for text, rows in by_question.items():
        question = json.loads(text)
        try:
            translated = translate(question)
        except ValueError as refusal:
            for row in rows:
                responses[row]["error"] = {"code": "unsupported", "message": str(refusal)}
            continue
        states = [requests[row]["state"] for row in rows]
        decisions = anyjev.Decider(backend).decide_batch(states, translated, require="L0")
        for row, decision in zip(rows, decisions, strict=True):
            responses[row]["model"] = f"anyjev {anyjev.__version__}, {backend.name} at float32"
            responses[row]["answers"] = {task: as_answer(question, decision.probs.tolist())}
    return responses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=MODELS, default="smollm2-360m")
    parser.add_argument("--tasks", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--rows", type=int, default=150)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--tasks-folder", type=Path, default=TASKS_FOLDER)
    parser.add_argument("--work", type=Path, default=WORK_FOLDER)
    args = parser.parse_args()
    if args.threads:
        import_module("torch").set_num_threads(args.threads)
    backend = SavingBackend(args.model, peer_answers(args.work, args.model, "forward-passes"))
    for task in args.tasks:
        started = time.monotonic()
        rows = task_rows(args.tasks_folder, task, "report", args.rows)
        responses = answer(backend, task, [json.loads(row) for row in rows])
        lines = "".join(json.dumps(response) + "\n" for response in responses)
        peer_answers(args.work, args.model, task).write_text(lines, encoding="utf-8")
        refused = sum("error" in response for response in responses)
        seconds = time.monotonic() - started
        print(f"{task}: {len(rows)} rows, {refused} refused, {seconds:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
