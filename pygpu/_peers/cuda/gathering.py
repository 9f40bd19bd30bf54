"""PyCUDA's gathering and scattering by flat indices, which count in memory order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, as_array
from pygpu._numpy.putting import put
from pygpu._peers.arguments import check_stream, placed
from pygpu._peers.arrays import as_numbers, as_stored, gathered
from pygpu._peers.cuda.arrays import Arrays, pycudas, pycudas_like_first


@pycudas_like_first
def take(a: GPUArray, indices: Any, out: Any = None, stream: Any = None) -> GPUArray:
    """The elements at these flat indices, which count in memory order."""
    if isinstance(out, _core.Stream):  # where PyCUDA's manual puts it
        out, stream = None, out
    return placed(gathered(a, indices), stream, None, out)


def _one_each(arrays: Arrays, others: Sequence[Any] | None, name: str) -> Sequence[Any]:
    """An argument that has an entry for each array, or is None for none."""
    if others is not None and len(others) != len(arrays):
        raise ValueError(f"{name} has {len(others)} entries for {len(arrays)} arrays")
    return [None] * len(arrays) if others is None else others


@pycudas
def multi_take(
    arrays: Arrays, indices: Any, out: Arrays | None = None, stream: Any = None
) -> list[GPUArray]:
    """The elements of each array at the same flat indices."""
    targets = _one_each(arrays, out, "out")
    return [take(a, indices, to, stream) for a, to in zip(arrays, targets, strict=True)]


@pycudas
def multi_put(
    arrays: Arrays,
    dest_indices: Any,
    dest_shape: Any = None,
    out: Arrays | None = None,
    stream: Any = None,
) -> list[GPUArray]:
    """Stores each array's elements at flat indices of `out`, or of new arrays of zeros."""
    check_stream(stream)
    if out is None and dest_shape is None and len(arrays):
        raise ValueError("give either dest_shape or out")
    if out is None:
        out = [_core.zeros_like(a, order="C", shape=dest_shape) for a in arrays]
    for a, target in zip(arrays, _one_each(arrays, out, "out"), strict=True):
        put(as_stored(target), as_numbers(dest_indices), as_stored(a))
    return list(out)


@pycudas
def multi_take_put(
    arrays: Arrays,
    dest_indices: Any,
    src_indices: Any,
    dest_shape: Any = None,
    out: Arrays | None = None,
    stream: Any = None,
    src_offsets: Sequence[int] | None = None,
) -> list[GPUArray]:
    """out[k][dest_indices] = arrays[k][src_indices + src_offsets[k]], with flat indices."""
    dest_indices, src_indices = as_array(dest_indices), as_array(src_indices)
    if dest_indices.shape != src_indices.shape:
        raise ValueError(
            f"dest_indices has shape {dest_indices.shape} but src_indices {src_indices.shape}"
        )
    offsets = _one_each(arrays, src_offsets, "src_offsets")
    taken = [
        take(a, src_indices.astype(np.int64) + offset if offset else src_indices)
        for a, offset in zip(arrays, offsets, strict=True)
    ]
    return multi_put(taken, dest_indices, dest_shape, out, stream)
