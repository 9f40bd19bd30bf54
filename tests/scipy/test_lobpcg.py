"""lobpcg, against SciPy's and against dense eigenvalues."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg as theirs
from common import assert_same, sample
from numpy.testing import assert_allclose

import pygpu
from pygpu.scipy.sparse import linalg as ours

pytestmark = pytest.mark.thorough


def pencil(dtype="f8", n=80):
    noise = sample((n, n), dtype) / n
    a = np.diag(np.arange(1.0, n + 1)) + noise + noise.conj().T
    return a.astype(dtype), sp.diags([0.1, 1, 0.1], [-1, 0, 1], (n, n)).astype(dtype)


@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("has_b", [False, True])
@pytest.mark.parametrize("dtype", ["f8", "f4", "c16"])
def test_eigenpairs(dtype, has_b, largest):
    a, b = pencil(dtype)
    weight, tol = (
        b.toarray() if has_b else np.eye(80, dtype=dtype),
        1e-3 if dtype == "f4" else 1e-10,
    )
    guess = sample((80, 3), a.real.dtype, 1)
    w, v = ours.lobpcg(a, guess, b if has_b else None, tol=tol, maxiter=400, largest=largest)
    expected = scipy.linalg.eigvalsh(a, weight)
    assert_same(w, (expected[::-1] if largest else expected)[:3], atol=tol)
    w, v = w.get(), v.get()
    assert v.dtype == dtype
    assert_allclose(a @ v, weight @ v * w, atol=tol)
    assert_allclose(v.conj().T @ weight @ v, np.eye(3), atol=tol)


def test_functions_a_preconditioner_and_constraints():
    a, b = pencil()
    values, vectors = scipy.linalg.eigh(a, b.toarray())
    on_device, inverse = pygpu.asarray(a), ours.factorized(a)
    guess = sample((80, 2), "f8", 1)
    w, _ = ours.lobpcg(lambda x: on_device @ x, guess, b, inverse, vectors[:, :3], 1e-9, 40, False)
    assert_same(w, values[3:5], atol=1e-10)


@pytest.mark.parametrize("count", [1, 3])
def test_histories_and_the_warning_are_scipys(count):
    (a, _), guess = pencil(), sample((80, count), "f8", 1)
    options = {"maxiter": 4, "retLambdaHistory": True, "retResidualNormsHistory": True}
    with pytest.warns(UserWarning, match="not reaching"):
        _, _, *histories = ours.lobpcg(a, guess, **options)
    with pytest.warns(UserWarning, match="not reaching"):
        _, _, *expected = theirs.lobpcg(a, guess.copy(), **options)
    for history, expected_history in zip(histories, expected, strict=True):
        assert_same(pygpu.stack(history), np.stack(expected_history), atol=1e-8)


def test_steps_past_convergence_do_no_harm():
    a = sp.diags(np.repeat([1.0, 2, 3, 7], 10))
    with pytest.warns(UserWarning, match="not reaching"):
        w, _ = ours.lobpcg(a, sample((40, 4), "f8"), tol=1e-30, maxiter=60)
    assert_same(w, np.full(4, 7.0), atol=1e-12)


@pytest.mark.parametrize("largest", [True, False])
def test_a_small_problem_is_solved_densely(largest):
    (a, b), guess = pencil(n=9), np.ones((9, 2))
    with pytest.warns(UserWarning, match="dense"):
        w, v = ours.lobpcg(a, guess, b, largest=largest)
    expected = scipy.linalg.eigvalsh(a, b.toarray())
    assert_same(w, (expected[::-1] if largest else expected)[:2], atol=1e-12)
    assert_allclose(a @ v.get(), b @ v.get() * w.get(), atol=1e-12)


def test_bad_arguments():
    (a, b), guess = pencil(), sample((80, 2), "f8")
    for arguments, message in [
        ((a, guess[:, 0]), "X must"),
        ((a[1:], guess), "A has shape"),
        ((a, np.ones((80, 2))), "dependent initial"),
        ((a, guess, -b), "not definite"),
        ((a, guess, None, None, np.ones((80, 2))), "dependent constraints"),
        ((a * np.nan, guess), "NaN"),
        ((lambda x: x[1:], guess), "gave shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            ours.lobpcg(*arguments)
