"""The protocol by which scipy.fft hands its calls to a backend."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.fft import _hermitian, _trigonometric

__ua_domain__ = "numpy.scipy.fft"


def _one_axis(
    x: Any,
    n: Any = None,
    axis: Any = -1,
    norm: Any = None,
    overwrite_x: Any = False,
    workers: Any = None,
    *,
    plan: Any = None,
) -> tuple[Any, ...]:
    return x, n, axis, norm, overwrite_x


def _many_axes(
    x: Any,
    s: Any = None,
    axes: Any = ...,
    norm: Any = None,
    overwrite_x: Any = False,
    workers: Any = None,
    *,
    plan: Any = None,
) -> tuple[Any, ...]:
    s, axes = ((value,) if isinstance(value, int | np.integer) else value for value in (s, axes))
    return x, s, axes, norm, overwrite_x


def _fourier(name: str, x: Any, *args: Any, **kwargs: Any) -> Any:
    """Calls one of NumPy's transforms with SciPy's arguments."""
    parse = _many_axes if name[-1] in "2n" else _one_axis
    x, lengths, axes, norm, overwrite = parse(x, *args, **kwargs)
    if axes is ...:
        axes = (-2, -1) if name[-1] == "2" else None
    if "hfft" in name:
        return getattr(_hermitian, name)(x, lengths, axes, norm)
    return getattr(_core, name)(x, lengths, axes, norm, overwrite_x=overwrite)


def _run(function: Callable[..., Any], x: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(x, GPUArray):
        return function(x, *args, **kwargs)
    x = np.asarray(x)
    if x.dtype.char in "gGO":  # the device has no long double
        return NotImplemented
    return function(x, *args, **kwargs).get()


def __ua_function__(method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs a transform on the device. Device arrays stay there; host arrays come back."""
    name = method.__name__
    if hasattr(_trigonometric, name):
        return _run(getattr(_trigonometric, name), *args, **kwargs)
    if hasattr(_hermitian, name) or hasattr(_core, name):
        return _run(partial(_fourier, name), *args, **kwargs)
    if any(isinstance(value, GPUArray) for value in (*args, *kwargs.values())):
        raise TypeError(
            f"pygpu has no scipy.fft.{name}; to compute it on the host, fetch the array with get()"
        )
    return NotImplemented
