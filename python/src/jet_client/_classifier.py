"""Jet as a classifier of scikit-learn's."""

import os
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self

import numpy
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import column_or_1d

from ._errors import RequestError
from ._frames import columns_of, is_frame
from ._learned import Learned
from ._methods import Questions
from ._process import Program
from ._table import Columns, cell, unused
from ._values import plain
from ._wire import choice, noul, weights
from ._workflows import Job, job_on, json_lines

#: `jet learn` refuses fewer.
_FEWEST_LABELS = 10
_YES, _NO = {"true", "1", "yes"}, {"false", "0", "no"}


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
        options: Sequence[Hashable] | Mapping[Any, object] | None = None,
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
        """Learn from the rows that have a label. A missing value is no label."""
        labels = [] if y is None else list(column_or_1d(numpy.asarray(y, object), warn=True))
        known = [label for label in labels if plain(label) is not None]
        classes, learned = self._classes(known), None
        columns = _columns(X) if labels else {}
        if labels and len(labels) != (rows := len(next(iter(columns.values())))):
            raise ValueError(f"X has {rows} rows, but y has {len(labels)} labels")
        if len(known) >= _FEWEST_LABELS:
            name, keys = (
                unused("label", columns),
                dict(zip(classes, self._keys(classes), strict=True)),
            )
            labelled = {
                **columns,
                name: [keys.get(it) if plain(it) is not None else None for it in labels],
            }
            with self._job(labelled, list(columns), {"q": self._question(classes)}, None) as job:
                learned = job.learn(name)
        elif known:
            message = (
                f"learning takes {_FEWEST_LABELS} labels, so with {len(known)} it is zero-shot"
            )
            warnings.warn(message, stacklevel=2)
        self.classes_, self.learned_ = classes, learned
        return self

    def predict_proba(self, X: Any) -> NDArray[numpy.float64]:
        """Return each row's probabilities in the order of `classes_`, or raise `RequestError`."""
        classes, columns = self._fitted_classes(), _columns(X)
        learned, question = getattr(self, "learned_", None), self._question(classes)
        # Given as a text, a question that wants another answer than yes or no is refused.
        is_plain = learned is None and question["type"] == "noul"
        asked: Questions = self.question if is_plain else {"q": question}
        with self._job(columns, list(columns), asked, learned) as job:
            for position, error in job.table.errors.items():
                code, _, message = error.partition(": ")
                raise RequestError(code, f"row {position}: {message}", position)
            responses = job.judge("jsonl", json_lines).whole()
        for position, response in enumerate(responses):
            if error := response.get("error"):
                raise RequestError(error["code"], job.table.reworded(error["message"]), position)
        keys, each = self._keys(classes), (weights(it["answers"]["q"]) for it in responses)
        return numpy.array([[it[key] for key in keys] for it in each]).reshape(
            job.table.length, len(keys)
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest class."""
        return numpy.asarray(self._fitted_classes()[self.predict_proba(X).argmax(axis=1)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        tags.target_tags.required, tags.requires_fit = False, self.options is None
        return tags

    def _classes(self, labels: list[Any]) -> NDArray[Any]:
        if isinstance(self.options, str):
            raise TypeError("options must be a list of classes, not one string")
        named = list(self.options) if self.options is not None else labels or [False, True]
        if unknown := set(labels) - set(named):
            raise ValueError(f"the labels {sorted(unknown, key=str)} are not among the options")
        classes = numpy.unique(named)
        if classes.dtype.kind == "f" and (classes % 1).any():
            raise ValueError("the labels are continuous, and a classifier needs classes")
        if len(classes) < 2:
            raise ValueError(
                f"a classifier needs two classes, but there is only {classes.tolist()}"
            )
        return classes

    def _fitted_classes(self) -> NDArray[Any]:
        if not hasattr(self, "classes_") and self.options is None:
            raise NotFittedError("give options, or call fit; for yes or no, fit needs no labels")
        return self.classes_ if hasattr(self, "classes_") else self._classes([])

    def _is_yes_or_no(self, classes: NDArray[Any]) -> bool:
        words = {cell(it).lower() for it in classes}
        is_pair = len(classes) == 2 and bool(words & _YES) and bool(words & _NO)
        return is_pair and not isinstance(self.options, Mapping)

    def _keys(self, classes: NDArray[Any]) -> list[str]:
        """Return what Jet calls each class."""
        if self._is_yes_or_no(classes):
            return [cell(cell(it).lower() in _YES) for it in classes]
        return [cell(it) for it in classes]

    def _question(self, classes: NDArray[Any]) -> dict[str, object]:
        if self._is_yes_or_no(classes):
            return noul(self.question)
        if isinstance(self.options, Mapping):
            return choice(self.question, {cell(it): text for it, text in self.options.items()})
        return choice(self.question, map(cell, classes if self.options is None else self.options))

    def _job(
        self, columns: Columns, shown: list[Hashable], asked: Questions, learned: Learned | None
    ) -> AbstractContextManager[Job]:
        program = Program.of(self.binary, self.model, self.flags)
        return job_on(program, columns, asked, shown=shown, profile=learned, progress=self.progress)


def _columns(X: Any) -> Columns:
    if is_frame(X):
        return columns_of(X, [])
    if isinstance(X, str | bytes | Mapping) or not isinstance(X, Iterable) or hasattr(X, "nnz"):
        raise TypeError(f"X must be a list of texts or images, or a frame, not {type(X).__name__}")
    if isinstance(X, numpy.ndarray) and X.ndim == 2:
        return {f"x{index}": list(column) for index, column in enumerate(X.T)}
    return {"input": X.to_pylist() if hasattr(X, "to_pylist") else list(X)}
