"""Columns out of a pandas, Polars or Arrow frame, and Jet's answers into a copy of it."""

import csv
import re
import warnings
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import IO, Any

import narwhals.stable.v2 as nw
import numpy

from ._table import Columns, matching, unused
from ._workflows import Job

#: The apostrophe that keeps a spreadsheet from running a cell as a formula.
_GUARD = re.compile(r"^'(?=[' ]*(?:[\t\r\n]|\s*[-+=@]))")
_PANDAS_TYPES = {bool: "boolean", float: "float64", str: "string"}
_TYPES = {bool: nw.Boolean(), float: nw.Float64(), str: nw.String()}
_ANSWER_TYPES: dict[str, type] = {"noul": bool, "score": float}
_OTHER_TYPES: dict[str, type] = {
    "confidence": float,
    "weight": float,
    "check": bool,
    "truncated": bool,
}


def is_frame(value: object) -> bool:
    return nw.dependencies.is_into_dataframe(value)


def columns_of(
    native: Any, wanted: Iterable[Hashable], *, optional: Iterable[Hashable] | None = None
) -> Columns:
    """Return the `wanted` columns, and those of the `optional` that it has, or else all."""
    if not is_frame(native):
        advice = "; call its collect() first" if hasattr(native, "collect") else ""
        raise TypeError(
            f"expected a pandas or Polars frame or an Arrow table, not {type(native)}{advice}"
        )
    frame, wanted = nw.from_native(native, eager_only=True), list(wanted)
    for name in wanted:
        if name not in frame.columns:
            raise ValueError(f"the frame has no column {name!r}, only {frame.columns}")
    if not frame.columns:
        raise ValueError("the frame has no columns")
    named = frame.columns if optional is None else matching(frame.columns, optional)
    kept = [name for name in frame.columns if name in wanted or name in named]
    return {name: _values(frame.get_column(name)) for name in kept}


def _values(series: nw.Series[Any]) -> list[Any]:
    # Widened, 0.1 would reach the model as 0.100000001490116.
    if series.dtype == nw.Float32:
        return list(numpy.asarray(series.to_numpy(), numpy.float32))
    # Pixels, which as lists would be no image.
    if isinstance(series.dtype, nw.Array) and len(series.dtype.shape) > 1:
        return list(series.to_numpy())
    return series.to_list()


def judge(native: Any, job: Job, kinds: Sequence[str]) -> Any:
    """Return a copy of the frame with the answers to questions of these kinds."""
    table, names = job.table, list[str]()

    def read(text: IO[str]) -> Iterator[tuple[int, list[str]]]:
        # Each row comes back with its cells, which may be whole documents.
        csv.field_size_limit(2**31 - 1)
        reader, width = csv.reader(text), len(table.header)
        names.extend(next(reader, [])[width:])
        # Rows come in order, so one that was too long to be read still has its place.
        positions = (it for it in range(table.length) if it not in table.errors)
        for position, row in zip(positions, reader, strict=False):
            if len(row) == width + len(names):
                yield int(row[0] or position), row[width:]

    output = job.judge("csv", read)
    if not names or (isinstance(output.failure, Exception) and not output.records):
        output.whole()
    unfinished = "cancelled: interrupted" if output.failure else "cancelled: it was not judged"
    if isinstance(output.failure, Exception):
        unfinished = f"cancelled: {output.failure}"
    answered = dict(output.records)
    blank = [""] * (len(names) - 1)
    rows = [
        answered.get(n) or [*blank, table.errors.get(n, unfinished)] for n in range(table.length)
    ]
    for row in rows:
        row[-1] = table.reworded(row[-1])
    if errors := [row[-1] for row in rows if row[-1]]:
        first = unfinished if output.failure else errors[0]
        warnings.warn(f"{len(errors)} of {len(rows)} rows have no answer ({first})", stacklevel=3)
    return _with_columns(native, names, rows, kinds)


def _with_columns(
    native: Any, names: list[str], rows: list[list[str]], kinds: Sequence[str]
) -> Any:
    frame, kinds_left, added = nw.from_native(native, eager_only=True), iter(kinds), {}
    # Among columns of several levels, a name stands for all that are below it.
    taken = [it[0] if isinstance(it, tuple) else it for it in frame.columns]
    for index, name in enumerate(names):
        question = next(kinds_left) if name.endswith("_answer") else ""
        kind = _ANSWER_TYPES.get(question) or _OTHER_TYPES.get(name.rpartition("_")[2], str)
        # An empty `check` is false, and a row that is answered may have no tags.
        is_value = [
            row[index] or name.endswith("check") or (question == "tags" and not row[-1])
            for row in rows
        ]
        values = [
            _typed(row[index], kind) if it else None for row, it in zip(rows, is_value, strict=True)
        ]
        added[unused(_GUARD.sub("", name), taken)] = values, kind
    if not frame.implementation.is_pandas_like():
        new = partial(nw.new_series, backend=frame.implementation)
        columns = (new(name, values, _TYPES[kind]) for name, (values, kind) in added.items())
        return frame.with_columns(columns).to_native()
    # narwhals would flatten columns of several levels, and has no booleans that can be missing.
    copy, array = native.copy(), nw.get_native_namespace(frame).array
    lower_levels = [""] * (copy.columns.nlevels - 1)
    for name, (values, kind) in added.items():
        key = (name, *lower_levels) if lower_levels else name
        copy[key] = array(values, dtype=_PANDAS_TYPES[kind])
    return copy


def _typed(text: str, kind: type) -> object:
    return text == "true" if kind is bool else kind(_GUARD.sub("", text))
