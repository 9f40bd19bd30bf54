"""Special functions of real arguments, under SciPy's names. They fuse like any other ufunc."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_inexact, as_operand, as_result
from pygpu._base.ufuncs import common_dtype
from pygpu._core import GPUArray

__all__ = [
    "beta",
    "betaln",
    "cbrt",
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfcinv",
    "erfcx",
    "erfinv",
    "exp2",
    "exp10",
    "expit",
    "expm1",
    "exprel",
    "gamma",
    "gammainc",
    "gammaincc",
    "gammaln",
    "gammasgn",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "j0",
    "j1",
    "k0",
    "k0e",
    "k1",
    "k1e",
    "kl_div",
    "log1p",
    "log_expit",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "ndtr",
    "ndtri",
    "psi",
    "rel_entr",
    "rgamma",
    "softmax",
    "softplus",
    "xlog1py",
    "xlogy",
    "y0",
    "y1",
]


class _Rules:
    """Answers for a special function what a NumPy ufunc answers for itself."""

    identity = signature = None

    def __init__(self, name: str, inputs: int, loops: str) -> None:
        self.__name__, self._loops = name, loops
        self.nargs = inputs + 1
        self.types = [f"{code * inputs}->{code}" for code in loops]

    def resolve_dtypes(
        self, types: tuple[Any, ...], signature: Any = None, casting: Any = "same_kind"
    ) -> tuple[np.dtype[Any], ...]:
        """As numpy.ufunc.resolve_dtypes."""
        *inputs, out = types
        common = common_dtype(*inputs)
        if common.kind == "c" and common.char not in self._loops:
            raise TypeError(f"pygpu.special.{self.__name__} takes real arguments, not {common}")
        loop = np.dtype(
            signature[-1] if signature else common if common.char in self._loops else "d"
        )
        if loop.char not in self._loops:
            raise TypeError(f"{self.__name__} computes in float32 or float64, not {loop}")
        casts = [(given, loop) for given in inputs if isinstance(given, np.dtype)]
        for source, target in casts if out is None else [*casts, (loop, out)]:
            if not np.can_cast(source, target, casting):
                raise TypeError(f"{self.__name__} cannot cast {source} to {target} ({casting=})")
        return (loop,) * self.nargs


def _ufunc(name: str, inputs: int = 1, loops: str = "fd") -> _core.ufunc:
    return _core.special_ufunc(_Rules(name, inputs, loops))


beta = _ufunc("beta", 2)
betaln = _ufunc("betaln", 2)
cbrt = _ufunc("cbrt")
entr = _ufunc("entr")
erf = _ufunc("erf")
erfc = _ufunc("erfc")
erfcinv = _ufunc("erfcinv")
erfcx = _ufunc("erfcx")
erfinv = _ufunc("erfinv")
exp2 = _ufunc("exp2", loops="fdFD")
exp10 = _ufunc("exp10")
expit = _ufunc("expit")
expm1 = _ufunc("expm1", loops="fdFD")
exprel = _ufunc("exprel")
gamma = _ufunc("gamma")
gammainc = _ufunc("gammainc", 2)
gammaincc = _ufunc("gammaincc", 2)
gammaln = _ufunc("gammaln")
gammasgn = _ufunc("gammasgn")
i0 = _ufunc("i0")
i0e = _ufunc("i0e")
i1 = _ufunc("i1")
i1e = _ufunc("i1e")
j0 = _ufunc("j0")
j1 = _ufunc("j1")
k0 = _ufunc("k0")
k0e = _ufunc("k0e")
k1 = _ufunc("k1")
k1e = _ufunc("k1e")
kl_div = _ufunc("kl_div", 2)
log1p = _ufunc("log1p", loops="fdFD")
log_expit = _ufunc("log_expit")
log_ndtr = _ufunc("log_ndtr")
logit = _ufunc("logit")
ndtr = _ufunc("ndtr")
ndtri = _ufunc("ndtri")
psi = digamma = _ufunc("psi")
rel_entr = _ufunc("rel_entr", 2)
rgamma = _ufunc("rgamma")
xlog1py = _ufunc("xlog1py", 2)
xlogy = _ufunc("xlogy", 2)
y0 = _ufunc("y0")
y1 = _ufunc("y1")


def _finite_peak(a: GPUArray, axis: Any) -> GPUArray:
    peak = a.real.max(axis, keepdims=True)
    return _core.where(_core.isfinite(peak), peak, 0)


def _split_sum(shifted: GPUArray, terms: GPUArray, axis: Any) -> tuple[GPUArray, GPUArray]:
    """The sum of the terms at the peak, and that of the others, which it would round away."""
    at_peak = shifted.real == 0
    top, rest = _core.where(at_peak, terms, 0), _core.where(at_peak, 0, terms)
    return top.sum(axis, keepdims=True), rest.sum(axis, keepdims=True)


def _log_of_sum(shifted: GPUArray, axis: Any) -> GPUArray:
    top, rest = _split_sum(shifted, _core.exp(shifted), axis)
    return _core.log1p(top - 1 + rest)


def _weighted_log_of_sum(shifted: GPUArray, b: Any, axis: Any, signed: bool) -> list[GPUArray]:
    top, rest = _split_sum(shifted, _core.exp(shifted) * b, axis)
    total, leads = top + rest, abs(rest) < abs(top) / 2
    logarithm = _core.log(abs(_core.where(leads, top, total)))
    logarithm += _core.where(leads, _core.log1p(rest / top).real, 0)
    if signed:
        return [logarithm, _core.sign(total)]
    if total.dtype.kind == "c":
        return [_core.make_complex(logarithm, _core.log(total).imag, total.dtype)]
    return [_core.where(total < 0, np.nan, logarithm)]


def logsumexp(
    a: Any, axis: Any = None, b: Any = None, keepdims: bool = False, return_sign: bool = False
) -> GPUArray | tuple[GPUArray, GPUArray]:
    """log(sum(b * exp(a))) without overflow; with `return_sign`, its magnitude's and its sign."""
    if b is not None:
        a, b = as_operand(a), as_operand(b)
        dtype = common_dtype(*(getattr(x, "dtype", type(x)) for x in (a, b)), float)
        a = _core.where(_core.equal(b, 0), dtype.type(-np.inf), a)
    a = as_inexact(a)
    a = a if a.ndim else a.reshape(1)
    peak = _finite_peak(a, axis) if a.size else 0.0
    if b is None and not return_sign and a.dtype.kind == "f":
        results = [_log_of_sum(a - peak, axis)]
    else:
        results = _weighted_log_of_sum(a - peak, 1 if b is None else b, axis, return_sign)
    results[0] = results[0] + peak
    results = [as_result(result if keepdims else result.squeeze(axis)) for result in results]
    return (results[0], results[1]) if return_sign else results[0]


def softmax(x: Any, axis: Any = None) -> GPUArray:
    """exp(x), scaled so that it sums to one over the axes."""
    x = as_inexact(x)
    weights = _core.exp(x - x.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def log_softmax(x: Any, axis: Any = None) -> GPUArray:
    """The logarithm of softmax, exact where that underflows."""
    x = as_inexact(x)
    shifted = x - _finite_peak(x, axis)
    return shifted - _log_of_sum(shifted, axis)


def softplus(x: Any, **options: Any) -> GPUArray:
    """log(1 + exp(x)) without overflow."""
    return _core.logaddexp(0, x, **options)
