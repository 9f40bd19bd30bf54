"""Distances between all pairs of points.

Each metric is an expression of two broadcast arrays. The tape never stores its terms, so the memory
is that of the result, or none if the result is only reduced. The commonest have a kernel for many
points in many dimensions, which loads each coordinate once for a whole tile of pairs.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import together
from pygpu._core import GPUArray
from pygpu._numpy.creation import arange
from pygpu._numpy.index_arrays import triu_indices
from pygpu._numpy.statistics.moments import cov
from pygpu.linalg import inv

# So few coordinates are taken one by one: that is elementwise work, and fuses with what follows.
FEW_COORDINATES = 6
FEW_POINTS = 8  # which would leave most of a tile empty
Term = Callable[[GPUArray, GPUArray], GPUArray]


def _over_coordinates(
    term: Term, a: GPUArray, b: GPUArray, w: Any, join: _core.ufunc = _core.add
) -> GPUArray:
    """The sum, or another reduction, of each pair's weighted terms."""

    def weighted(key: int | slice) -> GPUArray:
        terms = term(a[:, None, key], b[:, key])
        return terms if w is None else terms * w[key]

    if 0 < a.shape[1] <= FEW_COORDINATES:
        return reduce(join, map(weighted, range(a.shape[1]))).astype(np.float64, copy=False)
    return join.reduce(weighted(slice(None)), -1, np.float64, initial=0)


def _gap(u: GPUArray, v: GPUArray) -> GPUArray:
    return abs(u - v)


def _suits_tiles(a: GPUArray, b: GPUArray, w: Any) -> bool:
    is_large = a.shape[1] > FEW_COORDINATES and min(len(a), len(b)) > FEW_POINTS
    return is_large and w is None and a.flags.aligned and b.flags.aligned


def sqeuclidean(a: GPUArray, b: GPUArray, w: Any = None) -> GPUArray:
    if _suits_tiles(a, b, w):
        return _core.distances(a, b.T, 2)
    return _over_coordinates(lambda u, v: _core.square(u - v), a, b, w)


def euclidean(a: GPUArray, b: GPUArray, w: Any = None) -> GPUArray:
    return _core.sqrt(sqeuclidean(a, b, w))


def cityblock(a: GPUArray, b: GPUArray, w: Any = None) -> GPUArray:
    return _core.distances(a, b.T, 1) if _suits_tiles(a, b, w) else _over_coordinates(_gap, a, b, w)


def chebyshev(a: GPUArray, b: GPUArray, w: Any = None) -> GPUArray:
    if _suits_tiles(a, b, w):
        return _core.distances(a, b.T, np.inf)
    largest = _over_coordinates(_gap, a, b, None if w is None else w > 0, _core.fmax)
    return _core.fmax(largest, 0)  # SciPy passes over NaN


def minkowski(a: GPUArray, b: GPUArray, p: float = 2.0, w: Any = None) -> GPUArray:
    if not p > 0:
        raise ValueError(f"p must be greater than 0, not {p}")
    if p in (1, 2, np.inf):
        return (cityblock if p == 1 else euclidean if p == 2 else chebyshev)(a, b, w)
    return _over_coordinates(lambda u, v: _gap(u, v) ** p, a, b, w) ** (1 / p)


def seuclidean(a: GPUArray, b: GPUArray, V: Any = None) -> GPUArray:
    variances = _core.concatenate([a, b]).var(0, ddof=1) if V is None else together(a, V)[1]
    if variances.shape != a.shape[1:]:
        raise ValueError(f"V has shape {variances.shape}, but the points have {a.shape[1:]}")
    return euclidean(a, b, 1 / variances.astype(np.float64))


def _inverse_covariance(points: GPUArray) -> GPUArray:
    count, rank = points.shape
    if count <= rank:
        raise ValueError(
            f"the covariance of {count} points in {rank} dimensions is singular; "
            "pass VI, or more points"
        )
    return inv(cov(points.T).reshape(rank, rank))


def mahalanobis(a: GPUArray, b: GPUArray, VI: Any = None) -> GPUArray:
    if VI is None:
        VI = _inverse_covariance(_core.concatenate([a, b]))
    metric, centre = together(a, VI)[1], a[:1] if len(a) else 0
    mapped_a, mapped_b = (a - centre) @ metric, (b - centre) @ metric
    squares = ((a[:, None] - b) * (mapped_a[:, None] - mapped_b)).sum(-1)
    return _core.sqrt(squares)


def cosine(a: GPUArray, b: GPUArray, w: Any = None) -> GPUArray:
    def unit(points: GPUArray) -> GPUArray:
        points = points if w is None else points * _core.sqrt(w)
        return points / _core.sqrt(_core.square(points).sum(1, keepdims=True))

    return (1 - unit(a) @ unit(b).T).clip(0, 2)


def correlation(a: GPUArray, b: GPUArray, w: Any = None) -> GPUArray:
    def centred(points: GPUArray) -> GPUArray:
        return points - (points.mean(1) if w is None else points @ w / w.sum())[:, None]

    return cosine(centred(a), centred(b), w)


def hamming(a: GPUArray, b: GPUArray, w: Any = None) -> GPUArray:
    unequal = _over_coordinates(lambda u, v: (u != v) * 1.0, a, b, w)
    return unequal / (a.shape[1] if w is None else w.sum())


def jaccard(a: GPUArray, b: GPUArray, w: Any = None) -> GPUArray:
    a, b = (a != 0) * 1.0, (b != 0) * 1.0
    either = _over_coordinates(_core.maximum, a, b, w)
    return cityblock(a, b, w) / (either + (either == 0))


def canberra(a: GPUArray, b: GPUArray, w: Any = None) -> GPUArray:
    def term(u: GPUArray, v: GPUArray) -> GPUArray:
        size = abs(u) + abs(v)
        return _gap(u, v) / (size + (size == 0))

    return _over_coordinates(term, a, b, w)


def braycurtis(a: GPUArray, b: GPUArray, w: Any = None) -> GPUArray:
    return cityblock(a, b, w) / cityblock(a, -b, w)


_METRICS: dict[str, Callable[..., GPUArray]] = {
    "braycurtis": braycurtis, "canberra": canberra, "chebyshev": chebyshev, "cityblock": cityblock,
    "correlation": correlation, "cosine": cosine, "euclidean": euclidean, "hamming": hamming,
    "jaccard": jaccard, "mahalanobis": mahalanobis, "minkowski": minkowski,
    "seuclidean": seuclidean, "sqeuclidean": sqeuclidean,
}  # fmt: skip


def _checked_weights(w: Any, points: GPUArray) -> GPUArray:
    weights = together(points, w)[1].astype(np.float64)
    if weights.shape != points.shape[1:]:
        raise ValueError(f"w has shape {weights.shape}, but the points have {points.shape[1:]}")
    if np.any((w if isinstance(w, GPUArray) else np.asarray(w)) < 0):
        raise ValueError("the weights w must all be non-negative")
    return weights


def cdist(XA: Any, XB: Any, metric: str = "euclidean", *, out: Any = None, **kwargs: Any) -> Any:
    """The distance from each row of XA to each row of XB, in float64."""
    a, b = together(XA, XB)
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[1]:
        raise ValueError(
            "XA and XB must be 2-dimensional with the same number of columns, but their shapes "
            f"are {a.shape} and {b.shape}"
        )
    if "c" in (a.dtype.kind, b.dtype.kind):
        raise ValueError("the points are complex; put their two parts in columns of their own")
    if not isinstance(metric, str):
        raise TypeError(
            f"the metric {metric!r} cannot run on the device; name one of {', '.join(_METRICS)}, "
            "or write it with broadcasting, as in abs(XA[:, None] - XB).sum(-1)"
        )
    if metric.lower() not in _METRICS:
        raise ValueError(f"unknown distance metric {metric!r}; pygpu has {', '.join(_METRICS)}")
    if kwargs.get("w") is not None:
        kwargs["w"] = _checked_weights(kwargs["w"], a)
    a, b = a.astype(np.float64, copy=False), b.astype(np.float64, copy=False)
    return _into(out, _METRICS[metric.lower()](a, b, **kwargs))


def _into(out: Any, distances: GPUArray) -> Any:
    if out is None:
        return distances
    if (out.shape, out.dtype) != (distances.shape, distances.dtype):
        raise ValueError(
            f"out must be float64 of shape {distances.shape}, not {out.dtype} of {out.shape}"
        )
    out[...] = distances
    return out


def pdist(X: Any, metric: str = "euclidean", *, out: Any = None, **kwargs: Any) -> Any:
    """The distance from each row of X to each later one, in float64."""
    points, name = _core.as_array(X), str(metric).lower()
    if points.ndim != 2:
        raise ValueError(f"X must be 2-dimensional, not of shape {points.shape}")
    # cdist would estimate these from each point taken twice.
    if name == "seuclidean" and kwargs.get("V") is None:
        kwargs["V"] = points.var(0, np.float64, ddof=1)
    if name == "mahalanobis" and kwargs.get("VI") is None:
        kwargs["VI"] = _inverse_covariance(points)
    return _into(out, _condensed(cdist(points, points, metric, **kwargs)))


def _condensed(square: GPUArray) -> GPUArray:
    return square[triu_indices(len(square), 1)]


def squareform(X: Any, force: str = "no", checks: bool = True) -> GPUArray:
    """pdist's vector as a symmetric matrix, or the reverse. `checks` waits for the device."""
    X = _core.as_array(X)
    ranks = {"tomatrix": (1,), "tovector": (2,)}.get(force.lower(), (1, 2))
    if X.ndim not in ranks or X.shape[0] != X.shape[-1]:
        raise ValueError(f"expected a vector or a square matrix to suit {force=}, not {X.shape}")
    if X.ndim == 2:
        if checks and ((X != X.T).any() | X.diagonal().any()):
            raise ValueError("the matrix must be symmetric with a zero diagonal, or checks=False")
        return _condensed(X)
    count = math.isqrt(2 * len(X)) + 1
    if count * (count - 1) != 2 * len(X):
        raise ValueError(f"no number of points has {len(X)} pairs; pass a result of pdist")
    if not X.size:
        return _core.zeros((1, 1), X.dtype, device=X.device)
    steps = arange(count, device=X.device)
    low, high = _core.minimum(steps[:, None], steps), _core.maximum(steps[:, None], steps)
    return _core.where(low == high, False, X[low * (2 * count - low - 3) // 2 + high - 1])


def distance_matrix(x: Any, y: Any, p: float = 2, threshold: int = 1000000) -> GPUArray:
    """cdist's minkowski distances. `threshold` has no effect."""
    distances: GPUArray = cdist(x, y, "minkowski", p=p)
    return distances
