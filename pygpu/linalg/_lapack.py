"""Calling the factorisations: their dtypes, their layouts, their failures, and scaling for them.

Small matrices go to pygpu's kernels (src/engine/primitives/factor.h), and the others to cuSOLVER
(src/library/solver.h). Both give LAPACK's `info` for each matrix, which is zero on success.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NoReturn

import numpy as np
from numpy.linalg import LinAlgError

from pygpu import _core
from pygpu._core import GPUArray, as_array
from pygpu._numpy.creation import diagonal_numbers
from pygpu._numpy.math.complex_numbers import by_parts

JACOBI_LIMIT = 32  # the largest matrices that cuSOLVER's batched Jacobi routines take


def matrices(a: Any, square: bool = False) -> GPUArray:
    a = as_array(a)
    if a.ndim < 2:
        raise LinAlgError(
            f"{a.ndim}-dimensional array given. Array must be at least two-dimensional"
        )
    if square and a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"Last 2 dimensions of the array must be square, not {a.shape[-2:]}")
    return a


def working_dtype(*arrays: GPUArray) -> np.dtype[Any]:
    """Single precision if all have it, else double; complex if any is."""
    return _working_dtype(*[a.dtype for a in arrays])


@cache
def _working_dtype(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    for dtype in dtypes:
        if dtype.char not in "fdFD" and dtype.kind not in "biu":
            raise TypeError(f"array type {dtype} is unsupported in linalg; convert to float32")
    letters = "".join(dtype.char for dtype in dtypes)
    single, is_complex = not letters.strip("fF"), "F" in letters or "D" in letters
    return np.dtype(("DF" if is_complex else "df")[single])


def real_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(dtype.char.lower())


def is_single(dtype: np.dtype[Any]) -> bool:
    return dtype.char in "fF"


def in_double(a: GPUArray) -> GPUArray:
    """NumPy factors every matrix in double precision. Use this where more than the last digits
    depend on that: in a rank, a cut-off, or whether a factorisation exists."""
    return a.astype(np.promote_types(working_dtype(a), np.float64), copy=False)


def largest(sizes: GPUArray, axes: Any) -> GPUArray:
    """The maximum, or zero where there are no elements."""
    return _core.reduce("max", sizes, axes, empty=0)


def _part_sizes(a: GPUArray) -> GPUArray:
    """A size for each element which, unlike a complex modulus, cannot overflow."""
    return _core.maximum(abs(a.real), abs(a.imag)) if a.dtype.kind == "c" else abs(a)


def binary_size(a: GPUArray) -> GPUArray:
    """For each column, a power of two near its largest element. Dividing by it loses nothing."""
    sizes = largest(_part_sizes(a), 0)
    lowest = np.finfo(sizes.dtype).minexp + 1  # so that the reciprocal is finite
    return _core.ldexp(sizes.dtype.type(0.5), _core.maximum(_core.frexp(sizes)[1], lowest))


def new_vectors(a: GPUArray, length: int, dtype: Any) -> GPUArray:
    """One for each matrix of `a`."""
    return _core.empty((*a.shape[:-2], length), dtype, device=a.device)


def new_matrices(a: GPUArray, rows: int, columns: int, dtype: Any) -> GPUArray:
    """One for each matrix of `a`, column-major."""
    return _core.empty((*a.shape[:-2], columns, rows), dtype, device=a.device).mT


def column_major(a: GPUArray, dtype: Any) -> GPUArray:
    """A copy for a routine to overwrite."""
    return a.mT.astype(dtype, "C").mT


def finite_column_major(a: GPUArray, dtype: Any) -> tuple[GPUArray, GPUArray]:
    """A copy with zeros for what an iteration could not converge on, and each matrix's size: its
    largest part, which is not finite if it had such elements."""
    finite = _core.isfinite(a.mT)
    sizes = largest(_part_sizes(a.mT.astype(dtype, copy=False)), (-2, -1))
    return _core.where(finite, a.mT, 0).astype(dtype, "C").mT, sizes


def row_major(a: GPUArray) -> GPUArray:
    return a.astype(a.dtype, "C", copy=False)


def identity_like(a: GPUArray) -> GPUArray:
    """True on the diagonal of each matrix."""
    return diagonal_numbers(a.shape, a.device) == 0


def is_small(a: GPUArray) -> bool:
    """Whether the matrices are for factor_small."""
    return a.size > 0 and max(a.shape[-2:]) <= _core.MAX_SMALL_MATRIX


def run_small(routine: str, result: GPUArray, a: GPUArray, *b: GPUArray) -> GPUArray:
    """Fills in the result. Gives `info` for each matrix of `a`."""
    info, dtype = _core.empty(a.shape[:-2], np.int32, device=a.device), result.dtype
    _core.factor_small(routine, result, info, *[x.astype(dtype, copy=False) for x in (a, *b)])
    return info


def suits_batching(a: GPUArray, limit: int = 512) -> bool:
    """Whether one call for the whole stack beats a call for each matrix, which uses the whole
    device on it."""
    rows, columns = a.shape[-2:]
    count = a.size // max(rows * columns, 1)
    return count > 1 and max(rows, columns) <= min(limit, 32 * count)


def run(
    routine: str, a: GPUArray, *others: GPUArray, job: str = "N", batched: bool = False
) -> GPUArray:
    """Overwrites column-major matrices and vectors. Gives LAPACK's `info` for each matrix."""
    info = _core.zeros(a.shape[:-2], np.int32, device=a.device)
    dense = (x.mT if x.ndim == a.ndim else x for x in (a, *others))
    _core.lapack(routine, job, batched, info, *dense)
    return info


def run_pivoting(routine: str, lu: GPUArray, *others: GPUArray) -> tuple[GPUArray, GPUArray]:
    """The same for getrf or gesv. Gives the pivots, which count from 1, and `info`."""
    rows, columns = lu.shape[-2:]
    batched = rows == columns and suits_batching(lu)
    pivots = new_vectors(lu, min(rows, columns), np.int32 if batched else np.int64)
    return pivots, run(routine, lu, pivots, *others, batched=batched)


def any_failed(info: GPUArray) -> bool:
    return bool(info.any() if info.ndim else info)


def refuse(info: GPUArray, message: str) -> NoReturn:
    where = tuple(map(int, np.argwhere(info.get())[0]))
    raise LinAlgError(f"{message} (at index {where} of the stack)" if where else message)


def check(info: GPUArray, message: str) -> None:
    """Waits for the routine, and raises if it failed for any matrix."""
    if any_failed(info):
        refuse(info, message)


@cache
def _lowest_size(dtype: np.dtype[Any]) -> float:
    """Below this, or above its reciprocal, LAPACK scales a matrix. cuSOLVER does not, and takes
    elements for zeros."""
    return float(np.finfo(dtype).smallest_normal) ** 0.5 / float(np.finfo(dtype).eps)


def _times_power_of_two(a: GPUArray, exponents: GPUArray) -> GPUArray:
    return by_parts(lambda part: _core.ldexp(part, exponents), a)


def _iterate_scaled(
    routine: Callable[[GPUArray, bool], tuple[GPUArray, ...]],
    a: GPUArray,
    sizes: GPUArray,
    message: str,
    batched: bool,
) -> list[GPUArray]:
    """Of the results, only the values, a vector for each matrix, depend on the scale."""
    exponents = _core.frexp(sizes)[1][..., None]
    scaled = _times_power_of_two(a.astype(working_dtype(a), copy=False), -exponents[..., None])
    results = iterate(routine, scaled, message, batched)
    return [x if x.ndim == a.ndim else _times_power_of_two(x, exponents) for x in results]


def iterate(
    routine: Callable[[GPUArray, bool], tuple[GPUArray, ...]],
    a: GPUArray,
    message: str,
    batched: bool = False,
) -> list[GPUArray]:
    """The results of an iterative routine, which gives them after `info` and its input's sizes.
    Where the batched Jacobi form does not converge, the general one usually does."""
    info, sizes, *results = routine(a, batched)
    lowest = _lowest_size(sizes.dtype)
    if not (((sizes >= lowest) & (sizes <= 1 / lowest)) | (sizes == 0)).all():
        if not _core.isfinite(sizes).all():
            raise LinAlgError(f"{message}: the array must not contain infs or NaNs")
        return _iterate_scaled(routine, a, sizes, message, batched)
    if not any_failed(info):
        return results
    if batched:
        failed = info != 0
        info[failed], _, *again = routine(a[failed], False)
        for result, part in zip(results, again, strict=True):
            result[failed] = part
    check(info, message)
    return results
