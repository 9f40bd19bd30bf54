"""The z-transform along a spiral, as a convolution with a chirp (Bluestein's algorithm)."""

import math
import operator
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import along
from pygpu._core import GPUArray
from pygpu._numpy.creation import arange
from pygpu._numpy.views import on_axis
from pygpu.fft._convolution import next_fast_len
from pygpu.scipy._parameters import host_values
from pygpu.scipy.signal._lines import as_signal

__all__ = ["CZT", "ZoomFFT", "czt", "czt_points", "zoom_fft"]


def _count(value: Any, name: str) -> int:
    if not np.issubdtype(host_values(value).dtype, np.integer) or value < 1:
        raise ValueError(f"{name} must be a positive integer, not {value!r}")
    return operator.index(value)


def _logarithm(z: Any) -> complex:
    return complex(np.log(complex(z)))


def czt_points(m: int, w: Any = None, a: Any = 1 + 0j) -> GPUArray:
    """The m points a * w ** -k at which czt evaluates the z-transform."""
    m = _count(m, "m")
    step = 1j * math.tau / m if w is None else -_logarithm(w)
    return complex(a) * _core.exp(step * arange(m))


class CZT:
    """A callable for many czts of n points, which keeps the chirp's transform."""

    def __init__(self, n: int, m: int | None = None, w: Any = None, a: Any = 1 + 0j) -> None:
        self.n, self.m = _count(n, "n"), _count(n if m is None else m, "m")
        squares = arange(max(self.n, self.m)) ** 2
        if w is None:  # whole turns are dropped exactly
            w, squares = np.exp(-1j * math.tau / self.m), squares % (2 * self.m)
            log_w = -1j * math.tau / self.m
        else:
            log_w = _logarithm(w)
        self.w, self.a = w, a
        self._prepare(log_w / 2 * squares, _logarithm(a))

    def _prepare(self, log_chirp: GPUArray, log_a: complex) -> None:
        n, m = self.n, self.m
        self._before = _core.exp(log_chirp[:n] - log_a * arange(n))
        self._after = _core.exp(log_chirp[:m])
        both_sides = _core.concatenate([log_chirp[n - 1 : 0 : -1], log_chirp[:m]])
        self._spectrum = _core.fft(_core.exp(-both_sides), next_fast_len(n + m - 1))

    def __call__(self, x: Any, *, axis: int = -1) -> GPUArray:
        """The transform along an axis, in complex128."""
        x, axis = as_signal(x, axis)
        if x.shape[axis] != self.n:
            raise ValueError(f"this transform is defined for length {self.n}, not {x.shape[axis]}")
        before, spectrum, after = (
            on_axis(_core.as_array(each, x.device), axis, x.ndim)
            for each in (self._before, self._spectrum, self._after)
        )
        whole = _core.ifft(_core.fft(x * before, spectrum.size, axis) * spectrum, None, axis)
        return whole[along(axis, slice(self.n - 1, self.n - 1 + self.m))] * after

    def points(self) -> GPUArray:
        """The points at which the z-transform is evaluated."""
        return czt_points(self.m, self.w, self.a)


class ZoomFFT(CZT):
    """A callable for many zoom_ffts of n points."""

    def __init__(
        self, n: int, fn: Any, m: int | None = None, *, fs: float = 2, endpoint: bool = False
    ) -> None:
        self.n, self.m = _count(n, "n"), _count(n if m is None else m, "m")
        band = host_values(fn).ravel().tolist()
        if len(band) not in (1, 2):
            raise ValueError(f"fn must be a scalar or 2-length sequence, not {band}")
        self.f1, self.f2, self.fs = *[0.0, *band][-2:], float(fs)
        log_a = 1j * math.tau * self.f1 / self.fs
        log_w = -1j * math.tau * (self.f2 - self.f1) / (self.fs * (self.m - bool(endpoint)))
        self.w, self.a = np.exp(log_w), np.exp(log_a)
        self._prepare(log_w / 2 * arange(max(self.n, self.m)) ** 2, log_a)


def czt(x: Any, m: int | None = None, w: Any = None, a: Any = 1 + 0j, *, axis: int = -1) -> Any:
    """The z-transform at the m points a * w ** -k. By default that is the fft."""
    x, axis = as_signal(x, axis)
    return CZT(x.shape[axis], m, w, a)(x, axis=axis)


def zoom_fft(
    x: Any, fn: Any, m: int | None = None, *, fs: float = 2, endpoint: bool = False, axis: int = -1
) -> GPUArray:
    """The Fourier transform at m frequencies over the band fn, or from 0 to the number fn."""
    x, axis = as_signal(x, axis)
    return ZoomFFT(x.shape[axis], fn, m, fs=fs, endpoint=endpoint)(x, axis=axis)
