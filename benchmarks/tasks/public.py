"""The public sets that are split into rows for tuning, fitting and reporting."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from jet_client import choice, noul, score, tags

from .rows import Row, Splits, deal, draw, interleave, without_repeats
from .sources import Source

FOUNDRY = "mosaicml/llm-foundry/8c8dd48f72168c5d51e2f7b151595892a8fba43d/scripts/eval/local_data"
POLYAI = "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b"
VADER = "cjhutto/vaderSentiment/44fc044cd877310ee8278a0eadf34bcd50d41d06"
SMS = "justmarkham/pycon-2016-tutorial/5339710562cc46c4a32a369d63f1e8751a18a54e"
#: By their places in a folder of copies.
SHA256 = {
    "arc_easy/arc_easy.jsonl": "d2d12e59543acf9a5ef6079634a72b30215e36c2fd4236fff3bc855d287b87f5",
    "banking77/test.csv": "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
    "banking77/train.csv": "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b",
    "boolq/boolq.jsonl": "454ff101e614370bb1807fe7ebbda6fdb57e794b9662cc1ccae211bf1ff626c8",
    "nlupp/fold0.json": "bc9544ba197f5f073d07beab056466997ad986077d1ee46b434a251568034d0c",
    "nlupp/fold1.json": "ebe7cb30185e0884c9f6a20c8650636bb7ed0419d1a1a5608d63eb323f5df2ec",
    "nlupp/fold2.json": "9ce7cc6605cfa7dcb07be2b5f6ecb6cc075db5f344c998963a7a0be34727db99",
    "nlupp/fold3.json": "caff1b2b46503f85ae0ea2add66498857b341c87e87fa3dfbd3e8f12ee092fcd",
    "nlupp/fold4.json": "2c5121f7bcdca72c5a790b6a5ab1de6e0d89f5e9c6038bfa36507942f91aae5e",
    "nlupp/fold5.json": "fbc4252be25dfe5fd81b246eb51bcd9fccf509e43d29968832b99dcd0595449e",
    "nlupp/fold6.json": "fc2cbe872188462202f0fa4abdc4ee3bb38df130530500cb29f0c58c7f130cf1",
    "nlupp/fold7.json": "3029b8f9364ce6fc5ea202dc3b5d00b89a678cc90e49be0b865ace4cd944cea9",
    "nlupp/ontology.json": "58736607898d17f73e8afa4fa41ca455670756398f3fc91751c31b62327e38c5",
    "sms_spam/sms.tsv": "7d039a24a6083ed9ef0f806ebad56bbb976e3aeb8de05669173bfdc4996c239d",
    "vader_amazon/amazonReviewSnippets_GroundTruth.txt": (
        "11a9807a0974a2506a2d3b4851eaf69b3d6d20688ce4923adda2312a4f6dd6c2"
    ),
}
SENTIMENTS = ["very negative", "negative", "neutral", "positive", "very positive"]
SENTIMENT_CUTS = [-1.5, -0.5, 0.5, 1.5]
#: So many of NLU++'s folds are for tuning and fitting, and the rest for reporting.
FITTED_FOLDS = 4


def _pinned(folder: str, copy: str, archive: str = "") -> Source:
    return Source(f"{folder}/{archive or Path(copy).name}", copy, SHA256[copy])


def boolq(data: Path | None) -> Iterator[Row]:
    for record in _pinned(f"{FOUNDRY}/reading_comprehension", "boolq/boolq.jsonl").records(data):
        passage, _, asked = record["query"].rpartition("\nQuestion: ")
        label = record["choices"][record["gold"]] == "yes"
        yield Row(passage.removeprefix("Passage: ").strip(), noul(asked.strip()), label)


def sms_spam(data: Path | None) -> Iterator[Row]:
    for line in _pinned(f"{SMS}/data", "sms_spam/sms.tsv").lines(data):
        label, message = line.split("\t", 1)
        yield Row(message.strip(), noul("Is this text message spam?"), label == "spam")


def arc_easy(data: Path | None) -> Iterator[Row]:
    for record in _pinned(f"{FOUNDRY}/world_knowledge", "arc_easy/arc_easy.jsonl").records(data):
        options = {chr(ord("a") + i): option for i, option in enumerate(record["choices"])}
        state = record["query"].removeprefix("Question: ").strip()
        question = choice("Which option answers the question?", options)
        yield Row(state, question, list(options)[record["gold"]])


def banking77(data: Path | None, part: str = "test") -> list[Row]:
    cells = _pinned(f"{POLYAI}/banking_data", f"banking77/{part}.csv").cells(data)[1:]
    question = choice("What is the customer's intent?", {intent: None for _, intent in cells})
    return [Row(text.strip(), question, intent) for text, intent in cells]


def held_out_intents(rows: Iterable[Row]) -> list[str]:
    """The 30 intents of banking77 that the default model was not trained on."""
    return sorted({row.label for row in rows}, key=lambda it: draw("held out", it))[:30]


def banking30(data: Path | None) -> list[Row]:
    rows = banking77(data)
    intents = held_out_intents(rows)
    question = choice(rows[0].question["instructions"], intents)
    return [Row(row.state, question, row.label) for row in rows if row.label in intents]


def vader_amazon(data: Path | None) -> Iterator[Row]:
    copy = "vader_amazon/amazonReviewSnippets_GroundTruth.txt"
    source = _pinned(f"{VADER}/additional_resources", copy, "hutto_ICWSM_2014.tar.gz")
    question = score("What is the sentiment of this review?", SENTIMENTS)
    for line in source.lines(data):
        _, rating, sentence = line.split("\t", 2)
        yield Row(sentence.strip(), question, sum(float(rating) >= cut for cut in SENTIMENT_CUTS))


def nlupp_tags(data: Path | None) -> list[list[Row]]:
    """NLU++'s folds. The tags are the banking intents, each described by a question."""
    ontology = json.loads(_pinned(f"{POLYAI}/nlupp/data", "nlupp/ontology.json").text(data))
    intents = {
        name: intent["description"]
        for name, intent in ontology["intents"].items()
        if {"general", "banking"} & set(intent["domain"])
    }
    question = tags("What are the customer's intents?", intents)
    files = (_pinned(f"{POLYAI}/nlupp/data/banking", f"nlupp/fold{n}.json") for n in range(8))
    folds = (json.loads(file.text(data)) for file in files)
    return [[Row(it["text"], question, it.get("intents", [])) for it in fold] for fold in folds]


def _one_intent(row: Row) -> Row:
    """By a coin's toss, ask about an intent that the message has, or one that it lacks."""
    text, described = row.state.strip(), row.question["criteria"]
    label = bool(row.label) and draw("label", text) < 0.5
    questions = [it for name, it in described.items() if (name in row.label) == label]
    asked = questions[int(draw("intent", text) * len(questions))]
    return Row(text, noul(asked[0].upper() + asked[1:]), label)


def _nlupp(data: Path | None) -> Splits:
    folds = [list(map(_one_intent, fold)) for fold in nlupp_tags(data)]
    early = without_repeats(row for fold in folds[:FITTED_FOLDS] for row in fold)
    late = without_repeats(row for fold in folds for row in fold)[len(early) :]
    return deal(interleave(early), ["tune", "fit"]) | deal(interleave(late), ["report"])


def _split(rows: Iterable[Row], shares: Mapping[object, int] | None = None) -> Splits:
    return deal(interleave(without_repeats(rows), shares))


SETS: dict[str, Callable[[Path | None], Splits]] = {
    "boolq": lambda data: _split(boolq(data)),
    # The source's own share would leave too few rows of spam.
    "sms_spam": lambda data: _split(sms_spam(data), {True: 1, False: 2}),
    "nlupp": _nlupp,
    "arc_easy": lambda data: _split(arc_easy(data)),
    "banking77": lambda data: _split(banking77(data)),
    "banking30": lambda data: _split(banking30(data)),
    "vader_amazon": lambda data: _split(vader_amazon(data)),
}
