"""What the peers share: scoring with a reused prefix, and the clock.

A peer is handed Jet's token ids, so it pays nothing for templates or tokenising, and keeps whatever
prefix a prompt shares with the one before.
"""

import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runner import memory_mib
from .timing import Prompt, Sample

Row = NDArray[np.float32]
#: Puts tokens after the first so many of a model's cache, and returns logits after the last few.
Extend = Callable[[int, Sequence[int], int], list[Row]]


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """Count the tokens that both start with."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def longest_sequence(prompts: Iterable[Prompt]) -> int:
    """Count the tokens of the longest prompt and candidate."""
    return max(
        len(prompt["prompt_tokens"]) + len(candidate["tokens"]) - 1
        for prompt in prompts
        for candidate in prompt["candidates"]
    )


def _log_softmax(logits: Row) -> Row:
    row: Row = logits - logits.max()
    row -= np.log(np.exp(row).sum())
    return row


class Scorer:
    """Scores each candidate by its mean log-probability, as Jet does."""

    def __init__(self, extend: Extend) -> None:
        self.tokens_evaluated = 0
        self._extend = extend
        self._cached: list[int] = []

    def decide(self, prompt: Prompt) -> dict[str, float]:
        base = prompt["prompt_tokens"]
        # In sorted order, candidates that start alike are neighbours, and share those rows too.
        candidates = sorted(prompt["candidates"], key=lambda candidate: candidate["tokens"])
        # Row i predicts a candidate's token i. The first candidate rides in the prompt's pass.
        previous = candidates[0]["tokens"][:-1]
        rows = self._evaluate(base + previous, outputs=1 + len(previous))
        scores = {}
        for candidate in candidates:
            tokens = candidate["tokens"]
            path = tokens[:-1]
            shared = shared_length(previous, path)
            if shared < len(path):
                rows[shared + 1 :] = self._evaluate(base + path, outputs=len(path) - shared)
                previous = path
            pairs = zip(rows, tokens, strict=False)
            scores[candidate["key"]] = fmean(row[token] for row, token in pairs)
        odds = {key: math.exp(score - max(scores.values())) for key, score in scores.items()}
        return {key: value / sum(odds.values()) for key, value in odds.items()}

    def _evaluate(self, tokens: list[int], outputs: int) -> list[Row]:
        """Make the cache hold `tokens`, and return log-probabilities after the last few."""
        kept = min(shared_length(self._cached, tokens), len(tokens) - outputs)
        logits = self._extend(kept, tokens[kept:], outputs)
        self._cached = tokens
        self.tokens_evaluated += len(tokens) - kept
        return [_log_softmax(row) for row in logits]


def time_decisions(peer: Any, warm_up: Iterable[Prompt], timed: Iterable[Prompt]) -> Sample:
    """Answer the warm-up prompts, and time the rest. `peer` is a `Scorer` or like one."""
    for prompt in warm_up:
        peer.decide(prompt)
    peer.tokens_evaluated = 0
    started = time.perf_counter()
    answers = [peer.decide(prompt) for prompt in timed]
    seconds = time.perf_counter() - started
    return Sample(seconds, peer.tokens_evaluated, memory_mib(os.getpid()), answers)
