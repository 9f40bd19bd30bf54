"""pyfft's Plan. cuFFT's own plans live in the device's cache, so this one only holds options."""

import math
import operator
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_shape
from pygpu._base.exchange import import_array
from pygpu._base.naming import public_attributes
from pygpu._core import GPUArray, as_array


def _in_memory_order(data: GPUArray, name: str) -> GPUArray:
    """pyfft sees only an address, so it transforms the elements as they lie in memory."""
    data = as_array(data)
    if data._is_c_contiguous:
        return data
    stored = data.transpose(sorted(range(data.ndim), key=lambda axis: -data.strides[axis]))
    if not stored._is_c_contiguous:
        raise ValueError(
            f"{name} has strides {data.strides}, but a plan transforms contiguous memory; "
            "pass a copy(), or use pygpu.fft.fftn, which takes any strides"
        )
    return stored


class Plan:
    """Transforms of blocks of one shape, with pyfft's options, for any size.

    A complex dtype means interleaved data. A real dtype means that the real and the imaginary parts
    come as two arrays; for real-to-complex transforms, use rfftn.

    The forward transform is scale * fftn(x). The inverse divides by scale, and by the number of
    points if normalize is true. execute waits for the device unless a stream or queue is given, or
    wait_for_finish is false. fast_math and mempool are accepted and have no effect.
    """

    def __init__(
        self,
        shape: Any,
        dtype: Any = np.complex64,
        normalize: bool = True,
        wait_for_finish: bool | None = None,
        fast_math: bool = True,
        scale: float = 1.0,
        *,
        mempool: Any = None,
        context: Any = None,
        stream: Any = None,
        queue: Any = None,
    ) -> None:
        try:
            self.shape = as_shape(shape)
        except TypeError:
            raise ValueError(f"shape must be one or more integers, not {shape!r}") from None
        if not self.shape or min(self.shape) < 1:
            raise ValueError(f"shape must be one or more positive integers, not {shape!r}")
        self.dtype = np.dtype(dtype).newbyteorder("=")
        if self.dtype.char not in "fdFD":
            raise ValueError(
                f"dtype must be complex64 or complex128, or float32 or float64 for separate real "
                f"and imaginary arrays, not {self.dtype}"
            )
        if not scale:
            raise ValueError("scale must not be zero, since the inverse divides by it")
        if stream is not None and queue is not None:
            raise ValueError("give a stream or a queue, not both")
        stream = stream if queue is None else queue
        if stream is not None and not isinstance(stream, _core.Stream):
            raise TypeError(f"expected a pygpu.driver.Stream or a cl.CommandQueue, not {stream!r}")
        self._size = math.prod(self.shape)
        self._scales = float(scale), 1 / (float(scale) * (self._size if normalize else 1))
        self._axes = tuple(range(-len(self.shape), 0))
        # The sizes of the last axis, of the last two, and so on.
        self._runs = {1, *accumulate(reversed(self.shape), operator.mul)}
        self._context = context
        self._stream: _core.Stream | None = stream
        self._waits = self._stream is None if wait_for_finish is None else wait_for_finish

    def __repr__(self) -> str:
        return f"Plan({self.shape}, {self.dtype})"

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, Any]]:
        scale, inverse_scale = self._scales
        options = {
            "normalize": inverse_scale != 1 / scale,
            "wait_for_finish": self._waits,
            "scale": scale,
            "context": self._context,
            "stream": self._stream,
        }
        return public_attributes(self), options

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Any]] | dict[str, Any]) -> None:
        if isinstance(state, dict):  # 0.1.0 stored every attribute
            vars(self).update(state)
        else:
            vars(self).update(state[0])
            Plan.__init__(self, self.shape, self.dtype, **state[1])

    def execute(self, *args: Any, **kwargs: Any) -> Any:
        """Transform `batch` consecutive blocks of memory, in place if there is no output.

        A complex plan takes
        (data_in, data_out=None, inverse=False, batch=1, wait_for_finish=None), a real one
        (data_in_re, data_in_im, data_out_re=None, data_out_im=None, inverse=False, batch=1,
        wait_for_finish=None). Data is a GPUArray, its gpudata, an allocation or a device address.
        Returns None after waiting, else the stream or queue.
        """
        return (self._interleaved if self.dtype.kind == "c" else self._split)(*args, **kwargs)

    def _interleaved(
        self,
        data_in: Any,
        data_out: Any = None,
        inverse: Any = False,
        batch: int = 1,
        wait_for_finish: bool | None = None,
    ) -> Any:
        source = self._array(data_in, batch, "data_in")
        target = source if data_out is None else self._array(data_out, batch, "data_out")
        if target.shape[-len(self.shape) :] != self.shape or source.shape != target.shape:
            source, target = self._blocks(source), self._blocks(target)
        self._transform(source, target, inverse)
        return self._finish(wait_for_finish)

    def _split(
        self,
        data_in_re: Any,
        data_in_im: Any,
        data_out_re: Any = None,
        data_out_im: Any = None,
        inverse: Any = False,
        batch: int = 1,
        wait_for_finish: bool | None = None,
    ) -> Any:
        if (data_out_re is None) != (data_out_im is None):
            raise ValueError("give both data_out_re and data_out_im, or neither")
        real = real_out = self._array(data_in_re, batch, "data_in_re")
        imag = imag_out = self._array(data_in_im, batch, "data_in_im")
        if data_out_re is not None:
            real_out = self._array(data_out_re, batch, "data_out_re")
            imag_out = self._array(data_out_im, batch, "data_out_im")
        if not (real_out.flags.writeable and imag_out.flags.writeable):
            raise ValueError("the arrays that take the result must not be read-only")
        both = _core.empty((batch, *self.shape), self.dtype.char.upper(), device=real.device)
        both.real, both.imag = self._blocks(real), self._blocks(imag)
        self._transform(both, both, inverse)
        real_out[...] = both.real.reshape(real_out.shape)
        imag_out[...] = both.imag.reshape(imag_out.shape)
        return self._finish(wait_for_finish)

    def _array(self, data: Any, batch: int, name: str) -> GPUArray:
        """One of execute's arguments, checked, as a C-contiguous array."""
        if operator.index(batch) < 1:
            raise ValueError(f"batch must be at least 1, not {batch}")
        if not isinstance(data, GPUArray) and (foreign := import_array(data)) is not None:
            data = foreign
        if not isinstance(data, GPUArray):
            is_number = isinstance(data, bool | float) or hasattr(data, "dtype")
            if not isinstance(data, np.integer) and (is_number or not hasattr(data, "__int__")):
                raise TypeError(
                    f"{name} must be a GPUArray or a device pointer, not {type(data).__name__}; "
                    "upload host data with to_gpu"
                )
            return GPUArray((batch, *self.shape), self.dtype, gpudata=data)
        if data.dtype != self.dtype:
            raise TypeError(
                f"{name} has dtype {data.dtype}, but the plan is for {self.dtype}; "
                "convert it with astype, or make a plan for its dtype"
            )
        if data.size != batch * self._size:
            raise ValueError(
                f"{name} has {data.size} elements, but batch={batch} blocks of shape {self.shape} "
                f"have {batch * self._size}; pass the number of blocks as batch"
            )
        data = _in_memory_order(data, name)
        # Axes may be merged, with each other or with the batch, but not cut elsewhere.
        if data.shape != self.shape and any(
            run % self._size and run not in self._runs
            for run in accumulate(reversed(data.shape), operator.mul)
        ):
            raise ValueError(
                f"{name} lies in memory as shape {data.shape}, which is not made of blocks of the "
                f"plan's shape {self.shape}; list the plan's axes from the slowest to the fastest, "
                "which for a Fortran array is the reverse of NumPy's order"
            )
        return data

    def _blocks(self, array: GPUArray) -> GPUArray:
        return array.reshape(-1, *self.shape)

    def _transform(self, source: GPUArray, target: GPUArray, inverse: Any) -> None:
        scale = self._scales[bool(inverse)]
        _core.scaled_transform(source, self._axes, inverse, scale, None, target, self._stream)

    def _finish(self, wait: bool | None) -> _core.Stream | None:
        wait = self._waits if wait is None else wait
        if self._stream is None and wait:
            _core.synchronize()
            return None
        stream = self._stream_to_wait_for if self._stream is None else self._stream
        # Work may be left on the default stream. An event makes this one end after it.
        _core.Event().record(stream)
        if not wait:
            return stream
        stream.synchronize()
        return None

    @cached_property
    def _stream_to_wait_for(self) -> _core.Stream:
        from pygpu._peers.opencl.platform import Context
        from pygpu._peers.opencl.queues import CommandQueue

        is_opencl = isinstance(self._context, Context)
        return CommandQueue(self._context) if is_opencl else _core.Stream()
