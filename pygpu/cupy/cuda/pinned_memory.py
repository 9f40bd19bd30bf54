"""cupy.cuda.pinned_memory."""

from pygpu._peers.cupy.pinned import (
    PinnedMemory, PinnedMemoryPointer, PinnedMemoryPool, alloc_pinned_memory,
    set_pinned_memory_allocator,
)  # fmt: skip
from pygpu._peers.cupy.mirrors import finish as _finish

_finish(__name__)
