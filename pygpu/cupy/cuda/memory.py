"""cupy.cuda.memory."""

from pygpu._base.errors import OutOfMemoryError
from pygpu.cupy.cuda import (
    BaseMemory, CFunctionAllocator, Memory, MemoryAsyncPool, MemoryPointer, MemoryPool,
    PythonFunctionAllocator, UnownedMemory, alloc, get_allocator, malloc_async, malloc_managed,
    set_allocator, using_allocator,
)  # fmt: skip
from pygpu._peers.cupy.mirrors import finish as _finish

_finish(__name__)
