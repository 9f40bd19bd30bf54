"""cupyx.scipy.fftpack: Fourier transforms under the older interface."""

from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy import transforms as _transforms
from pygpu._peers.cupy.transforms import get_fft_plan as get_fft_plan

globals().update(_transforms.fftpack_transforms())
_mirrors.finish(__name__)
