"""cupy.linalg. A singular matrix raises LinAlgError, where CuPy gives NaN."""

from pygpu._peers.cupy import functions as _functions
from pygpu._peers.cupy import mirrors as _mirrors

lstsq = _mirrors.mirror(_functions.lstsq)
_mirrors.mirror_module(__name__, "pygpu.linalg")
