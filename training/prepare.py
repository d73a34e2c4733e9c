"""Write the trees that training.fit reads: OUTPUT/{training,tuning}.jsonl.gz."""

import argparse
import gzip
import json
from pathlib import Path

from training import mixture, packing


def main() -> None:
    """Mix, tokenise and pack the rows."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="Granite's GGUF file")
    parser.add_argument("program", type=Path, help="jet-engine's example training-prompts")
    parser.add_argument("output", type=Path)
    parser.add_argument("--data", type=Path, help="read the public sets here, and download none")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    mixes = [mixture.mix(args.data, epoch) for epoch in mixture.EPOCHS]
    for name, epochs in {"training": mixes, "tuning": mixes[:1]}.items():
        tokenised = (packing.tokenised(it[name], args.program, args.model) for it in epochs)
        trees = [tree for epoch in tokenised for tree in packing.trees(epoch)]
        text = "".join(json.dumps(tree, separators=(",", ":")) + "\n" for tree in trees)
        (args.output / f"{name}.jsonl.gz").write_bytes(gzip.compress(text.encode(), 6, mtime=0))
        questions = sum(len(tree["questions"]) for tree in trees)
        print(f"{name}: {questions} questions in {len(trees)} trees", flush=True)


if __name__ == "__main__":
    main()
