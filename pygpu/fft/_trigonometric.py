"""Cosine and sine transforms, each as one Fourier transform for each axis.

Types 2 and 3 are nodes of the tape, where it can take their lines (kernels/pg/fused/cosine.cuh).
The rest are composed here.

Types 2 and 4 sum x[m] times the cosine or sine of pi * f * (2m + 1) / 2n, where the frequency f is
k plus a shift of 0, 1/2 or 1. Take the even m upwards and then the odd m downwards, as Makhoul did,
and number them j = 0, 1, ... and ..., -2, -1. Then 2m + 1 = |4j + 1|, so the sum is

    real(by_frequency[k] * fft(by_place[j] * x[m])[k])

with a transform of length n. Type 3 is the transpose of type 2: the same steps from last to first.
Type 1 is the real transform of the mirrored signal.

The reorderings are gathers from memory and scatters to it, so no step needs a pass of its own. The
vectors are computed at each call, since a cache would hold memory that nothing can free.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core
from pygpu._base.arguments import Shape, along
from pygpu._core import GPUArray, as_array
from pygpu.fft._arguments import fitted, lengths_and_axes

# The power of the period by which a forward transform is divided.
_POWERS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}


class _Transform(NamedTuple):
    sine: bool
    type: int
    power: float
    orthogonal: bool


class _Fold(NamedTuple):
    """A walk up an axis and back down: place j has index min(first + step * j, last - step * j)."""

    first: int
    last: int
    step: int


_Vector = Callable[[_Transform, int, float, Any], GPUArray]


def _walk(fold: _Fold, shape: Shape, axis: int, strides: Shape, device: Any) -> Any:
    """The offset of each place, in an array with these strides."""
    unit = strides[axis]
    up = _core.iota(shape, _with(strides, axis, fold.step * unit), fold.first * unit, device)
    down = _core.iota(shape, _with(strides, axis, -fold.step * unit), fold.last * unit, device)
    return _core.minimum(up, down) if unit > 0 else _core.maximum(up, down)


def _offsets(a: GPUArray, axis: int, fold: _Fold, places: int) -> Any:
    """Where the first places of a fold are in `a`. Those outside it are NOWHERE."""
    shape = _with(a.shape, axis, places)
    offsets = _walk(fold, shape, axis, a.strides, a.device)
    if fold.first >= 0 and (fold.first + fold.last) // 2 < a.shape[axis]:
        return offsets
    index = _walk(fold, shape, axis, _with((0,) * a.ndim, axis, 1), a.device)
    return _core.where((index >= 0) & (index < a.shape[axis]), offsets, _core.NOWHERE)


def _gathered(x: GPUArray, axis: int, fold: _Fold, places: int) -> GPUArray:
    return _core.gather(x, _offsets(x, axis, fold, places))


def _scattered(values: GPUArray, axis: int, fold: _Fold, n: int) -> GPUArray:
    result = _core.empty(_with(values.shape, axis, n), values.dtype, device=values.device)
    _core.scatter(result, _offsets(result, axis, fold, values.shape[axis]), values)
    return result


def _with(values: Shape, axis: int, value: int) -> Shape:
    return (*values[:axis], value, *values[axis + 1 :])


def _result_dtype(x: GPUArray) -> str:
    return {"e": "f", "f": "f", "F": "F", "D": "D"}.get(x.dtype.char, "d")


def _times(x: GPUArray, axis: int, vector: GPUArray) -> GPUArray:
    """x times a vector of doubles along an axis, in the precision of x's transform."""
    dtype = _result_dtype(x)
    vector = vector.astype(dtype.upper() if vector.dtype.kind == "c" else dtype, copy=False)
    return x * vector.reshape(-1, *[1] * (x.ndim - 1 - axis))


def _by_place(t: _Transform, n: int, shift: float, device: Any) -> Any:
    """Shifts the frequencies. For a sine it also has the sign that |4j + 1| drops."""
    j = _core.iota(n, 1, 0, device)
    rising = j < (n + 1) // 2
    turns = _core.exp(_core.where(rising, j, j - n) * (-2j * math.pi * shift / n))
    return _core.where(rising, turns, -turns) if t.sine else turns


def _by_frequency(t: _Transform, n: int, shift: float, device: Any) -> Any:
    """The phase of the half sample by which x is off centre, times the normalisation."""
    k = _core.iota(n, 1, 0, device)
    weight: Any = (2j if t.sine else 2) / (2 * n) ** t.power
    # Frequency 0 or n stands for itself alone, and any other for its negative too.
    if t.type == 3 or (t.type == 2 and t.orthogonal):
        lone = weight * (math.sqrt(0.5) if t.orthogonal else 0.5)
        weight = _core.where(k == (n - 1 if t.sine else 0), lone, weight)
    return _core.exp((k + shift) * (-0.5j * math.pi / n)) * weight


def _off_centre(t: _Transform, x: GPUArray, axis: int, n: int) -> GPUArray:
    """Types 2 to 4."""
    fold, device = _Fold(0, 2 * n - 1, 2), x.device
    shift = 0.5 if t.type == 4 else float(t.sine)
    before: _Vector | None = _by_place if shift else None
    after: _Vector | None = _by_frequency
    if t.type == 3:
        x = fitted(x, axis, n)
        before, after = after, before
    else:
        x = _gathered(x, axis, fold, n)
    if before:
        x = _times(x, axis, before(t, n, shift, device))
    x = _core.fft(x, None, axis, overwrite_x=True)
    if after:
        x = _times(x, axis, after(t, n, shift, device))
    return _scattered(x.real, axis, fold, n) if t.type == 3 else x.real.copy("K")


def _mirrored(t: _Transform, x: GPUArray, axis: int, n: int) -> GPUArray:
    """Type 1. A cosine is mirrored about its ends, and a sine about the zeros just beyond them."""
    half = n + 1 if t.sine else n - 1
    if not half:
        raise RuntimeError("a cosine transform of type 1 needs at least 2 points")
    fold = _Fold(-t.sine, 2 * half - t.sine, 1)
    scale: Any = (2 * half) ** -t.power

    def weights(places: int, ends: float, others: float) -> Any:
        return _core.where(_core.iota(places, 1, 0, x.device) % half == 0, ends, others)

    x = _gathered(x, axis, fold, 2 * half)
    if t.sine:
        x = _times(x, axis, _core.where(_core.iota(2 * half, 1, 0, x.device) < half, -scale, scale))
    elif t.orthogonal:
        x = _times(x, axis, weights(2 * half, math.sqrt(2), 1.0))
    x = _core.rfft(x, None, axis, overwrite_x=True)
    if t.sine:
        return _scattered(x.imag, axis, fold, n)
    if t.orthogonal:
        return _times(x.real, axis, weights(n, scale * math.sqrt(0.5), scale))
    return x.real * scale


def _composed(t: _Transform, x: GPUArray, axis: int, n: int) -> GPUArray:
    # Offsets are in C order, so the axes are put in the order that they have in memory.
    strides = x.strides
    order = sorted(range(x.ndim), key=lambda axis: -abs(strides[axis]))
    x = (_mirrored if t.type == 1 else _off_centre)(t, x.transpose(order), order.index(axis), n)
    return x.transpose([order.index(axis) for axis in range(x.ndim)])


def _run(t: _Transform, x: GPUArray, lengths: dict[int, int]) -> GPUArray:
    """Transforms each axis that is a key, at the length that is its value."""
    if x.dtype.kind not in "biufc":
        raise TypeError(f"this transform takes numbers, not dtype {x.dtype}")
    for axis, n in lengths.items():
        if n < 1:
            raise ValueError(
                f"invalid number of data points ({n}) on axis {axis}; it must be at least 1"
            )
        if n < x.shape[axis]:
            x = x[along(axis, slice(n))]
    if not x.size:
        shape = [lengths.get(axis, extent) for axis, extent in enumerate(x.shape)]
        return _core.zeros(shape, _result_dtype(x), device=x.device)
    if x.dtype.kind == "c":
        return _core.make_complex(_run(t, x.real, lengths), _run(t, x.imag, lengths), x.dtype)
    # Type 3 ends on the axis where type 2 begins, and the other way round, so they share a kernel.
    strides = x.strides
    for axis in sorted(lengths, key=lambda axis: abs(strides[axis]), reverse=t.type == 3):
        n, result = lengths[axis], None
        if t.type in (2, 3):
            options = t.sine, t.type == 3, t.orthogonal, (2 * n) ** -t.power
            result = _core.trigonometric(fitted(x, axis, n), axis, *options)
        x = _composed(t, x, axis, n) if result is None else result
    return x


def _choose(type: Any, norm: Any, orthogonalize: Any, *, sine: bool, inverse: bool) -> _Transform:
    if (type := operator.index(type)) not in (1, 2, 3, 4):
        raise ValueError(f"type must be 1, 2, 3 or 4, not {type}")
    if (power := _POWERS.get(norm)) is None:
        raise ValueError(f'norm must be "backward", "ortho" or "forward", not {norm!r}')
    if inverse:
        type, power = {2: 3, 3: 2}.get(type, type), 1 - power
    orthogonal = norm == "ortho" if orthogonalize is None else bool(orthogonalize)
    return _Transform(sine, type, power, orthogonal)


def _one_axis(t: _Transform, x: Any, n: Any, axis: Any) -> GPUArray:
    x = as_array(x)
    axis = normalize_axis_index(axis, x.ndim)
    return _run(t, x, {axis: x.shape[axis] if n is None else operator.index(n)})


def _many_axes(t: _Transform, x: Any, s: Any, axes: Any) -> GPUArray:
    a = as_array(x)
    s, axes = lengths_and_axes(s, axes, a.ndim)
    s = s or (-1,) * len(axes)
    lengths = {axis: a.shape[axis] if n == -1 else n for axis, n in zip(axes, s, strict=True)}
    return _run(t, a, lengths) if lengths else a


def dct(
    x: Any, type: int = 2, n: Any = None, axis: Any = -1, norm: Any = None,
    overwrite_x: bool = False, workers: Any = None, orthogonalize: bool | None = None,
) -> GPUArray:  # fmt: skip
    """The discrete cosine transform along one axis, of type 1 to 4, as in scipy.fft."""
    transform = _choose(type, norm, orthogonalize, sine=False, inverse=False)
    return _one_axis(transform, x, n, axis)


def idct(
    x: Any, type: int = 2, n: Any = None, axis: Any = -1, norm: Any = None,
    overwrite_x: bool = False, workers: Any = None, orthogonalize: bool | None = None,
) -> GPUArray:  # fmt: skip
    """The inverse of dct."""
    transform = _choose(type, norm, orthogonalize, sine=False, inverse=True)
    return _one_axis(transform, x, n, axis)


def dst(
    x: Any, type: int = 2, n: Any = None, axis: Any = -1, norm: Any = None,
    overwrite_x: bool = False, workers: Any = None, orthogonalize: bool | None = None,
) -> GPUArray:  # fmt: skip
    """The discrete sine transform along one axis, of type 1 to 4, as in scipy.fft."""
    transform = _choose(type, norm, orthogonalize, sine=True, inverse=False)
    return _one_axis(transform, x, n, axis)


def idst(
    x: Any, type: int = 2, n: Any = None, axis: Any = -1, norm: Any = None,
    overwrite_x: bool = False, workers: Any = None, orthogonalize: bool | None = None,
) -> GPUArray:  # fmt: skip
    """The inverse of dst."""
    transform = _choose(type, norm, orthogonalize, sine=True, inverse=True)
    return _one_axis(transform, x, n, axis)


def dctn(
    x: Any, type: int = 2, s: Any = None, axes: Any = None, norm: Any = None,
    overwrite_x: bool = False, workers: Any = None, orthogonalize: bool | None = None,
) -> GPUArray:  # fmt: skip
    """dct over any axes, all by default."""
    transform = _choose(type, norm, orthogonalize, sine=False, inverse=False)
    return _many_axes(transform, x, s, axes)


def idctn(
    x: Any, type: int = 2, s: Any = None, axes: Any = None, norm: Any = None,
    overwrite_x: bool = False, workers: Any = None, orthogonalize: bool | None = None,
) -> GPUArray:  # fmt: skip
    """The inverse of dctn."""
    transform = _choose(type, norm, orthogonalize, sine=False, inverse=True)
    return _many_axes(transform, x, s, axes)


def dstn(
    x: Any, type: int = 2, s: Any = None, axes: Any = None, norm: Any = None,
    overwrite_x: bool = False, workers: Any = None, orthogonalize: bool | None = None,
) -> GPUArray:  # fmt: skip
    """dst over any axes, all by default."""
    transform = _choose(type, norm, orthogonalize, sine=True, inverse=False)
    return _many_axes(transform, x, s, axes)


def idstn(
    x: Any, type: int = 2, s: Any = None, axes: Any = None, norm: Any = None,
    overwrite_x: bool = False, workers: Any = None, orthogonalize: bool | None = None,
) -> GPUArray:  # fmt: skip
    """The inverse of dstn."""
    transform = _choose(type, norm, orthogonalize, sine=True, inverse=True)
    return _many_axes(transform, x, s, axes)
