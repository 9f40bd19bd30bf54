"""Variances, weighted means, covariances and correlation coefficients."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from pygpu import _core
from pygpu._base.arguments import as_dtype, as_operand, as_result, deliver, together
from pygpu._base.float_errors import heeding_errstate
from pygpu._base.host_objects import check_missing
from pygpu._core import GPUArray, as_array
from pygpu._numpy.dtypes import result_type, size
from pygpu._numpy.math.complex_numbers import by_parts, conjugated, parts_of, squared_sizes
from pygpu._numpy.math.reductions import expect_inexact, result_dtype, spread_mask

__all__ = ["average", "corrcoef", "cov", "nanstd", "nanvar", "std", "var"]


def _degrees_of_freedom(count: int, ddof: float) -> float:
    if count <= ddof:
        warnings.warn("Degrees of freedom <= 0 for slice", RuntimeWarning, stacklevel=3)
    return max(count - ddof, 0)


def _squared_deviations(
    a: GPUArray,
    axis: Any,
    working: np.dtype[Any],
    keepdims: bool,
    mask: Any,
    mean: Any,
    skip_nan: bool,
) -> GPUArray:
    """Their sum over the elements that the mask keeps, in one pass where it can be."""
    if mean is None and (mask is None or skip_nan):
        reducer = "squared_deviations" if mask is None else "nan_squared_deviations"
        parts = [p if mask is None else _core.where(mask, p, math.nan) for p in parts_of(a)]
        totals = [_core.reduce(reducer, p, axis, working, None, keepdims, 0) for p in parts]
    else:
        a = a.astype(np.promote_types(a.dtype, working), copy=False)
        kept = True if mask is None else mask
        centred = a - (a.mean(axis, keepdims=True, where=kept) if mean is None else mean)
        totals = [(p * p).sum(axis, keepdims=keepdims, where=kept) for p in parts_of(centred)]
    return totals[0] + totals[1] if len(totals) > 1 else totals[0]


def _narrowed_deviations(
    a: GPUArray, axis: Any, dtype: np.dtype[Any], keepdims: bool, mask: Any, mean: Any
) -> GPUArray:
    """The same in a dtype that drops fractions or imaginary parts. NumPy drops them from the mean
    and from each square."""
    kept = True if mask is None else mask
    centred = a - (a.mean(axis, dtype, keepdims=True, where=kept) if mean is None else mean)
    return squared_sizes(centred).sum(axis, dtype, keepdims=keepdims, where=kept)


def _spread_function(name: str, doc: str) -> Any:
    """var, std, nanvar or nanstd, which share their signature and most of their steps."""
    ignores_nan, takes_root = name.startswith("nan"), name.endswith("std")

    def function(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
        mean: Any = None,
        correction: Any = None,
    ) -> GPUArray:
        if correction is not None and ddof != 0:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        if not isinstance(a, GPUArray) and not ignores_nan:
            check_missing(a, name)
        a, ddof = as_array(a), float(ddof if correction is None else correction)
        asked = dtype is not None
        mean = None if mean is None else as_operand(mean)
        centred = a.dtype if mean is None else result_type(a, mean)
        dtype = as_dtype(dtype) if asked else result_dtype("var", centred)
        working = np.dtype("f4" if dtype.char in "efF" else "f8")
        mask = None if where is True else spread_mask(where, a)
        skip_nan = ignores_nan and a.dtype.kind in "fc"
        if skip_nan:
            expect_inexact(dtype, out)
            mask = a == a if mask is None else mask & (a == a)
        if asked and (dtype.kind in "biu" or (dtype.kind, a.dtype.kind) == ("f", "c")):
            total = _narrowed_deviations(a, axis, dtype, keepdims, mask, mean)
        else:
            total = _squared_deviations(a, axis, working, keepdims, mask, mean, skip_nan)
        if takes_root and (total.ndim or out is not None):
            expect_inexact(dtype if out is None else None, out)
        if mask is None:
            freedom = _degrees_of_freedom(size(a, axis), ddof)
        else:
            freedom = (mask.sum(axis, keepdims=keepdims) - ddof).astype(working)
            freedom = _core.where(freedom > 0, freedom, math.nan if skip_nan else 0)
        result = _core.sqrt(total / freedom) if takes_root else total / freedom
        return deliver(result.astype(dtype, copy=False) if out is None else result, out, "unsafe")

    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return heeding_errstate(function)


var = _spread_function("var", "The variance, in one pass that survives a large mean.")
std = _spread_function("std", "The standard deviation, in one pass.")
nanvar = _spread_function("nanvar", "The variance of the elements that are not NaN.")
nanstd = _spread_function("nanstd", "The standard deviation of the elements that are not NaN.")


def spread_weights(weights: Any, a: GPUArray, axis: Any) -> GPUArray:
    """Weights of the array's shape, or of its shape along `axis`, made to broadcast against it."""
    weights = as_array(weights, a.device)
    if weights.shape == a.shape:
        return weights
    if axis is None:
        raise TypeError(f"weights of shape {weights.shape} for an array of {a.shape} need an axis")
    axes = normalize_axis_tuple(axis, a.ndim)
    if weights.shape != tuple(a.shape[i] for i in axes):
        raise ValueError(f"weights of shape {weights.shape} do not fit axes {axes} of {a.shape}")
    in_order = weights.transpose(sorted(range(len(axes)), key=axes.__getitem__))
    return in_order.reshape([n if i in axes else 1 for i, n in enumerate(a.shape)])


@heeding_errstate
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    """The weighted mean, and with `returned`, the sum of the weights too."""
    if weights is None:
        a = as_array(a)
        mean, total = a.mean(axis, keepdims=keepdims), size(a, axis)
    else:
        a, weights = together(a, weights)
        weights = spread_weights(weights, a, axis)
        dtype = np.result_type(a.dtype, weights.dtype, *["f8"] * (a.dtype.kind in "biu"))
        total = weights.sum(axis, dtype, keepdims=keepdims)
        mean = _core.multiply(a, weights, dtype=dtype).sum(axis, keepdims=keepdims) / total
        if not total.all():
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return (mean, as_result(_core.full_like(mean, total))) if returned else mean


def _variables(m: GPUArray, rowvar: bool) -> GPUArray:
    if m.ndim > 2:
        raise ValueError(f"observations have at most 2 dimensions, not shape {m.shape}")
    return m.reshape(1, m.size) if m.ndim < 2 else m if rowvar else m.T


def _observation_weights(weights: Any, x: GPUArray, name: str) -> GPUArray:
    weights = as_array(weights, x.device).astype(float, copy=False)
    if weights.shape != x.shape[1:]:
        raise RuntimeError(f"{name} has shape {weights.shape}, for {x.shape[1]} observations")
    if name == "fweights" and (weights != _core.rint(weights)).any():
        raise TypeError("fweights must be integer")
    if (weights < 0).any():
        raise ValueError(f"{name} cannot be negative")
    return weights


@heeding_errstate
def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> GPUArray:
    """The covariance matrix of the variables in the rows of m and y."""
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"ddof must be integer, not {ddof}")
    ddof = int(not bias) if ddof is None else int(ddof)
    m, y = (as_array(m), None) if y is None else together(m, y)
    blocks = [_variables(m, rowvar)]
    if y is not None:
        blocks.append(_variables(y, rowvar or y.shape[:1] == (1,)))
    if dtype is None:
        dtype = np.result_type(*(block.dtype for block in blocks), float)
    elif as_dtype(dtype).kind not in "fc":
        raise TypeError(f"a covariance needs a float or complex dtype, not {as_dtype(dtype)}")
    if not len(blocks[0]):
        return _core.empty((0, 0), float, device=m.device)
    x = (blocks[0] if y is None else _core.concatenate(blocks)).astype(dtype, copy=False)
    if fweights is None and aweights is None:
        weighted = centred = x - x.mean(1, keepdims=True)
        freedom = _degrees_of_freedom(x.shape[1], ddof)
    else:
        counts = 1 if fweights is None else _observation_weights(fweights, x, "fweights")
        trust = 1 if aweights is None else _observation_weights(aweights, x, "aweights")
        weights = as_array(counts * trust)
        centred = (x - average(x, 1, weights, keepdims=True)).astype(dtype, copy=False)
        weighted, total = centred * weights, weights.sum()
        freedom = _core.maximum(total - ddof * (weights * trust).sum() / total, 0)
    return (centred @ conjugated(weighted).T / freedom).squeeze()


@heeding_errstate
def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> GPUArray:
    """Pearson's correlation coefficients of the variables in the rows of x and y."""
    c = cov(x, y, rowvar, dtype=dtype)
    if not c.ndim:
        return c / c
    deviation = _core.sqrt(c.diagonal().real)
    return by_parts(lambda part: part.clip(-1, 1), c / deviation[:, None] / deviation)
