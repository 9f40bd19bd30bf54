"""Making ranges, such as arange and linspace, and matrices, such as eye, tril, diag and vander.

zeros, ones, empty and full are in the extension.
"""

import math
import operator
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import Shape, as_dtype, on_host
from pygpu._base.float_errors import heeding_errstate
from pygpu._core import GPUArray, as_array, asarray
from pygpu._numpy.dtypes import ndim
from pygpu._numpy.views import broadcast_arrays, diagonal, diagonal_view, moveaxis

__all__ = [
    "arange", "diag", "diagflat", "eye", "geomspace", "identity", "linspace", "logspace", "tri",
    "tril", "triu", "vander",
]  # fmt: skip


def axis_positions(shape: Shape, axis: int, device: Any = None) -> GPUArray:
    """Each element's index along a non-negative axis."""
    return _core.iota(shape, [int(i == axis) for i in range(len(shape))], 0, device)


def diagonal_numbers(shape: Shape, device: Any = None) -> GPUArray:
    """Column minus row for each element of a stack of matrices."""
    return _core.iota(shape, (*[0] * (len(shape) - 2), -1, 1), 0, device)


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: Any = None,
    *,
    device: Any = None,
    like: Any = None,
) -> GPUArray:
    """Evenly spaced values from start up to, but not including, stop."""
    if stop is None:
        start, stop = 0, start
    if stop is None:
        raise TypeError("arange() needs at least a stop value")
    bounds = [0 if start is None else start, stop, 1 if step is None else step]
    start, stop, step = map(on_host, bounds)
    if dtype is None:
        dtype = np.result_type(np.intp, *map(np.asarray, (start, stop, step)))
    dtype = as_dtype(dtype)
    start, stop, step = (b.item() if isinstance(b, np.integer) else b for b in (start, stop, step))
    steps = (stop - start) / step
    if not math.isfinite(steps):
        raise ValueError(f"arange cannot count from {start} to {stop} in steps of {step}")
    underflowed = steps == 0 and start != stop and (start < stop) == (step > 0)
    length = max(math.ceil(steps), int(underflowed))
    if dtype.kind == "b" and length > 2:
        raise TypeError(f"a range of bools has at most 2 values, not {length}")
    if length <= 2:
        return _core.to_gpu(np.array([start, start + step][:length], dtype), device=device)
    # NumPy rounds the first two values to the dtype, and continues with their difference.
    first, second = np.array([start, start + step], dtype)
    if dtype.kind in "iu":
        # Wrapped into int64, whose sums then wrap to the right values in any integer dtype.
        stride = (int(second) - int(first) + 2**63) % 2**64 - 2**63
        values = _core.iota(length, stride, first.astype(np.int64), device)
    else:
        working = np.float32 if dtype == np.float16 else dtype.type
        first, second = working(first), working(second)
        values = _core.iota(length, 1, 0, device).astype(working) * (second - first) + first
    return values.astype(dtype, copy=False)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | complex | np.generic)


def _inexact(*bounds: Any, device: Any = None) -> tuple[Any, ...]:
    """The bounds in their common inexact dtype: NumPy scalars if all are numbers, else arrays."""
    given = [b if _is_number(b) else as_array(b, device) for b in bounds]
    dtype = np.result_type(*(b if _is_number(b) else b.dtype for b in given), 0.0)
    if all(map(_is_number, given)):
        return tuple(map(dtype.type, given))
    return tuple(asarray(b, dtype, device=device) for b in given)


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Any:
    """`num` evenly spaced values from start to stop."""
    num = operator.index(num)
    start, stop = _inexact(start, stop, device=device)
    delta, intervals = stop - start, num - 1 if endpoint else num
    position = _core.iota((num, *[1] * delta.ndim), (1, *[0] * delta.ndim), 0, device)
    values = position.astype(delta.dtype)
    step: Any = delta / intervals if intervals > 0 else np.nan
    if intervals <= 0:
        values = values * delta
    elif isinstance(step, GPUArray):  # a step that underflows is applied in two parts
        values = _core.where((step == 0).any(), values / intervals * delta, values * step)
    else:
        values = values * step if step else values / intervals * delta
    values = values + start
    if endpoint and num > 1:
        values = _core.where(position == num - 1, stop, values)
    if axis != 0:
        values = moveaxis(values, 0, axis)
    if dtype is not None:
        rounded = _core.floor(values) if as_dtype(dtype).kind in "iu" else values
        values = rounded.astype(dtype, copy=False)
    return (values, step) if retstep else values


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> GPUArray:
    """Powers of a base, with evenly spaced exponents from start to stop."""
    if not _is_number(base) and ndim(base):
        start, stop, base = broadcast_arrays(start, stop, base)
    powers = moveaxis(_core.power(base, linspace(start, stop, num, endpoint)), 0, axis)
    return powers if dtype is None else powers.astype(dtype, copy=False)


def geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0
) -> GPUArray:
    """A geometric progression from start to stop."""
    start, stop = (np.asarray(b) if _is_number(b) else as_array(b) for b in (start, stop))
    if not (start.all() and stop.all()):
        raise ValueError("Geometric sequence cannot include zero")
    working = np.result_type(start.dtype, stop.dtype, 0.0, as_dtype(dtype))
    start, stop = asarray(start, working), asarray(stop, working)
    sign = _core.sign(start)
    start, stop = start / sign, stop / sign
    values = logspace(_core.log10(start), _core.log10(stop), num, endpoint)
    position = axis_positions(values.shape, 0, values.device)
    if endpoint:
        values = _core.where(position == num - 1, stop, values)
    values = _core.where(position == 0, start, values) * sign
    return moveaxis(values, 0, axis).astype(working if dtype is None else dtype, copy=False)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: Any = float,
    order: Any = "C",
    *,
    device: Any = None,
    like: Any = None,
) -> GPUArray:
    """A matrix with ones on diagonal k and zeros elsewhere."""
    result = _core.empty((N, N if M is None else M), dtype, order, device=device)
    result[...] = diagonal_numbers(result.shape, device) == operator.index(k)
    return result


def identity(n: int, dtype: Any = None, *, like: Any = None) -> GPUArray:
    """The identity matrix."""
    return eye(n, dtype=dtype)


def tri(
    N: int, M: int | None = None, k: int = 0, dtype: Any = float, *, like: Any = None
) -> GPUArray:
    """A matrix with ones on and below diagonal k and zeros elsewhere."""
    lower = diagonal_numbers((max(N, 0), max(N if M is None else M, 0))) <= k
    return lower.astype(dtype, copy=False)


def _diagonals_of(m: GPUArray) -> GPUArray:
    if not m.ndim:
        raise TypeError("a 0-d array has no triangles")
    return diagonal_numbers(m.shape * 2 if m.ndim == 1 else m.shape, m.device)


def tril(m: Any, k: int = 0) -> GPUArray:
    """A copy with zeros above diagonal k of the last two axes."""
    m = as_array(m)
    return _core.where(_diagonals_of(m) <= operator.index(k), m, False)


def triu(m: Any, k: int = 0) -> GPUArray:
    """A copy with zeros below diagonal k of the last two axes."""
    m = as_array(m)
    return _core.where(_diagonals_of(m) >= operator.index(k), m, False)


def diag(v: Any, k: int = 0) -> GPUArray:
    """Diagonal k of a matrix, or the matrix that has a vector as that diagonal."""
    v = as_array(v)
    if v.ndim not in (1, 2):
        raise ValueError(f"diag() takes an array of 1 or 2 axes, not {v.ndim}")
    return diagonal(v, k) if v.ndim == 2 else diagflat(v, k)


def diagflat(v: Any, k: int = 0) -> GPUArray:
    """The matrix that has the flattened array as diagonal k."""
    v = as_array(v).reshape(-1)
    matrix = _core.zeros((v.size + abs(k),) * 2, v.dtype, device=v.device)
    diagonal_view(matrix, k)[...] = v
    return matrix


@heeding_errstate
def vander(x: Any, N: int | None = None, increasing: bool = False) -> GPUArray:
    """The matrix whose columns are successive powers of a vector."""
    x = as_array(x)
    if x.ndim != 1:
        raise ValueError(f"x must have 1 axis, not {x.ndim}")
    dtype = np.promote_types(x.dtype, int)
    matrix = _core.empty((len(x), len(x) if N is None else N), dtype, device=x.device)
    power = _core.ones_like(x, dtype)
    for exponent, column in enumerate(matrix.T if increasing else matrix.T[::-1]):
        column[...] = power
        power = power * x if exponent else x.astype(dtype)  # 1 * x spoils a complex infinity
    return matrix
