"""Rewrite the table in docs/speed.md from the measured results."""

import argparse
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.reporting import ROOT, table, update_page, write_json

from .records import FORMAT_VERSION, RESULTS_FILE, CaseResult, WorkloadResult, load
from .targets import floor, targets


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
    """Return the page's table by marker name."""
    timings = table(
        ["workload", "case", "median s", "runs", "tokens evaluated", "peak MiB", "Jet's winner"],
        [row for name, result in results.items() for row in timing_rows(name, result)],
    )
    return {"speed-timings": f"{setups(results)}\n\n{timings}"}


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
    update_page(ROOT / "docs" / "speed.md", blocks(results), check=check)
    if not check:
        save(RESULTS_FILE, results)


if __name__ == "__main__":
    main()
