"""Elementwise functions that NumPy composes from ufuncs."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_operand, as_result, deliver
from pygpu._core import GPUArray, as_array
from pygpu._numpy.differences import diff
from pygpu._numpy.dtypes import isscalar
from pygpu._numpy.scans import cumsum
from pygpu._numpy.take_and_put import copyto
from pygpu._numpy.views import moveaxis

__all__ = [
    "angle",
    "around",
    "clip",
    "fix",
    "i0",
    "imag",
    "isclose",
    "iscomplex",
    "isneginf",
    "isposinf",
    "isreal",
    "nan_to_num",
    "real",
    "real_if_close",
    "round",
    "sinc",
    "unwrap",
]


def _by_parts(function: Callable[[GPUArray], GPUArray], a: GPUArray) -> GPUArray:
    if a.dtype.kind != "c":
        return function(a)
    return _core.make_complex(function(a.real), function(a.imag), a.dtype)


def real(val: Any) -> GPUArray:
    """A view of the real parts."""
    return as_array(val).real


def imag(val: Any) -> GPUArray:
    """A view of the imaginary parts."""
    return as_array(val).imag


def angle(z: Any, deg: bool = False) -> GPUArray:
    """The phase of complex numbers, in radians or degrees."""
    z = as_array(z)
    phase = _core.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return phase * (180 / np.pi) if deg else phase


def clip(
    a: Any,
    min: Any = None,
    max: Any = None,
    out: Any = None,
    *,
    a_min: Any = None,
    a_max: Any = None,
    **options: Any,
) -> GPUArray:
    """The values limited to an interval, either end of which may be None."""
    a = as_array(a)
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise ValueError("clip takes each bound once: as a_min or min, and as a_max or max")
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if a.dtype.kind in "iu":  # a Python int beyond the dtype's range limits nothing
        limits = np.iinfo(a.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if high is None:
        if low is None:
            return _core.positive(a, out=out, **options)
        return _core.maximum(a, low, out=out, **options)
    if low is not None:
        low, high = (b if np.isscalar(b) else as_array(b) for b in (low, high))
        common = np.result_type(a.dtype, getattr(low, "dtype", low), getattr(high, "dtype", high))
        a = _core.maximum(a.astype(common, copy=False), low)
    return _core.minimum(a, high, out=out, **options)


def round(a: Any, decimals: int = 0, out: Any = None) -> GPUArray:
    """Rounds to a number of decimals, and halves to even."""
    a, decimals = as_array(a), operator.index(decimals)
    if a.dtype.kind in "iu" and decimals >= 0:
        return deliver(a.copy("K"), out)
    if not decimals:
        return deliver(_core.rint(a), out)
    if a.dtype.kind == "b":
        raise TypeError("booleans cannot be rounded to a number of decimals")
    scale = float(f"1e{abs(decimals)}")

    def rounded(x: GPUArray) -> GPUArray:
        return _core.rint(x * scale) / scale if decimals > 0 else _core.rint(x / scale) * scale

    result = _by_parts(rounded, a)  # of integers, in floats that may be beyond their range
    fits = isinstance(out, GPUArray | np.ndarray) and out.dtype.kind in "fc"
    return deliver(result if fits else result.astype(a.dtype, copy=False), out)


around = round


def fix(x: Any, out: Any = None) -> GPUArray:
    """Rounds towards zero."""
    return _core.trunc(x, out=out)


def isclose(
    a: Any, b: Any, rtol: Any = 1e-05, atol: Any = 1e-08, equal_nan: bool = False
) -> GPUArray:
    """Where |a - b| <= atol + rtol * |b|, or both are the same infinity."""
    a, b = as_operand(a), as_operand(b)
    if isinstance(b, GPUArray):  # the magnitude of the lowest integer would wrap around
        b = b.astype(np.result_type(b.dtype, 1.0), copy=False)
    elif isinstance(b, int):
        b = float(b)
    near = _core.absolute(_core.subtract(a, b)) <= as_operand(atol) + as_operand(rtol) * abs(b)
    result = near & _core.isfinite(b) | (a == b)
    return result | _core.isnan(a) & _core.isnan(b) if equal_nan else result


def nan_to_num(
    x: Any, copy: bool | None = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> GPUArray:
    """Replaces NaN and the infinities; by default with zero and the largest finite numbers."""
    out: Any = x if not copy and isinstance(x, GPUArray | np.ndarray) and not isscalar(x) else None
    x = as_array(x)
    if x.dtype.kind not in "fc":
        return as_result(x.copy("K")) if copy or not x.ndim else x
    limits = np.finfo(x.dtype)
    high, low = limits.max if posinf is None else posinf, limits.min if neginf is None else neginf

    def finite(part: GPUArray) -> GPUArray:
        result = _core.where(part == np.inf, high, _core.where(part == -np.inf, low, part))
        result = _core.where(_core.isnan(part), nan, result)
        if result.shape != part.shape:
            raise ValueError(f"the replacements do not broadcast to the shape {part.shape}")
        return result.astype(part.dtype, casting="same_kind", copy=False)

    if out is None:
        return as_result(_by_parts(finite, x))
    copyto(out, _by_parts(finite, x), where=~_core.isfinite(x))
    return out if out.ndim else out[()]


def _real_only(x: Any, function: str) -> GPUArray:
    x = as_array(x)
    if x.dtype.kind == "c":
        raise TypeError(f"{function} takes real numbers, not {x.dtype}")
    return x


def isposinf(x: Any, out: Any = None) -> GPUArray:
    """Where an element is positive infinity."""
    return _core.equal(_real_only(x, "isposinf"), np.inf, out=out)


def isneginf(x: Any, out: Any = None) -> GPUArray:
    """Where an element is negative infinity."""
    return _core.equal(_real_only(x, "isneginf"), -np.inf, out=out)


def iscomplex(x: Any) -> GPUArray:
    """Where the imaginary part is not zero."""
    x = as_array(x)
    return x.imag != 0 if x.dtype.kind == "c" else as_result(_core.zeros_like(x, bool))


def isreal(x: Any) -> GPUArray:
    """Where the imaginary part is zero."""
    return ~iscomplex(x)


def real_if_close(a: Any, tol: float = 100) -> GPUArray:
    """The real parts, if all imaginary parts are below `tol` epsilons. Waits for the device."""
    a = _core.asarray(as_array(a))
    if a.dtype.kind != "c":
        return a
    bound = np.finfo(a.dtype).eps * tol if tol > 1 else tol
    return a.real if (abs(a.imag) < bound).all() else a


def sinc(x: Any) -> GPUArray:
    """sin(pi x) / (pi x)."""
    phase = np.pi * as_array(x)
    return as_result(_core.where(phase == 0, 1, _core.sin(phase) / phase))


def i0(x: Any) -> GPUArray:
    """The modified Bessel function of the first kind and order zero."""
    from pygpu import special

    x = _real_only(x, "i0")
    return special.i0(x).astype(np.result_type(x.dtype, 1.0), copy=False)


def unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * np.pi) -> GPUArray:
    """Removes jumps of more than half a period, by adding whole periods."""
    p = moveaxis(as_array(p), operator.index(axis), -1)
    steps = diff(p)
    dtype = np.result_type(p.dtype, period)
    half = period // 2 if dtype.kind in "iu" else period / 2
    wrapped = (steps + half) % period - half
    if 2 * half == period:  # a step of exactly half a period keeps its direction
        wrapped = _core.where((wrapped == -half) & (steps > 0), half, wrapped)
    small = abs(steps) < (period / 2 if discont is None else discont)
    result = p.astype(dtype)
    result[..., 1:] = p[..., 1:] + cumsum(_core.where(small, 0, wrapped - steps), -1)
    return moveaxis(result, -1, axis)
