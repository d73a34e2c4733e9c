"""What every source of rows is read into: questions with many wordings, and labelled states."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

Json = Any
# Each right answer's share. Answers are "true" and "false", option keys, or level numbers as text.
# Tags hold every tag that applies, each with a share of 1.
Target = dict[str, float]


@dataclass
class Question:
    """One thing to ask, in all its wordings."""

    type: str
    ask: list[str]
    opposite: list[str] = field(default_factory=list)
    yes: str = ""
    no: str = ""
    options: dict[str, str] = field(default_factory=dict)
    levels: list[list[str]] = field(default_factory=list)

    def answers(self) -> list[str]:
        """Return the keys that a target may have."""
        if self.type == "noul":
            return ["true", "false"]
        if self.type == "score":
            return [str(level) for level in range(len(self.levels[0]))]
        return list(self.options)


@dataclass
class Row:
    """A state with its labelled questions."""

    state: Json
    asked: list[tuple[Question, Target]]


@dataclass
class Task:
    """Rows that are trained on or held out together."""

    name: str
    rows: list[Row]


def certain(label: bool | int | str) -> Target:
    """Return the target of a label that is not in doubt."""
    return {str(label).lower() if isinstance(label, bool) else str(label): 1.0}


def choice(ask: list[str], keys: Iterable[str]) -> Question:
    """Return a choice whose options have no descriptions."""
    return Question("choice", ask, options=dict.fromkeys(keys, ""))
