"""Labels frames from the game's own list of what is on screen, and runs `jet learn` on them."""

import itertools
import json
import random
import subprocess
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from vizdoom import Label

from jet_client import JetError, Request, find_binary

from .game import ACTIONS, FRAME_SIZE, Game
from .policies import LEARNED, QUESTION_ID

_FIRST_SEED = 1_000_000
# In pixels. A shorter monster is too far off to be worth a bullet.
_LEAST_HEIGHT = 16
_AIM_SLACK = 10
_FAR_TO_A_SIDE = 60
# The labelling player errs on purpose, so that the frames include those that follow a wrong answer.
_SHARE_OF_SLIPS = 0.2
_TICS_PER_FRAME = 8


def where_is_the_nearest(monsters: Sequence[Label]) -> str:
    """Answer the learned agent's question."""
    nearest = max(monsters, key=lambda monster: monster.height, default=None)
    if nearest is None or nearest.height < _LEAST_HEIGHT:
        return "none"
    offset = nearest.x + (nearest.width - FRAME_SIZE[0]) / 2
    if abs(offset) <= max(nearest.width / 2, _AIM_SLACK):
        return "center"
    side = "left" if offset < 0 else "right"
    return f"far {side}" if abs(offset) > _FAR_TO_A_SIDE else side


def labelled_requests(game: Game, played_seeds: Container[int]) -> Iterator[Request]:
    """Play by the labels without end, on other seeds than the agent's."""
    rng = random.Random(0)
    for seed in (it for it in itertools.count(_FIRST_SEED) if it not in played_seeds):
        for tic in game.play(seed):
            if tic % _TICS_PER_FRAME == 0:
                label = where_is_the_nearest(game.monsters())
                yield {**LEARNED.request(game.frame()), "expected": {QUESTION_ID: label}}
                slips = rng.random() < _SHARE_OF_SLIPS
                answer = rng.choice(list(LEARNED.action_by_answer)) if slips else label
                game.act(ACTIONS[LEARNED.action_by_answer[answer]])


def learn(requests: Sequence[Request], folder: Path, jet_flags: Sequence[str]) -> Path:
    """Write the requests and their profile to `folder`. A repeat finds its hidden states there."""
    rows, profile = folder / "frames.jsonl", folder / "profile.json"
    rows.write_text("".join(json.dumps(request) + "\n" for request in requests))
    files = [f"--input={rows}", f"--output={profile}", f"--cache={folder / 'hidden-states'}"]
    command = [find_binary(), "learn", "--multimodal", *files, *jet_flags]
    if status := subprocess.run(command, stdin=subprocess.DEVNULL, check=False).returncode:
        raise JetError(f"jet learn ended with status {status}")
    return profile
