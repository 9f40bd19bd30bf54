"""cupyx.time, the older home of cupyx.profiler.benchmark."""

from pygpu._peers.cupy.mirrors import finish as _finish
from pygpu.cupyx.profiler import benchmark as repeat

_finish(__name__)
