"""What is timed. A workload is a few cases that run in turn, so that their ratios are fair."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from jet_client import Request

from ..runner import BASE_MODEL, DEFAULT_MODEL
from . import texts
from .timing import Case

IK, SCORING, GRAMMAR = PEERS = ("ik_llama.cpp", "scoring peer", "grammar peer")
#: Four layers of a real model's sizes, as jet-testkit's example `timed-model` writes them.
GENERATED_MODELS = (
    "qwen3-30b-q4_k",
    "qwen3.5-4b-q8_0",
    "gpt-oss-20b-mxfp4",
    "dense-2b-iq4_xs",
    "dense-2b-iq4_nl",
    "dense-2b-q3_k",
)
#: The name of the case that gives a workload's plain rate of prompt processing.
RATE = "plain prompt"
_SMALL = "smollm2-360m"


@dataclass(frozen=True)
class Workload:
    title: str
    model: str
    #: By name. Jet with its usual settings has the empty one.
    cases: Mapping[str, Case]
    repeats: int = 3
    #: For a faster and a slower case, the least ratio of their times that is the goal.
    goals: Mapping[tuple[str, str], float] = field(default_factory=dict)
    #: For a case, the share of the processor's peak that is the goal.
    peak_goals: Mapping[str, float] = field(default_factory=dict)
    #: The instructions for Jet, ik_llama.cpp and the peak, if not the processor's best.
    kernels: str = ""


def _variants(case: Case, *names: str) -> dict[str, Case]:
    """Add cases with no peers, whose names give another model or precision, settings, or both."""
    cases = {"": case}
    for name in names:
        model = "" if name.startswith(("--", "JET_")) else name.split()[0]
        settings = f"{case.settings} {name.removeprefix(model)}"
        cases[name] = replace(case, model=model, settings=settings, peers={})
    return cases


def _beside_ik(case: Case, goal: float) -> dict[str, Case]:
    return {name: replace(it, peers={IK: goal}) for name, it in _variants(case, ":q4_k_m").items()}


def workloads(shrink: int = 1) -> dict[str, Workload]:
    """Return every workload by name. `shrink` divides the sizes, to try the benchmark itself."""
    one = texts.mixed_questions(1)

    def size(full: int) -> int:
        return max(2, full // shrink)

    def short(states: int, questions: Mapping[str, object] = one) -> list[Request]:
        return [{"state": it, "questions": questions} for it in texts.short_states(states)]

    def long(tokens: int, seed: int, questions: Mapping[str, object] = one) -> list[Request]:
        return [{"state": texts.long_state(size(tokens), seed), "questions": questions}]

    def warmed(requests: list[Request], settings: str = "") -> Case:
        return Case([{"state": "Hello.", "questions": one}, *requests], settings, warm_up=1)

    def classic(requests: list[Request], *goals: float) -> Case:
        peers = dict(zip([SCORING, GRAMMAR], goals, strict=False))
        return Case(requests, "--template classic", peers=peers)

    eight = [it for seed in (1, 2) for it in long(280, seed, texts.mixed_questions(size(8)))]
    file, intent = short(size(200)), texts.intent_question(size(77))
    # At these sizes the models evaluate at most 512 tokens, which is one full pass of Jet's. Jet
    # would empty its cache to grow it, and so evaluate more tokens than the peer.
    prompt, layer_prompt = (
        warmed(long(tokens, 3, texts.obvious_question()), "--context-size 1024")
        for tokens in (447, 139)
    )
    kernels = ["--kv-cache-type q8_0", "JET_KERNELS=stock", ":q4_k_m JET_KERNELS=stock"]
    # A hybrid model keeps a prefix once two requests have shared it. The peers are given it.
    greeting = {"state": "Goodbye.", "questions": one}
    layer_prompt = replace(layer_prompt, requests=[greeting, *layer_prompt.requests], warm_up=2)
    layers = {
        it: replace(layer_prompt, model=it, peers={IK: 1.5, SCORING: 1.5})
        for it in GENERATED_MODELS
    }
    stream = _variants(warmed(short(size(60)), "--batch-requests 1"), "--threads 4", "--threads 1")
    for name in ("", "--threads 1"):
        stream[f"{name} busy".strip()] = replace(stream[name], has_rival=True)
    start = replace(classic(short(1)), includes_loading=True)
    tiles = [{"images": [texts.stripes(512, seed)], "questions": one} for seed in (1, 2)]
    think = f"--thinking auto --thinking-tokens {size(64)}"
    sixteen = texts.similar_questions(size(16))
    apart = [request for item in sixteen.items() for request in short(1, dict([item]))]
    rate = {RATE: classic(long(512, 3))}
    scaling = {}
    for times, label in ((1, ""), (10, "10 × ")):
        scaling[f"{label}requests"] = Case(short(size(4) * times))
        scaling[f"{label}questions"] = Case(short(1, texts.similar_questions(size(4) * times)))
        scaling[f"{label}options"] = Case(short(1, texts.intent_question(size(8) * times)))
    thinking = {"": Case(short(1, sixteen), think)}
    thinking["one by one"] = Case(apart, f"{think} --batch-requests 1")
    image = Case(tiles, "--template classic --image-max-tokens 64", warm_up=1)
    on_eight, on_file = "8 questions on 2 states of 280 tokens", "200 short states"
    on_start, mean = "from starting to the first answer", "--scoring mean"
    return {
        "prompt": Workload(
            "512 tokens",
            BASE_MODEL,
            _variants(prompt, ":q4_k_m", ":q4_0", ":f16") | _beside_ik(prompt, 1.1),
            goals={(":q4_k_m", ""): 1 / 1.15, (":q4_0", ""): 1 / 1.15, (":f16", ""): 1 / 2},
            peak_goals={"": 0.7, ":q4_k_m": 0.6},
        ),
        "kernels": Workload("512 tokens", BASE_MODEL, _variants(prompt, *kernels), 1),
        "layers": Workload("about 500 tokens", "", layers, 5),
        "granite-questions": Workload(on_eight, BASE_MODEL, _beside_ik(warmed(eight), 2.5)),
        "granite-file": Workload(on_file, BASE_MODEL, _beside_ik(warmed(file), 2.5), 1),
        "avx2-prompt": Workload(
            "512 tokens",
            BASE_MODEL,
            _beside_ik(prompt, 1.6),
            peak_goals={"": 0.7, ":q4_k_m": 0.7},
            kernels="avx2",
        ),
        "avx2-questions": Workload(
            on_eight, BASE_MODEL, _beside_ik(warmed(eight), 1.6), kernels="avx2"
        ),
        "avx-vnni-prompt": Workload(
            "512 tokens", BASE_MODEL, _variants(prompt, ":q4_k_m"), kernels="avx-vnni"
        ),
        "shared-cores": Workload(
            "60 short states, one at a time",
            _SMALL,
            stream,
            goals={("--threads 4", ""): 1 / 1.5, ("busy", "--threads 1 busy"): 1 / 1.15},
        ),
        "trained-questions": Workload(
            on_eight, BASE_MODEL, _variants(warmed(eight), DEFAULT_MODEL)
        ),
        "trained-file": Workload(
            on_file,
            BASE_MODEL,
            _variants(warmed(file), DEFAULT_MODEL),
            1,
            {(DEFAULT_MODEL, ""): 1.5},
        ),
        "granite-start": Workload(on_start, BASE_MODEL, {"": start}),
        "list": Workload(
            "6 short states, 77 options",
            BASE_MODEL,
            _variants(Case(short(1 + size(6), intent), warm_up=1), mean, DEFAULT_MODEL),
            1,
            {("", mean): 5, (DEFAULT_MODEL, mean): 5},
        ),
        "thinking": Workload(
            "16 thoughts of 64 tokens", "smollm3-3b", thinking, 1, {("", "one by one"): 4}
        ),
        "image": Workload("1 image tile", "smolvlm-256m", {"": image}),
        "questions": Workload(on_eight, _SMALL, {"": classic(eight, 1.7, 1.5)} | rate),
        "options": Workload(
            "4 short states, 77 options", _SMALL, {"": classic(short(size(4), intent), 2.5, 1)}
        ),
        "file": Workload(on_file, _SMALL, {"": classic(file, 1, 1.3)} | rate),
        "warm": Workload("1 new state", _SMALL, {"": replace(classic(short(2), 1, 1), warm_up=1)}),
        "long": Workload("2,000 tokens", _SMALL, {"": classic(long(2000, 4), 1, 1)}),
        "start": Workload(on_start, _SMALL, {"": start}, 7),
        "reference": Workload(
            on_eight,
            _SMALL,
            _variants(classic(eight), "--execution reference"),
            1,
            {("", "--execution reference"): 10},
        ),
        "scaling": Workload(
            "4 requests, 4 questions or 8 options",
            _SMALL,
            scaling,
            1,
            {(f"10 × {it}", it): 1 / 10 for it in ("requests", "questions", "options")},
        ),
    }
