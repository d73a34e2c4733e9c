"""A frame as a CSV file, which the program then reads as it does any table."""

import csv
import json
import re
from bisect import bisect_right
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from . import _images
from ._values import plain

Columns = Mapping[Hashable, Sequence[Any]]

_FORMAT = ["--delimiter=,", "--quotes=doubled", "--header-line=1", "--input-encoding=utf-8"]
_ARGUMENTS = {
    "--state-columns": "columns=",
    "--label-column": "labels=",
    "--image-column": "images=",
    "--group-by": "group_by=",
}


def cell(value: object) -> str:
    """Return the text that Jet would read for this value in Parquet."""
    match value := plain(value, _as_text):
        case None:
            return ""
        case str():
            return value
        case float() if value.is_integer() and abs(value) <= 2**53:
            return str(int(value))
        case float():
            notation = "f" if 1e-9 <= abs(value) < 1e15 else "e"
            return format(Decimal(f"{value:.15g}"), notation).replace("+", "")
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _as_text(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def unused(name: str, taken: Collection[Hashable]) -> str:
    """Keep a new column apart from the others, as Jet does."""
    return unused(f"jet_{name}", taken) if name in taken else name


def matching(columns: Iterable[Hashable], names: Iterable[Hashable]) -> list[Hashable]:
    """Return the columns that Jet would take for any of these names."""

    def folded(name: Hashable) -> str:
        return re.sub(r"[\s-]", "_", str(name).strip().lower())

    wanted = set(map(folded, names))
    return [column for column in columns if folded(column) in wanted]


class Table:
    """Each row's id is its position, so an answer finds its row whatever else fails."""

    def __init__(
        self, folder: Path, columns: Columns, shown: Sequence[Hashable], images: Sequence[Hashable]
    ) -> None:
        """With nothing `shown`, Jet chooses. Columns that plainly hold images join `images`."""
        self.path = folder / "frame.csv"
        self.length = len(next(iter(columns.values()), ()))
        #: Why each row that is left out of the file could not be written.
        self.errors: dict[int, str] = {}
        self.images = [
            name
            for name, values in columns.items()
            if name in images or any(map(_images.is_image, values))
        ]
        self.shown = [name for name in shown if name not in self.images]
        # Jet would hide the frame's own ids, so these can take their place.
        self._id = unused("request_id", shown)
        columns = {name: values for name, values in columns.items() if name != self._id}
        self.header = [self._id, *columns]
        self._first_lines: list[int] = []
        self._write(columns)

    def _write(self, columns: Columns) -> None:
        with self.path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer, line = csv.writer(file, quoting=csv.QUOTE_ALL), 1

            def write(texts: Iterable[str]) -> int:
                cells = [text.replace("\r\n", "\n").replace("\r", "\n") for text in texts]
                writer.writerow(cells)
                return 1 + sum(text.count("\n") for text in cells)

            line += write(map(str, self.header))
            for position, values in enumerate(zip(*columns.values(), strict=True)):
                self._first_lines.append(line)
                try:
                    cells = list(map(self._cell, columns, values))
                # A cell may be any object, such as a damaged picture that is decoded only now.
                except Exception as error:
                    self.errors[position] = f"invalid_request: {error}"
                else:
                    line += write([str(position), *cells])

    def _cell(self, name: Hashable, value: object) -> str:
        if name in self.images:
            return json.dumps(_images.entries(value, self.path.parent))
        return cell(value)

    def name(self, column: Hashable) -> str:
        """Return what a flag calls a column: its name, or its number if a flag cannot hold that."""
        text = str(column)
        is_plain = text == text.strip() and re.fullmatch(r"[^,=\r\n]+", text)
        return text if is_plain else f"0{self.header.index(column) + 1}"

    def flags(self) -> list[str]:
        """Return those that have Jet read it."""
        flags = [f"--input={self.path}", f"--id-column={self._id}", *_FORMAT]
        flags += [f"--state-columns={self.name(column)}" for column in self.shown]
        return flags + [f"--image-column={self.name(column)}" for column in self.images]

    def reworded(self, message: str) -> str:
        """Put a message of Jet's about the file in terms of the frame."""

        def row(found: re.Match[str]) -> str:
            return f"{found[1]}row {max(bisect_right(self._first_lines, int(found[2])) - 1, 0)}"

        message = re.sub(
            r"(^|: |, |\(|Left out )line (\d+)", row, message.replace(str(self.path), "the frame")
        )
        message = re.sub(r' \(row \d+(, ".*")?\)$', "", message)
        for flag, argument in _ARGUMENTS.items():
            message = message.replace(flag, argument)
        return message

    def placed(self, report: Any) -> Any:
        """Have each row that a report quotes give its position as `row`."""
        match report:
            case {"line": int(), "request_id": str(position), **rest}:
                return rest | {"row": int(position)}
            case dict():
                return {key: self.placed(item) for key, item in report.items()}
            case list():
                return [self.placed(item) for item in report]
        return report
