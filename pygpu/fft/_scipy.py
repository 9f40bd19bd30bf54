"""The transforms with SciPy's arguments, and the protocol of scipy.fft's backends."""

import operator
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray, as_array
from pygpu.fft import _hermitian, _trigonometric
from pygpu.fft._arguments import lengths_and_axes

__ua_domain__ = "numpy.scipy.fft"

Transform = Callable[..., GPUArray]
_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)


def count_workers(workers: Any) -> int:
    """The threads that SciPy would use. A negative number counts back from all the processors."""
    count, processors = operator.index(workers), os.cpu_count() or 1
    if not count or count < -processors:
        raise ValueError(f"workers must not be zero or less than {-processors}, but is {count}")
    return count if count > 0 else count + 1 + processors


def _check_options(workers: Any, plan: Any) -> None:
    if plan is not None:
        raise NotImplementedError("a transform takes no plan, as it keeps its own; leave it out")
    if workers not in (1, -1):
        count_workers(workers)


def _numpy_form(name: str) -> Transform:
    """The function of that name, which takes `overwrite_x`."""
    if not hasattr(_hermitian, name):
        return getattr(_core, name)
    function = getattr(_hermitian, name)

    def keeping_input(*args: Any, overwrite_x: Any) -> GPUArray:
        return function(*args)

    keeping_input.__doc__ = function.__doc__
    return keeping_input


def _named(transform: Transform, name: str, like: Transform) -> Transform:
    transform.__name__ = transform.__qualname__ = name
    transform.__doc__ = like.__doc__
    return transform


def _one_axis(name: str) -> Transform:
    function = _numpy_form(name)

    def transform(
        x: Any, n: Any = None, axis: Any = -1, norm: Any = None, overwrite_x: Any = False,
        workers: Any = None, *, plan: Any = None,
    ) -> GPUArray:  # fmt: skip
        if workers is not None or plan is not None:
            _check_options(workers, plan)
        if (x := as_array(x)).dtype is _HALF:
            x = x.astype(_SINGLE)
        return function(x, n, axis, norm, overwrite_x=overwrite_x)

    return _named(transform, name, function)


def _many_axes(name: str) -> Transform:
    function = _numpy_form(name[:-1] + "n")
    usual, is_real = (-2, -1) if name[-1] == "2" else None, name[:-1] not in ("fft", "ifft")

    def transform(
        x: Any, s: Any = None, axes: Any = usual, norm: Any = None, overwrite_x: Any = False,
        workers: Any = None, *, plan: Any = None,
    ) -> GPUArray:  # fmt: skip
        if workers is not None or plan is not None:
            _check_options(workers, plan)
        if (x := as_array(x)).dtype is _HALF:
            x = x.astype(_SINGLE)
        if s is not None or axes is not usual or not x.ndim:
            s, axes = lengths_and_axes(s, axes, x.ndim)
            if is_real and not axes:
                raise ValueError("a real transform needs at least 1 axis")
        return function(x, s, axes, norm, overwrite_x=overwrite_x)

    return _named(transform, name, _numpy_form(name))


FOURIER = {
    kind + suffix: (_many_axes if suffix else _one_axis)(kind + suffix)
    for kind in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
    for suffix in ("", "2", "n")
}


def _run(function: Transform, x: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(x, GPUArray):
        return function(x, *args, **kwargs)
    x = np.asarray(x)
    if x.dtype.char in "gGO":  # the device has no long double
        return NotImplemented
    return function(x, *args, **kwargs).get()


def __ua_function__(method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs a transform on the device. Device arrays stay there; host arrays come back."""
    name = method.__name__
    if function := FOURIER.get(name) or getattr(_trigonometric, name, None):
        return _run(function, *args, **kwargs)
    if any(isinstance(value, GPUArray) for value in (*args, *kwargs.values())):
        raise TypeError(
            f"pygpu has no scipy.fft.{name}; to compute it on the host, fetch the array with get()"
        )
    return NotImplemented
