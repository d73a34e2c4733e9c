"""Saved results: a file for each benchmark, with a JSON record on each line."""

import json
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent

Json = dict[str, Any]
#: What was measured, which tells a record from the others of its file, and the figures.
Measured = Iterator[tuple[Json, Json]]


def hardware() -> str:
    """Describe this machine in one line."""
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    named = re.search(r"^model name\s*: (.+)$", text, re.MULTILINE)
    processor = named[1] if named else platform.processor() or platform.machine()
    extensions = [name for name in ("avx2", "avx512f") if re.search(rf"\b{name}\b", text)]
    parts = [processor, f"{os.cpu_count()} cores", *map(str.upper, extensions), platform.system()]
    return ", ".join(parts)


def replace_file(path: Path, text: str) -> None:
    """Replace a file whole, so that an interrupted run leaves the old one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


class Results:
    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder)

    def load(self, name: str, **fields: object) -> list[Json]:
        """Return a benchmark's records that have these fields."""
        path = self._folder / f"{name}.jsonl"
        records = map(json.loads, path.read_bytes().splitlines() if path.exists() else [])
        return [it for it in records if fields.items() <= it.items()]

    def save(self, name: str, key: Json, figures: Json) -> None:
        """Add a record, or put it in the place of the one with its key."""
        records = self.load(name)
        place = next((n for n, it in enumerate(records) if key.items() <= it.items()), len(records))
        records[place : place + 1] = [key | figures | {"hardware": hardware()}]
        text = "".join(json.dumps(it) + "\n" for it in records)
        replace_file(self._folder / f"{name}.jsonl", text)


COMMITTED = Results(ROOT / "benchmarks/results")
