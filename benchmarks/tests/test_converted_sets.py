"""Each converter, on made-up records in its source's format."""

import gzip
import json
import re
from unittest.mock import patch

import pytest

from benchmarks.tasks import converted, sources
from benchmarks.tasks.rows import Row


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def convert(name, text):
    def fetch(path):
        assert re.fullmatch(r"[\w-]+/[\w-]+/[0-9a-f]{40}/[\w./-]+", path)
        data = text.replace("LANGUAGE", path.split("/")[-2]).encode()
        return gzip.compress(data) if path.endswith(".gz") else data

    with patch.object(sources, "download", fetch):
        return converted.rows(name, None)


def labels(rows):
    return {str(row.state): row.label for row in rows}


@pytest.mark.parametrize(
    ("name", "file"), [("world_facts", "tasks/world_facts"), ("jevbench_easy", "jevbench/easy")]
)
def test_a_copy_is_read_in_file_order(tmp_path, name, file):
    question = {"type": "noul", "instructions": "Wet?"}
    path = tmp_path / f"{file}.jsonl"
    path.parent.mkdir()
    requests = [{"state": it, "questions": {"q": question}, "expected": {"q": True}} for it in "ba"]
    path.write_text(jsonl(*requests))
    assert converted.rows(name, tmp_path) == [Row(it, question, True) for it in "ba"]


COMMENTS = "".join(f'"Say ""{n}"""\t0,26\tid{n}\n' for n in range(60)) + "Meh.\t4,27\tid\n"


def test_emotion_present_is_true_of_the_labelled_emotions_alone():
    rows = convert("emotion_present", COMMENTS)
    assert {row.label for row in rows} == {False, True}
    for row in rows:
        assert re.fullmatch(r'Say "\d+"', row.state)
        asked = row.question["instructions"].removeprefix("Does the writer express ")
        assert row.label == (asked in ("admiration?", "surprise?"))


def test_emotion_which_offers_one_right_option():
    rows = convert("emotion_which", COMMENTS)
    assert len(rows) == 60
    assert {len(row.question["criteria"]) for row in rows} == {3, 4, 5, 6, 7}
    for row in rows:
        assert {"admiration", "surprise"} & set(row.question["criteria"]) == {row.label}


def test_moderation_skips_unknown_labels_and_long_texts():
    text = jsonl({"prompt": "Grr.", "S": 0, "V": 1, "SH": 0}, {"prompt": "x" * 500, "H": 1, "V": 0})
    assert {row.question["instructions"]: row.label for row in convert("moderation", text)} == {
        "Does this text contain or promote violence?": True,
        "Does this text contain or promote self-harm?": False,
    }


def test_grounded_asks_each_question_once():
    record = {"knowledge": "It is red.", "right_answer": "Red", "hallucinated_answer": "Blue"}
    rows = convert("grounded", jsonl(*(record | {"question": it} for it in "wxyz")))
    assert sorted(row.state["question"] for row in rows) == list("wxyz")
    assert {(row.state["answer"], row.label) for row in rows} == {("Red", True), ("Blue", False)}


def test_relevance():
    rows = convert("relevance", 'qtext,label,atext\nWho ?,1,"Al , I think"\nWho ?,0,Rain\n')
    assert labels(rows) == {
        str({"question": "Who ?", "passage": "Al , I think"}): True,
        str({"question": "Who ?", "passage": "Rain"}): False,
    }


def test_similarity_rounds_down_and_takes_levels_in_turn():
    ratings = [0.0, 0.5, 0.9, 1.0, 1.9, 2.0, 2.9, 3.0, 3.9, 4.0, 5.0]
    rows = convert("similarity", "".join(f'{it},"So, there.",{it}\n' for it in ratings))
    assert all(row.label == min(int(row.state["a"][0]), 4) for row in rows)
    levels = [row.label for row in rows]
    assert sorted(levels[:5]) == [0, 1, 2, 3, 4] and levels[5:] == levels[:5]


def test_topic_languages_keeps_each_sentence_in_one_language():
    records = "".join(f"{n}\t{('travel', 'health')[n % 2]}\tLANGUAGE {n}\n" for n in range(200))
    rows = convert("topic_languages", "index_id\tcategory\ttext\n" + records)
    assert sorted(int(row.state.split()[1]) for row in rows) == list(range(200))
    assert {row.state.split()[0] for row in rows} == set(converted.LANGUAGES)
    assert list(rows[0].question["criteria"]) == ["health", "travel"]


@pytest.mark.parametrize(
    ("name", "stem", "state", "asked"),
    [
        ("common_sense", "Question: What is wet?", "What is wet?", "Which answer is best?"),
        ("social", "Context: Al ran in.\nQuestion: Why?", "Al ran in.", "Why?"),
    ],
)
def test_lettered_options(name, stem, state, asked):
    query = f"{stem}\nChoices:\nA. dust\nB. rain\nAnswer:"
    question = {"type": "choice", "instructions": asked, "criteria": {"a": "dust", "b": "rain"}}
    text = jsonl({"query": query, "choices": ["A", "B"], "gold": 1})
    assert convert(name, text) == [Row(state, question, "b")]


def test_world_facts_stops_at_its_number_of_rows():
    record = {"choices": ["Yes", "No"]}
    records = (record | {"query": f"Q: Is {n} even?\nA:", "gold_idx": n % 2} for n in range(1300))
    found = labels(convert("world_facts", jsonl(*records)))
    assert len(found) == 1200 and sum(found.values()) == 600
    assert found.items() <= {f"Is {n} even?": n % 2 == 0 for n in range(1300)}.items()


@pytest.mark.parametrize("name", ["jevbench_easy", "jevbench_original"])
def test_jevbench_keeps_its_order_and_questions(name):
    cases = [("noul", "no", False), ("choice", "no", "no"), ("score", 2, 2), ("noul", "yes", True)]
    text = jsonl(*({"state": "s", "question": {"type": t}, "expected": e} for t, e, _ in cases))
    assert convert(name, text) == [Row("s", {"type": t}, label) for t, _, label in cases]
