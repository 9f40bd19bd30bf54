"""Transforms of signals whose spectrum is real: the real transforms, run the other way."""

from collections.abc import Callable
from typing import Any

from pygpu import _core
from pygpu._core import GPUArray, as_array

_OPPOSITE = {None: "forward", "backward": "forward", "forward": "backward"}


def _to_real(
    inverse: Callable[..., GPUArray], a: Any, s: Any, axes: Any, norm: Any, out: Any
) -> GPUArray:
    a = as_array(a)
    conjugated = a.dtype.kind == "c"
    source = _core.conjugate(a) if conjugated else a
    return inverse(source, s, axes, _OPPOSITE.get(norm, norm), out, overwrite_x=conjugated)


def _from_real(
    forward: Callable[..., GPUArray], a: Any, s: Any, axes: Any, norm: Any, out: Any
) -> GPUArray:
    result = forward(a, s, axes, _OPPOSITE.get(norm, norm), out)
    _core.conjugate(result, out=result)
    return result


def hfft(a: Any, n: Any = None, axis: Any = -1, norm: Any = None, out: Any = None) -> GPUArray:
    """The real spectrum, of length n, of a Hermitian signal given by its first half."""
    return _to_real(_core.irfft, a, n, axis, norm, out)


def hfft2(
    a: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None, out: Any = None
) -> GPUArray:
    """hfft over two axes, as in scipy.fft."""
    return _to_real(_core.irfftn, a, s, axes, norm, out)


def hfftn(a: Any, s: Any = None, axes: Any = None, norm: Any = None, out: Any = None) -> GPUArray:
    """hfft over any axes, as in scipy.fft."""
    return _to_real(_core.irfftn, a, s, axes, norm, out)


def ihfft(a: Any, n: Any = None, axis: Any = -1, norm: Any = None, out: Any = None) -> GPUArray:
    """The inverse of hfft."""
    return _from_real(_core.rfft, a, n, axis, norm, out)


def ihfft2(
    a: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None, out: Any = None
) -> GPUArray:
    """The inverse of hfft2."""
    return _from_real(_core.rfftn, a, s, axes, norm, out)


def ihfftn(a: Any, s: Any = None, axes: Any = None, norm: Any = None, out: Any = None) -> GPUArray:
    """The inverse of hfftn."""
    return _from_real(_core.rfftn, a, s, axes, norm, out)
