"""Time Jet beside its peers, on the same model file, token ids and threads."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from jet_client import JetError

from .measuring import measure
from .peers import LLAMA_CPP_PEERS, Program
from .programs import prepare
from .records import RESULTS_FILE, load
from .report import blocks, save, target_table
from .summary import differences
from .workloads import Workload, workloads

_LIBRARIES: dict[str, tuple[Program, ...]] = {
    "ik_llama.cpp": ("ik",),
    "llama-cpp-python": LLAMA_CPP_PEERS,
}


def _without_absent_peers(name: str, workload: Workload, arguments: argparse.Namespace) -> Workload:
    reasons = {
        peer: f"--without {library}"
        for library in arguments.without
        for peer in _LIBRARIES[library]
    }
    if arguments.released is None:
        reasons["released"] = "no --released"
    for case in workload.cases:
        if case.program in reasons:
            print(f"skipped: {name}: {case.name} ({reasons[case.program]})", file=sys.stderr)
    return replace(workload, cases=[case for case in workload.cases if case.program not in reasons])


def _parse_arguments() -> tuple[argparse.Namespace, dict[str, Workload]]:
    parser = argparse.ArgumentParser(prog="benchmarks/speed/run", description=__doc__)
    parser.add_argument(
        "workloads",
        nargs="*",
        metavar="NAME[:REPEATS]",
        help=f"{', '.join(workloads())} (default: all, most of them 3 times)",
    )
    parser.add_argument("--model", help="default: each workload's own")
    parser.add_argument("--threads", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--released", metavar="BINARY", help="the first release of Jet, as a peer")
    parser.add_argument(
        "--without",
        action="append",
        default=[],
        choices=_LIBRARIES,
        help="leave out this peer, which then need not be built",
    )
    parser.add_argument("--output", type=Path, help=f"merged into (default: {RESULTS_FILE})")
    parser.add_argument("--prepare", action="store_true", help="do only the untimed work")
    parser.add_argument("--smoke", action="store_true", help="use tiny sizes; needs --output")
    arguments = parser.parse_args()
    if arguments.smoke and arguments.output is None:
        parser.error("--smoke needs --output, so that it cannot replace real results")
    known = workloads(shrink=20 if arguments.smoke else 1)
    chosen = {}
    for word in arguments.workloads or known:
        name, _, repeats = word.partition(":")
        if name not in known:
            parser.error(f"no workload is called {name!r}; choose from {', '.join(known)}")
        if repeats and not (repeats.isdecimal() and int(repeats) > 0):
            parser.error(f"the repeats in {word!r} must be a whole number above 0")
        usual = known[name]
        model = arguments.model or usual.model
        changed = replace(usual, repeats=int(repeats or usual.repeats), model=model)
        chosen[name] = _without_absent_peers(name, changed, arguments)
    return arguments, chosen


def main() -> None:
    """Measure the chosen workloads, saving after each."""
    arguments, chosen = _parse_arguments()
    output = arguments.output or RESULTS_FILE
    results = load(output)
    threads = arguments.threads
    ready = {name: prepare(each, threads, arguments.released) for name, each in chosen.items()}
    if arguments.prepare:
        return
    for name, workload in chosen.items():
        results[name] = measure(workload, ready[name], threads)
        save(output, {known: results[known] for known in workloads() if known in results})
    measured = {name: results[name] for name in chosen}
    print(*blocks(measured).values(), target_table(measured), sep="\n\n")
    if found := list(differences(measured)):
        sys.exit("\n".join(f"error: {difference}" for difference in found))


if __name__ == "__main__":
    try:
        main()
    except JetError as error:
        sys.exit(f"error: {error}")
