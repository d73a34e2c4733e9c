"""The report's table of the Doom demo."""

from pathlib import Path

from examples.doom import report
from paper import latex


def files(results: Path) -> dict[str, str]:
    """Return the generated files' contents by name."""
    header, *rows = report.rows(results)
    caption = f"Doom in real time, in {header[0]}, with standard errors."
    return {"doom-table": latex.table(caption, "lcc", ["", *header[1:]], [rows])}
