"""Cutting signals into overlapping segments, weighing those by a window, and adding them up again.

Signals run along their last axis. Their segments are a view with one more axis before it.
"""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from pygpu import _core
from pygpu._base.tables import MOST_ELEMENTS, remembered
from pygpu._core import GPUArray, as_array
from pygpu.scipy._support import host_scipy

# Sums of cosines are made on the device, as a periodogram's window is as long as its signal.
_COSINES = {
    "boxcar": (1.0,),
    "hann": (0.5, -0.5),
    "hamming": (0.54, -0.46),
    "blackman": (0.42, -0.5, 0.08),
}


class Segments(NamedTuple):
    window: Any  # a name with any parameters, the bytes of float64 weights, or a device array
    length: int
    hop: int
    points: int  # of each transform

    def count_in(self, samples: int) -> int:
        return (samples - self.length) // self.hop + 1

    def of(self, x: GPUArray) -> GPUArray:
        *outer, stride = x.strides
        shape = *x.shape[:-1], self.count_in(x.shape[-1]), self.length
        return _core.strided(x, shape, (*outer, self.hop * stride, stride))


def parse_window(window: Any, nperseg: Any, samples: int | None) -> tuple[Any, int]:
    """The window as Segments has it, and its length. A named one shrinks to fit the samples."""
    if nperseg is not None and (nperseg := int(nperseg)) < 1:
        raise ValueError(f"nperseg must be a positive integer, not {nperseg}")
    if isinstance(window, str | tuple):
        length = nperseg or 256
        if samples is None or length <= samples:
            return window, length
        warnings.warn(
            f"nperseg = {length} is greater than input length = {samples}, "
            f"using nperseg = {samples}",
            stacklevel=4,
        )
        return window, samples
    if not isinstance(window, GPUArray):
        window = np.asarray(window)
    if window.dtype.kind not in "biuf":
        raise TypeError(f"a window must be a name or real numbers, not of dtype {window.dtype}")
    if window.ndim != 1 or not window.size:
        raise ValueError(f"window must be 1-D and not empty, but has shape {window.shape}")
    if nperseg not in (None, window.size):
        raise ValueError(f"nperseg is {nperseg}, but the window's length is {window.size}")
    if samples is not None and window.size > samples:
        raise ValueError(f"window is longer than input signal: {window.size} against {samples}")
    is_key = isinstance(window, np.ndarray) and window.size <= MOST_ELEMENTS
    return window.astype(float).tobytes() if is_key else window, window.size


def parse_segments(window: Any, length: int, noverlap: Any, nfft: Any) -> Segments:
    points = length if nfft is None else int(nfft)
    if points < length:
        raise ValueError(f"nfft must be greater than or equal to nperseg, {length}, not {points}")
    overlap = length // 2 if noverlap is None else int(noverlap)
    if overlap >= length:
        raise ValueError(f"noverlap must be less than nperseg, {length}, not {overlap}")
    return Segments(window, length, length - overlap, points)


def _window(length: int, window: Any, device: Any) -> GPUArray:
    if isinstance(window, bytes):
        window = np.frombuffer(window)
    elif isinstance(window, str | tuple):
        name, *parameters = (window,) if isinstance(window, str) else window
        # That is get_window's default, and an older SciPy has no such suffix.
        name = name.removesuffix("_periodic") if isinstance(name, str) else name
        if name in _COSINES and not parameters and length > 1:
            angle = _core.iota(length, 1, 0, device) * (2 * math.pi / length)
            terms = (weight * _core.cos(angle * k) for k, weight in enumerate(_COSINES[name]) if k)
            return sum(terms, _core.full(length, _COSINES[name][0], device=device))
        windows = host_scipy("signal.windows", f"the window {window!r}")
        window = windows.get_window((name, *parameters) if parameters else name, length)
    return as_array(window, device).astype(np.float64, copy=False)


def _gain(window: GPUArray, fs: float | None) -> GPUArray:
    """What a transform is divided by: for a density at this sampling rate, or for amplitudes."""
    return abs(window.sum()) if fs is None else _core.sqrt(fs * (window * window).sum())


@remembered
def weights(length: int, window: Any, fs: float | None, dtype: str, device: Any) -> GPUArray:
    """The window over its gain. Scaling first keeps squares within the range of the results."""
    values = _window(length, window, device)
    return (values / _gain(values, fs)).astype(dtype, copy=False)


@remembered
def inverse_weights(
    length: int, window: Any, fs: float | None, dtype: str, device: Any
) -> tuple[GPUArray, GPUArray]:
    """The window times its gain, and its squares."""
    values = _window(length, window, device)
    return (values * _gain(values, fs)).astype(dtype), (values * values).astype(dtype)


def overlapped(segments: GPUArray, hop: int) -> GPUArray:
    """The sum of the segments, each `hop` after the last, as rows of that many samples."""
    *outer, count, length = segments.shape
    *strides, across, along = segments.strides
    layers, device = -(-length // hop), segments.device
    shape = layers, count + layers - 1, hop
    number, place = (_core.iota(shape, steps, 0, device) for steps in ((-1, 1, 0), (hop, 0, 1)))
    steps = *strides, hop * along - across, across, along
    offsets = _core.where(
        (number >= 0) & (number < count) & (place < length),
        _core.iota((*outer, *shape), steps, 0, device),
        _core.NOWHERE,
    )
    terms = _core.gather(segments, offsets)
    del number, place, offsets
    return terms.sum(-3)
