"""Products with matrices that are not trained, which are nearly all of training's arithmetic."""

import ctypes
import functools
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

#: As in int8.c.
_BLOCK, _TILE_ROWS, _PANEL_COLUMNS, _LARGEST = 128, 6, 16, 90
_PROCESSOR = ["-march=native"]

#: Multiplies each row by a matrix, as `functional.linear` does.
Product = Callable[[Tensor], Tensor]


@functools.cache
def _kernels(name: str) -> ctypes.CDLL:
    flags = ["-O3", *_PROCESSOR, "-ffinite-math-only", "-fno-math-errno", "-fopenmp"]
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name(f"{name}.c"), f"{folder}/{name}.so"
        subprocess.run(["cc", *flags, "-shared", "-fPIC", source, "-o", library], check=True)
        return ctypes.CDLL(library)


def _call(file: str, name: str, *arguments: Tensor | int) -> None:
    numbers = (it.data_ptr() if isinstance(it, Tensor) else it for it in arguments)
    getattr(_kernels(file), name)(*map(ctypes.c_int64, numbers))


def _quantise(matrix: Tensor, tile_rows: int, offset: int) -> tuple[Tensor, Tensor]:
    rows, blocks, _ = matrix.unflatten(1, (-1, _BLOCK)).shape
    scales = torch.zeros(-(-rows // tile_rows), blocks, tile_rows)
    whole = torch.empty(*scales.shape, _BLOCK, dtype=torch.int8)
    values = matrix.float().contiguous()
    _call("int8", "quantise", values, rows, blocks, tile_rows, offset, whole, scales)
    return whole, scales


def _in_8_bits(matrix: Tensor) -> Product:
    whole, scales = _quantise(matrix, _PANEL_COLUMNS, 0)
    groups = whole.view(torch.int32).transpose(2, 3).contiguous().view(torch.int8)
    lanes = groups.sum(2, dtype=torch.int16).unflatten(-1, (-1, 2)).sum(-1, dtype=torch.int16)
    parts = [groups.flatten(2), lanes, scales]
    panels = torch.cat([it.view(torch.int8) for it in parts], -1)
    columns, blocks = len(panels) * _PANEL_COLUMNS, panels.shape[1]

    def multiply(inputs: Tensor) -> Tensor:
        whole, scales = _quantise(inputs, _TILE_ROWS, _LARGEST)
        results = torch.empty(len(whole) * _TILE_ROWS, columns)
        _call("int8", "multiply", whole, scales, panels, *results.shape, blocks, results)
        return results[: len(inputs)]

    return multiply


def _quantise_rows(matrix: Tensor) -> tuple[Tensor, Tensor]:
    rows, width = matrix.shape
    if width < 64 or width.bit_count() != 1:
        raise ValueError(f"amx.c cannot rotate a row of {width} numbers")
    scales = torch.zeros(-(-rows // 32) * 32)
    whole = torch.empty(len(scales), width, dtype=torch.int8)
    _call("amx", "quantise", matrix.bfloat16().contiguous(), rows, width, whole, scales)
    return whole, scales


def _in_tiles(matrix: Tensor) -> Product:
    whole, weight_scales = _quantise_rows(matrix)
    weights = whole.view(torch.int32).view(-1, 16, 16).transpose(1, 2).contiguous()

    def multiply(inputs: Tensor) -> Tensor:
        whole, scales = _quantise_rows(inputs)
        results = torch.empty(len(whole), len(weight_scales), dtype=torch.bfloat16)
        operands = whole, scales, weights, weight_scales
        _call("amx", "multiply", *operands, *results.shape, whole.shape[1], results)
        return results[: len(inputs)]

    return multiply


def precision(device: torch.device) -> torch.dtype:
    """Return the type that products take and give: bfloat16 where the hardware multiplies in it."""
    return torch.bfloat16 if device.type == "cuda" or torch.cpu._init_amx() else torch.float32


def _product(matrix: Tensor) -> Product:
    dtype = precision(matrix.device)
    if matrix.is_cpu and torch.cpu._is_avx2_supported():
        return _in_tiles(matrix) if dtype == torch.bfloat16 else _in_8_bits(matrix)
    return functools.partial(functional.linear, weight=matrix.to(dtype))


class Frozen:
    """A matrix, laid out for this machine's fastest products."""

    def __init__(self, matrix: Tensor, has_gradient: bool) -> None:
        self.forward = _product(matrix)
        if has_gradient:
            self.backward = _product(matrix.T)

    def __call__(self, inputs: Tensor) -> Tensor:
        """Multiply, and let the gradient through."""
        results: Tensor = _Multiply.apply(inputs, self)
        return results


class _Multiply(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, matrix: Frozen) -> Tensor:
        context.matrix = matrix
        return matrix.forward(inputs)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.matrix.backward(gradient), None
