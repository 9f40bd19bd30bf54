"""cupyx.scipy.signal."""

from pygpu._peers.cupy.mirrors import mirror_module as _mirror_module

_mirror_module(__name__, "pygpu.scipy.signal")
