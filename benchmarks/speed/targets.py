"""The speed targets. Every ratio is between cases that ran in turn."""

from collections.abc import Iterator, Mapping
from typing import Literal, TypedDict

from benchmarks.reporting import DEFAULT_MODEL

from .peers import peer_case
from .records import WorkloadResult

Bound = Literal["at least", "at most"]


class Target(TypedDict):
    """A measured figure beside its goal."""

    workload: str
    figure: str
    measured: float
    bound: Bound
    goal: float
    met: bool


_TRAINED = f"jet --model {DEFAULT_MODEL}"
_Figure = tuple[str, float, Bound, float]


def _over_ik(goal: float) -> list[tuple[str, str, float]]:
    return [(case, peer_case(case, "ik"), goal) for case in ("jet", "jet :q4_k_m")]


# For each workload: the faster case, the slower case, and the least ratio of their times.
_SPEED_UPS: dict[str, list[tuple[str, str, float]]] = {
    "prompt": _over_ik(1.1),
    "default-questions": _over_ik(1.5),
    "default-file": _over_ik(1.5),
    "default-start": [("jet", "released Jet", 1)],
    "image": [("jet", "released Jet", 2)],
    "questions": [
        ("jet", "grammar peer", 1.5),
        ("jet", "scoring peer", 1.7),
        ("jet", "released Jet", 1.3),
    ],
    "options": [("jet", "scoring peer", 2.5)],
    "list": [("jet", "jet --scoring mean", 5), (_TRAINED, "jet --scoring mean", 5)],
    "trained-file": [(_TRAINED, "jet", 1.5), (_TRAINED, "released Jet", 1.5)],
    "thinking": [("together", "one by one", 4)],
    "file": [("jet", "grammar peer", 1.3), ("jet", "scoring peer", 1)],
    "warm": [("jet", "scoring peer", 1)],
    "long": [("jet", "scoring peer", 1), ("jet", "released Jet", 1.6)],
    "start": [("jet", "released Jet", 1)],
    "reference": [("jet", "jet --execution reference", 10)],
}
# The most time that a prompt may take at each precision, as a multiple of Q8_0's.
_PRECISIONS = {"q4_k_m": 1.15, "q4_0": 1.15, "f16": 2}
_MIB_BEYOND_WEIGHTS_AND_CACHE = 400


def has_floor(result: WorkloadResult) -> bool:
    """The unique tokens are known only where a peer ran."""
    return "plain prompt" in result["cases"] and "unique_tokens" in result


def floor(result: WorkloadResult) -> tuple[float, float]:
    """Return the plain prompt-processing rate, and the time of the unique tokens at that rate."""
    plain = result["cases"]["plain prompt"]
    rate = plain["tokens_evaluated"] / plain["median_model_seconds"]
    return rate, result["unique_tokens"] / rate


def _figures(name: str, result: WorkloadResult) -> Iterator[_Figure]:
    cases = result["cases"]
    seconds = {case: measured["median_seconds"] for case, measured in cases.items()}
    for fast, slow, goal in _SPEED_UPS.get(name, []):
        if fast in seconds and slow in seconds:
            yield (
                f"speed of `{fast}` over `{slow}`",
                seconds[slow] / seconds[fast],
                "at least",
                goal,
            )
    if name == "prompt":
        for precision, most in _PRECISIONS.items():
            ratio = seconds[f"jet :{precision}"] / seconds["jet"]
            yield f"time at {precision} over that at q8_0", ratio, "at most", most
    if has_floor(result):
        yield "% above the floor", 100 * (seconds["jet"] / floor(result)[1] - 1), "at most", 15
        outside = 1 - cases["jet"]["median_model_seconds"] / seconds["jet"]
        yield "% of the time outside llama.cpp", 100 * outside, "at most", 3
    if name == "start":
        yield "seconds to the first answer", seconds["jet"], "at most", 1
    if name == "scaling":
        for what in ("requests", "questions", "options"):
            growth = seconds[f"10 × {what}"] / seconds[what]
            yield f"growth in time at ten times the {what}", growth, "at most", 10
    beyond = [
        case["mib_beyond_weights_and_cache"]
        for case in cases.values()
        if "mib_beyond_weights_and_cache" in case
    ]
    if beyond:
        figure = "peak MiB beyond the weights and the cache"
        yield figure, max(beyond), "at most", _MIB_BEYOND_WEIGHTS_AND_CACHE


def targets(results: Mapping[str, WorkloadResult]) -> list[Target]:
    """Return every target that these workloads measure."""
    return [
        {
            "workload": name,
            "figure": figure,
            "measured": round(value, 2),
            "bound": bound,
            "goal": goal,
            "met": value >= goal if bound == "at least" else value <= goal,
        }
        for name, result in results.items()
        for figure, value, bound, goal in _figures(name, result)
    ]
