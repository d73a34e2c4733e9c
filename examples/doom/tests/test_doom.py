"""The demo, with the real game and the real model."""

import itertools
import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter, namedtuple
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import pytest
import vizdoom
from PIL import Image

from benchmarks.doom.blind import evaluate, play_blind
from examples.doom.agent import Agent, Decision
from examples.doom.episodes import Episode
from examples.doom.game import ACTIONS, FRAME_SIZE, GameError, open_game
from examples.doom.labelling import labelled_requests, where_is_the_nearest
from examples.doom.policies import LEARNED, QUESTION_ID, ZERO_SHOT
from jet_client import Jet, find_binary

PATIENCE = 600
ARENA = ("defend_the_center", None, None, 20)
Monster = namedtuple("Monster", "x width height")
SMALL_MODEL = ["--model", "smolvlm-256m", "--threads", "1"]


class Demo:
    """The demo's process, on a level where nothing attacks at first, so that it plays on."""

    def __init__(self, folder):
        self.folder = folder
        wrapper = folder / "jet"
        wrapper.write_text(f'#!/bin/sh\necho $$ >"{folder}/pid"\nexec "{find_binary()}" "$@"\n')
        wrapper.chmod(0o755)
        flags = ["--headless", "--map", "map01", "--seconds", str(PATIENCE), *SMALL_MODEL]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "examples.doom.main", "--output", folder, *flags],
            env={**os.environ, "JET_BIN": str(wrapper)},
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def wait_for_decisions(self, count):
        log, deadline = self.folder / "log.jsonl", time.monotonic() + PATIENCE
        while True:
            lines = log.read_text().split("\n")[:-1] if log.exists() else []
            decisions = [event for event in map(json.loads, lines) if event["event"] == "decision"]
            if len(decisions) >= count:
                return decisions
            assert self.process.poll() is None, self.process.stderr.read()
            assert time.monotonic() < deadline
            time.sleep(0.1)

    def jet_pid(self):
        return int((self.folder / "pid").read_text())

    def expect_clean_end(self, status):
        _, errors = self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == status, errors
        assert "Traceback" not in errors
        with Image.open(self.folder / "play.gif") as gif:
            assert gif.n_frames > 1
        with pytest.raises(ProcessLookupError):
            os.kill(self.jet_pid(), 0)
        with pytest.raises(ProcessLookupError):
            os.killpg(self.process.pid, 0)
        return errors


@pytest.fixture
def demo(tmp_path):
    running = Demo(tmp_path)
    yield running
    if running.process.poll() is None:
        os.killpg(running.process.pid, signal.SIGKILL)


def test_it_plays_real_decisions_until_ctrl_c(demo):
    decisions = demo.wait_for_decisions(3)
    # A terminal sends Ctrl-C to the whole group, Doom's own process included.
    os.killpg(demo.process.pid, signal.SIGINT)
    demo.expect_clean_end(130)
    previous_tic = -1
    for decision in decisions:
        assert list(decision["weights"]) == ["shoot", "scan"]
        assert sum(decision["weights"].values()) == pytest.approx(1, abs=1e-3)
        assert previous_tic < decision["frame_tic"] < decision["tic"]
        previous_tic = decision["tic"]


def test_it_ends_cleanly_when_jet_dies(demo):
    demo.wait_for_decisions(1)
    os.kill(demo.jet_pid(), signal.SIGKILL)
    assert "error: jet was ended by signal 9" in demo.expect_clean_end(1)


def test_an_agent_that_learns_sees_where_monsters_are_on_other_seeds(tmp_path):
    flags = ["--learn", "--frames", "200", "--episodes", "1", "--headless", "--output", tmp_path]
    command = [sys.executable, "-m", "examples.doom.main", *flags, *SMALL_MODEL]
    subprocess.run(command, check=True, timeout=PATIENCE)
    first = json.loads((tmp_path / "log.jsonl").read_text().splitlines()[0])
    assert list(first["weights"]) == list(LEARNED.action_by_answer.values())

    with open_game(*ARENA, labelled=True) as game:
        unseen = labelled_requests(game, range(1_000_000, 1_000_100))
        requests = list(itertools.islice(unseen, 80))
    profile = ["--profile", str(tmp_path / "profile.json")]
    with Jet(multimodal=True, flags=[*SMALL_MODEL, *profile]) as jet:
        answers = [it["answers"][QUESTION_ID]["choice"] for it in jet.decide_batch(requests)]
    labels = [request["expected"][QUESTION_ID] for request in requests]
    right = sum(answer == label for answer, label in zip(answers, labels, strict=True))
    assert right >= max(Counter(labels).values()) + 10


def test_the_game_that_is_played_does_not_say_where_monsters_are():
    for labelled in (True, False):
        with open_game(*ARENA, labelled=labelled) as game:
            next(game.play(1))
            assert bool(game.monsters()) == labelled


def test_labelling_skips_the_seeds_that_are_played():
    started = []
    with open_game("defend_the_center", None, None, 1, labelled=True) as game:
        play = game.play
        game.play = lambda seed: started.append(seed) or play(seed)
        list(itertools.islice(labelled_requests(game, range(1_000_001, 1_000_003)), 15))
    assert started == [1_000_000, 1_000_003, 1_000_004]


def test_a_mirrored_frame_gets_the_mirrored_label():
    rng, seen = random.Random(1), set()
    for _ in range(500):
        monsters = [
            Monster(rng.randrange(280), rng.randrange(1, 40), rng.randrange(1, 60))
            for _ in range(rng.randrange(3))
        ]
        mirrored = [
            Monster(FRAME_SIZE[0] - it.x - it.width, it.width, it.height) for it in monsters
        ]
        label, opposite = where_is_the_nearest(monsters), where_is_the_nearest(mirrored)
        other_side = ("left", "right") if "left" in label else ("right", "left")
        assert opposite == label.replace(*other_side)
        seen.add(label)
    assert seen == set(LEARNED.action_by_answer)


def test_the_true_labels_steer_to_many_more_kills_than_shooting_ahead():
    with open_game(*ARENA, labelled=True) as game:
        blind = play_blind(game, 1, [8], [ACTIONS["shoot"]], 0)
        for tic in game.play(1):
            if tic % 8 == 0:
                game.act(ACTIONS[LEARNED.action_by_answer[where_is_the_nearest(game.monsters())]])
        assert game.reward >= blind + 5


def response(probabilities):
    return {"answers": {QUESTION_ID: {"type": "choice", "probabilities": probabilities}}}


@pytest.mark.parametrize(("latency", "asked_at"), [(9, [0, 10, 20]), (25, [0, 26])])
def test_one_request_is_in_flight_at_most_on_the_newest_frame(latency, asked_at):
    sent, now = [], SimpleNamespace(tic=0)

    def submit(request):
        sent.append((now.tic, request, Future()))
        return sent[-1][2]

    def frame():
        return Image.new("RGB", FRAME_SIZE, (now.tic, 0, 0))

    agent = Agent(SimpleNamespace(submit=submit), LEARNED)
    for now.tic in range(30):
        due = bool(sent) and now.tic == sent[-1][0] + latency
        if due:
            sent[-1][2].set_result(
                response(dict.fromkeys(LEARNED.action_by_answer, 0) | {"left": 1})
            )
        decision = agent.poll(now.tic, frame)
        assert (decision and decision.action) == ("turn left" if due else None)
        if sent[-1][0] == now.tic:
            assert sent[-1][1] == LEARNED.request(frame())
    assert [tic for tic, _, _ in sent] == asked_at


@pytest.mark.parametrize("usual", [0.05, 0.5, 0.9])
def test_with_no_labels_it_shoots_when_someone_is_likelier_than_usual(usual):
    someone, empty = ZERO_SHOT.action_by_answer
    shifts = iter([0, -0.01, 0.04, -0.01, -0.01, 0.04])

    def submit(_):
        probability, future = usual + next(shifts), Future()
        future.set_result(response({someone: probability, empty: 1 - probability}))
        return future

    agent, frame = Agent(SimpleNamespace(submit=submit), ZERO_SHOT), Image.new("RGB", FRAME_SIZE)
    decisions = filter(None, (agent.poll(tic, lambda: frame) for tic in range(12)))
    assert [it.action for it in decisions][1:] == ["scan", "shoot", "scan", "scan", "shoot"]


def test_seeded_episodes_repeat_and_the_baselines_follow_jets_choices():
    with open_game(*ARENA) as game:
        shooting = [play_blind(game, seed, [10], [ACTIONS["shoot"]], 0) for seed in (1, 2)]
        turning = [play_blind(game, seed, [10], [ACTIONS["scan"]], 0) for seed in (1, 2)]
        decisions = [Decision(tic - 9, tic, tic / 100, "scan", {}) for tic in (10, 20, 30)]
        results = evaluate(game, [Episode(1, 2.0, decisions), Episode(2, 4.0, [])], ["scan"])
    rewards = results["reward"]
    assert rewards["jet"] == {"mean": 3, "standard_error": 1, "by_seed": [2, 4]}
    assert rewards["commonest_action"]["by_seed"] == turning
    assert rewards["random"]["by_seed"] == turning
    assert results["best_constant_action"] == "shoot"
    assert rewards["best_constant_action"]["by_seed"] == shooting
    assert results["lead"]["best_constant_action"]["by_seed"] == [2 - shooting[0], 4 - shooting[1]]
    assert rewards["best_spin"]["mean"] > rewards["best_constant_action"]["mean"]
    assert results["latency_seconds"]["median"] == 0.2


@pytest.mark.parametrize(
    ("level", "iwad", "cause"),
    [
        ("e1m1", None, "no e1m1: give --map one of map01, map02"),
        (None, Path(vizdoom.__file__).with_name("freedoom1.wad"), "one of e1m1"),
        (None, Path(__file__), "not a WAD"),
    ],
)
def test_a_game_that_would_hang_doom_is_refused(level, iwad, cause):
    with pytest.raises(GameError, match=cause), open_game("basic", level, iwad, 1):
        pass
