"""Public sets that are used whole: read from a copy of their requests, or converted anew."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from jet_client import choice, noul, score

from .rows import Row, draw
from .sources import Source

GOOGLE = "google-research/google-research/2adf640a14f11025ae5a9d0ec493b78530d276d3"
OPENAI = "openai/moderation-api-release/f4ab51b5edd3bfbcb349a56324274235b674e0e4"
HALUEVAL = "RUCAIBox/HaluEval/aa2bb01da4077acdb247ad68d0f3e24a6e37431c"
TREC = "brmson/dataset-sts/11bb9cf92419821f3bf907e9bd22291bed84d990"
STSB = "PhilipMay/stsb-multi-mt/99a65f1b68667f69a57bea13f602c7c9c27a9fcd"
SIB = "dadelani/sib-200/e7a172159963fd28c65f1ea53a0cea931bd08719"
JEVBENCH = "fstandhartinger/jevbench/2fa63fa3226cb369795525ed011800f57dcbd894"
# These files' names, fields and labels differ between commits, so each has its own.
FOUNDRY = "mosaicml/llm-foundry/{}/scripts/eval/local_data/commonsense_reasoning/{}.jsonl"
COMMONSENSE_QA = FOUNDRY.format("e8f466102c2cedd47a6f05af36e390d9d3bb0a2f", "commonsense_qa")
SOCIAL_IQA = FOUNDRY.format("5592efb6382a070028f74ccd974f379af81fc753", "siqa")
STRATEGY_QA = FOUNDRY.format("c579245d652819cc736cebdc79afbda0c5e67e20", "bigbench_strategyqa")

# In the order of GoEmotions' label numbers. The next number is "neutral".
EMOTIONS = re.split(
    r"\s+",
    """admiration amusement anger annoyance approval caring confusion curiosity desire
    disappointment disapproval disgust embarrassment excitement fear gratitude grief joy love
    nervousness optimism pride realization relief remorse sadness surprise""",
)
HARMS = {"H": "hate against a group", "HR": "harassment", "SH": "self-harm", "V": "violence"}
CLOSENESS = ["unrelated", "on the same topic", "partly the same", "mostly the same", "the same"]
LANGUAGES = [f"{it}_Latn" for it in ("deu", "eng", "fra", "ita", "nld", "pol", "por", "spa")]
LANGUAGES += ["jpn_Jpan", "rus_Cyrl", "zho_Hans"]


def emotions(source: Source) -> Iterator[tuple[str, str, list[str]]]:
    """Each comment not labelled neutral, an emotion that it has, and those it lacks, shuffled."""
    for comment, numbers, _ in source.cells():
        labels = [int(number) for number in numbers.split(",")]
        if len(EMOTIONS) not in labels:
            present = [EMOTIONS[label] for label in labels]
            order = sorted(EMOTIONS, key=lambda it: draw(it, comment))
            absent = [it for it in order if it not in present]
            yield comment, next(it for it in order if it in present), absent


def emotion_present(source: Source) -> Iterator[Row]:
    for comment, present, absent in emotions(source):
        label = draw("label", comment) < 0.5
        asked = present if label else absent[0]
        yield Row(comment, noul(f"Does the writer express {asked}?"), label)


def emotion_which(source: Source) -> Iterator[Row]:
    for comment, present, absent in emotions(source):
        options = sorted([present, *absent[: 2 + int(draw("options", comment) * 5)]])
        yield Row(comment, choice("What does the writer express?", options), present)


def moderation(source: Source) -> Iterator[Row]:
    for record in source.records():
        for key, harm in HARMS.items():
            # A missing flag means that the label is unknown.
            if len(record["prompt"]) < 500 and record.get(key) is not None:
                question = noul(f"Does this text contain or promote {harm}?")
                yield Row(record["prompt"], question, bool(record[key]))


def grounded(source: Source) -> Iterator[Row]:
    """Each question once, with its right and its invented answer in turn."""
    question = noul("Is the answer correct, going by the source?")
    records = [it for it in source.records() if len(it["knowledge"]) < 450]
    for number, it in enumerate(sorted(records, key=lambda it: draw("label", it["question"]))):
        right = number % 2 == 0
        answer = it["right_answer" if right else "hallucinated_answer"]
        state = {"source": it["knowledge"], "question": it["question"], "answer": answer}
        yield Row(state, question, right)


def relevance(source: Source) -> Iterator[Row]:
    question = noul("Does the passage answer the question?")
    for asked, label, passage in source.cells()[1:]:
        yield Row({"question": asked, "passage": passage}, question, label == "1")


def similarity(source: Source) -> Iterator[Row]:
    question = score("How close are these in meaning?", CLOSENESS)
    for a, b, rating in source.cells():
        yield Row({"a": a, "b": b}, question, min(int(float(rating)), len(CLOSENESS) - 1))


def topic_languages(source: Source) -> Iterator[Row]:
    """The files translate the same sentences. Each sentence is kept in one language."""
    tables = [Source(source.path.format(language)).cells()[1:] for language in LANGUAGES]
    question = choice("What is this text about?", sorted({topic for _, topic, _ in tables[0]}))
    for language, records in enumerate(tables):
        for key, topic, sentence in records:
            if language == int(draw("language", key) * len(tables)):
                yield Row(sentence, question, topic)


def lettered(source: Source) -> Iterator[Row]:
    """A record with a context asks its own question. In the others, the question is the state."""
    for record in source.records():
        stem, _, listed = record["query"].removesuffix("\nAnswer:").rpartition("\nChoices:")
        options = dict(zip("abcde", re.split(r"\n[A-E]\. ", listed)[1:], strict=False))
        if stem.startswith("Context: "):
            state, _, asked = stem.removeprefix("Context: ").rpartition("\nQuestion: ")
        else:
            state, asked = stem.removeprefix("Question: "), "Which answer is best?"
        yield Row(state, choice(asked, options), list(options)[record["gold"]])


def world_facts(source: Source) -> Iterator[Row]:
    question = noul("Is the answer to this question yes?")
    for record in source.records():
        state = record["query"].removeprefix("Q: ").removesuffix("\nA:")
        yield Row(state, question, record["choices"][record["gold_idx"]] == "Yes")


def jevbench(source: Source) -> Iterator[Row]:
    for record in source.records():
        label = record["expected"]
        if record["question"]["type"] == "noul":
            label = {"yes": True, "no": False}[label]
        yield Row(record["state"], record["question"], label)


#: Each set's converter, its file, and how many rows to draw. None keeps the file's order.
SETS: dict[str, tuple[Callable[[Source], Iterator[Row]], str, int | None]] = {
    "common_sense": (lettered, COMMONSENSE_QA, 1200),
    "emotion_present": (emotion_present, f"{GOOGLE}/goemotions/data/dev.tsv", 1200),
    "emotion_which": (emotion_which, f"{GOOGLE}/goemotions/data/dev.tsv", 1200),
    "grounded": (grounded, f"{HALUEVAL}/generation/qa/qa_one-turn_data.json", 392),
    "moderation": (moderation, f"{OPENAI}/data/samples-1680.jsonl.gz", 508),
    "relevance": (relevance, f"{TREC}/data/anssel/wang/train.csv", 376),
    "similarity": (similarity, f"{STSB}/data/stsb-en-dev.csv", 1200),
    "social": (lettered, SOCIAL_IQA, 1200),
    "topic_languages": (topic_languages, SIB + "/data/annotated/{}/train.tsv", 701),
    "world_facts": (world_facts, STRATEGY_QA, 1200),
    "jevbench_easy": (jevbench, f"{JEVBENCH}/datasets/public/easy.jsonl", None),
    "jevbench_original": (jevbench, f"{JEVBENCH}/datasets/public/original.jsonl", None),
}


def sample(found: Iterable[Row], count: int) -> list[Row]:
    """Up to `count` shuffled rows. Yes-or-no and score labels take turns until one runs out."""
    order = sorted(found, key=lambda row: draw("sample", (row.state, row.question["instructions"])))
    if order and order[0].question["type"] != "choice":
        labels = dict.fromkeys(row.label for row in order)
        groups = [[row for row in order if row.label == label] for label in labels]
        order = [row for turn in zip(*groups, strict=False) for row in turn]
    return order[:count]


def rows(name: str, data: Path | None) -> list[Row]:
    """A copy is read in its own order. A download need not draw the same rows."""
    convert, path, count = SETS[name]
    file = name.replace("_", "/") if name.startswith("jevbench_") else f"tasks/{name}"
    source = Source(path, f"{file}.jsonl")
    if data:
        requests = source.records(data)
        return [Row(it["state"], it["questions"]["q"], it["expected"]["q"]) for it in requests]
    return list(convert(source)) if count is None else sample(convert(source), count)
