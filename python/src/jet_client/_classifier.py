"""Jet as a classifier of scikit-learn's."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self

import numpy
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import column_or_1d

from ._classes import Classes, Options
from ._errors import RequestError
from ._frames import columns_of, is_frame
from ._learned import Learned
from ._methods import Questions
from ._process import Program
from ._table import Columns, cell, unused
from ._wire import weights
from ._workflows import Job, job_on, json_lines

#: `jet learn` refuses fewer.
_FEWEST_LABELS = 10


class JetClassifier(ClassifierMixin, BaseEstimator):
    """Answers one question about each text, image or row of a frame.

    With labels, `fit` is `jet learn`. With none, the classifier is zero-shot.

    The classes are the `options`, which may have descriptions, or else the labels. With neither,
    they are False and True. The other parameters are those of `Jet`. After `fit`, `learned_` has
    the profile and the report, or is None if nothing was learned.
    """

    def __init__(
        self,
        question: str,
        options: Options = None,
        *,
        model: str | os.PathLike[str] | None = None,
        flags: Sequence[str] = (),
        binary: str | os.PathLike[str] | None = None,
        progress: bool = True,
    ) -> None:
        self.question = question
        self.options = options
        self.model = model
        self.flags = flags
        self.binary = binary
        self.progress = progress

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Learn from the rows that have a label. A missing value or an empty text is no label."""
        given = [] if y is None else column_or_1d(numpy.asarray(y, object), warn=True)
        labels = [label if cell(label).strip() else None for label in given]
        known = [label for label in labels if label is not None]
        classes, learned = Classes.of(self.question, self.options, known), None
        columns = _columns(X) if labels else {}
        if labels and len(labels) != (rows := len(next(iter(columns.values())))):
            raise ValueError(f"X has {rows} rows, but y has {len(labels)} labels")
        if len(known) >= _FEWEST_LABELS:
            keys, name = dict(zip(classes.values, classes.keys, strict=True)), unused("y", columns)
            labelled: Columns = {name: [keys.get(label) for label in labels]}
            with self._job(columns, labelled, {"q": classes.question}, None) as job:
                learned = job.learn(name)
        elif known:
            warnings.warn(f"with under {_FEWEST_LABELS} labels, it stays zero-shot", stacklevel=2)
        self._classes, self._names = classes, list(columns)
        self.classes_, self.learned_ = classes.values, learned
        return self

    def predict_proba(self, X: Any) -> NDArray[numpy.float64]:
        """Return each row's probabilities for the sorted classes, or raise `RequestError`."""
        classes, learned = self._known_classes(), getattr(self, "learned_", None)
        columns = self._as_fitted(X) if learned else _columns(X)
        # Given as a text, a question that wants another answer than yes or no is refused.
        is_plain = learned is None and classes.question["type"] == "noul"
        asked: Questions = self.question if is_plain else {"q": classes.question}
        with self._job(columns, {}, asked, learned) as job:
            for position, error in job.table.errors.items():
                code, _, message = error.partition(": ")
                raise RequestError(code, f"row {position}: {message}", position)
            responses = job.judge("jsonl", json_lines).whole()
        if len(responses) != job.table.length:
            raise ValueError("the flags leave some rows unjudged")
        probabilities = numpy.zeros((len(responses), len(classes.keys)))
        for position, response in enumerate(responses):
            if error := response.get("error"):
                raise RequestError(error["code"], job.table.reworded(error["message"]), position)
            by_key = weights(response["answers"]["q"])
            probabilities[position] = [by_key[key] for key in classes.keys]
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest class."""
        return numpy.asarray(self._known_classes().values[self.predict_proba(X).argmax(axis=1)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.target_tags.required, tags.requires_fit = False, self.options is None
        return tags

    def _known_classes(self) -> Classes:
        if hasattr(self, "classes_"):
            return self._classes
        if self.options is None:
            raise NotFittedError("give options, or call fit; for yes or no, fit needs no labels")
        return Classes.of(self.question, self.options, [])

    def _as_fitted(self, X: Any) -> Columns:
        """An array's columns, or a lone one, stand for those that it was fitted on."""
        columns, names = _columns(X), self._names
        if len(columns) == len(names) and (len(names) == 1 or not is_frame(X)):
            return dict(zip(names, columns.values(), strict=True))
        if set(columns) != set(names):
            raise ValueError(f"X has the columns {list(columns)}, but it was fitted on {names}")
        return columns

    def _job(
        self, columns: Columns, labels: Columns, asked: Questions, learned: Learned | None
    ) -> AbstractContextManager[Job]:
        paths = [
            name for name, it in columns.items() if any(isinstance(x, os.PathLike) for x in it)
        ]
        return job_on(
            Program.of(self.binary, self.model, self.flags),
            {**columns, **labels},
            asked,
            shown=list(columns),
            images=paths,
            profile=learned,
            progress=self.progress,
        )


def _columns(X: Any) -> Columns:
    if is_frame(X):
        return columns_of(X, [])
    if isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable) or hasattr(X, "nnz"):
        raise TypeError(f"X must be a list of texts or images, or a frame, not {type(X).__name__}")
    if isinstance(X, numpy.ndarray) and X.ndim == 2:
        return {f"x{index}": list(column) for index, column in enumerate(X.T)}
    return {"input": X.to_pylist() if hasattr(X, "to_pylist") else list(X)}
