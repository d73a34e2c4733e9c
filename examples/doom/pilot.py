"""Asks Jet what to do, without ever making the game wait."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from PIL import Image

from jet_client import Jet, Response, weights

from .tactics import QUESTION_ID, Tactic

# Keeps an answer that has never had any probability from dividing by zero.
_TINY = 1e-9


@dataclass(frozen=True)
class Decision:
    """What Jet chose at `tic`, from the frame of `frame_tic`, and each action's probability."""

    frame_tic: int
    tic: int
    latency_seconds: float
    action: str
    weights: dict[str, float]


class Pilot:
    """Keeps at most one request in flight."""

    def __init__(
        self, jet: Jet, tactic: Tactic, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._jet = jet
        self._tactic = tactic
        self._clock = clock
        self._in_flight: Future[Response] | None = None
        self._sent_at = 0.0
        self._frame_tic = 0
        self._weight_so_far = dict.fromkeys(tactic.action_by_answer, _TINY)

    def poll(self, tic: int, newest_frame: Callable[[], Image.Image]) -> Decision | None:
        """Return a decision if one has arrived, and ask for one if none is on its way."""
        now = self._clock()
        if self._in_flight is None:
            self._in_flight = self._jet.submit(self._tactic.request(newest_frame()))
            self._sent_at, self._frame_tic = now, tic
            return None
        if not self._in_flight.done():
            return None
        weighted = self._action_weights(self._in_flight.result())
        self._in_flight = None
        action = max(weighted, key=weighted.__getitem__)
        return Decision(self._frame_tic, tic, round(now - self._sent_at, 3), action, weighted)

    def _action_weights(self, response: Response) -> dict[str, float]:
        found = weights(response["answers"][QUESTION_ID])
        if self._tactic.weighs_against_usual:
            for answer, weight in found.items():
                self._weight_so_far[answer] += weight
            found = {answer: found[answer] / usual for answer, usual in self._weight_so_far.items()}
        total = sum(found.values())
        return {action: found[it] / total for it, action in self._tactic.action_by_answer.items()}

    def discard(self) -> None:
        """Wait out a request about an episode that is over, so that it cannot steer the next."""
        if self._in_flight is not None:
            self._in_flight.result()
            self._in_flight = None
