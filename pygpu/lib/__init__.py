"""The parts of numpy.lib that apply to device arrays.

The private files hold top-level functions of NumPy's: files, polynomials and windows.
"""

from numpy.lib import NumpyVersion, array_utils

from pygpu.lib import scimath, stride_tricks

_scimath_impl = scimath  # the module that older NumPy names when it passes on a call to np.emath

__all__ = ["NumpyVersion", "array_utils", "scimath", "stride_tricks"]
