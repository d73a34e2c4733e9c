"""What a device and the CPU both answer, and how far apart they may be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jet_client import Request, choice, noul

from ..speed import texts
from .comparing import Gap

# Each is at least twice the largest gap that was seen between Jet's CPU kernels and llama.cpp's.
# That is 0.002 and 0.025 for floats, where CUDA's shorter mantissa needs more room, and 0.02 and
# 0.12 for quantised models, which round their activations to 8 bits on a GPU too.
FLOATS = Gap(probability=0.01, logprob=0.1)
QUANTISED = Gap(probability=0.1, logprob=0.3)


@dataclass(frozen=True)
class Scenario:
    """Rows that all have the same questions, on one model."""

    kind: str
    model: str
    requests: Sequence[Request]
    tolerance: Gap = FLOATS
    flags: Sequence[str] = ()
    # Each is compared with the CPU. Its words are flags, or else NAME=VALUE for the environment.
    device_settings: Sequence[str] = ("",)
    # Labelled rows, from which the profile for `requests` is learned.
    labelled: Sequence[Request] = ()
    learns_on_device: bool = False

    @property
    def name(self) -> str:
        return " ".join([f"{self.kind}, {self.model}", *self.flags])

    @property
    def has_images(self) -> bool:
        return "images" in self.requests[0]

    def on(self, model: str, *more_settings: str) -> "Scenario":
        """Return the same rows on another model."""
        tolerance = self.tolerance if model.startswith("tiny") else QUANTISED
        return replace(self, model=model, tolerance=tolerance, device_settings=["", *more_settings])


def _trees() -> Scenario:
    """Shared states, questions of all types, and candidates that fork."""
    questions = texts.mixed_questions(3) | texts.intent_question(12)
    states = [*texts.short_states(3), texts.long_state(280, 1)]
    return Scenario("trees", "", [{"state": state, "questions": questions} for state in states])


def _thinking(tokens: int) -> Scenario:
    questions = texts.intent_question(4)
    rows: list[Request] = [{"state": one, "questions": questions} for one in texts.short_states(32)]
    flags = ["--thinking", "required", "--thinking-tokens", str(tokens)]
    return Scenario("thinking", "", rows, flags=flags)


def _learned() -> Scenario:
    kinds = {"cold": "brrr brr", "late": "zzz zzzz", "bill": "$$ $$$$$"}
    questions = {"kind": choice("What is wrong?", kinds)}
    labelled: list[Request] = [
        {"state": f"{sign} {row}", "questions": questions, "expected": {"kind": kind}}
        for row in range(12)
        for kind, sign in kinds.items()
    ]
    # A row of one kind gets probabilities of 0 and 1, which would hide a fault. These are of two.
    rows: list[Request] = [
        {"state": f"{first[:4]} {second[4:]} 7", "questions": questions}
        for first in kinds.values()
        for second in kinds.values()
    ]
    return Scenario("learned", "", rows, labelled=labelled)


def _images() -> list[Scenario]:
    def row(seed: int, side: int, questions: dict[str, object]) -> Request:
        return {"images": [texts.stripes(side, seed)], "questions": questions}

    questions = texts.mixed_questions(2)
    rows = [row(seed, side, questions) for seed, side in enumerate([96, 160, 256, 512])]
    first: dict[str, object] = {"first": noul("Is it the first picture?")}
    labelled = [
        {**row(number % 2, 96 + number, first), "expected": {"first": number % 2 == 0}}
        for number in range(24)
    ]
    unseen = [row(seed, 96, first) for seed in range(8)]
    return [
        Scenario("images", "tiny-vision", rows),
        Scenario("learned", "tiny-vision", unseen, labelled=labelled),
    ]


def scenarios() -> list[Scenario]:
    """Return them all, those on tiny models first."""
    trees, learned = _trees(), _learned()
    # Quantised models round more, so their thoughts part sooner.
    thinking, brief_thinking = _thinking(12), _thinking(3)
    # A GPU has other kernels for passes of a few tokens, and for those of one.
    small_passes, single_tokens = "--micro-batch 8", "--batch-requests 1"
    return [
        trees.on("tiny-dense", "JET_READOUT=host", "--gpu-layers 2", small_passes),
        replace(trees.on("tiny-dense"), flags=["--kv-cache-type", "q8_0"]),
        trees.on("tiny-experts", "--cpu-moe-layers 1"),
        trees.on("tiny-hybrid", "--max-sequences 2"),
        trees.on("tiny-window"),
        thinking.on("tiny-dense", single_tokens),
        thinking.on("tiny-hybrid"),
        *_images(),
        learned.on("tiny-dense", "--gpu-layers 2"),
        learned.on("tiny-experts", "--cpu-moe-layers 2"),
        replace(learned.on("tiny-hybrid"), kind="learned on the device", learns_on_device=True),
        trees.on("dense", small_passes),
        brief_thinking.on("dense", single_tokens),
        learned.on("dense"),
        trees.on("experts", small_passes),
        brief_thinking.on("experts", single_tokens),
    ]
