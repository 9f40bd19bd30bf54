"""PyCUDA's pycuda.reduction."""

from typing import Any

import numpy as np

from pygpu._kernels.c_types import VectorArg, dtype_to_ctype
from pygpu._kernels.snippets import ReductionKernel

__all__ = ["ReductionKernel", "get_dot_kernel", "get_minmax_kernel", "get_sum_kernel"]


def get_sum_kernel(dtype_out: Any, dtype_in: Any) -> ReductionKernel:
    """The sum of one array."""
    dtype_out = dtype_in if dtype_out is None else dtype_out
    return ReductionKernel(dtype_out, 0, "a + b", "in[i]", [VectorArg(dtype_in, "in")], "sum")


def get_dot_kernel(dtype_out: Any, dtype_a: Any, dtype_b: Any) -> ReductionKernel:
    """The flat inner product of two arrays."""
    arguments = [VectorArg(dtype_a, "x"), VectorArg(dtype_b, "y")]
    dtype_out = np.result_type(dtype_a, dtype_b) if dtype_out is None else dtype_out
    product = f"{dtype_to_ctype(dtype_out)}(x[i]) * y[i]"
    return ReductionKernel(dtype_out, 0, "a + b", product, arguments, "dot")


def get_minmax_kernel(what: str, dtype: Any) -> ReductionKernel:
    """The "min" or "max" of one array, skipping NaN."""
    if what not in ("min", "max"):
        raise ValueError(f"what must be 'min' or 'max', not {what!r}")
    is_float = np.dtype(dtype).kind == "f"
    low, high = (-np.inf, np.inf) if is_float else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    neutral, wins = (high, "<") if what == "min" else (low, ">")
    return ReductionKernel(dtype, neutral, f"b {wins} a || a != a ? b : a", name=what)
