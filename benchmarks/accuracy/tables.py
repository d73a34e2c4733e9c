"""Rewrite the tables between the marker comments of docs/accuracy.md from the results file."""

import argparse
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from statistics import mean

from benchmarks.accuracy import saved
from benchmarks.accuracy.prepare import TASKS
from benchmarks.accuracy.saved import Json
from benchmarks.reporting import DEFAULT_MODEL, LONG_LIST_RECIPE, ROOT, table, update_page

SETTINGS = {
    "default": "no profile",
    "label_free": "label-free",
    "label_free_pooled": "label-free, `--pool`",
    "labelled": "labelled",
    "labelled_pooled": "labelled, `--pool`",
}
PROFILES = ["default", "label_free", "labelled"]
PROFILED_MODEL = "smollm2-1.7b"
ACCURACIES = ["accuracy", "balanced_accuracy"]


def interval(estimate: Json) -> str:
    return f"{estimate['value']:.2f} ({estimate['low']:.2f}-{estimate['high']:.2f})"


def row_count(result: Json) -> str:
    return str(result["rows"]) + (f" ({result['failed']} failed)" if result["failed"] else "")


def runs(results: list[Json]) -> Iterator[tuple[str, list[Json]]]:
    for name, run in groupby(results, lambda result: " ".join([result["model"], *result["flags"]])):
        yield f"`--model {name}`", list(run)


def default_table(results: list[Json]) -> str:
    """The default model with no flags, but for the recipe on the long list."""
    rows = [
        [
            result["task"] + (", with the recipe" if result["flags"] else ""),
            row_count(result),
            f"{result['majority_baseline']:.2f}",
            *(interval(result[metric]) for metric in ACCURACIES),
        ]
        for result in default_results(results)
    ]
    return table(["task", "rows", "majority", "accuracy", "balanced accuracy"], rows)


def default_results(results: list[Json]) -> list[Json]:
    def flags(task: str) -> list[str]:
        return LONG_LIST_RECIPE if task == "banking77" else []

    ours = (result for result in without_profiles(results) if result["model"] == DEFAULT_MODEL)
    chosen = (it for it in ours if it["flags"] == flags(it["task"]) and it["task"] != "puzzles")
    return sorted(chosen, key=lambda result: TASKS.index(result["task"]))


def without_profiles(results: list[Json]) -> list[Json]:
    return [result for result in results if result["setting"] == "default"]


def debias_table(results: list[Json]) -> str:
    """Each run with `--debias`, beside the same run without it."""
    found = without_profiles(results)
    rows = [
        [task["task"], row_count(task), interval(plain["accuracy"]), interval(task["accuracy"])]
        for task in sorted(found, key=lambda result: TASKS.index(result["task"]))
        for plain in found
        if (plain["model"], plain["task"]) == (task["model"], task["task"])
        and [*plain["flags"], "--debias"] == task["flags"]
    ]
    return table(["task", "rows", "accuracy without", "with `--debias`"], rows)


def thinking_table(results: list[Json]) -> str:
    found = [result for result in without_profiles(results) if "--thinking" in result["flags"]]
    rows = [
        [
            f"`{result['model']}`",
            result["task"],
            row_count(result),
            f"`{' '.join(result['flags'])}`",
            interval(result["accuracy"]),
            f"{result['output_tokens'] / result['rows']:.0f}",
        ]
        for result in sorted(found, key=lambda it: (it["model"], it["task"], it["output_tokens"]))
    ]
    return table(["model", "task", "rows", "flags", "accuracy", "tokens generated a row"], rows)


def profile_table(results: list[Json]) -> str:
    """Accuracy and calibration error under each kind of profile."""
    ours = [it for it in results if it["model"] == PROFILED_MODEL and it["setting"] in PROFILES]
    rows = [
        [task, *(f"{it['accuracy']['value']:.2f}; {it['calibration_error']:.2f}" for it in found)]
        for task, found in groupby(ours, lambda result: result["task"])
    ]
    return table(["task", *(SETTINGS[setting] for setting in PROFILES)], rows)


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
    blocks = {
        "debias": debias_table(results),
        "thinking": thinking_table(results),
        "profiles": profile_table(results),
        "peer": "\n\n".join(peer_tables(results)) or "Not measured.",
        "default": default_table(results),
    }
    update_page(args.page, blocks, check=args.check)


if __name__ == "__main__":
    main()
