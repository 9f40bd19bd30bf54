"""Weighted sums over a window: correlation, smoothing and derivatives."""

import numbers
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._core import GPUArray, correlate_window, filter_in_passes
from pygpu.scipy._parameters import host_values
from pygpu.scipy.ndimage._arguments import (
    as_image,
    chosen_axes,
    delivered,
    destination,
    dtype_of,
    for_each_axis,
)
from pygpu.scipy.ndimage._windows import (
    Pass,
    box_pass,
    box_passes,
    in_passes,
    one_mode,
    placed,
    planned,
    taps_before,
)

__all__ = [
    "convolve", "convolve1d", "correlate", "correlate1d", "gaussian_filter", "gaussian_filter1d",
    "gaussian_gradient_magnitude", "gaussian_laplace", "generic_gradient_magnitude",
    "generic_laplace", "laplace", "prewitt", "sobel", "uniform_filter", "uniform_filter1d",
]  # fmt: skip

_MOST_FUSED_TAPS = 5  # of a window along one axis
_MOST_CROSSED_AXES = 4  # whose second differences are one window
_SMALL_BYTES = 1 << 20  # of an array whose memory is not worth a launch
_DIFFERENCE, _SECOND_DIFFERENCE = (-1.0, 0.0, 1.0), (1.0, -2.0, 1.0)


def _image_and_target(input: Any, output: Any) -> tuple[GPUArray, Any]:
    image = as_image(input)
    dtype = image.dtype
    return image, destination(output, dtype, image.shape, dtype.kind == "c")


def _operands(
    input: Any, weights: Any, output: Any, cval: Any, is_convolution: bool
) -> tuple[GPUArray, Any, Any]:
    """The image, inexact weights on the side where they were, and the destination."""
    image = as_image(input)
    if not isinstance(weights, GPUArray):
        weights = np.asarray(weights)
    dtype, kind = image.dtype, weights.dtype.kind
    target = destination(output, dtype, image.shape, kind == "c" or dtype.kind == "c")
    if kind == "c":
        if dtype.kind != "c" and np.iscomplexobj(cval):
            raise ValueError(f"cval is the complex {cval}, but the input is real; pass a real one")
        return image, weights if is_convolution else weights.conj(), target
    return image, weights if kind == "f" else weights.astype(np.float64), target


def _correlate(
    input: Any, weights: Any, output: Any, mode: Any, cval: Any, origin: Any, axes: Any, flip: bool
) -> Any:
    image, weights, target = _operands(input, weights, output, cval, flip)
    shape, before = placed(weights.shape, origin, axes, image.ndim, flip, "weights")
    if axes is not None:
        weights = weights.reshape(shape)
    return correlate_window(image, weights, before, target, one_mode(mode), cval, None, flip, True)


def correlate(
    input: Any, weights: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0,
    origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The sum of the elements around each place, each times the conjugate of its weight."""
    return _correlate(input, weights, output, mode, cval, origin, axes, False)


def convolve(
    input: Any, weights: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0,
    origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The sum of the elements around each place, with the weights reversed along each axis."""
    return _correlate(input, weights, output, mode, cval, origin, axes, True)


def _correlate1d(
    input: Any, weights: Any, axis: Any, output: Any, mode: Any, cval: Any, origin: Any, flip: bool
) -> Any:
    image, weights, target = _operands(input, weights, output, cval, flip)
    if weights.ndim != 1 or not weights.size:
        raise RuntimeError(f"no filter weights given: they must be a vector, not {weights.shape}")
    taps, rank = weights.size, image.ndim
    axis = normalize_axis_index(axis, rank)
    # Only a pass adds in SciPy's order, which an integer result shows. It needs to see the weights.
    if dtype_of(target).kind not in "fc" or (
        taps > _MOST_FUSED_TAPS and isinstance(weights, np.ndarray) and weights.dtype.kind != "c"
    ):
        values = host_values(weights)[:: -1 if flip else 1].astype(np.float64).tobytes()
        passes = ((axis, values, taps_before(taps, origin, flip), mode),)
        return filter_in_passes(image, "sum", passes, target, cval)
    shape, before = placed((taps,), origin, axis, rank, flip, "weights")
    return correlate_window(image, weights.reshape(shape), before, target, mode, cval, None, flip)


def correlate1d(
    input: Any, weights: Any, axis: int = -1, output: Any = None, mode: str = "reflect",
    cval: Any = 0.0, origin: int = 0,
) -> Any:  # fmt: skip
    """`correlate` with a vector of weights along one axis."""
    return _correlate1d(input, weights, axis, output, mode, cval, origin, False)


def convolve1d(
    input: Any, weights: Any, axis: int = -1, output: Any = None, mode: str = "reflect",
    cval: Any = 0.0, origin: int = 0,
) -> Any:  # fmt: skip
    """`convolve` with a vector of weights along one axis."""
    return _correlate1d(input, weights, axis, output, mode, cval, origin, True)


def _gaussian_pass(
    axis: int, sigma: Any, order: Any, mode: Any, truncate: Any, radius: Any
) -> Pass:
    sigma = float(sigma) if isinstance(sigma, GPUArray) else sigma
    if radius is None:
        radius = int(truncate * float(sigma) + 0.5)
    if not isinstance(radius, numbers.Integral) or radius < 0:
        raise ValueError(f"radius is {radius!r}; pass a whole number from 0 up")
    if order < 0:
        raise ValueError(f"order is {order}; pass 0 to smooth, or a derivative's order")
    variance, places = sigma * sigma, np.arange(-int(radius), int(radius) + 1)
    weights = np.exp(-0.5 / variance * places**2)
    weights /= weights.sum()
    if order:
        # Each derivative is the bell times a polynomial: after p comes p' - x p / variance.
        powers, polynomial = np.arange(order + 1), np.eye(order + 1)[0]
        for _ in range(order):
            polynomial = np.roll(powers * polynomial, -1) + np.roll(polynomial, 1) * (
                np.float64(-1) / variance
            )
        weights *= np.vander(places.astype(float), order + 1, increasing=True).dot(polynomial)
    return axis, weights[::-1].tobytes(), int(radius), mode


@planned
def _gaussian_pass_along(axis: Any, rank: int, *arguments: Any) -> tuple[Pass]:
    return (_gaussian_pass(normalize_axis_index(axis, rank), *arguments),)


@planned
def _gaussian_passes(
    sigma: Any, order: Any, mode: Any, truncate: Any, radius: Any, axes: Any, rank: int
) -> tuple[Pass, ...]:
    axes = chosen_axes(axes, rank)
    columns = [for_each_axis(each, len(axes)) for each in (sigma, order, mode, radius)]
    return tuple(
        _gaussian_pass(axis, width, degree, rule, truncate, reach)
        for axis, width, degree, rule, reach in zip(axes, *columns, strict=True)
        if width > 1e-15
    )


def gaussian_filter1d(
    input: Any, sigma: Any, axis: int = -1, order: int = 0, output: Any = None,
    mode: str = "reflect", cval: Any = 0.0, truncate: float = 4.0, *, radius: Any = None,
) -> Any:  # fmt: skip
    """Convolves one axis with a Gaussian, or with its derivative of this order."""
    image, target = _image_and_target(input, output)
    passes = _gaussian_pass_along(axis, image.ndim, sigma, order, mode, truncate, radius)
    return filter_in_passes(image, "sum", passes, target, cval)


def gaussian_filter(
    input: Any, sigma: Any, order: Any = 0, output: Any = None, mode: Any = "reflect",
    cval: Any = 0.0, truncate: float = 4.0, *, radius: Any = None, axes: Any = None,
) -> Any:  # fmt: skip
    """Convolves each axis in turn with a Gaussian, or with its derivative of this order."""
    image, target = _image_and_target(input, output)
    passes = _gaussian_passes(sigma, order, mode, truncate, radius, axes, image.ndim)
    return in_passes(image, "sum", passes, target, cval)


def uniform_filter1d(
    input: Any, size: int, axis: int = -1, output: Any = None, mode: str = "reflect",
    cval: Any = 0.0, origin: int = 0,
) -> Any:  # fmt: skip
    """The mean of `size` neighbours along one axis."""
    image, target = _image_and_target(input, output)
    passes = box_pass(size, axis, mode, origin, image.ndim)
    return filter_in_passes(image, "mean", passes, target, cval)


def uniform_filter(
    input: Any, size: Any = 3, output: Any = None, mode: Any = "reflect", cval: Any = 0.0,
    origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The mean over a box, taken along each axis in turn."""
    image, target = _image_and_target(input, output)
    passes = box_passes(size, mode, origin, axes, image.ndim, False)
    return in_passes(image, "mean", passes, target, cval)


def _may_regroup(source: np.dtype[Any], result: np.dtype[Any], cval: Any) -> bool:
    """Whether sums with small whole weights may be taken in other steps than SciPy's.

    Floats then round otherwise. Short integers stay exact, and wrap around to the same value.
    """
    if result.kind in "fc":
        return True
    is_short = source.kind in "biu" and source.itemsize <= 2
    return is_short and result.kind != "b" and result != np.uint64 and cval in range(-255, 256)


@planned
def _edge_plan(
    smoothing: tuple[float, ...], axis: Any, mode: Any, cval: Any, rank: int, *dtypes: Any
) -> np.ndarray | tuple[Pass, ...]:
    """The weights of one window, which fuses with the work around it, or else the passes."""
    axis, modes = normalize_axis_index(axis, rank), for_each_axis(mode, rank)
    factors = [np.array(_DIFFERENCE if i == axis else smoothing) for i in range(rank)]
    passes = [(i, factors[i].tobytes(), 1, modes[i]) for i in range(rank)]
    # A later pass finds the fill beside results, and not beside elements, which only 0 survives.
    is_filled = cval != 0 and any("constant" in str(each) for each in modes)
    if is_filled or not _may_regroup(dtypes[0], dtypes[1], 0):
        passes.insert(0, passes.pop(axis))
    elif rank <= 2 and isinstance(mode, str):
        return np.asarray(reduce(np.multiply.outer, factors))
    return tuple(passes)


def _edges(
    smoothing: tuple[float, ...], input: Any, axis: Any, output: Any, mode: Any, cval: Any
) -> Any:
    image, target = _image_and_target(input, output)
    plan = _edge_plan(smoothing, axis, mode, cval, image.ndim, image.dtype, dtype_of(target))
    if isinstance(plan, tuple):
        return filter_in_passes(image, "sum", plan, target, cval)
    return correlate_window(image, plan, (1,) * plan.ndim, target, mode, cval)


def prewitt(
    input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0
) -> Any:
    """The central difference along one axis, summed over three neighbours along each other."""
    return _edges((1.0, 1.0, 1.0), input, axis, output, mode, cval)


def sobel(
    input: Any, axis: int = -1, output: Any = None, mode: Any = "reflect", cval: Any = 0.0
) -> Any:
    """The central difference along one axis, smoothed by 1, 2, 1 along each other."""
    return _edges((1.0, 2.0, 1.0), input, axis, output, mode, cval)


def _sum_over_axes(
    input: Any, derivative: Callable[..., Any], output: Any, mode: Any, cval: Any, axes: Any,
    is_norm: bool,
) -> Any:  # fmt: skip
    """The sum of derivative(image, axis, output, mode, cval), or the root of their squares'."""
    image, target = _image_and_target(input, output)
    axes, dtype = chosen_axes(axes, image.ndim), dtype_of(target)
    if not axes:
        return delivered(image.copy(), target)
    modes = for_each_axis(mode, len(axes))
    total = _core.empty(image.shape, dtype, device=image.device)
    derivative(image, axes[0], total, modes[0], cval)
    if is_norm:
        total *= total
    for count, (axis, rule) in enumerate(zip(axes[1:], modes[1:], strict=True)):
        if count and total.nbytes > _SMALL_BYTES:
            _core.flush()  # which frees the last term before the next takes its memory
        term = derivative(image, axis, dtype, rule, cval)
        total += term * term if is_norm else term
        del term
    if is_norm:
        total[...] = _core.sqrt(total)
    return delivered(total, target)


def _with_extras(function: Callable[..., Any], arguments: Any, keywords: Any) -> Callable[..., Any]:
    return lambda *usual: function(*usual, *arguments, **keywords or {})


def generic_laplace(
    input: Any, derivative2: Callable[..., Any], output: Any = None, mode: Any = "reflect",
    cval: Any = 0.0, extra_arguments: Any = (), extra_keywords: Any = None, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The sum over the axes of derivative2(input, axis, output, mode, cval), on device arrays."""
    derivative = _with_extras(derivative2, extra_arguments, extra_keywords)
    return _sum_over_axes(input, derivative, output, mode, cval, axes, False)


def generic_gradient_magnitude(
    input: Any, derivative: Callable[..., Any], output: Any = None, mode: Any = "reflect",
    cval: Any = 0.0, extra_arguments: Any = (), extra_keywords: Any = None, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The norm over the axes of derivative(input, axis, output, mode, cval), on device arrays."""
    derivative = _with_extras(derivative, extra_arguments, extra_keywords)
    return _sum_over_axes(input, derivative, output, mode, cval, axes, True)


@planned
def _cross(
    mode: Any, cval: Any, axes: Any, rank: int, *dtypes: Any
) -> tuple[np.ndarray, tuple[int, ...]] | None:
    """The second differences along all these axes as one window, if they can be one."""
    axes = chosen_axes(axes, rank)
    if not (
        isinstance(mode, str)
        and 0 < len(axes) <= _MOST_CROSSED_AXES
        and _may_regroup(dtypes[0], dtypes[1], cval)
    ):
        return None
    centre = tuple(int(axis in axes) for axis in range(rank))
    weights = np.zeros([2 * reach + 1 for reach in centre])
    for axis in axes:
        line: tuple[Any, ...] = (*centre[:axis], slice(None), *centre[axis + 1 :])
        weights[line] += _SECOND_DIFFERENCE
    return weights, centre


def _second_difference(image: GPUArray, axis: int, *arguments: Any) -> Any:
    return correlate1d(image, _SECOND_DIFFERENCE, axis, *arguments)


def laplace(
    input: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *, axes: Any = None
) -> Any:
    """The sum of the second differences along each axis."""
    image, target = _image_and_target(input, output)
    if cross := _cross(mode, cval, axes, image.ndim, image.dtype, dtype_of(target)):
        return correlate_window(image, *cross, target, mode, cval, None, False, True)
    return _sum_over_axes(image, _second_difference, target, mode, cval, axes, False)


def _gaussian_derivative(sigma: Any, order: int, keywords: dict[str, Any]) -> Callable[..., Any]:
    def derivative(image: GPUArray, axis: int, *arguments: Any) -> Any:
        orders = (0,) * axis + (order,) + (0,) * (image.ndim - 1 - axis)
        return gaussian_filter(image, sigma, orders, *arguments, **keywords)

    return derivative


def gaussian_laplace(
    input: Any, sigma: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *,
    axes: Any = None, **kwargs: Any,
) -> Any:  # fmt: skip
    """The sum of a Gaussian's second derivatives. Other keywords go to `gaussian_filter`."""
    image = as_image(input)
    axes = chosen_axes(axes, image.ndim)
    if len(axes) < image.ndim:
        sigmas = dict(zip(axes, for_each_axis(sigma, len(axes)), strict=True))
        sigma = tuple(sigmas.get(axis, 0) for axis in range(image.ndim))
    derivative = _gaussian_derivative(sigma, 2, kwargs)
    return _sum_over_axes(image, derivative, output, mode, cval, axes, False)


def gaussian_gradient_magnitude(
    input: Any, sigma: Any, output: Any = None, mode: Any = "reflect", cval: Any = 0.0, *,
    axes: Any = None, **kwargs: Any,
) -> Any:  # fmt: skip
    """The norm of a Gaussian's first derivatives. Other keywords go to `gaussian_filter`."""
    derivative = _gaussian_derivative(sigma, 1, kwargs)
    return _sum_over_axes(input, derivative, output, mode, cval, axes, True)
