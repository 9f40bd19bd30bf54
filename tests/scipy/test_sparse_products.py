"""Products of sparse matrices, triangular solves, and what malformed indices do to them."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from common import DTYPES, LAYOUTS, assert_close, assert_same, counting, laid_out, sample
from sparse_cases import (
    CLASSES,
    assert_like,
    check,
    check_failure,
    few_kernels,  # noqa: F401
    untidy,
    upload,
    whole_numbers,
    with_lengths,
)

import pygpu
from pygpu import _core
from pygpu.scipy import sparse
from pygpu.scipy.sparse import _products
from pygpu.scipy.sparse._triangular import spsolve_triangular

ROW_LENGTHS = {
    "banded": [7] * 700,
    "power law": np.random.default_rng(1).zipf(1.7, 600).clip(0, 5000),
    "one giant row": [1, 0, 9000, 0, 2],
    "mixed": ([5] * 20 + [100, 0, 300, 40]) * 4 + [27] * 60,
    "giant rows only": [4100, 3000, 960, 959],
    "middling": [40, 63, 64, 65, 127, 128, 129, 300, 0] * 6,
    "mostly empty": [0] * 4500 + [3] + [0] * 2500,
    "all empty": [0] * 10,
    "no rows": np.zeros(0, int),
}


@pytest.mark.parametrize("columns", [(), (8,), (70,)], ids=str)
@pytest.mark.parametrize("rows", ROW_LENGTHS)
def test_any_row_lengths(rows, columns):
    host, x = with_lengths(ROW_LENGTHS[rows], 50), whole_numbers((50, *columns))
    a = upload(host)
    for _ in range(2):  # the first must leave the counters at zero
        assert_same(a @ x, host @ x)


@pytest.mark.thorough
@pytest.mark.parametrize("columns", [1, 2, 3, 4, 5, 16, 33, 300])
@pytest.mark.parametrize("dtype", ["f4", "i1", "c16"])
def test_any_number_of_columns(columns, dtype):
    a = with_lengths([3, 0, 2500, 200, 1] * 2, 9, dtype)
    check("A @ x", A=a, x=whole_numbers((9, columns), dtype))


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_slices_as_wide_as_a_warp(dtype):
    a = with_lengths([0] * 2000 + [9, 300, 0, 2100] * 6, 9, dtype)
    check("A @ x", A=a, x=whole_numbers((9, 2051), dtype))


@pytest.mark.thorough
@pytest.mark.parametrize("own", [dtype for dtype in DTYPES if dtype != "f2"], ids=str)
def test_dtypes(own):
    a = with_lengths([3, 0, 2500, 40], 9, own)
    for other in {own, np.dtype("f2"), np.dtype(bool), np.dtype("c8")}:
        check("A @ x", A=a, x=whole_numbers(9, other))
    check("A @ x, A @ A.T", A=a, x=whole_numbers((9, 4), own))


@pytest.mark.thorough
def test_int64_indices():
    host = with_lengths(ROW_LENGTHS["power law"], 50)
    a = sparse.csr_array((host.data, host.indices.astype("i8"), host.indptr), host.shape)
    assert a.indptr.dtype == a.indices.dtype == np.int64
    x = whole_numbers((50, 2))
    assert_like([a @ x, a @ x[:, 0], a.T @ a], [host @ x, host @ x[:, 0], host.T @ host])


@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize(
    "code",
    [
        "A @ x, A @ hx, A @ hx.tolist(), A.dot(x), A @ x[:, None], A @ X, A @ X[:, :0]",
        "A.T @ y, y @ A, hy @ A, Y @ A, A[:0] @ x, A[:, :0] @ x[:0]",
        "A @ B, A @ hB, hB.T @ A.T, A.T @ A, A @ (0 * B), A @ B[:, :0]",
    ],
)
def test_each_class(name, code):
    x, y, b = whole_numbers(7), whole_numbers(9), untidy("csc_array", (7, 5), seed=3)
    code = code.replace("A[", "A.tocsr()[").replace("hB.T @ A.T", "(hB.T @ A.T).toarray()")
    dense = {"X": whole_numbers((7, 8)), "Y": whole_numbers((8, 9))}
    check(code, A=untidy(name, (9, 7)), B=b, hB=b, x=x, hx=x, y=y, hy=y, **dense)


def test_a_matrix_multiplies_with_a_star():
    a = untidy("csr_matrix", (7, 7))
    check("A * x, x * A, A * A, sp.csr_matrix(A**0), A**1, A**2, A**5", A=a, x=whole_numbers(7))


@pytest.mark.thorough
def test_arrays_with_one_axis():
    names = {"A": untidy("csr_array", (7, 7), seed=2), "x": whole_numbers(7)}
    check("v = sp.coo_array(x); v @ x, x @ v, v @ v, (v @ A).tocoo(), (A @ v).tocoo()", **names)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.thorough
def test_layouts(layout):
    host, x = untidy("csr_array", (9, 7)), whole_numbers((7, 8))
    a = upload(host)
    a.data, a.indices = laid_out(host.data, layout), laid_out(host.indices, layout)
    assert_same(a @ laid_out(x, layout), host @ x)
    assert_same(a @ laid_out(np.append(0, x), layout)[1:].reshape(x.shape), host @ x)


@pytest.mark.parametrize("code", ["A @ x[1:]", "A @ A", "A @ 2", "2 @ A", "x @ A"])
def test_operands_that_do_not_fit(code):
    check_failure(code, ValueError, A=untidy("csr_array", (9, 7)), x=whole_numbers(7))


@pytest.mark.parametrize("name", ["csr_array", "csc_matrix", "coo_array"])
def test_a_repeated_product_is_one_launch_with_the_same_bits(name):
    host = getattr(scipy.sparse, name)(with_lengths(ROW_LENGTHS["power law"], 600))
    host.data = sample(host.nnz, "f8")
    a, x = upload(host), pygpu.to_gpu(sample(600, "f8"))
    first = [(a @ x).get(), (a.T @ x).get()]
    with counting() as growth:
        again = [a @ x, a.T @ x]
    assert (growth.launches, growth.downloads, growth.uploads) == (2, 0, 0)
    assert_like(again, first)
    assert_same(again[1], host.T @ x.get(), atol=1e-10)


@pytest.mark.parametrize("name", ["csr_array", "csc_array", "coo_array"])
def test_a_product_follows_writes_to_the_arrays(name):
    index = "col" if "coo" in name else "indices"
    steps = f"""T = A.T; r = [A @ x, T @ x]; A.data *= 2; r += A @ x, T @ x; A.{index}[3] = 6
        r += A @ x, T @ x; A.data = A.data + 1; A.{index} = A.{index}[::-1].copy()
        r + [A @ x, A.T @ x, T @ x]"""
    check(steps.replace("\n        ", "; "), A=untidy(name, (7, 7)), x=whole_numbers(7))


def test_the_product_that_solvers_use():
    host, x = with_lengths([2, 0, 2500, 100] * 5, 20), whole_numbers(20)
    product, dots = upload(host)._multiplier()(pygpu.to_gpu(x), dots=True)
    assert_same(product, host @ x)
    assert dots.get().sum() == x @ (host @ x)


FAULTS = {
    "A.indices[2] = 7": "has 7 among its indices",
    "A.indices[2] = -1": "has -1 among its indices",
    "A.indptr[3] = 2**31 - 1": "never decrease",
    "A.indptr[3] = -5": "never decrease",
    "A.indptr[0] = 1": "start with 0",
    "A.indptr[-1] = 10**6": "ends with 1000000",
    "A.indptr = A.indptr[:-1]": "has 7 elements",
    "A.indices = A.indices[:3]": "there are 3 indices",
    "A.data = A.data[:3]": "data of shape",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_malformed_arrays(fault):
    a, x = upload(untidy("csr_array", (7, 7))), pygpu.to_gpu(whole_numbers(7))
    a @ x, a.T @ x
    exec(fault, {"A": a})
    for use in (
        "A @ x",
        "A.T @ x",
        "A @ A",
        "A + A",
        "A.toarray()",
        "A[1:]",
        "A.get()",
        "solve(A, x)",
    ):
        with pytest.raises(ValueError, match=FAULTS[fault]):
            eval(use, {"A": a, "x": x, "solve": spsolve_triangular})


def test_malformed_coordinates():
    a = upload(untidy("coo_array", (7, 7)))
    a.row[0] = 7
    with pytest.raises(ValueError, match="has 7 among its coords"):
        a @ np.ones(7)


def test_a_matrix_may_be_filled_in_after_it_is_made():
    a = sparse.csr_array(([1.0, 2.0], np.full(2, -1, "i4"), np.arange(3, dtype="i4")), (2, 2))
    with pytest.raises(ValueError, match="has -1 among"):
        a @ np.ones(2)
    a.indices[...] = 1
    assert_same(a @ np.array([5.0, 3.0]), [3.0, 6.0])


@pytest.mark.parametrize("columns", [(), (8,)], ids=str)
def test_the_kernels_stay_in_bounds_when_a_pattern_changes_after_its_check(columns):
    a = upload(with_lengths([5, 3000, 0, 40] * 3, 6))
    multiply = a._multiplier()
    a.indptr[...], a.indices[...] = sample(13, "i4"), sample(a.data.size, "i4")
    a.data[...] = 0
    assert not multiply(pygpu.to_gpu(np.ones((6, *columns)))).get().any()


@pytest.mark.thorough
def test_a_large_product_of_sparse_matrices_goes_in_parts(monkeypatch):
    monkeypatch.setattr(_products, "MOST_TERMS", 20)
    check("A @ A.T", A=with_lengths([0, 9, 2, 0, 30, 1, 4], 12))


def test_a_product_that_cusparse_declines(monkeypatch):
    monkeypatch.setattr(_core, "sparse_times_sparse", lambda *_: False)
    check("P = A @ A.T; P, P.nnz", A=untidy("csr_array", (9, 7)))


def triangle(lower, dtype="f8", size=12):
    full = untidy("csr_array", (size, size), dtype) + 64 * scipy.sparse.eye_array(size, dtype=dtype)
    return full, (scipy.sparse.tril if lower else scipy.sparse.triu)(full, format="csr")


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
@pytest.mark.parametrize("unit", [False, True])
@pytest.mark.parametrize("lower", [False, True])
def test_triangular_solves(lower, unit, format):
    full, half = triangle(lower)
    a = upload(full.asformat(format))
    for seed, shape in enumerate([12, 12, (12, 3), (12, 3), (12, 1), (12, 0)]):
        b = sample(shape, "f8", seed)
        expected = (
            scipy.sparse.linalg.spsolve_triangular(half, b, lower, unit_diagonal=unit)
            if b.size
            else b
        )
        assert_close(spsolve_triangular(a, b, lower, unit_diagonal=unit), expected)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("own", "other"), [("f4", "f4"), ("i2", "i1"), ("c8", "f4"), ("f8", "c16")]
)
def test_triangular_dtypes(own, other):
    a, b = triangle(True, own)[1], whole_numbers((12, 2), other)
    for given in b, b[:, 0]:
        expected = scipy.sparse.linalg.spsolve_triangular(a, given)
        assert_close(spsolve_triangular(a, given), expected)


def test_a_triangle_is_analysed_again_only_when_it_changes():
    a, b = upload(triangle(True)[1]), pygpu.to_gpu(whole_numbers(12))
    first = spsolve_triangular(a, b).get()
    spsolve_triangular(a.T, b, lower=False)
    with counting() as growth:
        spsolve_triangular(a, b), spsolve_triangular(a.T, b, lower=False)
    assert growth.downloads == 0
    a.data *= 2
    assert_same(spsolve_triangular(a, b), first / 2, 4)


def test_bad_triangular_systems():
    with pytest.raises(np.linalg.LinAlgError, match="zero in row 1"):
        spsolve_triangular(np.array([[1.0, 0], [1, 0]]), np.ones(2))
    with pytest.raises(ValueError, match="square"):
        spsolve_triangular(sparse.eye(2, 3), np.ones(2))
    with pytest.raises(ValueError, match="with 2 rows"):
        spsolve_triangular(sparse.eye(2), np.ones(3))
