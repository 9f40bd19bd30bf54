"""scipy.signal on the device: convolution, filters, resampling, spectra, peaks and waveforms."""

import typing as _typing

from pygpu.scipy._support import finish as _finish
from pygpu.scipy.signal import windows as windows
from pygpu.scipy.signal._analytic import *
from pygpu.scipy.signal._chirp_z import *
from pygpu.scipy.signal._convolution import *
from pygpu.scipy.signal._design import *
from pygpu.scipy.signal._peaks import *
from pygpu.scipy.signal._recursive import *
from pygpu.scipy.signal._resampling import *
from pygpu.scipy.signal._smoothing import *
from pygpu.scipy.signal._spectra import *
from pygpu.scipy.signal._waveforms import *

if _typing.TYPE_CHECKING:  # SciPy's designs come from a table

    def __getattr__(name: str) -> _typing.Any: ...


_finish(__name__)
