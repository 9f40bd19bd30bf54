"""PyCUDA's pycuda.elementwise."""

from typing import Any

from pygpu._base.naming import publish
from pygpu._kernels.c_types import ScalarArg, VectorArg, dtype_to_ctype
from pygpu._kernels.snippets import ElementwiseKernel
from pygpu._peers.cuda.stock_kernels import (
    get_axpbyz_kernel, get_axpbz_kernel, get_copy_kernel, get_elwise_kernel, get_elwise_module,
    get_fill_kernel,
)  # fmt: skip

__all__ = [
    "ElementwiseKernel", "ScalarArg", "VectorArg", "dtype_to_ctype", "get_axpbyz_kernel",
    "get_axpbz_kernel", "get_copy_kernel", "get_elwise_kernel", "get_elwise_module",
    "get_fill_kernel",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    advice = "; write it as array operations, which fuse, or as an ElementwiseKernel"
    raise AttributeError(f"pygpu.elementwise has no {name!r}{advice * name.startswith('get_')}")


publish(__name__)
