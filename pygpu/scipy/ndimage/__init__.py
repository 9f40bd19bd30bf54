"""scipy.ndimage on the device: filters, interpolation, morphology and measurements."""

from pygpu.scipy._support import finish as _finish
from pygpu.scipy.ndimage._binary import *
from pygpu.scipy.ndimage._distances import *
from pygpu.scipy.ndimage._extrema import *
from pygpu.scipy.ndimage._fourier import *
from pygpu.scipy.ndimage._generic import *
from pygpu.scipy.ndimage._grey import *
from pygpu.scipy.ndimage._interpolation import *
from pygpu.scipy.ndimage._labels import *
from pygpu.scipy.ndimage._linear import *
from pygpu.scipy.ndimage._measurements import *
from pygpu.scipy.ndimage._ranks import *

_finish(__name__)
