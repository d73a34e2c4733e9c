"""The report's figures on speed."""

import sys
from collections.abc import Mapping

from benchmarks.speed.peers import pairs
from benchmarks.speed.records import WorkloadResult
from benchmarks.speed.report import page_setup, timing_rows
from paper import latex

PEERS = {"scoring peer": "Scoring", "grammar peer": "Grammar"}


def _time_over_jets(result: WorkloadResult, peer: str, jet: str = "jet") -> float:
    return result["cases"][peer]["median_seconds"] / result["cases"][jet]["median_seconds"]


def _model(result: WorkloadResult) -> str:
    return result["setup"]["model"].removesuffix(".gguf")


def _timings(results: Mapping[str, WorkloadResult]) -> str:
    header = ["case", "median s", "runs", "tokens", "peak MiB", "Jet's winner"]
    groups = [
        [
            [f"{name}: {result['title']}, on {_model(result)}", *[""] * (len(header) - 1)],
            *(["\N{EM SPACE}" + row[1], *row[2:]] for row in timing_rows(name, result)),
        ]
        for name, result in results.items()
    ]
    return latex.table("Every timed case.", "P{8.7cm}rrrrr", header, groups)


def files(results: Mapping[str, WorkloadResult]) -> dict[str, str]:
    """Return the generated files' contents by name."""
    compared = {name: r for name, r in results.items() if set(PEERS) <= set(r["cases"])}
    if not compared:
        sys.exit("error: no workload has timings beside the peer's; run benchmarks/speed/run")
    values = {
        "SpeedSetup": page_setup(results),
        "SpeedWorkloads": len(compared),
    }
    over_ik = [
        _time_over_jets(result, theirs, ours)
        for result in results.values()
        for ours, peer, theirs in pairs(result["cases"])
        if peer == "ik"
    ]
    if not over_ik:
        sys.exit("error: no workload has timings beside ik_llama.cpp's; run benchmarks/speed/run")
    values |= {"IkRatioLow": f"{min(over_ik):.1f}", "IkRatioHigh": f"{max(over_ik):.1f}"}
    plot = ""
    for peer, macro in PEERS.items():
        ratios = [_time_over_jets(result, peer) for result in compared.values()]
        values[f"{macro}RatioLow"] = f"{min(ratios):.1f}"
        values[f"{macro}RatioHigh"] = f"{max(ratios):.1f}"
        plot += latex.series(peer, (f"({x},{ratio:.3f})" for x, ratio in enumerate(ratios)))
    return {
        "speed-macros": latex.macros(values) + latex.categories("workloads", list(compared)),
        "speed-plot": plot,
        "speed-tables": _timings(results),
    }
