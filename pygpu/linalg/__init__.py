"""numpy.linalg on the device. Most functions also take stacks of matrices, in the last two axes."""

from numpy.linalg import LinAlgError

from pygpu._base.naming import publish as _publish
from pygpu.linalg import _decompositions, _least_squares, _norms, _products, _systems
from pygpu.linalg._decompositions import *
from pygpu.linalg._least_squares import *
from pygpu.linalg._norms import *
from pygpu.linalg._products import *
from pygpu.linalg._systems import *

__all__ = ["LinAlgError"]
__all__ += _decompositions.__all__
__all__ += _least_squares.__all__
__all__ += _norms.__all__
__all__ += _products.__all__
__all__ += _systems.__all__
_publish(__name__)
