"""Decides whether a device's responses are the CPU's, but for rounding."""

from collections.abc import Sequence
from dataclasses import dataclass

from jet_client import Answer, Response, weights

from ..speed.timing import largest_difference, largest_gap
from .steps import Failure, Figures

# Rounding changes a draw only at a near tie, but a thought that has parted from the CPU's never
# comes back. A faulty device shares next to none.
_LEAST_SHARE_OF_SAME_THOUGHTS = 1 / 3


@dataclass(frozen=True)
class Gap:
    """The most that any probability and any token's log-probability differ, or may differ."""

    probability: float
    logprob: float

    def is_within(self, tolerance: "Gap") -> bool:
        return self.probability <= tolerance.probability and self.logprob <= tolerance.logprob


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
    logprobs = (pair for a, b in pairs for pair in zip(_logprobs(a), _logprobs(b), strict=True))
    gaps = (largest_gap(weights(one), weights(other)) for one, other in pairs)
    return Gap(max(gaps, default=0), largest_difference(logprobs))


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
        "probability_gap": float(f"{gap.probability:.2g}"),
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
        raise Failure(f"the answers differ from the CPU's by more than {tolerance}", figures)
    if gap == Gap(0, 0):
        raise Failure("every bit is the CPU's, so the same kernels computed both", figures)
    return figures
