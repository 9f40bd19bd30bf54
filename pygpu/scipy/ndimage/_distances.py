"""Distance transforms."""

import itertools
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, as_array
from pygpu._numpy.counting import positions
from pygpu._numpy.creation import axis_positions
from pygpu.scipy._parameters import host_values
from pygpu.scipy.ndimage._arguments import for_each_axis

__all__ = ["distance_transform_bf", "distance_transform_cdt", "distance_transform_edt"]

_GRID_METRICS = dict.fromkeys(["taxicab", "cityblock", "manhattan"], "taxicab")
_GRID_METRICS["chessboard"] = "chessboard"
_BF_METRICS = ["euclidean", *_GRID_METRICS]
_MOST_ROWS = 2**15 - 2  # that the extension's first pass takes
_LONGEST_AXIS = 2**30 - 1


def _offsets_by_scans(mask: GPUArray) -> GPUArray:
    """As _core.nearest_zeros, but in int32 for any number of rows."""
    rows = axis_positions(mask.shape, 0, mask.device).astype(np.int32)
    far = len(mask)
    up = rows - _core.scan("maximum", _core.where(mask, -far, rows), 0, np.int32)
    down = _core.scan("minimum", _core.where(mask, 2 * far, rows)[::-1], 0, np.int32)[::-1] - rows
    offsets = _core.where(up <= down, -up, down)
    return _core.where(abs(offsets) < far, offsets, 2**31 - 1)


def _transform(
    mask: GPUArray, metric: str, sampling: tuple[float, ...], wants_nearest: bool = False
) -> tuple[GPUArray, Any]:
    """The distance to the nearest zero, and its flat index or None.

    Of zeros that are as near, it is the first along the last axis, then along the one before, and
    so on. If there is none, it is the place (-1, 0, 0, ...), and a distance on the grid is -1.
    """
    if mask.ndim < 2:
        pair = _transform(mask.reshape(-1, 1), metric, (*sampling, 1.0)[:1] * 2, wants_nearest)
        return pair[0].reshape(mask.shape), pair[1].reshape(mask.shape) if wants_nearest else None
    if not mask.size:
        dtype = np.float64 if metric == "euclidean" else np.int32
        return _core.empty_like(mask, dtype), _core.empty_like(mask, np.int32)
    if max(mask.shape) > _LONGEST_AXIS or (wants_nearest and mask.size >= 2**31):
        raise ValueError(f"shape {mask.shape} is too large for this transform; take it in parts")
    offsets = _core.nearest_zeros(mask) if len(mask) <= _MOST_ROWS else _offsets_by_scans(mask)
    return _core.spread_distances(offsets, metric, sampling, wants_nearest)


def _neighbours(metric: str, rank: int) -> np.ndarray[Any, Any]:
    """The steps of length 1 in a grid's metric, in raster order."""
    steps = np.array(list(itertools.product((-1, 0, 1), repeat=rank)))
    lengths = abs(steps).sum(1) if metric == "taxicab" else abs(steps).max(1)
    return steps[lengths == 1]


def _nearest_on_grid(distances: GPUArray, metric: str, as_sweeps: bool) -> GPUArray:
    """The flat index of the nearest zero, with ties settled as SciPy's methods settle them.

    An element takes it from a neighbour that is one step nearer, so the elements are visited in
    order of distance. Brute force ends on the last of the nearest zeros. Of two sweeps, the forward
    one has precedence wherever it finds the true distance.
    """
    nearest = _core.iota(distances.size, [1], 0, distances.device).reshape(distances.shape)
    if not distances.size or (greatest := int(distances.max())) <= 0:
        return nearest
    padded = _core.pad(distances, 1, constant_values=-1)
    levels, nearest = padded.reshape(-1), _core.pad(nearest, 1).reshape(-1)
    steps = _neighbours(metric, distances.ndim) @ np.cumprod((1, *padded.shape[:0:-1]))[::-1]
    earlier = steps[: len(steps) // 2]
    steps = as_array(np.concatenate([earlier, -earlier]), distances.device)
    order = _core.sort_rows(levels, True)
    wanted = _core.iota(greatest + 1, [1], 1, distances.device)
    starts = _core.search_sorted(levels[order], wanted, np.int64, False).tolist()
    found_forward = levels == 0
    for level, (start, stop) in enumerate(itertools.pairwise(starts)):
        at = order[start:stop]
        around = at[:, None] + steps
        is_nearer = levels[around] == level
        if as_sweeps:
            is_nearer &= found_forward[around] | (steps > 0)
            step = steps[is_nearer.argmax(1)]
            _core.assign_distinct(nearest, at, nearest[at + step])
            _core.assign_distinct(found_forward, at, step < 0)
        else:
            _core.assign_distinct(nearest, at, _core.where(is_nearer, nearest[around], 0).max(1))
    return nearest.reshape(padded.shape)[(slice(1, -1),) * distances.ndim]


def _as_sampling(sampling: Any, rank: int) -> tuple[float, ...]:
    if sampling is None:
        return (1.0,) * rank
    return tuple(abs(float(step)) for step in for_each_axis(sampling, rank))


class _Results:
    """What a transform is asked for, and the arrays that it is given for that."""

    def __init__(self, wanted: tuple[Any, Any], given: tuple[Any, Any]) -> None:
        self.wanted, self.given = wanted, given
        if not (wanted[0] or wanted[1]):
            raise RuntimeError("at least one of return_distances/return_indices must be True")

    def check(self, shape: tuple[int, ...], dtype: Any, error: type[Exception]) -> None:
        if self.given[0] is None and self.given[1] is None:
            return
        kinds = [("distances", shape, dtype), ("indices", (len(shape), *shape), np.int32)]
        for is_wanted, array, (name, shape, dtype) in zip(
            self.wanted, self.given, kinds, strict=True
        ):
            if array is None:
                continue
            if not isinstance(array, GPUArray | np.ndarray):
                raise TypeError(f"{name} must be an array, not {type(array).__name__}")
            if not is_wanted:
                raise RuntimeError(f"return_{name} must be True if {name} is supplied")
            if array.shape != shape or array.dtype.type != dtype:
                raise error(
                    f"the {name} array must be {np.dtype(dtype)} with shape {shape}, not "
                    f"{array.dtype} with shape {array.shape}"
                )

    def deliver(self, distances: GPUArray, nearest: Any) -> Any:
        indices = None
        if self.wanted[1]:
            indices = _core.stack(positions(nearest.astype(np.int32, copy=False), nearest.shape))
        results = []
        for is_wanted, array, result in zip(
            self.wanted, self.given, (distances, indices), strict=True
        ):
            if array is not None:
                array[...] = result
            elif is_wanted:
                results.append(result)
        return tuple(results) if len(results) == 2 else results[0] if results else None


def distance_transform_edt(
    input: Any,
    sampling: Any = None,
    return_distances: Any = True,
    return_indices: Any = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    """The exact Euclidean distance to the nearest zero, or that zero's indices."""
    results = _Results((return_distances, return_indices), (distances, indices))
    mask = as_array(input).astype(bool, copy=False)
    mask = mask if mask.ndim else mask[None]
    results.check(mask.shape, np.float64, RuntimeError)
    spacing = _as_sampling(sampling, mask.ndim)
    return results.deliver(*_transform(mask, "euclidean", spacing, bool(return_indices)))


def _grid_metric(metric: Any, rank: int) -> str:
    if isinstance(metric, str):
        if metric not in _GRID_METRICS:
            raise ValueError(f"invalid metric provided: {metric!r}; use one of {[*_GRID_METRICS]}")
        return _GRID_METRICS[metric]
    structure = host_values(metric)
    if structure.shape != (3,) * rank:
        raise ValueError(f"the metric has shape {structure.shape}; it needs {(3,) * rank}")
    steps = np.argwhere(structure) - 1
    for name in ("taxicab", "chessboard"):
        if np.array_equal(steps[steps.any(1)], _neighbours(name, rank)):
            return name
    raise NotImplementedError(
        "distance_transform_cdt takes only the structures of the taxicab and chessboard metrics, "
        f"not {structure.astype(int).tolist()}"
    )


def distance_transform_cdt(
    input: Any,
    metric: Any = "chessboard",
    return_distances: Any = True,
    return_indices: Any = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    """The taxicab or chessboard distance to the nearest zero, or that zero's indices."""
    results = _Results((return_distances, return_indices), (distances, indices))
    mask = as_array(input).astype(bool, copy=False)
    metric = _grid_metric(metric, mask.ndim)
    results.check(mask.shape, np.int32, ValueError)
    steps, _ = _transform(mask, metric, (1.0,) * mask.ndim)
    return results.deliver(steps, _nearest_on_grid(steps, metric, True) if return_indices else None)


def distance_transform_bf(
    input: Any,
    metric: str = "euclidean",
    sampling: Any = None,
    return_distances: Any = True,
    return_indices: Any = False,
    distances: Any = None,
    indices: Any = None,
) -> Any:
    """What SciPy's brute-force transform gives, by the faster methods of the other two."""
    results = _Results((return_distances, return_indices), (distances, indices))
    mask = as_array(input).astype(bool, copy=False)
    name, spacing, nearest = metric.lower(), _as_sampling(sampling, mask.ndim), None
    if name not in _BF_METRICS:
        raise RuntimeError(f"distance metric {metric!r} is not supported; use one of {_BF_METRICS}")
    results.check(mask.shape, np.uint32 if name in _GRID_METRICS else np.float64, RuntimeError)
    has_zeros = ~mask.all()
    if name in _GRID_METRICS:
        found, _ = _transform(mask, _GRID_METRICS[name], spacing)
        if return_indices:
            nearest = _nearest_on_grid(found, _GRID_METRICS[name], False)
        found = found.view(np.uint32)
    else:
        found, _ = _transform(mask, name, spacing)
        found = _core.where(has_zeros, found, np.finfo(float).max ** 0.5)
        if return_indices:
            # The last in raster order is the first along the last axis of the array turned around.
            backwards = (slice(None, None, -1),) * mask.ndim
            _, turned = _transform(mask[backwards].T, name, spacing[::-1], True)
            turned = turned.T[backwards]
            numbers = _core.iota(mask.size, [1], 0, mask.device).reshape(mask.shape)
            nearest = numbers[backwards].T.reshape(-1)[turned]
    return results.deliver(found, _core.where(has_zeros, nearest, 0) if return_indices else None)
