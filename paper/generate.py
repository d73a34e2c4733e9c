"""Write the report's numbers, tables and plots from the benchmarks' result files."""

import argparse
from pathlib import Path

from benchmarks.accuracy.saved import read_results
from benchmarks.learning.results import read
from benchmarks.reporting import RESULTS, ROOT
from benchmarks.speed.records import load
from paper import accuracy, doom, learning, speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="?", default=RESULTS)
    results = parser.parse_args().results
    files = accuracy.files(read_results(results / "accuracy.json"))
    files |= speed.files(load(results / "speed.json"))
    files |= learning.files(read(results / "learning.json"), read(results / "daily.json"))
    files |= doom.files(results)
    folder = ROOT / "paper" / "build"
    folder.mkdir(exist_ok=True)
    for name, contents in files.items():
        (folder / f"{name}.tex").write_text(contents, encoding="utf-8")


if __name__ == "__main__":
    main()
