"""cupy.cuda.nvtx. It marks nothing, as deferred work does not run where it is called.

pygpu.profile() lists the kernels that a block of a program ran.
"""

from pygpu._peers.cupy.mirrors import finish as _finish

available = False


def Mark(message: str, id_color: int = -1) -> None:
    """Does nothing."""


def RangePush(message: str, id_color: int = -1) -> None:
    """Does nothing."""


def RangePop() -> None:
    """Does nothing."""


def RangeStart(message: str, color: int = 0) -> int:
    """Does nothing."""
    return 0


def RangeEnd(range_id: int) -> None:
    """Does nothing."""


MarkC, RangePushC = Mark, RangePush
_finish(__name__)
