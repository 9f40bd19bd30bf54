"""Elementwise functions that NumPy composes from ufuncs, such as clip, round and nan_to_num."""

import operator
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_result, deliver
from pygpu._core import GPUArray, as_array
from pygpu._numpy.dtypes import isscalar
from pygpu._numpy.math.complex_numbers import by_parts, real_only
from pygpu._numpy.putting import copyto

__all__ = ["around", "clip", "fix", "isneginf", "isposinf", "nan_to_num", "round", "sinc"]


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
    if (kind := a.dtype.kind) in "iu":  # a Python int beyond the dtype's range limits nothing
        limits = np.iinfo(a.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if high is None:
        if low is None:
            return _core.positive(a, out=out, **options)
        return _core.maximum(a, low, out=out, **options)
    if low is not None:
        if kind != "f" or type(low) not in (int, float) or type(high) not in (int, float):
            low, high = (b if np.isscalar(b) else as_array(b) for b in (low, high))
            types = a.dtype, getattr(low, "dtype", low), getattr(high, "dtype", high)
            a = a.astype(np.result_type(*types), copy=False)
        a = _core.maximum(a, low)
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

    result = by_parts(rounded, a)  # of integers, in floats that may be beyond their range
    fits = isinstance(out, GPUArray | np.ndarray) and out.dtype.kind in "fc"
    return deliver(result if fits else result.astype(a.dtype, copy=False), out)


around = round


def fix(x: Any, out: Any = None) -> GPUArray:
    """Rounds towards zero."""
    return _core.trunc(x, out=out)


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
        return as_result(by_parts(finite, x))
    copyto(out, by_parts(finite, x), where=~_core.isfinite(x))
    return out if out.ndim else out[()]


def isposinf(x: Any, out: Any = None) -> GPUArray:
    """Where an element is positive infinity."""
    return _core.equal(real_only(x, "isposinf"), np.inf, out=out)


def isneginf(x: Any, out: Any = None) -> GPUArray:
    """Where an element is negative infinity."""
    return _core.equal(real_only(x, "isneginf"), -np.inf, out=out)


def sinc(x: Any) -> GPUArray:
    """sin(pi x) / (pi x)."""
    phase = np.pi * as_array(x)
    return as_result(_core.where(phase == 0, 1, _core.sin(phase) / phase))
