"""Preparing tasks, and the way from results to tables. No model runs here."""

import functools
import hashlib
import http.server
import io
import json
import re
import sys
import tarfile
import threading
from collections import Counter
from dataclasses import replace

import pytest

from benchmarks.accuracy import figures, prepare, public, run, saved, tables
from benchmarks.accuracy.rows import SPLITS
from benchmarks.reporting import BASE_MODEL, DEFAULT_MODEL, ROOT
from paper.accuracy import peer_tables

MARKERS = ["default", "held-out", "thinking", "profiles"]
SHARED_DATA = ROOT.parent / "shared" / "data"


def call(monkeypatch, script, *args):
    monkeypatch.setattr(sys, "argv", ["script", *map(str, args)])
    script.main()


def digest(folder, tasks):
    files = [file for task in tasks for file in sorted((folder / task).iterdir())]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def splits(folder):
    return {
        split: [json.loads(line) for line in saved.whole_lines(folder / f"{split}.jsonl")]
        for split in SPLITS
    }


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server with invented data at two tasks' paths: a plain file and an archive."""
    sms = "".join(f"{'ham' if i % 5 else 'spam'}\tMessage {i % 2000}\n" for i in range(3000))
    reviews = "".join(f"{i}\t{i % 5 - 2}\tReview {i}\r\n" for i in range(1200))
    for name, text in [("sms_spam", sms), ("vader_amazon", reviews)]:
        [source], data = public.SETS[name].sources, text.encode()
        pinned = replace(source, sha256=hashlib.sha256(data).hexdigest())
        monkeypatch.setitem(public.SETS, name, replace(public.SETS[name], sources=[pinned]))
        path = tmp_path / "served" / source.path
        path.parent.mkdir(parents=True)
        if path.suffix != ".gz":
            path.write_bytes(data)
            continue
        with tarfile.open(path, "w:gz") as archive:
            member = tarfile.TarInfo(f"folder/{source.file}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("task", "label", "share"), [("sms_spam", True, 1 / 3), ("vader_amazon", 4, 1 / 5)]
)
def test_splits_are_disjoint_and_every_prefix_is_fair(
    mirror, tmp_path, monkeypatch, task, label, share
):
    call(monkeypatch, prepare, tmp_path, "--host", mirror, "--tasks", task)
    prepared = splits(tmp_path / task)
    assert {split: len(rows) for split, rows in prepared.items()} == SPLITS
    assert len({row["state"] for rows in prepared.values() for row in rows}) == 1000
    for rows in prepared.values():
        for count in range(1, len(rows)):
            labels = Counter(row["expected"][task] for row in rows[:count])
            assert abs(labels[label] - share * count) < 2


def test_a_changed_or_missing_source_is_refused(mirror, tmp_path, monkeypatch):
    (tmp_path / "served" / public.SETS["sms_spam"].sources[0].path).write_text("ham\tchanged\n")
    for task, cause in [("sms_spam", "SHA-256"), ("boolq", "404")]:
        with pytest.raises(SystemExit, match=cause):
            call(monkeypatch, prepare, tmp_path, "--host", mirror, "--tasks", task)
        assert not (tmp_path / task).exists()


@pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="no local copy of the public sets")
def test_the_public_sets_give_the_rows_that_were_measured(tmp_path, monkeypatch):
    call(monkeypatch, prepare, tmp_path, "--data", SHARED_DATA)
    five = digest(tmp_path, sorted(public.SETS.keys() - {"nlupp", "banking30"}))
    assert five == "279df4cc0bee6838d8745fa1caf5a1e5eabd59479f19078a952f438347ea9f62"
    assert (
        digest(tmp_path, ["nlupp"])
        == "2333285f303f91c992e4b1934a344d06e547e8d7071d3d43044f3cb72ef08fcb"
    )


def test_our_own_sets_give_the_rows_that_were_measured(tmp_path, monkeypatch):
    call(monkeypatch, prepare, tmp_path, "--tasks", *prepare.OWN_SETS)
    assert (
        digest(tmp_path, prepare.OWN_SETS)
        == "2c5ee5e9fa01cd3fa34edb330d69478c20867f24c1fb94335f70c73960b9d748"
    )


def test_everyday_questions_are_tuned_on_or_reported_but_never_both():
    tune, report = ({str(row.question) for row in rows} for rows in prepare.everyday().values())
    assert tune and report and not tune & report


def test_resuming_drops_a_half_written_line(tmp_path):
    path = tmp_path / "answers.jsonl"
    path.write_bytes(b'{"a":1}\n{"b"')
    assert saved.resume(path) == [b'{"a":1}\n']
    assert path.read_bytes() == b'{"a":1}\n'


def result(task, setting, value):
    estimate = {"value": value, "low": 0.1, "high": 0.9}
    return {
        **{"model": "m", "flags": [], "task": task, "setting": setting},
        **{"rows": 150, "fit_rows": 100, "failed": 0, "majority_baseline": 0.5},
        **{"accuracy": estimate, "balanced_accuracy": estimate},
        **{"calibration_error": 0.2, "log_loss": 0.7},
    }


def test_a_task_of_several_types_is_measured_on_all_of_its_rows():
    parts = {"q": result("q", "", 1.0), "q (score)": result("q", "", 0.2) | {"rows": 50}}
    found = figures.of_task({"questions": parts})
    assert found["rows"] == 200
    assert found["accuracy"] == pytest.approx({"value": 0.8, "low": 0.739, "high": 0.85}, abs=1e-3)


def test_the_paper_compares_only_shared_tasks():
    refusal = {**result("banking77", "anyjev", 0), "cannot_run": "too many options"}
    both = [result("boolq", "label_free", 0.8), result("boolq", "anyjev", 0.6)]
    [text] = peer_tables([result("banking77", "label_free", 0.2), refusal, *both])
    assert "banking77 & 150 & 0.20 (0.10-0.90) & cannot run &" in text
    assert "mean of the 1 that both run &  & 0.800 & 0.600 &" in text


def test_tables_follow_the_latest_results(tmp_path, monkeypatch):
    results, page = tmp_path / "results.json", tmp_path / "page.md"
    for value in (0.33, 0.8):
        run.merge(results, [result("boolq", "default", value) | {"model": DEFAULT_MODEL}])
    page.write_text("".join(f"<!-- begin {n} --><!-- end {n} -->" for n in MARKERS))
    flags = ["--results", results, "--page", page]
    with pytest.raises(SystemExit):
        call(monkeypatch, tables, *flags, "--check")
    call(monkeypatch, tables, *flags)
    call(monkeypatch, tables, *flags, "--check")
    text = page.read_text()
    assert "0.33" not in text
    assert "| boolq | other rows trained on | 150 | 0.50 | 0.80 (0.10-0.90); 0.20 |" in text


def test_each_run_of_the_default_model_is_shown_in_its_own_tables_only():
    def measured(task, flags, value):
        found = {"model": DEFAULT_MODEL, "flags": flags, "output_tokens": 300}
        return result(task, "default", value) | found

    results = [
        measured("banking77", [], 0.61),
        measured("banking77", [], 0.52) | {"model": BASE_MODEL},
        measured("banking77", ["--scoring", "mean"], 0.53),
        measured("arc_easy", [], 0.83),
        measured("arc_easy", ["--debias"], 0.84),
        measured("arc_easy", ["--thinking", "unsure"], 0.85),
    ]
    for make, shown in [
        (tables.default_table, ["0.83", "0.61", "0.52"]),
        (tables.thinking_table, ["0.85"]),
    ]:
        assert re.findall(r"(0\.\d\d) \(", make(results)) == shown


def test_the_held_out_tasks_are_averaged_and_their_rows_pooled():
    def measured(task, accuracy, *bins):
        parts = [{"rows": n, "mean_weight": w, "accuracy": {"value": a}} for n, w, a in bins]
        found = {"model": DEFAULT_MODEL, "rows": sum(it[0] for it in bins), "reliability": parts}
        return result(task, "default", accuracy) | found

    results = [
        measured("grounded", 0.7, (100, 0.95, 0.9), (100, 0.7, 0.5)),
        measured("relevance", 1.0, (100, 0.95, 1.0)),
        measured("boolq", 0.1, (100, 0.95, 0.1)),
    ]
    last = tables.held_out_table(results).splitlines()[-1]
    assert last == f"| `{DEFAULT_MODEL}` | 300 | 0.85 | 0.07 | 0.67 | 0.95 |"
