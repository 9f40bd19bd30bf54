"""The functions of pygpu.scipy.sparse that make matrices, and its files."""

import numpy as np
import pytest
import scipy.sparse
from sparse_cases import (
    CLASSES,
    assert_like,
    check,
    check_failure,
    few_kernels,  # noqa: F401
    untidy,
    upload,
    whole_numbers,
)

import pygpu
from pygpu.scipy import sparse

VALUES = {"v": np.arange(1.0, 6.0), "T": whole_numbers((3, 6)), "D": whole_numbers((4, 3))}


@pytest.mark.parametrize(
    "code",
    [
        "sp.diags(v), sp.diags(v, 2), sp.diags([v, v[1:]], [0, -1])",
        "sp.diags([1, 0, 2], format='coo'), sp.diags(v, 0, (2, 7))",
        "sp.diags([1, -2, 1], [-1, 0, 1], (5, 5)), sp.diags([v, 2], [1, -3], (4, 9), 'csc')",
        "sp.diags(T, np.array([2, 0, -1]), (6, 6)), sp.diags([1.], [3], (3, 3))",
        "sp.diags_array([v, [3]], offsets=[0, 1]), sp.diags_array([], shape=(0, 0))",
        "sp.spdiags(T, [0, -1, 2]), sp.spdiags(T, [1, -5, 9], 7, 4), sp.spdiags(v, 1, (9, 9))",
        "sp.eye(4), sp.eye(3, 5, 3), sp.eye(5, 3, -1, format='csc'), sp.eye(0), sp.eye(2, k=2)",
        "sp.eye_array(3, k=-2, format='coo'), sp.identity(3)",
        "sp.kron(D, T), sp.tril(D), sp.find(D), sp.block_diag([D, 3., [1., 2.]])",
    ],
)
def test_from_dense_values(code):
    check(code, **VALUES)


@pytest.mark.thorough
def test_dtypes():
    check("sp.diags([1, 2], dtype=None), sp.diags(v.astype('f4')), sp.diags(v * 1j)", **VALUES)
    check("sp.eye(3, dtype=bool), sp.kron(sp.eye(2, dtype='i1'), D.astype('f4'))", **VALUES)
    check("sp.hstack([sp.eye(2, dtype='i1').tocsr(), sp.eye(2).tocsr()], dtype='f4')")


@pytest.mark.parametrize("name", CLASSES)
@pytest.mark.parametrize(
    "code",
    [
        "sp.kron(A, S, 'coo'), sp.kron(S, A, 'csc'), sp.kron(A, D), sp.kron(A, sp.eye(5))",
        "sp.kron(A, type(A)((2, 2))), sp.kronsum(S, S), sp.kronsum(S, sp.eye(2), 'coo')",
        "sp.hstack([A, S]), sp.vstack([A.T, S, S]), sp.vstack([A, A], 'csc'), sp.hstack([A, D])",
        "sp.bmat([[A, S], [None, S]]), sp.bmat([[A, S], [A, S]]), sp.block_array([[A], [None]])",
        "sp.block_diag([A, S, D]), sp.block_diag([A], 'csr'), sp.vstack([A])",
        "sp.hstack((S, A), 'coo'), sp.vstack([S, S], dtype='f8')",
        "sp.tril(A), sp.triu(A, 1, 'csr'), sp.tril(A.T, -1, 'csc'), sp.triu(A, 9), sp.find(A)",
        "[getattr(sp, f'isspmatrix{f}')(A) for f in ('', '_csr', '_csc', '_coo', '_dia')]",
        "sp.issparse(A), sp.issparse(D), isinstance(A, sp.sparray), isinstance(A, sp.spmatrix)",
    ],
)
def test_from_sparse_matrices(code, name):
    check(code, A=untidy(name, (4, 6), seed=2), S=untidy(name, (4, 4), seed=4), **VALUES)


@pytest.mark.parametrize(
    "code",
    [
        "sp.diags([v, v])",
        "sp.diags([v, v], [0])",
        "sp.diags([v, v], [0, 0])",
        "sp.diags([v, v[2:]], [0, 1])",
        "sp.diags([1.], [9], (3, 3))",
        "sp.spdiags(T, [0, 1], 6, 6)",
        "sp.eye(2, k=5)",
        "sp.kronsum(D, D)",
        "sp.hstack([sp.eye(2), sp.eye(3)])",
        "sp.vstack([sp.eye(2).tocsr(), sp.eye(3).tocsr()])",
        "sp.bmat([sp.eye(2), sp.eye(2)])",
        "sp.random(2, 2, 1.5)",
    ],
)
def test_bad_arguments(code):
    check_failure(code, ValueError, **VALUES)


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["f8", "i2", "c8"])
def test_random_values(dtype):
    a = sparse.random_array((40, 50), density=0.5, dtype=dtype, rng=1).get()
    assert a.dtype == dtype
    limits = np.iinfo(dtype) if dtype == "i2" else None
    uniform = (a.data.astype(float) - limits.min) / 2**16 if limits else a.data.view(a.real.dtype)
    assert uniform.min() >= 0 and uniform.max() <= 1 and abs(uniform.mean() - 0.5) < 0.04


@pytest.mark.thorough
def test_random_places():
    a = sparse.random(40, 50, 0.25, rng=3)
    assert type(a) is sparse.coo_matrix
    assert np.count_nonzero(a.get().toarray()) == 500
    assert abs(a.get().row.mean() - 19.5) < 2 and abs(a.get().col.mean() - 24.5) < 2.5
    assert_like(sparse.rand(40, 50, 0.25, random_state=3), a.get())
    assert (sparse.random(40, 50, 0.25, rng=np.random.default_rng(3)) != a).nnz
    full = sparse.random_array(
        (3, 4), density=1, format="csr", data_sampler=lambda size: np.ones(size)
    )
    assert_like(full, scipy.sparse.csr_array(np.ones((3, 4))))
    assert sparse.random(10**6, 10**6, 1e-11, data_rvs=pygpu.ones).nnz == 10


@pytest.mark.parametrize("name", CLASSES)
def test_files_pass_both_ways(name, tmp_path):
    host, path = untidy(name, (4, 6)), tmp_path / "matrix.npz"
    sparse.save_npz(path, upload(host))
    assert_like(upload(scipy.sparse.load_npz(path)), host)
    scipy.sparse.save_npz(path, host, compressed=False)
    assert_like(sparse.load_npz(path), host)


def test_files_of_other_kinds(tmp_path):
    path, host = tmp_path / "matrix.npz", untidy("csr_array", (4, 6))
    scipy.sparse.save_npz(path, host.todia())
    assert_like(sparse.load_npz(path), host)
    sparse.save_npz(path, upload(host)[0])
    assert_like(sparse.load_npz(path), host[0])
    scipy.sparse.save_npz(path, host.tobsr())
    with pytest.raises(NotImplementedError, match="bsr"):
        sparse.load_npz(path)
    np.savez(path, a=1)
    with pytest.raises(ValueError, match="no sparse matrix"):
        sparse.load_npz(path)
