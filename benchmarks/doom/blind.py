"""Jet's latency and reward, beside players that never look at the screen."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from operator import sub
from statistics import mean, median, stdev

from examples.doom.episodes import Episode
from examples.doom.game import ACTIONS, Action, Game, GameError

_RANDOM_DRAWS_PER_SEED = 5
# No agent can do this, but it is the strongest way to play with closed eyes.
_SPINS = {
    f"turn {degrees} degrees while shooting": Action(degrees, shoots=True)
    for degrees in (-45, -30, -20, -15, -10, -5, 5, 10, 15, 20, 30, 45)
}


def play_blind(
    game: Game, seed: int, gaps: Sequence[int], actions: Sequence[Action], draw: int
) -> float:
    """Return the reward for drawing from `actions`, with the tics between them drawn from `gaps`.

    Nothing here depends on the clock, so it runs as fast as Doom can.
    """
    rng = random.Random(f"{seed} {draw}")
    next_at = rng.choice(gaps)
    for tic in game.play(seed):
        if tic >= next_at:
            game.act(rng.choice(actions))
            next_at += rng.choice(gaps)
    return game.reward


def _summary(by_seed: Sequence[float]) -> dict[str, object]:
    error = stdev(by_seed) / len(by_seed) ** 0.5
    by_seed = [round(it, 3) for it in by_seed]
    return {"mean": round(mean(by_seed), 3), "standard_error": round(error, 3), "by_seed": by_seed}


def _best(players: Mapping[str, Sequence[float]]) -> str:
    return max(players, key=lambda name: mean(players[name]))


def evaluate(
    game: Game, episodes: Sequence[Episode], repertoire: Sequence[str]
) -> dict[str, object]:
    """Summarise Jet's episodes, and play their seeds blind at the rate that Jet decided.

    Random play draws from the agent's own `repertoire` of actions.
    """
    decisions = [decision for episode in episodes for decision in episode.decisions]
    if not decisions:
        raise GameError("every episode ended before Jet's first decision: raise --seconds")
    gaps = [
        later - earlier
        for episode in episodes
        for earlier, later in pairwise([0, *(decision.tic for decision in episode.decisions)])
    ]

    def blind(actions: Sequence[Action], draws: int = 1) -> list[float]:
        return [
            mean(play_blind(game, episode.seed, gaps, actions, draw) for draw in range(draws))
            for episode in episodes
        ]

    latencies = sorted(decision.latency_seconds for decision in decisions)
    chosen = Counter(decision.action for decision in decisions).most_common()
    constants = {name: blind([action]) for name, action in ACTIONS.items()}
    spins = {name: blind([action]) for name, action in _SPINS.items()}
    rewards = [episode.reward for episode in episodes]
    baselines = {
        "random": blind([ACTIONS[name] for name in repertoire], _RANDOM_DRAWS_PER_SEED),
        # If this does as well as Jet, the model's prior earned the reward, and not its sight.
        "commonest_action": constants[chosen[0][0]],
        "best_constant_action": constants[_best(constants)],
        "best_spin": spins[_best(spins)],
    }
    return {
        "seeds": [episode.seed for episode in episodes],
        "decisions": len(decisions),
        "latency_seconds": {
            "median": round(median(latencies), 3),
            "p95": latencies[len(latencies) * 95 // 100],
            "max": latencies[-1],
        },
        "actions": dict(chosen),
        "random_draws_per_seed": _RANDOM_DRAWS_PER_SEED,
        "best_constant_action": _best(constants),
        "best_spin": _best(spins),
        "reward": {name: _summary(it) for name, it in {"jet": rewards, **baselines}.items()},
        "lead": {name: _summary(list(map(sub, rewards, it))) for name, it in baselines.items()},
    }
