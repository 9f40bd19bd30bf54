"""Spectra that are estimated from segments of a signal, and the short-time Fourier transform."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._base.arguments import together
from pygpu._base.tables import remembered
from pygpu._core import GPUArray, as_array
from pygpu._numpy.math.complex_numbers import angle
from pygpu._numpy.math.differences import unwrap
from pygpu._numpy.statistics.quantiles import median
from pygpu._numpy.views import broadcast_arrays, broadcast_to, moveaxis
from pygpu.fft._arguments import fitted
from pygpu.fft._frequencies import fftfreq, rfftfreq
from pygpu.scipy.signal._analytic import ramp
from pygpu.scipy.signal._segments import (
    Segments,
    inverse_weights,
    overlapped,
    parse_segments,
    parse_window,
    weights,
)  # fmt: skip

__all__ = ["coherence", "csd", "istft", "periodogram", "spectrogram", "stft", "welch"]

_Pairs = tuple[tuple[int, int], ...]

_TRENDS = {False: 0, None: 0, "constant": 1, "c": 1, "linear": 2, "l": 2}  # the terms to remove
_EXTENSIONS: dict[Any, dict[str, Any]] = {
    None: {},
    "zeros": {},
    "constant": {"mode": "edge"},
    "even": {"mode": "reflect"},
    "odd": {"mode": "reflect", "reflect_type": "odd"},
}
_LEAST_COVER = 1e-10  # of a sample by squared windows, for it to be recovered


def _precision(*signals: GPUArray) -> str:
    return "f" if all(x.dtype.char in "?bBhHefF" for x in signals) else "d"


def _density_rate(scaling: Any, fs: Any, density: str) -> float | None:
    if scaling not in (density, "spectrum"):
        raise ValueError(f"scaling must be {density!r} or 'spectrum', not {scaling!r}")
    return float(fs) if scaling == density else None


def _trend_terms(detrend: Any) -> int:
    if detrend not in _TRENDS:
        raise ValueError(
            f"detrend must be 'constant', 'linear', False or a function, not {detrend!r}"
        )
    return _TRENDS[detrend]


def _moved(x: GPUArray, source: int, destination: int) -> GPUArray:
    return x if source == destination else moveaxis(x, source, destination)


def _at_each(values: GPUArray, segments: GPUArray) -> GPUArray:
    """A value for each segment, at each of its samples. A gather makes the transform's kernel load
    the values. Broadcasting would make theirs store every segment."""
    offsets = _core.iota(segments.shape, (*values.strides, 0), 0, values.device)
    return _core.gather(values, offsets)


def _transformed(
    x: GPUArray, segments: Segments, detrend: Any, window: GPUArray, is_half: bool
) -> GPUArray:
    """The spectrum of each segment."""
    parts, real = segments.of(x), window.dtype.char
    if callable(detrend):
        parts = as_array(detrend(parts), x.device)
    elif terms := _trend_terms(detrend):
        means = parts.mean(-1, real.upper() if x.dtype.kind == "c" else real)
        if terms == 2:
            slope = ramp(segments.length, real, x.device)
            rises = (parts * slope).sum(-1)
            parts = parts - _at_each(means, parts) - slope * _at_each(rises, parts)
        else:
            parts = parts - _at_each(means, parts)
    parts = (parts * window).astype(real.upper() if parts.dtype.kind == "c" else real, copy=False)
    return (_core.rfft if is_half else _core.fft)(parts, segments.points, overwrite_x=True)


def _power(z: GPUArray) -> GPUArray:
    return z.real * z.real + z.imag * z.imag


@remembered
def _multiplicities(points: int, dtype: str, device: Any) -> GPUArray:
    """For how many frequencies each of half a spectrum stands."""
    k = _core.iota(points // 2 + 1, 1, 0, device)
    return _core.where((k == 0) | (2 * k == points), 1, 2).astype(dtype)


def _folded(powers: GPUArray, segments: Segments) -> GPUArray:
    """Half a spectrum, with the power of the negative frequencies added. A whole one as it is."""
    if powers.shape[-1] == segments.points:
        return powers
    return powers * _multiplicities(segments.points, powers.dtype.char.lower(), powers.device)


def _frequencies(segments: Segments, fs: Any, is_half: bool, device: Any) -> GPUArray:
    return (rfftfreq if is_half else fftfreq)(segments.points, 1 / float(fs), device)


def _median_of_powers(values: GPUArray) -> GPUArray:
    """Over segments. It is divided by the median that powers of mean one are expected to have."""
    if values.dtype.kind == "c":
        parts = _median_of_powers(values.real), _median_of_powers(values.imag)
        return _core.make_complex(*parts, values.dtype)
    odd = (values.shape[-2] - 1) | 1  # the count of segments, rounded down to an odd number
    return median(values, -2) / float(np.sum(1 / np.arange((odd + 1) // 2, odd + 1)))


def _means_in_one_pass(
    signals: list[GPUArray], pairs: _Pairs, segments: Segments, window: GPUArray, centres: bool,
    is_half: bool,
) -> list[GPUArray] | None:  # fmt: skip
    """_averages by a kernel that stores no segment's spectrum, if it takes this length."""
    if len(signals) == 2:
        dtype = np.promote_types(signals[0].dtype, signals[1].dtype)
        signals = list(broadcast_arrays(*(x.astype(dtype, copy=False) for x in signals)))
    shares = _core.average_spectra(
        window, segments.hop, segments.points, centres, is_half, *signals
    )
    if shares is None:
        return None

    def mean(quantity: int) -> GPUArray:
        return shares[quantity].sum(-2) if shares.shape[-2] > 1 else shares[quantity, ..., 0, :]

    return [
        mean(i) if i == j else _core.make_complex(mean(2), mean(3), window.dtype.char.upper())
        for i, j in pairs
    ]


def _averages(
    signals: list[GPUArray], pairs: _Pairs, segments: Segments, window: GPUArray, detrend: Any,
    is_half: bool, average: str,
) -> list[GPUArray]:  # fmt: skip
    def detrend_each(parts: GPUArray) -> GPUArray:
        return _core.stack([detrend(parts[..., i, :]) for i in range(parts.shape[-2])], -2)

    def averaged(values: GPUArray) -> GPUArray:
        if values.shape[-2] == 1:
            values = values[..., 0, :]
        else:
            values = values.mean(-2) if average == "mean" else _median_of_powers(values)
        return _folded(values, segments)

    method = detrend_each if callable(detrend) else detrend
    spectra = [_transformed(x, segments, method, window, is_half) for x in signals]
    products = [
        _power(spectra[i]) if i == j else _core.conjugate(spectra[i]) * spectra[j] for i, j in pairs
    ]
    del spectra
    return list(map(averaged, products))


def _estimates(
    signals: list[GPUArray], pairs: _Pairs, fs: Any, window: Any, nperseg: Any,
    noverlap: Any, nfft: Any, detrend: Any, is_half: bool, scaling: str, axis: Any, average: str,
) -> tuple[GPUArray, ...]:  # fmt: skip
    """The frequencies, and the cross spectrum of each pair of the numbered signals."""
    axis, device = int(axis), signals[0].device
    signals = [_moved(x, axis, -1) for x in signals]
    lengths = [x.shape[-1] for x in signals]
    shapes = [x.shape[:-1] for x in signals]
    outer = shapes[0] if shapes[0] == shapes[-1] else np.broadcast_shapes(*shapes)
    if 0 in lengths or 0 in outer:
        nothing = _moved(_core.empty((*outer, min(lengths)), device=device), -1, axis)
        return (nothing,) * (1 + len(pairs))
    if average not in ("mean", "median"):
        raise ValueError(f"average must be 'median' or 'mean', not {average!r}")
    segments = parse_segments(*parse_window(window, nperseg, max(lengths)), noverlap, nfft)
    real, rate = _precision(*signals), _density_rate(scaling, fs, "density")
    window = weights(segments.length, segments.window, rate, real, device)
    is_half = is_half and all(x.dtype.kind != "c" for x in signals)
    signals = [fitted(x, x.ndim - 1, max(lengths)) for x in signals]
    results = None
    if average == "mean" and not callable(detrend) and (terms := _trend_terms(detrend)) < 2:
        results = _means_in_one_pass(signals, pairs, segments, window, terms == 1, is_half)
    results = results or _averages(signals, pairs, segments, window, detrend, is_half, average)
    frequencies = _frequencies(segments, fs, is_half, device)
    return frequencies, *(_moved(values, -1, axis) for values in results)


def welch(
    x: Any, fs: Any = 1.0, window: Any = "hann_periodic", nperseg: Any = None, noverlap: Any = None,
    nfft: Any = None, detrend: Any = "constant", return_onesided: bool = True,
    scaling: str = "density", axis: int = -1, average: str = "mean",
) -> tuple[GPUArray, ...]:  # fmt: skip
    """The frequencies, and the power spectrum as an average over overlapping segments."""
    options = fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis, average
    return _estimates([as_array(x)], ((0, 0),), *options)


def csd(
    x: Any, y: Any, fs: Any = 1.0, window: Any = "hann_periodic", nperseg: Any = None,
    noverlap: Any = None, nfft: Any = None, detrend: Any = "constant", return_onesided: bool = True,
    scaling: str = "density", axis: int = -1, average: str = "mean",
) -> tuple[GPUArray, ...]:  # fmt: skip
    """The frequencies, and the cross spectrum as an average of conj(X) * Y over segments."""
    options = fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis, average
    if x is y:
        return _estimates([as_array(x)], ((0, 0),), *options)
    return _estimates(together(x, y), ((0, 1),), *options)


def coherence(
    x: Any, y: Any, fs: Any = 1.0, window: Any = "hann_periodic", nperseg: Any = None,
    noverlap: Any = None, nfft: Any = None, detrend: Any = "constant", axis: int = -1,
) -> tuple[GPUArray, GPUArray]:  # fmt: skip
    """The frequencies, and the squared cross spectrum over the two power spectra."""
    options = fs, window, nperseg, noverlap, nfft, detrend, True, "density", axis, "mean"
    frequencies, xx, yy, xy = _estimates(together(x, y), ((0, 0), (1, 1), (0, 1)), *options)
    magnitude = abs(xy)
    return frequencies, (magnitude / xx) * (magnitude / yy)


def periodogram(
    x: Any, fs: Any = 1.0, window: Any = "boxcar", nfft: Any = None, detrend: Any = "constant",
    return_onesided: bool = True, scaling: str = "density", axis: int = -1,
) -> tuple[GPUArray, ...]:  # fmt: skip
    """The frequencies, and the power spectrum of the whole signal."""
    x = as_array(x)
    length = x.shape[axis] if nfft is None else min(int(nfft), x.shape[axis])
    x = fitted(x, axis % x.ndim, max(length, 0))
    window = "boxcar" if window is None else window
    return welch(x, fs, window, length, 0, nfft, detrend, return_onesided, scaling, axis)


def _short_time(
    x: GPUArray, fs: Any, segments: Segments, detrend: Any, is_half: bool, rate: float | None,
    axis: int, centre: float,
) -> tuple[GPUArray, GPUArray, GPUArray]:  # fmt: skip
    """The frequencies, times and spectra of signals that came from `axis`."""
    if is_half and x.dtype.kind == "c":
        warnings.warn("Input data is complex, switching to return_onesided=False", stacklevel=3)
        is_half = False
    if callable(detrend) and axis != -1:
        given = detrend

        def detrend(parts: GPUArray) -> GPUArray:
            return moveaxis(given(moveaxis(parts, -1, axis)), axis, -1)

    window = weights(segments.length, segments.window, rate, _precision(x), x.device)
    spectra = _transformed(x, segments, detrend, window, is_half)
    times = (_core.iota(spectra.shape[-2], segments.hop, 0, x.device) + centre) / float(fs)
    return _frequencies(segments, fs, is_half, x.device), times, spectra


def _nothing(x: GPUArray) -> tuple[GPUArray, GPUArray, GPUArray]:
    empty = _core.empty(x.shape, device=x.device)
    return empty, empty, empty


def spectrogram(
    x: Any, fs: Any = 1.0, window: Any = ("tukey_periodic", 0.25), nperseg: Any = None,
    noverlap: Any = None, nfft: Any = None, detrend: Any = "constant", return_onesided: bool = True,
    scaling: str = "density", axis: int = -1, mode: str = "psd",
) -> tuple[GPUArray, GPUArray, GPUArray]:  # fmt: skip
    """The frequencies, the times of the segments, and a spectrum for each along the last axis."""
    modes = "psd", "complex", "magnitude", "angle", "phase"
    if mode not in modes:
        raise ValueError(f"unknown value for mode {mode!r}, must be one of {modes}")
    x, axis = as_array(x), int(axis)
    if not x.size:
        return _nothing(x)
    window, length = parse_window(window, nperseg, x.shape[axis])
    segments = parse_segments(window, length, length // 8 if noverlap is None else noverlap, nfft)
    rate = _density_rate(scaling, fs, "density")
    frequencies, times, values = _short_time(
        _moved(x, axis, -1), fs, segments, detrend, return_onesided, rate, axis, length / 2
    )
    if mode == "psd":
        values = _folded(_power(values), segments)
    elif mode == "magnitude":
        values = abs(values)
    elif mode != "complex":
        values = angle(values) if mode == "angle" else unwrap(angle(values))
    return frequencies, times, moveaxis(values, -1, axis % x.ndim)


def stft(
    x: Any, fs: Any = 1.0, window: Any = "hann_periodic", nperseg: Any = 256, noverlap: Any = None,
    nfft: Any = None, detrend: Any = False, return_onesided: bool = True, boundary: Any = "zeros",
    padded: bool = True, axis: int = -1, scaling: str = "spectrum",
) -> tuple[GPUArray, GPUArray, GPUArray]:  # fmt: skip
    """The frequencies, the times of the segments, and their transforms along the last axis."""
    rate = _density_rate(scaling, fs, "psd")
    if boundary not in _EXTENSIONS:
        raise ValueError(f"unknown boundary option {boundary!r}, must be in {list(_EXTENSIONS)}")
    x, axis = as_array(x), int(axis)
    if not x.size:
        return _nothing(x)
    x = _moved(x, axis, -1)
    window, length = parse_window(window, nperseg, x.shape[-1])
    segments = parse_segments(window, length, noverlap, nfft)
    margin = 0 if boundary is None else length // 2
    extra = (length - x.shape[-1] - 2 * margin) % segments.hop % length if padded else 0
    others = [(0, 0)] * (x.ndim - 1)
    if extension := _EXTENSIONS[boundary]:
        x, margin = _core.pad(x, [*others, (margin, margin)], **extension), 0
    if margin or extra:
        x = _core.pad(x, [*others, (margin, margin + extra)])
    centre = length / 2 if boundary is None else 0
    frequencies, times, values = _short_time(
        x, fs, segments, detrend, return_onesided, rate, axis, centre
    )
    return frequencies, times, moveaxis(values, -1, axis % x.ndim)


def _cover(squares: GPUArray, count: int, hop: int) -> GPUArray:
    return overlapped(broadcast_to(squares, (count, squares.size)), hop)


def _trimmed(rows: GPUArray, samples: int, margin: int) -> GPUArray:
    return rows.reshape(*rows.shape[:-2], math.prod(rows.shape[-2:]))[
        ..., margin : samples - margin
    ]


@remembered
def _is_covered(length: int, window: Any, hop: int, count: int, margin: int, device: Any) -> bool:
    cover = _cover(inverse_weights(length, window, None, "d", device)[1], count, hop)
    return bool((_trimmed(cover, length + (count - 1) * hop, margin) > _LEAST_COVER).all())


def istft(
    Zxx: Any, fs: Any = 1.0, window: Any = "hann_periodic", nperseg: Any = None,
    noverlap: Any = None, nfft: Any = None, input_onesided: bool = True, boundary: Any = True,
    time_axis: int = -1, freq_axis: int = -2, scaling: str = "spectrum",
) -> tuple[GPUArray, GPUArray]:  # fmt: skip
    """The times, and the signal whose stft is nearest to Zxx."""
    spectra, rate = as_array(Zxx), _density_rate(scaling, fs, "psd")
    rank, device = spectra.ndim, spectra.device
    if rank < 2:
        raise ValueError(f"input stft must be at least 2d, but has shape {spectra.shape}")
    time_axis, freq_axis = (normalize_axis_index(int(i), rank) for i in (time_axis, freq_axis))
    if time_axis == freq_axis:
        raise ValueError(f"time and frequency need differing axes, but both are {time_axis}")
    others = [axis for axis in range(rank) if axis not in (time_axis, freq_axis)]
    spectra = spectra.transpose(*others, time_axis, freq_axis)
    count, bins = spectra.shape[-2:]
    points = 2 * (bins - 1) if input_onesided else bins
    window, length = parse_window(window, points if nperseg is None else nperseg, None)
    if nfft is None:
        nfft = points + (input_onesided and length == points + 1)
    segments = parse_segments(window, length, noverlap, nfft)
    hop, margin = segments.hop, length // 2 if boundary else 0
    # More segments than this only repeat the pattern in the middle.
    if not _is_covered(length, window, hop, min(count, 2 * (length // hop + 2)), margin, device):
        warnings.warn(
            "NOLA condition failed, STFT may not be invertible."
            + ("" if boundary else " Possibly due to missing boundary"),
            stacklevel=2,
        )
    real = "f" if spectra.dtype.char in "efF" else "d"
    gains, squares = inverse_weights(length, window, rate, real, device)
    parts = (_core.irfft if input_onesided else _core.ifft)(
        spectra.astype(real.upper(), copy=False), segments.points
    )
    parts = parts[..., :length] * gains
    cover = _cover(squares, count, hop)
    rows = overlapped(parts, hop) / _core.where(cover > _LEAST_COVER, cover, 1)
    x = _trimmed(rows, length + (count - 1) * hop, margin)
    x = _moved(x, rank - 2, time_axis - (freq_axis < time_axis))
    # As in SciPy, the times go with the first axis, whichever that is.
    return _core.iota(len(x), 1, 0, device) / float(fs), x
