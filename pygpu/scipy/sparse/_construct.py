"""Making sparse matrices from diagonals, from others, and at random."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu import _core
from pygpu import random as _random
from pygpu._base.arguments import on_host, together
from pygpu._core import GPUArray
from pygpu.scipy.sparse._base import (
    CLASSES,
    Sparse,
    as_sparse,
    build,
    build_coo,
    check_dtype,
    dense_operand,
    plane_of,
)
from pygpu.scipy.sparse._formats import coo_matrix, sparray
from pygpu.scipy.sparse._patterns import CANONICAL, Compressed
from pygpu.scipy.sparse._products import is_scalar
from pygpu.scipy.sparse._rows import Rows, diagonal_length, from_dense, unit_diagonal
from pygpu.scipy.sparse._vectors import counting, index_dtype, put, take, wide

__all__ = [
    "diags", "diags_array", "eye", "eye_array", "find", "identity", "kron", "kronsum", "rand",
    "random", "random_array", "spdiags", "tril", "triu",
]  # fmt: skip

_FLOATING: Any = (
    object()
)  # the default dtype of diags: that of the values, but float64 for integers


def operands(values: Any) -> tuple[list[Any], bool]:
    """Each as a sparse matrix on one device, and whether a result is to be an array."""
    device = next((v.device for v in values if isinstance(v, GPUArray | Sparse)), None)
    given = [as_sparse(value, device) for value in values]
    matrices = [
        coo_matrix(dense_operand(value, device)) if matrix is None else matrix
        for value, matrix in zip(values, given, strict=True)
    ]
    return matrices, any(isinstance(matrix, sparray) for matrix in given)


def _two_extents(shape: Any) -> tuple[int, int]:
    return plane_of(coo_matrix._parse_shape(shape))


def _banded(bands: list[GPUArray], offsets: list[int], shape: tuple[int, int], dtype: Any) -> Rows:
    """Each band is one value, or runs down its diagonal from the top until either ends."""
    if len(set(offsets)) < len(offsets):
        raise ValueError(f"the offsets {offsets} name a diagonal twice")
    rising = sorted(offsets)
    device = bands[0].device if bands else None
    table = _core.zeros((len(bands), shape[0]), check_dtype(dtype), device=device)
    for band, offset in zip(bands, offsets, strict=True):
        first, length = max(-offset, 0), max(diagonal_length(shape, offset), 0)
        band = band[:length] if band.ndim else band
        table[rising.index(offset), first : first + (band.size if band.ndim else length)] = band
    # Each row of the table's transpose has the elements of that row of the matrix, in order.
    slots, data = from_dense(table.T)
    columns = slots.along(0) + take(_core.asarray(rising, np.int64, device=device), slots.indices)
    return Rows(Compressed.of(slots.indptr, columns, shape, **CANONICAL), data)


def _diags(
    diagonals: Any, offsets: Any, shape: Any, format: Any, dtype: Any, is_array: bool
) -> Any:
    if is_scalar(offsets):
        if len(diagonals) and not is_scalar(diagonals[0]):
            raise ValueError("there are several diagonals but one offset; give one for each")
        diagonals, offsets = [diagonals], [offsets]
    bands = [band.reshape(-1) for band in together(*diagonals)]
    offsets = [int(offset) for offset in on_host(offsets)]
    if len(bands) != len(offsets) or not bands:
        raise ValueError(f"there are {len(bands)} diagonals and {len(offsets)} offsets")
    shape = _two_extents((bands[0].size + abs(offsets[0]),) * 2 if shape is None else shape)
    if dtype is _FLOATING:
        dtype = np.result_type(*(b.dtype if b.dtype.kind in "fc" else float for b in bands))
    elif dtype is None:
        dtype = np.result_type(*(band.dtype for band in bands))
    for band, offset in zip(bands, offsets, strict=True):
        if (length := diagonal_length(shape, offset)) < 0:
            raise ValueError(f"offset {offset} is out of bounds for shape {shape}")
        if band.size != 1 and band.size < length:
            raise ValueError(
                f"diagonal {offset} of shape {shape} has {length} elements, not {band.size}"
            )
    bands = [band.reshape(()) if band.size == 1 else band for band in bands]
    return build(*_banded(bands, offsets, shape, dtype), is_array).asformat(format)


def diags(
    diagonals: Any, offsets: Any = 0, shape: Any = None, format: Any = None, dtype: Any = _FLOATING
) -> Any:
    """A sparse matrix with these diagonals, each a vector or one value; CSR by default."""
    return _diags(diagonals, offsets, shape, format, dtype, False)


def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: Any = None,
    format: Any = None,
    dtype: Any = _FLOATING,
) -> Any:
    """A sparse array with these diagonals, each a vector or one value; CSR by default."""
    return _diags(diagonals, offsets, shape, format, dtype, True)


def spdiags(data: Any, diags: Any, m: Any = None, n: Any = None, format: Any = None) -> Any:
    """A sparse matrix whose diagonal diags[k] has data[k][j] in column j; CSR by default."""
    table, offsets = _core.asarray(data), np.atleast_1d(on_host(diags)).astype(int).tolist()
    table = table.reshape(1, table.size) if table.ndim < 2 else table
    if table.ndim > 2 or len(table) != len(offsets):
        raise ValueError(f"data of shape {table.shape} does not have {len(offsets)} diagonals")
    shape = _two_extents((m, n) if n is not None else table.shape[1:] * 2 if m is None else m)
    bands = [band[max(offset, 0) :] for band, offset in zip(table, offsets, strict=True)]
    return build(*_banded(bands, offsets, shape, table.dtype), False).asformat(format)


def _eye(m: Any, n: Any, k: int, dtype: Any, format: Any, is_array: bool) -> Any:
    shape = _two_extents((int(m), int(m if n is None else n)))
    if diagonal_length(shape, k := operator.index(k)) < 0:
        raise ValueError(f"offset {k} is out of bounds for shape {shape}")
    return build(*unit_diagonal(shape, k, check_dtype(dtype), None), is_array).asformat(format)


def eye(m: Any, n: Any = None, k: int = 0, dtype: Any = float, format: Any = None) -> Any:
    """A sparse matrix with ones on diagonal k; CSR by default."""
    return _eye(m, n, k, dtype, format, False)


def eye_array(m: Any, n: Any = None, *, k: int = 0, dtype: Any = float, format: Any = None) -> Any:
    """A sparse array with ones on diagonal k; CSR by default."""
    return _eye(m, n, k, dtype, format, True)


def identity(n: Any, dtype: Any = "d", format: Any = None) -> Any:
    """The identity as a sparse matrix; CSR by default."""
    return _eye(n, n, 0, dtype, format, False)


def _kronecker(a: Rows, b: Rows) -> Rows:
    """Every pair of entries goes straight to its place, so nothing is sorted or waited for."""
    outer, inner, device = a.pattern, b.pattern, a.data.device
    shape = outer.shape[0] * inner.shape[0], outer.shape[1] * inner.shape[1]
    size = outer.size * inner.size

    def rows_of(pattern: Compressed) -> tuple[GPUArray, GPUArray]:
        return wide(pattern.indptr[:-1]), wide(pattern.lengths())

    def start(outer_start: GPUArray, outer_length: GPUArray, inner_start: GPUArray) -> GPUArray:
        """That of the row which two rows make."""
        return outer_start[:, None] * inner.size + outer_length[:, None] * inner_start

    starts = start(*rows_of(outer), rows_of(inner)[0]).reshape(-1)
    indptr = _core.concatenate([starts, counting(1, starts, 1, size)])
    outer_start, outer_length = map(outer.for_each_entry, rows_of(outer))
    inner_start, inner_length = map(inner.for_each_entry, rows_of(inner))
    positions = (
        start(outer_start, outer_length, inner_start)
        + (counting(outer.size, starts) - outer_start)[:, None] * inner_length
        + (counting(inner.size, starts) - inner_start)
    )
    columns = wide(outer.indices)[:, None] * inner.shape[1] + inner.indices
    products = a.data[:, None] * b.data
    indices = put(_core.empty(size, index_dtype(*shape, size), device=device), positions, columns)
    data = put(_core.empty(size, products.dtype, device=device), positions, products)
    return Rows(Compressed.of(indptr, indices, shape, **CANONICAL), data)


def kron(A: Any, B: Any, format: Any = None) -> Any:
    """The Kronecker product. By default it is COO, or CSR if B is at least half full."""
    (a, b), is_array = operands([A, B])
    lines = _kronecker(a._canonical(0), b._canonical(0))
    product = build(*lines, is_array, 0, lines.pattern.shape[-max(a.ndim, b.ndim) :])
    is_full = b.ndim == 2 and 2 * b.nnz >= math.prod(b.shape) and lines.data.size
    return product.asformat(format or ("csr" if is_full else "coo"))


def kronsum(A: Any, B: Any, format: Any = None) -> Any:
    """kron(I, A) + kron(B, I), for square matrices."""
    (a, b), is_array = operands([A, B])
    for name, matrix in ("A", a), ("B", b):
        if matrix.shape != matrix.shape[:1] * 2:
            raise ValueError(f"{name} is not square: it has shape {matrix.shape}")
    dtype = np.result_type(a.dtype, b.dtype)
    within = _kronecker(unit_diagonal(b.shape, 0, dtype, a.device), a._canonical(0))
    between = _kronecker(b._canonical(0), unit_diagonal(a.shape, 0, dtype, a.device))
    return (build(*within, is_array) + build(*between, is_array)).asformat(format)


def tril(A: Any, k: int = 0, format: Any = None) -> Any:
    """The entries on and below diagonal k; COO by default."""
    return operands([A])[0][0]._where(lambda i, j, _: j - i <= k).asformat(format)


def triu(A: Any, k: int = 0, format: Any = None) -> Any:
    """The entries on and above diagonal k; COO by default."""
    return operands([A])[0][0]._where(lambda i, j, _: j - i >= k).asformat(format)


def find(A: Any) -> tuple[GPUArray, GPUArray, GPUArray]:
    """The rows, columns and values of the elements that are not zero, row by row."""
    found = operands([A])[0][0].tocoo()._summed()._where(lambda i, j, data: data != 0)
    return found.row, found.col, found.data


def _at_random(
    shape: Any,
    density: float,
    dtype: Any,
    seed: Any,
    sample: Callable[[int], Any] | None,
    is_array: bool,
) -> Any:
    shape, dtype = CLASSES["coo", is_array]._parse_shape(shape), check_dtype(dtype)
    if not 0 <= density <= 1:
        raise ValueError(f"density must be between 0 and 1, not {density}")
    if (elements := math.prod(shape)) >= 2**63:
        raise ValueError(f"int64 cannot number the elements of shape {shape}")
    generator = _random._shared if seed is None else _random.default_rng(seed)
    size, width = round(density * elements), max(shape[-1], 1)
    places = _core.sort_rows(generator.choice(elements, size, replace=False))
    if sample is not None:
        values = sample(size)
    elif dtype.kind in "iu":
        values = generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, size, dtype)
    else:
        values = generator.random(size)
        values = values + 1j * generator.random(size) if dtype.kind == "c" else values
    data = _core.as_array(values, places.device).astype(dtype)
    return build_coo((places // width, places % width, data), shape, is_array, **CANONICAL)


def _seed(rng: Any, random_state: Any) -> Any:
    if rng is not None and random_state is not None:
        raise TypeError("rng and random_state are two names for one argument; give one")
    return random_state if rng is None else rng


def random_array(
    shape: Any,
    *,
    density: float = 0.01,
    format: Any = "coo",
    dtype: Any = None,
    rng: Any = None,
    data_sampler: Any = None,
    random_state: Any = None,
) -> Any:
    """A sparse array with entries at random places, drawn by pygpu.random's generators."""
    sample = data_sampler and (lambda size: data_sampler(size=size))
    return _at_random(shape, density, dtype, _seed(rng, random_state), sample, True).asformat(
        format
    )


def random(
    m: Any,
    n: Any,
    density: float = 0.01,
    format: Any = "coo",
    dtype: Any = None,
    rng: Any = None,
    data_rvs: Any = None,
    *,
    random_state: Any = None,
) -> Any:
    """A sparse matrix with entries at random places, drawn by pygpu.random's generators."""
    shape, seed = (int(m), int(m if n is None else n)), _seed(rng, random_state)
    return _at_random(shape, density, dtype, seed, data_rvs, False).asformat(format)


def rand(
    m: Any,
    n: Any,
    density: float = 0.01,
    format: Any = "coo",
    dtype: Any = None,
    rng: Any = None,
    *,
    random_state: Any = None,
) -> Any:
    """As random, with values that are uniform in [0, 1)."""
    return random(m, n, density, format, dtype, rng, random_state=random_state)
