"""Test signals and pulses. Each is elementwise in time, and so fuses with the work around it."""

import math
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_result, as_shape, together
from pygpu._core import GPUArray, as_array

__all__ = ["chirp", "gausspulse", "sawtooth", "square", "unit_impulse"]


def _cycles(t: GPUArray, f0: float, t1: float, f1: float, method: str, vertex_zero: bool) -> Any:
    """The integral of a sweep's frequency, from 0 to each time."""
    if method in ("linear", "lin", "li"):
        return t * (f0 + (f1 - f0) / (2 * t1) * t)
    if method in ("quadratic", "quad", "q"):
        third = (f1 - f0) / (3 * t1**2)
        return f0 * t + third * t**3 if vertex_zero else f1 * t + third * ((t1 - t) ** 3 - t1**3)
    if method in ("logarithmic", "log", "lo"):
        if f0 * f1 <= 0:
            raise ValueError(f"a logarithmic sweep cannot reach 0, as one from {f0} to {f1} does")
        growth = math.log(f1 / f0) / t1
        return f0 / growth * _core.expm1(growth * t) if growth else f0 * t
    if method in ("hyperbolic", "hyp"):
        if not (f0 and f1):
            raise ValueError(f"neither end of a hyperbolic sweep may be 0, as of {f0} and {f1}")
        slope = (f0 - f1) / (f1 * t1)
        return f0 / slope * _core.log(abs(1 + slope * t)) if slope else f0 * t
    raise ValueError(
        f"method must be 'linear', 'quadratic', 'logarithmic' or 'hyperbolic', not {method!r}"
    )


def chirp(
    t: Any, f0: Any, t1: Any, f1: Any, method: str = "linear", phi: Any = 0,
    vertex_zero: bool = True, *, complex: bool = False,
) -> GPUArray:  # fmt: skip
    """A cosine whose frequency sweeps from f0 at time 0 to f1 at t1, with phase phi in degrees."""
    times = as_array(t).astype(np.float64, copy=False)
    cycles = _cycles(times, float(f0), float(t1), float(f1), method, vertex_zero)
    phase = math.tau * cycles + _core.deg2rad(as_array(phi, times.device).astype(np.float64))
    return _core.exp(1j * phase) if complex else _core.cos(phase)


def _within_period(t: Any, share: Any) -> tuple[GPUArray, GPUArray]:
    """Each time within its period, and the share of that which the wave's first part takes."""
    times, shares = together(t, share)
    dtype = times.dtype if times.dtype.kind == "f" else np.float64
    return times.astype(dtype, copy=False) % math.tau, shares.astype(dtype, copy=False)


def square(t: Any, duty: Any = 0.5) -> GPUArray:
    """1 for the share `duty` of each period of 2 pi, and then -1. NaN for a duty beyond 0 to 1."""
    angle, duty = _within_period(t, duty)
    wave = 2 * (angle < duty * math.tau).astype(angle.dtype) - 1
    return as_result(_core.where((duty < 0) | (duty > 1), math.nan, wave))


def sawtooth(t: Any, width: Any = 1.0) -> GPUArray:
    """Rises from -1 to 1 for the share `width` of each period of 2 pi, and then falls back."""
    angle, width = _within_period(t, width)
    rise, fall = angle / (math.pi * width) - 1, (width + 1 - angle / math.pi) / (1 - width)
    wave = _core.where(angle < width * math.tau, rise, fall)
    return as_result(_core.where((width < 0) | (width > 1), math.nan, wave))


def gausspulse(
    t: Any, fc: float = 1000, bw: float = 0.5, bwr: float = -6, tpr: float = -60,
    retquad: bool = False, retenv: bool = False,
) -> Any:  # fmt: skip
    """A cosine of frequency fc under a Gaussian, whose spectrum is bw * fc wide at bwr decibels.

    With retquad the sine follows, and with retenv the Gaussian. For t='cutoff' it gives the time at
    which the pulse has fallen to tpr decibels.
    """
    fc, bw, bwr = float(fc), float(bw), float(bwr)
    if fc < 0 or bw <= 0 or bwr >= 0:
        raise ValueError(f"a pulse needs fc >= 0, bw > 0 and bwr < 0, not {fc}, {bw} and {bwr}")
    nepers = math.log(10) / 20  # in a decibel
    decay = (math.pi * fc * bw) ** 2 / (-4 * bwr * nepers)
    if isinstance(t, str):
        if t != "cutoff" or tpr >= 0:
            raise ValueError(f"pass times, or 'cutoff' and a negative tpr, not {t!r} and {tpr}")
        return np.sqrt(np.divide(-tpr * nepers, decay))
    t = as_array(t).astype(np.float64, copy=False)
    envelope, phase = _core.exp(-decay * t * t), math.tau * fc * t
    results = [envelope * _core.cos(phase)]
    if retquad:
        results.append(envelope * _core.sin(phase))
    if retenv:
        results.append(envelope)
    return tuple(results) if retquad or retenv else results[0]


def unit_impulse(shape: Any, idx: Any = None, dtype: Any = float) -> GPUArray:
    """Zeros, but for a 1 at an index: by default the first, and for 'mid' the middle."""
    impulse = _core.zeros(as_shape(shape), dtype)
    if isinstance(idx, str) and idx == "mid":
        idx = tuple(extent // 2 for extent in impulse.shape)
    elif idx is None or not np.ndim(idx):
        idx = (0 if idx is None else idx,) * impulse.ndim
    impulse[idx] = 1
    return impulse
