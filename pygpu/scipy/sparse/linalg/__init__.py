"""scipy.sparse.linalg on the device: operators, solvers and a few eigenvalues."""

from pygpu.scipy._support import finish as _finish
from pygpu.scipy.sparse._triangular import spsolve_triangular as spsolve_triangular
from pygpu.scipy.sparse.linalg._direct import *
from pygpu.scipy.sparse.linalg._eigenvalues import *
from pygpu.scipy.sparse.linalg._least_squares import *
from pygpu.scipy.sparse.linalg._lobpcg import *
from pygpu.scipy.sparse.linalg._norm import *
from pygpu.scipy.sparse.linalg._operators import *
from pygpu.scipy.sparse.linalg._powers import *
from pygpu.scipy.sparse.linalg._systems import *

_finish(__name__)
