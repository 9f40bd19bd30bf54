"""Byte order. Device memory is always in the machine's, so that every kernel can compute with it.

An array that was asked for in the other order, as by astype(">u2"), only *declares* it: its dtype,
its copies on the host and its views show the bytes that NumPy would have. Data that was uploaded
from the other order is *converted*, and has a native dtype. Its bytes could then mean either
order, so the methods that show them refuse it.
"""

import sys
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, as_array

_NATIVE, _CONVERTED, _CONVERTED_AND_SWAPPED = range(3)


def refuse_if_converted(a: GPUArray, function: str) -> None:
    if a._byte_order != _NATIVE and a.dtype.isnative:
        raise ValueError(
            f"this array came from data in the other byte order and now has dtype {a.dtype}, so "
            f"{function}() could mean either order. Say which, with astype(a.dtype) for this "
            "machine's or astype(a.dtype.newbyteorder()) for the other"
        )


def _as_stored(a: GPUArray) -> GPUArray:
    """A view that knows nothing of another order."""
    stored = _core.strided(as_array(a), a.shape, a.strides)
    stored._byte_order = _NATIVE
    return stored


def _swap(a: GPUArray, dtype: np.dtype[Any], foreign_only: bool) -> None:
    for name in dtype.names or ():
        _swap(a[name], dtype[name].base, foreign_only)
    if dtype.kind != "V" and not (foreign_only and dtype.isnative):
        parts = a[..., None].view(a.real.dtype)[..., None].view(np.uint8)
        parts[...] = parts[..., ::-1]


def byteswap(self: GPUArray, inplace: bool = False) -> GPUArray:
    """The elements with the bytes of each number reversed."""
    result = self if inplace else self.copy("K")
    _swap(_as_stored(result), self.dtype, foreign_only=False)
    if self._byte_order != _NATIVE and self.dtype.isnative:
        swapped = self._byte_order == _CONVERTED_AND_SWAPPED
        result._byte_order = _CONVERTED if swapped else _CONVERTED_AND_SWAPPED
    return result


def reinterpreted(a: GPUArray, dtype: np.dtype[Any]) -> GPUArray:
    """The view that NumPy would give. If bytes have to move it is a copy, and takes no write."""
    native = dtype.newbyteorder("=")
    if a._byte_order == _CONVERTED_AND_SWAPPED and native == a.dtype:
        return _as_stored(a).byteswap()  # the usual way to make NumPy's data native
    if dtype == a.dtype:
        return _core.strided(a, a.shape, a.strides)
    refuse_if_converted(a, "view")
    stored = _as_stored(a)
    if _swapped_width(a.dtype) is None or _swapped_width(a.dtype) != _swapped_width(dtype):
        stored = stored.copy("K")
        _swap(stored, a.dtype, foreign_only=True)
        _swap(stored.view(native), dtype, foreign_only=True)
        stored._readonly = True
    return declaring(stored.view(native), dtype)


def _swapped_width(dtype: np.dtype[Any]) -> int | None:
    """The bytes that each swap reverses, or None for a struct that needs some."""
    if dtype.isnative:
        return 1
    return None if dtype.kind == "V" else dtype.itemsize >> (dtype.kind == "c")


def declaring(a: GPUArray, dtype: np.dtype[Any]) -> GPUArray:
    """A view with the same values, in the byte order of a dtype that is otherwise its own."""
    return a.astype(dtype, copy=False)


def view(a: GPUArray, dtype: np.dtype[Any]) -> GPUArray:
    """GPUArray.view where another byte order is involved. pygpu's own code means stored bytes."""
    if sys._getframe(1).f_globals.get("__name__", "").startswith("pygpu."):
        return declaring(_as_stored(a).view(dtype.newbyteorder("=")), dtype)
    return reinterpreted(a, dtype)
