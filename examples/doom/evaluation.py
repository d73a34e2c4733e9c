"""Jet's latency and reward, beside players that never look at the screen."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import mean, median, stdev

from .episodes import Episode, play_blind
from .game import ACTIONS, Game, GameError

_RANDOM_DRAWS_PER_SEED = 5


def _rewards(by_seed: Sequence[float]) -> dict[str, object]:
    error = stdev(by_seed) / len(by_seed) ** 0.5
    return {"mean": round(mean(by_seed), 3), "standard_error": round(error, 3), "by_seed": by_seed}


def evaluate(game: Game, episodes: Sequence[Episode]) -> dict[str, object]:
    """Summarise Jet's episodes, and play their seeds blind at the rate that Jet decided."""
    decisions = [decision for episode in episodes for decision in episode.decisions]
    if not decisions:
        raise GameError("every episode ended before Jet's first decision: raise --seconds")
    gaps = [
        later - earlier
        for episode in episodes
        for earlier, later in pairwise([0, *(decision.tic for decision in episode.decisions)])
    ]

    def blind(actions: Sequence[str], draws: int) -> list[float]:
        return [
            mean(play_blind(game, episode.seed, gaps, actions, draw) for draw in range(draws))
            for episode in episodes
        ]

    latencies = sorted(decision.latency_seconds for decision in decisions)
    chosen = Counter(decision.action for decision in decisions).most_common()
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
        "reward": {
            "jet": _rewards([episode.reward for episode in episodes]),
            "random": _rewards(blind(list(ACTIONS), _RANDOM_DRAWS_PER_SEED)),
            # If this does as well as Jet, the model's prior earned the reward, and not its sight.
            "commonest_action": _rewards(blind([chosen[0][0]], 1)),
        },
    }
