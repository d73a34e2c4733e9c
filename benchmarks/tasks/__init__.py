"""The labelled tasks that Jet is measured and trained on. `splits` reads any of them.

The splits share no state. Within a public set's split the labels are interleaved, so its first N
rows are a fair sample for any N.
"""

import json
from pathlib import Path

from . import converted, public, puzzles
from .rows import Row, Splits, deal, shuffled

#: Whole tasks that the default model was neither trained nor tuned on.
HELD_OUT = ["grounded", "relevance", "jevbench_easy", "jevbench_original"]
#: The tasks that are reported. The other converted sets serve training.
TASKS = [*HELD_OUT, *public.SETS, "everyday", "puzzles"]


def _everyday(split: str) -> list[Row]:
    """Model-written and model-labelled decisions. The two splits share no question."""
    groups = json.loads((Path(__file__).parent / "everyday" / f"{split}.json").read_bytes())
    return shuffled(Row(state, it["question"], y) for it in groups for state, y in it["rows"])


def splits(name: str, data: Path | None = None) -> Splits:
    """Read a task from the copies in `data`, or download it. One used whole has only `report`."""
    if name == "everyday":
        return {split: _everyday(split) for split in ("tune", "report")}
    if name == "puzzles":
        return deal(puzzles.generate())
    if name in public.SETS:
        return public.SETS[name](data)
    return {"report": converted.rows(name, data)}
