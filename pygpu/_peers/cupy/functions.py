"""The functions at the top of CuPy whose arguments or results are not NumPy's."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from importlib import import_module
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from pygpu import _core
from pygpu._base import exchange
from pygpu._base.errors import DeviceError
from pygpu._core import GPUArray
from pygpu._numpy import conversion, creation, putting, taking, views
from pygpu._numpy.keys import as_index
from pygpu._peers.cupy.arrays import fetch, ndarray
from pygpu._peers.cupy.devices import Device, opened
from pygpu._peers.cupy.mirrors import function_mirror
from pygpu.lib import _files
from pygpu.linalg import _least_squares

# What get_array_module takes for CuPy's. The sparse matrices join when they are imported.
device_types: list[type] = [GPUArray]
_memos: WeakKeyDictionary[Any, dict[Any, Any]] = WeakKeyDictionary()
_linalg_mode = ContextVar("pygpu.cupyx.errstate", default="ignore")


def _own_device(device: Any) -> Any:
    """pygpu's for a `device=` argument."""
    if isinstance(device, int) or type(device) is Device:
        return opened(int(device))
    return device or _core.current_device()


def placing(function: Callable[..., GPUArray], **options: Any) -> Any:
    """The mirror of a function that makes an array, which CuPy puts on the current device."""

    def adapter(
        *args: Any, device: Any = None, blocking: bool = False, **keywords: Any
    ) -> GPUArray:
        return function(*args, device=_own_device(device), **keywords)

    keywords = "device", "blocking"
    return function_mirror(function, adapter=adapter, keywords=keywords, places=True, **options)


def giving_array(function: Callable[..., bool]) -> Any:
    """The mirror of a test whose answer is a 0-d array in CuPy."""
    return function_mirror(
        wraps(function)(lambda *args, **keywords: _core.asarray(function(*args, **keywords)))
    )


def quantile_finder(function: Callable[..., GPUArray]) -> Any:
    """The mirror of quantile or percentile. With keepdims, CuPy gives a single q no axis."""

    @wraps(function)
    def adapter(a: Any, q: Any, axis: Any = None, *args: Any, **keywords: Any) -> GPUArray:
        keywords.update(zip(("out", "overwrite_input", "method", "keepdims"), args, strict=False))
        if method := keywords.pop("interpolation", None):
            keywords["method"] = method
        if keywords.get("keepdims") and np.shape(q) == (1,):
            q = asnumpy(q).reshape(())
        return function(a, q, axis, **keywords)

    return function_mirror(adapter)


def calling_back(function: Callable[..., Any], parameter: str) -> Any:
    """The mirror of a function that gives arrays to the program's function or functions."""
    signature = inspect.signature(function)

    def taking_cupys(callback: Any) -> Any:
        if isinstance(callback, list | tuple):
            return [taking_cupys(each) for each in callback]
        if not callable(callback):
            return callback
        return lambda *args, **keywords: callback(*map(_core.as_cupys, args), **keywords)

    @wraps(function)
    def adapter(*args: Any, **keywords: Any) -> Any:
        call = signature.bind(*args, **keywords)
        call.arguments[parameter] = taking_cupys(call.arguments[parameter])
        return function(*call.args, **call.kwargs)

    return function_mirror(adapter)


def by_own_method(function: Callable[..., GPUArray]) -> Callable[..., Any]:
    """CuPy's function of this name calls a method, so another library's array stays that one's."""
    name = function.__name__

    @wraps(function)
    def adapter(a: Any, *args: Any, **keywords: Any) -> Any:
        is_foreign = not isinstance(a, GPUArray) and hasattr(a, name)
        return (getattr(np, name) if is_foreign else function)(a, *args, **keywords)

    return adapter


class NpzFile(Mapping[str, GPUArray]):
    """An open .npz archive, which gives its members on the device."""

    def __init__(self, npz_file: Any) -> None:
        self.npz_file, self.files, self.close = npz_file, npz_file.files, npz_file.close

    def __getitem__(self, key: str) -> GPUArray:
        return _core.as_cupys(_core.asarray(self.npz_file[key]))

    def __contains__(self, key: object) -> bool:
        return key in self.npz_file

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __enter__(self) -> "NpzFile":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def load(file: Any, mmap_mode: Any = None, allow_pickle: Any = None) -> Any:
    """A .npy file's array on the device, or an archive of such arrays."""
    loaded = _files.load(file, mmap_mode, bool(allow_pickle))
    return NpzFile(loaded) if isinstance(loaded, np.lib.npyio.NpzFile) else loaded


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
    x = _core.as_array(x) if device is None else _core.asarray(x, device=_own_device(device))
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


def get_array_module(*args: Any) -> Any:
    """cupy if any argument is on a device, and otherwise numpy."""
    for each in args:
        if type(each) is ndarray or (
            type(each) is not np.ndarray and isinstance(each, tuple(device_types))
        ):
            return sys.modules["pygpu.cupy"]
    return np


def fuse(function: Any = None, /, *, kernel_name: Any = None) -> Any:
    """CuPy's decorator. Operations fuse in any case, so it only gives host data a host result."""
    if function is None:
        return fuse

    @wraps(function)
    def fused(*args: Any, **keywords: Any) -> Any:
        result = function(*args, **keywords)
        if get_array_module(*args, *keywords.values()) is not np:
            return result
        results = result if isinstance(result, tuple) else (result,)
        fetched = tuple(each.get()[()] if isinstance(each, GPUArray) else each for each in results)
        return fetched if results is result else fetched[0]

    return fused


def memoize(for_each_device: bool = False) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that remembers results by arguments, and by the current device if asked."""
    return partial(_memoized, for_each_device)


def _memoized(for_each_device: bool, function: Callable[..., Any]) -> Callable[..., Any]:
    memo: dict[Any, Any] = {}

    @wraps(function)
    def remembering(*args: Any, **keywords: Any) -> Any:
        key = for_each_device and _core.current_device(), args, frozenset(keywords.items())
        if key not in memo:
            memo[key] = function(*args, **keywords)
        return memo[key]

    _memos[remembering] = memo
    return remembering


def clear_memo() -> None:
    """Forgets the results of all functions under memoize."""
    for memo in _memos.values():
        memo.clear()


def is_available() -> bool:
    """Whether arrays can be made, as they can where the cpu stands in for a GPU."""
    try:
        return bool(_core.current_device())
    except DeviceError:
        return False


def get_scipy_module(*args: Any) -> Any:
    """cupyx.scipy if any argument is on a device, and otherwise scipy."""
    return import_module("scipy" if get_array_module(*args) is np else "pygpu.cupyx.scipy")


def rsqrt(x: Any, out: Any = None, *, dtype: Any = None, **keywords: Any) -> GPUArray:
    """The reciprocal of the square root. The keywords are a ufunc's."""
    return _core.reciprocal(_core.sqrt(x, dtype=dtype), out, **keywords)


def geterr() -> dict[str, Any]:
    """CuPy's modes. Whatever `linalg` says, a factorisation that fails raises."""
    return dict.fromkeys(("divide", "over", "under", "invalid")) | {"linalg": _linalg_mode.get()}


def seterr(*, linalg: str | None = None) -> dict[str, Any]:
    """Sets the mode that geterr reports, and returns the earlier ones."""
    if linalg not in (None, "ignore", "raise"):
        raise ValueError(f"linalg must be 'ignore' or 'raise', not {linalg!r}")
    earlier = geterr()
    _linalg_mode.set(linalg or earlier["linalg"])
    return earlier


@contextmanager
def errstate(*, linalg: str | None = None) -> Iterator[None]:
    """seterr for one block."""
    earlier = seterr(linalg=linalg)
    try:
        yield
    finally:
        seterr(linalg=earlier["linalg"])
