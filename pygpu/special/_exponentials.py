"""Sums of exponentials, composed of ufuncs and reductions so that they do not overflow."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_inexact, as_operand, as_result
from pygpu._base.ufuncs import common_dtype
from pygpu._core import GPUArray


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
