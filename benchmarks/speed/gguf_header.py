"""Reads the header of a GGUF file."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

# The formats of GGUF's numbers, by their type codes.
_NUMBERS = dict(zip([0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12], "BbHhIif?Qqd", strict=True))
_U32, _TEXT, _U64 = 4, 8, 10


@dataclass(frozen=True)
class Header:
    """A model's settings, and its tensors' sizes with the length of a row first."""

    metadata: dict[str, Any]
    tensors: dict[str, list[int]]


def _read(file: BinaryIO, kind: int) -> Any:
    if code := _NUMBERS.get(kind):
        return struct.unpack(f"<{code}", file.read(struct.calcsize(code)))[0]
    if kind == _TEXT:
        return file.read(_read(file, _U64)).decode(errors="replace")
    item_kind = _read(file, _U32)
    return [_read(file, item_kind) for _ in range(_read(file, _U64))]


def read_header(path: Path) -> Header:
    """Read a file that Jet has loaded, and so is sound."""
    with path.open("rb") as file:
        _magic, _version, tensor_count, key_count = struct.unpack("<4sIQQ", file.read(24))
        metadata = {_read(file, _TEXT): _read(file, _read(file, _U32)) for _ in range(key_count)}
        tensors = {}
        for _ in range(tensor_count):
            name = _read(file, _TEXT)
            tensors[name] = [_read(file, _U64) for _ in range(_read(file, _U32))]
            _type, _offset = _read(file, _U32), _read(file, _U64)
    return Header(metadata, tensors)
