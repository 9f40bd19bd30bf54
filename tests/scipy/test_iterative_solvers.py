"""The solvers of pygpu.scipy.sparse.linalg, against SciPy's."""

from functools import partial

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg as theirs
from common import LAYOUTS, assert_same, counting, laid_out, sample
from numpy.testing import assert_allclose

import pygpu
from pygpu.scipy.sparse import linalg as ours

SQUARE = ["cg", "cgs", "bicgstab", "gmres", "minres"]
LEAST_SQUARES = ["lsqr", "lsmr"]
DTYPES = ["f8", *(pytest.param(name, marks=pytest.mark.thorough) for name in ("f4", "c8", "c16"))]


def system(method, n=40, dtype="f8"):
    """Well conditioned, so that rounding does not change the number of steps."""
    noise = sample((n, n), dtype) / (8 * n**0.5)
    diagonal = np.linspace(1, 4, n)
    if method == "minres":
        diagonal[::5] *= -1
    noise = noise + noise.conj().T if method in ("cg", "minres") else 2 * noise
    return (np.diag(diagonal) + noise).astype(dtype), sample(n, dtype, 1)


def assert_near(actual, expected, digits=None):
    digits = digits or (4 if expected.dtype.char in "fF" else 8)
    assert_same(actual, expected, atol=10.0**-digits * np.abs(expected).max(initial=0))


def compare(method, a, b, **options):
    x, info = getattr(ours, method)(a, b, **options)
    expected, expected_info = getattr(theirs, method)(a, b, **options)
    assert (info, type(info)) == (expected_info, int)
    assert_near(x, expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", SQUARE)
def test_the_iterate_is_that_of_a_loop_that_stopped_at_once(method, dtype):
    a, b = system(method, dtype=dtype)
    if method == "minres" and a.dtype.kind == "c":  # which only the latest SciPy's can take
        assert_near(ours.minres(a, b, rtol=1e-7)[0], np.linalg.solve(a, b), 3)
        return
    jacobi = np.diag(1 / abs(a.diagonal()))
    for options in ({}, {"M": jacobi}, {"x0": sample(40, dtype, 2)}, {"x0": "Mb", "M": jacobi}):
        compare(method, a, b, rtol=1e-3, **options)
    compare(method, a, b, rtol=1e-30, maxiter=3, **{"restart": 2} if method == "gmres" else {})


@pytest.mark.parametrize("method", SQUARE)
def test_callbacks_get_each_iterate(method):
    a, b = system(method)
    options = {"callback_type": "x", "restart": 3} if method == "gmres" else {}
    seen, expected = [], []
    getattr(ours, method)(a, b, callback=seen.append, **options)
    getattr(theirs, method)(a, b, callback=lambda x: expected.append(x.copy()), **options)
    assert len(seen) == len(expected) > 2
    for x, expected_x in zip(seen, expected, strict=True):
        assert_near(x, expected_x)


@pytest.mark.parametrize("method", ["cg", "cgs", "bicgstab", "minres"])
def test_info_when_the_last_step_converges(method):
    a, b = system(method)
    steps = []
    getattr(theirs, method)(a, b, callback=steps.append)
    for maxiter in (len(steps) - 1, len(steps), len(steps) + 1, 0):
        compare(method, a, b, maxiter=maxiter)


@pytest.mark.parametrize(("kind", "maxiter"), [("pr_norm", None), ("legacy", 7), ("legacy", 4)])
def test_gmres_reports_residuals(kind, maxiter):
    a, b = system("gmres")
    options, seen, expected = {"callback_type": kind, "restart": 4, "maxiter": maxiter}, [], []
    x, info = ours.gmres(a, b, callback=seen.append, **options)
    expected_x, expected_info = theirs.gmres(a, b, callback=expected.append, **options)
    assert_allclose(seen, expected, rtol=1e-7)
    assert_near(x, expected_x)
    assert info == expected_info
    with pytest.warns(DeprecationWarning, match="callback_type"):
        ours.gmres(a, b, callback=seen.append)


def test_gmres_keeps_its_basis_orthogonal():
    a = np.diag(np.logspace(0, 8, 30)) + np.triu(sample((30, 30), "f8"), 1)
    b = sample(30, "f8", 1)
    x, _ = ours.gmres(a, b, restart=30, maxiter=1, rtol=1e-12)
    assert np.linalg.norm(a @ x.get() - b) < 1e-7 * np.linalg.norm(b)


@pytest.mark.parametrize("method", SQUARE + LEAST_SQUARES)
def test_nothing_turns_nan_after_an_exact_solution(method):
    b, vectors = np.eye(40)[3], []

    def double(x):
        vectors.append(x.copy())
        return 2 * x

    a = ours.LinearOperator((40, 40), double, double, dtype=float)
    options = {"rtol": 0} if method in SQUARE else {"atol": 0, "btol": 0}
    assert_same(getattr(ours, method)(a, b, **options)[0], b / 2)
    assert len(vectors) < 12
    assert all(np.isfinite(x.get()).all() for x in vectors)


@pytest.mark.parametrize("method", SQUARE + LEAST_SQUARES)
def test_degenerate_systems(method):
    a, b = system(method)
    solve = getattr(ours, method)
    for x0 in (None, b) if method != "lsqr" else (None,):
        x, info, *_ = solve(a, 0 * b, x0=x0)
        assert_same(x, 0 * b)
        assert info == 0
    x, info, *_ = solve(np.eye(40), b, x0=b)
    assert_same(x, b)
    assert info == 0
    assert_same(solve(np.zeros((0, 0)), np.zeros(0))[0], np.zeros(0))
    with counting() as growth:
        assert solve(a, np.where(b > 0, np.nan, b))[1] != 0
    assert growth.launches < 100


@pytest.mark.thorough
@pytest.mark.parametrize("method", SQUARE)
def test_operators_may_reuse_their_buffers(method):
    a, b = system(method)
    jacobi = np.diag(1 / abs(a.diagonal()))

    def buffered(matrix):
        multiply = partial(pygpu.matmul, pygpu.to_gpu(matrix), out=pygpu.empty(40))
        return ours.LinearOperator(a.shape, multiply, dtype=float)

    x, _ = getattr(ours, method)(buffered(a), b, M=buffered(jacobi), rtol=1e-3)
    assert_near(x, getattr(theirs, method)(a, b, M=jacobi, rtol=1e-3)[0])


@pytest.mark.thorough
@pytest.mark.parametrize("method", ["cg", "cgs", "bicgstab", "gmres"])
def test_a_norm_that_overflows_is_no_convergence(method):
    a, b = system(method, dtype="f4")
    for x0 in (None, 0.99e20 * np.linalg.solve(a, b)):
        assert getattr(ours, method)(a, 1e20 * b, x0)[1] != 0


def test_breakdowns():
    swap, b = np.eye(40)[::-1].copy(), np.eye(40)[0]
    compare("bicgstab", swap, b)
    compare("cgs", swap, b)
    compare("bicgstab", np.eye(40), 1e-20 * b, rtol=1e-10)
    compare("gmres", np.diag(np.arange(40.0)), b)
    assert ours.cg(swap, b, maxiter=9)[1] == 9


def test_cgs_does_not_take_a_small_b_for_a_breakdown():
    a, b = system("cgs")
    x, info = ours.cgs(a, 1e-20 * b, rtol=1e-10)
    assert info == 0
    assert_near(x, np.linalg.solve(a, 1e-20 * b))


def line(n):
    return scipy.sparse.diags([-1, 2.5, -1], [-1, 0, 1], (n, n), "csr")


@pytest.mark.parametrize(
    ("method", "launches"),
    [
        ("cg", 3),
        ("cgs", 7),
        ("bicgstab", 7),
        ("gmres", 4.5),
        ("minres", 4),
        *(pytest.param(*case, marks=pytest.mark.thorough) for case in [("lsqr", 4), ("lsmr", 5)]),
    ],
)
def test_steps_take_few_launches_and_seldom_wait(method, launches):
    n, steps = 2500, 40  # which takes several blocks
    host, b = line(n), sample(n, "f8")
    options = {
        "gmres": {"rtol": 1e-30, "maxiter": 2},
        "lsqr": {"atol": 0, "btol": 0, "iter_lim": steps},
        "lsmr": {"atol": 0, "btol": 0, "maxiter": steps},
    }.get(method, {"rtol": 1e-30, "maxiter": steps})
    a, on_device = ours.aslinearoperator(host), pygpu.to_gpu(b)
    (a.H if method in LEAST_SQUARES else a) @ (a @ on_device)  # which prepare the matrix
    with counting() as growth:
        x = getattr(ours, method)(a, on_device, **options)[0]
    assert growth.downloads <= 4
    assert growth.uploads == 0
    assert growth.launches <= launches * steps + 6
    assert_near(x, getattr(theirs, method)(host, b, **options)[0])


@pytest.mark.thorough
def test_minres_shifts_checks_and_shows(capsys):
    a, b = system("minres")
    compare("minres", a, b, shift=0.25, check=True, rtol=1e-3)
    ours.minres(a, b, show=True)
    assert "minres took" in capsys.readouterr().out
    with pytest.raises(ValueError, match="non-symmetric matrix"):
        ours.minres(np.triu(a), b, check=True)
    with pytest.raises(ValueError, match="indefinite preconditioner"):
        ours.minres(a, b, M=-np.eye(40))


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")  # in SciPy's lsmr
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", LEAST_SQUARES)
@pytest.mark.parametrize("shape", [(90, 40), (40, 90)])
def test_least_squares_give_scipys_estimates(method, shape, dtype):
    a, b = sample(shape, dtype), sample(shape[0], dtype, 1)
    limit = {"iter_lim": 4, "calc_var": True} if method == "lsqr" else {"maxiter": 4}
    guess = sample(shape[1], np.promote_types(dtype, "f8"), 2)
    for options in ({}, {"damp": 2.0}, {"x0": guess, "damp": 0.5}, {"conlim": 1.5}, limit):
        x, *rest = getattr(ours, method)(a, b, atol=1e-3, btol=1e-3, **options)
        expected_x, *expected = getattr(theirs, method)(a, b, atol=1e-3, btol=1e-3, **options)
        digits = 3 if a.dtype.char in "fF" else 7
        assert_near(x, expected_x, digits)
        assert rest[:2] == expected[:2]
        assert_allclose(rest[2:][: 6 - (method == "lsmr")], expected[2:8], 10.0**-digits)
        if method == "lsqr":
            assert_near(rest[-1], expected[-1], digits)


@pytest.mark.thorough
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("method", ["cg", "gmres", "lsqr"])
def test_input_of_any_layout_is_left_alone(method, layout):
    a, b = system(method)
    given = [laid_out(x, layout) for x in (a, b[:, None], b)]
    x = getattr(ours, method)(*given[:2], x0=given[2])[0]
    assert_near(x, getattr(theirs, method)(a, b, x0=b)[0], 6)
    assert_same(given[1], b[:, None])
    assert_same(given[2], b)


@pytest.mark.thorough
@pytest.mark.parametrize("dtypes", ["i4 i8", "f4 f8", "f8 c8", "i1 f4", "c8 f4", "f4 i2"])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, scipy.sparse.coo_matrix])
def test_mixed_dtypes(dtypes, form):
    of_a, of_b = dtypes.split()
    a = (5 * np.eye(12) - np.eye(12, k=1) - np.eye(12, k=-1)).astype(of_a)
    compare("cg", form(a), np.arange(12).astype(of_b))


def test_bad_arguments():
    a, b = system("cg")
    for arguments, options, message in [
        ((a[1:], b), {}, "square"),
        ((a, b[1:]), {}, "b has shape"),
        ((a, b, b[1:]), {}, "x0 has shape"),
        ((a, b, "b"), {}, "'Mb'"),
        ((a, b), {"M": a[1:, 1:]}, "M has shape"),
        ((a, b), {"atol": -1}, "atol"),
        ((a, b), {"callback_type": "r"}, "callback_type"),
        ((a, b), {"restart": 0}, "restart"),
    ]:
        with pytest.raises(ValueError, match=message):
            ours.gmres(*arguments, **options)
    with pytest.raises(TypeError, match="make b complex"):
        ours.cg(ours.LinearOperator(a.shape, lambda x: 1j * x, dtype=float), b)
    with pytest.raises(ValueError, match="reshape"):
        ours.cg(ours.LinearOperator(a.shape, lambda x: x[1:], dtype=float), b)
    with pytest.raises(NotImplementedError, match="rmatvec"):
        ours.lsqr(ours.LinearOperator(a.shape, lambda x: x), b)
    with pytest.raises(AttributeError, match=r"scipy\.sparse\.linalg\.qmr"):
        ours.qmr(a, b)
