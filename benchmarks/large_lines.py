"""Measure the time and memory that one very large line takes, within the limits and past them.

Writes results/large_lines.json and the table in docs/requests.md. Linux only.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.reporting import RESULTS, ROOT, hardware, table, update_page, write_json

MODEL = "smollm2-135m"
RESULT = RESULTS / "large_lines.json"
MIB = 1 << 20
MOST_SECONDS, MOST_MIB, MOST_TIMES_THE_LINE = 2, 300, 10
QUESTIONS = '{"q": {"type": "noul", "instructions": "Is it late?"}}'
REQUEST = f'{{"questions": {QUESTIONS}, "state": '


@dataclass(frozen=True)
class Shape:
    """A line is `start`, then item after item, then `end`."""

    file: str
    start: str
    item: Callable[[int], str]
    end: str

    def write(self, folder: Path, size: int) -> list[str]:
        """Return the flags that read the line. It is never whole here, as a child's peak starts
        from its parent's."""
        with (folder / self.file).open("w") as file:
            written, number = file.write(self.start), 0
            while written < size:
                written += file.write("".join(map(self.item, range(number, number + 4))))
                number += 4
            file.write(self.end + "\n")
        (folder / "questions.json").write_text(QUESTIONS)
        questions = [] if self.file.startswith("request") else ["--questions", "questions.json"]
        return ["--input", self.file, *questions]


SHAPES = {
    "request of words": Shape("request.jsonl", REQUEST + '"', lambda _: "late order ", '"}'),
    "request of numbers": Shape("request.jsonl", REQUEST + "[", lambda _: "1,", "1]}"),
    "row of numbers": Shape("rows.jsonl", "[", lambda _: "1,", "1]"),
    "row of objects": Shape("rows.jsonl", "[", lambda _: '{"a":{}},', "1]"),
    "row of fields": Shape("rows.jsonl", "{", lambda number: f'"{number}":1,', '"z":1}'),
    "quoted cell": Shape("rows.csv", 'id,text\n1,"', lambda _: 'late, "" ', '"'),
    "row of cells": Shape("rows.csv", "id,text\n", lambda _: "a,", "a"),
    "line of words": Shape("rows.txt", "", lambda _: "late order ", ""),
    "line of one word": Shape("rows.txt", "", lambda _: "abcdefgh", ""),
}
# The first fits the limit on text, the second only the limit on a line, and the third neither.
SIZES_MIB = [3, 31, 64]


def run(command: list[str], folder: Path, *, is_capped: bool) -> tuple[float, float]:
    """Return the seconds and the peak MiB."""

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MIB * MIB, MOST_MIB * MIB))

    started, quiet = time.perf_counter(), subprocess.DEVNULL
    child = subprocess.Popen(
        command, cwd=folder, stdout=quiet, stderr=quiet, preexec_fn=cap if is_capped else None
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1):
        sys.exit(f"{command} ended with status {child.returncode}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def measure(jet: str, folder: Path) -> list[dict[str, Any]]:
    commands = {"validate": [jet, "validate"], "judge": [jet, "judge", "--model", MODEL]}
    runs = []
    for name, command in commands.items():
        is_capped = name == "validate"
        small = SHAPES["line of words"].write(folder, 1)
        _, base = run(command + small, folder, is_capped=is_capped)
        for size in SIZES_MIB:
            for shape_name, shape in SHAPES.items():
                flags = shape.write(folder, size * MIB)
                seconds, peak = run(command + flags, folder, is_capped=is_capped)
                figures = {"seconds": round(seconds, 2), "mib": round(peak - base)}
                runs.append({"command": name, "size": size, "shape": shape_name, **figures})
    return runs


def describe(results: dict[str, Any]) -> str:
    def worst(command: str, size: int) -> str:
        runs = [it for it in results["runs"] if (it["command"], it["size"]) == (command, size)]
        return f"{max(it['seconds'] for it in runs):.1f} s, {max(it['mib'] for it in runs)} MiB"

    rows = [(f"{size} MiB", worst("validate", size), worst("judge", size)) for size in SIZES_MIB]
    return table([f"line ({results['hardware']})", "`validate`", f"`judge`, `{MODEL}`"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jet", type=Path, default=ROOT / "target/release/jet")
    parser.add_argument("--check", action="store_true", help="only compare the docs and results")
    args = parser.parse_args()
    if not args.check:
        with tempfile.TemporaryDirectory() as folder:
            runs = measure(str(args.jet.resolve()), Path(folder))
        write_json(RESULT, {"hardware": hardware(), "runs": runs})
    results = json.loads(RESULT.read_text())
    update_page(ROOT / "docs/requests.md", {"large-lines": describe(results)}, check=args.check)

    for it in results["runs"]:
        is_past_a_limit = it["size"] > SIZES_MIB[0]
        most_mib = MOST_MIB if is_past_a_limit else MOST_TIMES_THE_LINE * it["size"]
        if it["mib"] > most_mib or (is_past_a_limit and it["seconds"] > MOST_SECONDS):
            sys.exit(f"too slow or too large: {it}")


if __name__ == "__main__":
    main()
