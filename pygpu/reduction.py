"""PyCUDA's pycuda.reduction."""

from pygpu._base.naming import publish
from pygpu._kernels.c_types import dtype_to_ctype
from pygpu._kernels.snippets import ReductionKernel
from pygpu._peers.cuda.stock_reductions import (
    get_all_kernel,
    get_any_kernel,
    get_dot_kernel,
    get_minmax_kernel,
    get_minmax_neutral,
    get_subset_dot_kernel,
    get_subset_minmax_kernel,
    get_subset_sum_kernel,
    get_sum_kernel,
)  # fmt: skip

__all__ = [
    "ReductionKernel", "dtype_to_ctype", "get_all_kernel", "get_any_kernel", "get_dot_kernel",
    "get_minmax_kernel", "get_minmax_neutral", "get_subset_dot_kernel", "get_subset_minmax_kernel",
    "get_subset_sum_kernel", "get_sum_kernel",
]  # fmt: skip

publish(__name__)
