"""One cuFFT call on the cpu device, run by NumPy.

It keeps cuFFT's restrictions and its harmful habits, so that code which plans a call wrongly fails
without a GPU too. src/library/fft_layout.h describes the arguments.
"""

from typing import Any

import numpy as np

from pygpu._base.errors import DeviceError

C2C, R2C, C2R = range(3)

# The storage, the first element's byte offset in it, the embedding, the stride and the distance.
Side = tuple[memoryview, int, tuple[int, ...], int, int]


def _elements(side: Side, shape: tuple[int, ...], dtype: str, alignment: int) -> Any:
    memory, offset, embed, stride, distance = side
    steps = [stride]
    for extent in embed[len(shape) - 2 : 0 : -1]:
        steps.insert(0, steps[0] * extent)
    strides = [step * np.dtype(dtype).itemsize for step in (distance, *steps)]
    elements = np.ndarray(shape, dtype, memory, offset, strides)
    if (
        len(shape) - 1 not in (1, 2, 3)
        or min(strides) <= 0
        or any(room < extent for room, extent in zip(embed, shape[1:], strict=False))
        or elements.__array_interface__["data"][0] % alignment
    ):
        raise DeviceError(f"cuFFT would refuse shape {shape} with layout {side[1:]}")
    return elements


def execute(
    kind: int, size: int, lengths: tuple[int, ...], batch: int, inverse: int, read: Side, to: Side
) -> None:
    whole, half = (batch, *lengths), (batch, *lengths[:-1], lengths[-1] // 2 + 1)
    real_type, complex_type = f"f{size // 2}", f"c{size}"
    source = _elements(
        read, half if kind == C2R else whole, real_type if kind == R2C else complex_type, size
    )
    target = _elements(
        to, half if kind == R2C else whole, real_type if kind == C2R else complex_type, size
    )
    in_place = kind == C2C and read[1:] == to[1:]
    if np.may_share_memory(source, target) and not in_place and np.shares_memory(source, target):
        raise DeviceError("cuFFT would overwrite input that it has yet to read")
    axes = tuple(range(1, len(whole)))
    with np.errstate(all="ignore"):
        if kind == R2C:
            np.fft.rfftn(source, axes=axes, out=target)
        elif kind == C2C and inverse:
            np.fft.ifftn(source, axes=axes, norm="forward", out=target)
        elif kind == C2C:
            np.fft.fftn(source, axes=axes, out=target)
        else:
            np.fft.ifftn(source, axes=axes[:-1], norm="forward", out=source)
            np.fft.irfft(source, lengths[-1], norm="forward", out=target)
            target += source[..., :1].imag
            if lengths[-1] % 2 == 0:
                target -= source[..., -1:].imag / 2
            source[...] = np.nan
