"""scipy.spatial.distance on the device."""

from pygpu.scipy._support import finish as _finish
from pygpu.scipy.spatial._metrics import cdist, pdist, squareform  # noqa: F401

_finish(__name__)
