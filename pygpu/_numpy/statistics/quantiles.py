"""Medians and quantiles, read from sorted lines.

A line's length is a number, or an array on the device where NaNs are skipped. The positions in it
are computed with NumPy's functions, which stay on the device in the second case.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_axes, deliver
from pygpu._base.conversion import asnumpy
from pygpu._core import GPUArray, as_array
from pygpu._numpy.math.reductions import result_dtype
from pygpu._numpy.sorting import argsort, sort
from pygpu._numpy.statistics.moments import spread_weights
from pygpu._numpy.taking import take_along_axis

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

# Alpha and beta of Hyndman and Fan, "Sample Quantiles in Statistical Packages" (1996).
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_ROUNDINGS = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}
_DISCRETE = (*_ROUNDINGS, "inverted_cdf", "closest_observation")


def _position(method: str, n: Any, q: Any) -> Any:
    """Where a quantile lies among n sorted elements, counted from zero."""
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        return n * q + (alpha + q * (1 - alpha - beta)) - 1
    if method == "inverted_cdf":
        return np.ceil(n * q - 1)
    if method == "averaged_inverted_cdf":
        return n * q - 1
    if method == "closest_observation":
        return np.rint(n * q) - 1
    linear = (n - 1) * q
    if method == "midpoint":
        return (np.floor(linear) + np.ceil(linear)) / 2
    return _ROUNDINGS[method](linear) if method in _ROUNDINGS else linear


def _as_lines(a: GPUArray, axis: Any, keepdims: bool) -> tuple[GPUArray, tuple[int, ...]]:
    """A matrix with one row for each result, and the shape of the results."""
    axes = as_axes(axis, a.ndim)
    kept = [i for i in range(a.ndim) if i not in axes]
    sizes = (math.prod(a.shape[i] for i in group) for group in (kept, axes))
    shape = (1 if i in axes else n for i, n in enumerate(a.shape) if keepdims or i in kept)
    return a.transpose(*kept, *axes).reshape(*sizes), tuple(shape)


def _length(lines: GPUArray, skip_nan: bool) -> Any:
    if skip_nan and lines.dtype.kind in "fc":
        return (lines == lines).sum(1, keepdims=True)
    return lines.shape[1]


def _pick(ordered: GPUArray, places: Any, n: Any) -> GPUArray:
    """From each row, the elements at its places, or at places on the host that all rows share.
    A place outside the row's first n elements stands for the nearest of them."""
    if isinstance(places, np.ndarray) and places.size == 1:
        places = places.item()
    if isinstance(places, int | float):
        return ordered[:, max(min(int(places), n - 1), 0), None]
    places = np.maximum(np.minimum(places, n - 1), 0).astype(np.intp, copy=False)
    return take_along_axis(ordered, places) if isinstance(places, GPUArray) else ordered[:, places]


def _with_nans(result: GPUArray, ordered: GPUArray, skip_nan: bool) -> GPUArray:
    """NaN for the rows that hold one, which sorting has put last."""
    if skip_nan or ordered.dtype.kind not in "fc":
        return result
    return _core.where(_core.isnan(ordered[:, -1:]), ordered[:, -1:], result)


def _median(a: Any, axis: Any, out: Any, keepdims: bool, skip_nan: bool) -> GPUArray:
    lines, shape = _as_lines(as_array(a), axis, keepdims)
    if not lines.size:
        return deliver(lines.mean(1).reshape(shape), out, "unsafe")
    ordered, n, dtype = sort(lines), _length(lines, skip_nan), result_dtype("mean", lines.dtype)
    low, high = _pick(ordered, (n - 1) // 2, n), _pick(ordered, n // 2, n)
    mean = _core.add(low, high, dtype=np.promote_types(dtype, np.float32)) / 2
    middle = _with_nans(_core.where(low == high, low, mean), ordered, skip_nan)
    return deliver(middle.astype(dtype, copy=False).reshape(shape), out, "unsafe")


def median(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> GPUArray:
    """The middle element, or the mean of the middle two."""
    return _median(a, axis, out, keepdims, False)


def nanmedian(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> GPUArray:
    """The median of the elements that are not NaN."""
    return _median(a, axis, out, keepdims, True)


@cache
def _quantile_dtype(function: Any, dtype: np.dtype[Any], q_type: Any, method: str) -> np.dtype[Any]:
    """Also raises NumPy's errors for a bad dtype or method."""
    q = q_type(0) if isinstance(q_type, type) else np.zeros(1, q_type)
    return np.dtype(function(np.zeros(2, dtype), q, method=method).dtype)


def _interpolated(lines: GPUArray, q: Any, method: str, dtype: Any, skip_nan: bool) -> GPUArray:
    ordered, n = sort(lines), _length(lines, skip_nan)
    position = _position(method, n, q)
    below = np.floor(position)
    low = _pick(ordered, below, n).astype(dtype, copy=False)
    if method in _DISCRETE or dtype.kind != "f":
        return _with_nans(low, ordered, skip_nan).copy()
    high, share = _pick(ordered, below + 1, n).astype(dtype, copy=False), position - below
    if method == "averaged_inverted_cdf":
        share = np.ceil(share) / 2 + 0.5
    share = float(share[0]) if share.shape == (1,) else _core.asarray(share, device=low.device)
    gap = high - low  # measured from the nearer end, which keeps the result monotonic in q
    between = _core.where(share < 0.5, low + gap * share, high - gap * (1 - share))
    return _with_nans(between, ordered, skip_nan)


def _weighted(lines: GPUArray, weights: GPUArray, q: Any, skip_nan: bool) -> GPUArray:
    if not ((weights >= 0).all() & _core.isfinite(weights).all() & weights.any(1).all()):
        raise ValueError("weights must be finite and non-negative, and not all zero")
    order = argsort(lines)
    ordered, weights = take_along_axis(lines, order), take_along_axis(weights, order)
    if skip_nan:
        weights = _core.where(ordered == ordered, weights, False)
    running = weights.cumsum(1, float)
    shares = (running / running[:, -1:]).astype(q.dtype if q.dtype.kind == "f" else float)
    places = [((shares < level) | (shares == 0)).sum(1) for level in q.tolist()]
    return _with_nans(take_along_axis(ordered, _core.stack(places, axis=1)), ordered, skip_nan)


def _quantile_function(reference: Any, whole: int, skip_nan: bool, doc: str) -> Any:
    def function(
        a: Any,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: Any = None,
    ) -> GPUArray:
        a, levels = as_array(a), asnumpy(q)
        q_type: Any = type(q) if type(q) in (int, float) else levels.dtype
        dtype = _quantile_dtype(reference, a.dtype, q_type, method)
        if levels.size and not 0 <= levels.min() <= levels.max() <= whole:
            raise ValueError(f"{reference.__name__}() takes q in the range [0, {whole}], not {q}")
        fractions = levels.reshape(-1) / whole
        lines, shape = _as_lines(a, axis, keepdims)
        if weights is not None and method != "inverted_cdf":
            raise ValueError(f"Only method 'inverted_cdf' supports weights. Got: {method}.")
        if not (lines.size and levels.size):
            if not (lines.shape[1] or skip_nan):
                raise IndexError(f"{reference.__name__}() of no elements")
            dtype = result_dtype("mean", dtype) if not lines.shape[1] else dtype
            result = _core.empty((len(lines), levels.size), dtype, device=a.device)
            result[...] = math.nan if result.size else 0
        elif weights is None:
            at_ends = method == "linear" and whole == 1 and levels.dtype.kind in "biu"
            picking = "lower" if at_ends else method  # q is 0 or 1, and NumPy keeps the dtype
            result = _interpolated(lines, fractions, picking, dtype, skip_nan)
        else:
            weights = _core.full_like(a, spread_weights(weights, a, axis), float)
            result = _weighted(lines, _as_lines(weights, axis, False)[0], fractions, skip_nan)
        result = result.T.astype(dtype, "C", copy=False).reshape(levels.shape + shape)
        computed = not skip_nan and method not in _DISCRETE  # NumPy only copies the others to out
        return deliver(result, out, "same_kind" if computed else "unsafe")

    function.__name__ = function.__qualname__ = "nan" * skip_nan + reference.__name__
    function.__doc__ = doc
    return function


quantile = _quantile_function(np.quantile, 1, False, "The values below which fractions q lie.")
percentile = _quantile_function(np.percentile, 100, False, "The values below which q percent lie.")
nanquantile = _quantile_function(np.quantile, 1, True, "Quantiles of all but the NaNs.")
nanpercentile = _quantile_function(np.percentile, 100, True, "Percentiles of all but the NaNs.")
