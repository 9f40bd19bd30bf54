"""The part of scipy.spatial that is on the device: distances between all pairs of points."""

from pygpu.scipy._support import finish as _finish
from pygpu.scipy.spatial import distance
from pygpu.scipy.spatial._metrics import distance_matrix

_finish(__name__)
