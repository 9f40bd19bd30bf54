"""scipy.signal on the device: convolution, filters, resampling, spectra and peaks."""

from pygpu.scipy._support import finish as _finish
from pygpu.scipy.signal import windows as windows
from pygpu.scipy.signal._analytic import *
from pygpu.scipy.signal._convolution import *
from pygpu.scipy.signal._design import *
from pygpu.scipy.signal._peaks import *
from pygpu.scipy.signal._recursive import *
from pygpu.scipy.signal._resampling import *
from pygpu.scipy.signal._smoothing import *
from pygpu.scipy.signal._spectra import *

_finish(__name__)
