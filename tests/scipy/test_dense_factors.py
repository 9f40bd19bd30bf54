"""pygpu.scipy.linalg, against SciPy's."""

import itertools

import numpy as np
import pytest
import scipy.linalg as theirs
from common import LAYOUTS, assert_same, counting, laid_out, sample
from numpy.testing import assert_allclose

import pygpu
from pygpu.scipy import linalg as ours

thorough = pytest.mark.thorough
DTYPES = ["f8", *(pytest.param(name, marks=thorough) for name in ("f4", "c8", "c16"))]
# The shapes of a and b.
SYSTEMS = [
    ((5, 5), (5,)),
    pytest.param((40, 40), (40, 3), marks=thorough),
    pytest.param((5, 5), (2, 5, 3), marks=thorough),
    pytest.param((3, 1, 5, 5), (2, 5, 3), marks=thorough),
]


def assert_near(actual, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_near(*pair)
        return
    expected = np.asarray(expected)
    eps = np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
    assert_same(actual, expected, atol=1000 * eps * np.abs(expected).max(initial=0))


def compare(name, *arguments, **options):
    expected = getattr(theirs, name)(*arguments, **options)
    assert_near(getattr(ours, name)(*arguments, **options), expected)


def regular(shape, dtype="f8"):
    """Well conditioned, as are its triangles."""
    return (sample(shape, dtype) / shape[-1] + 2 * np.eye(shape[-1])).astype(dtype)


def definite(shape, dtype="f8"):
    a = regular(shape, dtype)
    return a @ a.mT.conj()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("shape", "sides"), SYSTEMS)
def test_solving_with_factors(shape, sides, dtype):
    a, b = regular(shape, dtype), sample(sides, dtype, 1)
    for trans, lower, unit in itertools.product("NTC", (False, True), (False, True)):
        compare("solve_triangular", a, b, trans, lower, unit)
    shuffled = a[..., np.random.default_rng(0).permutation(shape[-1]), :]
    compare("lu_factor", shuffled)
    for trans in range(3):
        expected = theirs.lu_solve(theirs.lu_factor(shuffled), b, trans)
        assert_near(ours.lu_solve(ours.lu_factor(shuffled), b, trans), expected)
        assert_near(ours.lu_solve(theirs.lu_factor(shuffled), b, trans), expected)
    a = definite(shape, dtype)
    for lower, half in ((False, np.triu(a)), (True, np.tril(a))):
        compare("cholesky", half, lower)
        expected = theirs.cho_solve((theirs.cholesky(half, lower), lower), b)
        assert_near(ours.cho_solve(ours.cho_factor(half, lower), b), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "shape", [(4, 6), *(pytest.param(s, marks=thorough) for s in [(6, 4), (3, 5, 5), (2, 3, 4)])]
)
def test_lu(shape, dtype):
    a = sample(shape, dtype)
    p, lower, upper = (x.get() for x in ours.lu(a))
    assert_allclose(p @ lower @ upper, a, atol=100 * np.finfo(dtype).eps)
    if a.ndim > 2 and a.dtype.kind == "c":  # for which cuBLAS picks other pivots than LAPACK
        assert abs(lower).max() <= 2**0.5
        return
    compare("lu_factor", a)
    for options in ({}, {"permute_l": True}, {"p_indices": True}):
        compare("lu", a, **options)


@thorough
@pytest.mark.parametrize("layout", LAYOUTS)
def test_triangles_of_any_layout(layout):
    a, b = regular((6, 6)), sample((6, 2), "f8")
    given = laid_out(a, layout), laid_out(b, layout)
    assert_near(ours.solve_triangular(*given), theirs.solve_triangular(a, b))
    assert_same(given[0], a)
    assert_same(given[1], b)


def test_unchecked_solves_do_not_wait():
    a, b = pygpu.to_gpu(definite((5, 5))), pygpu.ones(5)
    factors, factor = ours.lu_factor(a), ours.cho_factor(a)
    with counting() as growth:
        ours.lu_solve(factors, b, check_finite=False)
        ours.cho_solve(factor, b, check_finite=False)
    assert growth.downloads == growth.uploads == 0


@pytest.mark.parametrize("batch", [(), pytest.param((2,), marks=thorough)])
def test_singular_matrices(batch):
    a = np.broadcast_to([[2.0, 4, 1], [1, 2, 3], [4, 8, 0]], (*batch, 3, 3))
    with pytest.warns(ours.LinAlgWarning, match="number 2"):
        ours.lu_factor(a)
    compare("lu", a)
    with pytest.raises(ours.LinAlgError, match="diagonal 2"):
        ours.solve_triangular(a, np.ones(3))
    with pytest.raises(ours.LinAlgError):
        ours.cho_factor(a)


def test_bad_arguments():
    a, b = regular((5, 5)), np.ones(5)
    for misuse in [
        lambda: ours.lu_factor(a * np.inf),
        lambda: ours.lu(b),
        lambda: ours.cholesky(a[1:]),
        lambda: ours.solve_triangular(a, b * np.nan),
        lambda: ours.solve_triangular(a, b[1:]),
        lambda: ours.solve_triangular(a, b, trans=3),
        lambda: ours.lu_solve((a, [0, 1]), b),
        lambda: ours.solve(a, b, assume_a="round"),
        lambda: ours.expm(a[1:]),
    ]:
        with pytest.raises(ValueError):
            misuse()
    with pytest.raises(IndexError):
        ours.lu_solve((a, [0, 1, 2, -3, 99]), b).get()
    with pytest.raises(AttributeError, match=r"scipy\.linalg\.sqrtm"):
        ours.sqrtm(a)


@thorough
def test_empty_matrices():
    a = np.zeros((0, 0))
    for name in ("lu_factor", "lu", "cholesky", "expm", "inv"):
        compare(name, a)
    compare("lu", np.zeros((3, 0)))
    compare("solve_triangular", np.eye(3), np.zeros((3, 0)))
    assert_same(ours.lu_solve(ours.lu_factor(a), np.zeros(0)), np.zeros(0))


@thorough
@pytest.mark.parametrize("dtype", DTYPES)
def test_expm_scales_each_matrix_of_a_stack(dtype):
    stack = (sample((4, 5, 5), dtype) * np.reshape([0, 0.01, 1, 6], (4, 1, 1))).astype(dtype)
    for actual, expected in zip(ours.expm(stack), theirs.expm(stack), strict=True):
        assert_near(actual, expected)


@thorough
def test_expm_of_hard_matrices():
    for a in (
        [[1, 1e8], [0, -1]],
        [[-1e9, 0], [1, -1]],
        [[0, 9], [0, 0]],
        np.diag([-np.inf, 1]),
        2,
    ):
        assert_allclose(ours.expm(a).get(), theirs.expm(a), rtol=1e-13, strict=True)
    cosine, sine = np.cos(30), np.sin(30)
    assert_same(ours.expm([[0, 30], [-30, 0]]), [[cosine, sine], [-sine, cosine]], atol=1e-14)
    compare("expm", sample((40, 40), "f8"))
    assert np.isnan(ours.expm([[np.inf, 1], [1, np.nan]]).get()).all()


@pytest.mark.parametrize("dtype", ["f8", pytest.param("c8", marks=thorough)])
def test_special_matrices(dtype):
    c, r = sample(4, dtype), sample(3, dtype, 1)
    for name in ("toeplitz", "hankel", "circulant"):
        compare(name, c)
    compare("toeplitz", c, r)
    compare("hankel", c, r)
    compare("block_diag", np.outer(c, r), r, np.zeros((2, 0)), 1.0)
    compare("block_diag")


def test_hankel_flattens_a_column():
    with pytest.warns(FutureWarning, match="ravel"):
        assert ours.hankel([[1.0], [2.0]]).tolist() == [[1, 2], [2, 0]]


@thorough
def test_stacks_of_special_matrices():
    c = sample((2, 1, 4), "i4")
    compare("toeplitz", c, sample((3, 2), "f4"))
    compare("toeplitz", [], [1.0])
    compare("circulant", c)
    compare("block_diag", c, [[1, 2]])


@thorough
@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_solve_reads_what_its_assumption_needs(dtype):
    a, b = regular((5, 5), dtype), sample((5, 2), dtype, 1)
    np.fill_diagonal(a, a.diagonal().real)
    kinds = None, "pos", "sym", "her", "diagonal", "lower triangular", "upper triangular"
    for kind, lower in itertools.product(kinds, (False, True)):
        compare("solve", a, b, lower, assume_a=kind, transposed=dtype == "f4" and kind is None)
        expected = theirs.solve(a, np.eye(5, dtype=dtype), lower, assume_a=kind)
        assert_near(ours.inv(a, assume_a=kind, lower=lower), expected)


@thorough
@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_scipys_forms_of_numpys_functions(dtype):
    a, b = sample((6, 4), dtype), sample(6, dtype, 1)
    assert_allclose(ours.det(a[:4]).get(), theirs.det(a[:4]), rtol=1e-5, strict=True)
    assert_allclose(ours.norm(b * 1e30).get(), theirs.norm(b * 1e30), rtol=1e-5)
    compare("norm", a, 1, 0)
    compare("svdvals", a)
    compare("pinv", a, atol=float(theirs.svdvals(a)[2:].mean()), return_rank=True)
    for actual, expected in zip(ours.lstsq(a, b), theirs.lstsq(a, b), strict=True):
        assert actual.shape == np.shape(expected)
        assert_allclose(actual.get(), expected, rtol=1e-4)
    for mode in ("full", "economic", "r", "raw"):
        compare("qr", a, mode=mode)


@thorough
@pytest.mark.parametrize("dtype", ["f8", "c8"])
@pytest.mark.parametrize("lower", [False, True])
def test_eigh(dtype, lower):
    a, b = sample((5, 5), dtype, 1), definite((5, 5), dtype)
    np.fill_diagonal(a, a.diagonal().real)
    compare("eigvalsh", a, lower=lower, subset_by_value=(0, np.inf))
    for weight, kind in ((None, 1), (b, 1), (b, 2), (b, 3)):
        options = {"lower": lower, "type": kind, "subset_by_index": None if kind > 1 else (1, 3)}
        values, vectors = ours.eigh(a, weight, **options)
        expected_values, expected = theirs.eigh(a, weight, **options)
        assert_near(values, expected_values)
        assert_near(abs(vectors), abs(expected))
