"""The parts of cupyx.scipy whose arguments are not SciPy's."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

import pygpu.scipy
from pygpu import _core
from pygpu._peers.cupy.mirrors import class_mirror

_PRODUCTS = ("matvec", "rmatvec", "matmat", "rmatmat")


def distance_transform_edt(
    image: Any,
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Any = None,
    indices: Any = None,
    *,
    block_params: Any = None,
    float64_distances: bool = True,
) -> Any:
    """The distance of each element from the nearest zero, in float64 or float32."""
    narrow = None
    if return_distances and not float64_distances:
        narrow, distances = distances, None
    result = pygpu.scipy.ndimage.distance_transform_edt(
        image, sampling, return_distances, return_indices, distances, indices
    )
    if float64_distances or not return_distances:
        return result
    found, *rest = result if isinstance(result, tuple) else (result,)
    if narrow is not None:
        narrow[...] = found
        return rest[0] if rest else None
    return (found.astype(np.float32), *rest) if rest else found.astype(np.float32)


def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    """SciPy's, with each coordinate as a 0-d array."""
    centers = pygpu.scipy.ndimage.center_of_mass(input, labels, index)
    rows = _core.as_cupys(_core.asarray(centers, np.float64))
    return tuple(rows) if isinstance(centers, tuple) else [*map(tuple, rows)]


class dia_matrix:
    """Makes a CSR matrix of (diagonals, offsets), or of anything that csr_matrix takes."""

    def __new__(cls, arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False) -> Any:
        sparse = pygpu.scipy.sparse
        if isinstance(arg1, tuple) and np.ndim(arg1[0]):
            if shape is None:
                raise ValueError("a matrix that is given by its diagonals needs a shape")
            arg1 = sparse.spdiags(*arg1, *shape)
        return _core.as_cupys(sparse.csr_matrix(arg1, shape, dtype, copy))


def lsmr(A: Any, b: Any, x0: Any = None, *args: Any, **keywords: Any) -> Any:
    """SciPy's lsmr, with x0 as the third parameter."""
    return pygpu.scipy.sparse.linalg.lsmr(A, b, *args, x0=x0, **keywords)


def _given_cupys(product: Callable[..., Any]) -> Callable[..., Any]:
    """A program's product, which gets a vector that follows CuPy when a solver calls it."""

    @wraps(product)
    def wrapper(*args: Any) -> Any:
        return product(*args[:-1], _core.as_cupys(args[-1]))

    return wrapper


def operator_mirror(original: type) -> Any:
    """LinearOperator's, for a program that gives its products as functions or as methods."""
    mirror = class_mirror(original)

    def make(*args: Any, **keywords: Any) -> Any:
        def adapted(each: Any) -> Any:
            return _given_cupys(each) if callable(each) and not isinstance(each, type) else each

        return original(*map(adapted, args), **{k: adapted(v) for k, v in keywords.items()})

    def adapt_methods(cls: type) -> None:
        for name in _PRODUCTS:
            if product := vars(cls).get(f"_{name}"):
                setattr(cls, f"_{name}", _given_cupys(product))

    mirror._make, mirror.__init_subclass__ = staticmethod(make), classmethod(adapt_methods)
    return mirror
