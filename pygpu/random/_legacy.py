"""NumPy's older interface. The functions of pygpu.random are the methods of one instance."""

from typing import Any

from pygpu._core import GPUArray
from pygpu.random._generator import Generator, as_drawn
from pygpu.random._philox import Philox


class RandomState(Generator):
    """A Generator that also has the names of NumPy's legacy interface, and CuPy's `dtype`."""

    def __init__(self, seed: Any = None) -> None:
        super().__init__(seed)

    def seed(self, seed: Any = None) -> None:
        """Starts the sequence anew."""
        self.bit_generator = Philox(seed)

    def get_state(self, legacy: bool = True) -> dict[str, Any]:
        """What set_state takes."""
        return self.bit_generator.state

    def set_state(self, state: dict[str, Any]) -> None:
        """Resumes the sequence where get_state was called."""
        self.bit_generator.state = state

    def rand(self, *shape: int, dtype: Any = float) -> GPUArray:
        """Uniform in [0, 1)."""
        return self.random(shape, dtype)

    def randn(self, *shape: int, dtype: Any = float) -> GPUArray:
        """Standard normal."""
        return self.standard_normal(shape, dtype)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> GPUArray:
        """Uniform integers in [low, high)."""
        drawn = self.integers(low, high, size, dtype)
        return as_drawn(drawn) if dtype is int else drawn

    def random_integers(self, low: Any, high: Any = None, size: Any = None) -> GPUArray:
        """Uniform integers in [low, high], or in [1, low]."""
        low, high = (1, low) if high is None else (low, high)
        return self.integers(low, high, size, endpoint=True)

    def random_sample(self, size: Any = None, dtype: Any = float) -> GPUArray:
        """Uniform in [0, 1)."""
        return self.random(size, dtype)

    def normal(
        self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, dtype: Any = float
    ) -> GPUArray:
        """Normal, with mean `loc` and deviation `scale`."""
        return super().normal(loc, scale, size).astype(dtype, copy=False)

    def uniform(
        self, low: Any = 0.0, high: Any = 1.0, size: Any = None, dtype: Any = float
    ) -> GPUArray:
        """Uniform between low and high, which may come in either order."""
        return self._between(low, high, size, None).astype(dtype, copy=False)
