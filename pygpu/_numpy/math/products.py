"""Products of vectors, matrices and tensors, all of which come down to contract or multiply."""

import operator
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from pygpu import _core
from pygpu._base.arguments import Shape, as_result, deliver, sole_output, together
from pygpu._base.float_errors import heeding_errstate
from pygpu._core import GPUArray, as_array, dot, matmul
from pygpu._numpy.math.complex_numbers import conjugated
from pygpu._numpy.views import broadcast_to, from_end, to_end

__all__ = [
    "cross", "dot", "einsum", "einsum_path", "inner", "kron", "matmul", "matvec", "outer",
    "tensordot", "trace", "vdot", "vecdot", "vecmat",
]  # fmt: skip


def _generalized(
    name: str,
    product: Callable[[GPUArray, GPUArray], GPUArray],
    cores: tuple[int, int, int],
    operands: list[GPUArray],
    out: Any = None,
    *,
    casting: Any = "same_kind",
    order: Any = "K",
    dtype: Any = None,
    subok: bool = True,
    axes: Any = None,
    signature: Any = None,
) -> Any:
    """A generalized ufunc's keywords, around a product.

    `cores` counts the last axes of each operand, and of the result, that the product works on:
    (2, 1, 1) for matvec. Any axes before those are a stack.
    """
    out = sole_output(out)
    if any(a.ndim < core for a, core in zip(operands, cores, strict=False)):
        shapes = " and ".join(str(a.shape) for a in operands)
        raise ValueError(f"{name}: shapes {shapes} need at least {cores[0]} and {cores[1]} axes")
    if axes is not None:
        axes = [(entry,) if hasattr(entry, "__index__") else entry for entry in axes]
        axes += [()] * (len(axes) == 2)
        if tuple(map(len, axes)) != cores:
            raise np.exceptions.AxisError(f"{name}: axes must list {cores} axes for the arrays")
        operands = [to_end(a, own) for a, own in zip(operands, axes, strict=False)]
    if signature is not None:
        if dtype is not None:
            raise TypeError("cannot specify both 'signature' and 'dtype'")
        types = (operands[0].dtype, operands[1].dtype, None)
        dtype = np.matmul.resolve_dtypes(types, signature=signature, casting=casting)[2]
    elif dtype is None:
        dtype = np.promote_types(operands[0].dtype, operands[1].dtype)
    # A product widens as it reads, so the larger operand, which may be windows, needs no copy.
    larger = operands[1].size > operands[0].size
    given = operands[larger].dtype
    widens = given != dtype and casting not in ("no", "equiv") and np.can_cast(given, dtype)
    for i in (not larger,) if widens else (0, 1):
        operands[i] = operands[i].astype(dtype, casting=casting, copy=False)
    result = product(*operands)
    if axes is not None:
        result = from_end(result, axes[2])
    elif hasattr(out, "shape") and out.shape != result.shape:  # out may widen the stack
        stack = out.shape[: out.ndim - cores[2]]
        result = broadcast_to(result, stack + result.shape[result.ndim - cores[2] :])
    return deliver(result.astype(dtype, order=order or "K", copy=False), out, casting)


def matmul_with_options(x1: Any, x2: Any, /, out: Any = None, **options: Any) -> Any:
    """The calls of matmul that the extension passes on."""
    a, b = operands = together(x1, x2)
    out = sole_output(out)
    if not options and (out is None or isinstance(out, GPUArray)):
        return matmul(a, b) if out is None else matmul(a, b, out)
    left, right = 1 + (a.ndim > 1), 1 + (b.ndim > 1)
    return _generalized("matmul", matmul, (left, right, left + right - 2), operands, out, **options)


def _vecdot(a: GPUArray, b: GPUArray) -> GPUArray:
    product = matmul(conjugated(a)[..., None, :], b[..., None])
    return as_result(product.reshape(product.shape[:-2]))


@heeding_errstate
def vecdot(x1: Any, x2: Any, /, out: Any = None, *, keepdims: bool = False, **options: Any) -> Any:
    """The dot products of vectors along `axis`, the first of each pair conjugated."""
    operands = together(x1, x2)
    if "axis" in options:
        if "axes" in options:
            raise TypeError("vecdot() takes axis or axes, not both")
        options["axes"] = [operator.index(options.pop("axis"))] * (3 if keepdims else 2)
    if keepdims:
        if len(options.get("axes") or ()) == 2:
            options["axes"] = [*options["axes"], -1]
        return _generalized(
            "vecdot", lambda a, b: _vecdot(a, b)[..., None], (1, 1, 1), operands, out, **options
        )
    return _generalized("vecdot", _vecdot, (1, 1, 0), operands, out, **options)


@heeding_errstate
def matvec(x1: Any, x2: Any, /, out: Any = None, **options: Any) -> Any:
    """Each matrix of a stack times the matching vector."""

    def product(a: GPUArray, b: GPUArray) -> GPUArray:
        return matmul(a, b[..., None])[..., 0]

    return _generalized("matvec", product, (2, 1, 1), together(x1, x2), out, **options)


@heeding_errstate
def vecmat(x1: Any, x2: Any, /, out: Any = None, **options: Any) -> Any:
    """Each vector of a stack, conjugated, times the matching matrix."""

    def product(a: GPUArray, b: GPUArray) -> GPUArray:
        return matmul(conjugated(a)[..., None, :], b)[..., 0, :]

    return _generalized("vecmat", product, (1, 2, 1), together(x1, x2), out, **options)


def general_dot(a: Any, b: Any, out: Any) -> Any:
    """The calls of dot that the extension passes on."""
    a, b = together(a, b)
    stacked = a.ndim > 1 and b.ndim > 2
    if out is not None:
        dtype = np.result_type(a.dtype, b.dtype)
        if not isinstance(out, GPUArray | np.ndarray):
            raise TypeError(f"out must be an array, not {type(out).__name__}")
        if out.dtype != dtype or not out.flags.c_contiguous:
            raise ValueError(f"dot needs an out of dtype {dtype} in C order")
        as_matmul = a.ndim and b.ndim and not stacked and out.ndim == a.ndim + b.ndim - 2
        if as_matmul and isinstance(out, GPUArray):
            return matmul(a, b, out)
    if not a.ndim or not b.ndim:
        return deliver(a * b, out)
    return deliver(tensordot(a, b, (-1, -2)) if stacked else dot(a, b), out)


def vdot(a: Any, b: Any, /) -> GPUArray:
    """The dot product of the flattened arrays, the first conjugated."""
    a, b = together(a, b)
    if a.shape == b.shape and a.ndim > 1:  # in their own shape they need no copy, and fuse
        dtype = np.result_type(a.dtype, b.dtype)
        working = np.float32 if dtype == np.float16 else dtype
        total = _core.multiply(conjugated(a), b, dtype=working).sum(dtype=working)
        return total.astype(dtype, copy=False)
    return dot(conjugated(a).reshape(-1), b.reshape(-1))


@heeding_errstate
def inner(a: Any, b: Any, /) -> GPUArray:
    """The sums of products over the last axis of each array."""
    a, b = together(a, b)
    if a.ndim and b.ndim == 1:
        return dot(a, b)
    return as_result(tensordot(a, b, (-1, -1))) if a.ndim and b.ndim else a * b


@heeding_errstate
def outer(a: Any, b: Any, out: Any = None) -> GPUArray:
    """The product of each element of a with each of b, as a matrix."""
    a, b = together(a, b)
    return _core.multiply(a.reshape(a.size, 1), b.reshape(1, b.size), out=out)


@lru_cache(maxsize=256)
def _summed_inward(first: Shape, second: Shape, left: Shape, right: Shape) -> tuple[Shape, Shape]:
    """Orders of axes in which the summed ones end the first array, and begin the second."""
    left, right = normalize_axis_tuple(left, len(first)), normalize_axis_tuple(right, len(second))
    if [first[axis] for axis in left] != [second[axis] for axis in right]:
        raise ValueError(f"shape-mismatch for sum: axes {left} of {first}, {right} of {second}")
    rows = [axis for axis in range(len(first)) if axis not in left]
    columns = [axis for axis in range(len(second)) if axis not in right]
    return (*rows, *left), (*right, *columns)


def _listed(axes: Any) -> Shape:
    return tuple(map(operator.index, axes if hasattr(axes, "__len__") else [axes]))


@heeding_errstate
def tensordot(a: Any, b: Any, axes: Any = 2) -> GPUArray:
    """The sums of products over pairs of axes, or over a's last and b's first `axes`."""
    a, b = together(a, b)
    left, right = axes if np.iterable(axes) else (range(-operator.index(axes), 0), range(axes))
    left, right = _listed(left), _listed(right)
    a_order, b_order = _summed_inward(a.shape, b.shape, left, right)
    return _core.contract(a.transpose(a_order), b.transpose(b_order), 0, len(left))


@heeding_errstate
def kron(a: Any, b: Any) -> GPUArray:
    """The Kronecker product: a copy of b, scaled, in the place of each element of a."""
    a, b = together(a, b)
    rank = max(a.ndim, b.ndim)
    left, right = ((1,) * (rank - x.ndim) + x.shape for x in (a, b))
    a = a.reshape([n for length in left for n in (length, 1)])
    b = b.reshape([n for length in right for n in (1, length)])
    blocks = _core.empty(
        np.broadcast_shapes(a.shape, b.shape), np.result_type(a.dtype, b.dtype), device=a.device
    )
    product = _core.multiply(a, b, out=blocks)
    return as_result(product.reshape(tuple(map(operator.mul, left, right))))


def _minor(u: GPUArray, v: GPUArray, j: int, k: int) -> GPUArray:
    """u[j] * v[k] - u[k] * v[j]. A missing component has no term, since 0 * inf would be NaN."""
    if j >= u.shape[-1] or k >= v.shape[-1]:
        return -(u[..., k] * v[..., j])
    if k >= u.shape[-1] or j >= v.shape[-1]:
        return u[..., j] * v[..., k]
    return u[..., j] * v[..., k] - u[..., k] * v[..., j]


@heeding_errstate
def cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> GPUArray:
    """The cross products of vectors of three elements. Those of two lie in the plane z = 0."""
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = together(a, b)
    if not a.ndim or not b.ndim:
        raise ValueError("cross takes vectors, but at least one array has zero dimension")
    a, b = to_end(a, [axisa]), to_end(b, [axisb])
    if not {a.shape[-1], b.shape[-1]} <= {2, 3}:
        raise ValueError(f"cross takes vectors of 2 or 3, not of {a.shape[-1]} and {b.shape[-1]}")
    if a.shape[-1] == b.shape[-1] == 2:
        return _minor(a, b, 0, 1)
    shape = (*np.broadcast_shapes(a.shape[:-1], b.shape[:-1]), 3)
    result = _core.empty(shape, np.result_type(a.dtype, b.dtype), device=a.device)
    for i, j, k in (0, 1, 2), (1, 2, 0), (2, 0, 1):
        result[..., i] = _minor(a, b, j, k)
    return from_end(result, [axisc])


@heeding_errstate
def trace(
    a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None
) -> GPUArray:
    """The sums along diagonals."""
    return as_array(a).diagonal(offset, axis1, axis2).sum(-1, dtype, out)


def einsum(*operands: Any, out: Any = None, optimize: Any = False, **options: Any) -> Any:
    """Sums of products in Einstein's notation, contracted in pairs.

    The order of the pairs is always chosen for speed, whatever `optimize` says.
    """
    from pygpu._numpy.math.einsum import evaluate  # here, to keep `import pygpu` quick

    return evaluate(operands, out, **options)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """NumPy's order of contraction and its report, from the shapes alone."""
    shaped = [np.broadcast_to(0, a.shape) if isinstance(a, GPUArray) else a for a in operands]
    return np.einsum_path(*shaped, optimize=optimize)


_core.by_numpy_ufunc.update(
    {
        getattr(np, own.__name__): own
        for own in (matmul, vecdot, matvec, vecmat)
        if hasattr(np, own.__name__)  # matvec and vecmat came with NumPy 2.2
    }
)
