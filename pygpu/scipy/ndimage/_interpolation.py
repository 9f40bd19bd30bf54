"""Spline interpolation: warps, shifts, zooms and rotations, on the extension's sampled loads."""

import math
import operator
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._base.arguments import Shape, as_shape, on_host
from pygpu._core import GPUArray, as_array
from pygpu._numpy.creation import axis_positions
from pygpu.scipy.ndimage._arguments import (
    as_image,
    check_mode,
    delivered,
    destination,
    dtype_of,
    for_each_axis,
)

__all__ = [
    "affine_transform", "geometric_transform", "map_coordinates", "rotate", "shift",
    "spline_filter", "spline_filter1d", "zoom",
]  # fmt: skip


def _check_order(order: int, lowest: int) -> None:
    if not lowest <= order <= 5:
        raise RuntimeError(f"spline order not supported: {order} is not from {lowest} to 5")


def _coefficients(image: GPUArray, order: int, axes: Sequence[int], target: Any, mode: str) -> Any:
    long_axes = tuple(axis for axis in axes if image.shape[axis] > 1)
    if order < 2 or not long_axes:
        return delivered(image.copy(), target)
    dtype = dtype_of(target)
    precise = np.dtype(complex if image.dtype.kind == "c" else float)
    if dtype == precise or (dtype == image.dtype and dtype.kind in "fc"):
        return _core.spline_filter(image, target, order, mode, 0, True, long_axes)
    # SciPy stores each axis's result in the output, which truncates it if that holds integers.
    for group in [long_axes] if dtype.kind in "fc" else zip(long_axes):
        image = _core.spline_filter(image, precise, order, mode, 0, True, group).astype(dtype)
    return delivered(image, target)


def spline_filter1d(
    input: Any, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> Any:
    """The coefficients of the spline that passes through the input along one axis."""
    _check_order(order, 0)
    image = as_image(input)
    target = destination(output, image.dtype, image.shape, image.dtype.kind == "c")
    if order < 2:
        return _coefficients(image, order, (), target, mode)
    check_mode(mode)
    return _coefficients(image, order, [normalize_axis_index(axis, image.ndim)], target, mode)


def spline_filter(
    input: Any, order: int = 3, output: Any = np.float64, mode: str = "mirror"
) -> Any:
    """The coefficients of the spline that passes through the input, for `prefilter=False`."""
    _check_order(order, 2)
    check_mode(mode)
    image = as_image(input)
    target = destination(output, image.dtype, image.shape, image.dtype.kind == "c")
    return _coefficients(image, order, range(image.ndim), target, mode)


def map_coordinates(
    input: Any,
    coordinates: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Any:
    """The input's values at points whose coordinates lie along the first axis of `coordinates`."""
    image = as_image(input)
    points = as_array(coordinates, image.device)
    if points.dtype.char not in "fd":
        if points.dtype.kind == "c":
            raise TypeError(f"coordinates must be real, not {points.dtype}")
        points = points.astype(np.float64)
    target = dtype = image.dtype
    if output is not None:
        target = destination(output, dtype, points.shape[1:], dtype.kind == "c")
    return _core.sample_at(image, target, order, mode, cval, prefilter, points)


def geometric_transform(
    input: Any,
    mapping: Callable[..., Any],
    output_shape: Any = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    extra_arguments: tuple[Any, ...] = (),
    extra_keywords: dict[str, Any] | None = None,
) -> Any:
    """The input's values where `mapping` sends each index of the output.

    SciPy calls `mapping` for each element. Here it is called once, with a tuple of device arrays
    that hold all the indices, so it has to work on arrays.
    """
    image = as_image(input)
    shape = image.shape if output_shape is None else as_shape(output_shape)
    if not callable(mapping):
        raise NotImplementedError(
            f"mapping must be a Python function of arrays, not {type(mapping).__name__}; or "
            "compute the coordinates and call map_coordinates"
        )
    indices = tuple(axis_positions(shape, axis, image.device) for axis in range(len(shape)))
    try:
        mapped = mapping(indices, *extra_arguments, **(extra_keywords or {}))
    except (TypeError, ValueError) as error:
        error.add_note(
            "geometric_transform calls mapping once, with arrays of all the indices; write it "
            "with array operations, such as where() in place of if"
        )
        raise
    points = _core.empty((image.ndim, *shape), np.float64, device=image.device)
    for axis in range(image.ndim):
        points[axis] = mapped[axis]
    return map_coordinates(image, points, output, order, mode, cval, prefilter)


def _floats(value: Any, count: int) -> list[float]:
    items = for_each_axis(value.tolist() if type(value) is np.ndarray else value, count)
    return list(map(float, items))


def _scaling(scales: list[float], offset: list[float], shift: list[float]) -> list[float]:
    """The numbers of the map from an index to offset + scale * (index + shift)."""
    matrix = [0.0] * len(scales) ** 2
    matrix[:: len(scales) + 1] = scales
    return matrix + offset + shift


def _affine_numbers(matrix: Any, offset: Any, rank: int, output_rank: int) -> list[float]:
    matrix = np.asarray(on_host(matrix), np.float64)
    if matrix.ndim not in (1, 2) or not len(matrix):
        raise RuntimeError(f"the matrix has shape {matrix.shape}; it needs 1 or 2 axes and a row")
    if matrix.shape in ((rank, rank + 1), (rank + 1, rank + 1)):
        if (bottom := matrix[rank:].tolist()) not in ([], [[0] * rank + [1]]):
            raise ValueError(
                f"a homogeneous matrix of shape {matrix.shape} must end in the row "
                f"{[0] * rank + [1]}, not {bottom[0]}"
            )
        matrix, offset = matrix[:rank, :rank], matrix[:rank, rank].tolist()
    if len(matrix) != rank:
        raise RuntimeError(f"the matrix has {len(matrix)} rows; it needs {rank}, one for each axis")
    if matrix.shape[-1] != output_rank:
        raise RuntimeError(
            f"the matrix has {matrix.shape[-1]} columns; it needs {output_rank}, one for each axis "
            "of the output"
        )
    try:
        offset = _floats(offset, rank)
    except TypeError:
        raise RuntimeError(f"no proper offset: {offset} is not a number for each axis") from None
    entries = matrix.ravel().tolist()
    if matrix.ndim == 2:
        return [*entries, *offset, *[0.0] * output_rank]
    # SciPy shifts and then scales, which rounds differently from scaling first.
    pairs = list(zip(entries, offset, strict=True))
    shift = [start / scale if scale else 0.0 for scale, start in pairs]
    return _scaling(entries, [0.0 if scale else start for scale, start in pairs], shift)


def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Any:
    """The input's values at `matrix @ index + offset`, for each index of the output.

    The matrix may also be just a diagonal, or hold the offset as its last column.
    """
    image = as_image(input)
    if output_shape is None:
        shape = (output if isinstance(output, (GPUArray, np.ndarray)) else image).shape
    else:
        shape = tuple(map(operator.index, output_shape))
    target = destination(output, image.dtype, shape, image.dtype.kind == "c")
    numbers = _affine_numbers(matrix, offset, image.ndim, len(shape))
    return _core.sample_affine(image, target, order, mode, cval, prefilter, shape, numbers)


def shift(
    input: Any,
    shift: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Any:
    """The input moved by `shift` elements along each axis."""
    image = as_image(input)
    shape, rank = image.shape, image.ndim
    target = destination(output, image.dtype, shape, image.dtype.kind == "c")
    back = [-step for step in _floats(shift, rank)]
    numbers = _scaling([1.0] * rank, [0.0] * rank, back)
    return _core.sample_affine(image, target, order, mode, cval, prefilter, shape, numbers)


def zoom(
    input: Any,
    zoom: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Any:
    """The input resampled to `zoom` times as many elements along each axis.

    The centres of the first and last elements stay where they are, or with `grid_mode` their edges.
    """
    image = as_image(input)
    rank, factors = image.ndim, for_each_axis(zoom, image.ndim)
    shape = tuple([round(n * factor) for n, factor in zip(image.shape, factors, strict=True)])
    target = destination(output, image.dtype, shape, image.dtype.kind == "c")
    if rank and prefilter and factors.count(1) == rank:
        _check_order(order, 0)
        return delivered(image.copy(), target)
    if grid_mode and mode in ("constant", "wrap"):
        warnings.warn(
            f"It is recommended to use mode = grid-{mode} when grid_mode is True, as {mode} takes "
            "the array to end at the centres of its outer elements",
            stacklevel=2,
        )
    ends, half = (0, 0.5) if grid_mode else (1, 0.0)
    scales = [
        (old - ends) / (new - ends) if new != ends else 1.0
        for old, new in zip(image.shape, shape, strict=True)
    ]
    numbers = _scaling(scales, [-half] * rank, [half] * rank)
    return _core.sample_affine(image, target, order, mode, cval, prefilter, shape, numbers)


def _cosine_and_sine(degrees: float) -> tuple[float, float]:
    """Exact at right angles, so that a quarter turn keeps the edges of an image."""
    if not math.isfinite(degrees):
        raise ValueError(f"the angle must be finite, not {degrees}")
    size = abs(degrees) % 360
    quarters = (int(size // 45) + 1) // 2
    rest = math.radians(size - 90 * quarters)
    cosine, sine = math.cos(rest), math.sin(rest)
    for _ in range(quarters):
        cosine, sine = -sine, cosine
    return cosine, -sine if degrees < 0 else sine


@lru_cache(2048)  # tomography comes back to the same angles
def _rotation(
    shape: Shape, degrees: float, axes: tuple[Any, ...], reshape: bool
) -> tuple[Shape, list[float], Shape]:
    """The shape of a rotated array, the numbers of its map, and the axes outside the plane."""
    rank = len(shape)
    if rank < 2:
        raise ValueError(f"a rotation needs two axes, but the input has shape {shape}")
    if len(axes) != 2 or not all(float(axis).is_integer() for axis in axes):
        raise ValueError(f"axes is {axes}; pass the two integers that name a plane")
    down, across = sorted(int(axis) + rank * (axis < 0) for axis in axes)
    if not 0 <= down < across < rank:
        raise ValueError(f"axes {axes} name no plane of {rank} dimensions; pass two distinct ones")
    cosine, sine = _cosine_and_sine(degrees)
    height, width = shape[down], shape[across]
    rotated = list(shape)
    if reshape:
        rotated[down] = int(abs(cosine) * height + abs(sine) * width + 0.5)
        rotated[across] = int(abs(sine) * height + abs(cosine) * width + 0.5)
    # NumPy may fuse this product's multiplies and adds. Its last bit decides the ties along the
    # diagonals at 45 degrees, so it is left to NumPy, as SciPy leaves it.
    centre = (rotated[down] - 1) / 2, (rotated[across] - 1) / 2
    y, x = np.dot(((cosine, sine), (-sine, cosine)), centre).tolist()
    numbers = _scaling([1.0] * rank, [0.0] * rank, [0.0] * rank)
    numbers[down * rank + down] = numbers[across * rank + across] = cosine
    numbers[down * rank + across], numbers[across * rank + down] = sine, -sine
    numbers[rank * rank + down] = (height - 1) / 2 - y
    numbers[rank * rank + across] = (width - 1) / 2 - x
    return tuple(rotated), numbers, tuple(set(range(rank)) - {down, across})


def rotate(
    input: Any,
    angle: float,
    axes: Sequence[int] = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: complex = 0.0,
    prefilter: bool = True,
) -> Any:
    """The input turned by an angle in degrees about its centre, in the plane of two axes.

    With `reshape`, the output is just large enough to hold all of it.
    """
    image = as_image(input)
    plane = tuple(map(on_host, axes))
    shape, numbers, rest = _rotation(image.shape, float(angle), plane, bool(reshape))
    target = destination(output, image.dtype, shape, image.dtype.kind == "c")
    return _core.sample_affine(image, target, order, mode, cval, prefilter, shape, numbers, rest)
