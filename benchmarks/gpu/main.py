"""Build Jet with CUDA, compare the GPU's answers with the CPU's, and time it.

Building needs the bundle that scripts/gpu-bundle writes. The status is 0 only if every step passed.
"""

import argparse
import os
import re
import shlex
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from ..results import ROOT, hardware, replace_file
from ..runner import Runner
from .answering import Checker
from .background import Job
from .models import Models, words_of
from .scenarios import Scenario, scenarios
from .steps import Figures, Progress, Step
from .timing import Timing, timings

_TINY, _BUILD, _START = "prepare tiny", "prepare CUDA", "prepare device"
_ROUNDS_OF_TIMING = 3
_STEP_SECONDS = 120


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)


def _parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run gpu", description=__doc__)
    add = parser.add_argument
    number = partial(add, type=_positive, metavar="N")
    add("output", type=Path, help="the folder for the results and logs")
    number("--seconds", default=560, help="skip what is not done by then (default: %(default)s)")
    add("--only", type=re.compile, default="", metavar="REGEX", help="compare and time only these")
    add("--work", type=Path, metavar="FOLDER", help="keep the build and the models here")
    number("--cores", default=len(os.sched_getaffinity(0)), help="default: %(default)s")
    add("--architectures", default="", metavar="LIST", help="for CMake (default: the GPU's)")
    number("--dense-layers", default=40, help="69 MB each (default: %(default)s)")
    number("--expert-layers", default=12, help="351 MB each (default: %(default)s)")
    number("--shrink", default=1, help="divide the sizes of the timed workloads")
    add("--backend", choices=["cuda", "vulkan", "cpu"], default="cuda", help="cpu is a rehearsal")
    add("--jet", type=Path, metavar="FILE", help="an executable with that backend; none is built")
    arguments = parser.parse_args(words)
    if arguments.backend == "vulkan" and not arguments.jet:
        parser.error("--backend vulkan needs --jet")
    if arguments.backend == "cuda" and not (arguments.jet or (ROOT / "jet.o").exists()):
        parser.error("give --jet, or run this from the bundle that scripts/gpu-bundle writes")
    return arguments


def _work_ahead(build: Job, models: Models, checker: Checker, ahead: list[Scenario]) -> Figures:
    """Compute the CPU's answers for as long as the build runs, and then wait for it."""
    for scenario in ahead:
        writer = models.jobs.get(scenario.model)
        while writer and writer.is_running() and build.is_running():
            time.sleep(0.2)
        if build.is_running() and not scenario.learns_on_device:
            # The step that needs these answers tries again, and reports what is wrong.
            with suppress(Exception):
                checker.expected(scenario)
    return build.wait()


def _steps(
    build: Job | None, models: Models, checker: Checker, timed: list[Timing], only: re.Pattern[str]
) -> Iterator[Step]:
    def on_model(name: str, model: str, action: Callable[[], Figures]) -> Step:
        needs = [_START, f"prepare {model}" if model in models.jobs else _TINY]
        return Step(name, action, needs, _STEP_SECONDS, is_wanted=bool(only.search(name)))

    comparisons = [
        (it, on_model(name, it.model, partial(checker.check, it, settings)))
        for it in scenarios()
        for settings in it.device_settings
        for name in [f"compare {it.name} {settings}".strip()]
    ]
    yield Step(_TINY, models.write_tiny, limit=_STEP_SECONDS)
    if build:
        ahead = [scenario for scenario, step in comparisons if step.is_wanted]
        yield Step(_BUILD, partial(_work_ahead, build, models, checker, ahead))
    yield Step(_START, checker.start, [_TINY, _BUILD] if build else [_TINY], _STEP_SECONDS)
    yield Step("require a real GPU", checker.require_real_gpu, [_START])
    for name in ("tiny", *models.jobs):
        if name in models.jobs:
            yield Step(f"prepare {name}", partial(models.wait_for, name), [_START])
        yield from (step for _, step in comparisons if f"prepare {name}" in step.needs)
    for it in timed:
        yield on_model(f"time {it.workload}, {it.model}", it.model, partial(it.run, checker))


def _prepare(args: argparse.Namespace, cleanup: ExitStack) -> list[Step]:
    """Start the build and the generators of the models, and return the steps."""
    work = (args.work or Path(cleanup.enter_context(tempfile.TemporaryDirectory()))).absolute()
    work.mkdir(parents=True, exist_ok=True)
    replace_file(args.output / "jet.log", "")
    build = None
    if args.backend == "cuda" and not args.jet:
        words = [
            Path(__file__).parent / "cuda/build",
            work / "cuda",
            args.cores,
            args.architectures,
        ]
        build = cleanup.enter_context(Job(shlex.join(map(str, words)), args.output / "build.log"))
    # The compilers have the other cores.
    jet = Runner(work, "").under(f"--threads {max(1, args.cores // 4)}")
    device = jet.under(f"--backend {args.backend}")
    if args.backend == "cpu":
        # llama.cpp's kernels stand in for a GPU's.
        device = device.under("JET_KERNELS=stock")
    else:
        device = replace(device, binary=str((args.jet or work / "cuda/jet").absolute()))
    timed = timings(args.shrink)
    vocabulary = words_of(request for one in timed for request in one.case.requests)
    layers = {"dense": args.dense_layers, "experts": args.expert_layers}
    models = Models(jet.example("gpu-models"), layers, vocabulary, work)
    for job in models.jobs.values():
        cleanup.enter_context(job)
    checker = Checker(jet.under("--backend cpu"), device, models.files, args.output / "jet.log")
    return list(_steps(build, models, checker, timed, args.only))


def main(words: list[str]) -> int:
    """Run every step, saving after each."""
    args, revision = _parse_arguments(words), ROOT / "REVISION"
    ends = time.monotonic() + args.seconds
    setup = {"revision": revision.read_text().strip() if revision.exists() else "a checkout"}
    setup |= {"host": hardware(), "arguments": shlex.join(words)}
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with ExitStack() as cleanup:
        steps = _prepare(args, cleanup)
        progress = Progress(steps, ends - time.monotonic())
        progress.save(args.output, setup)
        # Once every workload has had its run, the time that is left goes on repeats.
        timed = [step for step in steps if step.name.startswith("time ")] * (_ROUNDS_OF_TIMING - 1)
        repeats = (it for it in timed if progress.passed(it.name) and time.monotonic() < ends)
        for step in chain(steps, repeats):
            progress.run(step)
            progress.save(args.output, setup)
            print(progress.describe(step.name), flush=True)
    print(f"{progress.totals()}; see {args.output / 'summary.md'}")
    return 0 if all(map(progress.passed, progress.outcomes)) else 1
