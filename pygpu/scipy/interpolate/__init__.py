"""scipy.interpolate on the device: regular grids, lines and splines."""

from pygpu.scipy._support import finish as _finish
from pygpu.scipy.interpolate._cubic import *
from pygpu.scipy.interpolate._grids import *
from pygpu.scipy.interpolate._lines import *
from pygpu.scipy.interpolate._piecewise import *
from pygpu.scipy.interpolate._splines import *

_finish(__name__)
