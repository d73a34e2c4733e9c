"""The GPU check's comparisons pass rounding, and fail everything else."""

import copy
import hashlib
import math
import struct

import pytest

from benchmarks.gpu.answering import Checker, require_offload
from benchmarks.gpu.comparing import compare
from benchmarks.gpu.scenarios import FLOATS, scenarios
from benchmarks.gpu.steps import Failure
from benchmarks.runner import Runner


def response(probability, logprob=-3.0, thought=()):
    explained = {"candidates": [{"logprobs": [logprob]}], "thinking": {"tokens": thought}}
    return {"answers": {"q": {"type": "noul", "noul": probability, "x_explain": explained}}}


CPU = [response(0.2), response(0.5), response(0.8)]
THINKING = [response(row / 10, thought=[row]) for row in range(6)]


def test_rounding_passes_and_is_measured():
    figures = compare(CPU, [*CPU[:2], response(0.802, -3.01)], FLOATS)
    assert (figures["probability_gap"], figures["logprob_gap"]) == (0.002, 0.01)


@pytest.mark.parametrize("wrong", [response(0.82), response(0.8, -3.2), response(math.nan)])
def test_one_wrong_answer_fails(wrong):
    with pytest.raises(Failure, match="differ from the CPU's"):
        compare(CPU, [*CPU[:2], wrong], FLOATS)


def test_a_missing_answer_fails():
    with pytest.raises(ValueError, match="shorter"):
        compare(CPU, CPU[:2], FLOATS)


def test_the_cpus_own_bits_fail():
    with pytest.raises(Failure, match="every bit"):
        compare(CPU, copy.deepcopy(CPU), FLOATS)


def test_rows_that_are_alike_prove_nothing():
    with pytest.raises(Failure, match="rows are so alike"):
        compare([response(0.5)] * 3, [response(0.501)] * 3, FLOATS)
    with pytest.raises(Failure, match="thoughts are so alike"):
        compare(CPU, [*CPU[:2], response(0.801)], FLOATS, thinks=True)


def test_some_thoughts_may_part_but_the_others_must_agree():
    def device(same, error):
        kept = [response(row / 10 + error, thought=[row]) for row in range(same)]
        return kept + [response(0.99, thought=[99])] * (6 - same)

    assert compare(THINKING, device(2, 0.001), FLOATS, thinks=True)["answers_compared"] == "2 of 6"
    with pytest.raises(Failure, match="too few thoughts"):
        compare(THINKING, device(1, 0.001), FLOATS, thinks=True)
    with pytest.raises(Failure, match="differ from the CPU's"):
        compare(THINKING, device(2, 0.1), FLOATS, thinks=True)


LOG = """offloaded 3/3 layers to GPU
CUDA0 model buffer size = 1 MiB
CUDA0 compute buffer size = 1 MiB
setting backend sampler for seq_id 0
CLIP using CUDA0 backend"""


@pytest.mark.parametrize(
    ("shown", "instead"),
    [
        ("3/3", "2/3"),
        ("CUDA0 model", "CPU model"),
        ("CUDA0 compute", "CUDA_Host compute"),
        ("setting backend", "no"),
        ("using CUDA0", "using CPU"),
    ],
)
def test_work_that_stays_on_the_cpu_fails(shown, instead):
    require_offload(LOG, "jet judge-multimodal --mmproj-path p.gguf")
    with pytest.raises(Failure, match="does not show"):
        require_offload(LOG.replace(shown, instead), "jet judge-multimodal --mmproj-path p.gguf")


@pytest.mark.parametrize(
    ("settings", "shown", "instead"),
    [
        ("--gpu-layers 2", "3/3", "2/3"),
        ("JET_READOUT=host", "setting backend", "no"),
        ("--thinking required", "setting backend", "no"),
    ],
)
def test_work_that_the_command_leaves_on_the_cpu_passes(settings, shown, instead):
    require_offload(LOG.replace(shown, instead), settings)
    with pytest.raises(Failure, match="does not show"):
        require_offload(LOG.replace(shown, instead), "")


@pytest.fixture
def rehearsal(tmp_path):
    cpu = Runner(tmp_path, "").under("--backend cpu --threads 1")
    checker = Checker(cpu, cpu.under("JET_KERNELS=stock"), tmp_path / "jet.log")
    checker.write_tiny_models()
    return checker


def first_scenario(kind):
    return next(scenario for scenario in scenarios() if scenario.kind == kind)


@pytest.mark.parametrize("kind", ["trees", "thinking", "images", "learned"])
def test_other_kernels_pass_and_a_slightly_wrong_model_fails(rehearsal, kind, tmp_path):
    scenario = first_scenario(kind)
    assert rehearsal.check(scenario, "")["probability_gap"] <= FLOATS.probability

    # The norms' epsilon goes from 1e-6 to 0.25 in the image encoder, or else in the text model.
    *others, last = rehearsal.files[scenario.model]
    wrong = tmp_path / last.name
    epsilon, damaged = (b"epsilon\x06\0\0\0" + struct.pack("<f", value) for value in (1e-6, 0.25))
    wrong.write_bytes(last.read_bytes().replace(epsilon, damaged))
    rehearsal.files[scenario.model] = [*others, wrong]
    # A faulty device would read the right file, so a profile must not refuse this one for its hash.
    hashes = [hashlib.sha256(path.read_bytes()).hexdigest() for path in (last, wrong)]
    for profile in tmp_path.glob("*.json"):
        profile.write_text(profile.read_text().replace(*hashes))
    with pytest.raises(Failure, match="differ from the CPU's|too few thoughts"):
        rehearsal.check(scenario, "")


def test_a_rehearsal_is_not_taken_for_a_gpu(rehearsal):
    assert rehearsal.start() == {"device": "CPU"}
    with pytest.raises(Failure, match="rehearsal"):
        rehearsal.require_real_gpu()
