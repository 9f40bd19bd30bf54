"""Where the solvers of cupyx.scipy.sparse.linalg differ from SciPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pygpu.cupy as cp
from pygpu.cupyx.scipy import sparse
from pygpu.cupyx.scipy.sparse import linalg

pytestmark = pytest.mark.thorough


@pytest.fixture
def a():
    return sparse.diags([-1.0, 2.1, -1.0], [-1, 0, 1], (60, 60), format="csr")


@pytest.fixture
def b():
    return cp.arange(60.0)


def test_gmres_counts_steps_and_calls_back_after_each_cycle(a, b):
    seen = []
    x, info = linalg.gmres(a, b, restart=4, maxiter=12, callback=seen.append)
    assert (info, len(seen)) == (12, 3)
    assert_allclose(float(seen[-1]), float(cp.linalg.norm(b - a @ x) / cp.linalg.norm(b)))


@pytest.mark.parametrize("name", ["cg", "cgs", "bicgstab", "gmres", "minres"])
def test_tol_and_callbacks(name, a, b):
    seen = []
    options = {} if name == "minres" else {"atol": None}
    x, info = getattr(linalg, name)(a, b, tol=1e-13, callback=seen.append, **options)
    assert info == 0
    assert {type(each) for each in (x, *seen)} == {cp.ndarray}
    assert_allclose((a @ x).get(), b.get(), atol=1e-6)


def test_minres_takes_a_shift_by_position(a, b):
    x, _ = linalg.minres(a, b, None, -1.0, 1e-12)
    assert_allclose((a @ x + x).get(), b.get(), atol=1e-8)


def test_direct_solutions(a, b):
    first, *rest = linalg.lsqr(a, b)
    assert rest == [None] * 9
    for x in (first, linalg.spsolve(a, b), linalg.splu(a).solve(b), linalg.factorized(a)(b)):
        assert type(x) is cp.ndarray
        assert_allclose((a @ x).get(), b.get(), atol=1e-12)


def test_lsmr_takes_a_guess_third(a, b):
    result = linalg.lsmr(a, b, b, None, 1e-12, 1e-12)
    assert len(result) == 8
    assert_allclose((a @ result[0]).get(), b.get(), atol=1e-6)


def test_eigenvalues(a):
    expected = np.linalg.eigvalsh(a.toarray().get())
    values = linalg.eigsh(a=a, k=3, which="SA", return_eigenvectors=False)
    assert_allclose(values.get(), expected[:3])
    assert_allclose(linalg.svds(a=a, k=2)[1].get(), expected[-2:])
    guess = cp.random.default_rng(0).random((60, 2))
    values, _, history = linalg.lobpcg(a, guess, tol=1e-8, maxiter=500, retLambdaHistory=True)
    assert type(values) is type(history[0]) is cp.ndarray
    assert_allclose(values.get(), expected[:-3:-1])


def test_spsolve_keeps_a_column_and_the_matrixs_precision(a, b):
    x = linalg.spsolve(a.astype("float32"), b[:, None])
    assert (x.shape, x.dtype) == ((60, 1), np.float32)
    assert_allclose(x.get()[:, 0], np.linalg.solve(a.toarray().get(), b.get()), rtol=1e-4)
