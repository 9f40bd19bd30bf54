"""scikit-cuda's linear algebra. The arguments `handle` and `lib` and the work arrays are ignored,
but for `lib` in eig."""

from functools import reduce
from typing import Any

import numpy as np

import pygpu
from pygpu import _core
from pygpu._base.naming import publish
from pygpu._core import GPUArray
from pygpu._peers.arguments import weak
from pygpu.linalg import LinAlgError
from pygpu.scipy import linalg as scipy_linalg
from pygpu.skcuda._arrays import into, matrix, on_device, on_plain_arrays, order_of
from pygpu.skcuda.misc import init, shutdown

__all__ = [
    "PCA", "LinAlgError", "add_diag", "add_dot", "cho_factor", "cho_solve", "cholesky", "conj",
    "det", "diag", "dot", "dot_diag", "eig", "eye", "hermitian", "init", "inv", "mdot", "multiply",
    "norm", "pinv", "qr", "scale", "shutdown", "svd", "trace", "transpose", "tril", "triu",
    "vander",
]  # fmt: skip


def _letter(value: Any, name: str, allowed: str) -> str:
    if not isinstance(value, str) or value.upper() not in tuple(allowed):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")
    return value.upper()


def _operand(a: Any, trans: str, name: str) -> GPUArray:
    a, trans = _core.as_array(a), _letter(trans, name, "NTC")
    return a if trans == "N" else a.T.conj() if trans == "C" else a.T


def _product(x: Any, y: Any, transa: str, transb: str) -> GPUArray:
    """In the memory order of x."""
    a, b = _operand(x, transa, "transa"), _operand(y, transb, "transb")
    return (b.T @ a.T).T if x.flags.fnc else a @ b


def _number(result: GPUArray) -> Any:
    """What scikit-cuda gives on the host."""
    return _core.as_array(result).get()[()]


@on_plain_arrays
def dot(
    x_gpu: Any,
    y_gpu: Any,
    transa: str = "N",
    transb: str = "N",
    handle: Any = None,
    out: Any = None,
) -> Any:
    """The matrix product, after a transpose for "T" or a conjugate one for "C".

    Two vectors give a NumPy scalar, and neither is conjugated.
    """
    if x_gpu.ndim == y_gpu.ndim == 1:
        return _number(_core.as_array(x_gpu) @ y_gpu)
    product = _product(x_gpu, y_gpu, transa, transb)
    if out is None:
        return product
    return into(out, product.reshape(out.shape) if product.ndim == 1 else product)


@on_plain_arrays
def add_dot(
    a_gpu: Any,
    b_gpu: Any,
    c_gpu: Any,
    transa: str = "N",
    transb: str = "N",
    alpha: Any = 1.0,
    beta: Any = 1.0,
    handle: Any = None,
) -> GPUArray:
    """Sets c to alpha * dot(a, b) + beta * c, and returns it. With a beta of 0, c is not read."""
    product, number = _product(a_gpu, b_gpu, transa, transb), c_gpu.dtype.type
    if product.shape != c_gpu.shape:
        raise ValueError(f"the product has shape {product.shape}, and c_gpu {c_gpu.shape}")
    product = number(alpha) * product
    return into(c_gpu, product + number(beta) * c_gpu if beta else product)


def mdot(*args: Any, handle: Any = None) -> Any:
    """The product of several matrices."""
    return reduce(dot, args)


def _diagonal_for(d: Any, length: int) -> GPUArray:
    if d.size != length or max(d.shape) != length:
        raise ValueError(f"d_gpu must be a vector of length {length}, not of shape {d.shape}")
    return _core.as_array(d).reshape(-1)


@on_plain_arrays
def dot_diag(
    d_gpu: Any, a_gpu: Any, trans: str = "N", overwrite: bool = False, handle: Any = None
) -> GPUArray:
    """Multiplies each row of a by its element of d, or for "T" each column."""
    by_rows = _letter(trans, "trans", "NT") == "N"
    d = _diagonal_for(d_gpu, matrix(a_gpu, "a_gpu").shape[not by_rows])
    return into(a_gpu, a_gpu * (d[:, None] if by_rows else d), overwrite)


@on_plain_arrays
def add_diag(d_gpu: Any, a_gpu: Any, overwrite: bool = False, handle: Any = None) -> GPUArray:
    """A square matrix with a vector added to its diagonal."""
    d = _diagonal_for(d_gpu, len(matrix(a_gpu, "a_gpu", is_square=True)))
    return into(a_gpu, a_gpu + pygpu.diag(d), overwrite)


@on_plain_arrays
def transpose(a_gpu: Any, handle: Any = None) -> GPUArray:
    """The transpose, as a copy in C order."""
    return matrix(a_gpu, "a_gpu").T.copy("C")


@on_plain_arrays
def hermitian(a_gpu: Any, handle: Any = None) -> GPUArray:
    """The conjugate transpose, as a copy in C order."""
    return matrix(a_gpu, "a_gpu").T.conj().copy("C")


@on_plain_arrays
def conj(x_gpu: Any, overwrite: bool = False) -> GPUArray:
    """The complex conjugate."""
    return into(x_gpu, _core.conjugate(x_gpu), overwrite)


@on_plain_arrays
def diag(v_gpu: Any) -> GPUArray:
    """A vector's diagonal matrix, or a copy of a matrix's diagonal."""
    return pygpu.diag(v_gpu).copy("C")


@on_plain_arrays
def eye(N: int, dtype: Any = np.float32) -> GPUArray:
    """An identity matrix."""
    return pygpu.eye(N, dtype=dtype)


@on_plain_arrays
def tril(a_gpu: Any, overwrite: bool = False, handle: Any = None) -> GPUArray:
    """The lower triangle."""
    return into(a_gpu, pygpu.tril(matrix(a_gpu, "a_gpu")), overwrite)


@on_plain_arrays
def triu(a_gpu: Any, k: int = 0, overwrite: bool = False, handle: Any = None) -> GPUArray:
    """The upper triangle, from diagonal k on."""
    return into(a_gpu, pygpu.triu(matrix(a_gpu, "a_gpu"), k), overwrite)


@on_plain_arrays
def multiply(x_gpu: Any, y_gpu: Any, overwrite: bool = False) -> GPUArray:
    """The product of each pair of elements. `overwrite` puts it in y."""
    if x_gpu.shape != y_gpu.shape:
        raise ValueError(f"the shapes {x_gpu.shape} and {y_gpu.shape} differ; see misc.multiply")
    return into(y_gpu, _core.multiply(x_gpu, y_gpu), overwrite)


@on_plain_arrays
def norm(x_gpu: Any, handle: Any = None) -> Any:
    """The Euclidean norm of all the elements, as a NumPy scalar."""
    return _number(pygpu.linalg.norm(x_gpu))


@on_plain_arrays
def scale(alpha: Any, x_gpu: Any, alpha_real: bool = False, handle: Any = None) -> None:
    """Multiplies x by a number, in place."""
    into(x_gpu, x_gpu * weak(alpha))


@on_plain_arrays
def trace(x_gpu: Any, handle: Any = None) -> Any:
    """The sum of the diagonal, as a NumPy scalar."""
    return _number(matrix(x_gpu, "x_gpu").trace())


@on_plain_arrays
def vander(a_gpu: Any, n: int | None = None, handle: Any = None) -> GPUArray:
    """The powers 0 to n - 1 of a vector, as the columns of a matrix in Fortran order."""
    return _core.asarray(pygpu.vander(a_gpu.reshape(-1), n, increasing=True), a_gpu.dtype, "F")


@on_plain_arrays
def det(
    a_gpu: Any,
    overwrite: bool = False,
    workspace_gpu: Any = None,
    ipiv_gpu: Any = None,
    handle: Any = None,
    lib: str = "cusolver",
) -> Any:
    """The determinant, as a NumPy scalar."""
    return _number(pygpu.linalg.det(matrix(a_gpu, "a_gpu", is_square=True)))


@on_plain_arrays
def inv(
    a_gpu: Any, overwrite: bool = False, ipiv_gpu: Any = None, lib: str = "cusolver"
) -> GPUArray:
    """The inverse. A singular matrix raises LinAlgError."""
    return into(a_gpu, pygpu.linalg.inv(matrix(a_gpu, "a_gpu", is_square=True)), overwrite)


@on_plain_arrays
def pinv(a_gpu: Any, rcond: float = 1e-15, lib: str = "cusolver") -> GPUArray:
    """The pseudoinverse, without the singular values below rcond times the largest."""
    return _core.asarray(pygpu.linalg.pinv(matrix(a_gpu, "a_gpu"), rcond), order="C")


@on_plain_arrays
def svd(a_gpu: Any, jobu: str = "A", jobvt: str = "A", lib: str = "cusolver") -> Any:
    """u, s and vh, in C order.

    The job of u and of vh is "A" for all of it, "S" for min(m, n) vectors, "O" to put those in a
    square `a_gpu`, or "N" to leave it out.
    """
    jobs = _letter(jobu, "jobu", "ASON") + _letter(jobvt, "jobvt", "ASON")
    a = matrix(a_gpu, "a_gpu", is_square="O" in jobs)
    if jobs == "OO":
        raise ValueError("jobu and jobvt cannot both be 'O', as a_gpu has room for just one")
    if jobs == "NN":
        return pygpu.linalg.svdvals(a)
    u, s, vh = pygpu.linalg.svd(a, full_matrices="A" in jobs)

    def vectors(job: str, full: GPUArray, reduced: GPUArray) -> list[GPUArray]:
        if job == "O":
            return [into(a, full).view()]
        return [] if job == "N" else [(full if job == "A" else reduced).copy("C")]

    return (*vectors(jobs[0], u, u[:, : len(s)]), s, *vectors(jobs[1], vh, vh[: len(s)]))


@on_plain_arrays
def qr(a_gpu: Any, mode: str = "reduced", handle: Any = None, lib: str = "cusolver") -> Any:
    """q and r, in Fortran order; only q for mode "economic", and only r for "r"."""
    if mode not in ("reduced", "economic", "r"):
        raise ValueError(f"mode must be 'reduced', 'economic' or 'r', not {mode!r}")
    if mode == "r":
        return pygpu.linalg.qr(matrix(a_gpu, "a_gpu"), "r").copy("F")
    q, r = pygpu.linalg.qr(matrix(a_gpu, "a_gpu"))
    return q.copy("F") if mode == "economic" else (q.copy("F"), r.copy("F"))


def _column_major(a: Any) -> GPUArray:
    """The matrix that LAPACK would see in an array's memory: in C order, that is the transpose."""
    a = matrix(a, "a_gpu", is_square=True)
    return a if order_of(a) == "F" else a.T


def _factor_in_place(a: GPUArray, uplo: str, keeps_the_rest: bool) -> tuple[GPUArray, bool]:
    a, lower = _column_major(a), _letter(uplo, "uplo", "LU") == "L"
    factor = scipy_linalg.cholesky(a, lower, check_finite=False)
    if keeps_the_rest:
        factor = factor + (pygpu.triu(a, 1) if lower else pygpu.tril(a, -1))
    return into(a, factor), lower


@on_plain_arrays
def cho_factor(a_gpu: Any, uplo: str = "L", lib: str = "cusolver") -> None:
    """Replaces a triangle by its Cholesky factor. In C order, "L" means the upper one."""
    _factor_in_place(a_gpu, uplo, keeps_the_rest=True)


@on_plain_arrays
def cholesky(a_gpu: Any, uplo: str = "L", lib: str = "cusolver") -> None:
    """As cho_factor, and sets the other triangle to zero."""
    _factor_in_place(a_gpu, uplo, keeps_the_rest=False)


@on_plain_arrays
def cho_solve(a_gpu: Any, b_gpu: Any, uplo: str = "L", lib: str = "cusolver") -> None:
    """Factors a as cho_factor does, and replaces b by the x for which a @ x is b."""
    if on_device(b_gpu, "b_gpu").shape[:1] != a_gpu.shape[:1]:
        raise ValueError(f"b_gpu has shape {b_gpu.shape}, and a_gpu {a_gpu.shape}")
    factored = _factor_in_place(a_gpu, uplo, keeps_the_rest=True)
    into(b_gpu, scipy_linalg.cho_solve(factored, b_gpu, check_finite=False))


@on_plain_arrays
def eig(
    a_gpu: Any, jobvl: str = "N", jobvr: str = "V", imag: str = "F", lib: str = "cusolver"
) -> Any:
    """The right eigenvectors if jobvr is "V", the eigenvalues, and the left ones if jobvl is "V".

    The matrix is taken to be Hermitian, unless lib is "cula". Then a real one gives only the real
    parts, unless imag is "T". The vectors are columns, but rows for a matrix in C order.
    """
    jobs = _letter(jobvr, "jobvr", "NV") + _letter(jobvl, "jobvl", "NV")
    a, is_hermitian = _column_major(a_gpu), lib != "cula"
    keeps_imag = _letter(imag, "imag", "FT") == "T" or a.dtype.kind == "c"

    def parts(result: GPUArray, order: str) -> GPUArray:
        return (result if keeps_imag else result.real).copy(order)

    if jobs == "NN":
        return parts((pygpu.linalg.eigvalsh if is_hermitian else pygpu.linalg.eigvals)(a), "C")
    values, right = (pygpu.linalg.eigh if is_hermitian else pygpu.linalg.eig)(a)
    left = right
    if jobs[1] == "V" and not is_hermitian:
        left = pygpu.linalg.inv(right).T.conj()
        left = left / pygpu.linalg.norm(left, axis=0)

    def vectors(job: str, columns: GPUArray) -> list[GPUArray]:
        if job == "N":
            return []
        return [parts(columns, "F") if order_of(a_gpu) == "F" else parts(columns.T, "C")]

    return (*vectors(jobs[0], right), parts(values, "C"), *vectors(jobs[1], left))


class PCA:
    """Principal components, from a singular value decomposition, so that `epsilon` and `max_iter`
    have no effect."""

    def __init__(
        self,
        n_components: int | None = None,
        handle: Any = None,
        epsilon: float = 1e-7,
        max_iter: int = 10000,
    ) -> None:
        self.set_n_components(n_components)

    def set_n_components(self, n_components: int | None) -> None:
        """None stands for as many as the data has."""
        if n_components is not None and n_components < 1:
            raise ValueError(f"n_components must be positive or None, not {n_components}")
        self.n_components = n_components

    def get_n_components(self) -> int | None:
        """As it was set."""
        return self.n_components

    @on_plain_arrays
    def fit_transform(self, X_gpu: Any, transposed_input: bool = False) -> GPUArray:
        """The components of each row, or with `transposed_input` of each column."""
        samples = matrix(X_gpu, "X_gpu").T if transposed_input else matrix(X_gpu, "X_gpu")
        u, s, _ = pygpu.linalg.svd(samples - samples.mean(axis=0), full_matrices=False)
        scores = (u * s)[:, : self.n_components]
        return (scores.T if transposed_input else scores).copy("C")


publish(__name__)
