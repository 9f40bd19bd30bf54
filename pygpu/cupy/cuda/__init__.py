"""cupy.cuda: devices, streams, events and memory."""

from pygpu._peers.cupy.devices import (
    Device, get_cuda_path, get_device_id, get_nvcc_path, is_available,
)  # fmt: skip
from pygpu._peers.cupy.memory import (
    BaseMemory, Memory, MemoryHook, MemoryPointer, MemoryPool, UnownedMemory, alloc, get_allocator,
    set_allocator, using_allocator,
)  # fmt: skip
from pygpu._peers.cupy.memory import FunctionAllocator as CFunctionAllocator
from pygpu._peers.cupy.mirrors import finish as _finish
from pygpu._peers.cupy.pinned import (
    PinnedMemory, PinnedMemoryPointer, PinnedMemoryPool, alloc_pinned_memory,
    set_pinned_memory_allocator,
)  # fmt: skip
from pygpu._peers.cupy.streams import (
    Event, ExternalStream, Stream, get_current_stream, get_elapsed_time,
)  # fmt: skip
from pygpu._peers.cupy.timing import profile
from pygpu.cupy.cuda.runtime import runtimeGetVersion as get_local_runtime_version

# Programs name these to choose how CuPy allocates. pygpu has one way.
MemoryAsyncPool, PythonFunctionAllocator = MemoryPool, CFunctionAllocator
malloc_async = malloc_managed = alloc
_finish(__name__)
