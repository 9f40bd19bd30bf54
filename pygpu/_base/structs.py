"""Arrays of structs: views of their fields, and moving them as words, which kernels can do."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import read_only
from pygpu._base.byte_order import declaring
from pygpu._core import GPUArray


def _as_words(a: GPUArray, size: int) -> GPUArray:
    """Structs as one more axis, of unsigned integers of this size."""
    return _core.strided(a, (*a.shape, a.itemsize // size), (*a.strides, size), 0, f"u{size}")


def _word_offsets(offsets: GPUArray, itemsize: int, size: int) -> GPUArray:
    count = itemsize // size
    return _core.index_step(
        offsets[..., None], _core.iota(count, 1, 0, offsets.device), count, size
    )


def gather(a: GPUArray, offsets: GPUArray) -> GPUArray:
    """The structs at byte offsets from the first."""
    size = math.gcd(a.itemsize, 8)
    words = _core.gather(_as_words(a, size), _word_offsets(offsets, a.itemsize, size))
    return words.astype(words.dtype, "C", copy=False).view(a.dtype)[..., 0]


def scatter(a: GPUArray, offsets: GPUArray, values: GPUArray) -> None:
    """The inverse of gather, for values of the array's dtype. Offsets must not repeat."""
    size = math.gcd(a.itemsize, 8)
    words = _as_words(_core.as_values(values, a), size)
    _core.scatter(_as_words(a, size), _word_offsets(offsets, a.itemsize, size), words)


def _view_of(a: GPUArray, key: int | str | list[str]) -> GPUArray:
    known: Any = a.dtype.fields
    if isinstance(key, list):  # storing a whole element would overwrite the other fields too
        dtype = a.dtype[key]
        return read_only(declaring(_core.strided(a, a.shape, a.strides, 0, dtype), dtype))
    if not isinstance(key, str):
        if not -len(a) <= key < len(a):
            raise IndexError(f"invalid index ({key}) for a record of {len(a)} fields")
        key = (a.dtype.names or ())[key]
    if key not in known:
        raise ValueError(f"no field of name {key}; there are {', '.join(known)}")
    dtype, offset = known[key][:2]
    inner = np.empty((), dtype)  # has the axes of a field that is itself an array
    view = _core.strided(a, a.shape + inner.shape, a.strides + inner.strides, offset, inner.dtype)
    return view if a.dtype.isnative else declaring(view, inner.dtype)


def fields(a: GPUArray, key: int | str | list[str]) -> GPUArray:
    """A view, except that a record's number is a copy, as an array's is."""
    view = _view_of(a, key)
    return view[()] if a._is_scalar and not view.ndim else view


def unpacked(record: GPUArray) -> Iterator[Any]:
    """Its numbers as NumPy's scalars, and its other fields as views."""
    host = record.get()[()]
    for name in record.dtype.names or ():
        yield _view_of(record, name)[()] if record.dtype[name].kind == "V" else host[name]


def equal(a: GPUArray, b: GPUArray) -> GPUArray:
    """Field by field, as NumPy compares structs. Raw bytes are compared as such."""
    if a.dtype == b.dtype and a.dtype.names is None:
        return (a[..., None].view("u1") == b[..., None].view("u1")).all(-1)
    if a.dtype.names != b.dtype.names or not a.dtype.names:
        raise TypeError(f"cannot compare dtype {a.dtype} with {b.dtype}; compare their fields")
    result = _core.ones(np.broadcast_shapes(a.shape, b.shape), bool, device=a.device)
    for name in a.dtype.names:
        if a.dtype[name].shape != b.dtype[name].shape:
            raise TypeError(f"field {name!r} has two shapes, in {a.dtype} and in {b.dtype}")
        same = _view_of(a, name) == _view_of(b, name)
        result = result & same.all(tuple(range(-a.dtype[name].ndim, 0)))
    return result


def assign_fields(a: GPUArray, key: int | str | list[str], value: Any) -> None:
    if not isinstance(key, list):
        _view_of(a, key)[...] = value
        return
    # As in NumPy, fields are matched by position.
    if not isinstance(value, GPUArray) or value.dtype.names is None:
        value = _core.as_values(value, _view_of(a, key))
    for name, source in zip(key, [value[name].copy() for name in value.dtype.names], strict=True):
        a[name] = source
