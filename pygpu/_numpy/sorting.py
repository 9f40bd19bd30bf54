"""Sorting, partitioning, top_k and searchsorted. Every sort is stable, whatever `kind` asks for."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._base.arguments import along, as_result, together, with_axis
from pygpu._base.conversion import asnumpy
from pygpu._core import GPUArray, as_array
from pygpu._numpy.taking import take_along_axis

__all__ = [
    "argpartition", "argsort", "lexsort", "partition", "searchsorted", "sort", "sort_complex",
    "top_k",
]  # fmt: skip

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
    # NumPy's order: no NaN, a NaN in the imaginary part, one in the real part, one in both.
    nans = _core.isnan(a.real) * np.uint8(2) + _core.isnan(a.imag)
    return [(a.imag, descending), (a.real, descending), (nans, False)]


def _order_by(keys: Sequence[_Key]) -> GPUArray:
    """The indices that sort each row: a stable sort by each key in turn."""
    order = _core.sort_rows(keys[0][0], True, keys[0][1])
    for key, descending in keys[1:]:
        moves = _core.sort_rows(take_along_axis(key, order), True, descending)
        order = take_along_axis(order, moves)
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
        result = result if indices else take_along_axis(rows, result)
    else:
        result = _core.sort_rows(rows, indices, descending)
    if axis == a.ndim - 1:
        return result
    layout = "F" if a._is_f_contiguous and not indices else "C"
    return _swapped(result, axis).astype(result.dtype, layout, copy=False)


def _check_kind(kind: Any, stable: Any) -> None:
    if kind is not None:
        np.empty(0).sort(kind=kind, stable=stable)  # for its errors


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
    np.empty(0).partition(kth, kind="introselect" if kind is None else kind)  # for its errors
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


def expect_vector(a: GPUArray, name: str) -> None:
    if a.ndim != 1:
        raise ValueError(f"{name} must have one axis, not shape {a.shape}")


def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> GPUArray:
    """Where each value would go in a sorted array: before its equals, or with 'right', after."""
    if side not in ("left", "right"):
        error = ValueError if isinstance(side, str) else TypeError
        raise error(f"side must be 'left' or 'right', not {side!r}")
    a, v = together(a, v)
    expect_vector(a, "the sorted array")
    if sorter is not None:
        sorter = as_array(sorter, a.device)
        if sorter.dtype.kind not in "iu":
            raise TypeError(f"sorter must hold integers, not {sorter.dtype}")
        if sorter.shape != a.shape:
            raise ValueError(f"sorter has shape {sorter.shape}, but the array has {a.shape}")
        a = a[sorter]
    return _core.search_sorted(a, v, np.promote_types(a.dtype, v.dtype), side == "right")


def top_k(
    a: Any, k: int, /, *, axis: int | None = -1, mode: str = "largest", sorted: bool = True
) -> tuple[GPUArray, GPUArray]:
    """The k largest or smallest elements along an axis, in order, and their indices.

    NaNs come last in either mode.
    """
    if mode not in ("largest", "smallest"):
        raise ValueError(f"mode must be 'largest' or 'smallest', not {mode!r}")
    (a, axis), k = with_axis(a, axis, strict=True), operator.index(k)
    if k < 0 or (a.size and k > a.shape[axis]):
        raise ValueError(f"k must be from 0 to the axis's length {a.shape[axis]}, not {k}")
    order = argsort(a, axis, descending=mode == "largest")
    indices = order[along(axis, slice(k))].copy()  # so that the rest of the order is freed
    return take_along_axis(a, indices, axis), indices
