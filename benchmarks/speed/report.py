"""Rewrite the table in docs/speed.md from the measured results."""

import argparse
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.reporting import ROOT, table, update_page, write_json

from .records import FORMAT_VERSION, RESULTS_FILE, CaseResult, WorkloadResult, load
from .targets import floor, targets

PEERS = ("scoring peer", "grammar peer")
# These workloads compare Jet with itself to catch regressions, so the page leaves them out.
SELF_CHECKS = ("reference", "scaling")


def save(path: Path, results: Mapping[str, WorkloadResult]) -> None:
    """Write the results, with the targets that follow from them."""
    write_json(
        path, {"format_version": FORMAT_VERSION, "workloads": results, "targets": targets(results)}
    )


def _same_winner(case: CaseResult) -> str:
    if "agreement" not in case:
        return ""
    return f"{case['agreement']['same_winner']} of {case['agreement']['decisions']}"


def timing_rows(name: str, result: WorkloadResult) -> Iterator[list[str]]:
    """Yield one workload's rows of the table of timings."""
    label = f"**{name}**: {result['title']}"
    for case_name, case in result["cases"].items():
        yield [
            label,
            f"`{case_name}`",
            f"{case['median_seconds']:.2f}",
            str(result["repeats"]),
            f"{case['tokens_evaluated']:,}",
            f"{case['peak_mib']:.0f}" if case["peak_mib"] else "",
            _same_winner(case),
        ]
        label = ""
    if "plain prompt" in result["cases"]:
        rate, seconds = floor(result)
        unique = f"{result['unique_tokens']:,}"
        yield ["", f"floor, at {rate:.0f} tokens/s", f"{seconds:.2f}", "", unique, "", ""]


def setups(results: Mapping[str, WorkloadResult]) -> str:
    """Say what the workloads were measured with."""
    names: dict[str, list[str]] = {}
    for name, result in results.items():
        setup = (
            "{hardware}; {threads} threads; `{model}` ({weights_mib:.0f} MiB); {jet}; {peer}"
        ).format_map(result["setup"])
        names.setdefault(setup.removesuffix("; "), []).append(name)
    if len(names) == 1:
        return f"Measured on {next(iter(names))}."
    return "\n".join(f"- {', '.join(group)}: {setup}." for setup, group in names.items())


def blocks(results: Mapping[str, WorkloadResult]) -> dict[str, str]:
    """Return the parts of a run's full report, which has every timed case."""
    timings = table(
        ["workload", "case", "median s", "runs", "tokens evaluated", "peak MiB", "Jet's winner"],
        [row for name, result in results.items() for row in timing_rows(name, result)],
    )
    return {"setups": setups(results), "timings": timings}


def _page_rows(name: str, result: WorkloadResult) -> Iterator[list[str]]:
    cases = result["cases"]
    ours = [case for case in cases if case not in (*PEERS, "plain prompt")]
    peers = [f"{cases[peer]['median_seconds']:.2f}" if peer in cases else "" for peer in PEERS]
    for case in ours:
        title = f"`{name}`: {result['title']}" if case == ours[0] else f"`{name}`"
        peak = cases[case]["peak_mib"]
        yield [
            title if case == "jet" else f"{title}, `{case}`",
            f"{cases[case]['median_seconds']:.2f}",
            *peers,
            str(result["repeats"]),
            f"{peak:.0f}" if peak else "",
        ]


def page_blocks(results: Mapping[str, WorkloadResult]) -> dict[str, str]:
    """Return the page's table by marker name. It has only the cases that a user chooses by."""
    shown = {name: result for name, result in results.items() if name not in SELF_CHECKS}
    timings = table(
        ["workload", "Jet", *PEERS, "runs", "Jet's peak MiB"],
        [row for name, result in shown.items() for row in _page_rows(name, result)],
    )
    return {"speed-timings": f"{timings}\n\n{setups(shown)}"}


def target_table(results: Mapping[str, WorkloadResult]) -> str:
    """Set each figure beside its target."""
    return table(
        ["workload", "figure", "measured", "target", "met"],
        [
            [
                target["workload"],
                target["figure"],
                f"{target['measured']:.2f}",
                f"{target['bound']} {target['goal']}",
                "yes" if target["met"] else "**no**",
            ]
            for target in targets(results)
        ],
    )


def main() -> None:
    """Rewrite or check the page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date")
    check = parser.parse_args().check
    results = load(RESULTS_FILE)
    if not results:
        sys.exit(f"{RESULTS_FILE} has no results: run benchmarks/speed/run first")
    update_page(ROOT / "docs" / "speed.md", page_blocks(results), check=check)
    if not check:
        save(RESULTS_FILE, results)


if __name__ == "__main__":
    main()
