"""Decides whether a device's responses are the CPU's, but for rounding."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jet_client import Answer, Response, weights

from .steps import Failure, Figures

# Rounding changes a draw only at a near tie, but a thought that has parted from the CPU's never
# comes back. A faulty device shares next to none.
_LEAST_SHARE_OF_SAME_THOUGHTS = 1 / 3


@dataclass(frozen=True)
class Gap:
    """The most that any weight and any token's log-probability differ, or may differ."""

    weight: float
    logprob: float

    def is_within(self, tolerance: "Gap") -> bool:
        return self.weight <= tolerance.weight and self.logprob <= tolerance.logprob


def largest_difference(pairs: Iterable[tuple[float, float]]) -> float:
    """Return infinity for a NaN, which `max` would pass over."""
    differences = (abs(left - right) for left, right in pairs)
    return max((math.inf if math.isnan(one) else one for one in differences), default=0.0)


def _logprobs(answer: Answer) -> list[float]:
    candidates = answer.get("x_explain", {}).get("candidates", [])
    return [logprob for candidate in candidates for logprob in candidate["logprobs"]]


def _thought(answer: Answer) -> tuple[int, ...]:
    return tuple((answer.get("x_explain", {}).get("thinking") or {}).get("tokens", ()))


def _paired(left: Sequence[Response], right: Sequence[Response]) -> list[tuple[Answer, Answer]]:
    return [
        (answer, other["answers"][question])
        for one, other in zip(left, right, strict=True)
        for question, answer in one["answers"].items()
    ]


def _gap(pairs: Sequence[tuple[Answer, Answer]]) -> Gap:
    return Gap(
        largest_difference(
            (weight, weights(other)[key])
            for one, other in pairs
            for key, weight in weights(one).items()
        ),
        largest_difference(
            pair
            for one, other in pairs
            for pair in zip(_logprobs(one), _logprobs(other), strict=True)
        ),
    )


def compare(
    cpu: Sequence[Response], device: Sequence[Response], tolerance: Gap, *, thinks: bool = False
) -> Figures:
    """Compare the answers to rows that all have the same questions."""
    everything = _paired(cpu, device)
    # Answers that follow different thoughts have no reason to agree.
    pairs = [(one, other) for one, other in everything if _thought(one) == _thought(other)]
    gap = _gap(pairs)
    neighbours = zip(cpu, [*cpu[1:], cpu[0]], strict=True)
    told_apart = sum(not _gap(_paired([a], [b])).is_within(tolerance) for a, b in neighbours)
    figures = {
        "answers_compared": f"{len(pairs)} of {len(everything)}",
        "weight_gap": float(f"{gap.weight:.2g}"),
        "rows_told_apart": f"{told_apart} of {len(cpu)}",
    }
    # A learned answer has no tokens.
    if _logprobs(everything[0][0]):
        figures["logprob_gap"] = float(f"{gap.logprob:.2g}")
    if 2 * told_apart < len(cpu):
        raise Failure("the CPU's rows are so alike that a wrong answer could pass", figures)
    if thinks and 2 * len({_thought(one) for one, _ in everything}) < len(everything):
        raise Failure("the CPU's thoughts are so alike that a wrong one could pass", figures)
    if len(pairs) < _LEAST_SHARE_OF_SAME_THOUGHTS * len(everything):
        raise Failure("too few thoughts are the CPU's", figures)
    if not gap.is_within(tolerance):
        limits = f"{tolerance.weight} in a weight, or {tolerance.logprob} in a log-probability"
        raise Failure(f"the answers differ from the CPU's by more than {limits}", figures)
    if gap == Gap(0, 0):
        raise Failure("every bit is the CPU's, so the same kernels computed both", figures)
    return figures
