"""Time Jet beside llama-cpp-python, on the same model file, token ids and threads."""

import argparse
import multiprocessing
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path

from benchmarks.reporting import hardware
from jet_client import JetError, find_binary

from .jet_runner import JetRunner
from .records import MIB, RESULTS_FILE, Prompt, Sample, Setup, WorkloadResult, load
from .report import blocks, save, target_table
from .summary import agreement, summarise, unique_tokens
from .workloads import PEERS, Case, Workload, workloads

# Rounding in Q8_0 moves a weight by a few hundredths. More means that the two did different work.
_LARGEST_HONEST_GAP = 0.15


def _parse_arguments() -> tuple[argparse.Namespace, dict[str, Workload]]:
    parser = argparse.ArgumentParser(prog="benchmarks/speed/run", description=__doc__)
    parser.add_argument(
        "workloads",
        nargs="*",
        metavar="NAME[:REPEATS]",
        help=f"{', '.join(workloads())} (default: all, most of them 3 times)",
    )
    parser.add_argument("--model", help="default: each workload's own, mostly smollm2-360m")
    parser.add_argument("--threads", type=int, default=2, help="default: %(default)s")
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
        chosen[name] = replace(usual, repeats=int(repeats or usual.repeats), model=model)
    return arguments, chosen


def _ask_jet(*words: str) -> str:
    done = subprocess.run([find_binary(), *words], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout.splitlines()[0]


def _time(jet: JetRunner, case: Case, prompts: Sequence[list[Prompt]]) -> Sample:
    if case.method not in PEERS:
        return jet.time(case)
    # Workloads without peers run where llama-cpp-python has not been built.
    from .peer import run_peer

    warm_up, timed = list(chain(*prompts[: case.warm_up])), list(chain(*prompts[case.warm_up :]))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(run_peer, case.method, jet.model, jet.threads, warm_up, timed).result()


def _measure(
    jet: JetRunner, workload: Workload, prompts: Sequence[list[Prompt]], setup: Setup
) -> WorkloadResult:
    samples: dict[str, list[Sample]] = {case.name: [] for case in workload.cases}
    # Each repeat runs every case, so that a slow minute does not fall on one of them alone.
    for _ in range(workload.repeats):
        for case in workload.cases:
            sample = _time(jet, case, prompts)
            samples[case.name].append(sample)
            print(f"{workload.title}: {case.name}: {sample['seconds']:.2f} s", file=sys.stderr)
    result: WorkloadResult = {
        "title": workload.title,
        "setup": setup,
        "repeats": workload.repeats,
        "cases": {name: summarise(runs) for name, runs in samples.items()},
    }
    if prompts:
        result["unique_tokens"] = unique_tokens(chain(*prompts))
    for case in workload.cases:
        if case.method in PEERS:
            result["cases"][case.name]["agreement"] = agreement(
                samples["jet"][0], samples[case.name][0], compare_weights=case.method == "scoring"
            )
    return result


def _check_agreement(measured: dict[str, WorkloadResult]) -> None:
    for name, result in measured.items():
        if peer := result["cases"].get("scoring peer"):
            gap = peer["agreement"]["largest_weight_gap"]
            if gap > _LARGEST_HONEST_GAP:
                sys.exit(f"error: in {name}, a weight of the scoring peer is {gap} from Jet's")


def _setup(jet: JetRunner, workload: Workload) -> Setup:
    return {
        "hardware": hardware(),
        "model": Path(jet.model).name,
        "weights_mib": round(Path(jet.model).stat().st_size / MIB, 1),
        "threads": jet.threads,
        "jet": _ask_jet("--version"),
        "peer": f"llama-cpp-python {version('llama-cpp-python')}" if workload.has_peers else "",
    }


def main() -> None:
    """Measure the chosen workloads, saving after each."""
    arguments, chosen = _parse_arguments()
    output = arguments.output or RESULTS_FILE
    results = load(output)
    models = {workload.model for workload in chosen.values()}
    runners = {model: JetRunner(_ask_jet("pull", model), arguments.threads) for model in models}
    prompts = {
        name: runners[workload.model].prompts(workload.cases[0].requests)
        for name, workload in chosen.items()
        if workload.has_peers
    }
    if arguments.prepare:
        return
    for name, workload in chosen.items():
        jet = runners[workload.model]
        results[name] = _measure(jet, workload, prompts.get(name, []), _setup(jet, workload))
        save(output, {known: results[known] for known in workloads() if known in results})
    measured = {name: results[name] for name in chosen}
    print(*blocks(measured).values(), target_table(measured), sep="\n\n")
    _check_agreement(measured)


if __name__ == "__main__":
    try:
        main()
    except JetError as error:
        sys.exit(f"error: {error}")
