"""Numberings of the unknowns that bring a sparse matrix's entries near its diagonal."""

import math
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.scipy.sparse._formats import coo_array
from pygpu.scipy.sparse._vectors import counting, put, row_major_order, scattered, take, wide

_LEVELS_FOR_EACH_WAIT = 16


def _places_of(order: GPUArray) -> GPUArray:
    return scattered(counting(order.size, order), order, order.size)


def _components(rows: GPUArray, columns: GPUArray, size: int) -> GPUArray:
    """For each node of a symmetric graph, the lowest one that it is connected to."""
    roots = counting(size, rows)
    while ((ours := take(roots, rows)) != (theirs := take(roots, columns))).any():
        _core.minimum.at(roots, ours, theirs)
        while ((higher := take(roots, roots)) != roots).any():
            roots = higher
    return roots


def _levels(graph: Any, is_start: GPUArray) -> GPUArray:
    """Each node's distance from a start, in a graph where each is its own neighbour."""
    spread, levels, is_reached = graph._multiplier(), _core.zeros_like(is_start, np.int64), is_start
    while not is_reached.all():
        for _ in range(_LEVELS_FOR_EACH_WAIT):
            levels += ~is_reached
            is_reached = spread(is_reached.astype(graph.dtype)) > 0
    return levels


def _breadth_first(rows: GPUArray, columns: GPUArray, size: int) -> GPUArray:
    """An order by component, and then by distance from a node at the component's rim."""
    nodes = counting(size, rows)
    edges = _core.concatenate([rows, columns, nodes]), _core.concatenate([columns, rows, nodes])
    graph = coo_array((_core.ones_like(edges[0], np.float32), edges), (size, size))
    roots = _components(*edges, size)
    order = row_major_order(roots, _levels(graph, roots == nodes), (size, size))
    # The farthest node from any other is at the rim, from which levels are many and so narrow.
    sorted_roots, is_last = take(roots, order), _core.ones_like(nodes, bool)
    is_last[:-1] = sorted_roots[:-1] != sorted_roots[1:]
    is_start = put(_core.empty_like(is_last), order, is_last)
    return row_major_order(roots, _levels(graph, is_start), (size, size))


def narrowest_numbering(rows: GPUArray, columns: GPUArray, size: int) -> tuple[GPUArray, int]:
    """A new place for each unknown, and the farthest that an entry then is from the diagonal."""
    rows, columns, nodes = wide(rows), wide(columns), counting(size, rows)

    def measured(places: GPUArray) -> tuple[GPUArray, int]:
        return places, int(abs(take(places, rows) - take(places, columns)).max())

    # Taking from both ends in turn makes a band of one that wraps around, as periodic ones do.
    folded = _core.minimum(2 * nodes, 2 * (size - nodes) - 1)
    candidates = [measured(nodes), measured(folded)]
    # A search takes a launch for each level, and cannot do much for a square grid.
    if min(width for _, width in candidates) > max(64, 2 * math.isqrt(size)):
        candidates.append(measured(_places_of(_breadth_first(rows, columns, size))))
    return min(candidates, key=lambda candidate: candidate[1])
