"""Joining sparse matrices as the blocks of a larger one."""

from itertools import accumulate
from typing import Any

import numpy as np

from pygpu import _core
from pygpu.scipy.sparse._base import build, build_coo, check_dtype, plane_of
from pygpu.scipy.sparse._construct import operands
from pygpu.scipy.sparse._rows import stacked
from pygpu.scipy.sparse._vectors import INT32, index_dtype

__all__ = ["block_array", "block_diag", "bmat", "hstack", "vstack"]

Blocks = dict[tuple[int, int], Any]  # by their row and column among the blocks


def _extents(blocks: Blocks, axis: int, count: int) -> list[int]:
    """The height of each row of blocks, or the width of each column."""
    extents: dict[int, int] = {}
    for place, block in blocks.items():
        extent = plane_of(block.shape)[axis]
        if (known := extents.setdefault(place[axis], extent)) != extent:
            raise ValueError(
                f"incompatible dimensions: block {place} has {extent} {('rows', 'columns')[axis]}, "
                f"but one in line with it has {known}"
            )
    return [extents.get(line, 0) for line in range(count)]


def _joined(blocks: Blocks, grid: tuple[int, int], format: Any, dtype: Any, is_array: bool) -> Any:
    """CSR if all blocks are, and likewise CSC; but otherwise, or with gaps, COO."""
    bounds = [[0, *accumulate(_extents(blocks, axis, grid[axis]))] for axis in (0, 1)]
    shape, formats = (bounds[0][-1], bounds[1][-1]), {block.format for block in blocks.values()}
    is_uniform = formats in ({"csr"}, {"csc"}) and len(blocks) == grid[0] * grid[1]
    axis = int(formats == {"csc"})
    if is_uniform and grid[1 - axis] == 1:
        result = build(*stacked([b._lines(axis) for b in blocks.values()]), is_array, axis)
    else:
        index, parts = index_dtype(*shape), []
        for place, block in blocks.items():
            *coords, data = block._triplets()
            moved = [coords[k].astype(index, copy=False) + bounds[k][place[k]] for k in (0, 1)]
            parts.append((*moved, data))
        parts = parts or [(_core.zeros(0, INT32), _core.zeros(0, INT32), _core.zeros(0))]
        rows, columns, data = map(_core.concatenate, zip(*parts, strict=True))
        result = build_coo((rows, columns, data), shape, is_array)
        if is_uniform and format in (None, *formats):  # the entries of each line are in order
            result = result._from_lines(result._lines(axis), axis)
    if dtype is not None:
        result.data = result.data.astype(check_dtype(dtype), copy=False)
    return result.asformat(format)


def _from_grid(blocks: Any, format: Any, dtype: Any, is_array: bool = False) -> Any:
    lengths = {len(row) if isinstance(row, list | tuple | np.ndarray) else None for row in blocks}
    if len(lengths) != 1 or (width := lengths.pop()) is None:
        raise ValueError("blocks must be 2-D: a list of lists of one length, with None for a gap")
    given = {(i, j): b for i, row in enumerate(blocks) for j, b in enumerate(row) if b is not None}
    matrices, has_array = operands(list(given.values()))
    placed = dict(zip(given, matrices, strict=True))
    return _joined(placed, (len(blocks), width), format, dtype, is_array or has_array)


def bmat(blocks: Any, format: Any = None, dtype: Any = None) -> Any:
    """A sparse matrix from a list of rows of blocks, with None for zeros; an array if any is."""
    return _from_grid(blocks, format, dtype)


def block_array(blocks: Any, *, format: Any = None, dtype: Any = None) -> Any:
    """A sparse array from a list of rows of blocks, with None for zeros."""
    return _from_grid(blocks, format, dtype, True)


def hstack(blocks: Any, format: Any = None, dtype: Any = None) -> Any:
    """The blocks side by side."""
    if not (blocks := list(blocks)):
        raise ValueError("hstack needs at least one block")
    return _from_grid([blocks], format, dtype)


def vstack(blocks: Any, format: Any = None, dtype: Any = None) -> Any:
    """The blocks one below another."""
    return _from_grid([[block] for block in blocks], format, dtype)


def block_diag(mats: Any, format: Any = None, dtype: Any = None) -> Any:
    """The blocks along the diagonal; COO by default."""
    matrices, is_array = operands(list(mats))
    if not matrices:
        raise ValueError("block_diag needs at least one block")
    blocks = {(i, i): matrix for i, matrix in enumerate(matrices)}
    return _joined(blocks, (len(blocks),) * 2, format or "coo", dtype, is_array)
