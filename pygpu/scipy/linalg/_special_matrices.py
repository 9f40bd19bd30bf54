"""Matrices that are made from a few vectors or blocks."""

import warnings
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import together
from pygpu._core import GPUArray
from pygpu._numpy.math.complex_numbers import conjugated
from pygpu._numpy.views import atleast_1d, atleast_2d, broadcast_to
from pygpu.lib.stride_tricks import sliding_window_view

__all__ = ["block_diag", "circulant", "hankel", "toeplitz"]


def _windows(head: GPUArray, tail: GPUArray) -> GPUArray:
    """Row i starts at element i of the head, and goes on into the tail after its first element."""
    batch = np.broadcast_shapes(head.shape[:-1], tail.shape[:-1])
    rows, columns = head.shape[-1], tail.shape[-1]
    parts = [broadcast_to(part, batch + part.shape[-1:]) for part in (head, tail[..., 1:])]
    line = _core.concatenate(parts, -1)
    if not (rows and columns):
        return _core.empty((*batch, rows, columns), line.dtype, device=line.device)
    return sliding_window_view(line, columns, -1)


def toeplitz(c: Any, r: Any = None) -> GPUArray:
    """The matrix with constant diagonals, first column c and first row r, or c's conjugate."""
    column, row = map(atleast_1d, together(c, c if r is None else r))
    row = conjugated(row) if r is None else row
    return _windows(column[..., ::-1], row)[..., ::-1, :].copy()


def circulant(c: Any) -> GPUArray:
    """The matrix whose columns are c, rolled one further each."""
    column = atleast_1d(c)
    return toeplitz(column, _core.roll(column[..., ::-1], 1, -1))


def hankel(c: Any, r: Any = None) -> GPUArray:
    """The matrix with constant antidiagonals, first column c and last row r, or zeros."""
    column, row = together(c, c if r is None else r)
    if column.ndim > 1 or row.ndim > 1:
        warnings.warn(
            f"hankel flattens its arguments, of shapes {column.shape} and {row.shape}, but SciPy "
            "1.19 will take them as batches; ravel them first",
            FutureWarning,
            stacklevel=2,
        )
    column, row = column.reshape(-1), row.reshape(-1)
    return _windows(column, _core.zeros_like(row) if r is None else row).copy()


def block_diag(*arrs: Any) -> GPUArray:
    """The matrix that has these along its diagonal, and zeros elsewhere."""
    blocks = [atleast_2d(block) for block in together(*arrs or [[]])]
    batch = np.broadcast_shapes(*[block.shape[:-2] for block in blocks])
    shape = *batch, *[sum(block.shape[axis] for block in blocks) for axis in (-2, -1)]
    dtype = np.result_type(*{block.dtype for block in blocks})
    result, row, column = _core.zeros(shape, dtype, device=blocks[0].device), 0, 0
    for block in blocks:
        rows, columns = block.shape[-2:]
        result[..., row : row + rows, column : column + columns] = block
        row, column = row + rows, column + columns
    return result
