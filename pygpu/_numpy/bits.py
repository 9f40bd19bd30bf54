"""Packing truth values into bytes, and back."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import with_axis
from pygpu._core import GPUArray
from pygpu._numpy.views import moveaxis

__all__ = ["packbits", "unpackbits"]


def _shifts(bitorder: str) -> range:
    """Where in a byte each of its eight elements goes."""
    if bitorder not in ("big", "little"):
        raise ValueError(f"bitorder must be 'big' or 'little', not {bitorder!r}")
    return range(8) if bitorder == "little" else range(8)[::-1]


def _resized(lines: GPUArray, length: int) -> GPUArray:
    """The last axis cut, or extended with zeros."""
    if length <= lines.shape[-1]:
        return lines[..., :length]
    return _core.pad(lines, {-1: (0, length - lines.shape[-1])})


def packbits(a: Any, /, axis: int | None = None, bitorder: str = "big") -> GPUArray:
    """One bit for each element along an axis, set if it is not zero."""
    a, axis = with_axis(a, axis)
    if a.dtype.kind not in "biu":
        raise TypeError(f"packbits() takes integers or bools, not dtype {a.dtype}")
    lines = _resized(moveaxis(a, axis, -1), -(-a.shape[axis] // 8) * 8)
    packed = _core.zeros_like(lines[..., ::8], np.uint8)
    for i, shift in enumerate(_shifts(bitorder)):
        packed |= (lines[..., i::8] != 0).astype(np.uint8) << shift
    return moveaxis(packed, -1, axis)


def unpackbits(
    a: Any, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> GPUArray:
    """The bits of bytes along an axis: `count` of them, or that many fewer if it is negative."""
    a, axis = with_axis(a, axis)
    if a.dtype != np.uint8:
        raise TypeError(f"unpackbits() takes dtype uint8, not {a.dtype}")
    lines, shifts, total = moveaxis(a, axis, -1), _shifts(bitorder), 8 * a.shape[axis]
    if count is not None and count < -total:
        raise ValueError(f"cannot drop {-count} bits of {total}")
    places = _core.iota(8, shifts.step, shifts.start, a.device).astype(np.uint8)
    bits = lines[..., None] >> places & 1
    length = total if count is None else count + total * (count < 0)
    return moveaxis(_resized(bits.reshape(*lines.shape[:-1], total), length), -1, axis)
