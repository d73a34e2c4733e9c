"""A labelled row, and seeded ways to order rows."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

SEED = 1
SPLITS = {"tune": 200, "fit": 200, "report": 600}


@dataclass(frozen=True)
class Row:
    state: Any
    question: Mapping[str, Any]
    label: Any

    def request(self) -> dict[str, object]:
        asked = {"state": self.state, "questions": {"q": self.question}}
        return asked | {"expected": {"q": self.label}}


Splits = dict[str, list[Row]]


def draw(purpose: str, state: object) -> float:
    """A number in [0, 1) that depends on nothing but the seed and its arguments, on any Python."""
    digest = hashlib.sha256(f"{SEED}/{purpose}/{state}".encode()).digest()
    return int.from_bytes(digest[:6], "big") / 2**48


def without_repeats(rows: Iterable[Row]) -> list[Row]:
    first: dict[str, Row] = {}
    for row in rows:
        first.setdefault(" ".join(str(row.state).casefold().split()), row)
    return list(first.values())


def shuffled(rows: Iterable[Row], purpose: str = "shuffle") -> list[Row]:
    return sorted(rows, key=lambda row: draw(purpose, row.state))


def interleave(rows: list[Row], shares: Mapping[object, int] | None = None) -> list[Row]:
    """Shuffle each label's rows and spread them evenly, so every stretch has the same mix.

    `shares` gives each label's relative share, in place of the one that it has among the rows.
    """
    by_label: defaultdict[object, list[Row]] = defaultdict(list)
    for row in shuffled(rows):
        by_label[row.label].append(row)
    placed = [
        ((rank + draw("place", row.state)) / (shares[label] if shares else len(group)), row)
        for label, group in by_label.items()
        for rank, row in enumerate(group)
    ]
    return [row for _, row in sorted(placed, key=lambda pair: pair[0])]


def deal(rows: Iterable[Row], splits: Iterable[str] = SPLITS) -> Splits:
    """Give each split its number of rows, from the first on."""
    left = iter(rows)
    return {split: list(islice(left, SPLITS[split])) for split in splits}


def by_question(rows: Iterable[Row]) -> list[dict[int, Row]]:
    """Group the rows that ask the same question. Each keeps its number."""
    groups: defaultdict[str, dict[int, Row]] = defaultdict(dict)
    for number, row in enumerate(rows):
        groups[str(row.question)][number] = row
    return list(groups.values())
