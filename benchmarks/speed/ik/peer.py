"""ik_llama.cpp as a scoring peer, through the functions of shim.cpp."""

import ctypes
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..gguf_header import read_header
from ..records import Prompt, Sample
from ..scoring import Logits, Scorer, longest_sequence, time_decisions


@dataclass(frozen=True)
class Settings:
    """The choices that can make it faster or slower. shim.cpp makes the others."""

    repack: bool
    q8_0_cache: bool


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


class _Model:
    def __init__(
        self, library: str, path: Path, threads: int, most_tokens: int, settings: Settings
    ) -> None:
        self._shim = ctypes.CDLL(library)
        self._shim.peer_open.restype = ctypes.c_void_p
        self._shim.peer_extend.restype = ctypes.c_bool
        switches = map(ctypes.c_bool, (settings.repack, settings.q8_0_cache))
        replaced = overrides(read_header(path).metadata)
        keys = (ctypes.c_char_p * len(replaced))(*map(str.encode, replaced))
        values = (ctypes.c_double * len(replaced))(*replaced.values())
        opened = self._shim.peer_open(
            os.fsencode(path), threads, most_tokens, *switches, len(replaced), keys, values
        )
        if not opened:
            raise RuntimeError(f"ik_llama.cpp cannot load {path} with {settings}")
        self._peer = ctypes.c_void_p(opened)
        self._row_length: int = self._shim.peer_vocabulary_size(self._peer)

    def extend(self, kept: int, tokens: Sequence[int], outputs: int) -> Logits:
        ids = (ctypes.c_int32 * len(tokens))(*tokens)
        logits = np.empty((outputs, self._row_length), np.float32)
        into = ctypes.c_void_p(logits.ctypes.data)
        if not self._shim.peer_extend(self._peer, kept, ids, len(ids), outputs, into):
            raise RuntimeError("ik_llama.cpp could not evaluate a prompt")
        return list(logits)


def run_ik(
    library: str,
    model: Path,
    threads: int,
    settings: Settings,
    warm_up: Sequence[Prompt],
    timed: Sequence[Prompt],
) -> Sample:
    """Load the model, answer the warm-up prompts, and time the rest. Needs a process of its own."""
    # It prints notes while it loads, which would land in the report.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    most_tokens = longest_sequence([*warm_up, *timed])
    scorer = Scorer(_Model(library, model, threads, most_tokens, settings))
    return time_decisions(scorer, warm_up, timed)
