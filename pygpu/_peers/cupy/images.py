"""The parts of cupyx.scipy.ndimage whose arguments or results are not SciPy's."""

import inspect
import math
import operator
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu._peers.cupy.kernels import ReductionKernel
from pygpu._peers.cupy.raw import RawKernel
from pygpu.scipy import ndimage
from pygpu.scipy.ndimage._arguments import as_real_image, check_mode, delivered, destination
from pygpu.scipy.ndimage._generic import bordered

_BLOCK = 128
# A program's kernel is made a function, which each thread calls for one row of doubles.
_FOR_EACH_ROW = """
extern "C" __global__ void pg_for_each_row(double *x, long n, double *y, long m, long rows) {{
    const long row = blockIdx.x * (long)blockDim.x + threadIdx.x;
    if (row < rows)
        {name}(x + row * n, n, y + row * m{more});
}}
"""


def _is_half(value: Any) -> bool:
    """For an array or a dtype."""
    if isinstance(value, GPUArray):
        return value.dtype.char == "e"
    return isinstance(value, type | str | np.dtype) and np.dtype(value).char == "e"


def taking_halves(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function for float16 too, which SciPy refuses. It is computed in float32."""
    signature = inspect.signature(function)
    names = [*signature.parameters]
    place = names.index("output") if "output" in names else math.inf
    # The other functions' results are of bools, labels, doubles or complex numbers.
    keeps_dtype = "output" in names and not function.__name__.startswith(
        ("binary_", "fourier_", "label", "spline_")
    )

    @wraps(function)
    def wrapper(*args: Any, **keywords: Any) -> Any:
        image = args[0] if args else keywords.get(names[0])
        output = args[int(place)] if len(args) > place else keywords.get("output")
        if not (_is_half(image) or (output is not None and _is_half(output))):
            return function(*args, **keywords)
        given = signature.bind(*args, **keywords).arguments
        if _is_half(image):
            given[names[0]] = given[names[0]].astype(np.float32)
        if not (_is_half(output) or (keeps_dtype and output is None)):
            return function(**given)
        result = function(**given | {"output": np.float32})
        if not isinstance(output, GPUArray):
            return result.astype(np.float16)
        if output.shape != result.shape:
            raise RuntimeError(f"output has shape {output.shape}, but must have {result.shape}")
        return delivered(result, output)

    return wrapper


@lru_cache(64)
def _row_kernel(code: str, name: str, options: tuple[str, ...], more: str) -> RawKernel:
    source = code.replace("__global__", "__device__") + _FOR_EACH_ROW.format(name=name, more=more)
    return RawKernel(source, "pg_for_each_row", options)


def _for_each_row(kernel: RawKernel, rows: GPUArray, length: int | None = None) -> GPUArray:
    """The kernel's number for each line along the last axis, or its line of that length."""
    rows = rows.astype(np.float64, order="C")  # always a copy, which the kernel may sort
    shape, is_line = rows.shape[:-1], length is not None
    result = _core.zeros((*shape, length) if is_line else shape, device=rows.device)
    if result.size:
        count = math.prod(shape)
        launch = _row_kernel(kernel.code, kernel.name, (*kernel.options,), ", m" * is_line)
        launch(
            (-(-count // _BLOCK),), (_BLOCK,), (rows, rows.shape[-1], result, length or 1, count)
        )
    return result


def _border(mode: str, cval: float) -> dict[str, Any]:
    """A filter's arguments as vectorized_filter takes them."""
    check_mode(mode)
    fill = cval if "constant" in mode else None
    return {"mode": "reflect" if mode == "grid-mirror" else mode, "cval": fill}


def generic_filter(
    input: Any, function: Any, size: Any = None, footprint: Any = None, output: Any = None,
    mode: str = "reflect", cval: float = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """Reduces each window's doubles with a ReductionKernel, or with a RawKernel.

    That is declared as `void f(const double *window, int size, double *result)`.
    """
    if not isinstance(function, ReductionKernel | RawKernel):
        others = size, footprint, output, mode, cval, origin
        return ndimage.generic_filter(input, function, *others, axes=axes)

    def reduce(windows: GPUArray, axis: Any) -> Any:
        shape = windows.shape[: -np.size(axis)]
        if isinstance(function, RawKernel):
            return _for_each_row(function, windows.reshape(*shape, -1))
        # The output decides the type of a placeholder that no input has.
        dtype = function.params[-1].dtype or np.float64
        return function(windows, _core.empty(shape, dtype, device=windows.device), axis=axis)

    image = as_real_image(input)
    target = destination(output, image.dtype, image.shape)
    result = ndimage.vectorized_filter(
        image.astype(np.float64), reduce, size=size if footprint is None else None,
        footprint=footprint, origin=origin, axes=axes, **_border(mode, cval),
    )  # fmt: skip
    return delivered(result, target)


def generic_filter1d(
    input: Any, function: Any, filter_size: int, axis: int = -1, output: Any = None,
    mode: str = "reflect", cval: float = 0.0, origin: int = 0,
) -> Any:  # fmt: skip
    """Runs a RawKernel for each extended line along an axis.

    It is declared as `void f(double *in, ptrdiff_t in_length, double *out, ptrdiff_t out_length)`.
    """
    if not isinstance(function, RawKernel):
        others = filter_size, axis, output, mode, cval, origin
        return ndimage.generic_filter1d(input, function, *others)
    image = as_real_image(input)
    target = destination(output, image.dtype, image.shape)
    lines = image.astype(np.float64).swapaxes(axis, -1)
    extended = bordered(lines, (operator.index(filter_size),), origin, **_border(mode, cval))
    return delivered(_for_each_row(function, extended, lines.shape[-1]).swapaxes(axis, -1), target)


def distance_transform_edt(
    image: Any,
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
    *,
    block_params: Any = None,
    float64_distances: bool = True,
) -> Any:
    """The distance of each element from the nearest zero, in float64 or float32."""
    narrow = None
    if return_distances and not float64_distances:
        narrow, distances = distances, None
    result = ndimage.distance_transform_edt(
        image, sampling, return_distances, return_indices, distances, indices
    )
    if float64_distances or not return_distances:
        return result
    found, *rest = result if isinstance(result, tuple) else (result,)
    if narrow is not None:
        narrow[...] = found
        return rest[0] if rest else None
    return (found.astype(np.float32), *rest) if rest else found.astype(np.float32)


def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    """SciPy's, with each coordinate as a 0-d array."""
    centers = ndimage.center_of_mass(input, labels, index)
    rows = _core.as_cupys(_core.asarray(centers, np.float64))
    return tuple(rows) if isinstance(centers, tuple) else [*map(tuple, rows)]
