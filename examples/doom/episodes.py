"""One episode, played by Jet in real time or blind at the same rate."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .game import ACTIONS, TICS_PER_SECOND, Action, Game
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


def play_blind(
    game: Game, seed: int, gaps: Sequence[int], actions: Sequence[Action], draw: int
) -> float:
    """Return the reward for drawing from `actions`, with the tics between them drawn from `gaps`.

    Nothing here depends on the clock, so it runs as fast as Doom can.
    """
    rng = random.Random(f"{seed} {draw}")
    game.start_episode(seed)
    next_at = rng.choice(gaps)
    while not game.over:
        if game.tic >= next_at:
            game.act(rng.choice(actions))
            next_at += rng.choice(gaps)
        game.advance()
    return game.reward
