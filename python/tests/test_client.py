"""The client against the real binary, and against scripts where Jet must misbehave."""

import gc
import json
import os
import pickle
import signal
import struct
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from jet_client import Jet, ProcessError, RequestError, StartError, choice, image, noul, score, tags

MODEL = "smollm2-135m:f16"
FLAGS = ["--threads", "1"]
PATIENCE = 120


def ask(state, **fields):
    return {"state": state, "questions": {"q": noul("Is this about money?")}, **fields}


def script(tmp_path, body):
    path = tmp_path / "jet"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def wait_for_exit(pid):
    deadline = time.monotonic() + PATIENCE
    while alive(pid):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def png(colour):
    def chunk(kind, data):
        body = kind + data
        return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 32, 32, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + bytes(colour) * 32) * 32))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


@pytest.fixture(scope="module")
def jet():
    with Jet(MODEL, flags=FLAGS) as client:
        yield client


def test_tags_windows_and_debiasing_reach_jet():
    text = "I was billed twice. " * 30
    questions = {"about": tags("About what?", ["fees", "pin"]), "team": choice("Who?", ["a", "b"])}
    with Jet(MODEL, windows=32, debias=True, flags=[*FLAGS, "--explain"]) as client:
        response = client.decide({"state": text, "questions": questions})
    about = response["answers"]["about"]
    assert about["tags"] == [key for key, p in about["probabilities"].items() if p >= 0.5]
    start, end = about["x_spans"]["pin"]
    assert text[start:end] in about["x_explain"]["pin"]["prompt"]
    assert end - start < len(text) / 2
    assert response["x_explain"]["debias"] is True


def test_each_type_of_question_is_answered(jet):
    questions = {
        "money": noul("Is this about money?"),
        "team": choice("Which team?", ["billing", "café\n\u2028"]),
        "urgency": score("How urgent?", ["low", "high"]),
    }
    answers = jet.decide({"state": "I was billed\ntwice.", "questions": questions})["answers"]
    assert 0 < answers["money"]["noul"] < 1
    assert list(answers["team"]["probabilities"]) == ["billing", "café\n\u2028"]
    assert answers["urgency"]["legend"] == {"0": "low", "1": "high"}


def test_a_single_level_has_probability_one(jet):
    response = jet.decide({"state": "x", "questions": {"q": score("How urgent?", ["low"])}})
    answer = response["answers"]["q"]
    assert (answer["score"], answer["probabilities"], answer["confidence"]) == (0, {"0": 1}, 1)


def test_a_refused_request_raises_and_the_next_is_answered(jet):
    with pytest.raises(RequestError) as refused:
        jet.decide({"request_id": 7, "state": "x", "questions": {}})
    copy = pickle.loads(pickle.dumps(refused.value))
    assert (copy.code, copy.request_id) == ("invalid_request", 7)
    assert "questions" in str(copy)
    assert jet.decide(ask("x", request_id="next"))["request_id"] == "next"


def test_a_batch_far_larger_than_the_pipes_keeps_its_order(jet):
    ids = [f"{index:0>200}" for index in range(3000)]
    requests = [
        ask("x", request_id=id_) if index % 1000 == 500 else {"request_id": id_}
        for index, id_ in enumerate(ids)
    ]
    outcomes = jet.decide_batch(requests)
    answered = [index for index, outcome in enumerate(outcomes) if isinstance(outcome, dict)]
    assert answered == [500, 1500, 2500]
    assert [o["request_id"] if isinstance(o, dict) else o.request_id for o in outcomes] == ids


def test_threads_each_get_their_own_answer(jet):
    with ThreadPoolExecutor(8) as pool:
        responses = pool.map(lambda index: jet.decide(ask("x", request_id=index)), range(16))
    assert [response["request_id"] for response in responses] == list(range(16))


@pytest.mark.parametrize("bad", [[ask("a"), ask("b")], ask(b"bytes"), ask(object())])
def test_a_batch_that_cannot_be_sent_leaves_the_stream_in_step(jet, bad):
    with pytest.raises((TypeError, ValueError)):
        jet.decide_batch([ask("x", request_id="unsent"), bad])
    assert jet.decide(ask("x", request_id="next"))["request_id"] == "next"


def test_a_late_answer_does_not_go_to_the_next_caller(jet):
    os.kill(jet.pid, signal.SIGSTOP)
    try:
        with pytest.raises(TimeoutError):
            jet.decide(ask("x", request_id="late"), timeout=0.01)
    finally:
        os.kill(jet.pid, signal.SIGCONT)
    assert jet.decide(ask("x", request_id="next"))["request_id"] == "next"


def test_the_model_sees_an_image(tmp_path):
    (tmp_path / "blue.png").write_bytes(png((0, 0, 255)))
    questions = {"colour": choice("What colour is the image?", ["red", "blue"])}
    with Jet("smolvlm-256m", multimodal=True, flags=[*FLAGS, "--image-max-tokens", "64"]) as jet:
        responses = jet.decide_batch(
            {"images": [image(source)], "questions": questions}
            for source in (png((255, 0, 0)), tmp_path / "blue.png")
        )
    assert [response["answers"]["colour"]["choice"] for response in responses] == ["red", "blue"]


def test_closing_answers_what_was_sent_and_ends_the_process():
    with Jet(MODEL, flags=FLAGS) as jet:
        future = jet.submit(ask("x"))
    assert future.done() and "q" in future.result()["answers"]
    assert not alive(jet.pid)
    with pytest.raises(ProcessError, match="closed"):
        jet.decide(ask("x"))
    jet.close()


def test_an_exception_kills_the_process():
    with pytest.raises(KeyboardInterrupt), Jet(MODEL, flags=FLAGS) as jet:
        os.kill(jet.pid, signal.SIGSTOP)
        future = jet.submit(ask("x"))
        raise KeyboardInterrupt
    assert not alive(jet.pid)
    assert isinstance(future.exception(), ProcessError)


def test_a_forgotten_client_ends_its_process():
    pid = Jet(MODEL, flags=FLAGS).pid
    gc.collect()
    wait_for_exit(pid)
    assert not alive(pid)


def test_death_fails_waiting_and_later_requests():
    with Jet(MODEL, flags=FLAGS) as jet:
        os.kill(jet.pid, signal.SIGSTOP)
        threading.Timer(0.1, os.kill, [jet.pid, signal.SIGKILL]).start()
        with pytest.raises(ProcessError, match="signal 9"):
            jet.decide_batch([ask("x" * 100_000)] * 10)
        with pytest.raises(ProcessError, match="signal 9"):
            jet.decide(ask("x"))


@pytest.mark.parametrize(
    ("model", "flags", "cause"),
    [("./no-such.gguf", [], "no-such.gguf"), (MODEL, ["--no-such-flag"], "--no-such-flag")],
)
def test_a_failed_start_gives_jets_own_words(model, flags, cause):
    with pytest.raises(StartError, match=cause):
        Jet(model, flags=flags).decide(ask("x"))
    with pytest.raises(StartError, match=cause):
        Jet(model, flags=flags).close()


def test_the_binary_comes_from_jet_bin_then_path(tmp_path, monkeypatch):
    script(tmp_path, "echo from PATH >&2; exit 2")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("JET_BIN", str(tmp_path / "missing"))
    with pytest.raises(StartError, match="missing.*JET_BIN"):
        Jet()
    monkeypatch.delenv("JET_BIN")
    with pytest.raises(StartError, match="from PATH"):
        Jet().close()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("read line; echo hello; read line", "answers no request"),
        ("read line; echo '[1]'; read line", "answers no request"),
        ("read line; printf '{\"answers\":{}}'; exit 3", "status 3"),
        ("read line; exit 0", "status 0"),
        ("read line; seq 100000 >&2; exit 101", r"(?s)status 101.*\n100000$"),
    ],
)
def test_a_broken_stream_is_an_error_and_never_a_hang(tmp_path, body, cause):
    with Jet(binary=script(tmp_path, body)) as jet, pytest.raises(ProcessError, match=cause):
        jet.decide(ask("x"), timeout=PATIENCE)


def test_builders_refuse_what_would_silently_change_the_question():
    with pytest.raises(TypeError, match="not one string"):
        choice("Which?", "abc")
    with pytest.raises(ValueError, match="twice"):
        choice("Which?", ["a", "a"])


def test_a_learned_profile_answers():
    folder = Path(__file__).parents[2] / "tests/frozen/learned"
    requests, stored = (
        [json.loads(line) for line in (folder / name).read_text().splitlines()]
        for name in ("in.jsonl", "out.jsonl")
    )
    with Jet(flags=[*FLAGS, "--profile", str(folder / "profile.json")]) as client:
        responses = client.decide_batch(requests)
    assert [it["usage"] for it in responses] == [it["usage"] for it in stored]
    for response, then in zip(responses, stored, strict=True):
        assert response["answers"]["topic"]["choice"] == then["answers"]["topic"]["choice"]
