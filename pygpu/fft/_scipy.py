"""The protocol by which scipy.fft hands its calls to a backend."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.fft import _hermitian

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


def __ua_function__(method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Runs a transform on the device. Device arrays stay there; host arrays come back."""
    name = method.__name__
    function = getattr(_hermitian if "hfft" in name else _core, name, None)
    if function is None:
        if any(isinstance(value, GPUArray) for value in (*args, *kwargs.values())):
            raise TypeError(
                f"pygpu has no scipy.fft.{name}; "
                "to compute it on the host, fetch the array with get()"
            )
        return NotImplemented
    x, lengths, axes, norm, overwrite = (_many_axes if name[-1] in "2n" else _one_axis)(
        *args, **kwargs
    )
    if axes is ...:
        axes = (-2, -1) if name[-1] == "2" else None
    if isinstance(x, GPUArray):
        options = {} if "hfft" in name else {"overwrite_x": overwrite}
        return function(x, lengths, axes, norm, **options)
    x = np.asarray(x)
    if x.dtype.char in "gGO":  # the device has no long double
        return NotImplemented
    return function(x, lengths, axes, norm).get()
