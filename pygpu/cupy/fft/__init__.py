"""cupy.fft."""

import numpy as _np

from pygpu._peers.cupy.mirrors import mirror_module as _mirror_module

_mirror_module(
    __name__,
    "pygpu.fft",
    _np.fft.__all__,
    keeping_order=[name for name in _np.fft.__all__ if name.endswith(("2", "n", "shift"))],
)
