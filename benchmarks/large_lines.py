"""Measure the time and memory of one very large line, within the limits and past them. Linux only.

The memory is that beyond a short line's. `validate` runs with its memory capped at 300 MiB.
"""

import resource
import subprocess
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial

from jet_client import noul

from .results import Measured, Results
from .runner import Runner, cost_of
from .tables import Table, joined, machines

_MOST_SECONDS, _MOST_MIB, _MOST_TIMES_THE_LINE = 2, 300, 10
# The first fits the limit on text, the second only the limit on a line, and the third neither.
_SIZES_MIB = [3, 31, 64]
_REQUEST = '{"questions": {"q": {"type": "noul", "instructions": "Is it late?"}}, "state": '
#: A file's name, the line's start, the item that is repeated with its number for #, and the end.
_SHAPES = {
    "request of words": ("request.jsonl", _REQUEST + '"', "late order ", '"}'),
    "request of numbers": ("request.jsonl", _REQUEST + "[", "1,", "1]}"),
    "row of numbers": ("rows.jsonl", "[", "1,", "1]"),
    "row of objects": ("rows.jsonl", "[", '{"a":{}},', "1]"),
    "row of fields": ("rows.jsonl", "{", '"#":1,', '"z":1}'),
    "quoted cell": ("rows.csv", 'id,text\n1,"', 'late, "" ', '"'),
    "row of cells": ("rows.csv", "id,text\n", "a,", "a"),
    "line of words": ("rows.txt", "", "late order ", ""),
    "line of one word": ("rows.txt", "", "abcdefgh", ""),
}


def _cost(jet: Runner, verb: str, shape: str, size: int) -> tuple[float, float]:
    name, start, item, end = _SHAPES[shape]
    # The line is never whole here, because a child's peak starts from its parent's.
    with (jet.folder / name).open("w") as file:
        written, number = file.write(start), 0
        while written < size:
            written += file.write("".join(item.replace("#", str(number + n)) for n in range(4)))
            number += 4
        file.write(end + "\n")
    words = ["--input", jet.folder / name]
    if not name.startswith("request"):
        words += ["--questions", jet.write("questions", [{"q": noul("Is it late?")}])]
    cap = partial(resource.setrlimit, resource.RLIMIT_DATA, (_MOST_MIB << 20, _MOST_MIB << 20))
    options = {"stderr": subprocess.DEVNULL, "preexec_fn": cap if verb == "validate" else None}
    return cost_of(jet.command(verb, *words), (0, 1), **options)[:2]


def arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(model="smollm2-135m")


def measure(args: Namespace, jet: Runner) -> Measured:
    for verb in ("validate", "judge"):
        _, base = _cost(jet, verb, "line of words", 1)
        for size in _SIZES_MIB[: 1 if args.smoke else None]:
            for shape in _SHAPES:
                seconds, peak = _cost(jet, verb, shape, size << 20)
                figures = {"seconds": round(seconds, 2), "mib": round(peak - base)}
                yield {"command": verb, "size": size, "shape": shape}, figures


def problems(results: Results) -> Iterator[str]:
    for it in results.load("large-lines"):
        is_past_a_limit = it["size"] > _SIZES_MIB[0]
        most_mib = _MOST_MIB if is_past_a_limit else _MOST_TIMES_THE_LINE * it["size"]
        if it["mib"] > most_mib or (is_past_a_limit and it["seconds"] > _MOST_SECONDS):
            yield f"a line is too slow or too large: {it}"


def tables(results: Results) -> dict[str, Table]:
    records, rows = results.load("large-lines"), []
    for it in records:
        alike = results.load("large-lines", command=it["command"], size=it["size"])
        worst = f"{max(a['seconds'] for a in alike):.1f} s, {max(a['mib'] for a in alike)} MiB"
        rows.append({machines(records): f"`jet {it['command']}`", f"{it['size']} MiB": worst})
    return {"large-lines": joined(rows, machines(records))}
