"""Jet's workbooks and Parquet files, as openpyxl, pandas and pyarrow read and change them."""

import datetime as dt
import json
import os
import subprocess
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures/formats"
MODEL = ["--model", "smollm2-135m:f16", "--threads", "1"]
REFUND = ["--question", "Is a refund wanted?"]
STARS = ["--question", "How good is it?", "--levels", "1,2,3"]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def jet(*words, status=0):
    run = subprocess.run([os.environ["JET_BIN"], *words], capture_output=True, text=True)
    assert run.returncode == status, run.stderr
    return run


def values(name):
    return [list(row) for row in openpyxl.load_workbook(name).active.values]


@pytest.mark.parametrize("source", ["openpyxl.xlsx", "pyarrow-zstd.parquet", "plain.csv"])
def test_cells_keep_their_types(source):
    for name in ("out.xlsx", "out.parquet"):
        jet("judge", FIXTURES / "rows" / source, *REFUND, *MODEL, "--output", name)
    header, first, second, _ = values("out.xlsx")
    assert header[-3:] == ["q_answer", "q_confidence", "error"]
    moments = [dt.datetime(2026, 3, 2), dt.datetime(2026, 3, 2, 9, 30, 15)]
    assert [first[0], *first[2:7]] == [1, "00501", 0.3, True, *moments]
    assert second[2] == "12"
    assert [type(cell) for cell in first[7:]] == [bool, float, type(None)]
    types = {field.name: str(field.type) for field in pq.read_schema("out.parquet")}
    expected = {"id": "int64", "zip": "string", "amount": "double", "paid": "bool"}
    expected |= {"at": "timestamp[us]", "q_answer": "bool", "q_confidence": "double"}
    assert types.items() >= expected.items()
    assert pd.read_parquet("out.parquet")["q_confidence"][0] == first[8]


@pytest.mark.parametrize("source", ["types.parquet", "rows/nanoseconds-index.parquet"])
def test_the_columns_of_parquet_keep_their_values(source):
    jet("judge", FIXTURES / source, *REFUND, *MODEL, "--output", "out.parquet")
    before, after = pq.read_table(FIXTURES / source), pq.read_table("out.parquet")
    assert after.select(before.column_names).to_pylist() == before.to_pylist()
    assert pd.read_parquet("out.parquet").index.equals(pd.read_parquet(FIXTURES / source).index)


def test_pandas_opens_a_frame_whose_columns_were_numbers():
    pd.DataFrame([["a b", 1], ["c d", 0]]).to_parquet("in.parquet")
    jet("judge", "in.parquet", *REFUND, *MODEL, "--output", "out.parquet")
    assert list(pd.read_parquet("out.parquet"))[:3] == ["0", "1", "q_answer"]


def test_an_empty_row_of_parquet_keeps_its_place():
    pd.DataFrame({"text": [None, "a", None, "b", None]}).to_parquet("in.parquet", row_group_size=2)
    flags = ["judge", "in.parquet", *REFUND, *MODEL, "--output", "out.parquet", "--resume"]
    jet(*flags, "--limit", "1")
    assert len(pd.read_parquet("out.parquet")) == 2
    jet(*flags)
    judged = pd.read_parquet("out.parquet")
    assert list(judged["q_answer"].notna()) == list(judged["text"].notna()) == [0, 1, 0, 1, 0]


def test_a_review_is_marked_frozen_and_free_of_formulas():
    Path("in.csv").write_text("id,text\n1,=SUM(A1)\n2,\n")
    flags = ["--review", "--review-below", "0", "--output", "out.xlsx"]
    jet("judge", "in.csv", *REFUND, *MODEL, *flags, status=1)
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert sheet.freeze_panes == "A2"
    assert (sheet["B2"].value, sheet["B2"].data_type) == ("=SUM(A1)", "s")
    assert [cell.value for cell in sheet["F"]] == ["check", None, True]
    assert [cell.fill.fill_type for cell in sheet["B"]] == [None, None, "solid"]


@pytest.mark.parametrize(
    ("question", "typed", "labels"),
    [(REFUND, [True, "no", None], [True, False, None]), (STARS, [1, "3", None], [0, 2, None])],
)
def test_corrections_survive_resuming_and_become_labels(question, typed, labels):
    Path("in.txt").write_text("".join(f"message {number}\n" for number in range(14)))
    flags = ["judge", "in.txt", *question, *MODEL, "--review", "--output", "out.xlsx"]
    jet(*flags, "--limit", "12")
    book = openpyxl.load_workbook("out.xlsx")
    for row in range(12):
        book.active.cell(row + 2, 2).value = typed[row % 3]
    book.save("out.xlsx")
    assert "changed" in jet(*flags, status=2).stderr
    jet(*flags, "--resume")
    assert [row[1] in (None, "") for row in values("out.xlsx")[1:]] == [0, 0, 1] * 4 + [0, 0]
    assert "corrections" in jet(*flags, status=2).stderr

    shown = jet("validate", "out.xlsx", *question, "--label-column", "q_answer", "--show-rows")
    rows = [json.loads(line) for line in shown.stdout.splitlines()]
    assert [row.get("expected", {}).get("q") for row in rows[:12]] == labels * 4
    assert rows[0]["state"] == "message 0"
    jet("learn", "out.xlsx", *question, *MODEL, "--corrected", "--output", "profile.json")
    jet("judge", "in.txt", *MODEL, "--profile", "profile.json", "--output", "new.xlsx")
    assert values("new.xlsx")[0] == ["input", "q_answer", "q_confidence", "error"]


def test_resuming_a_finished_workbook_leaves_it_alone():
    Path("in.txt").write_text("one\n")
    flags = ["judge", "in.txt", *REFUND, *MODEL, "--output", "out.xlsx"]
    jet(*flags)
    book = openpyxl.load_workbook("out.xlsx")
    book.active["A2"].comment = openpyxl.comments.Comment("Ask again", "me")
    book.save("out.xlsx")
    saved = Path("out.xlsx").read_bytes()
    jet(*flags, "--resume")
    jet(*flags, status=2)
    assert Path("out.xlsx").read_bytes() == saved
