"""One episode, played by Jet in real time."""

import json
from dataclasses import asdict, dataclass
from typing import TextIO

from .agent import Agent, Decision
from .game import ACTIONS, Game
from .views import View

_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Episode:
    seed: int
    reward: float
    decisions: list[Decision]


def play(game: Game, agent: Agent, seed: int, view: View | None, log: TextIO) -> Episode:
    def record(event: str, **fields: object) -> None:
        line = {"format_version": _FORMAT_VERSION, "event": event, "seed": seed, **fields}
        print(json.dumps(line), file=log, flush=True)

    agent.discard()
    decisions: list[Decision] = []
    for tic in game.play(seed, in_real_time=True):
        if not game.turning and (decision := agent.poll(tic, game.frame)):
            decisions.append(decision)
            game.act(ACTIONS[decision.action])
            record("decision", **asdict(decision))
        if view:
            view(game, decisions[-1] if decisions else None)
    record("episode", reward=game.reward, tics=game.tic)
    print(f"Seed {seed}: reward {game.reward:g}, {len(decisions)} decisions")
    return Episode(seed, game.reward, decisions)
