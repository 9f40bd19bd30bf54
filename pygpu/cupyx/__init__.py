"""CuPy's extensions to NumPy: `import pygpu.cupyx as cupyx`."""

from pygpu._peers.cupy import functions as _functions
from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy.arrays import ndarray as _ndarray
from pygpu._peers.cupy.error_modes import errstate, geterr, seterr
from pygpu._peers.cupy.pinned import (
    empty_like_pinned, empty_pinned, zeros_like_pinned, zeros_pinned,
)  # fmt: skip

scatter_add, scatter_max, scatter_min = (
    _mirrors.function_mirror(each)
    for each in (_ndarray.scatter_add, _ndarray.scatter_max, _ndarray.scatter_min)
)
rsqrt = _mirrors.mirror(_functions.rsqrt)
_mirrors.finish(__name__)
