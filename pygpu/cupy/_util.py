"""cupy._util, where programs find the warning to filter."""

from pygpu._peers.cupy.decorators import clear_memo, memoize
from pygpu._peers.cupy.mirrors import finish as _finish


class PerformanceWarning(RuntimeWarning):
    """pygpu gives none."""


_finish(__name__)
