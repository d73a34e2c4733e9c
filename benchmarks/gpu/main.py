"""Build Jet with CUDA, compare the GPU's answers with the CPU's, and time it.

The exit status is 0 only if every step passed.
"""

import argparse
import os
import re
import shlex
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.reporting import ROOT, hardware

from . import report
from .answering import Checker, Device
from .background import Job
from .models import Models, words_of
from .scenarios import Scenario, scenarios
from .steps import Figures, Progress, Step
from .timing import Timing, timings

_PROGRAMS = ROOT / "target" / "release"
_BUILD, _START = "prepare CUDA", "prepare device"
_ROUNDS_OF_TIMING = 3
_STEP_SECONDS = 120


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="jet-gpu/run", description=__doc__)
    add = parser.add_argument
    number = partial(add, type=_positive, metavar="N")
    add("output", type=Path, help="the folder for the results and logs")
    number("--seconds", default=560, help="skip what is not done by then (default: %(default)s)")
    add(
        "--only",
        type=re.compile,
        default="",
        metavar="REGEX",
        help="skip the other comparisons and timings",
    )
    add("--work", type=Path, metavar="FOLDER", help="keep the build and the models here")
    number("--cores", default=len(os.sched_getaffinity(0)), help="default: %(default)s")
    add("--architectures", default="", metavar="LIST", help="for CMake (default: the GPU's)")
    number("--dense-layers", default=40, help="69 MB each (default: %(default)s)")
    number("--expert-layers", default=12, help="351 MB each (default: %(default)s)")
    number("--shrink", default=1, help="divide the sizes of the timed workloads")
    add("--backend", choices=["cuda", "vulkan", "cpu"], default="cuda", help="cpu is a rehearsal")
    add("--jet", type=Path, metavar="FILE", help="an executable with that backend; none is built")
    arguments = parser.parse_args()
    if arguments.backend == "vulkan" and not arguments.jet:
        parser.error("--backend vulkan needs --jet")
    return arguments


def _start_build(arguments: argparse.Namespace, folder: Path) -> Job:
    words = [Path(__file__).parent / "cuda" / "build", folder, arguments.cores]
    command = shlex.join([*map(str, words), arguments.architectures])
    return Job(command, arguments.output / "build.log")


def _devices(arguments: argparse.Namespace, built: Path) -> tuple[Device, Device]:
    # The compilers have the other cores.
    cpu = Device(_PROGRAMS / "jet", "cpu", max(1, arguments.cores // 4))
    if arguments.backend == "cpu":
        # llama.cpp's kernels stand in for a GPU's.
        return cpu, replace(cpu, environment={"JET_KERNELS": "stock"})
    return cpu, replace(cpu, jet=(arguments.jet or built).absolute(), backend=arguments.backend)


def _work_ahead(build: Job, models: Models, checker: Checker, ahead: Sequence[Scenario]) -> None:
    """Compute the CPU's answers for as long as the build runs."""
    for scenario in ahead:
        writer = models.jobs.get(scenario.model)
        while writer and writer.is_running() and build.is_running():
            time.sleep(0.2)
        if build.is_running() and not scenario.learns_on_device:
            # The step that needs these answers tries again, and reports what is wrong.
            with suppress(Exception):
                checker.expected(scenario)


def _steps(
    build: Job | None,
    models: Models,
    checker: Checker,
    timed: Sequence[Timing],
    only: re.Pattern[str],
) -> list[Step]:
    def on_model(name: str, model: str, action: Callable[[], Figures]) -> Step:
        needs = [_START, f"prepare {model if model in models.jobs else 'tiny'}"]
        return Step(name, action, needs, _STEP_SECONDS, is_wanted=bool(only.search(name)))

    comparisons, ahead = [], []
    for scenario in scenarios():
        for settings in scenario.device_settings:
            name = f"compare {scenario.name} {settings}".strip()
            comparisons.append(
                on_model(name, scenario.model, partial(checker.check, scenario, settings))
            )
            if comparisons[-1].is_wanted:
                ahead.append(scenario)

    def finish(build: Job) -> Figures:
        _work_ahead(build, models, checker, ahead)
        return build.wait()

    return [
        Step("prepare tiny", models.write_tiny, limit=_STEP_SECONDS),
        *([Step(_BUILD, partial(finish, build))] if build else []),
        Step(_START, checker.start, ["prepare tiny", *([_BUILD] if build else [])], _STEP_SECONDS),
        Step("require a real GPU", checker.require_real_gpu, [_START]),
        *(step for step in comparisons if "prepare tiny" in step.needs),
        *(
            step
            for name in models.jobs
            for step in [
                Step(f"prepare {name}", partial(models.wait_for, name), [_START]),
                *(step for step in comparisons if f"prepare {name}" in step.needs),
            ]
        ),
        *(
            on_model(
                f"time {one.workload}, {one.model}",
                one.model,
                partial(one.run, checker.device, models.files),
            )
            for one in timed
        ),
    ]


def _run(steps: Sequence[Step], progress: Progress, output: Path, setup: Figures) -> None:
    def run(step: Step) -> None:
        progress.run(step)
        report.save(output, setup, progress.outcomes)
        print(report.one_line(step.name, progress.outcomes[step.name]), flush=True)

    report.save(output, setup, progress.outcomes)
    for step in steps:
        run(step)
    # Every workload has had its run, so the time that is left can go on repeats.
    for step in [step for step in steps if step.name.startswith("time ")] * (_ROUNDS_OF_TIMING - 1):
        if progress.passed(step.name) and progress.seconds_left() > 0:
            run(step)


def main() -> int:
    """Run every step, saving after each."""
    arguments = _parse_arguments()
    ends = time.monotonic() + arguments.seconds
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with ExitStack() as cleanup:
        work = (
            arguments.work or Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        ).absolute()
        for folder in (work, arguments.output):
            folder.mkdir(parents=True, exist_ok=True)
        build = None
        if arguments.backend == "cuda" and not arguments.jet:
            build = cleanup.enter_context(_start_build(arguments, work / "cuda"))
        timed = timings(arguments.shrink)
        words = words_of(request for one in timed for request in one.case.requests)
        layers = {"dense": arguments.dense_layers, "experts": arguments.expert_layers}
        models = Models(_PROGRAMS / "examples" / "gpu-models", layers, words, work)
        for job in models.jobs.values():
            cleanup.enter_context(job)
        cpu, device = _devices(arguments, work / "cuda" / "jet")
        checker = Checker(cpu, device, models.files, work, arguments.output / "jet.log")
        checker.log.write_text("")
        steps = _steps(build, models, checker, timed, arguments.only)
        progress = Progress(steps, ends - time.monotonic())
        setup = {
            "revision": (ROOT / "REVISION").read_text().strip(),
            "host": hardware(),
            "arguments": shlex.join(sys.argv[1:]),
        }
        _run(steps, progress, arguments.output, setup)
    print(f"{report.totals(progress.outcomes)}; see {arguments.output / 'summary.md'}")
    return 0 if all(map(progress.passed, progress.outcomes)) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("interrupted; the results so far are saved")
