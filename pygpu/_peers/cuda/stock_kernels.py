"""The ready-made kernels of PyCUDA's elementwise and reduction modules."""

from typing import Any

import numpy as np

from pygpu._kernels.c_types import (
    ScalarArg,
    VectorArg,
    dtype_to_ctype,
    parameter_list,
    parse_arguments,
)
from pygpu._kernels.snippets import Arguments, ElementwiseKernel, Options, ReductionKernel


def get_elwise_module(
    arguments: Arguments,
    operation: str,
    name: str = "kernel",
    keep: bool = False,
    options: Options = None,
    preamble: str = "",
    loop_prep: str = "",
    after_loop: str = "",
) -> Any:
    """A SourceModule whose kernel loops over `operation`. The last parameter must be `n`."""
    from pygpu._peers.cuda.compiler import SourceModule  # which snippets do not need

    declarations = parameter_list(parse_arguments(arguments))
    source = f"""#include "{ElementwiseKernel._header}"
        {preamble}
        extern "C" __global__ void {name}({declarations}) {{
            unsigned tid = threadIdx.x, cta_start = blockIdx.x * blockDim.x;
            unsigned total_threads = gridDim.x * blockDim.x;
            {loop_prep}
            ;for (size_t i = cta_start + tid; i < n; i += total_threads) {{
                {operation}
            ;}}
            {after_loop}
        ;}}"""
    return SourceModule(source, options=options, keep=keep, no_extern_c=True)


def get_elwise_kernel(
    arguments: Arguments,
    operation: str,
    name: str = "kernel",
    keep: bool = False,
    options: Options = None,
    **code: str,
) -> Any:
    """A prepared driver.Function, which takes the number of elements after its own arguments."""
    parameters = [*parse_arguments(arguments), *parse_arguments("size_t n")]
    module = get_elwise_module(parameters, operation, name, keep, options, **code)
    return module.get_function(name).prepare("".join(each.struct_char for each in parameters))


def get_axpbyz_kernel(dtype_x: Any, dtype_y: Any, dtype_z: Any) -> Any:
    """z = a * x + b * y, called with a, x, b, y, z and the size."""
    x, y, z = map(dtype_to_ctype, (dtype_x, dtype_y, dtype_z))
    arguments = f"{x} a, {x} *x, {y} b, {y} *y, {z} *z"
    return get_elwise_kernel(arguments, "z[i] = a * x[i] + b * y[i]", "axpbyz")


def get_axpbz_kernel(dtype_x: Any, dtype_z: Any) -> Any:
    """z = a * x + b, called with a, x, b, z and the size."""
    x, z = map(dtype_to_ctype, (dtype_x, dtype_z))
    return get_elwise_kernel(f"{z} a, {x} *x, {z} b, {z} *z", "z[i] = a * x[i] + b", "axpb")


def get_copy_kernel(dtype_dest: Any, dtype_src: Any) -> Any:
    """dest = src, called with dest, src and the size."""
    arguments = [VectorArg(dtype_dest, "dest"), VectorArg(dtype_src, "src")]
    return get_elwise_kernel(arguments, "dest[i] = src[i]", "copy")


def get_fill_kernel(dtype: Any) -> Any:
    """z = a, called with a, z and the size."""
    return get_elwise_kernel([ScalarArg(dtype, "a"), VectorArg(dtype, "z")], "z[i] = a", "fill")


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
