"""cupyx.linalg: systems with positive definite matrices."""

from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy import scipys as _scipys

invh = _mirrors.mirror(_scipys.invh)
_mirrors.mirror_module(__name__, "pygpu.scipy.linalg", ["cho_solve"])
