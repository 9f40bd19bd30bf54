"""Filters by the user's own function: a snippet of C, or a reduction of device arrays."""

import math
import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from pygpu import _core
from pygpu._core import GPUArray, as_array
from pygpu._kernels.snippets import ElementwiseKernel
from pygpu._numpy.views import moveaxis
from pygpu.lib.stride_tricks import sliding_window_view
from pygpu.scipy._parameters import device_values, host_values
from pygpu.scipy.ndimage._arguments import (
    as_real_image,
    delivered,
    destination,
    dtype_of,
)
from pygpu.scipy.ndimage._footprints import MOST_FOOTPRINTS, Footprint, filter_footprint

__all__ = ["generic_filter", "generic_filter1d", "vectorized_filter"]

_MOST_COPIED = 256  # elements of a window; every thread of the GPU needs room for them
_FEW_BYTES = 1 << 19  # that are not worth a launch to save
_MOST_IN_REGISTERS = 32  # a copy of more gains nothing for a function that only reads
_PAD_MODES = {
    "wrap": "wrap", "nearest": "edge", "mirror": "reflect", "reflect": "symmetric",
    "constant": "constant", "grid-wrap": "wrap", "grid-mirror": "symmetric",
    "grid-constant": "constant",
}  # fmt: skip
# For each name of NumPy's, the member in kernels/pg/ranks/reductions.cuh and whether it skips NaN.
_REDUCTIONS = {
    prefix + name: (name, bool(prefix))
    for name in ("sum", "prod", "mean", "std", "var", "min", "max", "median")
    for prefix in ("", "nan")
} | {
    name: (name, False) for name in ("ptp", "any", "all", "count_nonzero")
} | {"amin": ("min", False), "amax": ("max", False)}  # fmt: skip
_WINDOW_EXAMPLE = "double sum = 0; for (int k = 0; k < n; k++) sum += x[k]; return sum / n;"
_LINE_EXAMPLE = "for (long k = 0; k < n; k++) y[k] = x[k + 2] - x[k];"

Extras = tuple[tuple[str, bool], ...]  # the name of each, and whether it is an array


class _FilterKernel(ElementwiseKernel):
    """For each i, `operation` calls pg_function, which has this `head` and the user's body."""

    _header = "pg/ranks/generic.cuh"

    def __init__(self, name: str, arguments: list[Any], operation: str, head: str, body: str):
        self._head = head
        texts = dict.fromkeys(("loop_prep", "after_loop", "preamble"), "")
        texts.update(operation=operation, function=body)
        self._describe(arguments, name, None, "operation", texts)

    def _definitions(self, lanes: bool, ranged: bool, checked: bool) -> str:
        function = f"{self._head} {{{self._source.piece('function')}}}\n"
        return function + super()._definitions(lanes, ranged, checked)


def _parameters(
    source: np.dtype[Any], result: np.dtype[Any], extras: Extras
) -> tuple[list[Any], str, str, str]:
    """The kernel's first parameters, the image's C type, and the extras as declared and passed."""
    from pygpu._kernels.c_types import VectorArg

    image = VectorArg(source, "pg_image").ctype
    declared = [
        f"const double *{name}" if is_array else f"double {name}" for name, is_array in extras
    ]
    own = [
        f"const double *pg_{k}" if is_array else f"double pg_{k}"
        for k, (_, is_array) in enumerate(extras)
    ]
    arguments = [
        VectorArg(result, "pg_out"),
        f"const {image} *pg_image",
        "int pg_rule",
        "double pg_fill",
    ]
    passed = "".join(f", pg_{k}" for k in range(len(extras)))
    return arguments + own, image, "".join(f", {each}" for each in declared), passed


@lru_cache(MOST_FOOTPRINTS)
def _window_kernel(
    function: str,
    source: np.dtype[Any],
    result: np.dtype[Any],
    extras: Extras,
    rank: int,
    count: int,
    most_copied: int,
) -> _FilterKernel:
    if not re.search(r"\breturn\b", function):
        if ";" in function.rstrip("; \n"):
            raise ValueError(f"the function must return its result, as in {_WINDOW_EXAMPLE!r}")
        function = f"return {function}\n;"
    arguments, image, declared, passed = _parameters(source, result, extras)
    window_type = f"pg::Window<{image}, {rank}, {count}>"
    window = f"{window_type}(pg_image, pg_table, {{pg_rule, pg_fill}}, i)"
    x = f"const {window_type} &x"
    if count <= most_copied:
        window, x = f"pg::Copied<{count}>({window})", "double *x"
    return _FilterKernel(
        "generic_filter",
        [*arguments, "const long *pg_table"],
        f"pg_out[i] = pg::cast<{arguments[0].ctype}>(pg_function({window}{passed}))",
        f"constexpr int n = {count};\nPG_DEVICE double pg_function({x}{declared})",
        function,
    )


@lru_cache(MOST_FOOTPRINTS)
def _line_kernel(function: str, source: np.dtype[Any], extras: Extras) -> _FilterKernel:
    arguments, image, declared, passed = _parameters(source, np.dtype(np.float64), extras)
    place = "i, pg_length, pg_step"
    x = f"{{{{pg_image, {place}}}, pg_length, pg_before, {{pg_rule, pg_fill}}}}"
    return _FilterKernel(
        "generic_filter1d",
        [*arguments, "long pg_length", "long pg_step", "long pg_before"],
        f"pg_function({x}, {{pg_out, {place}}}, pg_length{passed})",
        f"PG_DEVICE void pg_function(const pg::ExtendedLine<{image}> &x, "
        f"const pg::Line<double> &y, const long n{declared})",
        function,
    )


@lru_cache(MOST_FOOTPRINTS)
def _window_table(window: Footprint, shape: tuple[int, ...], device: Any) -> GPUArray:
    after = [n - 1 - before for n, before in zip(window.shape, window.before, strict=True)]
    rows = np.vstack([shape, window.before, after, window.offsets]) if shape else np.eye(4, 1)
    strides = np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))], np.int64)
    table = np.concatenate([rows.ravel(), window.offsets @ strides]).astype(np.int64)
    return _core.to_gpu(table, device=device)


def _check_snippet(function: Any, example: str) -> None:
    if not isinstance(function, str):
        raise TypeError(
            f"the function runs on the device, so it must be a string of C such as {example!r}, "
            f"not {function!r}; vectorized_filter takes a function of arrays and an axis"
        )


def _reduction_snippet(function: Any) -> str | None:
    """The C for one of NumPy's plain reductions."""
    name = getattr(function, "__name__", "")
    library = str(getattr(function, "__module__", "")).partition(".")[0]
    if name not in _REDUCTIONS or library not in ("numpy", "pygpu"):
        return None
    member, skips_nan = _REDUCTIONS[name]
    return f"pg::reductions_of<n, {int(skips_nan)}>(x).{member}()"


def _extras(positional: Any, keywords: Any, device: Any) -> tuple[Extras, list[Any]]:
    named = {f"arg{k}": value for k, value in enumerate(positional)} | dict(keywords or {})
    values = [
        device_values(value, np.float64, device).reshape(-1) if np.ndim(value) else float(value)
        for value in named.values()
    ]
    return tuple(zip(named, (type(v) is not float for v in values), strict=True)), values


def generic_filter(
    input: Any,
    function: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: Any = 0,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
    *,
    axes: Any = None,
) -> GPUArray:
    """Evaluates C for each window: an expression, or statements that return a double.

    `function` sees the window's `n` elements in C order as the doubles `x[0]` to `x[n - 1]`. It may
    change them, say to sort them, if there are at most 256. Extra arguments are called `arg0`,
    `arg1` and so on, and extra keywords by their names; each is a double, or an array of them.

        generic_filter(image, "x[n - 1] - gain * x[0]", size=3, extra_keywords={"gain": 2})

    It may instead be one of NumPy's plain reductions, such as `numpy.std` or `numpy.nanmedian`.
    """
    image = as_real_image(input)
    window = filter_footprint(size, footprint, origin, axes, image.ndim)
    target = destination(output, image.dtype, image.shape)
    most_copied = _MOST_COPIED
    if (snippet := _reduction_snippet(function)) and not (extra_arguments or extra_keywords):
        if not window.count:
            raise ValueError("the footprint has no element to reduce; set at least one")
        function, most_copied = snippet, _MOST_IN_REGISTERS
    _check_snippet(function, _WINDOW_EXAMPLE)
    rule = _core.filter_mode(mode)
    extras, values = _extras(extra_arguments, extra_keywords, image.device)
    result = _core.empty_like(image, dtype_of(target), "C")
    if image.size:
        rank = max(image.ndim, 1)
        kernel = _window_kernel(
            function, image.dtype, result.dtype, extras, rank, window.count, most_copied
        )
        table = _window_table(window, image.shape, image.device)
        kernel(result.reshape(-1), image.reshape(-1), rule, float(cval), *values, table)
    return delivered(result, target)


def generic_filter1d(
    input: Any,
    function: str,
    filter_size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: float = 0.0,
    origin: int = 0,
    extra_arguments: Any = (),
    extra_keywords: Any = None,
) -> GPUArray:
    """Runs C statements for each line along an axis, a line to a thread.

    `function` reads the extended line, `x[0]` to `x[n + filter_size - 2]`, and sets the doubles
    `y[0]` to `y[n - 1]`. Extra arguments are as in `generic_filter`.

        generic_filter1d(image, "for (long k = 0; k < n; k++) y[k] = x[k + 2] - x[k];", 3)
    """
    image = as_real_image(input)
    target = destination(output, image.dtype, image.shape)
    if filter_size < 1:
        raise RuntimeError(f"invalid filter size {filter_size}; it must be at least 1")
    axis = normalize_axis_index(axis, image.ndim)
    before = filter_footprint(filter_size, None, origin, None, 1).before[0]
    _check_snippet(function, _LINE_EXAMPLE)
    rule = _core.filter_mode(mode)
    extras, values = _extras(extra_arguments, extra_keywords, image.device)
    if not image.size:
        return delivered(image.copy(), target)
    kernel, length = _line_kernel(function, image.dtype, extras), image.shape[axis]

    def filtered(lines: GPUArray) -> GPUArray:
        doubles = _core.zeros_like(lines, np.float64, "C")
        kernel(
            doubles.reshape(-1), lines.reshape(-1), rule, float(cval), *values, length,
            math.prod(lines.shape[axis + 1 :]), before, range=slice(lines.size // length),
        )  # fmt: skip
        return doubles

    if image.ndim == 1 or 8 * image.size <= max(2 * image.nbytes, _FEW_BYTES):
        return delivered(filtered(image), target)
    # A slab's copy and its doubles take 1.5 times the image's memory, as allocations round up.
    across = max(set(range(image.ndim)) - {axis}, key=image.shape.__getitem__)
    step = max(int(1.5 * image.shape[across] * image.itemsize / (8 + image.itemsize)), 1)
    result = _core.empty_like(image, dtype_of(target), "C")
    for start in range(0, image.shape[across], step):
        slab = (slice(None),) * across + (slice(start, start + step),)
        delivered(filtered(image[slab]), result[slab])
        _core.flush()  # which frees this slab before the next takes its memory
    return delivered(result, target)


def _reduced(
    windows: GPUArray, rows: int, function: Any, axes: tuple[int, ...], mask: np.ndarray | None
) -> GPUArray:
    """Reduces the last `axes`, or the mask's part of them, for this many rows at a time."""
    if not windows.ndim or len(windows) <= rows:
        if mask is None:
            return as_array(function(windows, axis=axes), windows.device)
        return as_array(function(windows[..., mask], axis=-1), windows.device)
    for start in range(0, len(windows), rows):
        part = _reduced(windows[start : start + rows], rows, function, axes, mask)
        if not start:
            result = _core.empty_like(part, order="C", shape=(len(windows), *part.shape[1:]))
        result[start : start + rows] = part
    return result


def _integers(value: Any, count: int, name: str) -> tuple[int, ...]:
    try:
        numbers = tuple(map(operator.index, value if np.iterable(value) else (value,) * count))
    except TypeError:
        raise ValueError(f"{name} takes integers, not {value!r}") from None
    if len(numbers) != count:
        raise ValueError(f"{name} must have one number for each of {count} axes, not {value!r}")
    return numbers


def bordered(image: GPUArray, size: tuple[int, ...], origin: Any, mode: str, cval: Any) -> GPUArray:
    """The image with what windows of this size need around its last axes."""
    origins = _integers(0 if origin is None else origin, len(size), "origin")
    if mode != "valid" and mode not in _PAD_MODES:
        raise ValueError(f"mode {mode!r} is not supported; use one of {('valid', *_PAD_MODES)}")
    if mode == "valid" and any(origins):
        raise ValueError(
            f"mode 'valid' cannot shift its windows by origin {origin}; leave that out"
        )
    is_constant = _PAD_MODES.get(mode) == "constant"
    if cval is not None and not is_constant:
        raise ValueError(f"mode {mode!r} has no use for cval; leave it out, or use mode 'constant'")
    if cval is not None and host_values(cval).dtype.kind not in "iufc":
        raise ValueError(f"cval takes numbers, not {cval!r}")
    if mode == "valid" or not image.size or not size:
        return image
    widths = [(0, 0)] * (image.ndim - len(size))
    widths += [(n // 2 + by, (n - 1) // 2 - by) for n, by in zip(size, origins, strict=True)]
    fill = {} if cval is None else {"constant_values": host_values(cval)}
    # SciPy gives 'grid-mirror' another meaning here than in its other filters.
    return _core.pad(
        image, widths, "reflect" if mode == "grid-mirror" else _PAD_MODES[mode], **fill
    )


def vectorized_filter(
    input: Any,
    function: Callable[..., Any],
    *,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = None,
    origin: Any = None,
    axes: Any = None,
    batch_memory: float = 2**30,
) -> GPUArray:
    """Reduces each window by `function(windows, axis=...)`, which gets device arrays.

    It is called for batches along the first axis, whose windows hold up to `batch_memory` bytes.
    """
    image = as_array(input)
    if not callable(function):
        raise ValueError(f"function is {function!r}; pass a callable such as numpy.mean")
    if (size is None) == (footprint is None):
        raise ValueError("the window needs exactly one of size and footprint")
    if (
        np.ndim(batch_memory)
        or np.asarray(batch_memory).dtype.kind not in "iuf"
        or batch_memory <= 0
    ):
        raise ValueError(f"batch_memory takes a positive number of bytes, not {batch_memory!r}")
    axes = normalize_axis_tuple(range(image.ndim) if axes is None else axes, image.ndim)
    mask = None if footprint is None else host_values(footprint).astype(bool)
    size = _integers(size if mask is None else mask.shape, len(axes), "size")
    if min(size, default=1) < 1:
        raise ValueError(f"the window of shape {size} is empty; each size must be at least 1")
    last = tuple(range(-len(axes), 0))
    extended = bordered(moveaxis(image, axes, last), size, origin, mode, cval)
    if not image.size:
        return image
    windows = sliding_window_view(extended, size, last)
    row_bytes = windows.nbytes // (len(windows) if windows.ndim else 1)
    if batch_memory < row_bytes:
        raise ValueError(
            f"batch_memory is {batch_memory}, but the windows at one index of the first axis take "
            f"{row_bytes} bytes; allow at least that many"
        )
    rows = int(min(batch_memory, windows.nbytes) // row_bytes)
    result = moveaxis(_reduced(windows, rows, function, last, mask), last, axes)
    return result if output is None else delivered(result, output)
