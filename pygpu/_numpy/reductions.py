"""The rare paths of sum, max and their relatives, and what the statistics functions share."""

from functools import cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from pygpu import _core
from pygpu._base.arguments import as_dtype, as_mask, deliver, together
from pygpu._core import GPUArray, as_array

_FOLDS = {
    "sum": _core.add,
    "prod": _core.multiply,
    "max": _core.maximum,
    "min": _core.minimum,
    "any": _core.logical_or,
    "all": _core.logical_and,
}


def largest_part(a: GPUArray) -> GPUArray:
    """A size for each element which, unlike a complex modulus, cannot overflow."""
    return _core.maximum(abs(a.real), abs(a.imag)) if a.dtype.kind == "c" else abs(a)


def binary_size(a: GPUArray) -> GPUArray:
    """For each column, a power of two near its largest element. Dividing by it loses nothing."""
    sizes = largest_part(a)
    exponent = _core.frexp(sizes.max(0) if len(a) else sizes.sum(0))[1]
    lowest = np.finfo(sizes.dtype).minexp + 1  # so that the reciprocal is finite
    return _core.ldexp(sizes.dtype.type(0.5), _core.maximum(exponent, lowest))


def without_nan(a: Any, replacement: Any) -> GPUArray:
    a = as_array(a)
    return _core.where(_core.isnan(a), replacement, a) if a.dtype.kind in "fc" else a


def spread_mask(where: Any, a: GPUArray) -> GPUArray:
    """A reduction's `where`, in the array's shape."""
    return _core.full_like(a, as_mask(where, a.device), bool)


def spread_weights(weights: Any, a: GPUArray, axis: Any) -> GPUArray:
    """Weights of the array's shape, or of its shape along `axis`, made to broadcast against it."""
    weights = together(a, weights)[1]
    if weights.shape == a.shape:
        return as_array(weights)
    if axis is None:
        raise TypeError(f"weights of shape {weights.shape} for an array of {a.shape} need an axis")
    axes = normalize_axis_tuple(axis, a.ndim)
    if weights.shape != tuple(a.shape[i] for i in axes):
        raise ValueError(f"weights of shape {weights.shape} do not fit axes {axes} of {a.shape}")
    in_order = weights.transpose(sorted(range(len(axes)), key=axes.__getitem__))
    return as_array(in_order.reshape([n if i in axes else 1 for i, n in enumerate(a.shape)]))


@cache
def result_dtype(name: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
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
