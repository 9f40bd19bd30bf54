"""Window functions, and the Bessel function of which Kaiser's is made."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu._numpy.creation import arange
from pygpu._numpy.math.complex_numbers import real_only

__all__ = ["bartlett", "blackman", "hamming", "hanning", "i0", "kaiser"]


def i0(x: Any) -> GPUArray:
    """The modified Bessel function of the first kind and order zero."""
    from pygpu import special  # here, to keep `import pygpu` quick

    x = real_only(x, "i0")
    return special.i0(x).astype(np.result_type(x.dtype, 1.0), copy=False)


def _window(length: Any, shape: Callable[[GPUArray], GPUArray]) -> GPUArray:
    """A function sampled from -1 to 1."""
    length = float(length)  # an unsigned one would wrap around
    if length <= 1:
        return _core.ones(int(length == 1))
    return shape(arange(1 - length, length, 2) / (length - 1))


def bartlett(M: int) -> GPUArray:
    """The triangular window of M points."""
    return _window(M, lambda x: 1 - abs(x))


def blackman(M: int) -> GPUArray:
    """The Blackman window of M points."""
    return _window(M, lambda x: 0.42 + 0.5 * _core.cos(np.pi * x) + 0.08 * _core.cos(2 * np.pi * x))


def hamming(M: int) -> GPUArray:
    """The Hamming window of M points."""
    return _window(M, lambda x: 0.54 + 0.46 * _core.cos(np.pi * x))


def hanning(M: int) -> GPUArray:
    """The Hann window of M points."""
    return _window(M, lambda x: 0.5 + 0.5 * _core.cos(np.pi * x))


def kaiser(M: int, beta: float) -> GPUArray:
    """The Kaiser window of M points."""
    return _window(M, lambda x: i0(beta * _core.sqrt(1 - x * x)) / i0(float(beta)))
