"""The cpu device's stand-ins for NVIDIA's libraries: their calls, on addresses, by NumPy.

They keep the libraries' restrictions and harmful habits, so that code which plans a call wrongly
fails without a GPU too. src/library/stand_ins.h says how they are reached.
"""

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from pygpu._base.errors import DeviceError

Host = np.ndarray[Any, Any]


def _array_at(address: int, dtype: str, shape: tuple[int, ...], steps: Sequence[int]) -> Host:
    """The memory as an array, whose strides are given in elements."""
    interface = {
        "version": 3,
        "typestr": np.dtype(dtype).str,
        "data": (address, False),
        "shape": shape,
        "strides": tuple(step * np.dtype(dtype).itemsize for step in steps),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


# cuFFT

C2C, R2C, C2R = range(3)

# The address, the embedding, the stride and the distance.
Side = tuple[int, tuple[int, ...], int, int]


def _elements(side: Side, shape: tuple[int, ...], dtype: str, alignment: int) -> Host:
    address, embed, stride, distance = side
    steps = [stride]
    for extent in embed[len(shape) - 2 : 0 : -1]:
        steps.insert(0, steps[0] * extent)
    if (
        len(shape) - 1 not in (1, 2, 3)
        or min(distance, *steps) <= 0
        or any(room < extent for room, extent in zip(embed, shape[1:], strict=False))
        or address % alignment
    ):
        raise DeviceError(f"cuFFT would refuse shape {shape} with layout {side}")
    return _array_at(address, dtype, shape, (distance, *steps))


@np.errstate(all="ignore")
def fft(
    kind: int, size: int, lengths: tuple[int, ...], batch: int, inverse: int, read: Side, to: Side
) -> None:
    """One call of src/library/fft_layout.h."""
    whole, half = (batch, *lengths), (batch, *lengths[:-1], lengths[-1] // 2 + 1)
    real_type, complex_type = f"f{size // 2}", f"c{size}"
    source = _elements(
        read, half if kind == C2R else whole, real_type if kind == R2C else complex_type, size
    )
    target = _elements(
        to, half if kind == R2C else whole, real_type if kind == C2R else complex_type, size
    )
    in_place = kind == C2C and read == to
    if np.may_share_memory(source, target) and not in_place and np.shares_memory(source, target):
        raise DeviceError("cuFFT would overwrite input that it has yet to read")
    axes = tuple(range(1, len(whole)))
    if kind == R2C:
        np.fft.rfftn(source, axes=axes, out=target)
    elif kind == C2C and inverse:
        np.fft.ifftn(source, axes=axes, norm="forward", out=target)
    elif kind == C2C:
        np.fft.fftn(source, axes=axes, out=target)
    else:
        np.fft.ifftn(source, axes=axes[:-1], norm="forward", out=source)
        np.fft.irfft(source, lengths[-1], norm="forward", out=target)
        # As cuFFT does, give garbage for edges that are not real, and destroy the input.
        target += source[..., :1].imag
        if lengths[-1] % 2 == 0:
            target -= source[..., -1:].imag / 2
        source[...] = np.nan


# cuBLAS


def _matrices(dtype: str, shape: tuple[int, ...], address: int, leading: int, stride: int) -> Host:
    """A stack of column-major matrices."""
    if leading < max(shape[1], 1) or stride < 0 or address % np.dtype(dtype).itemsize:
        raise ValueError(f"a BLAS cannot address matrices {shape} with strides {stride, leading}")
    return _array_at(address, dtype, shape, (stride, 1, leading))


@np.errstate(all="ignore")
def gemm(dtype: str, m: int, n: int, k: int, count: int, a: Any, b: Any, c: Any) -> None:
    """The product of src/library/blas.h."""

    def operand(rows: int, columns: int, *layout: int) -> Host:
        if layout[3]:
            return _matrices(dtype, (count, columns, rows), *layout[:3]).mT
        return _matrices(dtype, (count, rows, columns), *layout[:3])

    product = _matrices(dtype, (count, m, n), *c[:3])
    working = np.promote_types(dtype, np.float32)
    np.matmul(operand(k, n, *b).mT, operand(m, k, *a).mT, out=product.mT, dtype=working)


# cuSPARSE

# The dtype, the rows, columns and entries, and the addresses of indptr, indices and data.
Sparse = tuple[str, int, int, int, int, int, int]


def _vectors(matrix: Sparse) -> tuple[Host, Host, Host]:
    dtype, rows, _, entries, indptr, indices, data = matrix
    return (
        _array_at(indptr, "i4", (rows + 1,), (1,)),
        _array_at(indices, "i4", (entries,), (1,)),
        _array_at(data, dtype, (entries,), (1,)),
    )


def _canonical(matrix: Sparse) -> tuple[Host, Host, Host, Host]:
    """Its indptr, and each entry's row, column and value."""
    indptr, indices, data = _vectors(matrix)
    lengths, columns = np.diff(indptr), matrix[2]
    if data.size and indptr[0] == 0 and indptr[-1] == data.size and lengths.min() >= 0:
        rows = np.arange(lengths.size).repeat(lengths)
        is_sorted = (np.diff(rows * columns + indices) > 0).all()
        if is_sorted and indices.min() >= 0 and indices.max() < columns:
            return indptr, rows, indices, data
    raise DeviceError("cuSPARSE would be given a matrix that is empty, malformed or not canonical")


@np.errstate(all="ignore")
def spgemm(a: Sparse, b: Sparse, c: Sparse) -> None:
    """The product of src/library/cusparse.h. Sums that come to zero are stored too."""
    _, rows, inner, left = _canonical(a)
    starts, _, columns, right = _canonical(b)
    counts = np.diff(starts)[inner]
    chosen = np.arange(counts.sum()) + (starts[inner + 1] - counts.cumsum()).repeat(counts)
    keys, places = np.unique(rows.repeat(counts) * c[2] + columns[chosen], return_inverse=True)
    indptr, indices, data = _vectors(c)
    indptr[:] = keys.searchsorted(np.arange(indptr.size) * c[2])
    indices[: keys.size], data[: keys.size] = keys % c[2], 0
    np.add.at(data, places, left.repeat(counts) * right[chosen])


@np.errstate(all="ignore")
def spsm(a: Sparse, is_lower: bool, b: int, x: int, width: int) -> None:
    """The triangular solve of src/library/cusparse.h."""
    starts, rows, columns, values = _canonical(a)
    given, solution = (_array_at(at, a[0], (a[1], width), (width, 1)) for at in (b, x))
    if (columns > rows if is_lower else columns < rows).any() or (columns == rows).sum() < a[1]:
        raise DeviceError("cuSPARSE would be given other than a triangle with all its diagonal")
    for row in range(a[1])[:: 1 if is_lower else -1]:
        first, last = starts[row], starts[row + 1] - 1
        others, pivot = (
            (slice(first, last), last) if is_lower else (slice(first + 1, last + 1), first)
        )
        solution[row] = (given[row] - values[others] @ solution[columns[others]]) / values[pivot]


# cuSOLVER. Each routine gets `info`, the matrices, and its other arrays as a flat part for each.


def _stack(parts: Host, rows: int) -> Host:
    """Flat parts as column-major matrices."""
    return parts.reshape(len(parts), -1, rows).mT


def _factor_columns(a: Host, pivots: Host, first: int, last: int) -> None:
    """LU with partial pivoting, by halves so that nearly all the work is in matmul."""
    if last - first == 1:
        column, every = a[:, first:, first], np.arange(len(a))
        chosen = first + (abs(column.real) + abs(column.imag)).argmax(axis=1)
        pivots[:, first] = chosen + 1
        a[every, chosen], a[:, first] = a[:, first].copy(), a[every, chosen]
        column[:, 1:] /= np.where(column[:, :1] == 0, 1, column[:, :1])
        return
    middle = (first + last) // 2
    left, right = slice(first, middle), slice(middle, last)
    _factor_columns(a, pivots, first, middle)
    lower = np.tril(a[:, left, left], -1) + np.eye(middle - first, dtype=a.dtype)
    a[:, left, right] = np.linalg.solve(np.nan_to_num(lower, posinf=0, neginf=0), a[:, left, right])
    a[:, middle:, right] -= a[:, middle:, left] @ a[:, left, right]
    _factor_columns(a, pivots, middle, last)


def _trsm(transposed: bool, job: str, batched: bool, info: Host, a: Host, b: Host) -> None:
    n, a = a.shape[-1], a.mT if transposed else a
    x, is_lower = _stack(b, n), (job in "Ll") != transposed
    for row in range(n) if is_lower else reversed(range(n)):
        own, known = slice(row, row + 1), slice(row) if is_lower else slice(row + 1, n)
        x[:, own] -= a[:, own, known] @ x[:, known]
        x[:, own] /= 1 if job.islower() else a[:, own, own]


def _getrf(job: str, batched: bool, info: Host, a: Host, pivots: Host) -> None:
    if pivots.dtype != (np.int32 if batched else np.int64):
        raise TypeError(f"this form of getrf does not write pivots of dtype {pivots.dtype}")
    m, n = a.shape[1:]
    if batched and m != n:
        raise ValueError(f"this form of getrf does not take matrices of shape {m, n}")
    _factor_columns(a, pivots, 0, min(m, n))
    if n > m:
        _trsm(False, "l", batched, info, a[..., :m], a[..., m:].mT)
    info[:] = (a.diagonal(0, 1, 2) == 0).any(axis=1)


def _each(info: Host, work: Callable[[slice], None]) -> None:
    """Does the work for all matrices at once or, if any fails, for each in turn."""
    try:
        work(slice(None))
    except np.linalg.LinAlgError:
        for i in range(len(info)):
            try:
                work(slice(i, i + 1))
            except np.linalg.LinAlgError:
                info[i] = 1


def _gesv(job: str, batched: bool, info: Host, a: Host, pivots: Host, b: Host) -> None:
    b = _stack(b, a.shape[-1])
    _each(info, lambda some: np.copyto(b[some], np.linalg.solve(a[some], b[some])))
    a[...] = np.nan


def _potrf(job: str, batched: bool, info: Host, a: Host) -> None:
    lower = np.tri(a.shape[-1], dtype=bool)
    _each(info, lambda some: np.copyto(a[some], np.linalg.cholesky(a[some]), where=lower))


def _geqrf(job: str, batched: bool, info: Host, a: Host, tau: Host) -> None:
    a.mT[...], tau[...] = np.linalg.qr(a, "raw")


def _orgqr(job: str, batched: bool, info: Host, a: Host, tau: Host) -> None:
    """The product of the reflectors in V is I - V T V', for a triangular T."""
    (m, n), k = a.shape[1:], tau.shape[1]
    v = np.tril(a[..., :k], -1) + np.eye(m, k)
    scales = tau[..., None]
    system = np.eye(k) + np.triu(np.nan_to_num(scales * (v.mT.conj() @ v), posinf=0, neginf=0), 1)
    a[...] = np.eye(m, n) - v @ np.linalg.solve(system, scales * v[:, :n].mT.conj())


def _syevd(job: str, batched: bool, info: Host, a: Host, w: Host) -> None:
    w[...], a[...] = (np.linalg.eigvalsh(a), np.nan) if job == "N" else np.linalg.eigh(a)


def _gesvd(job: str, batched: bool, info: Host, a: Host, s: Host, u: Host, vh: Host) -> None:
    m, n = a.shape[1:]
    if max(m, n) > 32 if batched else m < n:
        raise ValueError(f"this form of gesvd does not take matrices of shape {m, n}")
    if job == "N":
        s[...] = np.linalg.svdvals(a)
    else:
        _stack(u, m)[...], s[...], right = np.linalg.svd(a, batched or job == "A")
        _stack(vh, n)[...] = right.mT.conj() if batched else right
    a[...] = np.nan


def _geev(job: str, batched: bool, info: Host, a: Host, w: Host, vr: Host) -> None:
    if job == "N":
        w[...] = np.linalg.eigvals(a)
    else:
        w[...], vectors = np.linalg.eig(a)
        if a.dtype.kind == "f":  # a conjugate pair is the real, then the imaginary, of its first
            vectors = np.where(w[:, None].imag < 0, -vectors.imag, vectors.real)
        _stack(vr, a.shape[-1])[...] = vectors
    a[...] = np.nan


_ROUTINES: dict[str, Callable[..., None]] = {
    "getrf": _getrf,
    "gesv": _gesv,
    "potrf": _potrf,
    "geqrf": _geqrf,
    "orgqr": _orgqr,
    "syevd": _syevd,
    "gesvd": _gesvd,
    "geev": _geev,
    "trsm": partial(_trsm, False),
    "trsm_t": partial(_trsm, True),
}


@np.errstate(all="ignore")
def solve(
    routine: str, job: str, batched: bool, m: int, count: int, *stacks: tuple[int, str, int, int]
) -> None:
    """A routine of src/library/solver.h, for `count` matrices of m rows."""
    info, a, *others = (
        _array_at(address, f"{kind}{itemsize}", (count, elements), (elements, 1))
        for address, kind, itemsize, elements in stacks
        if itemsize
    )
    _ROUTINES[routine](job, batched, info[:, 0], _stack(a, m), *others)
