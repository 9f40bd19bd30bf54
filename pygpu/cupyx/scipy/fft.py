"""cupyx.scipy.fft. It is also a backend for SciPy: ``scipy.fft.set_backend(cupyx.scipy.fft)``."""

from pygpu import fft as _fft
from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy import transforms as _transforms
from pygpu._peers.cupy.transforms import get_fft_plan as get_fft_plan
from pygpu._peers.cupy.transforms import next_fast_len as next_fast_len

__ua_domain__ = _fft.__ua_domain__
__ua_function__ = _mirrors.function_mirror(_fft.__ua_function__)
globals().update(_transforms.scipy_transforms())
_mirrors.mirror_module(__name__, "pygpu.scipy.fft", keeping_order=["fftshift", "ifftshift"])
