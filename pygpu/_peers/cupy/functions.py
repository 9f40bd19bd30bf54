"""CuPy's functions of arrays whose arguments or results are not NumPy's."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base import exchange
from pygpu._core import GPUArray
from pygpu._numpy import conversion, creation, putting, taking, views
from pygpu._numpy.keys import as_index
from pygpu._peers.cupy.arrays import fetch, ndarray
from pygpu._peers.cupy.devices import device_for
from pygpu.linalg import _least_squares


def lstsq(a: Any, b: Any, rcond: Any = None) -> tuple[GPUArray, ...]:
    """NumPy's, except that the default rcond goes by the matrix's own precision, not by double."""
    a = _core.as_array(a)
    if rcond is None and a.dtype.kind in "fc":
        rcond = float(np.finfo(a.dtype).eps) * max(a.shape, default=1)
    return _least_squares.lstsq(a, b, rcond)


def array(
    obj: Any,
    dtype: Any = None,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    *,
    device: Any = None,
    like: Any = None,
) -> GPUArray:
    """A new device array of anything that NumPy takes. With copy=False, a copy only if needed."""
    result = _core.asarray(obj, dtype, order, device=device, copy=copy or None)
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


def asnumpy(
    a: Any, stream: Any = None, order: Any = "C", out: Any = None, *, blocking: bool = True
) -> np.ndarray[Any, Any]:
    """A NumPy array of anything; that of a device array is a copy."""
    if type(a) is ndarray and stream is None and order == "C" and out is None:
        return a.get()
    if not isinstance(a, GPUArray) and not hasattr(a, "__cuda_array_interface__"):
        return np.asarray(a, order=order)
    return fetch(_core.asarray(a), stream, order, out, blocking)


def asfarray(a: Any, dtype: Any = np.float64) -> GPUArray:
    """The array in a floating dtype."""
    return conversion.asarray(a, dtype if np.dtype(dtype).kind in "fc" else np.float64)


def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None) -> GPUArray:
    """The elements converted to another dtype."""
    x = _core.as_array(x) if device is None else _core.asarray(x, device=device_for(device))
    return (x if isinstance(x, _core.CuPyArray) else _core.as_cupys(x)).astype(dtype, copy=copy)


def shares_memory(a: Any, b: Any, max_work: Any = None) -> bool:
    """Whether any byte is in both arrays; for "MAY_SHARE_BOUNDS", whether their spans overlap."""
    if max_work not in (None, "MAY_SHARE_EXACT", "MAY_SHARE_BOUNDS"):
        raise ValueError(
            f"max_work must be 'MAY_SHARE_EXACT' or 'MAY_SHARE_BOUNDS', not {max_work!r}"
        )
    return (views.may_share_memory if max_work == "MAY_SHARE_BOUNDS" else views.shares_memory)(a, b)


def may_share_memory(a: Any, b: Any, max_work: Any = None) -> bool:
    """As shares_memory, but by default only whether the spans overlap."""
    return shares_memory(a, b, max_work or "MAY_SHARE_BOUNDS")


def fromDlpack(dltensor: Any) -> GPUArray:
    """An array on the memory of a DLPack capsule."""
    return exchange.from_dlpack(dltensor)


def take_along_axis(a: Any, indices: Any, axis: int | None = -1) -> GPUArray:
    """From each line along an axis, the elements at that line's indices, which wrap around."""
    a, index = _core.as_array(a), as_index(indices)
    extent = a.size if axis is None else a.shape[axis] if -a.ndim <= axis < a.ndim else 0
    if extent and index.dtype.kind in "iu":
        index = (index if index.itemsize == 8 else index.astype(np.intp)) % extent
    return taking.take_along_axis(a, index, axis)


def diag(v: Any, k: int = 0) -> GPUArray:
    """A copy of a matrix's diagonal, or a matrix with a vector on its diagonal."""
    result = creation.diag(v, k)
    return result.copy() if result.ndim == 1 else result


def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = None) -> None:
    """Copies into an array, with broadcasting, where a mask is true."""
    if casting == "unsafe" and isinstance(src, ndarray):
        src = src.astype(dst.dtype, copy=False)
    putting.copyto(dst, src, casting, True if where is None else where)


def rsqrt(x: Any, out: Any = None, *, dtype: Any = None, **keywords: Any) -> GPUArray:
    """The reciprocal of the square root. The keywords are a ufunc's."""
    return _core.reciprocal(_core.sqrt(x, dtype=dtype), out, **keywords)
