"""Small arrays of parameters, such as a filter's coefficients, on the side that needs them.

What has crossed between host and device is remembered, so that a repeated call neither waits nor
uploads. The arrays that come from here are shared, and must not be written to.
"""

from collections import OrderedDict
from functools import lru_cache
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray

MOST_BYTES = 1 << 18  # of an array that is remembered
MOST_ARRAYS = 256

_host_copies: OrderedDict[tuple[int, np.dtype[Any]], np.ndarray] = OrderedDict()


def _remember(version: int, host: np.ndarray) -> None:
    if version and host.nbytes <= MOST_BYTES:
        _host_copies[version, host.dtype] = host
        if len(_host_copies) > MOST_ARRAYS:
            _host_copies.popitem(last=False)


def host_values(a: Any) -> np.ndarray:
    """An argument as a NumPy array. A device array is fetched only if it is new or has changed."""
    if not isinstance(a, GPUArray):
        return np.asarray(a)
    version = _core.contents_version(a)
    host = _host_copies.get((version, a.dtype))
    if host is None:
        host = a.get()
        _remember(version, host)
    return host if host.shape == a.shape else host.reshape(a.shape)


def known_upload(host: np.ndarray) -> GPUArray:
    """A new device array, for which host_values gives `host` until the array is written to."""
    a = _core.to_gpu(host)
    _remember(_core.contents_version(a), host)
    return a


@lru_cache(maxsize=MOST_ARRAYS)
def _uploaded(data: bytes, dtype: np.dtype[Any], shape: tuple[int, ...], device: Any) -> GPUArray:
    return _core.to_gpu(np.frombuffer(data, dtype).reshape(shape), device=device)


def device_values(a: Any, dtype: Any, device: Any) -> GPUArray:
    """An argument as a device array. Values from the host are uploaded only the first time."""
    if isinstance(a, GPUArray):
        return _core.as_array(a, device).astype(dtype, copy=False)
    host = np.asarray(a, dtype)
    if host.nbytes > MOST_BYTES // 4:  # comparing it would take longer than uploading it
        return _core.to_gpu(host, device=device)
    return _uploaded(host.tobytes(), host.dtype, host.shape, device)
