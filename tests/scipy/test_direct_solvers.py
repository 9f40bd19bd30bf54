"""spsolve, splu, factorized and matrix_power, against SciPy's."""

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as theirs
from common import assert_same, counting, sample

import pygpu
from pygpu.scipy import sparse
from pygpu.scipy.sparse import linalg as ours

pytestmark = pytest.mark.thorough


def line(n, bands=(-1.0, 2.0, -1.0)):
    return sp.diags(bands, np.arange(len(bands)) - len(bands) // 2, (n, n), "csr")


def grid(*extents):
    a = line(extents[0])
    for extent in extents[1:]:
        a = sp.kronsum(a, line(extent))
    return a.tocsr()


def noisy(a, dtype="f8"):
    a = a.tocsr().astype(dtype)
    a.data = sample(a.nnz, dtype)
    return a


def shuffled(a, rows=0, columns=0):
    first, second = (
        np.random.default_rng(seed).permutation(a.shape[0]) for seed in (rows, columns)
    )
    return a.tocsr()[first][:, second]


def scales(n, seed):
    return sp.diags(10 ** np.random.default_rng(seed).uniform(-10, 10, n))


MATRICES = {
    "one": lambda: line(1, [3.0]),
    "diagonal": lambda: noisy(sp.eye(301)),
    "line": lambda: line(5001),
    "zero diagonal": lambda: line(1000, [1.0, 0.0, 1.0]),
    "pairs across blocks": lambda: sp.block_diag([[[1.0]], *[[[0, 1.0], [1, 0]]] * 200]),
    "tiny pivots": lambda: sp.block_diag([[[1.0]], *[[[1e-13, 1.0], [1, 1]]] * 200]),
    "random band": lambda: noisy(line(777, [1.0] * 7)),
    "complex band": lambda: noisy(line(500, [1.0] * 5), "c16"),
    "periodic": lambda: line(900, [-1, 2.5, -1.2]) + sp.eye(900, k=899) + sp.eye(900, k=-899),
    "shift": lambda: sp.eye(400, k=1) + sp.eye(400, k=-399),
    "grid": lambda: grid(37, 23),
    "helmholtz": lambda: grid(40, 40) - 3.3 * sp.eye(1600),
    "volume": lambda: grid(10, 10, 10),
    "shuffled": lambda: shuffled(grid(30, 31)),
    "rows shuffled": lambda: shuffled(grid(20, 21), 1, 2),
    "components": lambda: shuffled(sp.block_diag([grid(12, 12), sp.eye(50), line(200)] * 2)),
    "saddle": lambda: sp.bmat([[grid(20, 20), sp.eye(400, 150)], [sp.eye(150, 400), None]]),
    "scaled rows": lambda: scales(600, 0) @ noisy(grid(20, 30)),
    "scaled columns": lambda: noisy(grid(20, 30)) @ scales(600, 1),
    "general": lambda: noisy(sp.random(300, 300, 0.03, random_state=0) + sp.eye(300), "c16"),
}


def backward_error(a, x, b):
    return (abs(b - a @ x) / (abs(a) @ abs(x) + abs(b))).max()


@pytest.mark.parametrize("name", MATRICES)
def test_the_solution_is_as_accurate_as_scipys(name):
    a = MATRICES[name]().tocsr()
    b = sample(a.shape[0], a.dtype, 1)
    x, expected = ours.spsolve(a, b), theirs.spsolve(a, b)
    assert backward_error(a, x.get(), b) < 1e-15
    assert_same(x, expected, atol=1e-7 * abs(expected).max())


@pytest.mark.parametrize(
    ("dtype", "b_dtype"), [("f4", "f4"), ("f4", "f8"), ("f8", "c8"), ("c8", "f4"), ("i4", "i8")]
)
def test_dtypes_and_shapes(dtype, b_dtype):
    a = line(200, [1.0, 5.0, -2.0]).astype(dtype)
    for shape in (200, (200, 1), (200, 3)):
        b = (sample(shape, "c16" if b_dtype == "c8" else "f8") * 9).astype(b_dtype)
        assert_same(ours.spsolve(a, b), theirs.spsolve(a, b), atol=1e-5)


def test_any_form_of_the_arguments():
    a, b = noisy(grid(4, 5)), sample(20, "f8")
    expected, c = theirs.spsolve(a, b), a.tocoo()
    halves = sparse.coo_array((np.tile(c.data / 2, 2), (np.tile(c.row, 2), np.tile(c.col, 2))))
    for form in (a.tocsc(), a.tolil(), a.toarray(), halves, sparse.csr_matrix(a.T).T):
        assert_same(ours.spsolve(form, b.tolist()), expected, atol=1e-11)
    assert halves.nnz == 2 * a.nnz
    x = ours.spsolve(a.tocsc(), sp.eye(20, 3, format="csc"))
    assert isinstance(x, sparse.csc_matrix)
    assert_same(x.toarray(), np.linalg.inv(a.toarray())[:, :3], atol=1e-11)
    assert ours.spsolve(a[:0, :0], b[:0]).shape == (0,)
    assert not ours.spsolve(a, 0 * b).any()


@pytest.mark.parametrize("n", [5, 700])
def test_a_singular_matrix(n):
    free, no_row, no_column, undefined = (line(n).tolil() for _ in range(4))
    free[0, 0] = free[-1, -1] = 1
    no_row[2], no_column[:, 2], undefined[1, 1] = 0, 0, np.nan
    for a in (free, no_row, no_column, undefined, sp.csr_matrix((n, n))):
        with pytest.warns(ours.MatrixRankWarning, match="exactly singular"):
            assert_same(ours.spsolve(a, np.ones(n)), np.full(n, np.nan))
        with pytest.raises(RuntimeError, match="exactly singular"):
            ours.splu(a)


def test_a_matrix_that_only_rounding_keeps_from_being_singular():
    a = grid(20, 20)
    a = a - sp.diags(a @ np.ones(400))
    with pytest.warns(ours.MatrixRankWarning, match="singular"):
        ours.spsolve(a, np.ones(400))


def test_a_nan_in_b_spoils_only_its_column():
    a, b = grid(15, 15), sample((225, 2), "f8")
    b[3, 0] = np.nan
    assert_same(ours.spsolve(a, b), theirs.spsolve(a, b), atol=1e-11)


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_factors_outlast_the_matrix(dtype):
    a, b = noisy(grid(14, 15), dtype).tocsc(), sample((210, 2), dtype, 1)
    ours_a = sparse.csc_array(a)
    factors, solve, expected = ours.splu(ours_a), ours.factorized(ours_a), theirs.splu(a)
    ours_a.data[:] = 0
    assert factors.shape == expected.shape
    for trans in "NTH":
        assert_same(factors.solve(b, trans), expected.solve(b, trans), atol=1e-9)
    assert_same(solve(b[:, :1]), expected.solve(b[:, :1]), atol=1e-9)


def test_a_long_band_takes_few_launches():
    a, b = sparse.csr_array(line(50000, [-1, 3.0, -1])), pygpu.ones(50000)
    with counting() as counts:
        ours.spsolve(a, b).get()
    assert counts.launches < 2000


def test_a_band_too_wide_for_memory_names_the_iterative_solvers():
    n = 100_000
    arrow = sp.eye(n) + sp.coo_matrix((np.ones(n), (np.zeros(n, int), np.arange(n))), (n, n))
    with pytest.raises(MemoryError, match="cg, minres, gmres"):
        ours.spsolve(arrow, np.ones(n))


def test_bad_arguments():
    a, b = line(4), np.ones(4)
    for call, error, message in [
        (lambda: ours.spsolve(a[1:], b), ValueError, "square"),
        (lambda: ours.spsolve(a, b[1:]), ValueError, "mismatch"),
        (lambda: ours.spsolve(a, b, "best"), ValueError, "permc_spec"),
        (lambda: ours.splu(a).solve(b, "C"), ValueError, "trans"),
        (lambda: ours.splu(a).solve(1j * b), TypeError, "complex"),
        (lambda: ours.splu(a).L, AttributeError, "use solve"),
        (lambda: ours.matrix_power(a[1:], 2), TypeError, "square"),
        (lambda: ours.matrix_power(a, -1), ValueError, "exponent"),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize("power", [0, 1, 2, 5])
def test_matrix_power(power):
    a = sp.csr_array(line(9))
    result = ours.matrix_power(a, power)
    assert isinstance(result, sparse.sparray)
    assert_same(result.toarray(), np.linalg.matrix_power(a.toarray(), power))
