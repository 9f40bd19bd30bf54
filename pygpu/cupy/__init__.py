"""CuPy's names, on pygpu's arrays."""

from pygpu import *
from pygpu._peers.cupy.arrays import ndarray
