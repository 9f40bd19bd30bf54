"""PyCUDA's pycuda.tools: default contexts, memoising, memory pools, occupancy and C type names."""

from pygpu._base.naming import publish
from pygpu._kernels.c_types import (
    Argument, ScalarArg, VectorArg, dtype_to_ctype, get_or_register_dtype, parse_c_arg,
    register_dtype,
)  # fmt: skip
from pygpu._peers.cuda.context_helpers import (
    clear_context_caches, context_dependent_memoize, init_cuda_context_fixture,
    make_default_context, mark_cuda_test,
)  # fmt: skip
from pygpu._peers.cuda.contexts import get_default_device
from pygpu._peers.cuda.occupancy import DeviceData, OccupancyRecord
from pygpu._peers.cuda.pools import (
    DeviceMemoryPool, PageLockedAllocator, PageLockedMemoryPool, PooledDeviceAllocation,
    PooledHostAllocation, bitlog2,
)  # fmt: skip
from pygpu._peers.cuda.stock_kernels import get_arg_type

__all__ = [
    "Argument", "DeviceData", "DeviceMemoryPool", "OccupancyRecord", "PageLockedAllocator",
    "PageLockedMemoryPool", "PooledDeviceAllocation", "PooledHostAllocation", "ScalarArg",
    "VectorArg", "bitlog2", "clear_context_caches", "context_dependent_memoize", "dtype_to_ctype",
    "get_arg_type", "get_default_device", "get_or_register_dtype", "init_cuda_context_fixture",
    "make_default_context", "mark_cuda_test", "parse_c_arg", "register_dtype",
]  # fmt: skip

publish(__name__)
