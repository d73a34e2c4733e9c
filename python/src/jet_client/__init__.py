"""Ask a local `jet` process for decisions."""

from typing import TYPE_CHECKING

from ._client import Jet
from ._errors import JetError, ProcessError, RequestError, StartError
from ._learned import Learned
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

if TYPE_CHECKING:
    from ._classifier import JetClassifier

__all__ = [
    "Answer",
    "ChoiceAnswer",
    "Jet",
    "JetClassifier",
    "JetError",
    "Learned",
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


def __getattr__(name: str) -> object:
    # Importing scikit-learn takes a second, which a hook should not pay.
    if name == "JetClassifier":
        from ._classifier import JetClassifier

        return JetClassifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
