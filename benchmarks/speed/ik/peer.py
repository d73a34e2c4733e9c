"""ik_llama.cpp as a scoring peer, through the functions of shim.cpp."""

import ctypes
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from ..scoring import Row, Scorer, longest_sequence, time_decisions
from ..timing import Prompt, Sample

_ROUNDS_OF_TUNING = 2


def fastest(time_with: Callable[[dict[str, bool]], float]) -> dict[str, Any]:
    """Try the switches whose best depends on the weights' type and on the size of the passes."""
    tried = [{"repack": a, "q8_0_cache": b} for a, b in product([False, True], repeat=2)]
    # They run in turn, so that a slow minute does not fall on one. It can only add time.
    rounds = [list(map(time_with, tried)) for _ in range(_ROUNDS_OF_TUNING)]
    least = list(map(min, *rounds))
    trials = [it | {"seconds": round(seconds, 4)} for it, seconds in zip(tried, least, strict=True)]
    return {"settings": tried[least.index(min(least))], "trials": trials}


def overrides(metadata: Mapping[str, Any]) -> dict[str, float]:
    """Return the settings to replace so that it computes the model correctly.

    In Granite it scales the whole residual stream where only a branch should be, and answers at
    random. Dividing the stream by that scale gives the same model without it, since the norms undo
    the division.
    """
    scale = metadata.get("granite.residual_scale")
    if not scale:
        return {}
    embeddings, epsilon = "granite.embedding_scale", "granite.attention.layer_norm_rms_epsilon"
    return {
        # Zero turns it off.
        "granite.residual_scale": 0,
        embeddings: metadata[embeddings] / scale,
        epsilon: metadata[epsilon] / scale**2,
    }


def run(
    model: str, threads: int, warm_up: list[Prompt], timed: list[Prompt], setup: Mapping[str, Any]
) -> Sample:
    """Load the model, answer the warm-up prompts, and time the rest. Needs a process of its own."""
    # It prints notes while it loads, which would land in the report.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    shim, replaced = ctypes.CDLL(setup["library"]), setup["overrides"]
    shim.peer_open.restype, shim.peer_extend.restype = ctypes.c_void_p, ctypes.c_bool
    sizes = threads, longest_sequence([*warm_up, *timed])
    switches = ctypes.c_bool(setup["repack"]), ctypes.c_bool(setup["q8_0_cache"])
    keys = (ctypes.c_char_p * len(replaced))(*map(str.encode, replaced))
    values = (ctypes.c_double * len(replaced))(*replaced.values())
    opened = shim.peer_open(os.fsencode(model), *sizes, *switches, len(replaced), keys, values)
    if not opened:
        raise RuntimeError(f"ik_llama.cpp cannot load {model} with {setup}")
    peer = ctypes.c_void_p(opened)
    row_length = shim.peer_vocabulary_size(peer)

    def extend(kept: int, tokens: Sequence[int], outputs: int) -> list[Row]:
        ids = (ctypes.c_int32 * len(tokens))(*tokens)
        logits = np.empty((outputs, row_length), np.float32)
        into = ctypes.c_void_p(logits.ctypes.data)
        if not shim.peer_extend(peer, kept, ids, len(ids), outputs, into):
            raise RuntimeError("ik_llama.cpp could not evaluate a prompt")
        return list(logits)

    return time_decisions(Scorer(extend), warm_up, timed)
