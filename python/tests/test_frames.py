"""Frames through the real binary, held to what the command does with the same table."""

import datetime
import decimal
import io
import json
import os
import random
import signal
import tempfile
import threading
from pathlib import Path

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from jet_client import (
    Jet,
    JetClassifier,
    JetError,
    ProcessError,
    StartError,
    _workflows,
    choice,
    find_binary,
    noul,
    score,
    tags,
)

REFUND = {"refund": noul("Does the customer ask for a refund?")}
QUESTIONS = REFUND | {
    "sign": choice("Is it good or bad?", {"+1": "good", "-bad": "bad", "007": "neither"}),
    "urgency": score("How urgent is this?", ["low", "medium, or so", "high"]),
    "topics": tags("What is mentioned?", ["money", "weather"]),
}
KINDS = {"pandas": pa.Table.to_pandas, "polars": pl.from_arrow, "arrow": lambda table: table}
pytestmark = pytest.mark.filterwarnings("ignore:.*rows have no answer")


@pytest.fixture(scope="module")
def jet():
    with Jet("smollm2-135m:f16") as jet:
        yield jet


def as_lists(frame):
    columns = nw.from_native(frame).to_arrow().to_pydict()
    return {name: values for name, values in columns.items() if not name.startswith("__index")}


def awkward_table():
    noon = datetime.datetime(2026, 3, 2, 12, 30)
    return pa.table(
        {
            "text": ["Refund me", '=1+1 said "he"\r\nand left\\', None, "Ça va? 雨", "text"],
            "amount": pa.array([0.1, None, None, 3.0, 1e-5], pa.float32()),
            "share": [0.1 + 0.2, float("nan"), None, 1e20, -2.5],
            "count": [1, None, None, 2**40, 0],
            "paid": [True, False, None, None, True],
            "at": [noon, None, None, datetime.datetime(2026, 3, 2), noon],
            "zoned": pa.array([noon, None, None, noon, noon], pa.timestamp("us", "Europe/Paris")),
            "day": [noon.date(), None, None, None, noon.date()],
            "price": [decimal.Decimal("1.10"), None, None, None, None],
            "items": [["a", "b"], [], None, None, ["é"]],
            "error": ["E1", None, None, None, None],
        }
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_frame_gets_the_columns_that_its_parquet_gets(jet, program, tmp_path, kind):
    pq.write_table(awkward_table(), tmp_path / "in.parquet")
    (tmp_path / "q.json").write_text(json.dumps(QUESTIONS))
    files = ["--questions", tmp_path / "q.json", "--output", tmp_path / "out.parquet"]
    program("judge", tmp_path / "in.parquet", *files, "--review")
    wanted = pq.read_table(tmp_path / "out.parquet")
    frame = KINDS[kind](awkward_table())

    judged = jet.judge(frame, QUESTIONS, flags=["--review"])

    assert type(judged) is type(frame)
    assert len(frame.columns) == 11
    found = as_lists(judged)
    assert list(found) == wanted.column_names
    assert found["jet_error"][2].startswith("invalid_request: row 2: ")
    answered = [it for it in wanted.to_pylist() if it["refund_answer"] is not None]
    assert len(answered) == 4
    for name in wanted.column_names[11:]:
        values = [found[name][row] for row in (0, 1, 3, 4)]
        for ours, theirs in zip(values, (row[name] for row in answered), strict=True):
            assert (ours or None) == (pytest.approx(theirs, abs=1e-4) if theirs else None), name
    assert found["refund_answer"][2] is None and found["check"][2] is True


def test_any_index_and_order_come_back(jet):
    texts = [f"Order {n} {word}" for n, word in enumerate(["refund", "late", "thanks"] * 3)]
    plain = jet.judge(pd.DataFrame({"text": texts}), REFUND)
    assert plain["refund_confidence"].nunique() > 5
    shuffled = random.Random(1).sample(range(9), 9)
    twice = pd.MultiIndex.from_product([["a", "b", "a"], [3, 2, 1]])
    for index in (shuffled, ["x"] * 9, twice, pd.date_range("2026-01-01", periods=9)):
        frame = pd.DataFrame({"text": texts}, index=index)
        judged = jet.judge(frame, REFUND)
        pd.testing.assert_frame_equal(judged[["text"]], frame)
        pd.testing.assert_frame_equal(judged.reset_index(drop=True), plain)


@pytest.mark.filterwarnings("error")
def test_columns_of_several_levels_and_attributes_come_back(jet):
    frame = pd.DataFrame({("a", "x"): ["Late"], ("a", "y"): [b"RIFF....WAVE"]})
    frame.attrs["source"] = "shop"
    judged = jet.judge(frame, REFUND)
    pd.testing.assert_frame_equal(judged["a"], frame["a"])
    assert judged.attrs == frame.attrs and judged["error"].isna().all()


@pytest.mark.parametrize("below", ["", "mine"])
def test_no_answer_replaces_a_column_of_several_levels(jet, below):
    frame = pd.DataFrame({("text", ""): ["Late"], ("error", below): [1], ("q_answer", below): [2]})
    judged = jet.judge(frame, "Is it late?")
    pd.testing.assert_frame_equal(judged.iloc[:, :3], frame)
    assert judged["jet_error"].isna().all() and judged["jet_q_answer"].notna().all()


def test_a_frame_takes_the_place_of_a_process_that_no_request_has_used():
    frame, request = pl.DataFrame({"text": ["a"]}), {"state": "a", "questions": REFUND}
    with Jet("smollm2-135m:f16") as jet:
        first = jet._process
        jet.judge(frame, REFUND)
        with pytest.raises(ProcessLookupError):
            os.kill(first.pid, 0)
        pending, pid = jet.submit(request), jet.pid
        jet.judge(frame, REFUND)
        assert pending.result()["answers"] and jet.pid == pid
    with pytest.raises(ProcessError, match="closed"):
        jet.judge(frame, REFUND)


def test_any_text_under_any_name_reaches_the_model_as_in_a_request(jet):
    pieces = ['"', "\\", ",", ";", "\t", "\n", "'", "=", "#", "é", "sep=;", "word", " ", "\ufeff"]
    draw = random.Random(1)
    texts = ["x" + "".join(draw.choices(pieces, k=6)) + "y" for _ in range(12)]
    wanted = jet.decide_batch({"state": text, "questions": REFUND} for text in texts)
    wanted = [abs(2 * it["answers"]["refund"]["noul"] - 1) for it in wanted]
    for name in ("Well, is it a=b?", 0, 1, "", " padded ", "request_id", "input", "label"):
        frame = pd.DataFrame({2: "unseen", name: texts, "error": "unseen"})
        judged = jet.judge(frame, REFUND, columns=[name])
        assert judged["refund_confidence"].tolist() == pytest.approx(wanted, abs=2e-3), name
        assert judged["jet_error"].isna().all()


def test_a_row_that_fails_loses_no_other():
    class Unprintable:
        def __str__(self):
            raise OSError("gone")

    texts = ["Refund me", "word " * 50_000, None, Unprintable(), "x" * (33 << 20), "Thanks"]
    with Jet("smollm2-135m:f16") as jet, pytest.warns(match="4 of 6 rows have no answer"):
        judged = jet.judge(pd.DataFrame({"text": texts}), REFUND)
    codes = judged["error"].str.split(":").str[0].fillna("").tolist()
    assert codes == ["", "context_overflow", *["invalid_request"] * 2, "limit_exceeded", ""]
    assert judged["refund_answer"].notna().tolist() == [code == "" for code in codes]


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_frame_gets_the_columns(jet, kind):
    frame = KINDS[kind](pa.table({"text": pa.array([], pa.string())}))
    judged = as_lists(jet.judge(frame, "Is it late?"))
    assert judged == dict.fromkeys(["text", "q_answer", "q_confidence", "error"], [])


@pytest.mark.parametrize("is_interrupt", [True, False])
def test_an_interrupt_or_a_crash_keeps_the_rows_that_are_done(jet, monkeypatch, is_interrupt):
    children, start, update = [], _workflows.start, _workflows.tqdm.update
    once = threading.Lock()

    def stop_after_some_rows(bar, rows):
        update(bar, rows)
        if bar.n > 1 and once.acquire(blocking=False):
            os.kill(*(os.getpid(), signal.SIGINT) if is_interrupt else (children[0].pid, 9))

    monkeypatch.setattr(_workflows, "start", lambda *it: children.append(start(*it)) or children[0])
    monkeypatch.setattr(_workflows.tqdm, "update", stop_after_some_rows)
    frame = pd.DataFrame({"text": [f"Order {n} is late" for n in range(20_000)]})
    with pytest.warns(match="interrupted" if is_interrupt else "signal 9"):
        judged = jet.judge(frame, REFUND)
    done = judged["error"].isna().sum()
    assert 1 < done < len(frame) == len(judged)
    assert judged["refund_answer"][:done].notna().all()
    assert judged["error"][done:].str.startswith("cancelled: ").all()
    assert children[0].poll() is not None
    assert jet.decide({"state": "Still there", "questions": REFUND})["answers"]


def test_the_bar_counts_the_rows_and_no_file_is_left(jet, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    frame = pl.DataFrame({"text": ["a", "b", "c"]})
    jet.judge(frame, REFUND)
    assert "3/3" in capsys.readouterr().err
    jet.judge(frame, REFUND, progress=False)
    assert capsys.readouterr().err == ""
    assert not list(tmp_path.iterdir())


def test_a_column_of_labels_is_hidden_with_a_warning(jet):
    frame = pd.DataFrame({"text": ["Refund me", "Thanks"]})
    with pytest.warns(match='"label" is named as labels are.*columns='):
        judged = jet.judge(frame.assign(label=[1, 0]), REFUND)
    pd.testing.assert_frame_equal(judged.drop(columns="label"), jet.judge(frame, REFUND))


def test_an_image_is_the_same_in_any_form(tmp_path, monkeypatch):
    examples = Path(find_binary()).parent / "examples"
    _, model, projector = os.popen(str(examples / "tiny-paths")).read().splitlines()
    monkeypatch.chdir(tmp_path)
    red = Image.new("RGB", (32, 32), "red")
    red.save("red.png")
    data = Path("red.png").read_bytes()
    noise = io.BytesIO()
    Image.effect_noise((64, 64), 99).save(noise, "PNG")
    same = [
        red,
        data,
        "red.png",
        Path("red.png"),
        {"bytes": data, "path": None},
        np.array(red),
        [red],
    ]
    other = [Image.new("RGB", (32, 32), "blue"), None]
    bad = ["missing.png", b"no image", 7, Image.open(io.BytesIO(noise.getvalue()[:500]))]
    cells = np.fromiter([*same, *other, *bad], object)
    frame = pd.DataFrame({"photo": cells, "note": "A parcel"})
    with Jet(model, flags=["--mmproj-path", projector]) as jet:
        judged = jet.judge(frame, REFUND)
        named = jet.judge(frame.iloc[[2]], REFUND, images=["photo"])
        alone = jet.judge(frame.iloc[[0, 8]], REFUND, columns=["photo"])
        pixels = jet.judge(pl.DataFrame({"photo": np.array([red]), "note": ["A parcel"]}), REFUND)
    assert pixels["refund_confidence"][0] == judged["refund_confidence"][0]
    classifier = JetClassifier("Is it red?", model=model, flags=["--mmproj-path", projector]).fit()
    forms = [classifier.predict_proba(it) for it in ([red], np.array([red]), [Path("red.png")])]
    assert np.ptp(forms, axis=0).max() == 0
    assert judged["error"].notna().tolist() == [False] * 9 + [True] * 4
    assert judged["refund_confidence"][:7].nunique() == 1
    assert judged["refund_confidence"][6:9].nunique() == 3
    assert named["refund_confidence"][2] == judged["refund_confidence"][2]
    assert alone["error"].notna().tolist() == [False, True]


@pytest.mark.parametrize("kind", KINDS)
def test_evaluating_and_estimating_give_the_commands_figures(
    jet, program, labelled, tmp_path, kind
):
    texts, labels = labelled
    some = [label if n % 5 else None for n, label in enumerate(labels)]
    table = pa.table({"text": texts, "refund": some, "shop, or site": ["a", "b"] * 25})
    pq.write_table(table, path := tmp_path / "in.parquet")
    frame, text = KINDS[kind](table), REFUND["refund"]["instructions"]
    seen = ["--state-columns", "text", "--label-column", "refund", "--json"]

    found = jet.evaluate(frame, REFUND, columns=["text"])["questions"]["refund"]
    wanted = json.loads(program("eval", path, "--question", text, *seen))["questions"]["q"]
    mistakes = found.pop("mistakes")
    assert [it["state"] for it in wanted.pop("mistakes")] == [texts[it["row"]] for it in mistakes]
    assert found == wanted and found["rows"] == 40

    shares = jet.estimate(frame, REFUND, columns=["text"], group_by="shop, or site", margin=0.2)
    grouped = ["--group-by", "shop, or site", "--margin", "0.2"]
    assert shares == json.loads(program("estimate", text, path, *seen, *grouped))
    assert shares["labelled"] == 40


@pytest.mark.parametrize("name", ["refund", "Refund ", "expected"])
@pytest.mark.parametrize("columns", [None, ["text"]])
def test_labels_are_found_by_the_same_names_as_in_a_table(jet, name, columns):
    frame = pl.DataFrame({"text": ["Refund me", "Hi", "Bye"], name: [True, False, False]})
    assert jet.evaluate(frame, REFUND, columns=columns)["decisions"] == 3
    assert jet.estimate(frame, REFUND, columns=columns)["labelled"] == 3


def test_a_fault_in_the_labels_or_the_accuracy_is_named(jet):
    frame = pl.DataFrame({"text": ["a\nb", "a\nb", "c"], "refund": ["yes", "no", "perhaps"]})
    with pytest.warns(match=r"Left out row 2: [^(]*$"), pytest.raises(JetError, match="0.5000"):
        jet.evaluate(frame, REFUND, flags=["--min-accuracy", "0.9"])
    with pytest.raises(ValueError, match="other"):
        jet.estimate(frame, REFUND, labels={"other": "refund"})


def test_an_estimate_takes_any_one_question(jet):
    frame = pl.DataFrame({"text": ["Now!", "Whenever"]})
    shares = jet.estimate(frame, {"urgency": QUESTIONS["urgency"]})["shares"]
    assert list(shares) == ["low", "medium, or so", "high"]
    with pytest.raises(StartError, match="one question"):
        jet.estimate(frame, QUESTIONS)


def test_what_is_learned_serves_frames_and_the_command(jet, program, labelled, tmp_path):
    frame = pd.DataFrame(
        {"id": range(50), "text": labelled[0], "truth": np.array(labelled[1], int)}
    )
    learned = jet.learn(frame, REFUND, columns=["text"], labels="truth")
    assert learned.report["questions"][0]["labels"] == 50 and "refund: accuracy 0." in repr(learned)
    judged = jet.judge(frame, profile=learned)
    plain = jet.judge(frame, REFUND, columns=["text"])
    right = [(it["refund_answer"] == it["truth"]).mean() for it in (plain, judged)]
    assert right[1] > right[0] + 0.2

    notes, path = tmp_path / "notes.txt", tmp_path / "profile.json"
    notes.write_text("mine")
    with pytest.raises(FileExistsError):
        learned.save(notes)
    assert notes.read_text() == "mine"
    learned.save(path)
    learned.save(path)
    frame.to_csv(tmp_path / "in.csv", index=False)
    table = program("judge", tmp_path / "in.csv", "--profile", path, "--output-format", "csv")
    assert pd.read_csv(io.StringIO(table))["refund_confidence"].equals(judged["refund_confidence"])
    pd.testing.assert_frame_equal(jet.judge(frame, profile=path), judged)


@pytest.mark.parametrize(
    "frame, questions, options, error, words",
    [
        (["a"], REFUND, {}, TypeError, "an Arrow table"),
        (pl.LazyFrame({"text": ["a"]}), REFUND, {}, TypeError, "collect"),
        (None, REFUND, {"columns": ["txt"]}, ValueError, "no column 'txt'"),
        (None, REFUND, {"columns": []}, ValueError, "nothing to judge"),
        (None, REFUND, {"colums": ["text"]}, TypeError, "colums"),
        (None, None, {}, TypeError, "by id"),
        (None, {"late": "Is it late?"}, {}, TypeError, "by id"),
        (None, {"q": {"type": "noul", "critera": {}}}, {}, StartError, "critera"),
        (None, "What is the total?", {}, StartError, "yes or a no"),
        (None, REFUND, {"flags": ["--output", "elsewhere.csv"]}, StartError, "--output"),
        (None, REFUND, {"flags": ["--no-such-flag"]}, StartError, "--no-such-flag"),
    ],
)
def test_a_mistake_in_the_call_is_named(jet, frame, questions, options, error, words):
    with pytest.raises(error, match=words):
        jet.judge(pl.DataFrame({"text": ["a"]}) if frame is None else frame, questions, **options)


def test_a_request_takes_the_values_of_numpy_and_pandas(jet):
    pairs = [
        *[
            (it, None)
            for it in (np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s"))
        ],
        (np.int64(7), 7),
        (np.bool_(True), True),
        (np.float32(0.1), 0.1),
        (np.array([[1, 2]]), [[1, 2]]),
        (pd.Timestamp("2026-03-02 09:30"), "2026-03-02T09:30:00"),
        (pd.Timestamp("2026-03-02 09:30", tz="Europe/Paris"), "2026-03-02T08:30:00Z"),
        (np.datetime64("2026-03-02T09:30", "ns"), "2026-03-02T09:30:00"),
        (pd.Series({"a": 1.5, "b": np.nan}), {"a": 1.5, "b": None}),
        ({np.int64(1): float("inf")}, {"1": "inf"}),
    ]
    for given, meant in pairs:
        first, second = (
            jet.decide({"state": {"it": it}, "questions": REFUND}) for it in (given, meant)
        )
        assert first == second, given
