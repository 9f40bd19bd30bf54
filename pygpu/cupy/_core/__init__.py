"""cupy._core and cupy._core.core, which programs and the pickles of CuPy's own arrays name."""

import sys as _sys
from collections.abc import Iterable as _Iterable
from typing import Any as _Any

from pygpu._peers.cupy.functions import copyto as _copyto
from pygpu._peers.cupy.mirrors import finish as _finish
from pygpu.cupy import (  # type: ignore[attr-defined]
    ElementwiseKernel, RawKernel, RawModule, ReductionKernel, array, ndarray, ufunc,
)  # fmt: skip

core = _sys.modules[__name__]


def elementwise_copy(src: _Any, dst: ndarray) -> ndarray:
    """Stores an array in another, in that one's dtype."""
    _copyto(dst, src, "unsafe")
    return dst


def set_reduction_accelerators(accelerators: _Iterable[str]) -> None:
    """Does nothing: pygpu's kernels are its own."""


set_elementwise_accelerators = set_routine_accelerators = set_reduction_accelerators
_finish(__name__)
