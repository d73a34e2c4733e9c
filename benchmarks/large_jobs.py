"""Time --agreement against a full run, and replay its promise and the intervals of jet estimate."""

import json
from pathlib import Path

from .runner import Runner
from .tasks.rows import Row

#: The full run is saved and timed in steps of so many rows, so that it can be interrupted.
_STEP = 500


def _full_run(jet: Runner, name: str, rows: list[Row]) -> tuple[Path, float]:
    """Return the full run's answers, and its seconds without loading."""
    log, stats = jet.folder / f"{name}.timings.jsonl", jet.folder / "stats.json"
    log.touch()
    steps = [json.loads(line) for line in log.read_bytes().splitlines()]
    for end in range(_STEP * (len(steps) + 1), len(rows) + _STEP, _STEP):
        jet.judge(name, map(Row.request, rows), "--limit", end, "--stats", stats)
        steps.append(json.loads(stats.read_bytes()))
        jet.write(f"{name}.timings", steps)
    seconds, timed = (sum(it[field] for it in steps) for field in ("scoring_seconds", "requests"))
    return jet.folder / f"{name}.answers.jsonl", seconds * len(rows) / timed
