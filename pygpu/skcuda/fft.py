"""scikit-cuda's Fourier transforms. As cuFFT does, they take memory as it lies."""

import math
import operator
from typing import Any

import numpy as np

import pygpu
from pygpu import _core
from pygpu._base.arguments import as_shape
from pygpu._base.naming import publish
from pygpu._core import GPUArray
from pygpu._peers.arguments import check_stream
from pygpu._peers.pyfft import _in_memory_order
from pygpu.lib.stride_tricks import as_strided
from pygpu.skcuda._arrays import on_device

__all__ = ["Plan", "fft", "ifft"]

_TYPE_PAIRS = "FF", "fF", "Ff", "DD", "dD", "Dd"


class _Layout:
    """Where a plan's input or output lies in an array, in the terms of cuFFT's advanced layout."""

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], embed: Any, stride: int, distance: int
    ) -> None:
        """`shape` starts with the batch."""
        self.shape, self.dtype, self.is_packed = shape, dtype, embed is None
        self.span = math.prod(shape)
        if embed is None:
            return
        extents = as_shape(embed)
        if len(extents) != len(shape) - 1 or any(map(operator.lt, extents[1:], shape[2:])):
            raise ValueError(f"transforms of shape {shape[1:]} cannot be embedded in {extents}")
        if stride < 1 or (distance < 1 and shape[0] > 1):
            raise ValueError(f"a stride and a distance must be positive, not {stride}, {distance}")
        steps = [int(stride) * math.prod(extents[axis + 1 :]) for axis in range(len(extents))]
        steps.insert(0, int(distance))
        self.strides = [step * dtype.itemsize for step in steps]
        self.span = 1 + sum(step * (length - 1) for step, length in zip(steps, shape, strict=True))

    def view(self, array: GPUArray, name: str) -> GPUArray:
        if array.dtype != self.dtype:
            raise TypeError(
                f"{name} has dtype {array.dtype}, but the plan is for {self.dtype}; "
                "convert it with astype, or make a plan for its dtype"
            )
        if array.size < self.span:
            raise ValueError(
                f"{name} has {array.size} elements, but the plan's {self.shape[0]} transforms "
                f"of shape {self.shape[1:]} need {self.span}"
            )
        if self.is_packed and array.size == self.span:
            return array.reshape(self.shape)
        used = array.reshape(-1)[: self.span]
        return (
            used.reshape(self.shape)
            if self.is_packed
            else as_strided(used, self.shape, self.strides)
        )


class Plan:
    """`batch` transforms of one shape, from and to single or double precision.

    One real dtype means a transform between real data and the n // 2 + 1 terms of its spectrum
    along the last axis. The strides and distances count elements, and apply only if both `inembed`
    and `onembed` are given. `stream`, `mode` and `auto_allocate` have no effect.
    """

    worksize = 0  # pygpu takes work areas from its pool

    def __init__(
        self,
        shape: Any,
        in_dtype: Any,
        out_dtype: Any,
        batch: int = 1,
        stream: Any = None,
        mode: int = 1,
        inembed: Any = None,
        istride: int = 1,
        idist: int = 0,
        onembed: Any = None,
        ostride: int = 1,
        odist: int = 0,
        auto_allocate: bool = True,
    ) -> None:
        check_stream(stream)
        self.shape, self.batch = as_shape(shape), operator.index(batch)
        self.in_dtype, self.out_dtype = in_dtype, out_dtype
        if not self.shape or min(self.batch, *self.shape) < 1:
            raise ValueError(f"shape and batch must be positive, not {shape} and {batch}")
        given, wanted = (np.dtype(each).newbyteorder("=") for each in (in_dtype, out_dtype))
        if given.char + wanted.char not in _TYPE_PAIRS:
            raise ValueError(
                f"there is no transform from {given} to {wanted}; both must have single or both "
                "double precision, and at least one must be complex"
            )
        if inembed is None or onembed is None:
            inembed = onembed = None
        whole = (self.batch, *self.shape)
        halved = (*whole[:-1], whole[-1] // 2 + 1)
        self._axes = tuple(range(1, len(whole)))
        self._input = _Layout(
            halved if wanted.kind == "f" else whole, given, inembed, istride, idist
        )
        self._output = _Layout(
            halved if given.kind == "f" else whole, wanted, onembed, ostride, odist
        )

    def set_work_area(self, work_area: Any) -> None:
        """Does nothing."""

    def _views(self, x: GPUArray, y: GPUArray) -> tuple[GPUArray, GPUArray, bool]:
        """The input, the output, and whether the transform is a real one in place."""
        x, y = _in_memory_order(x, "x_gpu"), _in_memory_order(y, "y_gpu")
        source, target = self._input, self._output
        if source.dtype == target.dtype or not pygpu.may_share_memory(x, y):
            return source.view(x, "x_gpu"), target.view(y, "y_gpu"), False

        def view(layout: _Layout, array: GPUArray, name: str) -> GPUArray:
            if array.dtype in (source.dtype, target.dtype):
                array = array.reshape(-1).view(layout.dtype)
            if layout.is_packed and layout.dtype.kind == "f":  # rows have room for their spectra
                padded = (*self.shape[:-1], self.shape[-1] // 2 * 2 + 2)
                layout = _Layout(layout.shape, layout.dtype, padded, 1, math.prod(padded))
            return layout.view(array, name)

        return view(source, x, "x_gpu"), view(target, y, "y_gpu"), True

    def _execute(self, x: Any, y: Any, inverse: bool, scale: Any) -> None:
        from_real, to_real = self._input.dtype.kind == "f", self._output.dtype.kind == "f"
        if from_real if inverse else to_real:
            raise ValueError(
                f"a plan from {self._input.dtype} to {self._output.dtype} is for "
                f"{'fft' if inverse else 'ifft'}(); make another with the dtypes swapped"
            )
        source, target, is_padded = self._views(on_device(x, "x_gpu"), on_device(y, "y_gpu"))
        counted = (target if inverse else source) if is_padded else (y if inverse else x)
        factor = self.batch / counted.size if scale else 1
        if not from_real:
            shape = self.shape if to_real else None
            _core.scaled_transform(
                source, self._axes, inverse, factor, shape, target, to_real=to_real
            )
            return
        _core.rfftn(source, axes=self._axes, out=target)
        if scale:
            target *= factor


def fft(x_gpu: GPUArray, y_gpu: GPUArray, plan: Plan, scale: bool = False) -> None:
    """Transforms x into y, which may be x. `scale` divides by x's size for each of the batch."""
    plan._execute(x_gpu, y_gpu, False, scale)


def ifft(x_gpu: GPUArray, y_gpu: GPUArray, plan: Plan, scale: bool = False) -> None:
    """The inverse. Only with `scale` does it divide, by y's size for each of the batch."""
    plan._execute(x_gpu, y_gpu, True, scale)


publish(__name__)
