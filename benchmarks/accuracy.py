"""Measure a model on the labelled tasks, with no profile and under calibration profiles.

The plain command measures the default model. These make the other tables, a task or mode at a time:
  --model smollm3-3b --rows 60 --tasks everyday puzzles -- --thinking unsure
  --model smollm2-1.7b --rows 300 --fit-rows 100 --tasks boolq -- --template classic
  --model smollm2-360m --fit-rows 100 --tasks boolq -- --template classic    (beside anyjev)

The saved figures come from the AVX-512 kernels, but Granite's on the held-out tasks from AVX2's.
"""

import json
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import sqrt
from pathlib import Path
from statistics import NormalDist, fmean

from .results import Json, Measured, Results
from .runner import BASE_MODEL, DEFAULT_MODEL, Runner
from .tables import Table, joined, markdown
from .tasks import HELD_OUT, TASKS, splits

PROFILES = {"label-free": ["--label-free"], "labelled": []}
PROFILED_MODEL = "smollm2-1.7b"
#: What the default model has seen of each task.
SEEN = {
    **dict.fromkeys(TASKS, "trained on other rows"),
    **dict.fromkeys(HELD_OUT, "held out"),
    **dict.fromkeys(["sms_spam", "arc_easy", "everyday"], "tuned on other rows"),
    "banking30": "trained on other intents, tuned on other rows",
}
_MODES = ("disabled", "unsure", "required")
_Z = NormalDist().inv_cdf(0.975)


def _wilson(share: float, rows: int) -> Json:
    centre = (share * rows + _Z**2 / 2) / (rows + _Z**2)
    reach = _Z * sqrt(rows * share * (1 - share) + _Z**2 / 4) / (rows + _Z**2)
    return {"value": share, "low": centre - reach, "high": centre + reach}


def figures(evaluation: Json) -> Json:
    """`jet eval` keeps a task's types of question apart. Here they are averaged over all rows."""
    parts = list(evaluation["questions"].values())
    rows = [part["rows"] for part in parts]
    found: Json = {"rows": sum(rows), "failed": evaluation["failed"]}
    for name in ("majority_baseline", "log_loss", "calibration_error"):
        found[name] = fmean([part[name] for part in parts], rows)
    for name in ("accuracy", "balanced_accuracy"):
        mean = fmean([part[name]["value"] for part in parts], rows)
        found[name] = _wilson(mean, sum(rows)) if parts[1:] else parts[0][name]
    bins = [it for part in parts for it in part["reliability"]]
    triples = [[it["rows"], it["mean_weight"], it["accuracy"]["value"]] for it in bins]
    return found | {"reliability": triples}


def reliability(found: Iterable[Json]) -> dict[int, tuple[int, float, float]]:
    """For each tenth of probability: the rows of all these, their mean probability and accuracy."""
    tenths: defaultdict[int, list[list[float]]] = defaultdict(list)
    for triple in (triple for it in found for triple in it["reliability"]):
        tenths[min(int(triple[1] * 10), 9)].append(triple)
    return {
        tenth: (sum(rows), fmean(probabilities, rows), fmean(accuracies, rows))
        for tenth in sorted(tenths)
        for rows, probabilities, accuracies in [zip(*tenths[tenth], strict=True)]
    }


def _profiles(jet: Runner, name: str, fit: list[Json], count: int) -> Iterator[tuple[str, Path]]:
    saved = jet.judge(f"{name}-fit", fit, "--explain", "--limit", count)
    profile = jet.folder / "calibration.json"
    files = ["--input", jet.write("fit", fit[:count]), "--answers", saved, "--output", profile]
    for kind, flags in PROFILES.items():
        jet.run("calibrate", *files, *flags)
        yield kind, profile
        jet.run("calibrate", *files, *flags, "--pool")
        if json.loads(profile.read_bytes())["pools"]:
            yield f"{kind}, pooled", profile


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--rows", type=int, default=150, help="held-out tasks are used whole")
    parser.add_argument("--fit-rows", type=int, default=0, help="rows to fit profiles on")


def measure(args: Namespace, jet: Runner) -> Measured:
    for name in args.tasks:
        rows = {
            split: [it.request() for it in some] for split, some in splits(name, args.data).items()
        }
        report = rows["report"][: args.limit or (None if name in HELD_OUT else args.rows)]
        saved = jet.judge(name, rows["report"], "--explain", "--limit", len(report))
        found = {"none": figures(jet.evaluate(report, "--answers", saved))}
        if args.fit_rows and "fit" in rows:
            for kind, profile in _profiles(jet, name, rows["fit"], args.limit or args.fit_rows):
                found[kind] = figures(
                    jet.evaluate(report, "--answers", saved, "--profile", profile)
                )
        usage = [json.loads(line)["usage"] for line in saved.read_bytes().splitlines()]
        tokens = sum(it["output_tokens"] for it in usage[: len(report)])
        key = {"model": jet.model, "flags": " ".join(args.jet_flags), "task": name}
        run = {"fit_rows": args.fit_rows, "output_tokens": tokens, "profiles": found}
        yield key, run
        print(markdown(details(key | run)), end="\n\n", flush=True)


def interval(estimate: Json) -> str:
    return "{value:.2f} ({low:.2f}-{high:.2f})".format_map(estimate)


def failures(found: Json) -> str:
    return f" ({found['failed']} rows failed)" if found["failed"] else ""


def details(run: Json) -> Table:
    return [
        {
            "task": run["task"],
            "rows": f"{it['rows']}{failures(it)}",
            "majority": it["majority_baseline"],
            "profile": kind if kind == "none" else f"{kind}, {run['fit_rows']} rows",
            "accuracy": interval(it["accuracy"]),
            "balanced": interval(it["balanced_accuracy"]),
            "ECE": it["calibration_error"],
            "log loss": it["log_loss"],
        }
        for kind, it in run["profiles"].items()
    ]


def zero_shot(results: Results, model: str) -> dict[str, Json]:
    """Return a model's figures with no flags and no profile, by task."""
    runs = {it["task"]: it["profiles"] for it in results.load("accuracy", model=model, flags="")}
    return {task: runs[task]["none"] for task in TASKS if task in runs and task != "puzzles"}


def _by_task(results: Results, models: Iterable[str]) -> Iterator[Json]:
    for model in models:
        for task, it in zero_shot(results, model).items():
            row = {"task": task, f"`{DEFAULT_MODEL}` was": SEEN[task], "rows": it["rows"]}
            scores = f"{interval(it['accuracy'])}; {it['calibration_error']:.2f}"
            yield row | {"majority": it["majority_baseline"], f"`{model}`": scores + failures(it)}


def _held_out(results: Results, models: Iterable[str]) -> Iterator[Json]:
    for model in models:
        if found := [it for task, it in zero_shot(results, model).items() if task in HELD_OUT]:
            bins, count = reliability(found), sum(it["rows"] for it in found)
            sure, _, right_when_sure = bins.get(9, (0, 0, None))
            yield {
                "held-out tasks": f"`{model}`",
                "rows": count,
                "mean accuracy": fmean(it["accuracy"]["value"] for it in found),
                "calibration error": sum(n * abs(p - y) for n, p, y in bins.values()) / count,
                "share with probability 0.9 or more": sure / count,
                "accuracy of those": right_when_sure,
            }


def tables(results: Results) -> dict[str, Table]:
    runs, thinking, profiles = results.load("accuracy"), [], []
    models = list(dict.fromkeys([DEFAULT_MODEL, BASE_MODEL, *(it["model"] for it in runs)]))
    for run in runs:
        plain, mode = run["profiles"]["none"], run["flags"].removeprefix("--thinking ")
        if mode in _MODES:
            scores = f"{plain['accuracy']['value']:.2f}; {run['output_tokens'] / plain['rows']:.0f}"
            thinking.append({"model": f"`{run['model']}`", f"{run['task']}, `{mode}`": scores})
        for kind, it in run["profiles"].items():
            if run["model"] == PROFILED_MODEL and kind in ("none", *PROFILES):
                scores = f"{it['accuracy']['value']:.2f}; {it['calibration_error']:.2f}"
                profiles.append({"profile": kind, run["task"]: scores})
    columns = [f"{task}, `{mode}`" for task in TASKS for mode in _MODES]
    blank = {"model": ""} | {it: "" for it in columns if any(it in row for row in thinking)}
    return {
        "accuracy": joined(_by_task(results, models), "task", "rows"),
        "held-out": list(_held_out(results, models)),
        "thinking": [blank | row for row in joined(thinking, "model")],
        "profiles": joined(profiles, "profile"),
    }
