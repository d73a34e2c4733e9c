"""Asks Jet what to do, without ever making the game wait."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from PIL import Image

from jet_client import Jet, Response, weights

from .policies import QUESTION_ID, Policy

# Keeps an answer that has never had any probability from dividing by zero.
_TINY = 1e-9


@dataclass(frozen=True)
class Decision:
    """What Jet chose at `tic`, from the frame of `frame_tic`, and each action's probability."""

    frame_tic: int
    tic: int
    latency_seconds: float
    action: str
    #: The log's name for the probabilities.
    weights: dict[str, float]


class Agent:
    """Keeps at most one request in flight."""

    def __init__(self, jet: Jet, policy: Policy) -> None:
        self._jet = jet
        self._policy = policy
        self._in_flight: Future[Response] | None = None
        self._sent_at = 0.0
        self._frame_tic = 0
        self._sums = dict.fromkeys(policy.action_by_answer, _TINY)

    def poll(self, tic: int, newest_frame: Callable[[], Image.Image]) -> Decision | None:
        """Return a decision if one has arrived, and ask for one if none is on its way."""
        now = time.monotonic()
        if self._in_flight is None:
            self._in_flight = self._jet.submit(self._policy.request(newest_frame()))
            self._sent_at, self._frame_tic = now, tic
            return None
        if not self._in_flight.done():
            return None
        by_action = self._probabilities(self._in_flight.result())
        self._in_flight = None
        action = max(by_action, key=by_action.__getitem__)
        return Decision(self._frame_tic, tic, round(now - self._sent_at, 3), action, by_action)

    def _probabilities(self, response: Response) -> dict[str, float]:
        found = weights(response["answers"][QUESTION_ID])
        if self._policy.divides_by_prior:
            self._sums = {answer: total + found[answer] for answer, total in self._sums.items()}
            found = {answer: found[answer] / total for answer, total in self._sums.items()}
        total = sum(found.values())
        return {action: found[it] / total for it, action in self._policy.action_by_answer.items()}

    def discard(self) -> None:
        """Wait out a request about an episode that is over, so that it cannot steer the next."""
        if self._in_flight is not None:
            self._in_flight.result()
            self._in_flight = None
