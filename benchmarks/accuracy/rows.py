"""A labelled row, and seeded ways to order rows."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

SEED = 1
SPLITS = {"tune": 200, "fit": 200, "report": 600}

Label = bool | int | str


@dataclass(frozen=True)
class Row:
    state: object
    question: Mapping[str, object]
    label: Label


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


def interleave(rows: list[Row], shares: Mapping[Label, int] | None = None) -> list[Row]:
    """Shuffle each label's rows and spread them evenly, so every stretch has the same mix.

    `shares` gives each label's relative share, in place of the one that it has among the rows.
    """
    by_label: defaultdict[Label, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: draw("shuffle", row.state)):
        by_label[row.label].append(row)
    placed = [
        ((rank + draw("place", row.state)) / (shares[label] if shares else len(group)), row)
        for label, group in by_label.items()
        for rank, row in enumerate(group)
    ]
    return [row for _, row in sorted(placed, key=lambda pair: pair[0])]


def deal(rows: list[Row], splits: Iterable[str] = SPLITS) -> Splits:
    """Give each split its number of rows, from the first on."""
    dealt, start = {}, 0
    for split in splits:
        dealt[split] = rows[start : start + SPLITS[split]]
        start += SPLITS[split]
    return dealt
