"""PyCUDA's pycuda.elementwise."""

from pygpu._base.naming import publish
from pygpu._kernels.c_types import ScalarArg, VectorArg, dtype_to_ctype
from pygpu._kernels.snippets import ElementwiseKernel
from pygpu._peers.cuda.stock_kernels import (
    get_arange_kernel, get_axpbyz_kernel, get_axpbz_kernel, get_binary_func_kernel,
    get_binary_func_scalar_kernel, get_binary_minmax_kernel, get_binary_op_kernel, get_conj_kernel,
    get_copy_kernel, get_elwise_kernel, get_elwise_kernel_and_types, get_elwise_module,
    get_elwise_range_module, get_fill_kernel, get_fmod_kernel, get_frexp_kernel,
    get_if_positive_kernel, get_imag_kernel, get_ldexp_kernel, get_linear_combination_kernel,
    get_logical_not_kernel, get_modf_kernel, get_pow_array_kernel, get_pow_kernel, get_put_kernel,
    get_rdivide_elwise_kernel, get_real_kernel, get_reverse_kernel, get_scalar_op_kernel,
    get_take_kernel, get_take_put_kernel, get_unary_func_kernel, get_where_kernel,
)  # fmt: skip

__all__ = [
    "ElementwiseKernel", "ScalarArg", "VectorArg", "dtype_to_ctype", "get_arange_kernel",
    "get_axpbyz_kernel", "get_axpbz_kernel", "get_binary_func_kernel",
    "get_binary_func_scalar_kernel", "get_binary_minmax_kernel", "get_binary_op_kernel",
    "get_conj_kernel", "get_copy_kernel", "get_elwise_kernel", "get_elwise_kernel_and_types",
    "get_elwise_module", "get_elwise_range_module", "get_fill_kernel", "get_fmod_kernel",
    "get_frexp_kernel", "get_if_positive_kernel", "get_imag_kernel", "get_ldexp_kernel",
    "get_linear_combination_kernel", "get_logical_not_kernel", "get_modf_kernel",
    "get_pow_array_kernel", "get_pow_kernel", "get_put_kernel", "get_rdivide_elwise_kernel",
    "get_real_kernel", "get_reverse_kernel", "get_scalar_op_kernel", "get_take_kernel",
    "get_take_put_kernel", "get_unary_func_kernel", "get_where_kernel",
]  # fmt: skip

publish(__name__)
