"""scikit-cuda's functions, against NumPy."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pygpu import gpuarray
from pygpu.gpuarray import to_gpu
from pygpu.skcuda import cublas, fft, linalg, misc

thorough = pytest.mark.thorough
orders = pytest.mark.parametrize("order", ["C", pytest.param("F", marks=thorough)])
every_dtype = pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])


def check(actual, expected, order=None):
    """It is PyCUDA's array, contiguous, and right to the precision of its dtype."""
    assert type(actual) is gpuarray.GPUArray
    assert actual.flags[order] if order else actual.flags.forc
    assert actual.shape == np.shape(expected)
    eps = np.finfo(actual.dtype).eps if actual.dtype.kind in "fc" else 0
    assert_allclose(actual.get(), expected, rtol=0, atol=100 * eps * np.max(np.abs(expected)))


def check_number(actual, expected, dtype):
    assert isinstance(actual, np.dtype(dtype).type)
    assert_allclose(actual, expected, rtol=100 * np.finfo(dtype).eps)


def values(shape, dtype="f4", order="C", seed=0):
    real, imag = np.random.default_rng(seed).normal(size=(2, *np.atleast_1d(shape)))
    return np.asarray(real + 1j * imag if dtype[0] == "c" else real, dtype, order)


def definite(dtype, order):
    a = values((4, 4), dtype)
    return np.asarray(a @ a.conj().T + 4 * np.eye(4), dtype, order)


@pytest.mark.parametrize(
    ("shape", "batch", "real", "cplx"),
    [
        ((6,), 3, "f4", "c8"),
        pytest.param((4, 5), 1, "f8", "c16", marks=thorough),
        pytest.param((4, 6, 8), 2, "f4", "c8", marks=thorough),
        pytest.param((64, 64), 2, "f8", "c16", marks=thorough),
    ],
)
def test_transforms(shape, batch, real, cplx):
    axes, size = tuple(range(-len(shape), 0)), np.prod(shape)
    x, z = values((batch, *shape), real), values((batch, *shape), cplx)
    half = np.fft.rfftn(x, axes=axes)
    spectrum, back = gpuarray.empty(half.shape, cplx), gpuarray.empty(x.shape, real)
    forward, inverse = fft.Plan(shape, real, cplx, batch), fft.Plan(shape, cplx, real, batch)
    for scale in (True, False):
        fft.fft(to_gpu(x), spectrum, forward, scale)
        check(spectrum, half / size if scale else half)
    for scale in (True, False):
        fft.ifft(spectrum, back, inverse, scale)
        check(back, x if scale else x * size)

    plan, data = pickle.loads(pickle.dumps(fft.Plan(shape, cplx, cplx, batch))), to_gpu(z)
    fft.fft(data, data, plan)
    check(data, np.fft.fftn(z, axes=axes))
    fft.ifft(data, data, plan, True)
    check(data, z)


@thorough
@pytest.mark.parametrize("n", [6, 7, 64])
def test_real_transforms_in_place_pad_their_rows(n):
    x = values((3, n // 2 * 2 + 2))
    data = to_gpu(x)
    fft.fft(data, data, fft.Plan(n, "f4", "c8", 3))
    check(data.view("c8"), np.fft.rfft(x[:, :n]))
    fft.ifft(data.view("c8"), data, fft.Plan(n, "c8", "f4", 3), scale=True)
    check(data[:, :n].copy(), x[:, :n])


@thorough
def test_transforms_take_memory_as_it_lies():
    z = values((4, 6), "c8", "F")
    out = gpuarray.empty_like(to_gpu(z))
    fft.fft(to_gpu(z), out, fft.Plan((6, 4), np.complex64, np.complex64))
    check(out, np.fft.fft2(z))
    x, roomy = values((4, 6)), gpuarray.zeros((4, 6), "c8")
    fft.fft(to_gpu(x), roomy, fft.Plan(np.array(x.shape), "f4", "c8"))
    check(roomy.ravel(), np.pad(np.fft.rfft2(x).ravel(), (0, 8)))


@thorough
def test_advanced_layouts():
    x, columns = values((8, 3)), gpuarray.empty((5, 3), "c8")
    embed = np.array([8], np.int32)
    layout = {
        "inembed": embed,
        "istride": 3,
        "idist": 1,
        "onembed": embed,
        "ostride": 3,
        "odist": 1,
    }
    fft.fft(to_gpu(x), columns, fft.Plan(8, "f4", "c8", 3, **layout))
    check(columns, np.fft.rfft(x, axis=0))

    z, out = values((2, 5, 6), "c16"), gpuarray.zeros((2, 3, 5), "c16")
    plan = fft.Plan((3, 4), "c16", "c16", 2, None, 1, [5, 6], 1, 30, [3, 5], 1, 15)
    fft.fft(to_gpu(z), out, plan)
    check(out, np.pad(np.fft.fft2(z[:, :3, :4]), [(0, 0), (0, 0), (0, 1)]))


def test_bad_transforms():
    x, y, plan = gpuarray.empty(8, "f4"), gpuarray.empty(5, "c8"), fft.Plan(8, "f4", "c8")
    for call, error, message in [
        (lambda: fft.Plan(8, "f4", "c16"), ValueError, "no transform from float32 to complex128"),
        (lambda: fft.Plan(8, "c8", "c8", 0), ValueError, "must be positive"),
        (lambda: fft.Plan((4, 4), "c8", "c8", inembed=[4, 3], onembed=[4, 4]), ValueError, "embed"),
        (lambda: fft.Plan(4, "c8", "c8", 2, inembed=[4], onembed=[4]), ValueError, "distance"),
        (lambda: fft.ifft(x, y, plan), ValueError, r"is for fft\(\)"),
        (lambda: fft.fft(x, y[:4], plan), ValueError, "y_gpu has 4 elements"),
        (lambda: fft.fft(gpuarray.empty(8, "f8"), y, plan), TypeError, "x_gpu has dtype float64"),
        (lambda: fft.fft(x, np.empty(5, "c8"), plan), TypeError, "y_gpu must be a GPUArray"),
        (lambda: fft.fft(gpuarray.empty(16, "f4")[::2], y, plan), ValueError, "contiguous"),
    ]:
        with pytest.raises(error, match=message):
            call()


@orders
@pytest.mark.parametrize("dtype", ["f4", pytest.param("c16", marks=thorough)])
def test_products(dtype, order):
    a, b, v = values((3, 4), dtype, order), values((4, 2), dtype, order, 1), values(4, dtype)
    a_gpu, b_gpu, v_gpu = map(to_gpu, (a, b, v))
    handle = cublas.cublasCreate()
    check(linalg.dot(a_gpu, b_gpu, handle=handle), a @ b, order)
    check(linalg.dot(b_gpu, a_gpu, "t", "C"), b.T @ a.conj().T, order)
    check(linalg.dot(a_gpu, v_gpu), a @ v)
    check_number(linalg.dot(v_gpu, v_gpu), v @ v, dtype)
    out = to_gpu(np.full((3, 2), np.nan, dtype, order))
    assert linalg.add_dot(a_gpu, b_gpu, out, alpha=2, beta=0) is out
    check(linalg.add_dot(a_gpu, b_gpu, out, beta=0.5), 2 * a @ b)
    assert linalg.dot(a_gpu, b_gpu, out=out) is out
    check(out, a @ b)
    cublas.cublasDestroy(handle)


@thorough
@orders
@every_dtype
def test_simple_matrix_functions(dtype, order):
    a, d, square = values((3, 4), dtype, order), values(4, dtype), values((4, 4), dtype, order)
    a_gpu, d_gpu, square_gpu = map(to_gpu, (a, d, square))
    check(linalg.mdot(a_gpu, square_gpu, square_gpu), a @ square @ square)
    check(linalg.transpose(a_gpu), a.T, "C")
    check(linalg.hermitian(a_gpu), a.conj().T, "C")
    check(linalg.dot_diag(d_gpu, a_gpu, "T"), a * d, order)
    check(linalg.diag(d_gpu), np.diag(d))
    check(linalg.diag(a_gpu), np.diag(a))
    check(linalg.eye(3, dtype), np.eye(3))
    check(linalg.vander(d_gpu, 3), np.vander(d, 3, increasing=True), "F")
    check_number(linalg.norm(a_gpu), np.linalg.norm(a), a.real.dtype)
    check_number(linalg.trace(square_gpu), square.trace(), dtype)
    check_number(linalg.det(square_gpu), np.linalg.det(square), dtype)
    for function, expected in [
        (linalg.conj, square.conj()),
        (linalg.tril, np.tril(square)),
        (lambda x, **options: linalg.triu(x, 1, **options), np.triu(square, 1)),
        (linalg.inv, np.linalg.inv(square)),
        (lambda x, **options: linalg.dot_diag(d_gpu, x, **options), np.diag(d) @ square),
        (lambda x, **options: linalg.add_diag(d_gpu, x, **options), np.diag(d) + square),
        (lambda x, **options: linalg.multiply(square_gpu, x, **options), square * square),
    ]:
        x = to_gpu(square)
        check(function(x), expected, order)
        assert_array_equal(x.get(), square)
        assert function(x, overwrite=True) is x
        check(x, expected)
    linalg.scale(np.float64(2), a_gpu)
    check(a_gpu, 2 * a)


@thorough
@every_dtype
@pytest.mark.parametrize("shape", [(5, 3), (3, 5)])
def test_decompositions(dtype, shape):
    a = values(shape, dtype)
    u, s, vh = linalg.svd(to_gpu(a), "S", "S")
    check(s, np.linalg.svdvals(a))
    check(to_gpu(u.get() * s.get() @ vh.get()), a)
    m, n = shape
    for jobs, shapes in [
        ("AS", [(m, m), (3,), (3, n)]),
        ("NA", [(3,), (n, n)]),
        ("SN", [(m, 3), (3,)]),
    ]:
        results = linalg.svd(to_gpu(a), *jobs)
        assert [each.shape for each in results] == shapes
        assert all(type(each) is gpuarray.GPUArray and each.flags.c_contiguous for each in results)
    check(linalg.svd(to_gpu(a), "N", "N"), s.get())
    check(linalg.pinv(to_gpu(a)), np.linalg.pinv(a), "C")
    fortran = to_gpu(np.asfortranarray(a))
    q, r = linalg.qr(fortran)
    check(to_gpu(q.get() @ r.get()), a)
    check(linalg.qr(fortran, "economic"), q.get(), "F")
    check(linalg.qr(fortran, "r"), np.triu(r.get()), "F")


@thorough
def test_singular_vectors_in_place():
    a = values((3, 3), "f8")
    a_gpu = to_gpu(a)
    u, s, vh = linalg.svd(a_gpu, "O", "S")
    check(u, a_gpu.get())
    check(to_gpu(u.get() * s.get() @ vh.get()), a)


@thorough
@orders
@every_dtype
def test_cholesky_sees_memory_as_column_major(dtype, order):
    a, b = definite(dtype, order), values((4, 2), dtype, "F")
    seen = a if order == "F" else a.T
    lower = np.linalg.cholesky(seen)
    for function, uplo, expected in [
        (linalg.cholesky, "L", lower),
        (linalg.cholesky, "U", lower.conj().T),
        (linalg.cho_factor, "L", lower + np.triu(seen, 1)),
    ]:
        x = to_gpu(a)
        function(x, uplo)
        check(x, expected if order == "F" else expected.T)
    for rhs in (b, b[:, 0].copy()):
        x = to_gpu(rhs)
        linalg.cho_solve(to_gpu(a), x)
        check(x, np.linalg.solve(seen, rhs))


@thorough
@orders
@every_dtype
def test_hermitian_eigenproblems(dtype, order):
    a = definite(dtype, order)
    vectors, w = linalg.eig(to_gpu(a))
    check(w, np.linalg.eigvalsh(a))
    check(linalg.eig(to_gpu(a), "N", "N"), w.get())
    seen, columns = (a, vectors.get()) if order == "F" else (a.T, vectors.get().T)
    check(to_gpu(seen @ columns), columns * w.get())


@thorough
def test_general_eigenproblems():
    a = np.array([[1.0, -2], [1, 3]], order="F")
    right, w, left = (x.get() for x in linalg.eig(to_gpu(a), "V", "V", "T", "cula"))
    assert_allclose(a @ right, right * w)
    assert_allclose(left.conj().T @ a, w[:, None] * left.conj().T)
    check(linalg.eig(to_gpu(a), "N", "N", lib="cula"), [2, 2])


@thorough
def test_principal_components():
    x = values((20, 4), "f8")
    u, s, _ = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    pca = linalg.PCA(n_components=2)
    check(abs(pca.fit_transform(to_gpu(x))), abs(u * s)[:, :2], "C")
    check(abs(pca.fit_transform(to_gpu(x.T.copy()), transposed_input=True)), abs(u * s).T[:2], "C")


@thorough
def test_a_singular_matrix():
    with pytest.raises(linalg.LinAlgError):
        linalg.inv(gpuarray.zeros((3, 3), "f4")).get()


def test_bad_linear_algebra():
    a, v = gpuarray.empty((2, 3), "f4"), gpuarray.empty(4, "f4")
    for call, error, message in [
        (lambda: linalg.dot(a, a, "X"), ValueError, "transa must be one of 'N', 'T', 'C'"),
        (lambda: linalg.inv(a), ValueError, "square matrix"),
        (lambda: linalg.dot_diag(v, a), ValueError, "vector of length 2"),
        (lambda: linalg.multiply(a, v), ValueError, "differ"),
        (lambda: linalg.qr(a, "full"), ValueError, "mode must be"),
        (lambda: linalg.cholesky(np.eye(2)), TypeError, "to_gpu"),
        (lambda: linalg.scale(2, np.ones(2)), TypeError, "to_gpu"),
        (lambda: misc.set_by_index(v, [0], v), ValueError, "ind has 1 elements, and src_gpu 4"),
    ]:
        with pytest.raises(error, match=message):
            call()


@orders
@pytest.mark.parametrize(
    "axis", [pytest.param(None, marks=thorough), 0, pytest.param(-1, marks=thorough)]
)
@pytest.mark.parametrize(
    "name",
    [
        "sum",
        *(
            pytest.param(n, marks=thorough)
            for n in ("mean", "var", "std", "max", "min", "argmax", "argmin")
        ),
    ],
)
def test_reductions(name, axis, order):
    x = values((3, 5), order=order)
    for keepdims in (False, True):
        result = getattr(misc, name)(to_gpu(x), axis=axis, keepdims=keepdims)
        check(result, getattr(np, name)(x, axis=axis, keepdims=keepdims))
        assert result.dtype == ("u4" if "arg" in name else "f4")


@thorough
def test_other_reductions():
    x = values((3, 5))
    x_gpu, out = to_gpu(x), gpuarray.empty((1, 5), "f4")
    assert misc.sum(x_gpu, 0, out) is out
    check(out, x.sum(0, keepdims=True))
    check(misc.std(x_gpu, 1, 0), x.std(0, ddof=1))
    check(misc.maxabs(x_gpu), abs(x).max())
    check(misc.cumsum(x_gpu), x.cumsum().reshape(3, 5))
    check(misc.diff(x_gpu[0]), np.diff(x[0]))
    check(misc.sum(x_gpu > 0), (x > 0).sum())


@thorough
@orders
def test_broadcasting(order):
    x, row, column = values((3, 5), order=order), values(5, seed=1), values((3, 1), seed=2)
    x_gpu = to_gpu(x)
    for name in ("add", "subtract", "multiply", "divide"):
        check(getattr(misc, name)(to_gpu(column), x_gpu), getattr(np, name)(column, x))
    check(misc.add_matvec(x_gpu, to_gpu(row)), x + row, order)
    check(misc.mult_matvec(x_gpu, to_gpu(column[:, 0]), axis=0), x * column, order)
    assert misc.div_matvec(x_gpu, to_gpu(column), out=x_gpu) is x_gpu
    check(x_gpu, x / column)
    check(misc.divide(to_gpu(np.int32([[7, -7]])), to_gpu(np.int32([2]))), [[3, -3]])


@thorough
def test_indexing():
    x, index = values(5), np.array([3, 0])
    x_gpu, picked = to_gpu(x), gpuarray.zeros(2, "f4")
    check(misc.get_by_index(x_gpu, index), x[index])
    misc.set_by_index(picked, to_gpu(index), x_gpu, "src")
    check(picked, x[index])
    misc.set_by_index(x_gpu, index, picked * 2)
    x[index] *= 2
    check(x_gpu, x)


def test_new_arrays():
    check(misc.zeros((2, 3), "f4", "F"), np.zeros((2, 3)), "F")
    check(misc.ones_like(misc.zeros_like(misc.ones(3, "f4"))), np.ones(3))
    assert_array_equal(misc.inf(3, "f4").get(), np.inf)


def test_device_helpers():
    linalg.init()
    device = misc.get_current_device()
    context = misc.init_context(device)
    assert int(misc.get_compute_capability(device)) == device.compute_capability()[0]
    assert misc.get_dev_attrs(device)[:2] == [1024, (1024, 1024, 64)]
    assert misc.select_block_grid_sizes(device, (100, 3), 128) == ((128, 1, 1), (3, 1, 1))
    misc.done_context(context)
    assert misc.iscomplextype(np.dtype("c8")) and not misc.iscomplextype(np.float32)
    assert misc.isdoubletype(np.complex128) and not misc.isdoubletype(np.dtype("f4"))
    misc.shutdown()


def test_raw_bindings_are_left_out():
    with pytest.raises(NotImplementedError, match=r"cublasSgemm; use skcuda\.linalg"):
        cublas.cublasSgemm(cublas.cublasCreate())
    with pytest.raises(ImportError, match=r"no skcuda\.cusolver; use"):
        from pygpu.skcuda import cusolver  # noqa: F401
