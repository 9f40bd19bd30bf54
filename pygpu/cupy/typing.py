"""cupy.typing."""

from typing import Any as _Any
from typing import TypeVar as _TypeVar

import numpy as _np
from numpy.typing import ArrayLike, DTypeLike, NBitBase

from pygpu._peers.cupy.arrays import ndarray as _ndarray
from pygpu._peers.cupy.mirrors import finish as _finish

_Scalar = _TypeVar("_Scalar", bound=_np.generic)
NDArray = _ndarray[_Any, _np.dtype[_Scalar]]  # type: ignore[type-arg]
_finish(__name__)
