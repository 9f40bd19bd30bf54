"""LinearOperator, and the eigenvalues, singular values and norms of pygpu.scipy.sparse.linalg."""

import pickle

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg as theirs
from common import assert_same, counting, sample
from numpy.testing import assert_allclose

import pygpu
from pygpu.scipy.sparse import linalg as ours

DTYPES = ["f8", *(pytest.param(name, marks=pytest.mark.thorough) for name in ("f4", "c8", "c16"))]


def operators(host):
    """The matrix in each way that an operator can be made."""
    a = pygpu.to_gpu(host)
    back = a.T.conj()

    class ByVectors(ours.LinearOperator):
        def _matvec(self, x):
            return a @ x

        def _rmatvec(self, x):
            return back @ x

    class ByMatrices(ours.LinearOperator):
        def _matmat(self, x):
            return a @ x

        def _adjoint(self):
            return ours.aslinearoperator(back)

    return [
        ours.LinearOperator(a.shape, matvec=lambda x: a @ x, rmatvec=lambda x: back @ x),
        ByVectors(a.dtype, a.shape),
        ByMatrices(a.dtype, a.shape),
        ours.aslinearoperator(host),
        ours.aslinearoperator(scipy.sparse.csr_array(host)),
        ours.aslinearoperator(theirs.aslinearoperator(host)),
    ]


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_algebra(dtype):
    host, factor = sample((5, 4), dtype), sample((), dtype, 3).item()
    for a in operators(host):
        for op, matrix in [
            (a, host),
            (a.T, host.T),
            (a.H, host.conj().T),
            (factor * a - a / 2, (factor - 0.5) * host),
            ((a.H @ a) ** 2, np.linalg.matrix_power(host.conj().T @ host, 2)),
            ((a * a.T) ** 0, np.eye(5)),
        ]:
            assert (op.shape, op.dtype) == (matrix.shape, dtype)
            x, y = (sample((n, 2), dtype, 1) for n in matrix.shape[::-1])
            assert_same(op @ x[:, 0], matrix @ x[:, 0], atol=1e-12)
            assert_same(op.matvec(x[:, :1]), matrix @ x[:, :1], atol=1e-12)
            assert_same(op(x), matrix @ x, atol=1e-12)
            assert_same(op.rmatvec(y[:, 0]), matrix.conj().T @ y[:, 0], atol=1e-12)
            assert_same(op.rmatmat(y), matrix.conj().T @ y, atol=1e-12)
            assert_same(pygpu.to_gpu(y.T) @ op, y.T @ matrix, atol=1e-12)
            assert_same(y[:, 0] @ op, y[:, 0] @ matrix, atol=1e-12)


def test_derived_operators_pickle():
    host, x = sample((4, 4), "f8"), np.ones(4)
    a = ours.aslinearoperator(host)
    derived = pickle.loads(pickle.dumps((a @ a.H - 2 * a**3).T))
    assert_same(derived @ x, x @ (host @ host.T - 2 * host @ host @ host), atol=1e-13)


@pytest.mark.thorough
def test_algebra_of_functions_that_reuse_a_buffer():
    host, buffer = sample((4, 4), "f8"), pygpu.empty(4)

    def times(matrix):
        return lambda x: pygpu.matmul(pygpu.to_gpu(matrix), x.ravel(), out=buffer)

    a = ours.LinearOperator((4, 4), times(host), times(host.T), dtype=float)
    assert_same(a @ np.eye(4), host)
    assert_same((a + a.H) @ np.eye(4)[0], (host + host.T)[0])


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_the_adjoint_follows_changes_to_the_matrix(dtype):
    host, x = sample((4, 4), dtype), sample(4, dtype, 1)
    for matrix in (pygpu.asarray(host), pygpu.scipy.sparse.csr_array(host)):
        a = ours.aslinearoperator(matrix)
        assert_same(a.rmatvec(x), host.conj().T @ x, atol=1e-13)
        if isinstance(matrix, pygpu.ndarray):
            matrix *= 2
        else:
            matrix.data = 2 * matrix.data
        for product in (a.rmatvec(x), a.H @ x):
            assert_same(product, 2 * host.conj().T @ x, atol=1e-13)
        assert_same(ours.lsqr(a, 2 * host @ x, atol=1e-12, btol=1e-12)[0], x, atol=1e-8)


def test_misuse_of_operators():
    a = ours.aslinearoperator(np.ones((5, 4)))
    for misuse in [
        lambda: a @ np.ones(5),
        lambda: a @ np.ones((5, 2)),
        lambda: a @ 2,
        lambda: a @ a,
        lambda: a + a.T,
        lambda: a**2,
        lambda: a / a,
        lambda: ours.LinearOperator((3,), abs),
    ]:
        with pytest.raises(ValueError):
            misuse()
    with pytest.raises(TypeError, match="not understood"):
        ours.aslinearoperator("matrix")
    with pytest.raises(NotImplementedError):
        ours.LinearOperator((4, 4), abs).H @ np.ones(4)
    with pytest.warns(RuntimeWarning, match="_matvec"):
        type("Empty", (ours.LinearOperator,), {})(float, (2, 2))
    with pytest.warns(RuntimeWarning, match="to the host"):
        on_host = ours.aslinearoperator(theirs.LinearOperator((4, 4), np.negative, dtype=float))
    assert_same(on_host @ np.ones(4), -np.ones(4))


def hermitian(values, dtype="f8"):
    q = np.linalg.qr(sample((len(values),) * 2, np.promote_types(dtype, "f8")))[0]
    return ((q * values) @ q.conj().T).astype(dtype)


def assert_pairs(a, found, expected, m=None):
    values, vectors = (x.get() for x in found)
    assert (values.dtype, vectors.dtype) == (a.real.dtype, a.dtype)
    atol = 500 * np.finfo(a.dtype).eps * max(np.linalg.norm(a, 2), 1)
    weighted = vectors if m is None else m @ vectors
    assert_allclose(values, expected, rtol=0, atol=atol)
    assert_allclose(a @ vectors, weighted * values, rtol=0, atol=atol)
    assert_allclose(vectors.conj().T @ weighted, np.eye(len(values)), rtol=0, atol=atol)


SPECTRUM = np.arange(30) - 15.3


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA", "BE"])
def test_eigsh_finds_what_scipy_does(which, dtype):
    a, real = hermitian(SPECTRUM, dtype), np.diag(SPECTRUM)
    assert_pairs(a, ours.eigsh(a, 3, which=which), theirs.eigsh(real, 3, which=which)[0])
    options = {"which": which, "return_eigenvectors": False, "ncv": 30}
    assert_allclose(ours.eigsh(a, 3, **options).get(), theirs.eigsh(real, 3, **options), 1e-4)


@pytest.mark.parametrize(
    "spectrum", [[1] * 30, [0] * 30, [0] * 28 + [1, 2], [1] * 15 + [2] * 15, 1 + SPECTRUM / 1e9]
)
def test_eigsh_goes_on_past_an_invariant_subspace(spectrum):
    for a in (np.diag(np.array(spectrum, float)), hermitian(spectrum)):
        assert_pairs(a, ours.eigsh(a, 3, v0=np.eye(30)[0]), np.sort(spectrum)[-3:])


@pytest.mark.parametrize(("distinct", "k"), [(5, 5), (4, 9), (10, 4)])
def test_eigsh_finds_more_copies_of_a_value_than_one_basis_holds(distinct, k):
    spectrum = np.repeat(np.arange(1.0, distinct + 1), 60 // distinct)
    for a in (np.diag(spectrum), hermitian(spectrum)):
        assert_pairs(a, ours.eigsh(a, k), spectrum[-k:])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("unit", [1e-30, 1e25])
def test_eigsh_is_as_accurate_in_any_unit(unit, dtype):
    values = ours.eigsh(hermitian(SPECTRUM * unit, dtype), 2, ncv=8)[0].get()
    assert_allclose(values, SPECTRUM[:2] * unit, rtol=100 * np.finfo(dtype).eps)


@pytest.mark.thorough
def test_eigsh_finds_double_eigenvalues_and_waits_once_a_restart():
    line = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (18, 18))
    grid = scipy.sparse.kronsum(line, line, "csr")
    with counting() as growth:
        found = ours.eigsh(grid, 6, which="SA")
    assert_pairs(grid.toarray(), found, np.linalg.eigvalsh(grid.toarray())[:6])
    assert growth.downloads < growth.launches / 30


@pytest.mark.parametrize("dtype", ["f8", pytest.param("c16", marks=pytest.mark.thorough)])
def test_eigsh_with_inverses(dtype):
    a, m = hermitian(SPECTRUM + 20, dtype), np.diag(np.linspace(1, 2, 30)).astype(dtype)
    values, inverse = scipy.linalg.eigvalsh(a, m), np.linalg.inv(a - m)
    assert_pairs(a, ours.eigsh(a, 2, m, Minv=np.linalg.inv(m)), values[-2:], m)
    assert_pairs(a, ours.eigsh(a, 2, m, 1, OPinv=inverse), values[:2], m)
    for mode in ("buckling", "cayley"):
        assert_allclose(ours.eigsh(a, 2, m, 1, OPinv=inverse, mode=mode)[0].get(), values[:2])
    found = ours.eigsh(a, 2, sigma=10, OPinv=np.linalg.inv(a - 10 * np.eye(30)))
    assert_pairs(a, found, [9.7, 10.7])


@pytest.mark.thorough
def test_eigsh_factors_dense_matrices():
    a, m = hermitian(SPECTRUM), np.diag(np.linspace(1, 2, 30))
    for options in ({"M": m}, {"sigma": 1}, {"M": m, "sigma": 1}):
        found = ours.eigsh(a, 3, **options)
        assert_pairs(a, found, theirs.eigsh(a, 3, **options)[0], options.get("M"))


def test_eigsh_fails_clearly():
    a = hermitian([*np.linspace(0, 1, 29), 1000])
    with pytest.raises(ours.ArpackNoConvergence, match="1/3") as caught:
        ours.eigsh(a, 3, ncv=10, maxiter=1)
    error = pickle.loads(pickle.dumps(caught.value))
    assert_pairs(a, (error.eigenvalues, error.eigenvectors), [1000])
    for options in (
        {"k": 0},
        {"which": "LR"},
        {"ncv": 6},
        {"maxiter": 0},
        {"Minv": a},
        {"M": a[1:]},
    ):
        with pytest.raises(ValueError):
            ours.eigsh(a, **options)
    op = ours.aslinearoperator(a) ** 1
    for options in ({"M": op}, {"sigma": 1}):
        with pytest.raises(NotImplementedError, match="inv"):
            ours.eigsh(op, **options)
    for matrix, v0, message in ((a, np.zeros(30), "zero"), (a * np.nan, None, "NaN")):
        with pytest.raises(ours.ArpackError, match=message):
            ours.eigsh(matrix, v0=v0)
    with pytest.warns(RuntimeWarning), pytest.raises(TypeError, match="dense"):
        ours.eigsh(ours.aslinearoperator(a), 30)


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("shape", "which"), [((30, 12), "LM"), ((12, 30), "SM")])
def test_svds(shape, which, dtype):
    a = sample(shape, dtype)
    u, s, vh = (x.get() for x in ours.svds(a, 3, which=which, rng=np.random.default_rng(0)))
    expected, atol = scipy.linalg.svdvals(a)[::-1], 500 * np.finfo(dtype).eps
    assert_allclose(s, expected[-3:] if which == "LM" else expected[:3], atol=atol, strict=True)
    assert_allclose(a @ vh.conj().T, u * s, atol=atol)
    assert_allclose(u.conj().T @ a, s[:, None] * vh, atol=atol)
    assert ours.svds(a, 3, return_singular_vectors="u")[2] is None
    with pytest.raises(ValueError, match="k must"):
        ours.svds(a, 12)


@pytest.mark.thorough
def test_frobenius_norm_sums_duplicates():
    a = scipy.sparse.coo_array(([1.0, 2.0, 4.0], ([0, 0, 1], [1, 1, 0])), (2, 3))
    assert_same(ours.norm(a), 5.0)
    with pytest.raises(TypeError, match="not sparse"):
        ours.norm(np.eye(2))


@pytest.mark.thorough
@pytest.mark.parametrize("form", [scipy.sparse.csr_matrix, scipy.sparse.csc_array])
def test_norms(form):
    a = form(np.where(sample((7, 5), bool), sample((7, 5), "f8", 1), 0))
    for axis in (None, (1, 0), 0, -1):
        for order in (None, 1, 2, np.inf, -np.inf, *((0, 3) if axis in (0, -1) else (-1, "fro"))):
            expected = theirs.norm(scipy.sparse.csr_array(a), order, axis)
            assert_allclose(ours.norm(a, order, axis).get(), expected)
