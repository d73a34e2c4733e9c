"""The job on a local Ray, against one plain run of `jet judge`."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from jet_client import find_binary, weights

EXAMPLE = Path(__file__).parent.parent
MODEL = ["--model", "smollm2-135m:f16"]
PATIENCE = 600
# Python ends a line of text at the last three, but Jet does not.
GAPS = " \u2028\u2029\u0085"
ROWS = [{"id": n, "text": f"Order {n * 37} is{GAPS[n % 4]}{n} days late."} for n in range(24)]
QUESTIONS = {"late": {"type": "noul", "instructions": "Is it over a week late?"}}


@pytest.fixture(scope="module")
def expected():
    requests = [{"request_id": r["id"], "state": r["text"], "questions": QUESTIONS} for r in ROWS]
    done = subprocess.run(
        [find_binary(), "judge", *MODEL, "--threads", "1"],
        input="\n".join(map(json.dumps, requests)),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def assert_same(responses, expected):
    assert [r["request_id"] for r in responses] == [r["request_id"] for r in expected]
    for got, wanted in zip(responses, expected, strict=True):
        assert got["usage"] == wanted["usage"]
        # Other neighbours in a batch round differently.
        close = pytest.approx(weights(wanted["answers"]["late"]), abs=0.003)
        assert weights(got["answers"]["late"]) == close


def run_job(folder, rows, *flags, kill):
    """Run the job. Once it has written a row, `kill` picks a victim from (actor, jet) ids."""
    (folder / "questions.json").write_text(json.dumps(QUESTIONS))
    wrapper, started = folder / "jet", folder / "started"
    wrapper.write_text(f'#!/bin/sh\necho $PPID $$ >>"{started}"\nexec "{find_binary()}" "$@"\n')
    wrapper.chmod(0o755)
    files = ["--input", rows, "--questions", "questions.json", "--output", "out.jsonl"]
    job = subprocess.Popen(
        [sys.executable, EXAMPLE / "job.py", *files, *MODEL, "--batch-rows", "2", *flags],
        cwd=folder,
        # At Ray's usual low priority, its workers starve on a busy machine.
        env={**os.environ, "JET_BIN": str(wrapper), "RAY_worker_niceness": "0"},
    )

    def starts():
        return [tuple(map(int, line.split())) for line in started.read_text().splitlines()]

    try:
        partial, deadline = folder / "out.jsonl.partial", time.monotonic() + PATIENCE
        while not (partial.exists() and partial.stat().st_size):
            assert job.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        os.kill(kill(*starts()[0]), signal.SIGKILL)
        status = job.wait(PATIENCE)
    finally:
        job.kill()
    lines = (folder / "out.jsonl").read_text().splitlines()
    return status, [json.loads(line) for line in lines], starts()


def test_jsonl_survives_a_killed_actor_and_bad_rows(tmp_path, expected):
    lines = [json.dumps(row, ensure_ascii=False) for row in ROWS]
    folder = tmp_path / "rows.jsonl"
    folder.mkdir()
    (folder / "1").write_bytes("\r\n".join([*lines[:8], " ", ""]).encode("utf-8-sig"))
    (folder / "2").write_bytes("\r".join(lines[8:16]).encode("utf-16"))
    (folder / "3").write_bytes(b"\n")
    (folder / "4").write_bytes("\n".join(lines[16:]).encode())
    (folder / "5").write_bytes(b'{not\fjson\n{"id": 0, "text": "\xff"}\n{"text": "no id"}\n')
    status, responses, starts = run_job(tmp_path, "rows.jsonl", kill=lambda actor, _: actor)
    assert len({actor for actor, _ in starts}) == 3, "two actors, and one replacement"
    assert_same(responses[:-3], expected)
    codes = [r["error"]["code"] for r in responses[-3:]]
    assert codes == ["invalid_json", "invalid_json", "invalid_request"]
    assert status == 1


def test_parquet_survives_a_killed_jet(tmp_path, expected):
    table = pyarrow.Table.from_pylist([{**row, "label": "hidden"} for row in ROWS])
    pyarrow.parquet.write_table(table, tmp_path / "rows.parquet")
    flags = ["--actors", "1"]
    status, responses, starts = run_job(tmp_path, "rows.parquet", *flags, kill=lambda _, jet: jet)
    assert [actor for actor, _ in starts] == [starts[0][0]] * 2, "one actor, which restarted Jet"
    assert_same(responses, expected)
    assert status == 0


def test_an_existing_output_is_kept(tmp_path):
    (tmp_path / "out.jsonl").write_text("mine")
    files = ["--input", EXAMPLE / "tickets.jsonl", "--questions", EXAMPLE / "questions.json"]
    command = [sys.executable, EXAMPLE / "job.py", *files, "--output", tmp_path / "out.jsonl"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (run.returncode, (tmp_path / "out.jsonl").read_text()) == (2, "mine")
    assert "--overwrite" in run.stderr


def test_a_saved_head_brings_its_questions_and_columns(tmp_path):
    texts = ["Where is my parcel? The parcel is late.", "Wrong password again!"]
    rows = [{"id": n, "text": f"{texts[n % 2]} ({n})", "shop": "north"} for n in range(600)]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    asked = ["--question", "What is this about?", "--options", "parcel,password"]
    teach = ["--state-columns", "text", "--agreement", "0.9", "--save-profile", "head.json"]
    judge = [find_binary(), "judge", "rows.jsonl", "--model", "smollm2-135m", "--id-column", "id"]
    subprocess.run([*judge, *asked, *teach, "-o", "taught.jsonl"], cwd=tmp_path, check=True)
    subprocess.run([*judge, "--profile", "head.json", "-o", "jet.jsonl"], cwd=tmp_path, check=True)
    job = ["--input", "rows.jsonl", "--profile", "head.json", "--output", "ray.jsonl"]
    environment = {**os.environ, "RAY_worker_niceness": "0"}
    subprocess.run(
        [sys.executable, EXAMPLE / "job.py", *job], cwd=tmp_path, env=environment, check=True
    )
    alone, spread = (
        [json.loads(line) for line in (tmp_path / name).read_text().splitlines()]
        for name in ("jet.jsonl", "ray.jsonl")
    )
    assert sum(it.get("x_answered_by") == "head" for it in spread) > 400
    for wanted, got in zip(alone, spread, strict=True):
        close = pytest.approx(weights(wanted["answers"]["q"]), abs=0.003)
        assert (got["request_id"], weights(got["answers"]["q"])) == (wanted["request_id"], close)
