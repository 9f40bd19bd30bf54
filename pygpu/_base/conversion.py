"""Making device arrays of what the extension does not take itself, and host arrays of anything."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base import exchange
from pygpu._base.host_objects import is_writable_memory
from pygpu._core import GPUArray, asarray

__all__ = ["asnumpy"]


def from_any(source: Any, dtype: Any, device: Any) -> GPUArray:
    """asarray of other libraries' arrays, and of anything else that the extension does not know."""
    foreign = None if isinstance(source, np.ndarray) else exchange.import_array(source, True)
    if foreign is not None:
        return foreign
    try:
        host = np.asarray(source, dtype)
    except ValueError:  # as when a container's __array__ was written for `import pygpu as np`
        if not isinstance(held := getattr(source, "__array__", lambda: None)(), GPUArray):
            raise
        return held.view()  # without a base, it would pass for a new copy
    upload = _core.to_gpu(host, device=device)
    if not host.flags.owndata and is_writable_memory(source):
        upload._host_origin = True
    return upload


def asnumpy(a: Any, order: Any = "K") -> np.ndarray[Any, Any]:
    """A NumPy array of anything; that of a device array is a writable copy."""
    if not isinstance(a, GPUArray):
        return np.asarray(a, order=order)
    return (a if order in ("K", "A") else a.astype(a.dtype, order, copy=False)).get()


def is_numeric(dtype: np.dtype[Any]) -> bool:
    """Whether it is a number, or a struct of nothing else."""
    if dtype.names is None:
        return dtype.kind in "biufc"
    return all(is_numeric(dtype[name].base) for name in dtype.names)


def uploaded(result: Any) -> Any:
    """NumPy's result on the device. Text, objects, masks and mapped files stay on the host."""
    if isinstance(result, list | tuple):
        return type(result)(map(uploaded, result))
    return asarray(result) if type(result) is np.ndarray and is_numeric(result.dtype) else result
