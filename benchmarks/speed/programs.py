"""Gets each case ready to be timed: its files, Jet's token ids, and a peer's fastest settings."""

import multiprocessing
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

from benchmarks.reporting import hardware
from jet_client import JetError, find_binary

from .ik.peer import Settings, run_ik
from .ik.tuning import CANDIDATES, fastest
from .jet_runner import JetRunner
from .peers import LLAMA_CPP_PEERS
from .records import Prompt, Sample, Tuning
from .target_folder import generated_model, remembered
from .workloads import GENERATED_MODEL, Case, Workload

IK_FOLDER = Path(__file__).parent / "ik"
# Enough to include the short passes of a workload that has them.
_TRIAL_PROMPTS = 8


@dataclass(frozen=True)
class Ready:
    """A case whose untimed work is done."""

    case: Case
    # The model, and then any projector.
    files: Sequence[Path]
    time: Callable[[], Sample]
    # The timed prompts, where a peer needs them.
    prompts: Sequence[Prompt] = ()
    tuning: Tuning | None = None


@cache
def output_of(*command: str) -> list[str]:
    """Return the lines that a command prints, or exit as it does."""
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout.splitlines()


def _files(model: str, precision: str) -> list[Path]:
    if model == GENERATED_MODEL:
        return [generated_model(model)]
    name = f"{model}:{precision}" if precision else model
    return [Path(line) for line in output_of(find_binary(), "pull", name)]


def _in_fresh_process(run: Callable[..., Sample], *arguments: object) -> Sample:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(run, *arguments).result()


def _ik(jet: JetRunner, warm_up: Sequence[Prompt], timed: Sequence[Prompt]) -> Ready:
    [library] = output_of(str(IK_FOLDER / "build"), sys.executable)
    model, trial = jet.files[0], timed[:_TRIAL_PROMPTS]

    def run(settings: Settings, prompts: Sequence[Prompt]) -> Sample:
        return _in_fresh_process(run_ik, library, model, jet.threads, settings, warm_up, prompts)

    def time_trial(settings: Settings) -> float:
        seconds = run(settings, trial)["seconds"]
        print(f"tuning ik_llama.cpp on {model.name}: {settings}: {seconds:.2f} s", file=sys.stderr)
        return seconds

    sources = [(IK_FOLDER / name).read_text() for name in ("requirements.txt", "shim.cpp")]
    key = [hardware(), sources, str(CANDIDATES), model.name, jet.threads, trial]
    tuning: Tuning = remembered(key, lambda: fastest(time_trial))
    best = Settings(**tuning["settings"])
    return Ready(jet.case, jet.files, lambda: run(best, timed), timed, tuning)


def _peer(jet: JetRunner) -> Ready:
    case, prompts = jet.case, jet.prompts()
    warm_up, timed = list(chain(*prompts[: case.warm_up])), list(chain(*prompts[case.warm_up :]))
    if case.program == "ik":
        return _ik(jet, warm_up, timed)
    # Only a run with this peer has llama-cpp-python installed.
    from .llama_cpp_peer import run_llama_cpp

    arguments = case.program, str(jet.files[0]), jet.threads, warm_up, timed
    return Ready(case, jet.files, lambda: _in_fresh_process(run_llama_cpp, *arguments), timed)


def prepare(workload: Workload, threads: int, released: str | None) -> list[Ready]:
    """Do a workload's untimed work. `released` is the released Jet's binary."""
    ready = []
    for case in workload.cases:
        binary = find_binary(released if case.program == "released" else None)
        jet = JetRunner(case, binary, _files(workload.model, case.precision), threads)
        if case.program in ("ik", *LLAMA_CPP_PEERS):
            ready.append(_peer(jet))
            continue
        if case.includes_loading:
            # A first start may hash the file, or leave something on disk for the next.
            try:
                jet.time()
            except JetError as error:
                if case.program != "released":
                    raise
                print(f"skipped: {case.name} on {jet.files[0].name}: {error}", file=sys.stderr)
                continue
        ready.append(Ready(case, jet.files, jet.time))
    return ready
