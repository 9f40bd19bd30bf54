"""The largest and smallest elements, as NumPy has them from 2.6 on."""

import operator
from typing import Any

from pygpu import _core
from pygpu._base.arguments import along, deliver, with_axis
from pygpu._core import GPUArray, as_array
from pygpu._numpy.sorting import argsort
from pygpu._numpy.take_and_put import take_along_axis

__all__ = ["minmax", "top_k"]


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
