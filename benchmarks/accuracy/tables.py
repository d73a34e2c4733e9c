"""Rewrite the tables between the marker comments of docs/accuracy.md from the results file."""

import argparse
from itertools import groupby
from pathlib import Path
from statistics import fmean

from benchmarks.accuracy import figures, saved
from benchmarks.accuracy.prepare import HELD_OUT, TASKS
from benchmarks.accuracy.saved import Json
from benchmarks.reporting import BASE_MODEL, DEFAULT_MODEL, ROOT, table, update_page

SETTINGS = {
    "default": "no profile",
    "label_free": "label-free",
    "label_free_pooled": "label-free, `--pool`",
    "labelled": "labelled",
    "labelled_pooled": "labelled, `--pool`",
}
PROFILES = ["default", "label_free", "labelled"]
PROFILED_MODEL = "smollm2-1.7b"
#: What the default model owes to each task.
PARTS = {
    **dict.fromkeys(TASKS, "other rows trained on"),
    **dict.fromkeys(HELD_OUT, "held out"),
    **dict.fromkeys(["sms_spam", "arc_easy", "everyday"], "other rows tuned on"),
    "banking30": "other intents trained on, other rows tuned on",
}
THINKING_MODES = ["disabled", "unsure", "required"]
ACCURACIES = ["accuracy", "balanced_accuracy"]


def interval(estimate: Json) -> str:
    return f"{estimate['value']:.2f} ({estimate['low']:.2f}-{estimate['high']:.2f})"


def row_count(result: Json) -> str:
    return str(result["rows"]) + (f" ({result['failed']} failed)" if result["failed"] else "")


def default_table(results: list[Json]) -> str:
    """The default model with no flags, beside the model under it."""

    def cell(result: Json | None) -> str:
        return (
            f"{interval(result['accuracy'])}; {result['calibration_error']:.2f}" if result else ""
        )

    base = {it["task"]: it for it in default_results(results, BASE_MODEL)}
    rows = [
        [task, PARTS[task], row_count(it), f"{it['majority_baseline']:.2f}"]
        + [cell(it), cell(base.get(task))]
        for it in default_results(results)
        for task in [it["task"]]
    ]
    return table(
        ["task", "part", "rows", "majority", f"`{DEFAULT_MODEL}`", f"`{BASE_MODEL}`"], rows
    )


def held_out_table(results: list[Json]) -> str:
    """The held-out tasks' mean accuracy, and how far their rows' weights can be trusted."""
    rows = []
    for model in (DEFAULT_MODEL, BASE_MODEL):
        if found := [it for it in default_results(results, model) if it["task"] in HELD_OUT]:
            bins = figures.pooled_bins(found)
            count = sum(it["rows"] for it in found)
            error = sum(n * abs(weight - right) for n, weight, right in bins.values()) / count
            sure, _, right_when_sure = bins[figures.BINS - 1]
            shares = [fmean(it["accuracy"]["value"] for it in found), error]
            shares += [sure / count, right_when_sure]
            rows.append([f"`{model}`", count, *(f"{it:.2f}" for it in shares)])
    header = ["model", "rows", "mean accuracy", "calibration error"]
    return table([*header, "winner has 0.9 or more", "right in those"], rows)


def default_results(results: list[Json], model: str = DEFAULT_MODEL) -> list[Json]:
    ours = (it for it in without_profiles(results) if it["model"] == model and not it["flags"])
    chosen = (result for result in ours if result["task"] != "puzzles")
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
        "held-out": held_out_table(results),
        "thinking": thinking_table(results),
        "profiles": profile_table(results),
    }
    update_page(args.page, blocks, check=args.check)


if __name__ == "__main__":
    main()
