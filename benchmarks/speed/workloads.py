"""What is timed. A workload is a few cases that run in turn, so that their ratios are fair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from benchmarks.reporting import BASE_MODEL, DEFAULT_MODEL
from jet_client import Request

from . import pictures, texts
from .peers import LLAMA_CPP_PEERS, Program, peer_case

# The example of jet-testkit that writes a model with experts.
GENERATED_MODEL = "large-experts"

_EIGHT = "2 states of 280 tokens, 8 questions each"
_FILE = "200 short states, 1 question"
_START = "From starting to the first answer"


@dataclass(frozen=True)
class Case:
    """One program on one list of requests."""

    name: str
    requests: Sequence[Request]
    program: Program = "jet"
    flags: Sequence[str] = ()
    # How many of the first requests are answered before the clock starts.
    warm_up: int = 0
    includes_loading: bool = False
    # With the first release's template.
    classic: bool = False
    # A suffix of the model's name.
    precision: str = ""
    # A value of JET_KERNELS.
    kernels: str = ""
    # With the default model, which is the workload's file under an adapter.
    is_trained: bool = False

    @property
    def has_images(self) -> bool:
        return "images" in self.requests[0]

    def at(self, precision: str) -> "Case":
        """Return the same case on another of the model's files."""
        return replace(self, name=f"{self.name} :{precision}", precision=precision)

    def on(self, kernels: str) -> "Case":
        """Return the same case on other kernels."""
        return replace(self, name=f"{self.name} JET_KERNELS={kernels}", kernels=kernels)

    def trained(self) -> "Case":
        """Return the same case on the default model."""
        return replace(self, name=f"{self.name} --model {DEFAULT_MODEL}", is_trained=True)

    def with_flags(self, *flags: str) -> "Case":
        """Return the same case with these flags too."""
        return replace(self, name=" ".join([self.name, *flags]), flags=[*self.flags, *flags])

    def beside(self, *peers: Program) -> list["Case"]:
        """Return this case of Jet's, and then each peer's."""
        names = {peer: peer_case(self.name, peer) for peer in peers}
        return [self, *(replace(self, name=name, program=peer) for peer, name in names.items())]


@dataclass(frozen=True)
class Workload:
    """Cases to compare. A peer's case follows the case of Jet's that it is checked against."""

    title: str
    cases: Sequence[Case]
    repeats: int = 3
    # The model that it is timed on, unless the command names one.
    model: str = "smollm2-360m"


def _requests(states: Sequence[str], questions: dict[str, object]) -> list[Request]:
    return [{"state": state, "questions": questions} for state in states]


def workloads(shrink: int = 1) -> dict[str, Workload]:
    """Return every workload by name. `shrink` divides the sizes, to try the benchmark itself."""

    def size(full: int) -> int:
        return max(2, full // shrink)

    def short(states: int, questions: dict[str, object]) -> list[Request]:
        return _requests(texts.short_states(states), questions)

    def long(tokens: int, seeds: Sequence[int], questions: dict[str, object]) -> list[Request]:
        return _requests([texts.long_state(size(tokens), seed) for seed in seeds], questions)

    def classic(requests: Sequence[Request], name: str = "jet") -> Case:
        return Case(name, requests, classic=True)

    def warmed(requests: Sequence[Request]) -> Case:
        return Case("jet", [*_requests(["Hello."], one), *requests], warm_up=1)

    def one_pass(tokens: int) -> Case:
        # Jet would empty its cache to grow it, and so evaluate more tokens than the peer.
        fixed_cache = ["--context-size", "1024"]
        return replace(warmed(long(tokens, [3], texts.obvious_question())), flags=fixed_cache)

    def beside_ik(case: Case) -> list[Case]:
        return [*case.beside("ik"), *case.at("q4_k_m").beside("ik")]

    one = texts.mixed_questions(1)
    eight = long(280, [1, 2], texts.mixed_questions(size(8)))
    file = short(size(200), one)
    # At these sizes the models evaluate at most 512 tokens, which is one full pass of Jet's.
    prompt, experts = one_pass(447), one_pass(139)
    other_kernels = [
        case.on(kernels) for case in (prompt, prompt.at("q4_k_m")) for kernels in ("avx2", "stock")
    ]
    options = classic(short(size(4), texts.intent_question(size(77))))
    rate = classic(long(512, [3], one), "plain prompt")
    listed = Case("jet", short(1 + size(6), texts.intent_question(size(77))), warm_up=1)
    start = replace(classic(short(1, one)), includes_loading=True)
    tiles: list[Request] = [
        {"images": [pictures.stripes(512, seed)], "questions": one} for seed in (1, 2)
    ]
    image = replace(classic(tiles), flags=["--image-max-tokens", "64"], warm_up=1)
    think = ["--thinking", "auto", "--thinking-tokens", str(size(64))]
    sixteen = texts.similar_questions(size(16))
    apart = [request for item in sixteen.items() for request in short(1, dict([item]))]
    thinking = [
        Case("together", short(1, sixteen), flags=think),
        Case("one by one", apart, flags=[*think, "--batch-requests", "1"]),
    ]
    reference = [classic(eight), classic(eight).with_flags("--execution", "reference")]
    scaling = [
        case
        for times, label in ((1, ""), (10, "10 × "))
        for case in (
            Case(f"{label}requests", short(size(4) * times, one)),
            Case(f"{label}questions", short(1, texts.similar_questions(size(4) * times))),
            Case(f"{label}options", short(1, texts.intent_question(size(8) * times))),
        )
    ]
    return {
        "prompt": Workload(
            "512 tokens",
            [*beside_ik(prompt), prompt.at("q4_0"), prompt.at("f16")],
            model=BASE_MODEL,
        ),
        "kernels": Workload(
            "512 tokens",
            [prompt, prompt.with_flags("--kv-cache-type", "q8_0"), *other_kernels],
            1,
            BASE_MODEL,
        ),
        "experts": Workload(
            "About 500 tokens", [*experts.beside("ik"), experts.on("stock")], model=GENERATED_MODEL
        ),
        "default-questions": Workload(_EIGHT, beside_ik(warmed(eight)), model=BASE_MODEL),
        "default-file": Workload(_FILE, beside_ik(warmed(file)), 1, BASE_MODEL),
        "trained-questions": Workload(
            _EIGHT, [warmed(eight), warmed(eight).trained()], model=BASE_MODEL
        ),
        "trained-file": Workload(
            _FILE, [*warmed(file).beside("released"), warmed(file).trained()], 1, BASE_MODEL
        ),
        "default-start": Workload(_START, start.beside("released"), model=BASE_MODEL),
        "list": Workload(
            "6 more short states, 77 options",
            [listed, listed.with_flags("--scoring", "mean"), listed.trained()],
            1,
            BASE_MODEL,
        ),
        "thinking": Workload("16 questions, 64 tokens of thought each", thinking, 1, "smollm3-3b"),
        "image": Workload("1 image tile", image.beside("released"), model="smolvlm-256m"),
        "questions": Workload(_EIGHT, [*classic(eight).beside(*LLAMA_CPP_PEERS, "released"), rate]),
        "options": Workload("4 short states, 77 options", options.beside(*LLAMA_CPP_PEERS)),
        "file": Workload(_FILE, [*classic(file).beside(*LLAMA_CPP_PEERS), rate]),
        "warm": Workload(
            "1 warm request, with a new state",
            replace(classic(short(2, one)), warm_up=1).beside(*LLAMA_CPP_PEERS),
        ),
        "long": Workload(
            "1 state of 2,000 tokens",
            classic(long(2000, [4], one)).beside(*LLAMA_CPP_PEERS, "released"),
        ),
        "start": Workload(_START, start.beside("released"), repeats=7),
        "reference": Workload("8 questions, against the reference", reference, repeats=1),
        "scaling": Workload("Jet on 4 requests, 4 questions or 8 options", scaling, repeats=1),
    }
