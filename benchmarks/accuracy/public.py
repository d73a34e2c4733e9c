"""The public labelled sets: where each is pinned, and how its records become questions."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.accuracy.rows import Label, Row, Splits, deal, draw, interleave, without_repeats

FOUNDRY = "mosaicml/llm-foundry/8c8dd48f72168c5d51e2f7b151595892a8fba43d/scripts/eval/local_data"
POLYAI = "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b"
SENTIMENTS = ["very negative", "negative", "neutral", "positive", "very positive"]
SENTIMENT_CUTS = [-1.5, -0.5, 0.5, 1.5]
NLUPP_FOLDS = [
    "bc9544ba197f5f073d07beab056466997ad986077d1ee46b434a251568034d0c",
    "ebe7cb30185e0884c9f6a20c8650636bb7ed0419d1a1a5608d63eb323f5df2ec",
    "9ce7cc6605cfa7dcb07be2b5f6ecb6cc075db5f344c998963a7a0be34727db99",
    "caff1b2b46503f85ae0ea2add66498857b341c87e87fa3dfbd3e8f12ee092fcd",
    "2c5121f7bcdca72c5a790b6a5ab1de6e0d89f5e9c6038bfa36507942f91aae5e",
    "fbc4252be25dfe5fd81b246eb51bcd9fccf509e43d29968832b99dcd0595449e",
    "fc2cbe872188462202f0fa4abdc4ee3bb38df130530500cb29f0c58c7f130cf1",
    "3029b8f9364ce6fc5ea202dc3b5d00b89a678cc90e49be0b865ace4cd944cea9",
]


@dataclass(frozen=True)
class Source:
    file: str
    sha256: str
    #: Path below the GitHub host. An archive holds `file`.
    path: str


@dataclass(frozen=True)
class PublicSet:
    sources: Sequence[Source]
    #: Takes the text of each source.
    split: Callable[..., Splits]


def lines(text: str) -> list[str]:
    # str.splitlines would also split at control characters inside a message.
    return [line.rstrip("\r") for line in text.split("\n") if line.strip()]


def read_boolq(text: str) -> Iterator[Row]:
    for record in map(json.loads, lines(text)):
        passage, _, question = record["query"].rpartition("\nQuestion: ")
        yield Row(
            passage.removeprefix("Passage: ").strip(),
            {"type": "noul", "instructions": question.strip()},
            record["choices"][record["gold"]] == "yes",
        )


def read_sms_spam(text: str) -> Iterator[Row]:
    question = {"type": "noul", "instructions": "Is this text message spam?"}
    for line in lines(text):
        label, message = line.split("\t", 1)
        yield Row(message.strip(), question, label == "spam")


def read_arc_easy(text: str) -> Iterator[Row]:
    for record in map(json.loads, lines(text)):
        options = {chr(ord("a") + i): option for i, option in enumerate(record["choices"])}
        question = {
            "type": "choice",
            "instructions": "Which option answers the question?",
            "criteria": options,
        }
        state = record["query"].removeprefix("Question: ").strip()
        yield Row(state, question, list(options)[record["gold"]])


def read_banking77(text: str) -> Iterator[Row]:
    records = list(csv.DictReader(io.StringIO(text, newline="")))
    question = {
        "type": "choice",
        "instructions": "What is the customer's intent?",
        "criteria": dict.fromkeys(record["category"] for record in records),
    }
    for record in records:
        yield Row(record["text"].strip(), question, record["category"])


def held_out_intents(rows: Iterable[Row]) -> list[str]:
    """The 30 intents of banking77 that the default model was not trained on."""
    return sorted({str(row.label) for row in rows}, key=lambda it: draw("held out", it))[:30]


def read_banking30(text: str) -> Iterator[Row]:
    rows = list(read_banking77(text))
    intents = held_out_intents(rows)
    question = {**rows[0].question, "criteria": dict.fromkeys(intents)}
    return (Row(row.state, question, row.label) for row in rows if row.label in intents)


def read_vader_amazon(text: str) -> Iterator[Row]:
    question = {
        "type": "score",
        "instructions": "What is the sentiment of this review?",
        "criteria": SENTIMENTS,
    }
    for line in lines(text):
        _, rating, sentence = line.split("\t", 2)
        yield Row(sentence.strip(), question, sum(float(rating) >= cut for cut in SENTIMENT_CUTS))


def nlupp_intents(ontology: str) -> dict[str, str]:
    """The banking intents, each with the question that describes it."""
    return {
        name: intent["description"]
        for name, intent in json.loads(ontology)["intents"].items()
        if {"general", "banking"} & set(intent["domain"])
    }


def read_nlupp(ontology: str, folds: Sequence[str]) -> Iterator[Row]:
    """One question a message: by a coin's toss, on an intent that it has or that it lacks."""
    questions = {name: it[0].upper() + it[1:] for name, it in nlupp_intents(ontology).items()}
    for record in (record for fold in folds for record in json.loads(fold)):
        text, intents = record["text"].strip(), record.get("intents", [])
        label = bool(intents) and draw("label", text) < 0.5
        names = [name for name in questions if (name in intents) == label]
        asked = names[int(draw("intent", text) * len(names))]
        yield Row(text, {"type": "noul", "instructions": questions[asked]}, label)


def split_nlupp(ontology: str, *folds: str) -> Splits:
    """Folds 0 to 3 are for tuning and fitting, and the rest for reporting."""
    early = without_repeats(read_nlupp(ontology, folds[:4]))
    late = without_repeats([*early, *read_nlupp(ontology, folds[4:])])[len(early) :]
    return deal(interleave(early), ["tune", "fit"]) | deal(interleave(late), ["report"])


def one_file(
    source: Source,
    read: Callable[[str], Iterator[Row]],
    shares: Mapping[Label, int] | None = None,
) -> PublicSet:
    return PublicSet([source], lambda text: deal(interleave(without_repeats(read(text)), shares)))


BANKING_TEST = Source(
    "test.csv",
    "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
    f"{POLYAI}/banking_data/test.csv",
)
SETS = {
    "boolq": one_file(
        Source(
            "boolq.jsonl",
            "454ff101e614370bb1807fe7ebbda6fdb57e794b9662cc1ccae211bf1ff626c8",
            f"{FOUNDRY}/reading_comprehension/boolq.jsonl",
        ),
        read_boolq,
    ),
    "sms_spam": one_file(
        Source(
            "sms.tsv",
            "7d039a24a6083ed9ef0f806ebad56bbb976e3aeb8de05669173bfdc4996c239d",
            "justmarkham/pycon-2016-tutorial/5339710562cc46c4a32a369d63f1e8751a18a54e/data/sms.tsv",
        ),
        read_sms_spam,
        # The source's own share would leave too few rows of spam.
        shares={True: 1, False: 2},
    ),
    "nlupp": PublicSet(
        [
            Source(
                "ontology.json",
                "58736607898d17f73e8afa4fa41ca455670756398f3fc91751c31b62327e38c5",
                f"{POLYAI}/nlupp/data/ontology.json",
            ),
            *(
                Source(f"fold{fold}.json", sha256, f"{POLYAI}/nlupp/data/banking/fold{fold}.json")
                for fold, sha256 in enumerate(NLUPP_FOLDS)
            ),
        ],
        split_nlupp,
    ),
    "arc_easy": one_file(
        Source(
            "arc_easy.jsonl",
            "d2d12e59543acf9a5ef6079634a72b30215e36c2fd4236fff3bc855d287b87f5",
            f"{FOUNDRY}/world_knowledge/arc_easy.jsonl",
        ),
        read_arc_easy,
    ),
    "banking77": one_file(BANKING_TEST, read_banking77),
    "banking30": one_file(BANKING_TEST, read_banking30),
    "vader_amazon": one_file(
        Source(
            "amazonReviewSnippets_GroundTruth.txt",
            "11a9807a0974a2506a2d3b4851eaf69b3d6d20688ce4923adda2312a4f6dd6c2",
            "cjhutto/vaderSentiment/44fc044cd877310ee8278a0eadf34bcd50d41d06"
            "/additional_resources/hutto_ICWSM_2014.tar.gz",
        ),
        read_vader_amazon,
    ),
}
