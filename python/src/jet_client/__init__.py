"""Ask a local `jet` process for decisions."""

from ._client import Jet
from ._errors import JetError, ProcessError, RequestError, StartError
from ._process import find_binary
from ._wire import (
    Answer,
    ChoiceAnswer,
    NoulAnswer,
    Request,
    Response,
    ScoreAnswer,
    TagsAnswer,
    Usage,
    choice,
    image,
    noul,
    score,
    tags,
    weights,
)

__all__ = [
    "Answer",
    "ChoiceAnswer",
    "Jet",
    "JetError",
    "NoulAnswer",
    "ProcessError",
    "Request",
    "RequestError",
    "Response",
    "ScoreAnswer",
    "StartError",
    "TagsAnswer",
    "Usage",
    "choice",
    "find_binary",
    "image",
    "noul",
    "score",
    "tags",
    "weights",
]
