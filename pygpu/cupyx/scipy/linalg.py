"""cupyx.scipy.linalg."""

from functools import partial as _partial

from pygpu._numpy.math.products import kron as _kron
from pygpu._peers.cupy import mirrors as _mirrors
from pygpu.scipy import linalg as _linalg

# CuPy does not wait for the device to check the numbers unless it is asked to.
solve_triangular = _mirrors.function_mirror(
    _linalg.solve_triangular,
    adapter=_partial(_linalg.solve_triangular, check_finite=False),
    positional=-1,
)
kron = _mirrors.mirror(_kron)
_mirrors.mirror_module(__name__, "pygpu.scipy.linalg")
