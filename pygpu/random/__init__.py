"""numpy.random on the device. Draws fuse with the arithmetic around them."""

from typing import Any

from numpy.random import MT19937, PCG64, PCG64DXSM, SFC64, BitGenerator, SeedSequence

from pygpu._core import GPUArray
from pygpu.random._generator import Generator, as_drawn
from pygpu.random._philox import Philox

__all__ = [
    "MT19937",
    "PCG64",
    "PCG64DXSM",
    "SFC64",
    "BitGenerator",
    "Generator",
    "Philox",
    "RandomState",
    "SeedSequence",
    "beta",
    "binomial",
    "bytes",
    "chisquare",
    "choice",
    "default_rng",
    "dirichlet",
    "exponential",
    "f",
    "gamma",
    "geometric",
    "get_state",
    "gumbel",
    "hypergeometric",
    "laplace",
    "logistic",
    "lognormal",
    "logseries",
    "multinomial",
    "multivariate_normal",
    "negative_binomial",
    "noncentral_chisquare",
    "noncentral_f",
    "normal",
    "pareto",
    "permutation",
    "poisson",
    "power",
    "rand",
    "randint",
    "randn",
    "random",
    "random_integers",
    "random_sample",
    "ranf",
    "rayleigh",
    "sample",
    "seed",
    "set_state",
    "shuffle",
    "standard_cauchy",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "triangular",
    "uniform",
    "vonmises",
    "wald",
    "weibull",
    "zipf",
]


def default_rng(seed: Any = None) -> Generator:
    """A Generator from a seed, a SeedSequence or a bit generator; unpredictable for None."""
    return seed if isinstance(seed, Generator) else Generator(seed)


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


_shared = RandomState()
beta = _shared.beta
binomial = _shared.binomial
bytes = _shared.bytes
chisquare = _shared.chisquare
choice = _shared.choice
dirichlet = _shared.dirichlet
exponential = _shared.exponential
f = _shared.f
gamma = _shared.gamma
geometric = _shared.geometric
get_state = _shared.get_state
gumbel = _shared.gumbel
hypergeometric = _shared.hypergeometric
laplace = _shared.laplace
logistic = _shared.logistic
lognormal = _shared.lognormal
logseries = _shared.logseries
multinomial = _shared.multinomial
multivariate_normal = _shared.multivariate_normal
negative_binomial = _shared.negative_binomial
noncentral_chisquare = _shared.noncentral_chisquare
noncentral_f = _shared.noncentral_f
normal = _shared.normal
pareto = _shared.pareto
permutation = _shared.permutation
poisson = _shared.poisson
power = _shared.power
rand = _shared.rand
randint = _shared.randint
randn = _shared.randn
random = _shared.random
random_integers = _shared.random_integers
random_sample = _shared.random_sample
rayleigh = _shared.rayleigh
seed = _shared.seed
set_state = _shared.set_state
shuffle = _shared.shuffle
standard_cauchy = _shared.standard_cauchy
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_normal = _shared.standard_normal
standard_t = _shared.standard_t
triangular = _shared.triangular
uniform = _shared.uniform
vonmises = _shared.vonmises
wald = _shared.wald
weibull = _shared.weibull
zipf = _shared.zipf
ranf = sample = random_sample
