"""Wrappers that each give a family of pygpu's functions one of CuPy's habits."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu._peers.cupy.devices import device_for
from pygpu._peers.cupy.functions import asnumpy
from pygpu._peers.cupy.mirrors import function_mirror


def placing(function: Callable[..., GPUArray], **options: Any) -> Any:
    """The mirror of a function that makes an array, which CuPy puts on the current device."""

    def adapter(
        *args: Any, device: Any = None, blocking: bool = False, **keywords: Any
    ) -> GPUArray:
        return function(*args, device=device_for(device), **keywords)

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


def by_own_method(function: Callable[..., GPUArray], **options: Any) -> Any:
    """CuPy's function of this name calls a method, so another library's array stays that one's."""
    name = function.__name__

    def adapter(a: Any, *args: Any, **keywords: Any) -> Any:
        is_foreign = not isinstance(a, GPUArray) and hasattr(a, name)
        return (getattr(np, name) if is_foreign else function)(a, *args, **keywords)

    return function_mirror(function, adapter=adapter, delegates=True, **options)
