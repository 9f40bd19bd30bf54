"""PyCUDA's curandom over pygpu.random. Every pseudo-random generator is Philox, whatever its name.

Draws go on the tape, which every stream is ordered against, so `stream` changes nothing.
"""

import abc
from collections.abc import Callable
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from pygpu import _core, special
from pygpu._core import GPUArray
from pygpu._peers.cuda import sobol
from pygpu._peers.cuda.arrays import pycudas
from pygpu.random import Generator, Philox

_SEED_LIMIT = 2**31 - 1


def get_curand_version() -> tuple[int, int, int]:
    """The first version of cuRAND with all that PyCUDA wraps. cuRAND itself is not used."""
    return 5, 0, 0


@pycudas
def seed_getter_uniform(n: int) -> GPUArray:
    """n copies of one seed, which comes from numpy.random's global state."""
    return _core.full(n, np.random.randint(_SEED_LIMIT), np.int32)


@pycudas
def seed_getter_unique(n: int) -> GPUArray:
    """n seeds from numpy.random's global state."""
    return _core.to_gpu(np.random.randint(_SEED_LIMIT, size=n, dtype=np.int32))


def _checked(dtype: Any, kinds: str, distribution: str) -> np.dtype[Any]:
    checked: np.dtype[Any] = np.dtype(dtype)
    if checked.kind not in kinds or checked.itemsize < 4:
        allowed = "floats" if kinds == "f" else "floats or integers"
        raise NotImplementedError(f"{distribution} draws {allowed} of 32 or 64 bits, not {checked}")
    return checked


def _in_memory_order(data: GPUArray) -> GPUArray:
    """Draws are in C order, and PyCUDA fills memory as it lies."""
    return data.T if data.flags.fnc else data


class _Generator(abc.ABC):
    """What follows from a generator's uniform, normal and Poisson draws."""

    block_count = 1
    generators_per_block = 256

    @abc.abstractmethod
    def gen_uniform(self, shape: Any, dtype: Any, stream: Any = None) -> GPUArray:
        """Floats in (0, 1), or integers over their whole range."""

    @abc.abstractmethod
    def gen_normal(self, shape: Any, dtype: Any, stream: Any = None) -> GPUArray:
        """Standard normal."""

    @abc.abstractmethod
    def gen_poisson(
        self, shape: Any, dtype: Any, lambda_value: Any, stream: Any = None
    ) -> GPUArray:
        """Poisson, with mean `lambda_value`."""

    @pycudas
    def gen_log_normal(
        self, shape: Any, dtype: Any, mean: float, stddev: float, stream: Any = None
    ) -> GPUArray:
        """The exponential of a normal with this mean and deviation."""
        return _core.exp(float(mean) + float(stddev) * self.gen_normal(shape, dtype))

    def fill_uniform(self, data: GPUArray, stream: Any = None) -> None:
        """gen_uniform, in place."""
        data = _in_memory_order(data)
        data[...] = self.gen_uniform(data.shape, data.dtype)

    def fill_normal(self, data: GPUArray, stream: Any = None) -> None:
        """gen_normal, in place."""
        data = _in_memory_order(data)
        data[...] = self.gen_normal(data.shape, data.dtype)

    def fill_log_normal(
        self, data: GPUArray, mean: float, stddev: float, stream: Any = None
    ) -> None:
        """gen_log_normal, in place."""
        data = _in_memory_order(data)
        data[...] = self.gen_log_normal(data.shape, data.dtype, mean, stddev)

    def fill_poisson(self, data: GPUArray, lambda_value: Any = None, stream: Any = None) -> None:
        """gen_poisson, in place. Without `lambda_value`, each element holds its own mean."""
        data = _in_memory_order(data)
        mean = data if lambda_value is None else lambda_value
        data[...] = self.gen_poisson(data.shape, data.dtype, mean)


class XORWOWRandomNumberGenerator(_Generator):
    """Fills device arrays with random numbers. `seed_getter(n)` gives n int32 seeds."""

    _state_type = "curandStateXORWOW"

    def __init__(self, seed_getter: Callable[[int], Any] | None = None, offset: int = 0) -> None:
        count = self.block_count * self.generators_per_block
        seeds = np.asarray(
            seed_getter(count) if seed_getter else np.random.randint(_SEED_LIMIT, size=4)
        )
        if seeds.dtype.kind not in "iu" or not seeds.size:
            raise TypeError(f"seed_getter must give an array of integers, not of {seeds.dtype}")
        self._bits = Philox(seeds.astype(np.uint32).ravel()).advance(offset)

    @pycudas
    def gen_uniform(self, shape: Any, dtype: Any, stream: Any = None) -> GPUArray:
        dtype = _checked(dtype, "fiu", "uniform")
        return self._bits._draw("open_uniform" if dtype.kind == "f" else "uniform", dtype, shape)

    @pycudas
    def gen_normal(self, shape: Any, dtype: Any, stream: Any = None) -> GPUArray:
        return self._bits._draw("normal", _checked(dtype, "f", "normal"), shape)

    @pycudas
    def gen_poisson(
        self, shape: Any, dtype: Any, lambda_value: Any, stream: Any = None
    ) -> GPUArray:
        dtype = _checked(dtype, "fiu", "poisson")
        return Generator(self._bits).poisson(lambda_value, shape).astype(dtype, copy=False)

    def call_skip_ahead(self, i: int, stream: Any = None) -> None:
        """Passes over i draws of each of PyCUDA's generators."""
        self._bits.advance(int(i) * self.block_count * self.generators_per_block // 4)

    def call_skip_ahead_array(self, i: GPUArray, stream: Any = None) -> None:
        """call_skip_ahead by the largest of the counts."""
        self.call_skip_ahead(int(i.max()))

    def call_skip_ahead_sequence(self, i: int, stream: Any = None) -> None:
        """Moves on by i independent sequences."""
        state = self._bits.state
        self._bits.state = state | {"key": (state["key"] + int(i)) % 2**128}

    def call_skip_ahead_sequence_array(self, i: GPUArray, stream: Any = None) -> None:
        """call_skip_ahead_sequence by the largest of the counts."""
        self.call_skip_ahead_sequence(int(i.max()))

    @cached_property
    def state(self) -> _core.DeviceAllocation:
        """generators_per_block of cuRAND's states, for your own kernels. Needs curand_kernel.h."""
        from pygpu._peers.cuda.characterize import sizeof
        from pygpu._peers.cuda.compiler import SourceModule

        header, count = "#include <curand_kernel.h>\n", self.generators_per_block
        states = _core.DeviceAllocation(count * sizeof(self._state_type, header))
        source = f"""__global__ void seed({self._state_type} *states, const unsigned long *key) {{
            curand_init(*key, threadIdx.x, 0, states + threadIdx.x);
        }}"""
        seed = SourceModule(header + source).get_function("seed")
        seed(states, self._bits.random_raw(), block=count)
        return states


class MRG32k3aRandomNumberGenerator(XORWOWRandomNumberGenerator):
    """The same generator under PyCUDA's other name, with that type of `state`."""

    _state_type = "curandStateMRG32k3a"


class direction_vector_set(IntEnum):
    VECTOR_32, SCRAMBLED_VECTOR_32, VECTOR_64, SCRAMBLED_VECTOR_64 = 101, 102, 103, 104


@pycudas
def generate_direction_vectors(count: int, direction: int | None = None) -> GPUArray:
    """The direction numbers of `count` dimensions of a Sobol sequence, one in each row."""
    is_wide = direction_vector_set(direction or direction_vector_set.VECTOR_32).name.endswith("64")
    return _core.to_gpu(sobol.directions(count, 64 if is_wide else 32))


@pycudas
def generate_scramble_constants32(count: int) -> GPUArray:
    """One word for each dimension of a scrambled Sobol sequence, the same on every call."""
    return Philox(0)._draw("uniform", np.uint32, count)


@pycudas
def generate_scramble_constants64(count: int) -> GPUArray:
    """As generate_scramble_constants32, of 64 bits."""
    return Philox(0)._draw("uniform", np.uint64, count)


class ScrambledSobol32RandomNumberGenerator(_Generator):
    """Quasi-random points end to end, with a coordinate for each row of `dir_vector`.

    Each coordinate is XORed with its word of `scramble_vector`. A call starts a new point.
    """

    _word: np.dtype[Any] = np.dtype(np.uint32)

    def __init__(
        self, dir_vector: Any = None, scramble_vector: Any = None, offset: int = 0
    ) -> None:
        bits = 8 * self._word.itemsize
        if dir_vector is None:
            dir_vector = sobol.directions(self.generators_per_block, bits)
        self._directions = _core.asarray(dir_vector).astype(self._word, "C")
        if self._directions.shape[1:] != (bits,) or not self._directions.size:
            raise ValueError(f"dir_vector needs rows of {bits}, not shape {self._directions.shape}")
        self.generators_per_block = count = len(self._directions)
        if scramble_vector is None:
            scramble_vector = Philox(0)._draw("uniform", self._word, count)
        self._scrambles = _core.full(count, scramble_vector, self._word)
        self._positions = _core.full(count, offset, np.int64)

    def _points(self, shape: Any) -> GPUArray:
        return sobol.points(shape, self._directions, self._scrambles, self._positions)

    def _fractions(self, shape: Any, dtype: Any) -> GPUArray:
        """The middle of each point's cell, kept below 1 where rounding would reach it."""
        middles = (self._points(shape) + 0.5) * 256.0**-self._word.itemsize
        return _core.minimum(middles.astype(dtype), 1 - np.finfo(dtype).epsneg)

    @pycudas
    def gen_uniform(self, shape: Any, dtype: Any, stream: Any = None) -> GPUArray:
        dtype = _checked(dtype, "fiu", "uniform")
        if dtype.kind == "f":
            return self._fractions(shape, dtype)
        words = self._points(shape).astype(np.uint64) << (64 - 8 * self._word.itemsize)
        return (words >> (64 - 8 * dtype.itemsize)).astype(dtype)

    @pycudas
    def gen_normal(self, shape: Any, dtype: Any, stream: Any = None) -> GPUArray:
        dtype = _checked(dtype, "f", "normal")
        return special.ndtri(self._fractions(shape, np.float64)).astype(dtype)

    @pycudas
    def gen_poisson(
        self, shape: Any, dtype: Any, lambda_value: Any, stream: Any = None
    ) -> GPUArray:
        dtype, fractions = _checked(dtype, "fiu", "poisson"), self._fractions(shape, np.float64)
        return sobol.poisson_quantiles(fractions, lambda_value).astype(dtype)

    def call_skip_ahead(self, i: Any, stream: Any = None) -> None:
        """Passes over i points. An array gives a number for each dimension."""
        self._positions += _core.asarray(i).astype(np.int64)

    call_skip_ahead_array = call_skip_ahead


class Sobol32RandomNumberGenerator(ScrambledSobol32RandomNumberGenerator):
    """The sequence as it is, which starts at the origin."""

    def __init__(self, dir_vector: Any = None, offset: int = 0) -> None:
        super().__init__(dir_vector, 0, offset)


class ScrambledSobol64RandomNumberGenerator(ScrambledSobol32RandomNumberGenerator):
    """With words of 64 bits."""

    _word = np.dtype(np.uint64)


class Sobol64RandomNumberGenerator(Sobol32RandomNumberGenerator):
    """With words of 64 bits."""

    _word = np.dtype(np.uint64)


@pycudas
def rand(shape: Any, dtype: Any = np.float32, stream: Any = None) -> GPUArray:
    """Floats in (0, 1), or integers over their whole range. numpy.random.seed makes it repeat."""
    dtype = _checked(dtype, "fiu", "rand")
    operation = "open_uniform" if dtype.kind == "f" else "uniform"
    return _core.draw(operation, dtype, shape, 0, np.random.randint(2**63))
