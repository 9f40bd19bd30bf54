"""cupy._core._scalar, for packages that write the source of kernels."""

from typing import Any as _Any

import numpy as _np

from pygpu._peers.cupy.kernel_parameters import C_TYPES as _C_TYPES
from pygpu._peers.cupy.mirrors import finish as _finish


def get_typename(dtype: _Any) -> str:
    """The name of a dtype in a kernel."""
    return _C_TYPES[_np.dtype(dtype)]


_finish(__name__)
