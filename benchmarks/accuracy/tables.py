"""Rewrite the tables between the marker comments of docs/accuracy.md from the results file."""

import argparse
from itertools import groupby
from pathlib import Path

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
THINKING_MODES = ["disabled", "unsure", "required"]
ACCURACIES = ["accuracy", "balanced_accuracy"]


def interval(estimate: Json) -> str:
    return f"{estimate['value']:.2f} ({estimate['low']:.2f}-{estimate['high']:.2f})"


def row_count(result: Json) -> str:
    return str(result["rows"]) + (f" ({result['failed']} failed)" if result["failed"] else "")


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


def thinking_table(results: list[Json]) -> str:
    """Accuracy and the tokens generated for a row, with a column for each mode."""
    found = {
        (it["model"], it["task"], it["flags"][1]): it
        for it in without_profiles(results)
        if it["flags"] in [["--thinking", mode] for mode in THINKING_MODES]
    }

    def cell(result: Json | None) -> str:
        if result is None:
            return ""
        return f"{interval(result['accuracy'])}; {result['output_tokens'] / result['rows']:.0f}"

    counts = {key[:2]: row_count(result) for key, result in found.items()}
    rows = [
        [f"`{model}`", task, count, *(cell(found.get((model, task, m))) for m in THINKING_MODES)]
        for (model, task), count in sorted(counts.items())
    ]
    return table(["model", "task", "rows", *(f"`{mode}`" for mode in THINKING_MODES)], rows)


def profile_table(results: list[Json]) -> str:
    """Accuracy and calibration error under each kind of profile."""
    ours = [it for it in results if it["model"] == PROFILED_MODEL and it["setting"] in PROFILES]
    rows = [
        [task, *(f"{it['accuracy']['value']:.2f}; {it['calibration_error']:.2f}" for it in found)]
        for task, found in groupby(ours, lambda result: result["task"])
    ]
    return table(["task", *(SETTINGS[setting] for setting in PROFILES)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date")
    parser.add_argument("--results", type=Path, default=saved.RESULTS_FILE)
    parser.add_argument("--page", type=Path, default=ROOT / "docs/accuracy.md")
    args = parser.parse_args()
    results = saved.read_results(args.results)
    blocks = {
        "default": default_table(results),
        "thinking": thinking_table(results),
        "profiles": profile_table(results),
    }
    update_page(args.page, blocks, check=args.check)


if __name__ == "__main__":
    main()
