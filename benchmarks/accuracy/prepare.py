"""Turn five public labelled sets into Jet requests: OUTPUT/TASK/{tune,fit,report}.jsonl.

The three splits share no state. Within a split the labels are interleaved, so its first N rows
are a fair sample for any N. Every task keeps the label shares of its source, except sms_spam.
"""

import argparse
import csv
import hashlib
import io
import json
import sys
import tarfile
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.accuracy.saved import TASKS_FOLDER

SEED = 1
SPLITS = {"tune": 200, "fit": 200, "report": 600}
GITHUB = "https://raw.githubusercontent.com"
FOUNDRY = "mosaicml/llm-foundry/8c8dd48f72168c5d51e2f7b151595892a8fba43d/scripts/eval/local_data"
SENTIMENTS = ["very negative", "negative", "neutral", "positive", "very positive"]
SENTIMENT_CUTS = [-1.5, -0.5, 0.5, 1.5]

Label = bool | int | str


@dataclass(frozen=True)
class Row:
    state: str
    question: Mapping[str, object]
    label: Label


@dataclass(frozen=True)
class Task:
    file: str
    sha256: str
    #: Path below the GitHub host. An archive holds `file`.
    source: str
    read: Callable[[str], Iterator[Row]]
    #: Relative share of each label, where the source's own would leave a class too few rows.
    shares: Mapping[Label, int] | None = None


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


def read_vader_amazon(text: str) -> Iterator[Row]:
    question = {
        "type": "score",
        "instructions": "What is the sentiment of this review?",
        "criteria": SENTIMENTS,
    }
    for line in lines(text):
        _, rating, sentence = line.split("\t", 2)
        yield Row(sentence.strip(), question, sum(float(rating) >= cut for cut in SENTIMENT_CUTS))


TASKS = {
    "boolq": Task(
        "boolq.jsonl",
        "454ff101e614370bb1807fe7ebbda6fdb57e794b9662cc1ccae211bf1ff626c8",
        f"{FOUNDRY}/reading_comprehension/boolq.jsonl",
        read_boolq,
    ),
    "sms_spam": Task(
        "sms.tsv",
        "7d039a24a6083ed9ef0f806ebad56bbb976e3aeb8de05669173bfdc4996c239d",
        "justmarkham/pycon-2016-tutorial/5339710562cc46c4a32a369d63f1e8751a18a54e/data/sms.tsv",
        read_sms_spam,
        shares={True: 1, False: 2},
    ),
    "arc_easy": Task(
        "arc_easy.jsonl",
        "d2d12e59543acf9a5ef6079634a72b30215e36c2fd4236fff3bc855d287b87f5",
        f"{FOUNDRY}/world_knowledge/arc_easy.jsonl",
        read_arc_easy,
    ),
    "banking77": Task(
        "test.csv",
        "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d",
        "PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b"
        "/banking_data/test.csv",
        read_banking77,
    ),
    "vader_amazon": Task(
        "amazonReviewSnippets_GroundTruth.txt",
        "11a9807a0974a2506a2d3b4851eaf69b3d6d20688ce4923adda2312a4f6dd6c2",
        "cjhutto/vaderSentiment/44fc044cd877310ee8278a0eadf34bcd50d41d06"
        "/additional_resources/hutto_ICWSM_2014.tar.gz",
        read_vader_amazon,
    ),
}


def download(task: Task, host: str) -> bytes:
    with urllib.request.urlopen(f"{host}/{task.source}", timeout=60) as response:
        body: bytes = response.read()
    if not task.source.endswith(".tar.gz"):
        return body
    with tarfile.open(fileobj=io.BytesIO(body)) as archive:
        for member in archive:
            if Path(member.name).name == task.file and (file := archive.extractfile(member)):
                return file.read()
    raise ValueError(f"{task.source} holds no {task.file}")


def load(name: str, folder: Path | None, host: str) -> list[Row]:
    task = TASKS[name]
    data = (folder / name / task.file).read_bytes() if folder else download(task, host)
    if (found := hashlib.sha256(data).hexdigest()) != task.sha256:
        raise ValueError(f"{task.file} has SHA-256 {found}; the pinned file has {task.sha256}")
    return list(task.read(data.decode()))


def draw(purpose: str, row: Row) -> float:
    """A number in [0, 1) that depends on nothing but the seed and the row, on any Python."""
    digest = hashlib.sha256(f"{SEED}/{purpose}/{row.state}".encode()).digest()
    return int.from_bytes(digest[:6], "big") / 2**48


def without_repeats(rows: list[Row]) -> list[Row]:
    first: dict[str, Row] = {}
    for row in rows:
        first.setdefault(" ".join(row.state.casefold().split()), row)
    return list(first.values())


def interleave(rows: list[Row], shares: Mapping[Label, int] | None) -> list[Row]:
    """Shuffle each label's rows and spread them evenly, so every stretch has the same mix."""
    by_label: defaultdict[Label, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: draw("shuffle", row)):
        by_label[row.label].append(row)
    placed = [
        ((rank + draw("place", row)) / (shares[label] if shares else len(group)), row)
        for label, group in by_label.items()
        for rank, row in enumerate(group)
    ]
    return [row for _, row in sorted(placed, key=lambda pair: pair[0])]


def write_splits(name: str, rows: list[Row], output: Path) -> None:
    folder = output / name
    folder.mkdir(parents=True, exist_ok=True)
    start = 0
    for split, size in SPLITS.items():
        with (folder / f"{split}.jsonl").open("w", encoding="utf-8", newline="\n") as file:
            for number, row in enumerate(rows[start : start + size]):
                request = {
                    "request_id": f"{name}-{split}-{number}",
                    "state": row.state,
                    "questions": {name: row.question},
                    "expected": {name: row.label},
                }
                file.write(json.dumps(request, ensure_ascii=False) + "\n")
        start += size


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, nargs="?", default=TASKS_FOLDER)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--data", type=Path, help="read DATA/TASK/FILE in place of downloading")
    source.add_argument("--host", default=GITHUB, help=f"a mirror of {GITHUB}")
    args = parser.parse_args()
    for name in args.tasks:
        try:
            rows = without_repeats(load(name, args.data, args.host))
        except (OSError, ValueError, tarfile.TarError) as error:
            sys.exit(f"{name}: {error}\n--data DIR reads a copy at DIR/{name}/{TASKS[name].file}")
        write_splits(name, interleave(rows, TASKS[name].shares), args.output)
        print(f"{name}: {sum(SPLITS.values())} of {len(rows)} distinct rows", file=sys.stderr)


if __name__ == "__main__":
    main()
