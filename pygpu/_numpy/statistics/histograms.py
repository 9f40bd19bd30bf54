"""Counting elements in bins, and finding the bin of each: histograms, bincount and digitize."""

import math
import operator
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import on_host, together
from pygpu._base.conversion import asnumpy
from pygpu._core import GPUArray, as_array
from pygpu._numpy.dtypes import has_axes
from pygpu._numpy.math.complex_numbers import by_parts
from pygpu._numpy.sorting import expect_vector, searchsorted
from pygpu._numpy.statistics.quantiles import percentile

__all__ = ["bincount", "digitize", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]

_Edges = np.ndarray[Any, Any]


def _extremes(a: GPUArray) -> tuple[Any, Any]:
    """One kernel reads the array for both. A second joins them, so that one download serves."""
    a._expect()  # as it is counted next
    low, high = _core.stack([a.min(), a.max()]).get()
    return low, high


def _weights_for(a: GPUArray, weights: Any, shape: tuple[int, ...]) -> GPUArray | None:
    if weights is None:
        return None
    weights = as_array(weights, a.device)
    if weights.shape != shape:
        raise ValueError(f"weights has shape {weights.shape}, but it must have {shape}")
    return weights


def _real(weights: GPUArray | None) -> GPUArray | None:
    return None if weights is None else weights.astype(float, casting="safe", copy=False)


def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> GPUArray:
    """How often each integer from zero up occurs, or the sum of the weights where it does."""
    was_array = isinstance(x, GPUArray | np.ndarray)
    x, weights = (as_array(x), None) if weights is None else together(x, weights)
    minlength = operator.index(minlength)
    if x.ndim != 1:
        raise ValueError(f"bincount() takes an array with one axis, not shape {x.shape}")
    if x.dtype.kind not in "biu" and (x.size or was_array):
        raise TypeError(f"bincount() takes integers, not {x.dtype}; convert them with astype()")
    if minlength < 0:
        raise ValueError(f"'minlength' must not be negative, but it is {minlength}")
    weights = _real(_weights_for(x, weights, x.shape))
    if not x.size:
        return _core.zeros(minlength, np.intp, device=x.device)
    if weights is not None:
        weights._expect()
    low, high = map(int, _extremes(x))
    if low < 0:
        raise ValueError(f"bincount() takes no negative elements, but there is {low}")
    return _core.tally(x, max(high + 1, minlength), None, weights)


def _limits(a: GPUArray, given: Any) -> tuple[Any, Any]:
    if given is None:
        low, high = _extremes(a) if a.size else (0, 1)
    else:
        low, high = map(on_host, given)
    if low > high:
        raise ValueError(f"max must be larger than min in range parameter, not {low}, {high}")
    if not (np.isfinite(low) and np.isfinite(high)):
        origin = "autodetected" if given is None else "supplied"
        raise ValueError(f"{origin} range of [{low}, {high}] is not finite")
    return (low - 0.5, high + 0.5) if low == high else (low, high)


def _bin_width(rule: str, a: GPUArray) -> float:
    """The width that one of NumPy's rules suggests for a sample that is not empty."""
    n, (low, high) = a.size, _extremes(a)
    span = float(high) - float(low)
    if rule == "auto":
        narrowest = _bin_width("sqrt", a) / 2
        return min(max(_bin_width("fd", a), narrowest), _bin_width("sturges", a))
    if rule == "fd":
        lower, upper = percentile(a, [25, 75]).get()
        return float(2 * (upper - lower) * n ** (-1 / 3))
    if rule == "scott":
        return float((24 * math.sqrt(math.pi) / n) ** (1 / 3) * float(a.std()))
    if rule == "doane":
        if n <= 2 or not span:
            return 0
        skewness = abs(float((((a - a.mean()) / a.std()) ** 3).mean()))
        error = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
        return span / (1 + math.log2(n) + math.log2(1 + skewness / error))
    counts = {"sqrt": math.sqrt(n), "sturges": math.log2(n) + 1, "rice": 2 * n ** (1 / 3)}
    return float(span / counts[rule])


def _stone_width(a: GPUArray, limits: tuple[Any, Any]) -> float:
    low, high = _extremes(a)
    n, span = a.size, float(high) - float(low)

    def risk(bins: int) -> float:
        shares = histogram(a, bins, limits)[0] / n
        return (2 - (n + 1) * float((shares * shares).sum())) * bins / span

    return span / min(range(1, max(100, math.isqrt(n)) + 1), key=risk) if n > 1 and span else 0


def _bins_by_rule(rule: str, a: GPUArray, limits: tuple[Any, Any], clipped: bool) -> int:
    rules = ("auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges")
    if rule not in rules:
        raise ValueError(f"{rule!r} is not a valid estimator for `bins`; use one of {rules}")
    low, high = limits
    a = a[(a >= low) & (a <= high)] if clipped else a
    width = 0 if not a.size else _stone_width(a, limits) if rule == "stone" else _bin_width(rule, a)
    if not width:
        return 1
    width = max(width, 1) if a.dtype.kind in "iu" else width
    return math.ceil((float(high) - float(low)) / width)


def _given_edges(bins: Any) -> _Edges:
    edges = asnumpy(bins)
    if edges.ndim != 1 or (edges[:-1] > edges[1:]).any():
        raise ValueError(
            "`bins` must be an integer, or one row of edges that increase monotonically"
        )
    return edges


def _bin_count(bins: Any) -> int:
    if operator.index(bins) < 1:
        raise ValueError(f"`bins` must be positive, when an integer, not {bins}")
    return operator.index(bins)


def _sample(a: Any) -> GPUArray:
    a = as_array(a)
    if a.dtype.kind == "c":
        raise TypeError("a histogram takes real numbers; pass the real part or the magnitude")
    return a.astype(np.uint8) if a.dtype.kind == "b" else a


def _edges(a: GPUArray, bins: Any, given_range: Any, weighted: bool) -> _Edges:
    """The edges, on the host. They depend only on the limits, so NumPy itself can space them."""
    if has_axes(bins):
        return _given_edges(bins)
    low, high = limits = _limits(a, given_range)
    if isinstance(bins, str):
        if weighted:
            raise TypeError("the number of bins cannot be estimated for weighted data")
        bins = _bins_by_rule(bins, a, limits, given_range is not None)
    dtype, count = np.result_type(low, high, a.dtype), _bin_count(bins)
    edges = np.linspace(low, high, count + 1, dtype=dtype if dtype.kind == "f" else float)
    if (edges[:-1] >= edges[1:]).any():
        raise ValueError(f"Too many bins for data range. Cannot create {bins} finite-sized bins.")
    return edges


def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> GPUArray:
    """The edges that histogram would use."""
    a = _sample(a)
    weighted = _weights_for(a, weights, a.shape) is not None
    return _core.to_gpu(_edges(a, bins, range, weighted), device=a.device)


def _weigh(a: GPUArray, bins: int, edges: GPUArray, weights: GPUArray) -> GPUArray:
    def totals(part: GPUArray) -> GPUArray:
        wide = part.astype(float if part.dtype.kind == "f" else np.int64, copy=False)
        return _core.tally(a, bins, edges, wide).astype(part.dtype, copy=False)

    return by_parts(totals, weights)


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[GPUArray, GPUArray]:
    """The count or weight in each bin, and the bins' edges. Only the last bin is closed above."""
    a = _sample(a)
    weights = _weights_for(a, weights, a.shape)
    edges = _core.to_gpu(_edges(a, bins, range, weights is not None), device=a.device)
    common = edges.astype(np.promote_types(a.dtype, edges.dtype), copy=False)
    count = max(len(edges) - 1, 0)
    totals = _core.tally(a, count, common) if weights is None else _weigh(a, count, common, weights)
    if density:
        totals = totals / (edges[1:] - edges[:-1]).astype(float) / totals.sum()
    return totals, edges


def _coordinates(sample: Any) -> list[GPUArray]:
    if isinstance(sample, GPUArray | np.ndarray) and sample.ndim == 2:
        table = as_array(sample).T
    else:
        table = as_array(sample)
        table = table if table.ndim == 2 else table[None]
    if table.ndim != 2:
        raise ValueError("the sample must be an (N, D) array, or a sequence of D coordinate arrays")
    return list(_sample(table))


def _cells(coordinates: list[GPUArray], all_edges: list[GPUArray]) -> GPUArray:
    """The flat number of each point's bin, or -1."""
    places = [searchsorted(e[:-1], x, "right") for x, e in zip(coordinates, all_edges, strict=True)]
    cell: Any = 0
    inside: Any = True
    for x, edges, place in zip(coordinates, all_edges, places, strict=True):
        cell = cell * (len(edges) - 1) + (place - 1)
        inside = inside & (place > 0) & (x <= edges[-1:])
    return _core.where(inside, cell, -1).astype(np.min_scalar_type(-math.prod(map(len, all_edges))))


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[GPUArray, list[GPUArray]]:
    """The histogram of points in D dimensions, and the edges along each."""
    coordinates = _coordinates(sample)
    rank, first = len(coordinates), coordinates[0]
    bins = list(bins) if has_axes(bins) else [bins] * rank
    ranges = [None] * rank if range is None else list(range)
    if len(bins) != rank or len(ranges) != rank:
        raise ValueError(f"bins and range must have one entry for each of the {rank} dimensions")
    weights = _real(_weights_for(first, weights, first.shape))
    all_edges = [
        _core.to_gpu(
            _given_edges(b) if has_axes(b) else np.linspace(*_limits(x, r), _bin_count(b) + 1),
            device=x.device,
        )
        for x, b, r in zip(coordinates, bins, ranges, strict=True)
    ]
    shape = [len(edges) - 1 for edges in all_edges]
    totals = _core.tally(_cells(coordinates, all_edges), math.prod(shape), None, weights)
    totals = totals.reshape(shape).astype(float, copy=False)
    if density:
        whole = totals.sum()
        for axis, edges in enumerate(all_edges):
            totals = totals / (edges[1:] - edges[:-1]).reshape(-1, *[1] * (rank - 1 - axis))
        totals = totals / whole
    return totals, all_edges


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[GPUArray, GPUArray, GPUArray]:
    """The histogram of points in a plane, with x along the first axis, and both sets of edges."""
    if has_axes(bins) and len(bins) not in (1, 2):
        bins = [bins, bins]
    totals, (x_edges, y_edges) = histogramdd(together(x, y), bins, range, density, weights)
    return totals, x_edges, y_edges


def digitize(x: Any, bins: Any, right: bool = False) -> GPUArray:
    """The number of the bin that each value is in, between rising or falling edges."""
    limits = bins if isinstance(bins, GPUArray) else np.asarray(bins)
    x, bins = together(x, limits)
    expect_vector(bins, "bins")
    if "c" in (x.dtype.kind, bins.dtype.kind):
        raise TypeError("digitize() takes real numbers, not complex ones")
    side = "left" if right else "right"
    if not (limits[1:] < limits[:-1]).any():
        return searchsorted(bins, x, side)
    if (limits[1:] > limits[:-1]).any():
        raise ValueError("bins must be monotonically increasing or decreasing")
    return len(bins) - searchsorted(bins[::-1], x, side)
