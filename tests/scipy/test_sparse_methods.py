"""The sparse classes: making them, and their methods other than matrix products."""

import copy
import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse
from common import assert_same, counting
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
from pygpu.scipy import sparse

SHAPE = 9, 7


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def operands(name, dtype="f8"):
    dense = whole_numbers(SHAPE, dtype, 5)
    return {
        "A": untidy(name, SHAPE, dtype),
        "B": untidy(name.replace("csr", "coo").replace("csc", "csr"), SHAPE, dtype, 3),
        "D": dense,
        "hD": dense,
        "i": np.array([8, 0, -3, 0]),
        "j": np.array([6, 2, 2, -7]),
        "m": np.arange(9) % 3 > 0,
    }


CONSTRUCTORS = lines("""
    C(D), C(hD), C(hD.tolist()), C(D[0] if 'csc' not in name else D[:1]), C(D[:0]), C(D[:, :0])
    C((3, 4)), C((0, 4), dtype=int), C((np.int64(3), 0)), C(D, shape=(9, 7), dtype='f8')
    C(A), C(A.T), C(B, copy=True), C(sp.coo_matrix(B)), C(sp.csc_array(B), dtype='f8')
    C(([1., 2, 3], ([2, 0, 2], [1, 3, 1]))), C((D[0, :4], (abs(i), abs(j))), shape=(10, 8))
    C(([], ([], [])), shape=(2, 3)), C((D[0, :2], np.array([[0, 1], [1, 1]])))
    C(hS.todia()), C(hS.tolil()), C(hS.todok()), C(hS.tobsr()), C(hS.tocoo()), C(hS.tocsc())
    A.tocsr(), A.tocsc(), A.tocoo(), A.T.tocsr(), A.T.tocsc(), A.T.tocoo(), A.tocoo().tocsr()
    A.tocsr().nnz, A.tocsc().nnz, A.tocoo().nnz, A.size, A.shape, A.ndim, A.format, repr(A), str(A)
    A.toarray(), A.todense(), A.T.toarray('F'), A.toarray(out=D), A.asformat(None), A.transpose()
    A.copy(), A.conj(), A.real, A.imag, A.astype('f8'), A.T.T, A.nonzero(), A.T.nonzero()
    A.reshape(7, 9), A.reshape((-1, 21), order='F'), A.reshape(9, 7), A.T.reshape(63, 1)
    A.resize(12, 4); A
    A.sum_duplicates(); A, A.nnz, A.data, A.has_canonical_format
    A = A.T; A.sum_duplicates(); A, A.data
    A.eliminate_zeros(); A, A.nnz, A.data
    A = A.tocsr(); S = A.sorted_indices(); A.sort_indices(); A, A.indices, S, S.indptr
    K = A.copy(); L = 2 * A; K.data[:] = 0; L.data[:] = 0; A, K
    T = A.T; S = C(A); A.data[:] = 1; T, S
""")
ARITHMETIC = lines("""
    A + B, B + A, A - B, A + A, A - A, A + 2 * A, A + 0, 0 - A, sum([A, B]), (A - A).nnz
    A + D, D + A, hD + A, A - hD, D - A, A + D[0], A + hS, A + 0 * B, C((0, 7)) + C((0, 7))
    2 * A, A * 2.5, np.float64(2) * A, A * D[0, 0], D[0, 0] * A, A / 4, -A, abs(A), round(A / 4)
    A *= 3; A /= 2; A += B; A
    A.multiply(B), A.multiply(D), A.multiply(hD[0]), A.multiply(D[:, :1])
    r = C(D[:1]); c = C(D[:, :1]); A.multiply(r), A.multiply(c).tocsr(), r.multiply(D)
    C(D[:, :1]).multiply(C(D[:1])), C(D[:1]).multiply(A).tocsr()
""")
OTHER_ARITHMETIC = lines("""
    A.multiply([[2.]]).tocsr(), A.maximum(1).tocsr(), (A != np.nan).tocsr(), A / (D * 0 + 2)
    A / B, A.power(2), A.sign(), A.trunc(), (A / 2).floor(), np.sqrt(abs(A))
    A.maximum(B), A.minimum(B), A.maximum(0), A.minimum(2), A.maximum(D)
    A > 1, A < 1, A != 0, A == 0, A == 2, A > B, A >= B, A != B, A == B, 1 < A
    A > D, D > A, hD == A, D == A, A == B.T, A != B.T, (A > 0) - (B > 0), (A > 0) + (B > 0)
""")
REDUCTIONS = lines("""
    A.sum(), A.sum(0), A.sum(1), A.sum(-1), A.sum((0, 1)), np.sum(A, axis=0), (0 * A).sum()
    A.diagonal(), A.diagonal(2), A.diagonal(-5), A.diagonal(7), A.diagonal(-30), A.trace(1)
""")
OTHER_REDUCTIONS = lines("""
    A.max(), A.max(0), A.max(1), A.min(), A.min(0), A.min(-1), (-abs(A)).max(explicit=True)
    A.min(0, explicit=True), sp.csr_array(D - 9).max(1), C((2, 3)).max(), C((2, 3)).max(1)
    A.argmax(), A.argmax(0), A.argmax(1), A.argmin(), A.argmin(0), A.argmin(1, explicit=True)
    F = C(-abs(D)); F.argmax(0), F.argmax(1), F.argmin(1), F.argmax(), C(D - 9).argmax(1)
    A.count_nonzero(), A.count_nonzero(0).astype(int), A.count_nonzero(1).astype(int)
    A.data[2] = np.nan; A.max(), A.max(0), A.nanmax(), A.nanmin(1), A.argmax(1)
""")
SELECTIONS = lines("""
    A[2, 3], A[-1, -1], A[i[0], j[0]], A[1], A[-2, :], A[:, 3], A[1, 2:5], A[2:5, 1], A[..., 2]
    A[:], A[2:7], A[::2], A[::-1], A[5:2], A[:, 1:4], A[:, ::-2], A[1:8:3, 6:0:-2], A[:, 3:3]
    A[i], A[i.tolist()], A[:, j], A[m], A[m, 1:], A[:, m[:7]], A[i, 2], A[1, j], A[[]], A[:, []]
    A[i, j], A[i[:, None], j], A[np.ix_([0, 3], [4, 1])], A[i.reshape(2, 2), j.reshape(2, 2)]
    A[D > 0], A[B > 0], A[None, 1], A[:, 2, None], list(A)[:3]
    K = A[:]; L = A[:, :]; K.data[:] = 0; L.indices[:] = 0; A
    A[2, 3] = 9; A[0, 0] = 8; A[i, j] = D[0, :4]; A[[1, 1], [2, 2]] = [5, 6]; A
    A[2] = 0; A[:, 1] = D[:, 1]; A[i[:3, None], j[:2]] = D[:3, :2]; A[3:5] = B[[0, 1]]; A
""")
DIAGONALS = lines("""
    A.setdiag(5); A
    A.setdiag(D[0], -1); A.setdiag([1, 2], 3); A.setdiag(D[:, 0], 2); A
    A.setdiag(1); T = A.T; A.setdiag(2); A, T if name[:3] != 'coo' else A
""")


def run(code, name, dtype="f8", ulps=0):
    names = operands(name, dtype)
    names["hS"] = untidy("csr_array", SHAPE, dtype, 7)
    check(f"C = sp.{name}; {code}", ulps, name=name, **names)


@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize("code", CONSTRUCTORS + ARITHMETIC + REDUCTIONS + DIAGONALS)
def test_against_scipy(code, name):
    run(code, name)


@pytest.mark.thorough
@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize("code", OTHER_ARITHMETIC + OTHER_REDUCTIONS)
def test_comparisons_and_extremes(code, name):
    run(code, name)


@pytest.mark.parametrize("name", CLASSES[:4])
@pytest.mark.parametrize("code", SELECTIONS)
def test_selections(code, name):
    run("B = B.tocsr(); " + code, name)


@pytest.mark.parametrize("name", ["coo_array", "coo_matrix"])
def test_selections_from_coordinates(name):
    host = untidy(name, SHAPE)
    a, rows = upload(host), host.tocsr()
    for key in np.s_[2:7], np.s_[[3, 1], 1:5], np.s_[:, 3], np.s_[1]:
        assert_like(a[key], rows[key].tocoo())
    assert_same(a[[3, 1], [0, 2]].toarray().ravel(), np.ravel(rows[[3, 1], [0, 2]]))
    with warnings.catch_warnings(action="ignore"):
        a[1, 2] = rows[1, 2] = 7
    assert_like(a, rows.tocoo())


@pytest.mark.parametrize("name", ["csr_array", "coo_array"])
@pytest.mark.parametrize(
    "code",
    [
        "v, C((5,)), C(([1., 2], ([3, 0],))), v.T, v.tocoo().coords, v.nonzero(), v.toarray()",
        "v + v, 2 * v, v * D[1], v > 0, v.sum(), v.sum(0), v.max(), v.argmin(), v.reshape(1, 7)",
        "v = v.tocsr(); v[1] = 5; v[2], v[1:5], v[j], v[::-2], v, list(v)",
    ],
)
@pytest.mark.thorough
def test_arrays_with_one_axis(code, name):
    run("v = C(D[0]); " + code, name)


@pytest.mark.parametrize("name", CLASSES[1::2])
def test_what_only_matrices_have(name):
    run("A.getH(), A.getrow(-1), A.getcol(2), A.asfptype(), A.getnnz(), A.getformat()", name)
    run("A.getnnz(0).astype(int), A.getnnz(-1).astype(int)", name)
    run("A.shape = 7, 9; A, A.get_shape()", name)


@pytest.mark.parametrize("name", CLASSES)
def test_means(name):
    run("A = abs(A); A.mean(), A.mean(0), A.mean(1)", name, ulps=4)


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f4", "c8"])
def test_dtypes(dtype):
    run(
        "C(D), A + B, A.multiply(B), A * 2, A / 2, A != B, A.toarray(), A[i], A[i, j]",
        "csr_array",
        dtype,
    )
    run(
        "A.astype('c16'), A.sum(), A.sum(0), A.sum(1), A.conj(), A.real, A.imag", "csr_array", dtype
    )
    run("A.tocsc(), A.diagonal(), A.tocsr().sum(1, 'c16')", "coo_matrix", dtype)
    if dtype != "c8":
        run("A.max(0), A.argmin(1), A.min(), abs(A).mean(0)", "csc_array", dtype, ulps=4)


@pytest.mark.parametrize("name", CLASSES[:4])
def test_from_compressed_arrays(name):
    parts = {"d": np.arange(5.0), "k": np.array([2, 0, 1, 1, 2]), "p": np.array([0, 2, 2, 4])}
    code = "A = C((d, k, p)); A, A.data, A.indices, A.indptr, C((d[:4], k[:4], p), (3, 3))"
    check(f"C = sp.{name}; {code}", **parts)


def test_the_constructor_shares_device_arrays_unless_told_to_copy():
    a = upload(untidy("csr_array", SHAPE))
    parts = a.data, a.indices, a.indptr
    shared, copied = (sparse.csr_array(parts, SHAPE, copy=copy) for copy in (False, True))
    a.data[...], a.indices[...] = 1, 0
    assert shared.toarray().get()[:, 0].sum() == a.nnz
    assert_like(copied, untidy("csr_array", SHAPE))


@pytest.mark.thorough
def test_a_shape_beyond_int32():
    big = 2**40
    code = """A = sp.coo_array(([1., 2, 3], ([n - 1, 5, n - 1], [7, n - 2, 7])), (n, n))
        A.sum_duplicates(); R = sp.csr_array(([1., 2], ([1, 0], [n - 1, 3])), (2, n))
        A.coords, A.data, (R + R).indices, R[:, 2:].indices, R[1, n - 1], R.argmax()"""
    check(code.replace("\n        ", "; "), n=big)


@pytest.mark.thorough
def test_an_axis_costs_no_memory_by_its_size():
    big = 2**40
    wide = sparse.csr_array(([3.0, 4, 2], ([1, 1, 0], [big - 1, 0, 3])), (2, big))
    assert wide.sum(1).tolist() == wide.T.sum(0).tolist() == [2, 7]
    assert sparse.linalg.norm(wide, axis=1).tolist() == [2, 5]
    assert [a.tolist() for a in wide.T.nonzero()] == [[0, 3, big - 1], [1, 0, 1]]
    assert wide.T.tocoo().diagonal(1).tolist() == [4]
    both = sparse.coo_array(([1.0, 2, 3], ([big - 1, 5, big - 1], [7, big - 2, 7])), (big, big))
    assert [both[i, j].item() for i, j in [(-1, 7), (5, -2), (4, -2), (6, 7)]] == [4, 2, 0, 0]
    assert both[[5, -1, 0], 6:8].toarray().tolist() == [[0, 0], [0, 4], [0, 0]]
    assert [a.tolist() for a in both[1:, 7].coords] == [[big - 2]]


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["csr_array", "csc_matrix", "coo_array"])
def test_more_entries_than_a_block_takes(name):
    a, b = (
        getattr(scipy.sparse, name)(with_lengths([0, 3, 4000, 17, 1] * 3, 70000, seed=seed))
        for seed in (0, 2)
    )
    check("A + B, A.multiply(B), A.T.tocsr(), A.max(1), A.argmin(1), A.sum(0)", A=a, B=b)
    check("A = A.tocsr(); A[[7, 2, 2]], A[:, 5::7], A[:, k]", A=a, k=np.arange(9000) * 7 % 5000)


FAILURES = {
    ValueError: """C(D, dtype='f2'); C((2, -1)); C(([1.], ([9], [0])), shape=(9, 7)); A.max(out=D)
        C(([1.], ([0], [-1])), shape=(9, 7)); C(([1., 2], ([0], [0]))); C(([], ([], []))); bool(A)
        C(([1.], [0], [1, 1]), (1, 1)); C(([1.], [0], [0, 2]), (1, 1))
        C(([1.], [0], [0, 1]), (2, 1)); C(([1., 2], [0], [0, 1])); C((D, D, D, D))
        C(D[None]); C(D, shape=(8, 7)); A + A.T; A.multiply(A.T); A.multiply(D.T); A < A.T; A + D.T
        A.sum(2); A.reshape(8, 8); A.asformat('xyz'); A.setdiag(1, 7); A.transpose((0, 1))
        C((0, 3)).max(0); C((0, 3)).argmax(); A.toarray(out=D.T); A[0].tocsc(); A[0].diagonal()""",
    IndexError: """A[9]; A[0, -8]; A[i + 1]; A[:, [7]]; A[m[1:]]; A[0, 0, 0]; A[i, j[1:]]; A[A]
        A[i.reshape(2, 2)]; A[None]""",
    NotImplementedError: "A + 1; 1 - A; A.power(0); A.power(D); -(A > 0)",
    TypeError: "len(A); hash(A); 1 / A; A + None; sp.coo_array((D, D, D)); sp.csr_matrix(A) ** 2",
}


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (error, code)
        for error, text in FAILURES.items()
        for line in lines(text)
        for code in line.split("; ")
    ],
)
def test_bad_arguments(error, code):
    check_failure("C = sp.csr_array; " + code, error, **operands("csr_array"))


def test_what_is_absent_is_named():
    a = sparse.eye(3)
    for format in "bsr", "dia", "dok", "lil":
        for convert in getattr(a, "to" + format), lambda format=format: a.asformat(format):
            with pytest.raises(NotImplementedError, match=format):
                convert()
        with pytest.raises(AttributeError, match=f"no {format}_matrix; use csr_matrix"):
            getattr(sparse, f"{format}_matrix")
    with pytest.raises(NotImplementedError, match="at most two axes"):
        sparse.coo_array((2, 3, 4))


@pytest.mark.thorough
def test_a_full_result_warns():
    with pytest.warns(sparse.SparseEfficiencyWarning, match="full") as caught:
        assert (sparse.eye(3) == 0).nnz == 6
    assert caught[0].filename == __file__


def test_a_long_matrix_prints_its_ends():
    a = untidy("csr_array", SHAPE)
    check("str(sp.csr_array(A, maxprint=5)), str(sp.csr_array((2, 2)))", A=a)


@pytest.mark.parametrize("name", CLASSES)
def test_pickles_and_copies(name):
    host = untidy(name, SHAPE)
    a = upload(host)
    a.label = "mine"
    for other in pickle.loads(pickle.dumps(a)), copy.copy(a), copy.deepcopy(a):
        assert_like(other, host)
        assert other.label == "mine"
    assert b"._" not in pickle.dumps(a.T, 0).replace(b"numpy._core", b"")


def test_work_on_the_data_alone_does_not_wait():
    a, x = upload(untidy("csr_array", SHAPE)), pygpu.to_gpu(whole_numbers(7))
    a.sum_duplicates()
    with counting() as growth:
        b = (-2 * abs(a) / 4).copy()
        product = b @ x
        b.T.tocsr() @ b.sum(1), b.diagonal(), b.toarray(), b.tocoo()
    assert growth.downloads == 0
    assert_same(product, b.get() @ x.get())
