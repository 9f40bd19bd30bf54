"""cupyx.scipy.sparse."""

from pygpu._peers.cupy import functions as _functions
from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy.scipys import dia_matrix
from pygpu.scipy.sparse._base import Sparse as _Sparse

_functions.device_types.append(_Sparse)
_mirrors.mirror_module(__name__, "pygpu.scipy.sparse")
