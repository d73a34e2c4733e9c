"""Write the report's numbers, tables and plots from the benchmarks' results."""

import argparse
from collections.abc import Iterator
from itertools import groupby
from statistics import fmean, median

from benchmarks import accuracy, anyjev, doom, learning, speed
from benchmarks.results import COMMITTED, ROOT, Json, Results
from benchmarks.runner import DEFAULT_MODEL
from benchmarks.speed.workloads import GRAMMAR, IK, SCORING
from benchmarks.tables import machines
from paper import latex

_PLOTTED = {"none": "Default", "label-free": "LabelFree", "labelled": "Labelled"}
_BAR = "({0},{value:.4f}) += (0,{above:.4f}) -= (0,{below:.4f})"


def _every_run(results: Results) -> Iterator[str]:
    runs = results.load("accuracy")
    runs.sort(key=lambda it: (it["model"], it["flags"]))
    for name, some in groupby(runs, lambda it: f"{it['model']} {it['flags']}".strip()):
        rows = [row for run in some for row in accuracy.details(run)]
        yield latex.table(f"Accuracy with `--model {name}`.", rows)
    caption = (
        "SmolLM2-360M under Jet with a label-free profile and under anyjev, on 150 rows a task."
    )
    yield latex.table(caption, anyjev.tables(results)["anyjev"])


def _accuracy(results: Results) -> Json:
    defaults = accuracy.zero_shot(results, DEFAULT_MODEL).values()
    runs = [it for it in results.load("accuracy", model=accuracy.PROFILED_MODEL) if it["fit_rows"]]
    values = {
        "DefaultModel": DEFAULT_MODEL,
        "DefaultTasks": len(defaults),
        "DefaultAccuracy": fmean(it["accuracy"]["value"] for it in defaults),
        "DefaultMajority": fmean(it["majority_baseline"] for it in defaults),
        "AccuracyModel": f"`{runs[0]['model']} {runs[0]['flags']}`",
        "AccuracyTasks": len(runs),
        "AccuracyRows": sum(it["profiles"]["none"]["rows"] for it in runs),
    }
    bars = curves = ""
    for kind, suffix in _PLOTTED.items():
        found = [it["profiles"][kind] for it in runs]
        values[f"MeanAccuracy{suffix}"] = fmean(it["accuracy"]["value"] for it in found)
        values[f"MeanError{suffix}"] = fmean(it["calibration_error"] for it in found)
        points = (
            _BAR.format(x, **it, above=it["high"] - it["value"], below=it["value"] - it["low"])
            for x, it in enumerate(it["accuracy"] for it in found)
        )
        bars += latex.series(kind, points)
        bins = accuracy.reliability(found).values()
        curves += latex.series(kind, (f"({x:.4f},{y:.4f})" for _, x, y in bins))
    tasks = latex.categories("tasks", [it["task"] for it in runs])
    return {
        "accuracy-macros": latex.macros(values) + tasks,
        "accuracy-plot": bars,
        "reliability-plot": curves,
        "accuracy-tables": "".join(_every_run(results)),
    }


def _learning(results: Results) -> Json:
    means, [seconds] = learning.means(results), results.load("learning-cost", model=DEFAULT_MODEL)
    tags = {it["part"]: it for it in results.load("tags", model=DEFAULT_MODEL)}
    values = {
        "LearnedTasks": len(learning.TASKS),
        "LearnedAccuracy": means[DEFAULT_MODEL],
        "EmbeddingAccuracy": means["MiniLM"],
        "LearnedSpeedUp": round(seconds["zero_shot"] / seconds["learned"]),
        "TagLabels": tags["learned"]["labels"],
        "TagsLearned": tags["learned"]["micro_f1"],
        "TagsUnlabelled": tags["zero-shot"]["micro_f1"],
    }
    caption = "Accuracy after learning, the mean of five draws of labels. Spam's is balanced."
    table = latex.table(caption, learning.tables(results)["learning"])
    return {"learning-macros": latex.macros(values), "learning-table": table}


def _speed(results: Results) -> Json:
    records, plot = results.load("speed"), ""
    programs = "; ".join(sorted({program for it in records for program in it["programs"]}))
    peak = median(it["peak"]["operations_per_second"] for it in records if "peak" in it)
    values = {"SpeedSetup": f"{machines(records)}; {programs}", "SpeedPeak": peak / 1e12}
    for peer, macro in {IK: "Ik", SCORING: "Scoring", GRAMMAR: "Grammar"}.items():
        cases = [(it["workload"], case) for it in records for case in it["cases"].values()]
        cases = [(name, case) for name, case in cases if peer in case["peers"]]
        # The figure sets the two ways of using llama-cpp-python side by side.
        cases = [(name, case) for name, case in cases if peer == IK or GRAMMAR in case["peers"]]
        ratios = [case["peers"][peer]["seconds"] / case["seconds"] for _, case in cases]
        values[f"{macro}RatioLow"] = f"{min(ratios):.1f}"
        values[f"{macro}RatioHigh"] = f"{max(ratios):.1f}"
        if peer != IK:
            plot += latex.series(peer, (f"({x},{ratio:.3f})" for x, ratio in enumerate(ratios)))
    macros = latex.macros(values) + latex.categories("workloads", [name for name, _ in cases])
    table = latex.table("Every timed case.", speed.tables(results)["timings"])
    return {"speed-macros": macros, "speed-plot": plot, "speed-tables": table}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Results, nargs="?", default=COMMITTED)
    results = parser.parse_args().results
    caption = (
        "Doom in real time, with the median and 95th percentile of the latency. A blind player's "
        "cell gives its reward and the agent's lead, and ± is a standard error."
    )
    files = {"doom-table": latex.table(caption, doom.tables(results)["doom"])}
    folder = ROOT / "paper" / "build"
    folder.mkdir(exist_ok=True)
    for name, text in (files | _accuracy(results) | _learning(results) | _speed(results)).items():
        (folder / f"{name}.tex").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
