"""What is timed. A workload is a few cases that run in turn, so that their ratios are fair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from benchmarks.reporting import DEFAULT_MODEL, LONG_LIST_RECIPE
from jet_client import Request

from . import texts

Method = Literal["jet", "start", "scoring", "grammar"]
PEERS = ("scoring", "grammar")


@dataclass(frozen=True)
class Case:
    """One program on one list of requests."""

    name: str
    requests: Sequence[Request]
    method: Method = "jet"
    flags: Sequence[str] = ()
    # How many of the first requests are answered before the clock starts.
    warm_up: int = 0


@dataclass(frozen=True)
class Workload:
    """Cases to compare. Any peers are checked against the first, which is Jet's default."""

    title: str
    cases: Sequence[Case]
    repeats: int = 3
    # The model that it is timed on, unless the command names one.
    model: str = "smollm2-360m"

    @property
    def has_peers(self) -> bool:
        return any(case.method in PEERS for case in self.cases)


def _requests(states: Sequence[str], questions: dict[str, object]) -> list[Request]:
    return [{"state": state, "questions": questions} for state in states]


def _with_peers(requests: Sequence[Request], warm_up: int = 0) -> list[Case]:
    jet = Case("jet", requests, warm_up=warm_up)
    return [
        jet,
        replace(jet, name="scoring peer", method="scoring"),
        replace(jet, name="grammar peer", method="grammar"),
    ]


def workloads(shrink: int = 1) -> dict[str, Workload]:
    """Return every workload by name. `shrink` divides the sizes, to try the benchmark itself."""

    def size(full: int) -> int:
        return max(2, full // shrink)

    def short(states: int, questions: dict[str, object]) -> list[Request]:
        return _requests(texts.short_states(states), questions)

    def long(tokens: int, seeds: Sequence[int], questions: dict[str, object]) -> list[Request]:
        return _requests([texts.long_state(size(tokens), seed) for seed in seeds], questions)

    one = texts.mixed_questions(1)
    eight = long(280, [1, 2], texts.mixed_questions(size(8)))
    options = short(size(4), texts.intent_question(size(77)))
    rate = Case("plain prompt", long(512, [3], one))
    listed = Case("jet", short(1 + size(6), texts.intent_question(size(77))), warm_up=1)
    recipe = replace(listed, name=f"jet {' '.join(LONG_LIST_RECIPE)}", flags=LONG_LIST_RECIPE)
    think = ["--thinking", "auto", "--thinking-tokens", str(size(64))]
    sixteen = texts.similar_questions(size(16))
    apart = [request for item in sixteen.items() for request in short(1, dict([item]))]
    thinking = [
        Case("together", short(1, sixteen), flags=think),
        Case("one by one", apart, flags=[*think, "--batch-requests", "1"]),
    ]
    reference = Case("jet --execution reference", eight, flags=["--execution", "reference"])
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
        "questions": Workload(
            "2 states of 280 tokens, 8 questions each", [*_with_peers(eight), rate]
        ),
        "options": Workload("4 short states, 77 options", _with_peers(options)),
        "list": Workload("6 more short states, 77 options", [listed, recipe], 1, DEFAULT_MODEL),
        "thinking": Workload("16 questions, 64 tokens of thought each", thinking, 1, "smollm3-3b"),
        "file": Workload(
            "200 short states, 1 question", [*_with_peers(short(size(200), one)), rate]
        ),
        "warm": Workload("1 warm request, with a new state", _with_peers(short(2, one), warm_up=1)),
        "long": Workload("1 state of 2,000 tokens", _with_peers(long(2000, [4], one))),
        "start": Workload(
            "From starting to the first answer", [Case("jet", short(1, one), "start")]
        ),
        "reference": Workload(
            "8 questions, against the reference", [Case("jet", eight), reference], repeats=1
        ),
        "scaling": Workload("Jet on 4 requests, 4 questions or 8 options", scaling, repeats=1),
    }
