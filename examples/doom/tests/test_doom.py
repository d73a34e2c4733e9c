"""The demo, with the real game and the real model."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import pytest
import vizdoom
from PIL import Image

from examples.doom.episodes import Episode, play_blind
from examples.doom.evaluation import evaluate
from examples.doom.game import ACTIONS, GameError, open_game
from examples.doom.pilot import Decision, Pilot, request_for
from jet_client import find_binary

PATIENCE = 600


class Demo:
    """The demo's process, on a level where nothing attacks at first, so that it plays on."""

    def __init__(self, folder):
        self.folder = folder
        wrapper = folder / "jet"
        wrapper.write_text(f'#!/bin/sh\necho $$ >"{folder}/pid"\nexec "{find_binary()}" "$@"\n')
        wrapper.chmod(0o755)
        flags = ["--headless", "--map", "map01", "--seconds", str(PATIENCE), "--threads", "1"]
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
        assert list(decision["weights"]) == list(ACTIONS)
        assert sum(decision["weights"].values()) == pytest.approx(1, abs=1e-3)
        assert previous_tic < decision["frame_tic"] < decision["tic"]
        previous_tic = decision["tic"]


def test_it_ends_cleanly_when_jet_dies(demo):
    demo.wait_for_decisions(1)
    os.kill(demo.jet_pid(), signal.SIGKILL)
    assert "error: jet was ended by signal 9" in demo.expect_clean_end(1)


@pytest.mark.parametrize(("latency", "asked_at"), [(1, [0, 16, 32, 48]), (25, [0, 26, 52])])
def test_one_request_is_in_flight_at_most_twice_a_second_on_the_newest_frame(latency, asked_at):
    sent, now = [], SimpleNamespace(tic=0)

    def submit(request):
        sent.append((now.tic, request, Future()))
        return sent[-1][2]

    def frame():
        return Image.new("RGB", (160, 100), (now.tic, 0, 0))

    pilot = Pilot(SimpleNamespace(submit=submit), clock=lambda: now.tic / 32)
    answer = {"type": "choice", "probabilities": {"wait": 0.2, "shoot": 0.8}}
    for now.tic in range(60):
        due = bool(sent) and now.tic == sent[-1][0] + latency
        if due:
            sent[-1][2].set_result({"answers": {"action": answer}})
        decision = pilot.poll(now.tic, frame)
        assert (decision and decision.action) == ("shoot" if due else None)
        if sent[-1][0] == now.tic:
            assert sent[-1][1] == request_for(frame())
    assert [tic for tic, _, _ in sent] == asked_at


def test_seeded_episodes_repeat_and_the_baselines_follow_jets_choices():
    with open_game("deadly_corridor", None, None, 2) as game:
        game.start_episode(1)
        assert game.frame().size == (160, 100)
        forward = [play_blind(game, seed, [10], ["move forward"], 0) for seed in (1, 2)]
        decisions = [Decision(tic - 9, tic, tic / 100, "move forward", {}) for tic in (10, 20, 30)]
        results = evaluate(game, [Episode(1, 2.0, 70, decisions), Episode(2, 4.0, 70, [])])
    rewards = results["reward"]
    assert rewards["jet"] == {"mean": 3, "standard_error": 1, "by_seed": [2, 4]}
    assert rewards["commonest_action"]["by_seed"] == forward
    assert rewards["random"]["mean"] < rewards["commonest_action"]["mean"]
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
