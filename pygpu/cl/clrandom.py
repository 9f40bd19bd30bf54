"""PyOpenCL's pyopencl.clrandom, on pygpu.random."""

from typing import Any

import numpy as np

from pygpu import _core, random
from pygpu._base.naming import publish
from pygpu._core import GPUArray, as_array
from pygpu._peers.opencl.queues import Event, queue_of, using
from pygpu.cl import array

__all__ = ["PhiloxGenerator", "ThreefryGenerator", "fill_rand", "rand"]


def _numbers_of(ary: GPUArray) -> GPUArray:
    """An array of vectors, as a view of their parts."""
    ary = as_array(ary)
    return ary[..., None].view(ary.dtype[0]) if ary.dtype.names else ary


class PhiloxGenerator:
    """A generator that `seed`, or else `key` and `counter`, make repeatable."""

    def __init__(
        self, context: Any = None, key: Any = None, counter: Any = None, seed: Any = None
    ) -> None:
        if seed is None and (key is not None or counter is not None):
            words = [
                *np.ravel(0 if key is None else key),
                *np.ravel(0 if counter is None else counter),
            ]
            seed = [int(word) % 2**64 for word in words]
        self.context, self._generator = context, random.default_rng(seed)

    def fill_uniform(self, ary: GPUArray, a: Any = 0, b: Any = 1, queue: Any = None) -> Event:
        """Fill with floats or integers from a up to, but not including, b."""
        target = _numbers_of(ary)
        shape, dtype = target.shape, target.dtype
        with using(ary.device):
            if dtype.kind in "iu":
                target[...] = self._generator.integers(a, b, shape, dtype)
            else:
                values = self._generator.random(shape, dtype) * float(b - a) + float(a)
                last = np.nextafter(dtype.type(b), dtype.type(a))  # rounding can reach b itself
                target[...] = _core.where(values == dtype.type(b), last, values)
        return Event(queue or queue_of(ary.device))

    def fill_normal(self, ary: GPUArray, mu: Any = 0, sigma: Any = 1, queue: Any = None) -> Event:
        """Fill with normally distributed floats."""
        target = _numbers_of(ary)
        with using(ary.device):
            values = self._generator.standard_normal(target.shape, target.dtype)
        target[...] = values * float(sigma) + float(mu)
        return Event(queue or queue_of(ary.device))

    def uniform(self, *args: Any, a: Any = 0, b: Any = 1, **kwargs: Any) -> GPUArray:
        """A new array, from the arguments of pygpu.cl.array.empty, filled as by fill_uniform."""
        result = array.empty(*args, **kwargs)
        self.fill_uniform(result, a, b)
        return result

    def normal(self, *args: Any, mu: Any = 0, sigma: Any = 1, **kwargs: Any) -> GPUArray:
        """A new array, from the arguments of pygpu.cl.array.empty, filled as by fill_normal."""
        result = array.empty(*args, **kwargs)
        self.fill_normal(result, mu, sigma)
        return result


ThreefryGenerator = PhiloxGenerator


def fill_rand(result: GPUArray, queue: Any = None, a: Any = 0, b: Any = 1) -> None:
    """Fill with uniform numbers from a up to b, from a fresh seed."""
    PhiloxGenerator().fill_uniform(result, a, b)


@array.on_queue
def rand(shape: Any, dtype: Any, luxury: Any = None, a: Any = 0, b: Any = 1) -> GPUArray:
    """A new array of uniform numbers from a up to b, from a fresh seed."""
    return PhiloxGenerator().uniform(shape, dtype, a=a, b=b)


publish(__name__)
