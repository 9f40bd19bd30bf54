"""The parts of cupyx.scipy whose arguments are not SciPy's."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import numpy as np

import pygpu.scipy
from pygpu import _core
from pygpu._numpy.creation import eye
from pygpu._peers.cupy.mirrors import class_mirror, function_mirror
from pygpu.scipy.sparse._indexing import Indexing


def _adopted(result: Any) -> Any:
    """With CuPy's arrays in the containers that a mirror does not look into, too."""
    if isinstance(result, dict):
        return {key: _adopted(each) for key, each in result.items()}
    if type(result) in (tuple, list):
        return type(result)(map(_adopted, result))
    if isinstance(result, np.ndarray) and result.dtype == object:
        return [*map(_adopted, result)]
    return _core.as_cupys(result)


def with_containers(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that gives arrays in a dict, or in a NumPy array of objects."""
    return wraps(function)(lambda *args, **keywords: _adopted(function(*args, **keywords)))


def by_position(function: Callable[..., Any], first: int, names: str) -> Any:
    """The mirror of a function that takes by name what CuPy's also takes from position `first`."""

    def adapter(*args: Any, **keywords: Any) -> Any:
        named = zip(names.split()[: len(args) - first], args[first:], strict=True)
        return function(*args[:first], **dict(named), **keywords)

    return function_mirror(function, adapter=adapter, positional=first)


def mirrors_under(cls: type) -> list[Any]:
    """Those of a class and of its subclasses, which do not inherit from each other."""
    class_mirror(cls)
    return [mirror for original, mirror in _core.cupy_mirrors.items() if issubclass(original, cls)]


def mirror_attributes(cls: type, *names: str) -> None:
    """Makes the arrays that instances keep under these names follow CuPy, for the program."""
    for mirror in mirrors_under(cls):
        for name in names:
            setattr(mirror, name, _attribute(name))


def _attribute(name: str) -> property:
    def read(instance: Any) -> Any:
        value = vars(instance)[name]
        return (*value,) if isinstance(value, tuple) else value  # a mirror changes only a new one

    def write(instance: Any, value: Any) -> None:
        vars(instance)[name] = value

    return property(function_mirror(read, only_users=True, keeps_order=True), write)


def sparse_rows(matrix: Any) -> Iterator[Any]:
    """A sparse mirror's `__iter__`."""
    return map(_core.as_cupys, Indexing.__iter__(matrix))


class dia_matrix:
    """Makes a CSR matrix of (diagonals, offsets), or of anything that csr_matrix takes."""

    def __new__(cls, arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False) -> Any:
        sparse = pygpu.scipy.sparse
        if isinstance(arg1, tuple) and np.ndim(arg1[0]):
            if shape is None:
                raise ValueError("a matrix that is given by its diagonals needs a shape")
            arg1 = sparse.spdiags(*arg1, *shape)
        return _core.as_cupys(sparse.csr_matrix(arg1, shape, dtype, copy))


def invh(a: Any) -> Any:
    """The inverse of a positive definite Hermitian matrix, by Cholesky's factors."""
    factor = pygpu.scipy.linalg.cholesky(a, lower=True, check_finite=False)
    identity = eye(factor.shape[-1], dtype=factor.dtype, device=factor.device)
    return pygpu.scipy.linalg.cho_solve((factor, True), identity, check_finite=False)
