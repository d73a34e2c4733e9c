"""One episode, played by Jet in real time."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from .game import ACTIONS, TICS_PER_SECOND, Game
from .pilot import Decision, Pilot


@dataclass(frozen=True)
class Episode:
    """How an episode went."""

    seed: int
    reward: float
    tics: int
    decisions: list[Decision]


def play(game: Game, pilot: Pilot, seed: int, watch: Callable[[Decision | None], None]) -> Episode:
    """Play at Doom's own speed. `watch` is called before each tic, with any new decision."""
    pilot.discard()
    game.start_episode(seed)
    decisions = []
    started = time.monotonic()
    while not game.over:
        decision = None if game.turning else pilot.poll(game.tic, game.frame)
        if decision is not None:
            decisions.append(decision)
            game.act(ACTIONS[decision.action])
        watch(decision)
        game.advance()
        time.sleep(max(0, started + game.tic / TICS_PER_SECOND - time.monotonic()))
    return Episode(seed, game.reward, game.tic, decisions)
