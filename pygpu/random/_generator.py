"""NumPy's Generator. Each distribution is a draw of kernels/pg/math/random.cuh and a few ufuncs."""

import math
import operator
import warnings
from collections.abc import Callable, MutableSequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from pygpu import _core, special
from pygpu._base.arguments import Shape, as_dtype, as_result, deliver
from pygpu._base.conversion import is_numeric
from pygpu._core import GPUArray, as_array
from pygpu._numpy.comparing import isclose
from pygpu._numpy.math.scans import cumsum
from pygpu._numpy.sorting import argsort, searchsorted
from pygpu._numpy.taking import take_along_axis
from pygpu._numpy.views import moveaxis
from pygpu.random._parameters import (
    NON_NEGATIVE,
    POISSON_MEAN,
    POSITIVE,
    POSITIVE_PROBABILITY,
    PROBABILITY,
    URN_COUNT,
    Rule,
    drawn_shape,
    holds_anywhere,
    parameter,
    vector_parameter,
    within,
)
from pygpu.random._philox import Philox

_LARGEST_COUNT = float(2**63 - 1024)  # the largest float that an int64 holds


def _integer_bound(bound: Any) -> Any:
    if isinstance(bound, GPUArray):
        return _core.asarray(bound, None if bound.dtype.kind in "iu" else np.int64)
    if type(bound) is int or not np.ndim(bound):
        return int(bound)
    return _integer_bound(as_array(bound))


def _as_word(bound: Any) -> Any:
    return bound % 2**64 if isinstance(bound, int) else bound.astype(np.uint64)


def _population(items: Any) -> Any:
    """A device array of numbers; a host array of text or objects, which a device cannot hold."""
    first = items[0] if isinstance(items, list | tuple) and items else items
    if isinstance(first, GPUArray):
        return as_array(items)
    host = np.asarray(items)
    return as_array(host) if is_numeric(host.dtype) else host


def _take(population: Any, chosen: GPUArray, axis: int) -> Any:
    return population.take(chosen if isinstance(population, GPUArray) else chosen.get(), axis)


def _magnifier(total: Any) -> Any:
    """A factor for parameters so small that even the logarithms of their gammas overflow. All the
    mass is then at the corners, and only the parameters' ratios matter."""
    return (total < 1e-200) * 1e50 + 1


def as_drawn(result: GPUArray) -> GPUArray:
    """NumPy gives a single draw as a Python number, so it must not widen the floats it meets."""
    result._gives_way = result._is_scalar
    return result


def _count(value: GPUArray) -> GPUArray:
    return _core.minimum(value, _LARGEST_COUNT).astype(np.int64)


class Generator:
    """Random arrays on the device, with the methods of numpy.random.Generator."""

    def __init__(self, bit_generator: Any) -> None:
        own = isinstance(bit_generator, Philox)
        self.bit_generator: Philox = bit_generator if own else Philox(bit_generator)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(Philox) at {id(self):#x}"

    def spawn(self, n_children: int) -> list["Generator"]:
        """Independent generators, as for threads or processes."""
        return [Generator(child) for child in self.bit_generator.spawn(n_children)]

    def _draw(self, operation: str, shape: Shape, *parameters: Any, dtype: Any = "d") -> GPUArray:
        return self.bit_generator._draw(operation, dtype, shape, *parameters)

    def _floats(
        self, sample: Callable[[Shape, Any], GPUArray], size: Any, dtype: Any, out: Any, *given: Any
    ) -> GPUArray:
        """The `dtype` and `out` of the four methods that have them."""
        dtype = as_dtype(dtype)
        if dtype.char not in "fd":
            raise TypeError(f"dtype must be float32 or float64, not {dtype}")
        if out is None:
            return as_drawn(sample(drawn_shape(size, *given), dtype))
        if getattr(out, "dtype", None) != dtype:
            raise TypeError(f"out must be an array of {dtype}; pass its dtype as well")
        if size is not None and drawn_shape(size) != out.shape:
            raise ValueError(f"size is {size}, but out has shape {out.shape}")
        target = out.T if out.flags.fnc and not given else out  # NumPy fills in memory order
        deliver(sample(drawn_shape(target.shape, *given), dtype), target)
        return out

    def _between(self, low: Any, high: Any, size: Any, rule: Rule | None) -> GPUArray:
        low = parameter("low", low)
        width = parameter("high", high) - low
        if holds_anywhere(width - width != 0):
            raise OverflowError("high - low must be finite")
        return as_drawn(
            low
            + parameter("high - low", width, rule) * self._draw("philox", drawn_shape(size, width))
        )

    def _exponential(self, shape: Shape, dtype: Any = "d") -> GPUArray:
        return -_core.log(self._draw("open_uniform", shape, dtype=dtype))

    def _chisquare(self, shape: Shape, df: Any) -> GPUArray:
        return 2 * self._draw("standard_gamma", shape, df / 2)

    def _noncentral_chisquare(self, shape: Shape, df: Any, nonc: Any) -> GPUArray:
        extra = self._draw("poisson", shape, nonc / 2, dtype="q")
        return self._chisquare(shape, df + 2.0 * extra + 0 * nonc)  # a NaN carries over

    # Uniform

    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> GPUArray:
        """Uniform in [0, 1). The doubles are those of NumPy's Generator(Philox(seed))."""

        def sample(shape: Shape, dtype: Any) -> GPUArray:
            return self._draw("philox" if dtype.itemsize == 8 else "uniform", shape, dtype=dtype)

        return self._floats(sample, size, dtype, out)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> GPUArray:
        """Uniform in [low, high)."""
        return self._between(low, high, size, NON_NEGATIVE)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> GPUArray:
        """Uniform integers from low up to high, which is included only with `endpoint`."""
        dtype = as_dtype(dtype)
        if dtype.kind not in "biu":
            raise TypeError(f"dtype must be an integer type or bool, not {dtype}")
        low, high = map(_integer_bound, (0, low) if high is None else (low, high))
        shape, excluded = drawn_shape(size, low, high), int(not endpoint)
        if 0 in shape:
            return _core.empty(shape, dtype)
        count = 2 if dtype.kind == "b" else 256**dtype.itemsize
        least = -count // 2 if dtype.kind == "i" else 0
        outside = (low < least) | (high >= least + count + excluded)
        if holds_anywhere(outside | (low > high if endpoint else low >= high)):
            if holds_anywhere(outside):
                raise ValueError(f"low or high is out of bounds for {dtype}")
            raise ValueError("low must be at most high" if endpoint else "low must be below high")
        first = _as_word(low)
        last = _as_word(_as_word(high) - first - excluded)
        return (self._draw("bounded", shape, last, dtype="Q") + first).astype(dtype)

    def bytes(self, length: int) -> bytes:
        """Random bytes, fetched to the host."""
        if length < 0:
            raise ValueError(f"length must be at least 0, not {length}")
        return self.bit_generator.random_raw(-(-length // 8)).get().tobytes()[:length]

    # Continuous distributions

    def standard_normal(
        self, size: Any = None, dtype: Any = np.float64, out: Any = None
    ) -> GPUArray:
        """Normal, with mean 0 and deviation 1."""
        return self._floats(lambda s, d: self._draw("normal", s, dtype=d), size, dtype, out)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> GPUArray:
        """Normal, with mean `loc` and deviation `scale`."""
        loc, scale = parameter("loc", loc), parameter("scale", scale, NON_NEGATIVE)
        return as_drawn(loc + scale * self._draw("normal", drawn_shape(size, loc, scale)))

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> GPUArray:
        """The exponential of a normal."""
        return as_drawn(_core.exp(self.normal(mean, sigma, size)))

    def standard_exponential(
        self, size: Any = None, dtype: Any = np.float64, method: str = "zig", out: Any = None
    ) -> GPUArray:
        """Exponential, with mean 1. Either method inverts the distribution."""
        return self._floats(self._exponential, size, dtype, out)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> GPUArray:
        """Exponential, with mean `scale`."""
        scale = parameter("scale", scale, NON_NEGATIVE)
        return as_drawn(scale * self._exponential(drawn_shape(size, scale)))

    def standard_gamma(
        self, shape: Any, size: Any = None, dtype: Any = np.float64, out: Any = None
    ) -> GPUArray:
        """Gamma, with scale 1."""
        k = parameter("shape", shape, NON_NEGATIVE)
        return self._floats(
            lambda s, d: self._draw("standard_gamma", s, k, dtype=d), size, dtype, out, k
        )

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> GPUArray:
        """Gamma, with mean shape * scale."""
        k = parameter("shape", shape, NON_NEGATIVE)
        scale = parameter("scale", scale, NON_NEGATIVE)
        return as_drawn(scale * self._draw("standard_gamma", drawn_shape(size, k, scale), k))

    def beta(self, a: Any, b: Any, size: Any = None) -> GPUArray:
        """Beta, on [0, 1]."""
        a, b = parameter("a", a, POSITIVE), parameter("b", b, POSITIVE)
        # In logarithms, since for small a and b both gammas may underflow.
        shape, factor = drawn_shape(size, a, b), _magnifier(a + b)
        first, second = (self._draw("log_standard_gamma", shape, k * factor) for k in (a, b))
        ratio = _core.exp(-abs(first - second))  # unlike expit, this reaches the subnormals
        return as_drawn(_core.where(first > second, 1, ratio) / (1 + ratio))

    def chisquare(self, df: Any, size: Any = None) -> GPUArray:
        """Chi-square, with `df` degrees of freedom."""
        df = parameter("df", df, POSITIVE)
        return as_drawn(self._chisquare(drawn_shape(size, df), df))

    def noncentral_chisquare(self, df: Any, nonc: Any, size: Any = None) -> GPUArray:
        """Noncentral chi-square, with mean df + nonc."""
        df, nonc = parameter("df", df, POSITIVE), parameter("nonc", nonc, NON_NEGATIVE)
        return as_drawn(self._noncentral_chisquare(drawn_shape(size, df, nonc), df, nonc))

    def f(self, dfnum: Any, dfden: Any, size: Any = None) -> GPUArray:
        """Fisher's F."""
        m, n = parameter("dfnum", dfnum, POSITIVE), parameter("dfden", dfden, POSITIVE)
        shape = drawn_shape(size, m, n)
        return as_drawn(self._chisquare(shape, m) * n / (self._chisquare(shape, n) * m))

    def noncentral_f(self, dfnum: Any, dfden: Any, nonc: Any, size: Any = None) -> GPUArray:
        """Noncentral F."""
        m, n = parameter("dfnum", dfnum, POSITIVE), parameter("dfden", dfden, POSITIVE)
        nonc = parameter("nonc", nonc, NON_NEGATIVE)
        shape = drawn_shape(size, m, n, nonc)
        return as_drawn(
            self._noncentral_chisquare(shape, m, nonc) * n / (self._chisquare(shape, n) * m)
        )

    def standard_t(self, df: Any, size: Any = None) -> GPUArray:
        """Student's t."""
        df = parameter("df", df, POSITIVE)
        shape = drawn_shape(size, df)
        return as_drawn(self._draw("normal", shape) * _core.sqrt(df / self._chisquare(shape, df)))

    def standard_cauchy(self, size: Any = None) -> GPUArray:
        """Cauchy, about 0 with half-width 1."""
        return as_drawn(_core.tan(math.pi * (self._draw("open_uniform", drawn_shape(size)) - 0.5)))

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> GPUArray:
        """Laplace, the two-sided exponential."""
        loc, scale = parameter("loc", loc), parameter("scale", scale, NON_NEGATIVE)
        u = self._draw("open_uniform", drawn_shape(size, loc, scale))
        return as_drawn(
            loc + scale * _core.copysign(_core.log(2 * _core.minimum(u, 1 - u)), u - 0.5)
        )

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> GPUArray:
        """Logistic."""
        loc, scale = parameter("loc", loc), parameter("scale", scale, NON_NEGATIVE)
        u = self._draw("open_uniform", drawn_shape(size, loc, scale))
        return as_drawn(loc + scale * _core.log(u / (1 - u)))

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> GPUArray:
        """Gumbel, the distribution of maxima."""
        loc, scale = parameter("loc", loc), parameter("scale", scale, NON_NEGATIVE)
        return as_drawn(loc - scale * _core.log(self._exponential(drawn_shape(size, loc, scale))))

    def rayleigh(self, scale: Any = 1.0, size: Any = None) -> GPUArray:
        """Rayleigh, with mode `scale`."""
        scale = parameter("scale", scale, NON_NEGATIVE)
        return as_drawn(scale * _core.sqrt(2 * self._exponential(drawn_shape(size, scale))))

    def weibull(self, a: Any, size: Any = None) -> GPUArray:
        """Weibull, with shape `a` and scale 1."""
        a = parameter("a", a, NON_NEGATIVE)
        power = _core.exp(_core.log(self._exponential(drawn_shape(size, a))) / a)
        return as_drawn(as_result(_core.where(a == 0, 0, power)))

    def pareto(self, a: Any, size: Any = None) -> GPUArray:
        """Pareto of the second kind (Lomax), which starts at 0."""
        a = parameter("a", a, POSITIVE)
        return as_drawn(_core.expm1(self._exponential(drawn_shape(size, a)) / a))

    def power(self, a: Any, size: Any = None) -> GPUArray:
        """On [0, 1], with density a * x**(a - 1)."""
        a = parameter("a", a, POSITIVE)
        return as_drawn(_core.exp(self._exponential(drawn_shape(size, a)) / -a))

    def triangular(self, left: Any, mode: Any, right: Any, size: Any = None) -> GPUArray:
        """Triangular, from `left` over `mode` to `right`."""
        left, mode = parameter("left", left), parameter("mode", mode)
        right = parameter("right", right)
        if holds_anywhere((left > mode) | (mode > right) | (left == right)):
            raise ValueError("triangular needs left <= mode <= right, and left < right")
        width, u = right - left, self._draw("open_uniform", drawn_shape(size, left, mode, right))
        rising = left + _core.sqrt(u * (width * (mode - left)))
        falling = right - _core.sqrt((1 - u) * (width * (right - mode)))
        return as_drawn(as_result(_core.where(u * width <= mode - left, rising, falling)))

    def vonmises(self, mu: Any, kappa: Any, size: Any = None) -> GPUArray:
        """Angles in [-pi, pi], concentrated about `mu`."""
        mu, kappa = parameter("mu", mu), parameter("kappa", kappa, NON_NEGATIVE)
        angle = mu + self._draw("von_mises", drawn_shape(size, mu, kappa), kappa)
        return as_drawn(angle - math.tau * _core.rint(angle / math.tau))

    def wald(self, mean: Any, scale: Any, size: Any = None) -> GPUArray:
        """Inverse Gaussian, by the two roots of Michael, Schucany and Haas (1976)."""
        mean, scale = parameter("mean", mean, POSITIVE), parameter("scale", scale, POSITIVE)
        shape = drawn_shape(size, mean, scale)
        y = self._draw("normal", shape) ** 2 * (mean / (2 * scale))
        ratio = 1 + y + _core.sqrt(y * (2 + y))
        larger = self._draw("open_uniform", shape) * (1 + ratio) < 1
        return as_drawn(as_result(_core.where(larger, mean * ratio, mean / ratio)))

    # Discrete distributions

    def poisson(self, lam: Any = 1.0, size: Any = None) -> GPUArray:
        """Poisson, with mean `lam`."""
        lam = parameter("lam", lam, POISSON_MEAN)
        return as_drawn(self._draw("poisson", drawn_shape(size, lam), lam, dtype="q"))

    def binomial(self, n: Any, p: Any, size: Any = None) -> GPUArray:
        """The successes in n trials."""
        n, p = parameter("n", n, NON_NEGATIVE, int), parameter("p", p, PROBABILITY)
        return as_drawn(self._draw("binomial", drawn_shape(size, n, p), n, p, dtype="q"))

    def negative_binomial(self, n: Any, p: Any, size: Any = None) -> GPUArray:
        """The failures before the n-th success."""
        n = parameter("n", n, within(math.ulp(0), math.inf, "above 0"))
        p = parameter("p", p, POSITIVE_PROBABILITY)
        odds, shape = (1 - p) / p, drawn_shape(size, n, p)
        parameter("the mean n (1 - p) / p", odds * (n + 10 * n**0.5), POISSON_MEAN)
        mean = odds * self._draw("standard_gamma", shape, n)
        return as_drawn(self._draw("poisson", shape, mean, dtype="q"))

    def geometric(self, p: Any, size: Any = None) -> GPUArray:
        """The trials up to and including the first success."""
        p = parameter("p", p, POSITIVE_PROBABILITY)
        return as_drawn(_count(1 - self._exponential(drawn_shape(size, p)) / _core.log1p(-p)))

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> GPUArray:
        """The good items among `nsample` drawn without replacement."""
        good = parameter("ngood", ngood, URN_COUNT, int)
        bad = parameter("nbad", nbad, URN_COUNT, int)
        sample = parameter("nsample", nsample, NON_NEGATIVE, int)
        parameter("ngood + nbad - nsample", good + bad - sample, NON_NEGATIVE, int)
        shape = drawn_shape(size, good, bad, sample)
        return as_drawn(self._draw("hypergeometric", shape, good << 32 | bad, sample, dtype="q"))

    def logseries(self, p: Any, size: Any = None) -> GPUArray:
        """The logarithmic series: a geometric whose parameter is random too (Kemp, 1981)."""
        p = parameter("p", p, within(0, math.nextafter(1, 0), "at least 0 and below 1"))
        shape = drawn_shape(size, p)
        success = _core.exp(self._draw("open_uniform", shape) * _core.log1p(-p))
        return as_drawn(_count(1 - self._exponential(shape) / _core.log1p(-success)))

    def zipf(self, a: Any, size: Any = None) -> GPUArray:
        """Positive integers, with mass in proportion to k**-a."""
        a = parameter("a", a, within(math.nextafter(1, 2), math.inf, "above 1"))
        return as_drawn(self._draw("zipf", drawn_shape(size, a), a, dtype="q"))

    # Vectors

    def dirichlet(self, alpha: Any, size: Any = None) -> GPUArray:
        """Vectors that sum to one, along a new last axis."""
        alpha = vector_parameter("alpha", alpha, NON_NEGATIVE)
        alpha = alpha * _magnifier(alpha.sum())
        logs = self._draw("log_standard_gamma", drawn_shape(size) + alpha.shape, alpha)
        return _core.where(alpha == 0, 0, special.softmax(logs, -1))

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> GPUArray:
        """How n trials fall into the categories of pvals' last axis. The last takes the rest."""
        n, p = parameter("n", n, NON_NEGATIVE, int), parameter("pvals", pvals, PROBABILITY)
        if not isinstance(p, GPUArray) or p.shape[-1:] in ((), (0,)):
            raise ValueError("pvals must have a last axis with at least one category")
        rest = 1 - p[..., :-1].sum(-1)
        if holds_anywhere(rest < -1e-12):
            raise ValueError("pvals[..., :-1] must sum to at most 1")
        shape, categories = drawn_shape(size, n, rest), p.shape[-1]
        # Halving the categories takes a logarithmic number of binomials, each over a whole level.
        levels = [_core.zeros((*rest.shape, 1 << (categories - 1).bit_length()))]
        levels[0][..., : categories - 1] = p[..., :-1]
        levels[0][..., categories - 1] = _core.maximum(rest, 0)
        while levels[-1].shape[-1] > 1:
            levels.append(levels[-1][..., ::2] + levels[-1][..., 1::2])
        counts = _core.full(shape, n, np.int64)[..., None]
        for whole, halves in zip(levels[:0:-1], levels[-2::-1], strict=True):
            share = _core.where(whole > 0, halves[..., ::2] / whole, 0)
            left = self._draw("binomial", counts.shape, counts, share, dtype="q")
            counts = _core.stack([left, counts - left], -1).reshape(*shape, halves.shape[-1])
        return counts[..., :categories].copy()

    def multivariate_hypergeometric(
        self, colors: Any, nsample: int, size: Any = None, method: str = "marginals"
    ) -> GPUArray:
        """How many of each colour are among `nsample` items drawn without replacement."""
        if method not in ("count", "marginals"):
            raise ValueError(f"method must be 'count' or 'marginals', not {method!r}")
        stock = np.asarray(colors)
        if stock.ndim != 1 or (stock.size and stock.dtype.kind not in "iu") or (stock < 0).any():
            raise ValueError(f"colors must be a vector of counts, not {colors!r}")
        rest = parameter("sum(colors)", sum(stock.tolist()), URN_COUNT, int)
        allowed = within(0, rest, "from 0 to sum(colors)")
        shape = drawn_shape(size)
        wanted = parameter("nsample", operator.index(nsample), allowed, int)
        counts = _core.empty((*shape, len(stock)), np.int64)
        for colour, good in enumerate(stock.tolist()):
            rest -= good
            drawn = self._draw("hypergeometric", shape, good << 32 | rest, wanted, dtype="q")
            counts[..., colour], wanted = drawn, wanted - drawn
        return counts

    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Any = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> GPUArray:
        """Normal vectors with this mean and covariance, along a new last axis."""
        from pygpu import linalg  # here, to keep `import pygpu.random` quick

        if method not in ("svd", "eigh", "cholesky"):
            raise ValueError(f"method must be 'svd', 'eigh' or 'cholesky', not {method!r}")
        if check_valid not in ("warn", "raise", "ignore"):
            raise ValueError(
                f"check_valid must be 'warn', 'raise' or 'ignore', not {check_valid!r}"
            )
        mean, cov = vector_parameter("mean", mean), as_array(parameter("cov", cov))
        if cov.shape != 2 * mean.shape:
            raise ValueError(f"cov must have shape {2 * mean.shape}, not {cov.shape}")
        if method == "cholesky":
            factor = linalg.cholesky(cov).T
        else:
            # The symmetric root, which unlike the eigenvectors is the same on every device.
            values, vectors = linalg.eigh(cov)
            factor = (vectors * _core.sqrt(abs(values))) @ vectors.T
            if check_valid != "ignore" and not isclose(factor @ factor, cov, tol, tol).all():
                problem = "covariance is not symmetric positive-semidefinite."
                if check_valid == "raise":
                    raise ValueError(problem)
                warnings.warn(problem, RuntimeWarning, stacklevel=2)
        return mean + self._draw("normal", drawn_shape(size) + mean.shape) @ factor

    # Orders and samples

    def permutation(self, x: Any, axis: int = 0) -> GPUArray:
        """range(x) in a random order, or a copy of an array shuffled along an axis."""
        if isinstance(x, int | np.integer) or (isinstance(x, GPUArray) and not x.ndim):
            length = max(operator.index(x), 0)
            return self.bit_generator._shuffled(length, length)
        x = _population(x)
        return _take(x, self.permutation(x.shape[normalize_axis_index(axis, x.ndim)]), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Shuffles an array along an axis, in place. A host array or list stays on the host."""
        if isinstance(x, GPUArray | np.ndarray) and x.ndim:
            x[...] = _take(x, self.permutation(x.shape[normalize_axis_index(axis, x.ndim)]), axis)
        elif isinstance(x, MutableSequence) and axis == 0:
            for i, item in enumerate([x[j] for j in self.permutation(len(x)).tolist()]):
                x[i] = item
        else:
            raise TypeError("shuffle takes an array with at least one axis, or a list")

    def permuted(self, x: Any, *, axis: int | None = None, out: Any = None) -> GPUArray:
        """Shuffles each line along the axis on its own; all elements together for None."""
        x = as_array(x)
        if axis is None:
            return deliver(self.permutation(x.ravel()).reshape(x.shape), out, "safe")
        lines = moveaxis(x, axis, -1)
        order = self.bit_generator._shuffled(lines.shape, lines.shape[-1])
        return deliver(take_along_axis(x, moveaxis(order, -1, axis), axis), out, "safe")

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> GPUArray:
        """A sample of range(a), or of an array along an axis, with probabilities p."""
        population = _population(a) if np.iterable(a) else None
        if population is not None:
            length = population.shape[normalize_axis_index(axis, population.ndim)]
        else:
            try:
                length = operator.index(a)
            except TypeError:
                raise ValueError(f"a must be an array or an integer, not {a!r}") from None
        shape = drawn_shape(size)
        if math.prod(shape) > max(length, 0) and (length <= 0 or not replace):
            raise ValueError(f"cannot take a sample of size {shape} from {length} items")
        if p is not None:
            chosen = self._weighted_sample(shape, length, replace, p)
        elif replace:
            chosen = self.integers(length, size=shape)
        else:
            chosen = self.bit_generator._shuffled(shape, max(length, 0))
        return as_drawn(chosen) if population is None else _take(population, chosen, axis)

    def _weighted_sample(self, shape: Shape, length: int, replace: bool, given: Any) -> GPUArray:
        p = vector_parameter("p", given, within(0, math.inf, "at least 0"))
        if len(p) != length:
            raise ValueError(f"p has {len(p)} entries for {length} items")
        precision = given.dtype if getattr(given, "dtype", p.dtype).char in "ef" else float
        if not abs((total := float(p.sum())) - 1) <= np.finfo(precision).eps ** 0.5:
            raise ValueError(f"p must sum to 1, not {total}")
        if replace:
            below = cumsum(p)
            return searchsorted(below / below[-1], self._draw("philox", shape), "right")
        if int((p > 0).sum()) < math.prod(shape):
            raise ValueError(f"p has too few non-zero entries for a sample of size {shape}")
        # Exponential clocks with rates p ring in the order of draws made one after another.
        times = _core.log(self._exponential(p.shape)) - _core.log(p)
        return as_result(argsort(times)[: math.prod(shape)].reshape(shape).copy())


def default_rng(seed: Any = None) -> Generator:
    """A Generator from a seed, a SeedSequence or a bit generator; unpredictable for None."""
    return seed if isinstance(seed, Generator) else Generator(seed)
