"""The headers that CuPy's kernels include."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pygpu.cupy as cp
from pygpu._kernels.headers import toolkit_folders
from pygpu._peers.cupy.raw import RawKernel, RawModule

Z = np.array([0.5 + 0.25j, -1.5 + 2j, 0.5 - 0.75j, 2 - 1j])
W = np.array([0.5 + 0.5j, 1 - 1j, 0.5 - 0.75j, -3 + 0.5j])
FUNCTIONS = "abs conj exp log log2 log10 log1p expm1 sqrt sin cos tan sinh cosh tanh rint real imag"
EXPRESSIONS = {
    **{f"{name}(z)": getattr(np, name)(Z) for name in FUNCTIONS.split()},
    **{f"a{name}(z)": getattr(np, f"arc{name}")(Z) for name in ("sin", "cos", "tan")},
    **{f"a{name}(z)": getattr(np, f"arc{name}")(Z) for name in ("sinh", "cosh", "tanh")},
    "2 * z - 0.5 * w / 4.0f + 1u": 2 * Z - W / 8 + 1,
    "z * complex<float>(w) / complex<double>(0, 1)": Z * W / 1j,
    "thrust::exp(thrust::complex<T>(0, z.real()))": np.exp(1j * Z.real),
    "polar(abs(z), arg(z)) + thrust::polar(T(1), T(0))": Z + 1,
    "norm(z)": abs(Z) ** 2,
    "pow(z, 2) + pow(z, w) + pow(T(2), z)": Z**2 + Z**W + 2**Z,
    "(z.real(3), z.imag(w.real()), z *= 2, z += w, z)": 2 * (3 + 1j * W.real) + W,
    "(z == w) + 2 * (z != 0) + 4 * (z - z == 0)": (Z == W) + 6,
    "(z < w) + 2 * (z >= w) + 4 * (z > 0.5) + 8 * (0 <= z)": (
        (Z < W) + 2 * (Z >= W) + 4 * (Z > 0.5) + 8 * (Z >= 0)
    ),
    "min(z, w) - max(z, w)": np.minimum(Z, W) - np.maximum(Z, W),
    "isnan(z) + isinf(z) + 2 * isfinite(z) + isnan(z.real())": 2,
    "isnan(complex<T>(0, CUDART_NAN)) + isinf(complex<T>(CUDART_INF_F))": 2,
    "sqrt(T(4)) + min(1, 2) + CUDART_PI": 3 + np.pi,
    "alignof(z) == sizeof(z)": 1,
}


@pytest.mark.parametrize(
    ("ctype", "dtype"), [("float", "c8"), pytest.param("double", "c16", marks=pytest.mark.thorough)]
)
def test_complex_numbers(ctype, dtype):
    lines = [
        f"z = zs[threadIdx.x], out[{4 * row} + threadIdx.x] = {expression};"
        for row, expression in enumerate(EXPRESSIONS)
    ]
    source = f"""
        #include <cupy/complex.cuh>
        #include <cupy/math_constants.h>
        extern "C" __global__ void all(const complex<T> *zs, complex<T> *ws, complex<T> *out) {{
            complex<T> z, w = ws[threadIdx.x];
            {" ".join(lines)}
        }}"""
    out = cp.zeros((len(lines), 4), dtype)
    args = cp.asarray(Z, dtype), cp.asarray(W, dtype), out
    RawKernel(source, "all", (f"-DT={ctype}",))((1,), (4,), args)
    for row, (expression, expected) in zip(out.get(), EXPRESSIONS.items(), strict=True):
        assert_allclose(row, expected, rtol=16 * np.finfo(dtype).eps, err_msg=expression)


@pytest.mark.thorough
def test_a_programs_own_atomic_function_wins():
    source = """
        #include <cupy/atomics.cuh>
        __device__ void atomicAdd(complex<float> *at, complex<float> z) { *at = 2 * z; }
        extern "C" __global__ void add(complex<float> *out) {
            atomicAdd(out, complex<float>(1));
        }"""
    out = cp.zeros(1, "c8")
    RawKernel(source, "add")((1,), (1,), (out,))
    assert out.get()[0] == 2


@pytest.mark.thorough
@pytest.mark.skipif(not toolkit_folders(), reason="needs the toolkit's headers")
def test_float16_beside_the_toolkits_half():
    source = """
        #include <cupy/atomics.cuh>
        #include <cuda_fp16.h>
        extern "C" __global__ void add(float16 *out, float16 x, __half y) {
            atomicAdd(out, float16(x * 2.0f + __half2float(y)));
        }"""
    out = cp.zeros(1, "f2")
    RawKernel(source, "add")((1,), (2,), (out, np.float16(1.5), np.float16(1)))
    assert out.get()[0] == 8


def test_atomics():
    source = """
        #include <cupy/atomics.cuh>
        template <class T> __global__ void add(T *out, T *x) { atomicAdd(out, x[threadIdx.x]); }
        template <class T> __global__ void span(T *out, T *x) {
            atomicMin(out, x[threadIdx.x]), atomicMax(out + 1, x[threadIdx.x]);
        }"""
    sums = {"complex<float>": "c8", "complex<double>": "c16", "float16": "f2", "long long": "i8"}
    spans = {"float": "f4", "double": "f8", "int": "i4"}
    names = {f"add<{ctype}>": dtype for ctype, dtype in sums.items()}
    names |= {f"span<{ctype}>": dtype for ctype, dtype in spans.items()}
    module = RawModule(source, name_expressions=names)
    for name, dtype in names.items():
        x = (np.arange(-20, 44) * (1 + 2j if dtype[0] == "c" else 1)).astype(dtype)
        out = cp.zeros(2, dtype)
        module.get_function(name)((1,), (64,), (out, cp.asarray(x)))
        assert_array_equal(out.get(), [x.sum(), 0] if "add" in name else [-20, 43])
