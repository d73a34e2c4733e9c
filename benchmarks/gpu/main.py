"""Build Jet with CUDA, compare the GPU's answers with the CPU's, and time it.

Building needs the bundle that scripts/gpu-bundle writes. The status is 0 only if every step passed.
"""

import argparse
import json
import math
import os
import re
import shlex
import signal
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from ..results import ROOT, hardware, replace_file
from ..runner import Runner
from ..speed.timing import Case
from . import timing
from .answering import Checker
from .scenarios import scenarios
from .steps import Figures, Job, Step, save

_ROUNDS_OF_TIMING = 3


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


def _vocabulary(cases: Iterable[Case]) -> str:
    """List the words of these cases and of Jet's templates, as a tokeniser meets them."""
    texts = [json.dumps([it.get("state"), it["questions"]]) for c in cases for it in c.requests]
    texts += [file.read_text() for file in ROOT.glob("templates/**/*.tera")]
    words = {word for text in texts for word in re.findall("[A-Za-z]+", text)}
    return "\n".join(sorted(space + word for word in words | {"Yes", "No"} for space in ("", " ")))


def _steps(
    args: argparse.Namespace, checker: Checker, build: Job | None, writers: Mapping[str, Job]
) -> Iterator[Step]:
    def work_ahead(build: Job) -> Figures:
        """Compute the CPU's answers for as long as the build runs, and then wait for it."""
        for it in (it for it, step in comparisons if step.is_wanted and not it.learns_on_device):
            while it.model in writers and writers[it.model].poll() is None and build.poll() is None:
                time.sleep(0.2)
            if build.poll() is None:
                # The step that needs these answers tries again, and reports what is wrong.
                with suppress(Exception):
                    checker.expected(it)
        return build.finish()

    def written(model: str) -> Figures:
        writers[model].finish()
        # Or else the system writes it out during the timings.
        with checker.files[model][0].open("rb") as file:
            os.fsync(file.fileno())
        size = checker.files[model][0].stat().st_size
        return {"layers": _layers(args)[model], "mib": size >> 20}

    def on_model(name: str, model: str, action: Callable[[], Figures]) -> Step:
        needs = [start, large.get(model, tiny)]
        return Step(name, action, needs, is_wanted=bool(args.only.search(name)))

    tiny = Step("prepare tiny", checker.write_tiny_models)
    built = [Step("prepare CUDA", partial(work_ahead, build), limit=math.inf)] if build else []
    start = Step("prepare device", checker.start, [tiny, *built])
    large = {it: Step(f"prepare {it}", partial(written, it), [start], math.inf) for it in writers}
    comparisons = [
        (it, on_model(name, it.model, partial(checker.check, it, settings)))
        for it in scenarios()
        for settings in it.device_settings
        for name in [f"compare {it.name} {settings}".strip()]
    ]
    yield from [tiny, *built, start, Step("require a real GPU", checker.require_real_gpu, [start])]
    yield from (step for it, step in comparisons if it.model not in large)
    for model, prepared in large.items():
        yield from [prepared, *(step for it, step in comparisons if it.model == model)]
    for name, model, case in timing.cases(args.shrink):
        yield on_model(f"time {name}, {model}", model, timing.rounds(checker, model, case).__next__)


def _layers(args: argparse.Namespace) -> dict[str, int]:
    return {"dense": args.dense_layers, "experts": args.expert_layers}


def _prepare(args: argparse.Namespace, cleanup: ExitStack) -> list[Step]:
    """Start the build and the generators of the large models, and return the steps."""
    work = (args.work or Path(cleanup.enter_context(tempfile.TemporaryDirectory()))).absolute()
    work.mkdir(parents=True, exist_ok=True)
    replace_file(args.output / "jet.log", "")
    build, writers = None, {}
    if args.backend == "cuda" and not args.jet:
        script = Path(__file__).parent / "cuda/build"
        command = [script, work / "cuda", args.cores, args.architectures]
        build = cleanup.enter_context(Job(command, args.output / "build.log"))
    # The compilers have the other cores.
    jet = Runner(work, "").under(f"--threads {max(1, args.cores // 4)}")
    device = jet.under(f"--backend {args.backend}")
    if args.backend == "cpu":
        # llama.cpp's kernels stand in for a GPU's.
        device = device.under("JET_KERNELS=stock")
    else:
        device = replace(device, binary=str((args.jet or work / "cuda/jet").absolute()))
    checker = Checker(jet.under("--backend cpu"), device, args.output / "jet.log")
    (work / "words.txt").write_text(_vocabulary(case for *_, case in timing.cases(args.shrink)))
    for model, layers in _layers(args).items():
        checker.files[model] = [work / f"{model}.gguf"]
        with (work / "words.txt").open() as words, checker.files[model][0].open("wb") as file:
            command = [jet.example("gpu-models"), model, layers]
            job = Job(command, work / f"{model}.log", stdin=words, stdout=file)
        writers[model] = cleanup.enter_context(job)
    return list(_steps(args, checker, build, writers))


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
        totals = save(steps, setup, args.output)
        # Once every workload has had its run, the time that is left goes on repeats.
        timed = [step for step in steps if step.name.startswith("time ")] * (_ROUNDS_OF_TIMING - 1)
        for step in chain(steps, (it for it in timed if it.passed and time.monotonic() < ends)):
            step.run(ends)
            totals = save(steps, setup, args.output)
            print(step, flush=True)
    print(f"{totals}; see {args.output / 'summary.md'}")
    return 0 if all(step.passed for step in steps) else 1
