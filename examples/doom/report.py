"""Rewrite the figures in docs/doom.md from the measured results."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from benchmarks.reporting import RESULTS, ROOT, table, update_page

RESULTS_FILES = {"no labels": RESULTS / "doom.json", "learned": RESULTS / "doom-learned.json"}
_RIVALS = {
    "random": "random actions",
    "best_constant_action": "the best constant action",
    "best_spin": "the best steady spin with the trigger held",
}


def _with_error(found: dict[str, float]) -> str:
    return f"{found['mean']:.2f} ± {found['standard_error']:.2f}"


def _column(results: dict[str, Any]) -> dict[str, str]:
    latency = results["latency_seconds"]
    column = {
        "model": f"`{results['model']}`",
        "labelled frames": f"{results['labelled_frames']:,}",
        "episodes": str(len(results["seeds"])),
        "frame to action, median": f"{latency['median']:.2f} s",
        "frame to action, 95th percentile": f"{latency['p95']:.2f} s",
        "reward": _with_error(results["reward"]["jet"]),
    }
    for rival, name in _RIVALS.items():
        column[f"reward of {name}"] = _with_error(results["reward"][rival])
        column[f"lead over {name}"] = _with_error(results["lead"][rival])
    return column


def rows(folder: Path) -> list[list[str]]:
    """Return the table of the results in a folder, its header first."""
    files = [folder / file.name for file in RESULTS_FILES.values()]
    for file in files:
        if not file.exists():
            sys.exit(f"{file} does not exist: run examples/doom/run --evaluate, with --learn too")
    runs = [json.loads(file.read_text()) for file in files]
    setup = "; ".join(sorted({f"`{run['scenario']}` ({run['hardware']})" for run in runs}))
    columns = [_column(run) for run in runs]
    figures = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return [[setup, *RESULTS_FILES], *figures]


def main() -> None:
    """Rewrite or check the page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date")
    check = parser.parse_args().check
    header, *figures = rows(RESULTS)
    update_page(ROOT / "docs" / "doom.md", {"doom-results": table(header, figures)}, check=check)


if __name__ == "__main__":
    main()
