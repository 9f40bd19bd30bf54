"""cupy.cuda.profiler."""

from pygpu._core import flush as _flush
from pygpu._peers.cupy.mirrors import finish as _finish

start = stop = _flush
_finish(__name__)
