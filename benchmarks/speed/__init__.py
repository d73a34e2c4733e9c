"""Time Jet beside its peers, on the same model file, token ids and threads.

The first run downloads the models and compiles the peers. JET_IK_BUILD names a CMake build of
ik_llama.cpp to use instead. That peer has flash attention, fused products, merged matrices and one
pass for a whole prompt, and is tried with and without repacking and a Q8_0 cache.
"""

import json
import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from itertools import chain

from ..results import ROOT, Json, Measured
from ..runner import Runner
from .comparison import Comparison
from .report import problems as problems
from .report import tables as tables
from .workloads import GRAMMAR, IK, SCORING, Workload, workloads

_LIBRARIES = {IK: IK, SCORING: "llama-cpp-python", GRAMMAR: "llama-cpp-python"}
_REQUIREMENTS = {
    IK: "speed/ik/requirements.txt",
    "llama-cpp-python": "requirements/llama-cpp-python.txt",
}


def _peak(jet: Runner, threads: int) -> Json:
    command = [str(jet.example("peak")), str(threads)]
    environment = {**os.environ, **jet.environment}
    return dict(json.loads(subprocess.check_output(command, env=environment)))


def _time(workload: Workload, jet: Runner, args: Namespace) -> Json:
    comparisons, threads, used = {}, args.threads, set[str]()
    jet = jet.under(f"JET_KERNELS={workload.kernels}" if workload.kernels else "")
    for name, case in workload.cases.items():
        peers = {it: goal for it, goal in case.peers.items() if _LIBRARIES[it] not in args.without}
        used.update(_LIBRARIES[peer] for peer in peers)
        model = args.model or workload.model
        comparisons[name] = Comparison(jet, model, replace(case, peers=peers), threads)
    peak = _peak(jet, threads)
    # Each repeat runs everything, so that a slow minute does not fall on one case or program alone.
    for name, comparison in list(comparisons.items()) * (args.repeats or workload.repeats):
        for program, timer in comparison.timers.items():
            comparison.samples[program].append(sample := timer())
            print(f"{workload.title}: {program} {name}: {sample.seconds:.2f} s", file=sys.stderr)
    cases = {name: it.figures(peak) for name, it in comparisons.items()}
    pins = [(ROOT / "benchmarks" / _REQUIREMENTS[it]).read_text().split() for it in used]
    programs = [it.replace("==", " ") for it in chain(*pins) if "==" in it]
    programs.append(jet.run("--version").strip())
    return {"threads": threads, "programs": programs, "peak": peak, "cases": cases}


def arguments(parser: ArgumentParser) -> None:
    known, add = list(workloads()), parser.add_argument
    parser.set_defaults(model="", threads=2)
    add("--workloads", nargs="+", choices=known, default=known)
    add("--repeats", type=int, choices=range(1, 100), metavar="N", help="default: 3 for most")
    add("--without", action="append", default=[], choices=_REQUIREMENTS, help="leave out a peer")


def measure(args: Namespace, jet: Runner) -> Measured:
    known, jet = workloads(20 if args.smoke else 1), jet.under("--backend cpu")
    for name in args.workloads:
        kernels = known[name].kernels
        if kernels and _peak(jet.under(f"JET_KERNELS={kernels}"), 1)["kernel"] != kernels:
            print(f"skipped {name}: this processor has no {kernels}", file=sys.stderr)
            continue
        yield {"workload": name}, _time(known[name], jet, args)
