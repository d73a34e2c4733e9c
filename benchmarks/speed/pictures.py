"""Seeded, made-up images."""

import base64
import random
import struct
import zlib


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def stripes(side: int, seed: int) -> str:
    """Return a square PNG of coloured stripes, in base64."""
    rng = random.Random(seed)
    colours = [rng.randbytes(3) for _ in range(8)]
    rows = (b"\0" + colours[row * len(colours) // side] * side for row in range(side))
    chunks = [
        _chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)),
        _chunk(b"IDAT", zlib.compress(b"".join(rows))),
        _chunk(b"IEND", b""),
    ]
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + b"".join(chunks)).decode()
