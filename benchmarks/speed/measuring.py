"""Times a workload's cases in turn, and sets each beside its costs or beside Jet's answers."""

import re
import sys
from collections.abc import Sequence
from importlib.metadata import version

from benchmarks.reporting import hardware
from jet_client import find_binary

from .peers import LLAMA_CPP_PEERS
from .programs import IK_FOLDER, Ready, output_of
from .records import MIB, CaseResult, Peak, Sample, Setup, WorkloadResult
from .shape import read_shape
from .summary import agreement, summarise, unique_tokens
from .target_folder import processor_peak
from .workloads import Workload


def _setup(cases: Sequence[Ready], threads: int) -> Setup:
    programs, peers = {ready.case.program for ready in cases}, []
    if "ik" in programs:
        pinned = re.findall(r"==(\S+)", (IK_FOLDER / "requirements.txt").read_text())[0]
        peers.append(f"ik-llama-cpp-python {pinned}")
    if programs & set(LLAMA_CPP_PEERS):
        peers.append(f"llama-cpp-python {version('llama-cpp-python')}")
    setup: Setup = {
        "hardware": hardware(),
        "model": cases[0].files[0].name,
        "weights_mib": round(cases[0].files[0].stat().st_size / MIB, 1),
        "threads": threads,
        "jet": output_of(find_binary(), "--version")[0],
        "peer": "; ".join(peers),
    }
    if peak := processor_peak(threads):
        setup["peak"] = peak
    return setup


def _add_costs(result: CaseResult, jet: Ready, cached_tokens: int, peak: Peak | None) -> None:
    shape = read_shape(jet.files[0])
    # No token accounts for loading or the vision encoder, and the default model skips layers.
    if peak and not (jet.case.has_images or jet.case.includes_loading or jet.case.is_trained):
        rate = 2 * shape.layer_weights * result["tokens_evaluated"] / result["median_seconds"]
        result["share_of_peak"] = round(rate / peak["operations_per_second"], 4)
    # The memory of llama.cpp's own kernels is not for Jet to bound.
    if result["peak_mib"] and jet.case.kernels != "stock":
        weights = sum(file.stat().st_size for file in jet.files[: 1 + jet.case.has_images])
        allowed = (weights + shape.cache_bytes * cached_tokens) / MIB
        result["mib_beyond_weights_and_cache"] = round(result["peak_mib"] - allowed, 1)


def measure(workload: Workload, cases: Sequence[Ready], threads: int) -> WorkloadResult:
    """Run every case so many times."""
    setup = _setup(cases, threads)
    samples: dict[str, list[Sample]] = {ready.case.name: [] for ready in cases}
    # Each repeat runs every case, so that a slow minute does not fall on one of them alone.
    for _ in range(workload.repeats):
        for ready in cases:
            name, sample = ready.case.name, ready.time()
            samples[name].append(sample)
            print(f"{workload.title}: {name}: {sample['seconds']:.2f} s", file=sys.stderr)
    result: WorkloadResult = {
        "title": workload.title,
        "setup": setup,
        "repeats": workload.repeats,
        "cases": {name: summarise(runs) for name, runs in samples.items()},
    }
    if prompts := next((ready.prompts for ready in cases if ready.prompts), ()):
        result["unique_tokens"] = unique_tokens(prompts)
    for ready in cases:
        case, first = result["cases"][ready.case.name], samples[ready.case.name][0]
        case["model"] = ready.files[0].name
        if ready.tuning:
            case["tuning"] = ready.tuning
        if ready.case.program == "jet":
            jets = first
            _add_costs(case, ready, first["cached_tokens"], setup.get("peak"))
        else:
            has_weights = ready.case.program != "grammar"
            case["agreement"] = agreement(jets, first, compare_weights=has_weights)
    return result
