"""Rewrite the table in docs/speed.md from the measured results."""

import argparse
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

from benchmarks.reporting import ROOT, table, update_page, write_json

from .peers import PEER_NAMES, Program, is_jets, pairs
from .records import FORMAT_VERSION, RESULTS_FILE, CaseResult, WorkloadResult, load
from .targets import floor, has_floor, targets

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
    if has_floor(result):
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


def _notes(name: str, result: WorkloadResult) -> Iterator[str]:
    for case_name, case in result["cases"].items():
        notes = [
            f"{share.replace('_', ' ')} {case.get(share):.0%}"
            for share in ("share_of_peak", "kernel_share")
            if share in case
        ]
        if "tuning" in case:
            notes.append(f"fastest with {case['tuning']['settings']}")
        if notes:
            yield f"- {name}, `{case_name}`: {', '.join(notes)}"


def blocks(results: Mapping[str, WorkloadResult]) -> dict[str, str]:
    """Return the parts of a run's full report, which has every timed case."""
    timings = table(
        ["workload", "case", "median s", "runs", "tokens evaluated", "peak MiB", "Jet's winner"],
        [row for name, result in results.items() for row in timing_rows(name, result)],
    )
    notes = [note for name, result in results.items() for note in _notes(name, result)]
    return {"setups": setups(results), "timings": timings, "notes": "\n".join(notes)}


def _page_rows(name: str, result: WorkloadResult, peers: Sequence[Program]) -> Iterator[list[str]]:
    cases = result["cases"]
    beside = {(ours, peer): cases[theirs]["median_seconds"] for ours, peer, theirs in pairs(cases)}
    label = f"`{name}`: {result['title']}"
    for case_name, case in cases.items():
        if not is_jets(case_name) or case_name == "plain prompt":
            continue
        seconds, peak, share = case["median_seconds"], case["peak_mib"], case.get("share_of_peak")
        times = [beside.get((case_name, peer)) for peer in peers]
        # The file's name says the precision.
        setting = re.sub(r"^jet| :\S+", "", case_name).strip()
        yield [
            label,
            case.get("model", result["setup"]["model"]).removesuffix(".gguf"),
            f"`{setting}`" if setting else "",
            f"{seconds:.2f}",
            *(f"{time:.2f} ({time / seconds:.1f}×)" if time else "" for time in times),
            str(result["repeats"]),
            f"{peak:.0f}" if peak else "",
            f"{share:.0%}" if share else "",
        ]
        label = ""


def page_setup(results: Mapping[str, WorkloadResult]) -> str:
    """Say on what machines, and with which programs, the results were measured."""
    used = [result["setup"] for result in results.values()]
    machines = {"{hardware}; {threads} threads".format_map(setup) for setup in used}
    programs = {it for setup in used for it in [setup["jet"], *setup["peer"].split("; ")] if it}
    text = f"Measured on {' and '.join(sorted(machines))}; {'; '.join(sorted(programs))}."
    if peaks := [setup["peak"] for setup in used if "peak" in setup]:
        rate = median(peak["operations_per_second"] for peak in peaks) / 1e12
        text += (
            f" The median peak is {rate:.2f} trillion operations a second, in {peaks[0]['kernel']}."
        )
    return text


def page_blocks(results: Mapping[str, WorkloadResult]) -> dict[str, str]:
    """Return the page's table by marker name. It has only the cases that a user chooses by."""
    shown = {name: result for name, result in results.items() if name not in SELF_CHECKS}
    ran = {peer for result in shown.values() for _, peer, _ in pairs(result["cases"])}
    peers = [peer for peer in PEER_NAMES if peer in ran]
    names = [PEER_NAMES[peer] for peer in peers]
    timings = table(
        ["workload", "model", "setting", "Jet", *names, "runs", "Jet's MiB", "share of peak"],
        [row for name, result in shown.items() for row in _page_rows(name, result, peers)],
    )
    return {"speed-timings": f"{page_setup(shown)}\n\n{timings}"}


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
