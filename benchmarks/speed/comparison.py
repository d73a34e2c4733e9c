"""Gets a case ready to be timed for Jet and its peers, and turns their runs into figures."""

import hashlib
import math
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Any

from ..results import Json
from ..runner import DEFAULT_MODEL, Runner
from .timing import Case, Prompt, Sample, agreement, summarise, time_jet, warm_up_tokens
from .workloads import GENERATED_MODELS, IK, SCORING

# Enough to include the short passes of a workload that has them.
_TRIAL_PROMPTS = 8


def distinct_tokens(prompts: Iterable[Prompt]) -> int:
    """Count the nodes of the prompts' token tree. A candidate's last token is never evaluated."""
    nodes: dict[tuple[int, int], int] = {}
    for prompt in prompts:
        for candidate in prompt["candidates"]:
            node = 0
            for token in prompt["prompt_tokens"] + candidate["tokens"][:-1]:
                node = nodes.setdefault((node, token), len(nodes) + 1)
    return len(nodes)


@cache
def read_header(model: Path) -> tuple[Json, int, int]:
    """Return a model's settings, the weights that a token passes, and its bytes in an F16 cache."""
    from gguf import GGUFReader

    reader, passed, cached = GGUFReader(model), 0, 0
    settings = {name: it.contents() for name, it in reader.fields.items() if len(it.types) == 1}
    experts = settings.get(f"{settings['general.architecture']}.expert_used_count", 1)
    for name, sizes in ((it.name, it.shape.tolist()) for it in reader.tensors):
        if name.startswith("blk.") and len(sizes) > 1:
            passed += math.prod(sizes[:2]) * (experts if "_exps." in name else 1)
        if name.endswith((".attn_k.weight", ".attn_v.weight")):
            cached += 2 * sizes[1]
    return settings, passed, cached


@cache
def _generated(example: Path, name: str, folder: Path) -> Path:
    path = folder / f"{name}.gguf"
    if path.exists() and path.stat().st_mtime > example.stat().st_mtime:
        return path
    with (unfinished := path.with_suffix(".partial")).open("wb") as file:
        subprocess.run([example, name], stdout=file, check=True)
        # Or else the system writes it out during the timings.
        os.fsync(file.fileno())
    return unfinished.replace(path)


def _in_fresh_process(run: Callable[..., Sample], *arguments: object) -> Sample:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(run, *arguments).result()


class Comparison:
    """A case, ready to be timed for Jet and for each of its peers."""

    def __init__(self, jet: Runner, model: str, case: Case, threads: int) -> None:
        name = model + case.model if case.model.startswith(":") else case.model or model
        if name in GENERATED_MODELS:
            self._files = [_generated(jet.example("timed-model"), name, jet.folder)]
        else:
            # The model's file, and then any projector's.
            self._files = [*map(Path, jet.run("pull", name).splitlines())][: 1 + case.has_images]
        # The default model is more than its file.
        self._jet = jet.on(name) if name == DEFAULT_MODEL else jet.on(*self._files)
        self._case, self._threads, self._header = case, threads, read_header(self._files[0])
        self._notes: Json = {}
        self.timers = {"Jet": partial(time_jet, self._jet, case)} | self._peers()
        self.samples: dict[str, list[Sample]] = {program: [] for program in self.timers}
        if case.includes_loading:
            # A first start may hash the file, or leave something on disk for the next.
            self.timers["Jet"]()

    def _peers(self) -> dict[str, Any]:
        case, timers = self._case, {}
        if not case.peers:
            return {}
        jet = self._jet.under(case.settings)
        name = hashlib.sha256(repr((jet, case.requests)).encode()).hexdigest()
        answers = jet.answers(name, case.requests, "--explain")
        prompts = [[it["x_explain"] for it in some.values()] for some in answers]
        warm_up = list(chain(*prompts[: case.warm_up]))
        timed = list(chain(*prompts[case.warm_up :]))
        if any(".ssm." in setting for setting in self._header[0]):
            # A peer cannot take a recurrent state back, so it warms up on the shared prefix alone.
            shared = os.path.commonprefix([it["prompt_tokens"] for it in (warm_up[-1], timed[0])])
            warm_up = [timed[0] | {"prompt_tokens": shared}]
        self._notes["distinct_tokens"] = distinct_tokens(timed)
        given = str(self._files[0]), self._threads, warm_up
        for peer in sorted(case.peers.keys() - {IK}):
            from . import llama_cpp_peer

            run = partial(_in_fresh_process, llama_cpp_peer.run, *given)
            timers[peer] = partial(run, timed, peer == SCORING)
        if IK in case.peers:
            from .ik import peer as ik

            script = Path(ik.__file__).with_name("build")
            kernels = jet.environment.get("JET_KERNELS", "native")
            built = subprocess.check_output([script, sys.executable, kernels])
            setup = {"library": built.decode().strip(), "overrides": ik.overrides(self._header[0])}
            run = partial(_in_fresh_process, ik.run, *given)
            tuning = ik.fastest(lambda it: run(timed[:_TRIAL_PROMPTS], setup | it).seconds)
            timers[IK] = partial(run, timed, setup | tuning["settings"])
            self._notes["ik_tuning"] = tuning
        return timers

    def figures(self, peak: Json) -> Json:
        case, ours, (_, passed, cache_bytes) = self._case, self.samples["Jet"], self._header
        found = summarise(ours, warm_up_tokens(self._jet, case)) | self._notes
        found |= {"model": self._files[0].stem, "kernel_share": ours[0].stats.get("x_kernel_share")}
        if not case.warm_up:
            found["model_seconds"] = median(it.stats["x_model_seconds"] for it in ours)
        # No token accounts for loading or the vision encoder, and the default model skips layers.
        if not (case.has_images or case.includes_loading or self._jet.model == DEFAULT_MODEL):
            rate = 2 * passed * found["tokens"] / found["seconds"]
            found["share_of_peak"] = round(rate / peak["operations_per_second"], 4)
        if "--thinking" in case.settings:
            rate = ours[0].stats["x_passes"] * self._files[0].stat().st_size / found["seconds"]
            found["passes"] = ours[0].stats["x_passes"]
            found["share_of_bandwidth"] = round(rate / peak["bytes_per_second"], 4)
        # The memory of llama.cpp's own kernels is not for Jet to bound.
        if found["peak_mib"] and "JET_KERNELS=stock" not in case.settings:
            needed = sum(it.stat().st_size for it in self._files)
            needed += cache_bytes * ours[0].stats["longest"]
            found["mib_beyond_weights_and_cache"] = round(found["peak_mib"] - needed / 2**20, 1)
        peers = {it: self.samples[it] for it in case.peers}
        compared = {it: summarise(runs) | agreement(ours[0], runs[0]) for it, runs in peers.items()}
        return found | {"peers": compared}
