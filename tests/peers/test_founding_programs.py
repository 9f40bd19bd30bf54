"""The five programs that pygpu exists for. Each failed for a user of PyCUDA, PyOpenCL or pyfft."""

import io

import numpy as np
import pytest
import scipy.fft
from numpy.testing import assert_allclose, assert_array_equal

import pygpu
import pygpu.autoinit
from pygpu import gpuarray, reduction
from pygpu.elementwise import ElementwiseKernel
from pygpu.fft import Plan

SUM_OF_SQUARES = sum(k * k for k in range(400))


def noise(shape, dtype, seed):
    parts = np.random.default_rng(seed).standard_normal((*shape, 2), np.finfo(dtype).dtype)
    return parts.view(dtype)[..., 0]


# 1 and 2: a dot product by ReductionKernel, in CUDA's and in OpenCL's spelling


@pytest.mark.parametrize("dtype", [np.float32, np.dtype("float32"), "float32"])
@pytest.mark.parametrize(
    "arguments", ["float *x,\n  float *y", "__global float *x, __global float *y"]
)
def test_reduction_kernel(dtype, arguments):
    a, b = gpuarray.arange(400, dtype=dtype), gpuarray.arange(400, dtype)
    kernel = reduction.ReductionKernel(
        dtype, neutral="0", reduce_expr="a+b", map_expr="x[i]*y[i]", arguments=arguments
    )
    result = kernel(a, b)
    assert (result.shape, result.dtype) == ((), np.float32)
    assert result.get() == float(result) == result.item() == pytest.approx(SUM_OF_SQUARES)


def test_vector_times_matrix():
    vector, matrix = np.float32([0, 1]), np.float32([[0, 1, 2], [3, 4, 5]])
    product = gpuarray.dot(gpuarray.to_gpu(vector), gpuarray.to_gpu(matrix))
    assert_array_equal(product.get(), vector @ matrix, strict=True)


# 3: scalars in place


def test_scalar_in_place():
    a = same = gpuarray.ones(16, dtype=np.float32)
    a += 1
    a -= 0.5
    a *= 4
    a /= 2
    a **= 2
    assert a is same
    assert_array_equal(a.get(), np.full(16, 9, np.float32), strict=True)
    with pytest.raises(TypeError):
        gpuarray.ones(4, dtype=np.int32).__iadd__(0.5)


# 4: complex images

HEADER = "#include <pycuda-complex.hpp>"


def test_assign_imaginary_part():
    c = gpuarray.to_gpu(np.array([1 + 2j, 3 + 4j]))
    c.imag = gpuarray.to_gpu(np.array([7.0, 8.0]))
    assert_array_equal(c.get(), [1 + 7j, 3 + 8j])


def test_complex_kernel_checks_its_types():
    kernel = ElementwiseKernel(
        "pycuda::complex<float> *target, pycuda::complex<float> *source",
        "target[i].set_imag(source[i].imag())",
        "take_imag",
        preamble=HEADER,
    )
    z, x = noise((2, 2), np.complex64, 0), noise((2, 2), np.complex64, 1)
    z_gpu = gpuarray.to_gpu(z)
    kernel(z_gpu, gpuarray.to_gpu(x))
    assert_array_equal(z_gpu.get(), z.real + 1j * x.imag)
    with pytest.raises(TypeError, match=r"(?s)source.*complex128"):
        kernel(z_gpu, gpuarray.to_gpu(x.astype(np.complex128)))


def test_magnitude_from_one_image_phase_from_another():
    x, y = noise((37, 53), np.complex128, 0), noise((37, 53), np.complex128, 1)
    expected = abs(x) * np.exp(1j * np.angle(y))
    x_gpu, y_gpu = gpuarray.to_gpu(x), gpuarray.to_gpu(y)

    before = pygpu.stats()["launches"]
    z = abs(x_gpu) * pygpu.exp(1j * pygpu.angle(y_gpu))
    pygpu.synchronize()
    assert pygpu.stats()["launches"] - before == 1
    assert_allclose(z.get(), expected, rtol=1e-13)

    kernel = ElementwiseKernel(
        ", ".join(f"pycuda::complex<double> *{name}" for name in "zxy"),
        "pycuda::complex<double> j(0, 1); z[i] = abs(x[i]) * exp(j * arg(y[i]))",
        preamble=HEADER,
    )
    z = gpuarray.zeros_like(x_gpu)
    kernel(z, x_gpu, y_gpu)
    assert_allclose(z.get(), expected, rtol=1e-13)


# 5: a 3-D convolution by FFT, 512**3 on a GPU


def test_volume_convolution():
    shape = (512 if pygpu.current_device().kind == "cuda" else 64,) * 3
    a, b = noise(shape, np.complex64, 0), noise(shape, np.complex64, 1)
    plan, a_gpu, b_gpu = Plan(shape, normalize=True), gpuarray.to_gpu(a), gpuarray.to_gpu(b)
    plan.execute(a_gpu)
    plan.execute(b_gpu)
    a_gpu *= b_gpu
    plan.execute(a_gpu, inverse=True)

    with scipy.fft.set_workers(-1):
        spectrum = scipy.fft.fftn(a.astype(complex)) * scipy.fft.fftn(b.astype(complex))
        expected = scipy.fft.ifftn(spectrum)
    assert np.linalg.norm(a_gpu.get() - expected) < 1e-6 * np.linalg.norm(expected)
    with pytest.raises(ValueError):
        plan.execute(gpuarray.zeros((8, 8, 8), np.complex64))


# The buffer protocol


def test_buffer_protocol():
    host = np.arange(6, dtype=np.float32).reshape(2, 3)
    a = gpuarray.to_gpu(host)
    with memoryview(a + 1) as view:
        assert (view.readonly, view.format, view.tolist()) == (True, "f", (host + 1).tolist())
    io.BytesIO((2 * host).tobytes()).readinto(a)
    assert_array_equal(a.get(), 2 * host)
