"""The products of numpy.linalg, which are stricter than those of the same name in numpy."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from numpy.linalg import LinAlgError

from pygpu._base.arguments import together
from pygpu._core import GPUArray, as_array, dot, matmul
from pygpu._numpy.math import products
from pygpu._numpy.math.products import tensordot, vecdot
from pygpu._numpy.views import matrix_transpose

__all__ = [
    "cross", "diagonal", "matmul", "matrix_transpose", "multi_dot", "outer", "tensordot", "trace",
    "vecdot",
]  # fmt: skip


def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> GPUArray:
    """The cross products of vectors of three elements."""
    a, b = together(x1, x2)
    if a.shape[axis] != 3 or b.shape[axis] != 3:
        raise ValueError(f"cross takes vectors of 3, not of {a.shape[axis]} and {b.shape[axis]}")
    return products.cross(a, b, axis=axis)


def outer(x1: Any, x2: Any, /) -> GPUArray:
    """The outer product of two vectors."""
    a, b = together(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer takes two vectors, not shapes {a.shape} and {b.shape}")
    return products.outer(a, b)


def diagonal(x: Any, /, *, offset: int = 0) -> GPUArray:
    """A view of a diagonal of each matrix."""
    return as_array(x).diagonal(offset, -2, -1)


def trace(x: Any, /, *, offset: int = 0, dtype: Any = None) -> GPUArray:
    """The sum along a diagonal of each matrix."""
    return products.trace(x, offset, -2, -1, dtype)


def multi_dot(arrays: Sequence[Any], *, out: Any = None) -> GPUArray:
    """The product of a chain of matrices, in the cheapest order. The ends may be vectors."""
    chain = together(*arrays)
    if len(chain) < 2:
        raise ValueError(f"multi_dot takes at least two arrays, not {len(chain)}")
    if len(chain) == 2:
        return dot(chain[0], chain[1], out)
    if any(a.ndim != 2 for a in chain[1:-1]) or not {chain[0].ndim, chain[-1].ndim} <= {1, 2}:
        raise LinAlgError(f"multi_dot takes matrices, not shapes {[a.shape for a in chain]}")
    sizes = [len(a) for a in chain] + [chain[-1].shape[1] if chain[-1].ndim == 2 else 1]
    sizes[0] = sizes[0] if chain[0].ndim == 2 else 1

    @cache
    def best(start: int, stop: int) -> tuple[int, int]:
        """The cost of this part of the chain, and where to split it."""
        costs = (
            (best(start, at)[0] + best(at, stop)[0] + sizes[start] * sizes[at] * sizes[stop], at)
            for at in range(start + 1, stop)
        )
        return min(costs, default=(0, start))

    return _multiply_chain(chain, best, 0, len(chain), out)


def _multiply_chain(
    chain: list[GPUArray], best: Any, start: int, stop: int, out: Any = None
) -> Any:
    if stop - start == 1:
        return chain[start]
    at = best(start, stop)[1]
    return dot(_multiply_chain(chain, best, start, at), _multiply_chain(chain, best, at, stop), out)
