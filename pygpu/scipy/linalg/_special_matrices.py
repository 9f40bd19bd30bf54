"""Matrices that are made from a few vectors or blocks."""

import math
import operator
import warnings
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import together
from pygpu._core import GPUArray
from pygpu._numpy.creation import arange, diagonal_numbers
from pygpu._numpy.math.complex_numbers import conjugated
from pygpu._numpy.views import atleast_1d, atleast_2d, broadcast_to
from pygpu.lib.stride_tricks import sliding_window_view
from pygpu.scipy.linalg._arguments import as_matrices

__all__ = [
    "bandwidth", "block_diag", "circulant", "companion", "convolution_matrix", "dft", "fiedler",
    "hadamard", "hankel", "helmert", "hilbert", "khatri_rao", "leslie", "toeplitz",
]  # fmt: skip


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


def convolution_matrix(a: Any, n: int, mode: str = "full") -> GPUArray:
    """The matrix whose product with n elements is their convolution with a."""
    a, n = atleast_1d(a), operator.index(n)
    shorter, longer = sorted((a.shape[-1], n))
    if shorter < 1:
        raise ValueError(f"n ({n}) and the length of a ({a.shape[-1]}) must be positive")
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"mode must be 'full', 'same' or 'valid', not {mode!r}")
    first = {"full": 0, "same": (shorter - 1) // 2, "valid": shorter - 1}[mode]
    rows = longer if mode == "same" else longer + shorter - 1 - 2 * first
    padded = _core.pad(a, [(0, 0)] * (a.ndim - 1) + [(n - 1, n - 1)])
    return sliding_window_view(padded, n, -1)[..., first : first + rows, ::-1].copy()


def _over_subdiagonal(row: GPUArray, below: Any) -> GPUArray:
    """The square matrix with this first row, these values just below its diagonal, and zeros."""
    size = row.shape[-1]
    rest = _core.where(diagonal_numbers((size - 1, size), row.device) == 0, below, False)
    batch = np.broadcast_shapes(row.shape[:-1], rest.shape[:-2])
    parts = [broadcast_to(part, batch + part.shape[-2:]) for part in (row[..., None, :], rest)]
    return _core.concatenate(parts, -2)


def companion(a: Any) -> GPUArray:
    """The matrix whose eigenvalues are a polynomial's roots. It waits for the device to check."""
    a = atleast_1d(a)
    if a.shape[-1] < 2 or not a[..., 0].all():
        raise ValueError("a must have at least 2 coefficients, and the first must not be zero")
    return _over_subdiagonal(-(a[..., 1:] / a[..., :1]), True)


def leslie(f: Any, s: Any) -> GPUArray:
    """The matrix of a population's growth, from each age's fecundity and survival."""
    f, s = map(atleast_1d, together(f, s))
    if f.shape[-1] != s.shape[-1] + 1 or not s.shape[-1]:
        raise ValueError(f"s {s.shape} must be one shorter than f {f.shape}, and not empty")
    return _over_subdiagonal(f, s[..., None])


def fiedler(a: Any) -> GPUArray:
    """The matrix of the absolute differences between a's elements."""
    a = atleast_1d(a)
    return abs(a[..., None] - a[..., None, :]) if a.size else a.astype(float)


def dft(n: int, scale: str | None = None) -> GPUArray:
    """The matrix of the discrete Fourier transform, divided by 1, 'sqrtn' or 'n'."""
    if scale not in (None, "sqrtn", "n"):
        raise ValueError(f"scale must be None, 'sqrtn' or 'n', not {scale!r}")
    steps, n = arange(n), max(operator.index(n), 1)
    matrix = _core.exp(-1j * math.tau / n * (steps[:, None] * steps % n))
    return matrix if scale is None else matrix / (n if scale == "n" else math.sqrt(n))


def hadamard(n: int, dtype: Any = int) -> GPUArray:
    """Sylvester's orthogonal matrix of 1 and -1."""
    if (n := operator.index(n)) < 1 or n & (n - 1):
        raise ValueError(f"n must be a positive power of 2, not {n}")
    steps = arange(n)
    return _core.where(_core.bitwise_count(steps[:, None] & steps) & 1, -1, 1).astype(dtype)


def helmert(n: int, full: bool = False) -> GPUArray:
    """Orthonormal rows that each compare one element with those before it; `full` adds the mean."""
    row, column = arange(0 if full else 1, n)[:, None], arange(n)
    contrasts = ((column < row) - row * (column == row)) / _core.sqrt(row * (row + 1))
    return _core.where(row == 0, 1 / math.sqrt(n), contrasts)


def hilbert(n: int) -> GPUArray:
    """The matrix of 1 / (i + j + 1)."""
    steps = arange(n)
    return 1 / (steps[:, None] + steps + 1)


def khatri_rao(a: Any, b: Any) -> GPUArray:
    """The Kronecker product of each column of a with the same column of b."""
    a, b = map(as_matrices, together(a, b))
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"a {a.shape} and b {b.shape} must have the same number of columns")
    products = a[..., None, :] * b[..., None, :, :]
    return products.reshape(*products.shape[:-3], a.shape[-2] * b.shape[-2], a.shape[-1])


def bandwidth(a: Any) -> tuple[Any, Any]:
    """How many diagonals below and above the main one reach all that is not zero.

    For one matrix they are ints, which wait for the device.
    """
    a = as_matrices(_core.as_array(a))
    used = _core.where(a != 0, diagonal_numbers(a.shape[-2:], a.device), 0)
    lower, upper = -used.min((-2, -1), initial=0), used.max((-2, -1), initial=0)
    return (lower, upper) if a.ndim > 2 else (int(lower), int(upper))
