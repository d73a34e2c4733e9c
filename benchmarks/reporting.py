"""What the benchmarks share: a description of the machine, result files, and tables in the docs."""

import json
import os
import platform
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "benchmarks" / "results"
DEFAULT_MODEL = "jet-2b"
#: The model under it, which other programs can run too.
BASE_MODEL = "granite-3.3-2b"


def hardware() -> str:
    """Describe this machine in one line."""
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    named = re.search(r"^model name\s*: (.+)$", text, re.MULTILINE)
    processor = named[1] if named else platform.processor() or platform.machine()
    extensions = [name for name in ("avx2", "avx512f") if re.search(rf"\b{name}\b", text)]
    parts = [processor, f"{os.cpu_count()} cores", *map(str.upper, extensions), platform.system()]
    return ", ".join(parts)


def write_json(path: Path, results: Mapping[str, object]) -> None:
    """Replace a result file whole, so that an interrupted run leaves the old one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    partial.write_text(json.dumps(results, indent=2) + "\n")
    partial.replace(path)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Lay out a Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def update_page(page: Path, blocks: Mapping[str, str], *, check: bool) -> None:
    """Put each block between `<!-- begin NAME -->` and `<!-- end NAME -->` in a page.

    With `check`, write nothing, and exit with an error if the page would change.
    """
    if not page.exists():
        sys.exit(f"{page} does not exist; it needs markers for {', '.join(blocks)}")
    old = new = page.read_text(encoding="utf-8")
    for name, block in blocks.items():
        begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
        before, _, rest = new.partition(begin)
        _, found, after = rest.partition(end)
        if not found:
            sys.exit(f"{page} needs the line {begin} and, after it, {end}")
        new = f"{before}{begin}\n\n{block}\n\n{end}{after}"
    if new == old:
        return
    if check:
        sys.exit(f"{page} disagrees with the measured results: run this again without --check")
    page.write_text(new, encoding="utf-8")
