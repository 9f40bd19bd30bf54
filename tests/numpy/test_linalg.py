"""pygpu.linalg against NumPy. Factors that are not unique are tested by what they must satisfy."""

import numpy as np
import pytest
from common import LAYOUTS, assert_same, counting, laid_out, sample
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal

import pygpu
from pygpu import linalg
from pygpu.linalg import _lapack

gpu = pytest.mark.gpu
# Only the libraries' calls differ between the precisions, so the cpu device tests two.
DTYPES = ["f8", "c8", pytest.param("f4", marks=gpu), pytest.param("c16", marks=gpu)]
# Small matrices; a batched routine; a call for each matrix.
SQUARES = [(5, 5), (2, 3, 5, 5), (2, 40, 40), (2, 70, 70)]
small_and_large = pytest.mark.parametrize("n", [4, 40])
RECTANGLES = [(7, 4), (4, 7), (3, 7, 4), (3, 4, 7), (2, 40, 33)]


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def well_conditioned(shape, dtype="f8"):
    """The heavy diagonal runs the other way, so that the rows have to be swapped."""
    return (sample(shape, dtype) / shape[-1] ** 0.5 + 4 * np.eye(shape[-1])[::-1]).astype(dtype)


def positive_definite(shape, dtype="f8"):
    a = well_conditioned(shape, dtype)
    return a @ adjoint(a)


def tolerance(expected, size=1):
    scale = np.max(abs(expected), initial=0, where=np.isfinite(expected))
    return 100 * size * float(np.finfo(expected.dtype).eps) * scale


def assert_close(actual, expected, size=1):
    expected = np.asarray(expected)
    assert_same(actual, expected, atol=expected.dtype.kind in "fc" and tolerance(expected, size))


def assert_rebuilds(product, a):
    assert_allclose(product, a, rtol=0, atol=tolerance(a, 4))


def assert_orthonormal(q):
    assert_rebuilds(adjoint(q) @ q, np.zeros_like(adjoint(q) @ q) + np.eye(q.shape[-1], dtype="f4"))


def agree(call, *hosts, size=1):
    arrays = [pygpu.to_gpu(host) for host in hosts]
    actual, expected = call(*arrays), call(*hosts)
    pairs = (
        zip(actual, expected, strict=True) if isinstance(expected, tuple) else [(actual, expected)]
    )
    for pair in pairs:
        assert_close(*pair, size)
    for array, host in zip(arrays, hosts, strict=True):
        assert_same(array, host)


def fetch_like(actual, expected):
    """The fields on the host, once they have NumPy's names, shapes and dtypes."""
    assert actual._fields == expected._fields
    assert [(x.shape, x.dtype) for x in actual] == [(x.shape, x.dtype) for x in expected]
    return [x.get() for x in actual]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_solve_inv_and_determinants(shape, dtype):
    a, n = well_conditioned(shape, dtype), shape[-1]
    agree(np.linalg.solve, a, sample((*shape[:-1], 3), dtype, 1))
    agree(np.linalg.solve, a, sample(n, dtype, 1))
    agree(np.linalg.inv, a)
    agree(np.linalg.slogdet, a, size=n)
    agree(np.linalg.det, a / 4, size=n)


@small_and_large
@pytest.mark.parametrize("left, right", [((), (4,)), ((3, 1), (4,)), ((3,), ()), ((1,), (2, 3))])
def test_solve_broadcasts(left, right, n):
    agree(np.linalg.solve, well_conditioned((*left, n, n)), sample((*right, n, 2), "f8"))


@pytest.mark.parametrize("n", [1, 2, 3, 7, 16, 31, 32])
def test_small_matrices_of_each_size_in_several_blocks(n):
    a = well_conditioned((600 // n, n, n))
    agree(np.linalg.inv, a)
    agree(np.linalg.solve, a[:3], sample((n, 70), "f8"))
    agree(np.linalg.slogdet, a, size=n)
    agree(np.linalg.cholesky, a @ adjoint(a))
    for part in a[..., :3, :], a[..., :3], a[..., :1]:
        agree(lambda x: np.linalg.qr(x, "complete"), part, size=4)


def test_small_single_precision_matrices_are_factored_in_double():
    hilbert = 1 / (1 + np.add.outer(*[np.arange(5, dtype="f4")] * 2))
    assert_same(linalg.inv(hilbert), np.linalg.inv(hilbert), ulps=2)


@pytest.mark.parametrize("n", [3, 4, 5, 6])
def test_consecutive_numbers_make_a_singular_matrix(n):
    with pytest.raises(LinAlgError, match="Singular"):
        linalg.inv(np.arange(1.0, n * n + 1).reshape(n, n))


def test_a_small_problem_is_one_launch():
    a = pygpu.to_gpu(positive_definite((4, 4)))
    for call in linalg.inv, linalg.slogdet, linalg.cholesky, linalg.qr:
        with counting() as growth:
            call(a)
        assert growth.launches == 1


@pytest.mark.parametrize("left, right", [("i4", "f4"), ("f4", "c8"), ("f8", "c8")])
def test_solve_promotes(left, right):
    agree(np.linalg.solve, well_conditioned((5, 5)).astype(left), sample(5, right))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    a = well_conditioned((2, 5, 5))
    inverse = linalg.inv(laid_out(a, layout))
    assert_close(inverse, np.linalg.inv(a))
    assert inverse.flags.c_contiguous
    assert_close(linalg.svdvals(laid_out(a, layout)), np.linalg.svdvals(a))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_cholesky_reads_one_triangle(shape, dtype):
    a = positive_definite(shape, dtype)
    agree(np.linalg.cholesky, np.tril(a) + np.triu(a * 0 + 9, 1))
    agree(lambda x: np.linalg.cholesky(x, upper=True), np.triu(a) + np.tril(a * 0 + 9, -1))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", RECTANGLES, ids=str)
def test_qr(shape, dtype):
    a = sample(shape, dtype)
    for mode in "reduced", "complete":
        q, r = fetch_like(linalg.qr(a, mode), np.linalg.qr(a, mode))
        assert_rebuilds(q @ r, a)
        assert_orthonormal(q)
        assert_array_equal(r, np.triu(r))
    agree(lambda x: abs(np.linalg.qr(x, "r")), a, size=4)
    assert [x.shape for x in linalg.qr(a, "raw")] == [x.shape for x in np.linalg.qr(a, "raw")]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SQUARES, ids=str)
def test_eigh_reads_one_triangle(shape, dtype):
    a = sample(shape, dtype)
    a += adjoint(a)
    for triangle, offset, other in ("L", 1, np.triu), ("U", -1, np.tril):
        given = a + other(np.full_like(a, np.nan), offset)
        w, v = fetch_like(linalg.eigh(given, triangle), np.linalg.eigh(a))
        assert_rebuilds(v * w[..., None, :] @ adjoint(v), a)
        assert_orthonormal(v)
        assert_rebuilds(w, np.linalg.eigvalsh(a))
    agree(np.linalg.eigvalsh, a, size=4)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(6, 6), (2, 7, 7), (1, 1)], ids=str)
def test_eig(shape, dtype):
    a = sample(shape, dtype)
    w, v = (x.get() for x in linalg.eig(a))
    assert w.dtype == v.dtype == np.linalg.eigvals(a).dtype
    assert_rebuilds(a @ v, v * w[..., None, :])
    assert_rebuilds(np.linalg.norm(v, axis=-2), np.ones_like(w.real))
    for values in w, linalg.eigvals(a).get():
        distances = abs(values[..., None] - np.linalg.eigvals(a)[..., None, :])
        assert distances.min(axis=-2).max() <= tolerance(w, 4)


def test_a_real_spectrum_has_numpys_dtype():
    real, rotation = np.array([[2.0, 1], [0, 3]]), np.array([[0.0, -1], [1, 0]])
    for a in real, np.stack([real, rotation]):
        w, v = fetch_like(linalg.eig(a), np.linalg.eig(a))
        assert_rebuilds(a @ v, v * w[..., None, :])
        assert linalg.eigvals(a).dtype == np.linalg.eigvals(a).dtype


def fail_when(monkeypatch, condition):
    """The libraries' routines then give rubbish for their last matrix, and say so in `info`."""
    run = _lapack.run

    def spoiled(routine, a, *others, batched=False, **options):
        info = run(routine, a, *others, batched=batched, **options)
        if condition(a, batched):
            for array in info, a, *others:
                array[(-1,) * info.ndim] = 7
        return info

    monkeypatch.setattr(_lapack, "run", spoiled)


def test_a_matrix_that_the_batched_routines_fail_on_is_factored_alone(monkeypatch):
    fail_when(monkeypatch, lambda a, batched: batched)
    a = positive_definite((2, 3, 5, 5))
    w, v = fetch_like(linalg.eigh(np.triu(a), "U"), np.linalg.eigh(a))
    assert_rebuilds(v * w[..., None, :] @ adjoint(v), a)
    agree(np.linalg.eigvalsh, a)
    for part in a[..., :3], a[..., :3, :]:
        for full in True, False:
            u, s, vh = fetch_like(linalg.svd(part, full), np.linalg.svd(part, full))
            assert_rebuilds(u[..., :3] * s[..., None, :] @ vh[..., :3, :], part)
        agree(np.linalg.svdvals, part)
    fail_when(monkeypatch, lambda a, batched: True)
    with pytest.raises(LinAlgError, match=r"did not converge.*\(1, 2\)"):
        linalg.svdvals(a)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", RECTANGLES, ids=str)
def test_svd(shape, dtype):
    a, k = sample(shape, dtype), min(shape[-2:])
    for full in True, False:
        u, s, vh = fetch_like(linalg.svd(a, full), np.linalg.svd(a, full))
        assert_rebuilds(u[..., :k] * s[..., None, :] @ vh[..., :k, :], a)
        assert_orthonormal(u)
        assert_orthonormal(adjoint(vh))
    agree(np.linalg.svdvals, a)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
@pytest.mark.parametrize("batch", [(), (3,)])
def test_decompositions_of_tiny_and_huge_matrices(batch, scale):
    a = positive_definite((*batch, 5, 5), "f4") * scale
    agree(np.linalg.svdvals, a)
    agree(np.linalg.eigvalsh, a)


@pytest.mark.parametrize("batch", [(), (3,)])
def test_vectors_of_degenerate_matrices_are_orthonormal(batch):
    for a in np.zeros((*batch, 5, 5)), np.ones((*batch, 5, 5)):
        for q in *linalg.svd(a)[::2], linalg.eigh(a)[1], linalg.qr(a)[0]:
            assert_orthonormal(q.get())


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(9, 4), (4, 9)], ids=str)
def test_least_squares(shape, dtype):
    a = sample(shape, dtype)
    deficient = sample((shape[0], 2), dtype, 1) @ sample((2, shape[1]), dtype, 2)
    agree(np.linalg.lstsq, a, sample(shape[0], dtype, 3), size=4)
    agree(lambda *x: np.linalg.lstsq(*x, 1e-4), deficient, sample((shape[0], 2), dtype), size=4)
    agree(np.linalg.pinv, a, size=4)
    both = np.stack([a, deficient])
    agree(lambda x: np.linalg.pinv(x, [1e-4, 1e-3]), both, size=4)
    agree(np.linalg.matrix_rank, both)
    agree(lambda x: np.linalg.matrix_rank(x, 2.0), both)


def test_single_precision_has_numpys_cut_offs():
    graded = np.diag(np.array([1, 1e-9, 0.1], "f4"))[::-1]
    hilbert = 1 / (1 + np.add.outer(*[np.arange(7, dtype="f4")] * 2))
    for a in graded, hilbert:
        agree(np.linalg.pinv, a)
        agree(np.linalg.lstsq, a, np.ones(len(a), "f4"))
        agree(np.linalg.cond, a)
        agree(lambda x: np.linalg.norm(x, -2), a)
        agree(np.linalg.matrix_rank, a)
    agree(lambda x: np.linalg.matrix_rank(x, 0.1), graded)  # in float32, 0.1 is rounded up


def test_what_fails_in_single_precision_is_tried_in_double(monkeypatch):
    fail_when(monkeypatch, lambda a, batched: a.dtype == "c8")
    a = positive_definite((2, 40, 40), "c8")
    agree(np.linalg.inv, a)
    agree(np.linalg.cholesky, a)


def test_least_squares_at_the_edges():
    agree(np.linalg.lstsq, np.diag([2.0**-1030, 2.0**-1031]), np.full(2, 2.0**-1000))
    agree(np.linalg.lstsq, np.zeros((2, 2)), np.array([1, np.nan]))


def test_subnormal_complex_matrices():
    a, b, scale = np.array([[4, 1j], [2, 3 + 1j]]), np.array([1, 2j]), 2.0**-1030
    for x in linalg.solve(a * scale, b * scale), linalg.lstsq(a * scale, b * scale)[0]:
        assert_allclose(x.get(), np.linalg.solve(a, b), rtol=1e-11)  # they have 44 bits
    assert_allclose(linalg.qr(a * scale).Q.get(), np.linalg.qr(a).Q, rtol=1e-11)


@pytest.mark.parametrize(
    "dtype, exponent", [("f4", -120), ("c8", 120), ("f8", -1010), ("c16", 1010)]
)
@pytest.mark.parametrize("shape", [(3, 3), (4, 3, 3)])
def test_decompositions_at_the_ends_of_the_range(shape, dtype, exponent):
    a = positive_definite(shape, dtype)
    for decompose in linalg.svdvals, linalg.eigvalsh, lambda x: pygpu.sort(abs(linalg.eigvals(x))):
        values = decompose(a * 2.0**exponent).get() / 2.0**exponent
        assert_allclose(values, decompose(a).get(), rtol=32 * np.finfo(dtype).eps)


def test_hermitian_option_reads_the_lower_triangle():
    a = np.tril(positive_definite((5, 5)))
    agree(lambda x: np.linalg.svd(x, compute_uv=False, hermitian=True), a)
    agree(lambda x: np.linalg.pinv(x, hermitian=True), a)


@pytest.mark.parametrize("order", [None, 0, 1, -1, 2, 3, 0.5, np.inf, -np.inf])
def test_vector_norms(order):
    a = sample((3, 4, 5), "c8")
    agree(lambda x: np.linalg.norm(x, order, 1, keepdims=True), a)
    agree(lambda x: np.linalg.vector_norm(x, axis=(2, 0), ord=order), a)


@pytest.mark.parametrize("order", [None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf])
def test_matrix_norms_and_condition_numbers(order):
    agree(lambda x: np.linalg.norm(x, order, (2, 0), keepdims=True), sample((3, 4, 5), "f8"))
    agree(lambda x: np.linalg.cond(x, order), well_conditioned((2, 5, 5)))


def test_norms_of_other_inputs():
    agree(np.linalg.norm, sample((2, 3, 4), "i1"))
    agree(np.linalg.norm, np.array(-3.0))
    agree(np.linalg.norm, np.array([1, np.nan, np.inf]))
    agree(np.linalg.matrix_norm, np.ones((2, 0, 3)))
    assert_same(linalg.norm(np.array([300, 400], "f2")), np.float16(500))
    assert_same(linalg.norm(np.ones(0), np.inf), np.float64(0))


def test_tensor_forms_and_negative_powers():
    a = well_conditioned((6, 6))
    agree(np.linalg.tensorinv, a.reshape(2, 3, 6))
    agree(np.linalg.tensorsolve, a.reshape(6, 2, 3), sample(6, "f8"))
    agree(lambda x: np.linalg.matrix_power(x, -3), a)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0)], ids=str)
@pytest.mark.parametrize(
    "name", ["inv", "det", "slogdet", "cholesky", "qr", "eigh", "eigvalsh", "svd", "pinv"]
)
def test_empty_squares(name, shape):
    agree(getattr(np.linalg, name), np.ones(shape))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)], ids=str)
def test_empty_rectangles(shape):
    a = np.ones(shape)
    agree(np.linalg.svd, a)
    agree(np.linalg.pinv, a)
    agree(lambda x: np.linalg.qr(x, "complete"), a)
    agree(np.linalg.lstsq, a, np.ones(shape[0]))
    agree(np.linalg.solve, np.eye(shape[0]), a)


@small_and_large
@pytest.mark.parametrize("batch", [(), (3,)])
def test_singular_matrices(batch, n):
    a = well_conditioned((*batch, n, n))
    a.reshape(-1, n, n)[-1, :, 1] = 0
    for call in linalg.inv, lambda x: linalg.solve(x, np.ones(n)):
        with pytest.raises(LinAlgError, match=r"Singular.*\(2,\)" if batch else "Singular"):
            call(a)
    with pytest.raises(LinAlgError, match="Singular"):
        linalg.solve(a, np.ones((n, 0)))
    with pytest.raises(LinAlgError, match="not positive definite"):
        linalg.cholesky(-positive_definite((*batch, n, n)))
    agree(np.linalg.slogdet, a, size=n)
    agree(np.linalg.det, a, size=n)
    agree(lambda x: np.linalg.cond(x, 1), a)
    assert linalg.cond(a, "nuc").get().flat[-1] == np.inf


@small_and_large
@pytest.mark.parametrize("batch", [(), (3,)])
def test_nan(batch, n):
    a = well_conditioned((*batch, n, n))
    a[..., 2, 1] = np.nan
    for call in linalg.svd, linalg.eigh, linalg.eigvals, linalg.pinv:
        with pytest.raises(LinAlgError, match="infs or NaNs"):
            call(a)
    assert np.isnan(linalg.det(a).get()).all()
    assert np.isnan(linalg.inv(a).get()).all()


@pytest.mark.parametrize("shape", [(3, 4, 4), (3, 40, 40), (70, 70)], ids=str)
@pytest.mark.parametrize("name", ["qr", "cholesky", "solve"])
def test_no_library_loses_a_nan(name, shape):
    good = positive_definite(shape)
    for row, column in (0, 0), (2, 1), (-1, 0), (-1, -1):
        bad = good.copy()
        bad[..., row, column] = np.nan
        try:
            if name == "solve":
                result = linalg.solve(good, bad)
            else:
                result = linalg.qr(bad, "r") if name == "qr" else linalg.cholesky(bad)
        except LinAlgError:
            assert name == "cholesky"
        else:
            assert np.isnan(result.get()).any(axis=(-2, -1)).all()


@small_and_large
@pytest.mark.parametrize("batch", [(), (3,)])
def test_infinities_in_a_system(batch, n):
    agree(np.linalg.inv, np.zeros((*batch, n, n)) + np.diag([2, np.inf, *[4] * (n - 2)]))
    for call in linalg.det, linalg.inv:
        assert np.isnan(call(np.full((*batch, n, n), np.inf)).get()).all()


def test_an_infinity_spoils_only_what_depends_on_it():
    a = well_conditioned((4, 4))
    expected = np.linalg.qr(a).Q
    a[0, -1] = np.inf
    assert_close(linalg.qr(a).Q, expected)
    agree(lambda x: np.linalg.cond(x, -1), np.diag([2, np.inf, 4, 4]))


@small_and_large
def test_a_nan_spoils_only_its_own_matrix(n):
    a = well_conditioned((3, n, n))
    expected = np.linalg.inv(a)
    a[1, :, 0], a[1, 3, 3], expected[1] = 0, np.nan, np.nan
    assert_close(linalg.inv(a), expected)


def test_determinant_survives_partial_products_out_of_range():
    agree(np.linalg.det, np.diag(np.repeat([1e30, 1e-30], 4)).astype("f4"))


@pytest.mark.parametrize(
    "error, call",
    [
        (LinAlgError, lambda xp: xp.linalg.inv(xp.ones(3))),
        (LinAlgError, lambda xp: xp.linalg.det(xp.ones((2, 3)))),
        (LinAlgError, lambda xp: xp.linalg.svd(xp.ones(3))),
        (LinAlgError, lambda xp: xp.linalg.lstsq(xp.ones((2, 3)), xp.ones(3))),
        (LinAlgError, lambda xp: xp.linalg.cond(xp.ones((0, 0)))),
        (TypeError, lambda xp: xp.linalg.inv(xp.eye(2, dtype="f2"))),
        (TypeError, lambda xp: xp.linalg.matrix_power(xp.eye(2), 1.5)),
        (ValueError, lambda xp: xp.linalg.solve(xp.eye(2), xp.ones(3))),
        (ValueError, lambda xp: xp.linalg.qr(xp.eye(2), "other")),
        (ValueError, lambda xp: xp.linalg.pinv(xp.eye(2), [0.5, 0.1])),
        (TypeError, lambda xp: xp.linalg.vector_norm(xp.eye(2), axis=[0, 1])),
        (TypeError, lambda xp: xp.linalg.norm(xp.eye(2), axis="rows")),
        (ValueError, lambda xp: xp.linalg.eigh(xp.eye(2), "X")),
        (ValueError, lambda xp: xp.linalg.norm(xp.ones(2), "fro")),
        (ValueError, lambda xp: xp.linalg.norm(xp.eye(2), 3)),
        (ValueError, lambda xp: xp.linalg.norm(xp.ones((2, 2, 2)), 1)),
    ],
)
@pytest.mark.parametrize("xp", [np, pygpu])
def test_errors_are_numpys(xp, error, call):
    with pytest.raises(error):
        call(xp)


def test_every_name_of_numpy_linalg_exists():
    assert set(np.linalg.__all__) <= set(linalg.__all__)


@gpu
@pytest.mark.parametrize("shape", [(270_000, 2, 2), (300, 300), (6, 150, 150)], ids=str)
@pytest.mark.parametrize("name", ["inv", "slogdet", "cholesky", "eigvalsh", "svdvals"])
def test_long_stacks_and_large_matrices(name, shape):
    agree(getattr(np.linalg, name), positive_definite(shape), size=10)


@gpu
@pytest.mark.parametrize("dtype", ["f4", "c8"])
@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_the_libraries_take_matrices_whose_squares_are_out_of_range(scale, dtype):
    a = positive_definite((40, 40), dtype) * scale
    for call in np.linalg.inv, np.linalg.slogdet, np.linalg.cholesky, np.linalg.svdvals:
        agree(call, a, size=4)
    agree(lambda x: abs(np.linalg.qr(x, "r")), a, size=4)


@pytest.mark.whole_gpu(gibibytes=48)
def test_a_matrix_beyond_32_bit_workspaces_is_right_or_refused():
    try:
        values = linalg.eigh(pygpu.eye(33_000, dtype="f4")).eigenvalues
    except ValueError as error:
        assert "too large for cuSOLVER" in str(error)
    else:
        assert_close(values, np.ones(33_000, "f4"))


def test_lstsq_near_the_largest_float():
    a, b = np.vander([1.0, 2, 4, 7], 2), np.array([1.7, 1.6, 1.5, 1.4]) * 1e308
    assert_same(pygpu.linalg.lstsq(a, b)[0], np.linalg.lstsq(a, b)[0], ulps=1000)
