"""scipy.linalg on the device. Most functions also take stacks of matrices, in the last two axes."""

from numpy.linalg import LinAlgError as LinAlgError

from pygpu.scipy._support import finish as _finish
from pygpu.scipy.linalg._decompositions import *
from pygpu.scipy.linalg._exponential import *
from pygpu.scipy.linalg._factors import *
from pygpu.scipy.linalg._special_matrices import *
from pygpu.scipy.linalg._systems import *

_finish(__name__)
