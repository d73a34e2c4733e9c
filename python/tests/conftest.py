import csv
import subprocess
from pathlib import Path

import pytest

from jet_client import find_binary

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def labelled():
    """Fifty messages, each with whether it asks for a refund."""
    with (ROOT / "examples/guide/fit.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [row["message"] for row in rows], [row["refund"] in ("true", "yes") for row in rows]


@pytest.fixture(scope="session")
def program():
    """Runs jet on a small model, and returns what it prints."""

    def run(command, *words):
        words = [find_binary(), command, "--model", "smollm2-135m:f16", *map(str, words)]
        done = subprocess.run(words, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        return done.stdout

    return run
