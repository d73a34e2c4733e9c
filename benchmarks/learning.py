"""Measure `jet learn` on five draws of labels from a pool, always on the same other rows."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from .results import Json, Measured, Results
from .runner import DEFAULT_MODEL, Runner
from .tables import Table, joined
from .tasks import public, splits
from .tasks.rows import Row, interleave, shuffled, without_repeats

_DRAWS = 5
#: `jet learn` reads so many rows at least. With fewer labels, its profile changes nothing.
_FEWEST_ROWS = 10


@dataclass(frozen=True)
class Task:
    #: The numbers of labels that are tried. The last is the one that is compared across tasks.
    labels: Sequence[int]
    pool_rows: int
    report_rows: int = 300
    #: Whether each draw has as many rows of every label.
    is_balanced: bool = False
    flags: Sequence[str] = ()


TASKS = {
    "banking77": Task([5 * 77, 10 * 77], 13 * 77, report_rows=4 * 77, is_balanced=True),
    "sms_spam": Task([10, 20, 40], 200),
    "vader_amazon": Task([10, 30, 200], 300),
    "boolq": Task([10, 30, 100], 130, flags=["--pool"]),
}


def _evenly(rows: Sequence[Row], count: int) -> Iterator[Row]:
    """The first rows of each label, as many of each."""
    each, taken = count // len({row.label for row in rows}), Counter[object]()
    for row in rows:
        taken[row.label] += 1
        if taken[row.label] <= each:
            yield row


def load(name: str, data: Path | None) -> tuple[list[Row], list[Row]]:
    """Return the pool and the reported rows, which share no state."""
    task, found = TASKS[name], splits(name, data)
    report = found["report"][: task.report_rows]
    if name != "banking77":
        return (found["fit"] + found["tune"])[: task.pool_rows], report
    unseen = without_repeats([*report, *public.banking77(data, "train")])[len(report) :]
    return list(_evenly(interleave(unseen), task.pool_rows)), report


def drawn(task: Task, pool: Sequence[Row], labels: int, number: int) -> list[Row]:
    """Return one of the training sets of this size."""
    rows = shuffled(pool, f"learn {number}")
    return list(_evenly(rows, labels)) if task.is_balanced else rows[:labels]


def trials(args: Namespace) -> Iterator[tuple[Json, list[list[Row]], list[Row]]]:
    """Yield each task's name and number of labels, with the training sets and the reported rows."""
    for name in args.tasks:
        task, (pool, report) = TASKS[name], load(name, args.data)
        for labels in task.labels[: 1 if args.smoke else None]:
            draws = [drawn(task, pool, labels, number)[: args.limit] for number in range(_DRAWS)]
            yield {"task": name, "labels": labels}, draws, report[: args.limit]


def _figures(jet: Runner, name: str, train: list[Row], report: list[Row]) -> Json:
    test = jet.write("test", map(Row.request, report))
    _, found = jet.learn(name, map(Row.request, train), "--test", test, *TASKS[name].flags)
    question, measured = found["questions"][0], found["test"]["questions"]["q"]
    head = question["head"] or {}
    return {
        "accuracy": measured["accuracy"]["value"],
        "balanced_accuracy": measured["balanced_accuracy"]["value"],
        "calibration_error": measured["calibration_error"],
        "expected_accuracy": (question["accuracy_with"] or {}).get("value"),
        "layer": head.get("layer"),
        "asks_directly": head.get("asks_directly", True),
    }


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))


def measure(args: Namespace, jet: Runner) -> Measured:
    for key, draws, report in trials(args):
        name, key = key["task"], {"model": jet.model, **key}
        if key["labels"] == TASKS[name].labels[0] and not TASKS[name].is_balanced:
            first, *others = load(name, args.data)[0][:_FEWEST_ROWS]
            train = [first, *(replace(row, label=None) for row in others)]
            yield key | {"labels": 0}, {"draws": [_figures(jet, name, train, report)]}
        yield key, {"draws": [_figures(jet, name, train, report) for train in draws]}


def _scores(record: Json) -> list[float]:
    # Spam is the rare answer, and the one that matters.
    metric = "balanced_accuracy" if record["task"] == "sms_spam" else "accuracy"
    return [it[metric] for it in record["draws"]]


def means(results: Results) -> dict[str, float]:
    """Return the mean accuracy with the most labels, for each model or peer that ran every task."""
    found: dict[str, list[float]] = {}
    for it in results.load("learning") + results.load("embedders"):
        if it["labels"] == TASKS[it["task"]].labels[-1]:
            found.setdefault(it["model"], []).append(fmean(_scores(it)))
    return {model: fmean(some) for model, some in found.items() if len(some) == len(TASKS)}


def tables(results: Results) -> dict[str, Table]:
    rows = []
    for it in results.load("learning") + results.load("embedders"):
        model, scores = it["model"], _scores(it)
        rows.append({"task": it["task"], "labels": it["labels"], model: fmean(scores)})
        if model == DEFAULT_MODEL:
            rows[-1]["its range"] = scores[1:] and f"{min(scores):.2f}-{max(scores):.2f}"
            rows[-1]["its calibration error"] = fmean(d["calibration_error"] for d in it["draws"])
    table = joined(rows, "task", "labels")
    if found := means(results):
        table.append({"task": "mean", "labels": "most", **found})
    return {"learning": table}
