"""Reading and splitting the tasks. No model runs here."""

import functools
import hashlib
import http.server
import io
import json
import tarfile
import threading
from collections import Counter

import pytest

from benchmarks.results import ROOT
from benchmarks.tasks import public, sources, splits
from benchmarks.tasks.rows import SPLITS

SHARED_DATA = ROOT.parent / "shared" / "data"
SMS_PATH = f"{public.SMS}/data/sms.tsv"
REVIEWS = "amazonReviewSnippets_GroundTruth.txt"


def digest(tasks, data=None):
    requests = [
        {
            "request_id": f"{task}-{split}-{number}",
            "state": row.state,
            "questions": {task: row.question},
            "expected": {task: row.label},
        }
        for task in tasks
        for split, rows in sorted(splits(task, data).items())
        for number, row in enumerate(rows)
    ]
    text = "".join(json.dumps(it, ensure_ascii=False) + "\n" for it in requests)
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server with invented data at two tasks' paths: a plain file and an archive."""
    sms = "".join(f"{'ham' if i % 5 else 'spam'}\tMessage {i % 2000}\n" for i in range(3000))
    reviews = "".join(f"{i}\t{i % 5 - 2}\tReview {i}\r\n" for i in range(1200))
    for copy, text in [("sms_spam/sms.tsv", sms), (f"vader_amazon/{REVIEWS}", reviews)]:
        monkeypatch.setitem(public.SHA256, copy, hashlib.sha256(text.encode()).hexdigest())
    packed = tmp_path / public.VADER / "additional_resources/hutto_ICWSM_2014.tar.gz"
    for path in (tmp_path / SMS_PATH, packed):
        path.parent.mkdir(parents=True)
    (tmp_path / SMS_PATH).write_text(sms)
    with tarfile.open(packed, "w:gz") as archive:
        member = tarfile.TarInfo(f"folder/{REVIEWS}")
        member.size = len(reviews)
        archive.addfile(member, io.BytesIO(reviews.encode()))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(sources, "GITHUB", f"http://127.0.0.1:{server.server_port}")
        yield tmp_path
        server.shutdown()


@pytest.mark.parametrize(
    ("task", "label", "share"), [("sms_spam", True, 1 / 3), ("vader_amazon", 4, 1 / 5)]
)
def test_splits_are_disjoint_and_every_prefix_is_fair(mirror, task, label, share):
    found = splits(task)
    assert {split: len(rows) for split, rows in found.items()} == SPLITS
    assert len({row.state for rows in found.values() for row in rows}) == 1000
    for rows in found.values():
        for count in range(1, len(rows)):
            assert abs(Counter(row.label for row in rows[:count])[label] - share * count) < 2


def test_a_changed_or_missing_source_is_refused(mirror):
    (mirror / SMS_PATH).write_text("ham\tchanged\n")
    for task, cause in [("sms_spam", "SHA-256"), ("boolq", "404")]:
        with pytest.raises(SystemExit, match=cause):
            splits(task)


@pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="no local copy of the public sets")
def test_the_public_sets_give_the_rows_that_were_measured():
    five = digest(sorted(public.SETS.keys() - {"nlupp", "banking30"}), SHARED_DATA)
    assert five == "279df4cc0bee6838d8745fa1caf5a1e5eabd59479f19078a952f438347ea9f62"
    nlupp = digest(["nlupp"], SHARED_DATA)
    assert nlupp == "2333285f303f91c992e4b1934a344d06e547e8d7071d3d43044f3cb72ef08fcb"


def test_our_own_sets_give_the_rows_that_were_measured():
    own = digest(["everyday", "puzzles"])
    assert own == "2c5ee5e9fa01cd3fa34edb330d69478c20867f24c1fb94335f70c73960b9d748"


def test_everyday_questions_are_tuned_on_or_reported_but_never_both():
    tune, report = ({str(row.question) for row in rows} for rows in splits("everyday").values())
    assert tune and report and not tune & report
