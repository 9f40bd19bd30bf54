"""Making an array of existing data: array, asarray and their relatives, frombuffer and fromiter.

Files are read and written in pygpu/lib/_files.py.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.byte_order import reinterpreted
from pygpu._base.host_objects import check_subclass
from pygpu._core import GPUArray, as_array, asarray

__all__ = [
    "array", "asanyarray", "asarray", "asarray_chkfinite", "ascontiguousarray", "asfortranarray",
    "astype", "copy", "frombuffer", "fromiter", "require",
]  # fmt: skip


def asanyarray(a: Any, dtype: Any = None, order: Any = None, **options: Any) -> GPUArray:
    """asarray, except that it refuses a mask or a subclass whose meaning would be lost."""
    if isinstance(a, np.ndarray):
        check_subclass(a)
    return asarray(a, dtype, order, **options)


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    like: Any = None,
    device: Any = None,
) -> GPUArray:
    """A new device array of anything that NumPy takes."""
    result = (asanyarray if subok else asarray)(object, dtype, order, device=device, copy=copy)
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


def asarray_chkfinite(a: Any, dtype: Any = None, order: Any = None) -> GPUArray:
    """asarray, with a ValueError for a NaN or an infinity."""
    a = asarray(a, dtype, order)
    if a.dtype.kind in "fc" and not _core.isfinite(a).all():
        raise ValueError("array must not contain infs or NaNs")
    return a


def ascontiguousarray(a: Any, dtype: Any = None, *, like: Any = None) -> GPUArray:
    """The array in C order, with at least one axis; a copy only if it has to be."""
    a = asarray(a, dtype, "C")
    return a if a.ndim else a[None]


def asfortranarray(a: Any, dtype: Any = None, *, like: Any = None) -> GPUArray:
    """The array in Fortran order, with at least one axis; a copy only if it has to be."""
    a = asarray(a, dtype, "F")
    return a if a.ndim else a[None]


def require(a: Any, dtype: Any = None, requirements: Any = None, *, like: Any = None) -> GPUArray:
    """The array, copied if it is not as required: C, F, A(ligned), W(riteable) or O(wndata)."""
    wanted = {
        "C" if name.upper() == "CONTIGUOUS" else name[0].upper() for name in requirements or ()
    }
    if {"C", "F"} <= wanted:
        raise ValueError('Cannot specify both "C" and "F" order')
    order = "C" if "C" in wanted else "F" if "F" in wanted else "A"
    a = asarray(a, dtype, order)
    return a if all(a.flags[name] for name in wanted - {"E"}) else a.copy(order)


def astype(x: GPUArray, dtype: Any, /, *, copy: bool = True, device: Any = None) -> GPUArray:
    """The elements converted to another dtype."""
    x = as_array(x) if device is None else asarray(x, device=device)
    return x.astype(dtype, copy=copy)


def copy(a: Any, order: Any = "K", subok: bool = False) -> GPUArray:
    """A copy on the device."""
    return (asanyarray if subok else asarray)(a, None, order, copy=True)


def frombuffer(
    buffer: Any, dtype: Any = float, count: int = -1, offset: int = 0, *, like: Any = None
) -> Any:
    """A buffer's bytes on the device. If they can change, NumPy's view of them, on the host."""
    if isinstance(buffer, GPUArray):
        return _view_of_bytes(buffer, np.dtype(dtype), count, offset)
    host = np.frombuffer(buffer, dtype, count, offset)
    return host if host.flags.writeable else asarray(host)


def _view_of_bytes(a: GPUArray, dtype: np.dtype[Any], count: int, offset: int) -> GPUArray:
    if not a._is_c_contiguous:
        raise ValueError("the buffer is not C-contiguous; pass a copy()")
    rest = a.nbytes - offset
    size = rest if count < 0 else count * dtype.itemsize
    if not 0 <= size <= rest <= a.nbytes or size % dtype.itemsize:
        raise ValueError(f"{a.nbytes} bytes from offset {offset} do not hold the {dtype} asked for")
    raw = reinterpreted(a.reshape(-1), np.dtype("u1"))
    return reinterpreted(raw[offset : offset + size], dtype)


def fromiter(iter: Iterable[Any], dtype: Any, count: int = -1, *, like: Any = None) -> GPUArray:
    """The items of an iterable."""
    return asarray(np.fromiter(iter, dtype, count))
