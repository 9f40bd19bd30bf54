"""Coordinate grids, and the slice notations that build arrays: mgrid, ogrid, r_ and c_."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_operand, on_host
from pygpu._base.naming import by_name
from pygpu._core import GPUArray, as_array, concatenate, stack
from pygpu._numpy.conversion import array
from pygpu._numpy.creation import arange, axis_positions, linspace
from pygpu._numpy.dtypes import result_type
from pygpu._numpy.views import broadcast_arrays, moveaxis, on_axis

__all__ = ["c_", "fromfunction", "indices", "meshgrid", "mgrid", "ogrid", "r_"]


def meshgrid(
    *xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[GPUArray, ...]:
    """Coordinate arrays from a vector for each axis."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    grids = tuple(on_axis(as_array(x), axis, len(xi)) for x, axis in zip(xi, axes, strict=True))
    grids = grids if sparse else broadcast_arrays(*grids)
    return tuple(grid.copy() for grid in grids) if copy else grids


def indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    """Each element's position on each axis."""
    shape = tuple(map(operator.index, dimensions))
    if sparse:
        vectors = [arange(extent, dtype=dtype) for extent in shape]
        return tuple(on_axis(vector, axis, len(shape)) for axis, vector in enumerate(vectors))
    grids = _core.empty((len(shape), *shape), dtype)
    for axis in range(len(shape)):
        grids[axis] = axis_positions(shape, axis)
    return grids


def fromfunction(
    function: Callable[..., Any], shape: Any, *, dtype: Any = float, like: Any = None, **kwargs: Any
) -> Any:
    """A function of the coordinate arrays."""
    return function(*indices(shape, dtype), **kwargs)


def _bounds(span: slice) -> list[Any]:
    """Start, stop and step, on the host."""
    start, step = 0 if span.start is None else span.start, 1 if span.step is None else span.step
    return list(map(on_host, (start, span.stop, step)))


def _is_count(step: Any) -> bool:
    """An imaginary step is a number of points, the last of which is the stop."""
    return isinstance(step, complex | np.complexfloating)


def _grid_vector(start: Any, stop: Any, step: Any, dtype: np.dtype[Any]) -> GPUArray:
    if _is_count(step):
        count = int(abs(step))
        step = (stop - start) / float(count - 1) if count != 1 else 1
    else:
        count = math.ceil((stop - start) / step)
    return (_core.iota(max(count, 0), 1).astype(dtype) * step + start).astype(dtype, copy=False)


class _Grid:
    """Coordinates from slices: dense for mgrid, and ready to broadcast for ogrid."""

    def __init__(self, sparse: bool) -> None:
        self.sparse = sparse

    def __reduce__(self) -> tuple[Any, ...]:
        return by_name("pygpu:ogrid" if self.sparse else "pygpu:mgrid")

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        spans = [_bounds(span) for span in ((key,) if isinstance(key, slice) else key)]
        if isinstance(key, slice) and not _is_count(spans[0][2]):
            return arange(*spans[0])
        dtype = np.result_type(0, *(abs(bound) for span in spans for bound in span))
        vectors = [_grid_vector(start, stop, step, dtype) for start, stop, step in spans]
        if isinstance(key, slice):
            return vectors[0]
        grids = meshgrid(*vectors, copy=False, sparse=self.sparse, indexing="ij")
        return grids if self.sparse else stack(grids)


mgrid = _Grid(sparse=False)
ogrid = _Grid(sparse=True)


class _Concatenator:
    """Joins numbers, arrays and slices. A leading string sets 'axis[,rank[,place]]'."""

    def __init__(self, axis: int, rank: int, place: int) -> None:
        self.defaults = [axis, rank, place]

    def __reduce__(self) -> tuple[Any, ...]:
        return by_name("pygpu:r_" if self.defaults == r_.defaults else "pygpu:c_")

    def __getitem__(self, key: Any) -> GPUArray:
        items, settings = list(key) if isinstance(key, tuple) else [key], self.defaults
        if items and isinstance(items[0], str):
            given = [int(number) for number in items.pop(0).split(",")]
            settings = given + settings[len(given) :]
        axis, rank, place = settings
        pieces = [self._piece(item) for item in items]
        dtype = result_type(*pieces)
        for i, piece in enumerate(pieces):
            own = range(getattr(piece, "ndim", 0))
            pieces[i] = array(piece, dtype, copy=None, ndmin=rank)
            if (added := rank - len(own)) > 0:  # `place` says where the piece's own axes go
                first = place if place >= 0 else place + added + 1
                pieces[i] = moveaxis(pieces[i], [added + j for j in own], [first + j for j in own])
        return concatenate(pieces, axis)

    @staticmethod
    def _piece(item: Any) -> Any:
        if not isinstance(item, slice):
            return as_operand(item)
        start, stop, step = _bounds(item)
        if _is_count(step):
            return linspace(start, stop, int(abs(step)))
        return arange(start, stop, step)


r_ = _Concatenator(axis=0, rank=1, place=-1)
c_ = _Concatenator(axis=-1, rank=2, place=0)
