"""Turn the labelled sets into Jet requests: OUTPUT/TASK/{tune,fit,report}.jsonl.

The splits share no state. Within a public set's split the labels are interleaved, so its first N
rows are a fair sample for any N.
"""

import argparse
import hashlib
import io
import json
import sys
import tarfile
import urllib.request
from pathlib import Path

from benchmarks.accuracy import converted, puzzles
from benchmarks.accuracy.public import SETS, Source
from benchmarks.accuracy.rows import Row, Splits, draw
from benchmarks.accuracy.saved import TASKS_FOLDER

GITHUB = "https://raw.githubusercontent.com"


def everyday() -> Splits:
    """Model-written and model-labelled decisions. The two splits share no question."""
    splits = {}
    for split in ("tune", "report"):
        groups = json.loads((Path(__file__).parent / "everyday" / f"{split}.json").read_bytes())
        rows = [Row(state, it["question"], label) for it in groups for state, label in it["rows"]]
        splits[split] = sorted(rows, key=lambda row: draw("shuffle", row.state))
    return splits


OWN_SETS = {"everyday": everyday, "puzzles": puzzles.splits}
#: Whole tasks that the default model was neither trained nor tuned on.
HELD_OUT = ["grounded", "relevance", "jevbench_easy", "jevbench_original"]
TASKS = [*HELD_OUT, *SETS, *OWN_SETS]


def fetch(url: str) -> bytes:
    with urllib.request.urlopen(url, timeout=60) as response:
        body: bytes = response.read()
    return body


def download(source: Source, host: str) -> bytes:
    body = fetch(f"{host}/{source.path}")
    if not source.path.endswith(".tar.gz"):
        return body
    with tarfile.open(fileobj=io.BytesIO(body)) as archive:
        for member in archive:
            if Path(member.name).name == source.file and (file := archive.extractfile(member)):
                return file.read()
    raise ValueError(f"{source.path} holds no {source.file}")


def read(name: str, source: Source, folder: Path | None, host: str = GITHUB) -> str:
    try:
        data = (folder / name / source.file).read_bytes() if folder else download(source, host)
        if (found := hashlib.sha256(data).hexdigest()) != source.sha256:
            raise ValueError(f"{source.file} has SHA-256 {found}, not {source.sha256}")
    except (OSError, ValueError, tarfile.TarError) as error:
        sys.exit(f"{name}: {error}\n--data DIR reads a copy at DIR/{name}/{source.file}")
    return data.decode()


def splits(name: str, folder: Path | None, host: str = GITHUB) -> Splits:
    """Any set by its name. One that is used whole has only the split `report`."""
    if name in OWN_SETS:
        return OWN_SETS[name]()
    if name in SETS:
        copy = name.replace("banking30", "banking77")
        return SETS[name].split(*(read(copy, it, folder, host) for it in SETS[name].sources))
    try:
        return {"report": converted.rows(name, folder, lambda path: fetch(f"{host}/{path}"))}
    except OSError as error:
        sys.exit(f"{name}: {error}")


def write_splits(name: str, splits: Splits, output: Path) -> None:
    folder = output / name
    folder.mkdir(parents=True, exist_ok=True)
    for split, rows in splits.items():
        with (folder / f"{split}.jsonl").open("w", encoding="utf-8", newline="\n") as file:
            for number, row in enumerate(rows):
                request = {
                    "request_id": f"{name}-{split}-{number}",
                    "state": row.state,
                    "questions": {name: row.question},
                    "expected": {name: row.label},
                }
                file.write(json.dumps(request, ensure_ascii=False) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, nargs="?", default=TASKS_FOLDER)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument("--data", type=Path, help="read DATA/TASK/FILE in place of downloading")
    origin.add_argument("--host", default=GITHUB, help=f"a mirror of {GITHUB}")
    args = parser.parse_args()
    for name in args.tasks:
        found = splits(name, args.data, args.host)
        write_splits(name, found, args.output)
        print(f"{name}: {sum(map(len, found.values()))} rows", file=sys.stderr)


if __name__ == "__main__":
    main()
