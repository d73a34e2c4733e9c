"""Tables, and their places in a page."""

import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from .results import Json

#: Each row has its cells by their columns' titles, and may lack some.
Table = list[Json]


def joined(rows: Iterable[Json], *titles: str) -> Table:
    """Make one row of all those that agree in these columns."""
    found: dict[object, Json] = {}
    for row in rows:
        found.setdefault(tuple(row[title] for title in titles), {}).update(row)
    return list(found.values())


def machines(records: Iterable[Json]) -> str:
    """Name the processors that these timings come from."""
    return " and ".join(sorted({it["hardware"].removesuffix(", Linux") for it in records}))


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value or "")


def grid(table: Table) -> list[list[str]]:
    """Return the titles, and then each row's cells as text."""
    titles = list(dict.fromkeys(title for row in table for title in row))
    return [titles, *([cell(row.get(title)) for title in titles] for row in table)]


def markdown(table: Table) -> str:
    titles, *rows = grid(table)
    return "\n".join(f"| {' | '.join(row)} |" for row in [titles, ["---"] * len(titles), *rows])


def update_page(page: Path, tables: Mapping[str, Table], *, check: bool) -> None:
    """Rewrite the table under each `<!-- table NAME -->`. With `check`, only fail if one is old."""

    def rewritten(found: re.Match[str]) -> str:
        if not tables.get(found[2]):
            sys.exit(f"{page} asks for the table {found[2]}, which has no results")
        return f"{found[1]}{markdown(tables[found[2]])}\n"

    old = page.read_text(encoding="utf-8")
    new = re.sub(r"(<!-- table (\S+) -->\n)(\|.*\n)*", rewritten, old)
    if new != old and check:
        sys.exit(f"{page} disagrees with the results: run benchmarks/run tables")
    if new != old:
        page.write_text(new, encoding="utf-8")
