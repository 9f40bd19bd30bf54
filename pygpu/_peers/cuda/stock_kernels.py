"""The getters of PyCUDA's elementwise module, whose kernels programs launch by hand.

Each gives a prepared driver.Function, to be called with the arguments that its docstring lists and
then the number of elements: `f.prepared_call(z._grid, z._block, ..., z.size)`.
"""

from typing import Any, NoReturn

import numpy as np

from pygpu._kernels.c_types import (
    Argument,
    ScalarArg,
    VectorArg,
    dtype_to_ctype,
    parameter_list,
    parse_arguments,
    parse_c_arg,
)
from pygpu._kernels.snippets import Arguments, ElementwiseKernel, Options
from pygpu._kernels.textures import NO_TEXTURES
from pygpu._peers.cuda.context_helpers import context_dependent_memoize as memoized

_OVER_ALL = "for (i = cta_start + tid; i < n; i += total_threads)"
_OVER_RANGE = """for (i = start + long(cta_start + tid) * step;
    step < 0 ? i > stop : i < stop; i += long(total_threads) * step)"""


def get_arg_type(c_arg: str) -> str:
    """The code of one C parameter in the format that Function.prepare takes."""
    return parse_c_arg(c_arg).struct_char


def _module_getter(index_type: str, loop: str) -> Any:
    def get_module(
        arguments: Arguments,
        operation: str,
        name: str = "kernel",
        keep: bool = False,
        options: Options = None,
        preamble: str = "",
        loop_prep: str = "",
        after_loop: str = "",
    ) -> Any:
        """A SourceModule whose kernel loops over `operation`.

        The parameters must include `n`, or for a range `start`, `stop` and `step`.
        """
        from pygpu._peers.cuda.compiler import SourceModule  # which snippets do not need

        source = f"""#include "{ElementwiseKernel._header}"
            {preamble}
            extern "C" __global__ void {name}({parameter_list(parse_arguments(arguments))}) {{
                size_t tid = threadIdx.x, cta_start = size_t(blockIdx.x) * blockDim.x;
                size_t total_threads = size_t(gridDim.x) * blockDim.x;
                {index_type} i;
                {loop_prep}
                ;{loop} {{
                    {operation}
                ;}}
                {after_loop}
            ;}}"""
        return SourceModule(source, options=options, keep=keep, no_extern_c=True)

    return get_module


get_elwise_module = _module_getter("size_t", _OVER_ALL)
get_elwise_range_module = _module_getter("long", _OVER_RANGE)


def get_elwise_kernel_and_types(
    arguments: Arguments,
    operation: str,
    name: str = "kernel",
    keep: bool = False,
    options: Options = None,
    use_range: bool = False,
    **code: str,
) -> tuple[Any, Any, list[Argument]]:
    """A module, its prepared kernel, and all its parameters: these, and then `n` or the range's."""
    bounds = "long start, long stop, long step" if use_range else "size_t n"
    parameters = [*parse_arguments(arguments), *parse_arguments(bounds)]
    get_module = get_elwise_range_module if use_range else get_elwise_module
    module = get_module(parameters, operation, name, keep, options, **code)
    function = module.get_function(name).prepare("".join(each.struct_char for each in parameters))
    return module, function, parameters


def get_elwise_kernel(
    arguments: Arguments,
    operation: str,
    name: str = "kernel",
    keep: bool = False,
    options: Options = None,
    **code: Any,
) -> Any:
    """A prepared driver.Function, which takes the number of elements after its own arguments."""
    return get_elwise_kernel_and_types(arguments, operation, name, keep, options, **code)[1]


def _kernel(name: str, operation: str, /, **dtypes: Any) -> Any:
    """The keywords are the parameters in order. Those that `operation` subscripts are arrays."""
    arguments = [
        (VectorArg if f"{each}[" in operation else ScalarArg)(dtype, each)
        for each, dtype in dtypes.items()
    ]
    return get_elwise_kernel(arguments, operation, f"{name}_kernel")


def _operand(text: str, dtype: Any, dtype_z: Any) -> str:
    """The text in the result's type, or in that of its parts if only the result is complex."""
    result = np.dtype(dtype_z)
    stays_real = result.kind == "c" and np.dtype(dtype).kind != "c"
    return f"({dtype_to_ctype(np.finfo(result).dtype if stays_real else result)})({text})"


def _element(name: str, dtype: Any, dtype_z: Any, is_scalar: bool = False) -> str:
    return _operand(f"{name}[{0 if is_scalar else 'i'}]", dtype, dtype_z)


@memoized
def get_axpbyz_kernel(
    dtype_x: Any, dtype_y: Any, dtype_z: Any, x_is_scalar: bool = False, y_is_scalar: bool = False
) -> Any:
    """z = a * x + b * y, of a, x, b, y and z. A scalar x or y is an array of one element."""
    ax = f"{_operand('a', dtype_x, dtype_z)} * {_element('x', dtype_x, dtype_z, x_is_scalar)}"
    by = f"{_operand('b', dtype_y, dtype_z)} * {_element('y', dtype_y, dtype_z, y_is_scalar)}"
    operation = f"z[i] = {ax} + {by}"
    return _kernel("axpbyz", operation, a=dtype_x, x=dtype_x, b=dtype_y, y=dtype_y, z=dtype_z)


@memoized
def get_axpbz_kernel(dtype_x: Any, dtype_z: Any) -> Any:
    """z = a * x + b, of a, x, b and z."""
    is_complex = np.dtype(dtype_z).kind == "c"
    operation = f"z[i] = a * {_element('x', dtype_x, dtype_z) if is_complex else 'x[i]'} + b"
    return _kernel("axpbz", operation, a=dtype_z, x=dtype_x, b=dtype_z, z=dtype_z)


@memoized
def get_linear_combination_kernel(summand_descriptors: Any, dtype_z: Any) -> tuple[Any, list[Any]]:
    """z = a0 * x0 + a1 * x1 + ..., of a0, x0, a1, x1, ... and z, and an empty list of textures.

    A summand is described by whether its factor is on the device, its dtype, and the array's.
    """
    dtypes: dict[str, Any] = {}
    terms = []
    for k, (is_on_device, dtype_a, dtype_x) in enumerate(summand_descriptors):
        if is_on_device:
            raise NotImplementedError(f"a factor on the device would be a texture. {NO_TEXTURES}")
        dtypes |= {f"a{k}": dtype_a, f"x{k}": dtype_x}
        terms.append(f"a{k} * x{k}[i]")
    return _kernel("combination", f"z[i] = {' + '.join(terms)}", **dtypes, z=dtype_z), []


@memoized
def get_binary_op_kernel(
    dtype_x: Any,
    dtype_y: Any,
    dtype_z: Any,
    operator: str,
    x_is_scalar: bool = False,
    y_is_scalar: bool = False,
) -> Any:
    """z = x `operator` y, of x, y and z. A scalar x or y is an array of one element."""
    common = np.result_type(dtype_x, dtype_y, dtype_z)
    x, y = _element("x", dtype_x, common, x_is_scalar), _element("y", dtype_y, common, y_is_scalar)
    return _kernel("binary_op", f"z[i] = {x} {operator} {y}", x=dtype_x, y=dtype_y, z=dtype_z)


@memoized
def get_scalar_op_kernel(dtype_x: Any, dtype_a: Any, dtype_y: Any, operator: Any = None) -> Any:
    """y = x `operator` a, of x, the number a and y. Older programs leave out `dtype_a`."""
    if operator is None:
        dtype_a, dtype_y, operator = dtype_x, dtype_a, dtype_y
    return _kernel("scalar_op", f"y[i] = x[i] {operator} a", x=dtype_x, a=dtype_a, y=dtype_y)


@memoized
def get_rdivide_elwise_kernel(dtype_x: Any, dtype_z: Any) -> Any:
    """z = y / x, of x, the number y and z."""
    return _kernel("rdivide", "z[i] = y / x[i]", x=dtype_x, y=dtype_z, z=dtype_z)


@memoized
def get_unary_func_kernel(func_name: str, in_dtype: Any, out_dtype: Any = None) -> Any:
    """z = func_name(y), of y and z."""
    out_dtype = in_dtype if out_dtype is None else out_dtype
    return _kernel("unary", f"z[i] = {func_name}(y[i])", y=in_dtype, z=out_dtype)


@memoized
def get_binary_func_kernel(func: str, dtype_x: Any, dtype_y: Any, dtype_z: Any) -> Any:
    """z = func(x, y), of x, y and z."""
    return _kernel("binary", f"z[i] = {func}(x[i], y[i])", x=dtype_x, y=dtype_y, z=dtype_z)


@memoized
def get_binary_func_scalar_kernel(func: str, dtype_x: Any, dtype_y: Any, dtype_z: Any) -> Any:
    """z = func(x, y), of x, the number y and z."""
    return _kernel("binary", f"z[i] = {func}(x[i], y)", x=dtype_x, y=dtype_y, z=dtype_z)


def get_binary_minmax_kernel(
    func: str, dtype_x: Any, dtype_y: Any, dtype_z: Any, use_scalar: bool
) -> Any:
    """z = the "min" or "max" of x and y, skipping NaN, of x, y and z. A scalar y is a number."""
    getter = get_binary_func_scalar_kernel if use_scalar else get_binary_func_kernel
    is_float = np.result_type(dtype_x, dtype_y).kind == "f"
    return getter(f"f{func}" if is_float else func, dtype_x, dtype_y, dtype_z)


@memoized
def get_pow_kernel(dtype: Any) -> Any:
    """z = y ** value, of the number value, y and z."""
    return _kernel("power", "z[i] = pow(y[i], value)", value=dtype, y=dtype, z=dtype)


@memoized
def get_pow_array_kernel(
    dtype_x: Any, dtype_y: Any, dtype_z: Any, is_base_array: bool = True, is_exp_array: bool = True
) -> Any:
    """z = x ** y, of x, y and z. Either x or y may be a number."""
    operation = f"z[i] = pow({'x[i]' if is_base_array else 'x'}, {'y[i]' if is_exp_array else 'y'})"
    return _kernel("power", operation, x=dtype_x, y=dtype_y, z=dtype_z)


@memoized
def get_copy_kernel(dtype_dest: Any, dtype_src: Any) -> Any:
    """dest = src, of dest and src."""
    return _kernel("copy", "dest[i] = src[i]", dest=dtype_dest, src=dtype_src)


@memoized
def get_fill_kernel(dtype: Any) -> Any:
    """z = a, of the number a and z."""
    return _kernel("fill", "z[i] = a", a=dtype, z=dtype)


@memoized
def get_arange_kernel(dtype: Any) -> Any:
    """z[i] = start + i * step, of z, start and step."""
    operation = f"z[i] = start + {_operand('i', np.intp, dtype)} * step"
    return _kernel("arange", operation, z=dtype, start=dtype, step=dtype)


@memoized
def get_reverse_kernel(dtype: Any) -> Any:
    """z = y[::-1], of y and z."""
    return _kernel("reverse", "z[i] = y[n - 1 - i]", y=dtype, z=dtype)


def get_real_kernel(dtype: Any, real_dtype: Any) -> Any:
    """z = y.real, of y and z."""
    return get_unary_func_kernel("real", dtype, real_dtype)


def get_imag_kernel(dtype: Any, real_dtype: Any) -> Any:
    """z = y.imag, of y and z."""
    return get_unary_func_kernel("imag", dtype, real_dtype)


def get_conj_kernel(dtype: Any, conj_dtype: Any = None) -> Any:
    """z = y.conj(), of y and z."""
    return get_unary_func_kernel("conj", dtype, conj_dtype)


@memoized
def get_logical_not_kernel(dtype_x: Any, dtype_out: Any) -> Any:
    """z = not x, of x and z."""
    operation = f"z[i] = x[i] == {_operand('0', dtype_x, dtype_x)}"
    return _kernel("logical_not", operation, x=dtype_x, z=dtype_out)


@memoized
def _choosing_kernel(test: str, crit_dtype: Any, dtype: Any) -> Any:
    operation = f"z[i] = c[i] {test} ? x[i] : y[i]"
    return _kernel("choose", operation, c=crit_dtype, x=dtype, y=dtype, z=dtype)


def get_if_positive_kernel(crit_dtype: Any, dtype: Any) -> Any:
    """z = x where c > 0 and otherwise y, of c, x, y and z."""
    return _choosing_kernel("> 0", crit_dtype, dtype)


def get_where_kernel(crit_dtype: Any, dtype: Any) -> Any:
    """z = x where c is not 0 and otherwise y, of c, x, y and z."""
    return _choosing_kernel("!= 0", crit_dtype, dtype)


@memoized
def _float_kernel(name: str, operation: str) -> Any:
    return _kernel(name, operation, x=np.float32, y=np.float32, z=np.float32)


def get_fmod_kernel() -> Any:
    """z = fmod(x, y), of x, y and z in float32."""
    return _float_kernel("fmod", "z[i] = fmodf(x[i], y[i])")


def get_modf_kernel() -> Any:
    """The whole and the fractional parts of x, of x and those two in float32."""
    return _float_kernel("modf", "z[i] = modff(x[i], &y[i])")


def get_frexp_kernel() -> Any:
    """The significands and the exponents of x, of x and those two in float32."""
    return _float_kernel("frexp", "int power; y[i] = frexpf(x[i], &power); z[i] = power")


def get_ldexp_kernel() -> Any:
    """z = x * 2 ** y, of x, y and z in float32."""
    return _float_kernel("ldexp", "z[i] = ldexpf(x[i], int(y[i]))")


@memoized
def get_put_kernel(dtype: Any, idx_dtype: Any, vec_count: int = 1) -> Any:
    """dest[at] = src for several pairs, of at, each dest and then each src."""
    arrays = {f"{role}{k}": dtype for role in ("dest", "src") for k in range(vec_count)}
    operation = "; ".join(f"dest{k}[at[i]] = src{k}[i]" for k in range(vec_count))
    return _kernel("put", operation, at=idx_dtype, **arrays)


def get_take_kernel(*args: Any, **kwargs: Any) -> NoReturn:
    """Not available, as its caller binds textures."""
    raise NotImplementedError(f"use gpuarray.multi_take or multi_take_put. {NO_TEXTURES}")


get_take_put_kernel = get_take_kernel
