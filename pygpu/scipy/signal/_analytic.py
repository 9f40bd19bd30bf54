"""Analytic signals, and the removal of trends."""

import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._base.arguments import as_inexact, as_shape, on_host
from pygpu._base.tables import remembered
from pygpu._core import GPUArray, as_array
from pygpu._numpy.joining import repeat
from pygpu.fft._arguments import fitted

__all__ = ["detrend", "hilbert", "hilbert2"]

# Up to here one kernel takes a real line there and back.
_LONGEST_LINE = 16384
# Of a longer line as a table, whose rows and columns a kernel must each be able to transform.
_LONGEST_ROW, _LONGEST_COLUMN, _BEST_COLUMN = 4096, 1 << 16, 256


def _as_real(x: Any) -> GPUArray:
    x = as_array(x)
    if x.dtype.kind == "c":
        raise ValueError(f"x must be real, not {x.dtype}; pass its real part")
    return x.astype("f" if x.dtype.char in "ef" else "d", copy=False)


def _column_length(points: int) -> int | None:
    """How to lay so many points out as a table, if there is a way."""
    if 210**64 % points:  # it has a prime factor above 7
        return None
    least = max(_BEST_COLUMN, -(-points // _LONGEST_ROW))
    return next((n for n in range(least, _LONGEST_COLUMN + 1) if points % n == 0), None)


@remembered
def _factors(points: int, rows: int, dtype: str, device: Any) -> tuple[GPUArray, GPUArray]:
    """For _quadrature_of_table: the twiddles, and the filter's spectrum with its scale."""
    shape = rows, points // rows
    down, across = _core.iota(shape, (1, 0), 0, device), _core.iota(shape, (0, 1), 0, device)
    twiddles = _core.exp(down * across * (-2j * math.pi / points))
    k = down + across * rows
    response = _core.where(k == 0, 0, _core.exp(k * (1j * math.pi / points)) * (-1j / points))
    return twiddles.astype(dtype, copy=False), response.astype(dtype, copy=False)


def _quadrature_of_table(x: GPUArray, rows: int) -> GPUArray:
    """The Hilbert transform of long lines of even length, in three passes over memory.

    Its impulse response is zero at even lags. So it is one real filter for the even samples and for
    the odd ones, which can be the two parts of complex points, and then a shift by one. The points
    are transformed as a table: down, times twiddles, and across. That leaves the frequencies out
    of order, which is no matter to a product, and the way back begins in the same kernel.
    """
    dtype, points = x.dtype.char.upper(), x.shape[-1] // 2
    twiddles, response = _factors(points, rows, dtype, x.device)
    z = x.view(dtype).reshape(-1, *twiddles.shape)
    z = _core.fft(_core.fft(z, None, 1) * twiddles)
    z = _core.ifft(z * response, None, 2, "forward")
    z = _core.ifft(z * _core.conjugate(twiddles), None, 1, "forward")
    return _core.roll(z.reshape(*x.shape[:-1], points).view(x.dtype), 1, -1)


def hilbert(x: Any, N: Any = None, axis: int = -1) -> GPUArray:
    """The analytic signal: x, plus i times its Hilbert transform along an axis, over N points."""
    x = _as_real(x)
    axis = normalize_axis_index(axis, x.ndim)
    n = x.shape[axis] if N is None else operator.index(N)
    if n <= 0:
        raise ValueError(f"N must be positive, not {n}")
    x = fitted(x, axis, n)
    if n > _LONGEST_LINE and n % 2 == 0 and x.size and (rows := _column_length(n // 2)):
        lines = x.swapaxes(axis, -1).astype(x.dtype, "C", copy=False)
        quadrature = _quadrature_of_table(lines, rows).swapaxes(axis, -1)
    else:  # irfft ignores what the first and last frequencies become, as it should
        quadrature = _core.irfft(_core.rfft(x, n, axis) * -1j, n, axis, overwrite_x=True)
    return _core.make_complex(x, quadrature, x.dtype.char.upper())


@remembered
def _positive_frequencies(n: int, following: int, dtype: str, device: Any) -> GPUArray:
    k = _core.iota(n, 1, 0, device).reshape(n, *[1] * following)
    return _core.where(k < (n + 1) // 2, _core.where(k == 0, 1, 2), 0).astype(dtype)


def hilbert2(x: Any, N: Any = None, axes: Any = (-2, -1)) -> GPUArray:
    """The analytic signal over two axes, whose spectrum has one quadrant of x's."""
    x = _as_real(x)
    x = x[(None,) * (2 - x.ndim)]
    if len(axes) != 2 or len({normalize_axis_index(axis, x.ndim) for axis in axes}) != 2:
        raise ValueError(f"axes must be a tuple of 2 distinct axes, not {axes}")
    if N is None:
        N = [x.shape[axis] for axis in axes]
    lengths = as_shape(N if np.iterable(N) else (N, N))
    if len(lengths) != 2 or min(lengths) <= 0:
        raise ValueError(f"N must be a positive integer or two of them, not {lengths}")
    spectrum = _core.fft2(x, lengths, axes)
    for axis, n in zip(axes, lengths, strict=True):
        following = x.ndim - 1 - axis % x.ndim
        spectrum = spectrum * _positive_frequencies(n, following, x.dtype.char, x.device)
    return _core.ifft2(spectrum, None, axes, overwrite_x=True)


def _unit_ramp(places: GPUArray, n: Any) -> GPUArray:
    """At places from 0 to n - 1, the straight line whose sum is 0 and sum of squares 1."""
    return (places - (n - 1) / 2) * (12 / (n * (n * n - 1) + (n == 1))) ** 0.5


@remembered
def ramp(n: int, dtype: str, device: Any) -> GPUArray:
    return _unit_ramp(_core.iota(n, 1, 0, device), n).astype(dtype, copy=False)


def _without_lines(x: GPUArray, breaks: Any) -> GPUArray:
    """x less its best straight line in each piece of its last axis."""
    n, real = x.shape[-1], x.dtype.char.lower()
    if len(breaks) == 2:
        slope = ramp(n, real, x.device)
        return x - x.mean(-1, keepdims=True) - slope * (x * slope).sum(-1, keepdims=True)
    starts, lengths = as_array(breaks[:-1], x.device), np.diff(breaks)
    piece = repeat(_core.iota(len(lengths), 1, 0, x.device), lengths)
    counts = as_array(lengths.astype(float), x.device)
    slope = _unit_ramp(_core.iota(n, 1, 0, x.device) - starts[piece], counts[piece]).astype(real)

    def sums(values: GPUArray) -> GPUArray:
        return _core.reduce_segments("add", values, -1, starts, x.dtype, True)

    return x - (sums(x) / counts.astype(real))[..., piece] - slope * sums(x * slope)[..., piece]


def detrend(
    data: Any, axis: int = -1, type: str = "linear", bp: Any = 0, overwrite_data: bool = False
) -> GPUArray:
    """The data less their mean, or less the best straight line between each two breakpoints."""
    if type not in ("linear", "l", "constant", "c"):
        raise ValueError(f"trend type must be 'linear' or 'constant', not {type!r}")
    x = as_array(data)
    if type in ("constant", "c"):
        return x - x.mean(axis, keepdims=True)
    x = x.astype("d") if x.dtype.char == "e" else as_inexact(x)
    n = x.shape[axis]
    breaks: Any = (0, n) if isinstance(bp, int) and not bp else np.union1d(on_host(bp), (0, n))
    if breaks[0] < 0 or breaks[-1] > n:
        raise ValueError(f"breakpoints must be within the axis, from 0 to {n}, but are {bp}")
    if not x.size:
        return x.copy()
    return _without_lines(x.swapaxes(axis, -1), breaks).swapaxes(axis, -1)
