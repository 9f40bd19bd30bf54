"""cupyx.scipy: what it adds to pygpu.scipy, and the mirrors of its classes."""

import pickle

import pytest
import scipy.fft
import scipy.ndimage
import scipy.sparse
import scipy.stats
from common import assert_close, assert_same, sample

import pygpu.cupy as cp
import pygpu.scipy.sparse
from pygpu.cupy.cuda import cufft
from pygpu.cupyx.scipy import fft, fftpack, get_array_module, ndimage, sparse, stats
from pygpu.cupyx.scipy.sparse import linalg

pytestmark = pytest.mark.thorough


@pytest.mark.parametrize("name", ["fft", "ifft", "fft2", "ifftn"])
@pytest.mark.parametrize("shape", [(8, 16), (3, 13, 17)])
@pytest.mark.parametrize("module", [fft, fftpack])
def test_overwriting_transforms_work_in_place(module, name, shape):
    x = cp.asarray(host := sample(shape, "F"))
    with fft.get_fft_plan(x) as plan:
        assert_close(
            getattr(module, name)(x, plan=plan), expected := getattr(scipy.fft, name)(host)
        )
        assert getattr(module, name)(x, overwrite_x=True) is x
    assert_close(x, expected)


def test_overwriting_with_other_arguments():
    host = sample((4, 6), "F")
    for arguments in [((4, 6), (0, 1), "ortho"), ((2, 8), None, None), (None, 0, "forward")]:
        result = fft.fftn(cp.asarray(host), *arguments, True)
        assert_close(result, scipy.fft.fftn(host, *arguments))
    assert_close(fft.fft(cp.asarray(host.real), overwrite_x=True), scipy.fft.fft(host.real))
    with scipy.fft.set_backend(fft):
        assert type(scipy.fft.fft(cp.asarray(host))) is cp.ndarray


def test_a_plan_runs_unscaled():
    host = sample((3, 8), "f")
    real, half, whole = cp.asarray(host), cp.empty(15, "F"), cp.asarray(host, "F")
    cufft.Plan1d(8, cufft.CUFFT_R2C, 3).fft(real, half, cufft.CUFFT_FORWARD)
    assert_close(half, scipy.fft.rfft(host).ravel())
    cufft.Plan1d(8, cufft.CUFFT_C2R, 3).fft(half, real, cufft.CUFFT_INVERSE)
    assert_close(real, 8 * host)
    fft.get_fft_plan(whole).fft(whole, whole, cufft.CUFFT_INVERSE)
    assert_close(whole, scipy.fft.ifftn(host) * 24)
    (cache := cp.fft.config.get_plan_cache()).clear()
    assert cache.get_curr_size() == 0


def test_sparse_matrices():
    host = sample((3, 4))
    matrix = sparse.csr_matrix(cp.asarray(host))
    assert type(matrix.T) is sparse.csc_matrix and isinstance(matrix, sparse.spmatrix)
    assert type(pickle.loads(pickle.dumps(matrix))) is sparse.csr_matrix
    assert cp.get_array_module(matrix) is cp and get_array_module(matrix).sparse is sparse
    matrix.data *= 2
    assert_same(matrix.toarray(), 2 * host)
    assert type(pygpu.scipy.sparse.csr_matrix(host).toarray()) is pygpu.GPUArray
    banded = sparse.dia_matrix((cp.asarray(host), [-1, 0, 2]), shape=(4, 4))
    assert_same(banded.toarray(), scipy.sparse.dia_matrix((host, [-1, 0, 2]), (4, 4)).toarray())


def test_an_operators_products_get_cupys_arrays():
    def product(x):
        assert type(x) is cp.ndarray
        return 3 * x + x[cp.arange(1, 6)] + x[cp.arange(-1, 4)]

    class Ring(linalg.LinearOperator):
        def _matvec(self, x):
            return product(x)

    b = cp.asarray(sample(5, "d"))
    for operator in (Ring("d", (5, 5)), linalg.LinearOperator((5, 5), product, dtype=float)):
        x, info = linalg.cg(operator, b, tol=1e-12)
        assert isinstance(operator, linalg.LinearOperator) and info == 0
        assert_same((2 * operator) @ x, 2 * b.get(), atol=1e-10)
    assert not isinstance(operator, Ring)


@pytest.mark.parametrize("axis", [0, 1, None])
def test_statistics(axis):
    host = abs(sample((9, 5), "d"))
    x = cp.asarray(host)
    assert_same(stats.trim_mean(x, 0.2, axis), scipy.stats.trim_mean(host, 0.2, axis), ulps=8)
    assert_same(stats.zscore(x, axis, 1), scipy.stats.zscore(host, axis, 1), atol=1e-13)
    expected = scipy.stats.entropy(host, host[::-1], 2, axis)
    assert_same(stats.entropy(x, x[::-1], 2, axis), expected, atol=1e-13)


def test_ndimages_own_keywords():
    mask = sample((6, 7), "?")
    distances = ndimage.distance_transform_edt(cp.asarray(mask), float64_distances=False)
    assert_same(distances, scipy.ndimage.distance_transform_edt(mask).astype("f"))
    assert_close(
        ndimage.affine_transform(distances, cp.eye(2), texture_memory=False), distances.get()
    )
