"""Asks Jet what to do, without ever making the game wait."""

import io
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from PIL import Image

from jet_client import Jet, Request, Response, choice, image, weights

from .game import ACTIONS

_SECONDS_BETWEEN_REQUESTS = 0.5
_QUESTION = choice("What should the player do next to kill the monsters?", list(ACTIONS))


@dataclass(frozen=True)
class Decision:
    """What Jet chose at `tic`, from the frame of `frame_tic`."""

    frame_tic: int
    tic: int
    latency_seconds: float
    action: str
    weights: dict[str, float]


def request_for(frame: Image.Image) -> Request:
    """Build the question about one frame."""
    png = io.BytesIO()
    frame.save(png, "PNG", compress_level=1)
    return {
        "state": "The player's view in the game Doom.",
        "images": [image(png.getvalue())],
        "questions": {"action": _QUESTION},
    }


class Pilot:
    """Keeps at most one request in flight, and sends at most two a second."""

    def __init__(self, jet: Jet, clock: Callable[[], float] = time.monotonic) -> None:
        self._jet = jet
        self._clock = clock
        self._in_flight: Future[Response] | None = None
        self._sent_at = -_SECONDS_BETWEEN_REQUESTS + clock()
        self._frame_tic = 0

    def poll(self, tic: int, newest_frame: Callable[[], Image.Image]) -> Decision | None:
        """Return a decision if one has arrived, and otherwise ask for one if it is time to."""
        now = self._clock()
        if self._in_flight is None:
            if now - self._sent_at >= _SECONDS_BETWEEN_REQUESTS:
                self._in_flight = self._jet.submit(request_for(newest_frame()))
                self._sent_at, self._frame_tic = now, tic
            return None
        if not self._in_flight.done():
            return None
        weighted = weights(self._in_flight.result()["answers"]["action"])
        self._in_flight = None
        action = max(weighted, key=weighted.__getitem__)
        return Decision(self._frame_tic, tic, round(now - self._sent_at, 3), action, weighted)

    def discard(self) -> None:
        """Wait out a request about an episode that is over, so that it cannot steer the next."""
        if self._in_flight is not None:
            self._in_flight.result()
            self._in_flight = None
