"""Fourier transforms on the device: numpy.fft, cosines and sines, convolution, and pyfft's Plan.

The module is also a backend for SciPy: ``scipy.fft.set_backend(pygpu.fft)``.
"""

from pygpu._base.naming import publish as _publish
from pygpu._core import (
    fft, fft2, fftn, ifft, ifft2, ifftn, irfft, irfft2, irfftn, rfft, rfft2, rfftn,
)  # fmt: skip
from pygpu._peers.pyfft import Plan
from pygpu.fft._convolution import convolve, correlate, next_fast_len
from pygpu.fft._frequencies import fftfreq, fftshift, ifftshift, rfftfreq
from pygpu.fft._hermitian import hfft, hfft2, hfftn, ihfft, ihfft2, ihfftn
from pygpu.fft._scipy import __ua_domain__, __ua_function__
from pygpu.fft._trigonometric import dct, dctn, dst, dstn, idct, idctn, idst, idstn

__all__ = [
    "Plan", "convolve", "correlate", "dct", "dctn", "dst", "dstn", "fft", "fft2", "fftfreq", "fftn",
    "fftshift", "hfft", "hfft2", "hfftn", "idct", "idctn", "idst", "idstn", "ifft", "ifft2",
    "ifftn", "ifftshift", "ihfft", "ihfft2", "ihfftn", "irfft", "irfft2", "irfftn", "next_fast_len",
    "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip
_publish(__name__)
