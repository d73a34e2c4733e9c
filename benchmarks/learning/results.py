"""The file of results that the learning benchmarks share."""

import argparse
import json
from pathlib import Path
from typing import Any

from benchmarks.learning.tasks import TASKS
from benchmarks.reporting import DEFAULT_MODEL, RESULTS, ROOT, write_json

RESULTS_FILE = RESULTS / "learning.json"
DRAWS = 5

Json = dict[str, Any]


def read(path: Path) -> Json:
    """By section, then by model or peer."""
    results: Json = json.loads(path.read_bytes()) if path.exists() else {}
    return results


def save(path: Path, section: str, who: str, what: str, figures: object) -> None:
    results = read(path)
    results.setdefault(section, {}).setdefault(who, {})[what] = figures
    write_json(path, results)


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--data", type=Path, help="read DATA/TASK/FILE in place of downloading")
    parser.add_argument("--results", type=Path, default=RESULTS_FILE)
    return parser


def jet_arguments(description: str | None) -> argparse.ArgumentParser:
    parser = arguments(description)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--jet", type=Path, default=ROOT / "target/release/jet")
    parser.add_argument("--work", type=Path, default=ROOT / "target/learning")
    return parser
