"""Reductions beyond the extension's: with `initial` or `where`, skipping NaN, minmax and ptp."""

import math
from functools import cache
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_dtype, as_mask, deliver
from pygpu._base.float_errors import heeding_errstate
from pygpu._core import GPUArray, as_array

__all__ = [
    "minmax", "nanargmax", "nanargmin", "nanmax", "nanmean", "nanmin", "nanprod", "nansum", "ptp",
]  # fmt: skip

_FOLDS = {
    "sum": _core.add,
    "prod": _core.multiply,
    "max": _core.maximum,
    "min": _core.minimum,
    "any": _core.logical_or,
    "all": _core.logical_and,
}


def without_nan(a: Any, replacement: Any) -> GPUArray:
    a = as_array(a)
    return _core.where(_core.isnan(a), replacement, a) if a.dtype.kind in "fc" else a


def spread_mask(where: Any, a: GPUArray) -> GPUArray:
    """A reduction's `where`, in the array's shape."""
    return _core.full_like(a, as_mask(where, a.device), bool)


@cache
def result_dtype(name: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype that NumPy's reduction of this name gives."""
    return getattr(np, name)(np.zeros(1, dtype)).dtype


def reduce_selected(
    name: str, a: GPUArray, axis: Any, dtype: Any, out: Any, keepdims: Any, initial: Any, where: Any
) -> GPUArray:
    """A reduction with `initial`, `where` or both."""
    if name.startswith("arg") or (initial is not None and name in ("mean", "any", "all")):
        raise TypeError(f"{name}() does not take this 'initial' or 'where' argument")
    if name != "mean":
        kept = True if where is None else where
        return _FOLDS[name].reduce(a, axis, dtype, out, bool(keepdims), initial, kept)
    dtype = result_dtype(name, a.dtype) if dtype is None else as_dtype(dtype)
    mask, working = spread_mask(where, a), np.float32 if dtype == np.float16 else dtype
    total = _core.where(mask, a, False).sum(axis, working, keepdims=keepdims)
    return deliver((total / mask.sum(axis, keepdims=keepdims)).astype(dtype), out, "unsafe")


def _for_both(value: Any, name: str) -> tuple[Any, ...]:
    if isinstance(value, tuple) and len(value) != 2:
        raise ValueError(f"{name} takes one entry for the minimum and one for the maximum")
    return value if isinstance(value, tuple) else (value, value)


def minmax(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = None,
) -> tuple[GPUArray, GPUArray]:
    """The minimum and the maximum, in one pass. `out` is a pair, and `initial` may be."""
    if out is not None and not isinstance(out, tuple):
        raise TypeError(f"out must be a tuple of two arrays, not {type(out).__name__}")
    a, outs, (ceiling, floor) = as_array(a), _for_both(out, "out"), _for_both(initial, "initial")
    low = _core.min(a, axis, keepdims=keepdims, initial=ceiling, where=where)
    high = _core.max(a, axis, keepdims=keepdims, initial=floor, where=where)
    return deliver(low, outs[0], "unsafe"), deliver(high, outs[1], "unsafe")


def expect_inexact(dtype: Any, out: Any) -> None:
    """For a result that may be NaN or a root."""
    for given in dtype, getattr(out, "dtype", None):
        if given is not None and as_dtype(given).kind not in "fc":
            raise TypeError(f"dtype and out must be float or complex here, not {as_dtype(given)}")


@heeding_errstate
def nansum(a: Any, *args: Any, **options: Any) -> GPUArray:
    """As sum, with NaN counted as zero."""
    return without_nan(a, 0).sum(*args, **options)


@heeding_errstate
def nanprod(a: Any, *args: Any, **options: Any) -> GPUArray:
    """As prod, with NaN counted as one."""
    return without_nan(a, 1).prod(*args, **options)


@heeding_errstate
def nanmean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> GPUArray:
    """The mean of the elements that are not NaN."""
    a = as_array(a)
    if a.dtype.kind in "fc":
        expect_inexact(dtype, out)
        where = a == a if where is True else spread_mask(where, a) & (a == a)
    return a.mean(axis, dtype, out, keepdims, where=where)


def nanmax(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> GPUArray:
    """The largest element that is not NaN, or NaN if there is none."""
    return _core.fmax.reduce(a, axis, None, out, keepdims, initial, where)


def nanmin(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> GPUArray:
    """The smallest element that is not NaN, or NaN if there is none."""
    return _core.fmin.reduce(a, axis, None, out, keepdims, initial, where)


def _nan_position(find: Any, worst: float, a: Any, axis: Any, out: Any, keepdims: bool) -> GPUArray:
    a = as_array(a)
    position = find(without_nan(a, worst), axis, keepdims=keepdims)
    if a.dtype.kind in "fc" and _core.isnan(a).all(axis).any():
        raise ValueError("All-NaN slice encountered")
    if hasattr(out, "dtype") and not np.can_cast(out.dtype, position.dtype):
        raise TypeError(f"out must have an integer dtype within int64, not {out.dtype}")
    return deliver(position, out, "unsafe")


def nanargmax(a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> GPUArray:
    """The first position of the largest element that is not NaN."""
    return _nan_position(_core.argmax, -math.inf, a, axis, out, keepdims)


def nanargmin(a: Any, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> GPUArray:
    """The first position of the smallest element that is not NaN."""
    return _nan_position(_core.argmin, math.inf, a, axis, out, keepdims)


@heeding_errstate
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> GPUArray:
    """The largest element minus the smallest."""
    a = as_array(a)
    return deliver(a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims), out)
