"""CuPy's plans, and its transforms that take one. pygpu plans by itself, so plans are light."""

import math
import operator
from typing import Any, Self

from pygpu import _core
from pygpu._base.arguments import as_axes, as_shape, deliver
from pygpu._base.naming import publish_in
from pygpu._core import GPUArray
from pygpu._peers.cupy.memory import MemoryPointer, alloc
from pygpu._peers.cupy.mirrors import function_mirror
from pygpu.fft import _convolution
from pygpu.fft._scipy import FOURIER

CUFFT_R2C, CUFFT_C2R, CUFFT_C2C, CUFFT_D2Z, CUFFT_Z2D, CUFFT_Z2Z = 42, 44, 41, 106, 108, 105
CUFFT_FORWARD, CUFFT_INVERSE = -1, 1
_COMPLEX = ("fft", "fft2", "fftn", "ifft", "ifft2", "ifftn")


class Plan:
    """For `with`, for `plan=`, and to run as cuFFT would: `batch` transforms of adjacent blocks."""

    def __init__(self, shape: tuple[int, ...], fft_type: int, axes: tuple[int, ...]) -> None:
        self.shape, self.fft_type, self._axes = shape, fft_type, axes

    @property
    def work_area(self) -> MemoryPointer:
        """Empty, as the plan holds no memory. Programs read its size to choose their batches."""
        return alloc(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def fft(self, a: GPUArray, out: GPUArray, direction: int) -> None:
        """Transforms `a` into `out`. Neither direction is scaled."""
        if not self._axes or self._axes[0] >= 0:
            source, target = a, out
        else:  # the blocks lie end to end, whatever the arrays' shapes
            source, target = (each.reshape(self._blocks(each), copy=False) for each in (a, out))
        if self.fft_type in (CUFFT_R2C, CUFFT_D2Z):
            _core.rfftn(source, self.shape, self._axes, None, target)
        elif self.fft_type in (CUFFT_C2R, CUFFT_Z2D):
            _core.irfftn(source, self.shape, self._axes, "forward", target)
        elif direction == CUFFT_FORWARD:
            _core.fftn(source, self.shape, self._axes, None, target)
        else:
            _core.ifftn(source, self.shape, self._axes, "forward", target)

    def _blocks(self, a: GPUArray) -> tuple[int, ...]:
        is_halved = a.dtype.kind == "c" and self.fft_type not in (CUFFT_C2C, CUFFT_Z2Z)
        return -1, *self.shape[:-1], self.shape[-1] // 2 + 1 if is_halved else self.shape[-1]


class Plan1d(Plan):
    """A plan for lines of nx points."""

    def __init__(self, nx: int, fft_type: int, batch: int) -> None:
        super().__init__((nx,), fft_type, (-1,))
        self.nx, self.batch = nx, batch


class PlanNd(Plan):
    """A plan over several axes, from get_fft_plan."""


def get_fft_plan(a: GPUArray, shape: Any = None, axes: Any = None, value_type: str = "C2C") -> Plan:
    """A plan for transforms of arrays like this one."""
    types = {"C2C": CUFFT_C2C, "R2C": CUFFT_R2C, "C2R": CUFFT_C2R}
    if value_type not in types:
        raise ValueError(f"value_type must be 'C2C', 'R2C' or 'C2R', not {value_type!r}")
    is_double = a.dtype.itemsize == (16 if a.dtype.kind == "c" else 8)
    fft_type = types[value_type] + is_double * (CUFFT_Z2Z - CUFFT_C2C)
    lengths = None if shape is None else as_shape(shape)
    if axes is None and lengths:
        axes = range(-len(lengths), 0)
    axes = as_axes(axes, a.ndim)
    if lengths is None:
        *others, last = (a.shape[axis] for axis in axes)
        lengths = *others, 2 * (last - 1) if value_type == "C2R" else last
    if len(axes) > 1:
        return PlanNd(lengths, fft_type, axes)
    return Plan1d(lengths[0], fft_type, math.prod(a.shape) // max(a.shape[axes[0]], 1))


def _transform(name: str) -> Any:
    """One of SciPy's, which for overwrite_x works in place wherever CuPy's does."""
    function, is_line = FOURIER[name], name[-1] not in "2n"
    in_place = getattr(_core, name) if name in _COMPLEX else None
    length_name, axis_name = ("n", "axis") if is_line else ("s", "axes")
    names = length_name, axis_name, "norm", "overwrite_x", "workers"

    def adapter(x: Any, *args: Any, plan: Any = None, **keywords: Any) -> GPUArray:
        keywords.update(zip(names, args, strict=False))
        if not (in_place and keywords.get("overwrite_x") and _holds_own_transform(x)):
            return function(x, **keywords)
        if keywords.get(length_name) is not None:
            result = function(x, **keywords | {"overwrite_x": False})
            return deliver(result, x) if result.shape == x.shape else result
        axes = keywords.get(axis_name, -1 if is_line else (-2, -1) if name[-1] == "2" else None)
        return in_place(
            x, None, axes if is_line else as_axes(axes, x.ndim), keywords.get("norm"), x
        )

    keywords = "plan", "overwrite_x"
    options = {"adapter": adapter, "keywords": keywords, "positional": 4}
    return function_mirror(function, keeps_order=not is_line, **options)


def _holds_own_transform(x: Any) -> bool:
    return (
        isinstance(x, GPUArray)
        and x.dtype.kind == "c"
        and not x._readonly
        and (x._is_c_contiguous or x._is_f_contiguous)
    )


def scipy_transforms() -> dict[str, Any]:
    return {name: _transform(name) for name in FOURIER}


def _fftpack_form(name: str) -> Any:
    transform, is_line = _transform(name), name[-1] not in "2n"
    names = ("n", "axis") if is_line else ("s", "axes")

    def function(x: Any, *args: Any, **keywords: Any) -> GPUArray:
        keywords.update(zip((*names, "overwrite_x", "plan"), args, strict=False))
        if "shape" in keywords:
            keywords["s"] = keywords.pop("shape")
        return transform(x, **keywords)

    function.__doc__ = transform.__doc__
    return function


def rfft(
    x: Any, n: int | None = None, axis: int = -1, overwrite_x: bool = False, plan: Any = None
) -> GPUArray:
    """The transform of real data as n reals: y0, then the two parts of y1, of y2, and so on."""
    lines = _core.as_array(x).swapaxes(axis, -1)
    half = FOURIER["rfft"](lines, n)
    parts = half.astype(half.dtype, order="C", copy=False).view(half.real.dtype)
    end = 1 + (lines.shape[-1] if n is None else n)
    return _core.concatenate([parts[..., :1], parts[..., 2:end]], -1).swapaxes(axis, -1)


def irfft(x: Any, n: int | None = None, axis: int = -1, overwrite_x: bool = False) -> GPUArray:
    """The inverse of fftpack's rfft."""
    lines = _core.as_array(x).swapaxes(axis, -1)
    n = lines.shape[-1] if n is None else operator.index(n)
    if n < 1 or lines.dtype.kind == "c":
        raise (ValueError if n < 1 else TypeError)(f"irfft takes reals, not {n} of {lines.dtype}")
    dtype = "F" if lines.dtype.char in "ef" else "D"
    half = _core.zeros((*lines.shape[:-1], n // 2 + 1), dtype, device=lines.device)
    parts, kept = half.view(dtype.lower()), lines[..., :n]
    parts[..., :1], parts[..., 2 : 1 + kept.shape[-1]] = kept[..., :1], kept[..., 1:]
    return _core.irfft(half, n).swapaxes(axis, -1)


def fftpack_transforms() -> dict[str, Any]:
    real = {"rfft": function_mirror(rfft), "irfft": function_mirror(irfft)}
    return {name: _fftpack_form(name) for name in _COMPLEX} | real


def next_fast_len(target: int, real: bool = False) -> int:
    """The first length from target on with no prime factor above 7. `real` has no effect."""
    return _convolution.next_fast_len(target)


publish_in("pygpu.cupyx.scipy.fft", get_fft_plan)
