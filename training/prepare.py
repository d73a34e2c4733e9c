"""Write the trees that training.fit reads: OUTPUT/{training,tuning}.jsonl.gz."""

import argparse
import gzip
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from training import mixture, packing
from training.tasks import Json


def main() -> None:
    """Mix, tokenise and pack the rows."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="Granite's GGUF file")
    parser.add_argument("program", type=Path, help="jet-engine's example training-prompts")
    parser.add_argument("output", type=Path)
    parser.add_argument("--data", type=Path, help="read the public sets here, and download none")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)

    def packed(groups: list[mixture.Group]) -> Iterator[Json]:
        return packing.trees(packing.tokenised(groups, args.program, args.model))

    training: list[Json] = []
    for epoch in mixture.EPOCHS:
        mix = mixture.mix(args.data, epoch)
        kept = islice(packed(mix["training"]), epoch.trees)
        training += (tree | {"least_rate": epoch.least_rate} for tree in kept)
    for name, trees in {"training": training, "tuning": list(packed(mix["tuning"]))}.items():
        text = "".join(json.dumps(tree, separators=(",", ":")) + "\n" for tree in trees)
        (args.output / f"{name}.jsonl.gz").write_bytes(gzip.compress(text.encode(), 6, mtime=0))
        questions = sum(len(tree["questions"]) for tree in trees)
        print(f"{name}: {questions} questions in {len(trees)} trees", flush=True)


if __name__ == "__main__":
    main()
