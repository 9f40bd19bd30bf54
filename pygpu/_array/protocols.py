"""The protocols of Python and NumPy that are off the per-call path."""

import functools
import operator
import sys
from types import GenericAlias
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._array.attaching import attach, attribute, method
from pygpu._base.arguments import on_host
from pygpu._base.devices import find_device
from pygpu._base.exchange import interface_of
from pygpu._core import GPUArray


@functools.cache
def _counterpart(function: Any) -> Any:
    """pygpu's function of the same name as one of NumPy's."""
    package, *path = function.__module__.split(".")
    own: Any = sys.modules["pygpu"] if package == "numpy" else None
    for name in (*path, function.__name__):
        own = getattr(own, name, None)
    if own is None:
        raise TypeError(
            f"pygpu has no {function.__module__}.{function.__name__}; "
            "to compute it on the host, fetch the array with get()"
        )
    return own


@method
def __array_function__(
    self: GPUArray, function: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    for kind in types:
        if not issubclass(kind, (GPUArray, np.ndarray)):
            return NotImplemented
    return _counterpart(function)(*args, **kwargs)


@method
def __contains__(self: GPUArray, value: Any) -> bool:
    equal = self == value
    return bool(equal.any() if isinstance(equal, GPUArray | np.ndarray) else equal)


@method
def __copy__(self: GPUArray) -> GPUArray:
    return self.copy("K")


@method
def __deepcopy__(self: GPUArray, memo: Any) -> GPUArray:
    return self.copy("K")


@method
def __reduce__(self: GPUArray) -> tuple[Any, ...]:
    """Pickles name only public functions and a NumPy array, so they outlast versions."""
    if self._is_scalar:
        return operator.getitem, (self.copy()[...], ())
    if not self.dtype.isnative:
        return _core.asarray, (self.get(), self.dtype)
    return _core.to_gpu, (self.get(),)


def _number(a: GPUArray, function: str) -> Any:
    if a.ndim:
        raise TypeError(f"{function}() takes a 0-d array, not one of shape {a.shape}")
    return on_host(a)


@method
def __round__(self: GPUArray, ndigits: int | None = None) -> Any:
    return round(_number(self, "round"), ndigits)


@method
def __trunc__(self: GPUArray) -> int:
    return int(_number(self, "trunc"))


@method
def is_integer(self: GPUArray) -> bool:
    """Whether the number in a 0-d array is whole."""
    return bool(_number(self, "is_integer").is_integer())


@method
def __hash__(self: GPUArray) -> int:
    """That of the number, where NumPy would have given a scalar."""
    if not self._is_scalar:
        raise TypeError("unhashable type: 'GPUArray'")
    value = self.item()
    return hash(value) if value == value else object.__hash__(self)  # as Python hashes a NaN


@attribute
def __cuda_array_interface__(self: GPUArray) -> dict[str, Any]:
    """The array's memory, for other GPU libraries. Asking for it ends fusion for this memory."""
    if self.device.kind != "cuda":
        raise AttributeError("an array on the cpu device has no __cuda_array_interface__")
    interface = interface_of(self)
    _core.lend(self)
    return interface


def _cuda_stream(self: _core.Stream) -> tuple[int, int]:
    """The protocol's version and the stream's handle, for other GPU libraries."""
    _core.flush()
    return 0, self.handle


def _named_device(cls: type, name: str) -> _core.Device:
    """The one object for the device of this name: "cpu", "cuda" or "cuda:1" and so on."""
    return find_device(name)


def _reduce_device(device: _core.Device) -> tuple[Any, ...]:
    return _core.Device, ("cpu" if device.kind == "cpu" else f"cuda:{device.ordinal}",)


attach(_core.Device, __new__=staticmethod(_named_device), __reduce__=_reduce_device)
attach(_core.Stream, __cuda_stream__=_cuda_stream)
attach(
    GPUArray,
    __class_getitem__=classmethod(GenericAlias),
    # Dask gives work on several chunks to the type with the highest priority; NumPy's is 0.
    __array_priority__=100.0,
)
