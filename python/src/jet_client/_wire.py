"""The shapes of requests and responses, and builders for the parts of a request."""

import base64
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

Request = Mapping[str, object]


class _Additions(TypedDict):
    x_span: NotRequired[list[int]]
    x_explain: NotRequired[dict[str, Any]]


class NoulAnswer(_Additions):
    """The probability of "yes"."""

    type: Literal["noul"]
    noul: float


class ChoiceAnswer(_Additions):
    """The winning option, and the probability of each."""

    type: Literal["choice"]
    choice: str
    probabilities: dict[str, float]
    confidence: float


class ScoreAnswer(_Additions):
    """The expected level, counted from zero, and the probability of each."""

    type: Literal["score"]
    score: float
    legend: dict[str, Any]
    probabilities: dict[str, float]
    confidence: float


class TagsAnswer(_Additions):
    """The tags that apply, and the probability of each, which does not depend on the others."""

    type: Literal["tags"]
    tags: list[str]
    probabilities: dict[str, float]
    x_spans: NotRequired[dict[str, list[int]]]


Answer = NoulAnswer | ChoiceAnswer | ScoreAnswer | TagsAnswer


class Usage(TypedDict):
    """Token counts. The last two come with images."""

    input_tokens: int
    output_tokens: int
    text_input_tokens: NotRequired[int]
    image_input_tokens: NotRequired[int]


class Response(TypedDict):
    """The answers to one request, by question id."""

    request_id: NotRequired[str | float]
    model: str
    answers: dict[str, Answer]
    usage: Usage
    x_span_field: NotRequired[str]
    x_answered_by: NotRequired[str]
    x_truncated: NotRequired[bool]
    x_explain: NotRequired[dict[str, Any]]


def noul(instructions: str) -> dict[str, object]:
    """Build a yes-or-no question."""
    return {"type": "noul", "instructions": instructions}


def choice(instructions: str, options: Mapping[str, object] | Iterable[str]) -> dict[str, object]:
    """Build a choice between keys, or between keys with descriptions."""
    return {"type": "choice", "instructions": instructions, "criteria": _by_key(options)}


def tags(instructions: str, options: Mapping[str, object] | Iterable[str]) -> dict[str, object]:
    """Build a question to which any number of keys, or of keys with descriptions, may apply."""
    return {"type": "tags", "instructions": instructions, "criteria": _by_key(options)}


def score(instructions: str, levels: Iterable[str]) -> dict[str, object]:
    """Build a question about a scale, lowest level first."""
    return {"type": "score", "instructions": instructions, "criteria": _listed(levels, "levels")}


def image(source: bytes | str | os.PathLike[str], image_id: str | None = None) -> dict[str, object]:
    """Build an entry of `images` from the bytes or the path of an image file."""
    data = source if isinstance(source, bytes) else Path(source).read_bytes()
    encoded = base64.b64encode(data).decode("ascii")
    entry: dict[str, object] = {"source": {"type": "base64", "data": encoded}}
    if image_id is not None:
        entry["id"] = image_id
    return entry


def weights(answer: Answer) -> dict[str, float]:
    """Return the probability of each candidate, for an answer of any type."""
    if answer["type"] == "noul":
        return {"true": answer["noul"], "false": 1 - answer["noul"]}
    return answer["probabilities"]


def _by_key(options: Mapping[str, object] | Iterable[str]) -> dict[str, object]:
    if isinstance(options, Mapping):
        return dict(options)
    keys = _listed(options, "options")
    if len(set(keys)) < len(keys):
        raise ValueError(f"an option is given twice in {keys}")
    return dict.fromkeys(keys)


def _listed(items: Iterable[str], name: str) -> list[str]:
    if isinstance(items, str):
        raise TypeError(f"{name} must be a list of strings, not one string")
    return list(items)
