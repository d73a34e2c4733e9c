"""What a token costs in a model."""

import math
from dataclasses import dataclass
from pathlib import Path

from .gguf_header import read_header

_F16_BYTES = 2


@dataclass(frozen=True)
class Shape:
    """The costs of one token."""

    # The weights of the layers' matrices that it passes, which leaves out the unchosen experts.
    layer_weights: int
    cache_bytes: int


def read_shape(path: Path) -> Shape:
    """Read a model that is one file."""
    header = read_header(path)
    used = header.metadata.get(f"{header.metadata['general.architecture']}.expert_used_count", 1)
    weights = cached_values = 0
    for name, sizes in header.tensors.items():
        if name.startswith("blk.") and len(sizes) > 1:
            weights += math.prod(sizes[:2]) * (used if "_exps." in name else 1)
        if name.endswith((".attn_k.weight", ".attn_v.weight")):
            cached_values += sizes[1]
    return Shape(weights, cached_values * _F16_BYTES)
