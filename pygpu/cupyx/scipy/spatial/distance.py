"""cupyx.scipy.spatial.distance."""

from pygpu._peers.cupy import mirrors as _mirrors
from pygpu.scipy.spatial._metrics import distance_matrix as _distance_matrix

distance_matrix = _mirrors.mirror(_distance_matrix)
_mirrors.mirror_module(__name__, "pygpu.scipy.spatial.distance")
