"""Rewrite the tables between the marker comments of docs/accuracy.md from the results file."""

import argparse
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from statistics import mean

from benchmarks.accuracy import saved
from benchmarks.accuracy.saved import Json
from benchmarks.reporting import ROOT, table, update_page

SETTINGS = {
    "default": "no profile",
    "label_free": "label-free",
    "label_free_pooled": "label-free, `--pool`",
    "labelled": "labelled",
    "labelled_pooled": "labelled, `--pool`",
}
ACCURACIES = ["accuracy", "balanced_accuracy"]


def interval(estimate: Json) -> str:
    return f"{estimate['value']:.2f} ({estimate['low']:.2f}-{estimate['high']:.2f})"


def row_count(result: Json) -> str:
    return str(result["rows"]) + (f" ({result['failed']} failed)" if result["failed"] else "")


def runs(results: list[Json]) -> Iterator[tuple[str, list[Json]]]:
    for name, run in groupby(results, lambda result: " ".join([result["model"], *result["flags"]])):
        yield f"`--model {name}`", list(run)


def jet_row(result: Json) -> list[str]:
    opens_task = result["setting"] == "default"
    task = [result["task"], row_count(result), f"{result['majority_baseline']:.2f}"]
    fitted_on = "" if opens_task else f", {result['fit_rows']} rows"
    return [
        *(task if opens_task else [""] * len(task)),
        SETTINGS[result["setting"]] + fitted_on,
        *(interval(result[metric]) for metric in ACCURACIES),
        f"{result['calibration_error']:.2f}",
        f"{result['log_loss']:.2f}",
    ]


def jet_tables(results: list[Json]) -> Iterator[str]:
    header = ["task", "rows", "majority", "profile", "accuracy", "balanced accuracy"]
    for name, run in runs(results):
        rows = [jet_row(result) for result in run if result["setting"] in SETTINGS]
        yield f"{name}\n\n{table([*header, 'calibration error', 'log loss'], rows)}"


def peer_pairs(run: list[Json]) -> list[tuple[Json, Json]]:
    jet = {result["task"]: result for result in run if result["setting"] == "label_free"}
    peers = [result for result in run if result["setting"] == "anyjev"]
    return [(jet[peer["task"]], peer) for peer in peers if peer["task"] in jet]


def peer_rows(pairs: list[tuple[Json, Json]]) -> Iterator[list[str]]:
    for jet, peer in pairs:
        cells = [
            "cannot run" if "cannot_run" in side else interval(side[metric])
            for metric in ACCURACIES
            for side in (jet, peer)
        ]
        refused = f" (anyjev refused {peer['failed']})" if peer.get("failed") else ""
        yield [jet["task"], row_count(jet) + refused, *cells]
    if both := [pair for pair in pairs if "cannot_run" not in pair[1]]:
        means = [
            f"{mean(pair[side][metric]['value'] for pair in both):.3f}"
            for metric in ACCURACIES
            for side in (0, 1)
        ]
        yield [f"mean of the {len(both)} that both run", "", *means]


def peer_tables(results: list[Json]) -> Iterator[str]:
    header = ["task", "rows", "Jet accuracy", "anyjev accuracy", "Jet balanced", "anyjev balanced"]
    for name, run in runs(results):
        if pairs := peer_pairs(run):
            yield f"{name}\n\n{table(header, peer_rows(pairs))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date")
    parser.add_argument("--results", type=Path, default=saved.RESULTS_FILE)
    parser.add_argument("--page", type=Path, default=ROOT / "docs/accuracy.md")
    args = parser.parse_args()
    results = saved.read_results(args.results)
    tables = {"results": jet_tables(results), "peer": peer_tables(results)}
    blocks = {name: "\n\n".join(found) or "Not measured." for name, found in tables.items()}
    update_page(args.page, blocks, check=args.check)


if __name__ == "__main__":
    main()
