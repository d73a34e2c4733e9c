"""Finds ik_llama.cpp's fastest settings by trying them."""

from collections.abc import Callable
from dataclasses import asdict
from itertools import product

from ..records import Tuning
from .peer import Settings

# Which is fastest depends on the weights' type and on the size of the passes.
CANDIDATES = [Settings(*switches) for switches in product([False, True], repeat=2)]
_ROUNDS = 2


def fastest(time_with: Callable[[Settings], float]) -> Tuning:
    """Time a trial with each candidate, in turn so that a slow minute does not fall on one."""
    rounds = [[time_with(settings) for settings in CANDIDATES] for _ in range(_ROUNDS)]
    # A busy machine only ever adds time.
    least = dict(zip(CANDIDATES, map(min, *rounds), strict=True))
    return {
        "settings": asdict(min(least, key=least.__getitem__)),
        "trials": [asdict(each) | {"seconds": round(least[each], 4)} for each in CANDIDATES],
    }
