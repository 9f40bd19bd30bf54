"""Sharing memory with other libraries: DLPack, the CUDA array interface, and their streams."""

import operator
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.devices import find_device
from pygpu._base.elements import own_memory
from pygpu._core import GPUArray

__all__ = ["from_dlpack", "ordered_with"]

_DLPACK_GPUS = (2, 13)  # CUDA, and CUDA's managed memory
_LEGACY_STREAM = 1  # in both protocols, and as a CUstream


def interface_of(array: GPUArray) -> dict[str, Any]:
    """Version 3 of the CUDA array interface. All our streams are ordered with the legacy one."""
    array = own_memory(_core.as_array(array))
    return {
        "version": 3,
        "shape": array.shape,
        "typestr": array.dtype.str,
        "descr": array.dtype.descr,
        "strides": None if array._is_c_contiguous else array.strides,
        "data": (array.ptr if array.size else 0, array._readonly),
        "stream": _LEGACY_STREAM,
    }


def _dtype_of(interface: dict[str, Any]) -> np.dtype[Any]:
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V" and any(field[0] for field in interface.get("descr", ())):
        dtype = np.lib.format.descr_to_dtype(interface["descr"])
    if not dtype.isnative:
        raise BufferError(f"a device cannot compute with the byte order of {dtype}; convert first")
    return dtype


def from_interface(owner: Any, interface: dict[str, Any], device: _core.Device) -> GPUArray:
    """A view of the memory that a CUDA array interface describes."""
    if interface.get("mask") is not None:
        raise BufferError("pygpu has no masked arrays; pass the data and the mask separately")
    address, readonly = interface["data"]
    stream = interface.get("stream")
    if stream == 0:
        raise ValueError("__cuda_array_interface__ forbids stream 0; the default stream is 1")
    ordered = stream == _LEGACY_STREAM
    if stream is not None and not ordered:
        _core.order_streams(device, stream, 0)
    shape, strides = interface["shape"], interface.get("strides")
    array = _core.from_address(
        address or 0, shape, _dtype_of(interface), strides, owner, device, ordered
    )
    array._readonly = bool(readonly)
    return array


def _device_holding(address: int | None) -> _core.Device:
    if address:
        return find_device(f"cuda:{_core.pointer_device(address)}")
    current = _core.current_device()  # an empty array has no address to tell
    return current if current.kind == "cuda" else find_device("cuda")


def _is_instance(obj: Any, module: str, name: str) -> bool:
    """isinstance, for a library that is not to be imported."""
    return isinstance(obj, getattr(sys.modules.get(module), name, ()))


def _with_sign_applied(x: Any, may_copy: bool) -> Any:
    """PyTorch's conj() only sets a flag on a view, as does the imag of that. Neither protocol
    passes the flag on, so such a view is replaced by a copy."""
    if not (hasattr(x, "resolve_neg") and (x.is_neg() or x.is_conj())):
        return x
    if not may_copy:
        raise BufferError(
            "cannot share a tensor that PyTorch negates or conjugates lazily, as its memory holds "
            "other values; pass tensor.resolve_conj().resolve_neg()"
        )
    return x.resolve_conj().resolve_neg()


def _from_producer(x: Any, may_copy: bool) -> tuple[GPUArray, bool]:
    """The array, and whether the producer copied it."""
    if isinstance(x, np.ndarray) and not x.flags.writeable:  # which NumPy 2.0 will not export
        return from_interface(x, x.__array_interface__, find_device("cpu")), False
    on_gpu = x.__dlpack_device__()[0] in _DLPACK_GPUS
    options = {"stream": _LEGACY_STREAM} if on_gpu else {}
    # Never copy=True: CuPy refuses it, and PyTorch copies after it has ordered the streams.
    sharing = {} if may_copy else {"copy": False}
    torch = sys.modules["torch"] if on_gpu and _is_instance(x, "torch", "Tensor") else None
    with torch.cuda.device(x.device) if torch else nullcontext():  # it exports from no other GPU
        try:
            capsule = x.__dlpack__(**options, **sharing, max_version=(1, 0))
        except TypeError:  # the standard's way to recognise a producer older than 1.0
            capsule = x.__dlpack__(**options)
        # DLPack does not tell the producer's stream, and knowing PyTorch's makes a release cheaper.
        ordered = bool(torch and torch.cuda.current_stream(x.device).cuda_stream == 0)
        array, copied = _core.from_capsule(capsule, ordered)
    if _is_instance(x, "jax", "Array"):  # immutable, though its capsules do not say so
        array._readonly = True
    return array, copied


def _check_shared(copied: bool, may_copy: bool) -> None:
    if copied and not may_copy:
        raise BufferError(
            "cannot share the array, as its library exported a copy; "
            "take a copy of your own with pygpu.from_dlpack(x, copy=True)"
        )


def import_array(obj: Any, may_copy: bool = False) -> GPUArray | None:
    """A view of another library's GPU array, or None for any other object. Where there can be no
    view, `may_copy` allows a read-only copy."""
    if isinstance(obj, GPUArray):
        return obj
    if isinstance(obj, np.ndarray | type):
        return None
    has_dlpack = hasattr(obj, "__dlpack_device__")
    if has_dlpack and obj.__dlpack_device__()[0] not in _DLPACK_GPUS:
        return None
    source = _with_sign_applied(obj, may_copy)
    interface = getattr(source, "__cuda_array_interface__", None)
    # An interface that names its stream says more than DLPack can, and one that does not, less.
    if has_dlpack and (interface is None or interface.get("stream") is None):
        array, copied = _from_producer(source, may_copy)
    elif interface is not None:
        device = _device_holding(interface["data"][0])
        array, copied = from_interface(source, interface, device), False
    else:
        return None
    _check_shared(copied, may_copy)
    if copied or source is not obj:
        array = array.copy("K")  # which has no base, and so asarray knows it for a copy
        array._readonly = True
    return array


def _moved(array: GPUArray, device: _core.Device) -> GPUArray:
    if array.device.kind != "cpu":
        return _core.to_gpu(array, device=device)
    # NumPy gathers a strided host array without the cpu device's compiler.
    host = np.asarray(SimpleNamespace(__array_interface__=interface_of(array)))
    return _core.to_gpu(host, device=device)


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> GPUArray:
    """An array that shares the memory of a DLPack producer or capsule.

    A GPU array stays on its GPU, and a host array goes to the current device, unless `device`
    names another. Where that or the producer needs a copy, `copy=False` refuses. A copy that
    neither `copy` nor `device` asked for is read-only, since writes to it would not reach `x`.
    """
    may_copy = copy is None or bool(copy)
    if isinstance(x, GPUArray):
        array = _core.as_array(x)[...]
    elif hasattr(x, "__dlpack__"):
        source = _with_sign_applied(x, may_copy)
        array, copied = _from_producer(source, may_copy)
        _check_shared(copied, may_copy)
        array._readonly |= copied or source is not x
    elif type(x).__name__ == "PyCapsule":  # if it holds a copy, its maker has asked for one
        array, copied = _core.from_capsule(x, False)
        _check_shared(copied, may_copy)
    else:
        raise AttributeError(f"{type(x).__name__} has no __dlpack__; use pygpu.asarray")
    if device is None:
        stays = array.device.kind == "cuda" or isinstance(x, GPUArray)
        target = array.device if stays else _core.current_device()
    else:
        target = device if isinstance(device, _core.Device) else find_device(device)
    if target is array.device:
        return array.copy("K") if copy else array
    if not may_copy:
        raise BufferError(f"moving an array from {array.device} to {target} takes a copy")
    moved = _moved(array, target)
    moved._readonly = device is None and not copy
    return moved


def _handle_of(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for name in ("cuda_stream", "ptr"):  # PyTorch and CuPy, from before the protocol
        if hasattr(stream, name):
            return int(getattr(stream, name))
    if not isinstance(stream, int | np.integer) or stream < 0:
        raise TypeError(f"expected a stream with __cuda_stream__, or its handle, not {stream!r}")
    return operator.index(stream)


@contextmanager
def ordered_with(stream: Any) -> Iterator[None]:
    """For `with`: the block's work comes after what another library's stream holds now, and
    before what it is given later. The host does not wait."""
    device, handle = _core.current_device(), _handle_of(stream)
    _core.order_streams(device, handle, 0)
    try:
        yield
    finally:
        _core.flush()
        _core.order_streams(device, 0, handle)
