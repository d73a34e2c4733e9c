"""Measure tags on NLU++, zero-shot and after learning, and what twenty tags cost."""

from argparse import ArgumentParser, Namespace
from statistics import median

from jet_client import noul, tags

from .results import Json, Measured, Results
from .runner import Runner
from .tables import Table, machines
from .tasks.public import FITTED_FOLDS, nlupp_tags
from .tasks.rows import Row

_PARTS = ["zero-shot", "learned", "cost"]
_FIGURES = {"micro_precision": "precision", "micro_recall": "recall"}
_FIGURES |= {"micro_f1": "micro F1", "macro_f1": "macro F1"}
_REPEATS = 3
#: About 300 tokens.
_STATE_WORDS = 240


def _accuracy(jet: Runner, folds: list[list[Row]], *, learns: bool) -> Json:
    def requests(some: list[list[Row]]) -> list[Json]:
        return [row.request() for fold in some for row in fold]

    labelled = requests(folds[:FITTED_FOLDS]) if learns else []
    # Asking about each tag is slow, so that has only two of the four folds.
    report = requests(folds[FITTED_FOLDS:][: 4 if learns else 2])
    if learns:
        evaluation = jet.evaluate(report, "--profile", jet.learn("tags", labelled)[0])
    else:
        evaluation = jet.evaluate(report, "--answers", jet.judge("tags", report))
    found = evaluation["questions"]["q"]
    figures = {name: found[name] for name in ("rows", *_FIGURES)}
    return {"labels": len(labelled), **figures, "accuracy": found["accuracy"]["value"]}


def _cost(jet: Runner, rows: list[Row]) -> Json:
    """Ask one question, and twenty tags, about the same three states."""
    words = " ".join(row.state for row in rows).split()
    states = [" ".join(words[start * _STATE_WORDS :][:_STATE_WORDS]) for start in range(3)]
    text, twenty = rows[0].question["instructions"], [*rows[0].question["criteria"].items()][-20:]
    asked = {
        "one yes-or-no question": noul("Does the customer ask for a refund?"),
        "20 tags as bare keys": tags(text, [key for key, _ in twenty]),
        "20 tags with a sentence each": tags(text, dict(twenty)),
    }
    runs: dict[str, list[Json]] = {name: [] for name in asked}
    for name in list(asked) * _REPEATS:
        runs[name].append(jet.stats(Row(it, asked[name], None).request() for it in states))
    return {
        name: {
            "tokens": round(found[0]["tokens_evaluated"] / len(states)),
            "seconds": median(it["scoring_seconds"] for it in found) / len(states),
        }
        for name, found in runs.items()
    }


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)


def measure(args: Namespace, jet: Runner) -> Measured:
    folds = nlupp_tags(args.data)
    for part in args.parts:
        key = {"model": jet.model, "part": part}
        if part == "cost":
            yield key, {"costs": _cost(jet, folds[0])}
        else:
            some = [fold[: 3 if args.smoke else None] for fold in folds]
            yield key, _accuracy(jet, some, learns=part == "learned")


def tables(results: Results) -> dict[str, Table]:
    accuracy = [
        {"model": f"`{it['model']}`", "labels": it["labels"], "rows": it["rows"]}
        | {title: it[name] for name, title in _FIGURES.items()}
        | {"rows with all tags right": it["accuracy"]}
        for it in results.load("tags")
        if it["part"] != "cost"
    ]
    timed = results.load("tags", part="cost")
    costs = [
        {machines(timed): f"`{it['model']}`"}
        | {
            name: "{seconds:.1f} s, {tokens} tokens".format_map(c)
            for name, c in it["costs"].items()
        }
        for it in timed
    ]
    return {"tags": accuracy, "tags-cost": costs}
