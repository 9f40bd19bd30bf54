"""Sorting, and searching in sorted arrays. Every sort is stable, whatever `kind` asks for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._base.arguments import as_result, together
from pygpu._base.conversion import asnumpy
from pygpu._core import GPUArray, as_array
from pygpu._numpy import take_and_put
from pygpu._numpy.dtypes import iscomplexobj

__all__ = [
    "argpartition",
    "argsort",
    "digitize",
    "interp",
    "lexsort",
    "partition",
    "searchsorted",
    "sort",
    "sort_complex",
]

_Key = tuple[GPUArray, bool]  # rows of real numbers, and whether they descend


def _keys(a: GPUArray, descending: bool, order: Any = None) -> list[_Key]:
    """What orders the rows' elements, the most significant last."""
    if a.dtype.names is not None:
        first = [order] if isinstance(order, str) else list(order or ())
        if len(set(first)) < len(first):
            raise ValueError(f"'order' names a field twice: {order}")
        names = [*first, *(name for name in a.dtype.names if name not in first)]
        fields = [a[name] for name in names]  # of which one may have axes of its own
        parts = [field[(..., *i)] for field in fields for i in np.ndindex(field.shape[a.ndim :])]
        return [key for part in reversed(parts) for key in _keys(part, descending)]
    if a.dtype.kind != "c":
        return [(a, descending)]
    nans = _core.isnan(a.real) * np.uint8(2) + _core.isnan(a.imag)
    return [(a.imag, descending), (a.real, descending), (nans, False)]


def _order_by(keys: Sequence[_Key]) -> GPUArray:
    order = _core.sort_rows(keys[0][0], True, keys[0][1])
    for key, descending in keys[1:]:
        moves = _core.sort_rows(take_and_put.take_along_axis(key, order), True, descending)
        order = take_and_put.take_along_axis(order, moves)
    return order


def _swapped(a: GPUArray, axis: int) -> GPUArray:
    return a if axis == a.ndim - 1 else a.swapaxes(axis, -1)


def _sorted(a: GPUArray, axis: Any, order: Any, indices: bool, descending: Any) -> GPUArray:
    if order is not None and a.dtype.names is None:
        raise ValueError(f"'order' names fields, and dtype {a.dtype} has none")
    if axis is None:
        a, axis = a.reshape(-1), 0
    axis = normalize_axis_index(axis, a.ndim)
    rows = _swapped(a, axis)
    if a.dtype.kind in "cV":
        result = _order_by(_keys(rows, bool(descending), order))
        result = result if indices else take_and_put.take_along_axis(rows, result)
    else:
        result = _core.sort_rows(rows, indices, descending)
    if axis == a.ndim - 1:
        return result
    layout = "F" if a._is_f_contiguous and not indices else "C"
    return _swapped(result, axis).astype(result.dtype, layout, copy=False)


def _check_kind(kind: Any, stable: Any) -> None:
    if kind is not None:
        np.empty(0).sort(kind=kind, stable=stable)


def sort(
    a: Any,
    axis: Any = -1,
    kind: Any = None,
    order: Any = None,
    *,
    stable: Any = None,
    descending: Any = False,
) -> GPUArray:
    """A copy that is sorted along an axis, with NaNs last in either direction."""
    _check_kind(kind, stable)
    return _sorted(as_array(a), axis, order, False, descending)


def argsort(
    a: Any,
    axis: Any = -1,
    kind: Any = None,
    order: Any = None,
    *,
    stable: Any = None,
    descending: Any = False,
) -> GPUArray:
    """The indices that sort along an axis. Equal elements keep their order."""
    _check_kind(kind, stable)
    a = as_array(a)
    return _sorted(a if a.ndim else a[None], axis, order, True, descending)


def sort_complex(a: Any) -> GPUArray:
    """A sorted copy as complex numbers."""
    a = sort(a)
    return a.astype(np.sort_complex(np.empty(0, a.dtype)).dtype, copy=False)


def lexsort(keys: Any, axis: Any = -1) -> GPUArray:
    """The indices that sort by the last key, then by the one before it, and so on."""
    arrays = together(*(keys[i] for i in range(len(keys))))
    if not arrays:
        raise TypeError("lexsort() needs at least one key")
    if any(key.shape != arrays[0].shape for key in arrays):
        raise ValueError(f"all keys need to be the same shape, not {[k.shape for k in arrays]}")
    axis = normalize_axis_index(axis, max(arrays[0].ndim, 1))
    if not arrays[0].ndim:
        return as_result(_core.zeros_like(arrays[0], np.intp))
    order = _order_by([part for key in arrays for part in _keys(_swapped(key, axis), False)])
    return _swapped(order, axis).astype(np.intp, "C", copy=False)


def _check_partition(a: GPUArray, kth: Any, axis: Any, kind: Any) -> None:
    length = a.size if axis is None else a.shape[normalize_axis_index(axis, a.ndim)]
    kth = asnumpy(kth)
    if kind not in (None, "introselect"):
        raise ValueError(f"kind must be 'introselect', not {kind!r}")
    if kth.dtype.kind not in "iu":
        error = ValueError if kth.dtype.kind == "b" else TypeError
        raise error(f"kth must be integers, not of dtype {kth.dtype}")
    if kth.ndim > 1:
        raise ValueError(f"kth must be an integer or a list of them, not of shape {kth.shape}")
    if a.size and kth.size and not -length <= int(kth.min()) <= int(kth.max()) < length:
        raise ValueError(f"kth(={kth}) out of bounds ({length})")


def partition(
    a: Any,
    kth: Any,
    axis: Any = -1,
    kind: Any = "introselect",
    order: Any = None,
    descending: Any = False,
) -> GPUArray:
    """A copy with the kth elements in their sorted places, and those that sort earlier before."""
    a = as_array(a)
    _check_partition(a, kth, axis, kind)
    return sort(a, axis, order=order, descending=descending)


def argpartition(
    a: Any,
    kth: Any,
    axis: Any = -1,
    kind: Any = "introselect",
    order: Any = None,
    descending: Any = False,
) -> GPUArray:
    """The indices that partition along an axis."""
    a = as_array(a)
    _check_partition(a if a.ndim else a[None], kth, axis, kind)
    return argsort(a, axis, order=order, descending=descending)


def _expect_vector(a: GPUArray, name: str) -> None:
    if a.ndim != 1:
        raise ValueError(f"{name} must have one axis, not shape {a.shape}")


def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> GPUArray:
    """Where each value would go in a sorted array: before its equals, or with 'right', after."""
    if side not in ("left", "right"):
        error = ValueError if isinstance(side, str) else TypeError
        raise error(f"side must be 'left' or 'right', not {side!r}")
    a, v = together(a, v)
    _expect_vector(a, "the sorted array")
    if sorter is not None:
        sorter = together(a, sorter)[1]
        if sorter.dtype.kind not in "iu":
            raise TypeError(f"sorter must hold integers, not {sorter.dtype}")
        if sorter.shape != a.shape:
            raise ValueError(f"sorter has shape {sorter.shape}, but the array has {a.shape}")
        a = a[sorter]
    return _core.search_sorted(a, v, np.promote_types(a.dtype, v.dtype), side == "right")


def digitize(x: Any, bins: Any, right: bool = False) -> GPUArray:
    """The number of the bin that each value is in, between rising or falling edges."""
    limits = bins if isinstance(bins, GPUArray) else np.asarray(bins)
    x, bins = together(x, limits)
    _expect_vector(bins, "bins")
    if "c" in (x.dtype.kind, bins.dtype.kind):
        raise TypeError("digitize() takes real numbers, not complex ones")
    side = "left" if right else "right"
    if not (limits[1:] < limits[:-1]).any():
        return searchsorted(bins, x, side)
    if (limits[1:] > limits[:-1]).any():
        raise ValueError("bins must be monotonically increasing or decreasing")
    return len(bins) - searchsorted(bins[::-1], x, side)


def _end_value(value: Any) -> Any:
    if iscomplexobj(value):
        raise TypeError(f"left and right must be real where fp is, not {value!r}")
    return value


def _interpolated(
    x: GPUArray, xp: GPUArray, fp: GPUArray, passed: GPUArray, left: Any, right: Any
) -> GPUArray:
    """interp of real numbers, where each x has `passed` so many points."""
    below, above = _core.maximum(passed - 1, 0), _core.minimum(passed, len(xp) - 1)
    x0, x1, y0, y1 = (_core.gather(a, i * a.strides[0]) for a in (xp, fp) for i in (below, above))
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    # An infinite value makes NaN from one end of its interval, but perhaps not from the other.
    y = _core.where(y == y, y, _core.where(y0 == y1, y0, slope * (x - x1) + y1))
    y = _core.where((below == above) | (x == x0), y0, y)
    if left is not None:
        y = _core.where(passed == 0, left, y)
    if right is not None:
        y = _core.where(x > x1, right, y)
    return _core.where(x == x, y, x) if len(xp) > 1 else _core.where(x == x, y, y0)


def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> GPUArray:
    """The values at x of the straight lines between the points (xp, fp), where xp rises."""
    x, xp, fp = together(x, xp, fp)
    _expect_vector(xp, "xp")
    if fp.shape != xp.shape or not xp.size:
        raise ValueError(f"xp and fp must have one length above zero, not {xp.shape}, {fp.shape}")
    x, xp = (a.astype(float, casting="safe", copy=False) for a in (x, xp))
    fp = fp.astype(complex if fp.dtype.kind == "c" else float, copy=False)
    if period is not None:
        if period == 0:
            raise ValueError("period must be a non-zero value")
        period, left, right = abs(period), None, None
        x, xp = x % period, xp % period
        order = argsort(xp)
        xp, fp = xp[order], fp[order]
        xp = _core.concatenate([xp[-1:] - period, xp, xp[:1] + period])
        fp = _core.concatenate([fp[-1:], fp, fp[:1]])
    passed = searchsorted(xp, x, "right")
    if fp.dtype.kind != "c":
        return as_result(_interpolated(x, xp, fp, passed, *map(_end_value, (left, right))))
    ends = [None if end is None else as_array(end) for end in (left, right)]
    real, imag = (
        _interpolated(x, xp, getattr(fp, part), passed, *(getattr(end, part, None) for end in ends))
        for part in ("real", "imag")
    )
    return as_result(
        _core.make_complex(real, _core.where((x == x) | (len(xp) == 1), imag, 0), fp.dtype)
    )
