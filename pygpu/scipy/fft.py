"""scipy.fft on the device: the transforms of pygpu.fft, with SciPy's arguments and dtypes."""

import operator
import threading
from collections.abc import Iterator as _Iterator
from contextlib import contextmanager as _contextmanager
from functools import lru_cache as _lru_cache
from typing import Any as _Any

from pygpu._core import GPUArray as _GPUArray
from pygpu.fft import _frequencies, _scipy
from pygpu.fft._frequencies import fftshift, ifftshift  # noqa: F401
from pygpu.fft._trigonometric import dct, dctn, dst, dstn, idct, idctn, idst, idstn  # noqa: F401
from pygpu.scipy._support import finish as _finish

_thread = threading.local()


def _family(kind: str) -> list[_scipy.Transform]:
    return [_scipy.FOURIER[kind + suffix] for suffix in ("", "2", "n")]


fft, fft2, fftn = _family("fft")
ifft, ifft2, ifftn = _family("ifft")
rfft, rfft2, rfftn = _family("rfft")
irfft, irfft2, irfftn = _family("irfft")
hfft, hfft2, hfftn = _family("hfft")
ihfft, ihfft2, ihfftn = _family("ihfft")


def fftfreq(n: int, d: _Any = 1.0, *, xp: _Any = None, device: _Any = None) -> _GPUArray:
    """The frequency of each element of the fft of n samples that are d apart. xp is ignored."""
    return _frequencies.fftfreq(n, d, device)


def rfftfreq(n: int, d: _Any = 1.0, *, xp: _Any = None, device: _Any = None) -> _GPUArray:
    """The frequency of each element of the rfft of n samples that are d apart. xp is ignored."""
    return _frequencies.rfftfreq(n, d, device)


@_lru_cache(maxsize=256)
def _fast_lengths_around(target: int, real: bool) -> tuple[int, int]:
    if target < 0:
        raise ValueError(f"the target length must not be negative, but is {target}")
    if target >= 2**61:
        raise ValueError(f"the target length {target} is too large for a transform")
    odd = {1}
    for prime in (3, 5) if real else (3, 5, 7, 11):
        powers = [prime**k for k in range(target.bit_length() + 1)]
        odd = {n * power for n in odd for power in powers if n * power <= 2 * target}
    below = [n << (target // n).bit_length() - 1 for n in odd if n <= target]
    above = [n << ((target - 1) // n).bit_length() for n in odd]
    return max(below, default=0), min(above, default=0)


def next_fast_len(target: int, real: bool = False) -> int:
    """SciPy's answer: the first length from target on with no prime factor above 11, or 5 if real.

    pygpu.fft.next_fast_len avoids 11, with which a transform does not fuse.
    """
    return _fast_lengths_around(operator.index(target), bool(real))[1]


def prev_fast_len(target: int, real: bool = False) -> int:
    """The last length up to target with no prime factor above 11, or 5 if real."""
    return _fast_lengths_around(operator.index(target), bool(real))[0]


def get_workers() -> int:
    """What set_workers has set for this thread, or 1."""
    return getattr(_thread, "workers", 1)


@_contextmanager
def set_workers(workers: int) -> _Iterator[None]:
    """A context for SciPy's number of host threads, which makes no difference to the device."""
    before, _thread.workers = get_workers(), _scipy.count_workers(workers)
    try:
        yield
    finally:
        _thread.workers = before


_finish(__name__)
