"""cupyx.scipy.sparse."""

from pygpu._peers.cupy import array_modules as _array_modules
from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy import scipys as _scipys
from pygpu._peers.cupy.scipys import dia_matrix
from pygpu.scipy.sparse._base import Sparse as _Sparse

_array_modules.device_types.append(_Sparse)
for _mirror in _scipys.mirrors_under(_Sparse):
    _mirror.__iter__ = _scipys.sparse_rows
_mirrors.mirror_module(__name__, "pygpu.scipy.sparse")
