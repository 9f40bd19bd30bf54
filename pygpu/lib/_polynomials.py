"""Polynomials, with the highest power first.

linalg is imported by the functions that need it, to keep `import pygpu` quick.
"""

import functools
import operator
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_result
from pygpu._base.float_errors import heeding_errstate
from pygpu._core import GPUArray, as_array
from pygpu._numpy.comparing import array_equal, isclose
from pygpu._numpy.creation import arange, eye, vander
from pygpu._numpy.dtypes import isscalar
from pygpu._numpy.joining import trim_zeros
from pygpu._numpy.math.differences import convolve
from pygpu._numpy.padding import pad
from pygpu._numpy.sorting import sort
from pygpu._numpy.views import atleast_1d

__all__ = [
    "poly", "poly1d", "polyadd", "polyder", "polydiv", "polyfit", "polyint", "polymul", "polysub",
    "polyval", "roots",
]  # fmt: skip


def _coefficients(p: Any) -> Any:
    return p.coeffs if isinstance(p, poly1d) else p


def _takes_poly1d(function: Callable[..., Any]) -> Callable[..., Any]:
    """Lets a function of coefficients take poly1d objects, and then give them too."""

    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        result = function(*map(_coefficients, args), **options)
        if not any(isinstance(p, poly1d) for p in args):
            return result
        return tuple(map(poly1d, result)) if isinstance(result, tuple) else poly1d(result)

    return wrapper


@heeding_errstate
def polyval(p: Any, x: Any) -> Any:
    """The polynomial's values, by Horner's rule."""
    p, x = _coefficients(p), x if isinstance(x, poly1d) else as_array(x)
    # Coefficients on the host travel as kernel arguments; those on the device stay there.
    terms = [p[i, ...] for i in range(len(p))] if isinstance(p, GPUArray) else np.asarray(p)
    result: Any = 0 if isinstance(x, poly1d) else _core.zeros_like(x)
    for term in terms:
        result = result * x + term
    return result


def _order(m: int) -> int:
    if int(m) < 0:
        raise ValueError(f"the order must be at least 0, not {m}")
    return int(m)


@_takes_poly1d
def polyder(p: Any, m: int = 1) -> GPUArray:
    """The coefficients of the m-th derivative."""
    p = as_array(p)
    if not p.ndim:
        raise TypeError("polyder takes a sequence of coefficients, not a number")
    for _ in range(_order(m)):
        p = p[:-1] * arange(len(p) - 1, 0, -1, device=p.device)
    return p


@_takes_poly1d
def polyint(p: Any, m: int = 1, k: Any = None) -> GPUArray:
    """The coefficients of the m-th integral, with the constants of integration k."""
    p, m = as_array(p), _order(m)
    constants = atleast_1d(0.0 if k is None else k)
    if 1 != len(constants) < m:
        raise ValueError(f"k must be one constant, or one for each of the {m} integrations")
    for i in range(m):
        raised = p / arange(len(p), 0, -1, device=p.device)
        p = _core.concatenate([raised, constants[i % len(constants), None]])
    return p


def _vector(p: Any) -> GPUArray:
    p = atleast_1d(_coefficients(p))
    if p.ndim != 1:
        raise ValueError(f"a polynomial's coefficients have one axis, not shape {p.shape}")
    return p


def _aligned(*polynomials: Any) -> list[GPUArray]:
    terms = [atleast_1d(p) for p in polynomials]
    if len({len(p) for p in terms}) > 1:  # only vectors can be padded
        terms = [_vector(p) for p in terms]
    length = max(map(len, terms))
    return [pad(p, (length - len(p), 0)) if len(p) < length else p for p in terms]


@_takes_poly1d
def polyadd(a1: Any, a2: Any) -> GPUArray:
    """The coefficients of the sum."""
    return _core.add(*_aligned(a1, a2))


@_takes_poly1d
def polysub(a1: Any, a2: Any) -> GPUArray:
    """The coefficients of the difference."""
    return _core.subtract(*_aligned(a1, a2))


def _from_first(p: GPUArray, significant: GPUArray) -> GPUArray:
    """Drops the leading terms that are not significant, short of the last. Waits for the device."""
    significant[-1] = True
    return p[int(significant.argmax()) :]


def _significant(p: GPUArray) -> GPUArray:
    return _from_first(p, p != 0) if p.size else _core.zeros_like(p, shape=1)


@_takes_poly1d
def polymul(a1: Any, a2: Any) -> GPUArray:
    """The coefficients of the product."""
    return convolve(_significant(_vector(a1)), _significant(_vector(a2)))


@_takes_poly1d
def polydiv(u: Any, v: Any) -> tuple[GPUArray, GPUArray]:
    """The coefficients of the quotient and of the remainder."""
    u, v = _vector(u) + 0.0, _vector(v) + 0.0
    rest = u.astype(np.promote_types(u.dtype, v.dtype))
    quotient = _core.zeros_like(rest[: max(len(u) - len(v) + 1, 1)])
    for k in range(len(u) - len(v) + 1):
        quotient[k] = rest[k] / v[0]
        rest[k : k + len(v)] -= quotient[k] * v
    return quotient, _from_first(rest, ~isclose(rest, 0))


def poly(seq_of_zeros: Any) -> GPUArray:
    """The polynomial with these roots and a leading 1; a matrix's characteristic polynomial."""
    from pygpu import linalg

    roots = atleast_1d(seq_of_zeros)
    if roots.shape == (len(roots), len(roots)):
        roots = linalg.eigvals(roots)
    if roots.ndim != 1:
        raise ValueError(f"poly takes a vector or a square matrix, not the shape {roots.shape}")
    if not len(roots):
        return as_result(_core.ones((), device=roots.device))
    dtype = roots.dtype if roots.dtype.char in "fFD" else np.float64
    p = _core.zeros(len(roots) + 1, dtype, device=roots.device)
    p[0] = 1
    for k in range(len(roots)):
        p[1 : k + 2] -= roots[k] * p[: k + 1]
    paired = p.dtype.kind == "c" and (sort(roots) == sort(_core.conjugate(roots))).all()
    return p.real.copy() if paired else p


def roots(p: Any) -> GPUArray:
    """The polynomial's roots, as the eigenvalues of its companion matrix."""
    from pygpu import linalg

    p = trim_zeros(_vector(p) + 0.0, "f")
    body = found = trim_zeros(p, "b")
    if len(body) > 1:
        companion = eye(len(body) - 1, k=-1, dtype=p.dtype, device=p.device)
        companion[0] = -body[1:] / body[0]
        found = linalg.eigvals(companion)
        found = found if p.dtype.kind == "c" or found.imag.any() else found.real
    return _core.concatenate([found[: len(body) - 1], _core.zeros_like(p[len(body) :])])


def polyfit(
    x: Any, y: Any, deg: int, rcond: Any = None, full: bool = False, w: Any = None, cov: Any = False
) -> Any:
    """The least-squares polynomial through the points, or one for each column of y."""
    from pygpu import linalg
    from pygpu.linalg._lapack import binary_size

    x, y, terms = as_array(x) + 0.0, as_array(y) + 0.0, _order(deg) + 1
    weights = _core.ones_like(x) if w is None else as_array(w)
    if x.ndim != 1 or not x.size or y.ndim not in (1, 2):
        raise TypeError("x must be a vector with at least one point, and y a vector or a matrix")
    if len(y) != len(x) or weights.shape != x.shape:
        raise TypeError(f"y and w must have the length of x, {len(x)}")
    rcond = len(x) * np.finfo(x.dtype).eps if rcond is None else rcond
    basis = vander(x, terms) * weights[:, None]
    targets = (y.T * weights).T
    # Near one in size, no square or sum overflows. Equal norms also improve the condition.
    sizes, scale = binary_size(basis), binary_size(targets)
    lengths = linalg.norm(basis / sizes, axis=0)
    basis, norms = basis / sizes / lengths, sizes * lengths
    solution, residuals, rank, singular = linalg.lstsq(basis, targets / scale, rcond)
    coefficients = (solution.T / norms).T * scale
    residuals = residuals * scale * scale if residuals.size else residuals
    if full:
        return coefficients, residuals, rank, singular, rcond
    if rank != terms:
        warnings.warn("Polyfit may be poorly conditioned", np.exceptions.RankWarning, stacklevel=2)
    if not cov:
        return coefficients
    if cov != "unscaled" and len(x) <= terms:
        raise ValueError(f"scaling the covariance takes more than {terms} points")
    unscaled = linalg.inv(basis.T @ basis) / (norms[:, None] * norms)
    variance = 1 if cov == "unscaled" else residuals / (len(x) - terms)
    return coefficients, (unscaled if y.ndim == 1 else unscaled[..., None]) * variance


def _is_array(value: Any) -> bool:
    return isinstance(value, GPUArray | np.ndarray | np.generic)


def _operators(function: Callable[..., Any], ufunc: _core.ufunc) -> tuple[Any, Any]:
    """An operator and its reflection. As in NumPy, an array on the left sees only coefficients."""

    def forward(self: "poly1d", other: Any) -> Any:
        if ufunc in (_core.multiply, _core.divide) and isscalar(other):
            return poly1d(ufunc(self.coeffs, other))
        return function(self, poly1d(other))

    def reflected(self: "poly1d", other: Any) -> Any:
        if _is_array(other):
            return ufunc(other, self.coeffs)
        if ufunc in (_core.multiply, _core.divide) and isscalar(other):
            return poly1d(ufunc(other, self.coeffs))
        return function(poly1d(other), self)

    return forward, reflected


class poly1d:
    """A polynomial to call and to compute with, from its coefficients or, with `r`, its roots."""

    __array_ufunc__ = None  # so that NumPy's arrays leave the arithmetic to the device

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        self.coeffs = _significant(_vector(poly(c_or_r) if r else c_or_r))
        self.variable: str = variable or (c_or_r.variable if isinstance(c_or_r, poly1d) else "x")

    c = coef = coefficients = property(lambda self: self.coeffs)
    order = o = property(lambda self: len(self.coeffs) - 1)
    roots = r = property(lambda self: roots(self.coeffs))
    deriv, integ = polyder, polyint
    __add__, __radd__ = _operators(polyadd, _core.add)
    __sub__, __rsub__ = _operators(polysub, _core.subtract)
    __mul__, __rmul__ = _operators(polymul, _core.multiply)
    __truediv__, __rtruediv__ = _operators(polydiv, _core.divide)

    def __call__(self, val: Any) -> Any:
        return polyval(self.coeffs, val)

    def __pos__(self) -> "poly1d":
        return self

    def __pow__(self, exponent: int) -> "poly1d":
        if not isscalar(exponent) or int(exponent) != exponent:
            raise ValueError(f"a polynomial's power must be a whole number, not {exponent!r}")
        return functools.reduce(operator.mul, [self] * _order(exponent), poly1d([1]))

    def __neg__(self) -> "poly1d":
        return poly1d(-self.coeffs)

    def __eq__(self, other: object) -> Any:
        if _is_array(other):
            return self.coeffs == other
        return isinstance(other, poly1d) and array_equal(self.coeffs, other.coeffs)

    def __ne__(self, other: object) -> Any:
        return self.coeffs != other if _is_array(other) else not self == other

    def __len__(self) -> int:
        return len(self.coeffs) - 1

    def __iter__(self) -> Iterator[Any]:
        return iter(self.coeffs)

    def __getitem__(self, power: int) -> Any:
        return self.coeffs[~power] if 0 <= power <= len(self) else self.coeffs.dtype.type(0)

    def __setitem__(self, power: int, value: Any) -> None:
        if _order(power) > len(self):
            self.coeffs = pad(self.coeffs, (power - len(self), 0))
        self.coeffs[~power] = value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return self.coeffs.__array__(dtype, copy)

    def __repr__(self) -> str:
        return repr(np.poly1d(self.coeffs.get()))

    def __str__(self) -> str:
        return str(np.poly1d(self.coeffs.get(), variable=self.variable))
