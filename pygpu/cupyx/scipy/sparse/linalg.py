"""cupyx.scipy.sparse.linalg."""

from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy import scipys as _scipys
from pygpu.scipy.sparse import linalg as _linalg

LinearOperator = _scipys.operator_mirror(_linalg.LinearOperator)
lsmr = _mirrors.mirror(_scipys.lsmr)
bicgstab, cg, gmres, minres = (
    _mirrors.translating(getattr(_linalg, name), {"tol": "rtol"})
    for name in ("bicgstab", "cg", "gmres", "minres")
)
_mirrors.mirror_module(__name__, "pygpu.scipy.sparse.linalg")
