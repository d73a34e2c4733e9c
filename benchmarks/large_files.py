"""Measure the memory of reading many rows, and of refusing what unpacks too far. Linux only.

`jet validate` reads rows as every command does, and loads no model.
"""

import gzip
import lzma
import subprocess
import sys
import zipfile
import zlib
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from .results import Measured, Results
from .runner import Runner, cost_of
from .tables import Table, joined, machines

_ROWS = [100_000, 1_000_000]
_MOST_GROWTH_MIB, _MOST_REFUSAL_MIB, _MOST_REFUSAL_SECONDS = 10, 300, 5
_MIB_OF_SPACES = b" " * (1 << 20)


def _texts(rows: int) -> Iterator[str]:
    for row in range(rows):
        yield f"Order {row * 7919 % 1_000_003} came {row % 29} days late and part {row} is missing"


def _write_rows(path: Path, rows: int) -> None:
    import pyarrow
    import pyarrow.parquet

    if path.suffix == ".parquet":
        table = pyarrow.table({"id": range(rows), "text": list(_texts(rows))})
        pyarrow.parquet.write_table(table, path)
        return
    text = "\n".join(["text", *_texts(rows)]).encode()
    # Arrow chooses the other three by the file's name.
    with pyarrow.output_stream(path) as file:
        file.write(lzma.compress(text) if path.suffix == ".xz" else text)


def _write_gibibyte(path: Path) -> None:
    if path.suffix == ".gz":
        path.write_bytes(gzip.compress(_MIB_OF_SPACES) * 1024)
    elif path.suffix == ".pdf":
        packer = zlib.compressobj()
        stream = b"".join(packer.compress(_MIB_OF_SPACES) for _ in range(1024)) + packer.flush()
        path.write_bytes(b"%PDF-1.4\n1 0 obj\n<< /Filter /FlateDecode >>\nstream\n" + stream)
    else:
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open("xl/workbook.xml", "w") as part,
        ):
            part.writelines([_MIB_OF_SPACES] * 1024)


def measure(args: Namespace, jet: Runner) -> Measured:
    names = ["rows.parquet", *(f"rows.csv.{ending}" for ending in ("gz", "zst", "bz2", "xz"))]
    for name in names:
        for rows in [100] if args.smoke else _ROWS:
            path = jet.folder / name
            _write_rows(path, rows)
            command = jet.command("validate", path, "--question", "Is it late?")
            seconds, peak, _ = cost_of(command, stderr=subprocess.DEVNULL)
            yield {"file": name, "rows": rows}, {"seconds": round(seconds, 2), "mib": round(peak)}
    for name in [] if args.smoke else ["spaces.log.gz", "spaces.xlsx", "spaces.pdf"]:
        _write_gibibyte(jet.folder / name)
        command = jet.command("validate", jet.folder / name, "--question", "Is it late?")
        seconds, peak, said = cost_of(command, statuses=(1, 2), stderr=subprocess.STDOUT)
        if b"unpacks to more than the limit" not in said:
            sys.exit(f"{name} was not refused for its size: {said!r}")
        yield {"file": name, "rows": 0}, {"seconds": round(seconds, 2), "mib": round(peak)}


def problems(results: Results) -> Iterator[str]:
    for large in results.load("large-files", rows=_ROWS[1]):
        for small in results.load("large-files", rows=_ROWS[0], file=large["file"]):
            if large["mib"] > small["mib"] + _MOST_GROWTH_MIB:
                yield f"memory grows with the rows: {small} {large}"
    for it in results.load("large-files", rows=0):
        if it["mib"] > _MOST_REFUSAL_MIB or it["seconds"] > _MOST_REFUSAL_SECONDS:
            yield f"a refusal is too slow or too large: {it}"


def tables(results: Results) -> dict[str, Table]:
    records = results.load("large-files")
    title = machines(records)
    rows = [
        {
            title: f"{it['rows']:,} rows" if it["rows"] else "1 GiB of spaces, refused",
            f"`{Path(it['file']).suffix}`": f"{it['seconds']:.1f} s, {it['mib']} MiB",
        }
        for it in records
    ]
    return {"large-files": joined(rows, title)}
