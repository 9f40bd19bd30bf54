"""cupy.cuda.nvrtc: its error and its version."""

from pygpu import _core
from pygpu._base.errors import CompileError as NVRTCError
from pygpu._peers.cupy.mirrors import finish as _finish


def getVersion() -> tuple[int, int]:
    """Such as (13, 0)."""
    return divmod(_core.nvrtc_version(), 100)


_finish(__name__)
