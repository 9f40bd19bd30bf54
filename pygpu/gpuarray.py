"""PyCUDA's pycuda.gpuarray, whose arrays follow PyCUDA's rules."""

from pygpu._base.naming import publish
from pygpu._kernels.c_types import vec
from pygpu._peers.cuda.arrays import (  # noqa: F401, as programs use the private names
    GPUArray, _compact_strides, _get_common_dtype, _memcpy_discontig, arange, concatenate, empty,
    empty_like, ones, ones_like, reshape, splay, stack, to_gpu, to_gpu_async, transpose, zeros,
    zeros_like,
)  # fmt: skip
from pygpu._peers.cuda.gathering import multi_put, multi_take, multi_take_put, take
from pygpu._peers.cuda.pointwise import (
    if_positive, logical_and, logical_not, logical_or, maximum, minimum, where,
)  # fmt: skip
from pygpu._peers.cuda.reductions import (
    all, any, dot, max, min, subset_dot, subset_max, subset_min, subset_sum, sum,
)  # fmt: skip

__all__ = [
    "GPUArray", "all", "any", "arange", "concatenate", "dot", "empty", "empty_like", "if_positive",
    "logical_and", "logical_not", "logical_or", "max", "maximum", "min", "minimum", "multi_put",
    "multi_take", "multi_take_put", "ones", "ones_like", "reshape", "splay", "stack", "subset_dot",
    "subset_max", "subset_min", "subset_sum", "sum", "take", "to_gpu", "to_gpu_async", "transpose",
    "vec", "where", "zeros", "zeros_like",
]  # fmt: skip

publish(__name__)
