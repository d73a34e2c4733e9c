"""Measure `jet learn` on several draws of labels. Each row goes through the model only once."""

import argparse
import json
import subprocess
from pathlib import Path

from benchmarks.learning import results, tasks
from benchmarks.learning.results import DRAWS, Json

#: With fewer labels than this, a profile changes nothing.
FEWEST_LABELS = 10


def learn(args: argparse.Namespace, name: str, train: Path, report: Path) -> Json:
    folder = train.parent
    account = folder / "account.json"
    command = [args.jet, "learn", "--model", args.model, *tasks.TASKS[name].flags, *args.jet_flags]
    command += ["--input", train, "--test", report, "--cache", folder / "hidden-states"]
    command += ["--output", train.with_suffix(".profile.json"), "--report", account]
    subprocess.run(command, check=True)
    found = json.loads(account.read_bytes())
    question, measured = found["questions"][0], found["test"]["questions"][name]
    head = question["head"] or {}
    return {
        "accuracy": measured["accuracy"]["value"],
        "balanced_accuracy": measured["balanced_accuracy"]["value"],
        "calibration_error": measured["calibration_error"],
        "expected_accuracy": (question["accuracy_with"] or {}).get("value"),
        "layer": head.get("layer"),
        "asks_directly": head.get("asks_directly", True),
    }


def measure(args: argparse.Namespace, name: str) -> Json:
    """The figures of each draw, by the number of labels."""
    task, folder = tasks.TASKS[name], args.work / args.model / name
    folder.mkdir(parents=True, exist_ok=True)
    pool, reported = tasks.load(name, args.data)
    report = tasks.write(folder / "report.jsonl", name, reported)
    figures: Json = {}
    if not task.is_balanced:
        train = tasks.write(folder / "none.jsonl", name, pool[:FEWEST_LABELS], labelled=1)
        figures["0"] = [learn(args, name, train, report)]
    for labels in reversed(task.labels):
        for number in range(DRAWS):
            rows = tasks.drawn(task, pool, labels, number)
            train = tasks.write(folder / f"{labels}-{number}.jsonl", name, rows)
            figures.setdefault(str(labels), []).append(learn(args, name, train, report))
    return figures


def main() -> None:
    parser = results.jet_arguments(__doc__)
    parser.add_argument("jet_flags", nargs="*", help="after --, more flags for jet learn")
    args = parser.parse_args()
    for name in args.tasks:
        results.save(args.results, "accuracy", args.model, name, measure(args, name))


if __name__ == "__main__":
    main()
