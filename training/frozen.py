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
def _kernels() -> ctypes.CDLL:
    flags = ["-O3", *_PROCESSOR, "-ffinite-math-only", "-fno-math-errno", "-fopenmp"]
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("int8.c"), f"{folder}/int8.so"
        subprocess.run(["cc", *flags, "-shared", "-fPIC", source, "-o", library], check=True)
        return ctypes.CDLL(library)


def _call(name: str, *arguments: Tensor | int) -> None:
    numbers = (it.data_ptr() if isinstance(it, Tensor) else it for it in arguments)
    getattr(_kernels(), name)(*map(ctypes.c_int64, numbers))


def _quantise(matrix: Tensor, tile_rows: int, offset: int) -> tuple[Tensor, Tensor]:
    rows, blocks, _ = matrix.unflatten(1, (-1, _BLOCK)).shape
    scales = torch.zeros(-(-rows // tile_rows), blocks, tile_rows)
    whole = torch.empty(*scales.shape, _BLOCK, dtype=torch.int8)
    _call("quantise", matrix.float().contiguous(), rows, blocks, tile_rows, offset, whole, scales)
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
        _call("multiply", whole, scales, panels, *results.shape, blocks, results)
        return results[: len(inputs)]

    return multiply


def _product(matrix: Tensor) -> Product:
    if matrix.is_cuda:
        matrix = matrix.bfloat16()
    elif torch.cpu._is_avx2_supported():
        return _in_8_bits(matrix)
    return lambda inputs: functional.linear(inputs.to(matrix.dtype), matrix).float()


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
