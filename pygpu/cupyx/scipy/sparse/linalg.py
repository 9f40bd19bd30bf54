"""cupyx.scipy.sparse.linalg."""

from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy import solvers as _solvers
from pygpu.scipy.sparse import linalg as _linalg

LinearOperator = _solvers.operator_mirror(_linalg.LinearOperator)
eigsh, lsmr, lsqr = map(_mirrors.mirror, (_solvers.eigsh, _solvers.lsmr, _solvers.lsqr))
bicgstab, cg, cgs, gmres = (
    _mirrors.translating(_solvers.iterative(solver), {"tol": "rtol"})
    for solver in (_linalg.bicgstab, _linalg.cg, _linalg.cgs, _solvers.gmres)
)
lobpcg, minres = (
    _mirrors.mirror(_solvers.iterative(solver)) for solver in (_linalg.lobpcg, _solvers.minres)
)
factorized, spsolve = map(_mirrors.mirror, (_solvers.factorized, _solvers.spsolve))
svds = _mirrors.translating(_linalg.svds, {"a": "A"})
_mirrors.mirror_module(__name__, "pygpu.scipy.sparse.linalg")
