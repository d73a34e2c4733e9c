"""From a classifier's options and labels to its classes and its question."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy
from numpy.typing import NDArray

from ._table import cell
from ._wire import choice, noul

Options = Sequence[Hashable] | Mapping[Any, object] | None

_YES, _NO = {"true", "t", "yes", "y", "1"}, {"false", "f", "no", "n", "0", "-1"}


@dataclass(frozen=True)
class Classes:
    #: Sorted, as scikit-learn's scorers expect.
    values: NDArray[Any]
    #: What Jet calls each.
    keys: list[str]
    question: dict[str, object]

    @classmethod
    def of(cls, text: str, options: Options, labels: Sequence[Any]) -> Self:
        if not isinstance(text, str) or isinstance(options, str):
            raise TypeError("the question must be a text, and any options a list of classes")
        named = list(options) if options is not None else list(labels) or [False, True]
        values = _sorted(named)
        keys = [cell(it) for it in values]
        words = [key.lower() for key in keys]
        if (
            len(keys) == 2
            and _YES & {*words}
            and _NO & {*words}
            and not isinstance(options, Mapping)
        ):
            keys, question = [cell(word in _YES) for word in words], noul(text)
        elif isinstance(options, Mapping):
            question = choice(text, {cell(it): meaning for it, meaning in options.items()})
        else:
            question = choice(text, keys if options is None else map(cell, options))
        if unknown := set(labels) - set(named):
            # `cross_val_predict` and the ensembles number the sorted labels before they fit.
            are_numbered = isinstance(named[0], str) and unknown <= set(range(len(named)))
            if not (are_numbered and named == values.tolist()):
                advice = "; if they number the options, sort those" if are_numbered else ""
                raise ValueError(f"the labels {unknown} are not among the options{advice}")
            values = numpy.arange(len(named))
        return cls(values, keys, question)


def _sorted(named: list[Any]) -> NDArray[Any]:
    if len({isinstance(it, str) for it in named}) > 1:
        raise ValueError("the classes mix texts and numbers")
    values = numpy.unique(named)
    if values.dtype.kind == "f" and (values % 1).any():
        raise ValueError("the labels are continuous, and a classifier needs classes")
    if len(values) < 2:
        raise ValueError(f"a classifier needs two classes, but there is only {values.tolist()}")
    return values
