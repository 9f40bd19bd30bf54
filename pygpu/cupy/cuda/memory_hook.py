"""cupy.cuda.memory_hook."""

from pygpu._peers.cupy.memory import MemoryHook
from pygpu._peers.cupy.mirrors import finish as _finish

_finish(__name__)
