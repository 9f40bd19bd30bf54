"""cupyx.scipy: what it adds to pygpu.scipy, and the mirrors of its classes."""

import pickle

import numpy as np
import pytest
import scipy.fft
import scipy.fftpack
import scipy.ndimage
import scipy.signal
import scipy.sparse
import scipy.stats
from common import assert_close, assert_same, sample

import pygpu.cupy as cp
import pygpu.scipy.sparse
from pygpu.cupy.cuda import cufft
from pygpu.cupyx.linalg import invh
from pygpu.cupyx.scipy import (
    fft,
    fftpack,
    get_array_module,
    interpolate,
    ndimage,
    signal,
    sparse,
    stats,
)  # fmt: skip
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
    assert fft.get_fft_plan(whole).work_area.mem.size == 0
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


def test_scores_that_omit_nan():
    host = sample((9, 5), "d")
    host[2, 1] = np.nan
    expected = scipy.stats.zscore(host, nan_policy="omit")
    assert_same(stats.zscore(cp.asarray(host), nan_policy="omit"), expected, atol=1e-13)


@pytest.mark.parametrize("n", [None, 1, 4, 5, 9])
@pytest.mark.parametrize("name", ["rfft", "irfft"])
def test_fftpacks_real_transforms(name, n):
    for host, axis in [(sample((6, 7), "f"), 0), (sample((6, 7), "d"), -1)]:
        expected = getattr(scipy.fftpack, name)(host, n, axis)
        assert_close(getattr(fftpack, name)(cp.asarray(host), n, axis), expected)


def test_fast_lengths_have_no_factor_of_11():
    assert [fft.next_fast_len(n) for n in (0, 11, 13, 121)] == [0, 12, 14, 125]


def test_inverse_of_a_hermitian_matrix():
    root = sample((4, 4), "D")
    host = root @ root.conj().T + np.eye(4)
    assert_same(invh(cp.asarray(host)), np.linalg.inv(host), atol=1e-12)


def test_parameters_may_be_0d_arrays():
    image, (zero, one, three) = cp.asarray(host := sample((6, 7), "d")), cp.asarray([0, 1, 3])
    assert_same(
        ndimage.median_filter(image, (three, one)), scipy.ndimage.median_filter(host, (3, 1))
    )
    assert_close(ndimage.rotate(image, three, (zero, one)), scipy.ndimage.rotate(host, 3, (0, 1)))
    assert ndimage.generate_binary_structure(three, one).sum() == 7


def test_designs_take_cupys_positions():
    expected = scipy.signal.firwin(5, 0.3, window="hann", pass_zero=False)
    assert_same(signal.firwin(5, 0.3, None, "hann", False), expected)


def test_arrays_in_attributes_and_containers_follow_cupy():
    x, labels = cp.asarray(sample(9, "d")), cp.arange(9) % 3
    spline = interpolate.CubicSpline(cp.arange(9), x)
    grid = interpolate.RegularGridInterpolator([cp.arange(9)], x)
    arrays = [spline.c, spline.derivative().x, grid.values, *grid.grid]
    arrays += [interpolate.interp1d(cp.arange(9), x).y, *ndimage.value_indices(labels)[1]]
    arrays += signal.find_peaks(x, height=-9)[1].values()
    arrays += ndimage.histogram(x, -9, 9, 2, labels, [1, 2])
    arrays += [row.data for row in sparse.csr_matrix(x.reshape(3, 3))]
    assert {type(each) for each in arrays} == {cp.ndarray}
    spline.c *= 2
    assert_close(pickle.loads(pickle.dumps(spline))(cp.arange(9)), 2 * x.get())


def test_callbacks_get_cupys_arrays():
    seen, x = [], cp.asarray(sample(16, "d"))

    def note(a):
        seen.append(type(a))
        return a

    signal.resample(x, 8, window=note)
    signal.welch(x, nperseg=8, detrend=note)
    ndimage.labeled_comprehension(x, x > 0, [1], lambda a: note(a).sum(), float, 0)
    ndimage.generic_laplace(x, lambda a, *others: ndimage.sobel(note(a), *others))
    assert len(seen) >= 4 and set(seen) == {cp.ndarray}


def test_images_of_halves():
    image = cp.asarray(host := sample((6, 7), "e"))
    wide, out = host.astype("f"), cp.empty_like(image)
    expected = scipy.ndimage.maximum_filter(wide, 3)
    assert_same(ndimage.maximum_filter(image, 3), expected.astype("e"))
    assert_same(ndimage.maximum_filter(input=image, size=3, output="f"), expected)
    assert_same(ndimage.maximum_filter(cp.asarray(wide), 3, None, cp.float16), expected.astype("e"))
    assert ndimage.maximum_filter(image, 3, output=out) is out
    assert_same(out, expected.astype("e"))
    assert_same(ndimage.binary_erosion(image), scipy.ndimage.binary_erosion(wide))
    assert ndimage.zoom(image, 2, order=1, float64_coords=True).dtype == "e"
    with pytest.raises(RuntimeError, match="shape"):
        ndimage.maximum_filter(image[:1], 3, output=out)


@pytest.mark.parametrize(
    "options",
    [
        {"size": 3},
        {"size": (2, 3), "mode": "constant", "cval": 2.5, "origin": (0, 1)},
        {"footprint": np.array([[1, 0, 1], [0, 1, 1]]), "mode": "wrap", "output": "d"},
    ],
)
def test_generic_filters_take_kernels(options):
    host = sample((6, 7), "f")
    reduction = cp.ReductionKernel("X x", "Y y", "x * x", "a + b", "y = a", "0", "squares")
    ends = cp.RawKernel(
        """extern "C" __global__ void ends(const double *x, int n, double *y) {
            y[0] = x[n - 1] - 2 * x[0];
        }""",
        "ends",
    )
    for kernel, function in [(reduction, lambda x: x @ x), (ends, lambda x: x[-1] - 2 * x[0])]:
        expected = scipy.ndimage.generic_filter(host, function, **options)
        assert_close(ndimage.generic_filter(cp.asarray(host), kernel, **options), expected)


@pytest.mark.parametrize("arguments", [(0, None, "mirror"), (1, "d", "constant", 2.5, 1)])
def test_a_generic_filter_of_lines_takes_a_kernel(arguments):
    def steps(x, y):
        y[:] = x[2:] - x[:-2]

    kernel = cp.RawKernel(
        """extern "C" __global__ void steps(const double *x, ptrdiff_t n, double *y, ptrdiff_t m) {
            for (ptrdiff_t k = 0; k < m; k++) y[k] = x[k + n - m] - x[k];
        }""",
        "steps",
    )
    host = sample((6, 7), "f")
    expected = scipy.ndimage.generic_filter1d(host, steps, 3, *arguments)
    assert_close(ndimage.generic_filter1d(cp.asarray(host), kernel, 3, *arguments), expected)
