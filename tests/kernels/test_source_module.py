"""SourceModule: the language on both devices, and the checks of a call."""

import ctypes
import gc
import sys

import numpy as np
import pytest
from common import assert_same, counting, output_of, sample
from numpy.testing import assert_allclose, assert_array_equal

import pygpu
from pygpu import characterize, compiler, curandom, driver
from pygpu._kernels.headers import toolkit_folders
from pygpu._kernels.options import translate_options
from pygpu.compiler import SourceModule

ONE = {"block": (1, 1, 1)}
needs_toolkit = pytest.mark.skipif(not toolkit_folders(), reason="needs the toolkit's headers")

SOURCE = r"""
#include <cuda.h>
#include <stdio.h>
#include <float.h>
#include <cuComplex.h>
#include <thrust/complex.h>
#include <pycuda-complex.hpp>

typedef float real;
struct Pair { int count; double weight; };
__constant__ float coefficients[3];
__device__ int calls;

__global__ void scale(float *out, const float *x, float factor, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;  // __global__ void scale(int) {
    if (i < n) out[i] = factor * x[i];
}
__global__ void scalars(double *out, char a, unsigned short b, long long c, bool d, double e,
                        pycuda::complex<float> z, real r) {
    double all[] = {(double)a, (double)b, (double)c, (double)d, e, z.real(), z.imag(), r};
    for (int i = 0; i < 8; i++) out[i] = all[i];
}
__global__ void by_value(double *out, Pair pair, float3 v) {
    *out = pair.count * pair.weight + v.z;
}
__global__ void polynomial(float *x) {
    float v = x[threadIdx.x];
    x[threadIdx.x] = coefficients[0] + v * (coefficients[1] + v * coefficients[2]);
    atomicAdd(&calls, 1);
}
extern __shared__ int everywhere[];
__global__ void __launch_bounds__(128) reverse(int *x, int last) {
    extern __shared__ __align__(16) int local[];
    local[last - threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = everywhere[last - (blockDim.x - 1 - threadIdx.x)];
}
__global__ void warps(unsigned *out) {
    uint lane = threadIdx.x, sum = lane;
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    uint odd = __ballot_sync(~0u, lane & 1), same = __match_any_sync(~0u, lane / 8);
    if (lane == 9) {
        out[0] = sum, out[1] = odd, out[2] = same, out[3] = __brev(lane);
        out[4] = __float2int_rn(2.5f * (lane - 8)), out[5] = __float2uint_rz(-1.0f * lane);
        out[6] = __float_as_uint(FLT_MAX), out[7] = __byte_perm(0x33221100, lane, 0x4213);
        out[8] = lroundf(norm3df(1, 4, lane - 1)) + llrint(scalbn(1.25, 1));
    }
}
__global__ void divide(cuDoubleComplex *z) { z[0] = cuCdiv(cuCmul(z[0], z[1]), z[2]); }
__global__ void turn(thrust::complex<double> *z) { *z = thrust::conj(*z) * thrust::abs(*z); }
__global__ void is_null(int *out, void *p) { *out = p == NULL; }
#define FILLER(name, value) __global__ void name(double *x) { *x = value; }
FILLER(fill_pi, M_PI)
#if 0
__global__ void absent(float *x) {}
#endif
"""


@pytest.fixture(scope="module")
def module():
    return SourceModule(SOURCE)


@pytest.fixture
def scale(module):
    return module.get_function("scale")


def test_a_call_sees_deferred_work_and_leaves_fusion_on(scale):
    host = sample(100)
    x, out = pygpu.to_gpu(host) + 1, pygpu.empty(100, "f4")
    before = x * 1
    scale(out, x.gpudata, np.float32(2), np.int32(100), block=(32, 1, 1), grid=(4, 1))
    scale(x, x, 0, 100, block=128)
    assert_same(out, (host + 1) * 2)
    assert_same(before, host + 1)
    with counting() as growth:
        out += 1
        out += x
    assert growth.launches == 1


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_host_arrays_in_and_out(scale, dtype):
    x, out = sample(20).astype(dtype)[::-2], np.full(20, 7, dtype)
    scale(driver.Out(out[::2]), driver.In(x), 3, 8, block=(10, 1, 1))
    assert_array_equal(out[:16:2], 3 * x[:8])
    assert_array_equal(out[16:], 7)
    expected = 2 * x
    scale(driver.InOut(x), driver.In(x), 2.0, 10, block=(10, 1, 1))
    assert_array_equal(x, expected)


def test_scalars_of_every_kind(module):
    out, kernel = np.zeros(8), module.get_function("scalars")
    expected = [3, 60000, -(2**40), 1, 0.1, 1, 2, 0.5]
    kernel(driver.Out(out), 3, 60000, -(2**40), True, 0.1, 1 + 2j, 0.5, **ONE)
    assert_array_equal(out, expected)
    on_device = pygpu.zeros(8)
    kernel.prepare("PbHq?dFf").prepared_call(
        (1, 1), (1, 1, 1), on_device.gpudata, np.int64(3), 60000, -(2**40), 1, 0.1, 1 + 2j, 0.5
    )
    assert_same(on_device, expected)


def test_structs_by_value(module):
    class Pair(ctypes.Structure):
        _fields_ = (("count", ctypes.c_int), ("weight", ctypes.c_double))

    kernel, out = module.get_function("by_value"), pygpu.zeros(())
    array = np.array((3, 0.5), np.dtype("i4,f8", align=True))
    for pair in (array, array[()], Pair(3, 0.5), array.tobytes()):
        kernel(out.fill(0), pair, np.float32([1, 2, 4]), **ONE)
        assert out.item() == 5.5
    with pytest.raises(TypeError, match=r"Pair pair.*16 bytes.*has 12"):
        kernel(out, np.array((3, 0.5), "i4,f8"), np.float32([1, 2, 4]), **ONE)


def test_pointers_in_every_form(scale):
    class Holder(driver.PointerHolderBase):
        def get_pointer(self):
            return x.ptr + 4

    x, out = pygpu.arange(4, dtype="f4"), pygpu.zeros(1, "f4")
    wrapper = type("Wrapper", (), {"gpudata": x.gpudata + 4})
    for pointer in (x[1:], x[1], x.gpudata + 4, wrapper(), np.intp(x.ptr + 4), x.ptr + 4, Holder()):
        scale(out.fill(0), pointer, 5, 1, **ONE)
        assert out.item() == 5


def test_none_is_the_null_pointer(module):
    out = pygpu.zeros(1, "i4")
    module.get_function("is_null")(out, None, **ONE)
    assert out.item() == 1


def test_masks_and_complex_parts_arrive_as_in_pycuda(scale):
    host = sample(6, "c8")
    z, out = pygpu.to_gpu(host), pygpu.empty(6, "f4")
    scale(out, z.real > 0, 2, 6, block=6)
    assert_same(out, np.float32(2) * (host.real > 0))
    scale(z.imag, z.real.gpudata, 2, 6, block=6)
    assert_same(z, host.real + 2j * host.real)
    scale(z.real.gpudata, z.real, 3, 6, block=6)
    assert_same(z.real, 3 * host.real)
    with pytest.raises(ValueError, match="contiguous"):
        driver.memcpy_dtod(out.gpudata, z.real.gpudata, out.nbytes)


@pytest.mark.parametrize(
    ("position", "wrong", "error", "words"),
    [
        (0, lambda: pygpu.zeros(4), TypeError, r"argument 1 of scale \(float \*out\).*float64"),
        (0, lambda: pygpu.zeros(8, "f4")[::2], ValueError, "not contiguous"),
        (1, lambda: np.zeros(2, "f4"), TypeError, "driver.In"),
        (1, lambda: driver.In(np.zeros(4)), TypeError, "float64"),
        (1, lambda: 4, TypeError, "device memory"),
        (1, lambda: [1.0], TypeError, "list"),
        (2, lambda: np.float64(1), TypeError, "4 bytes.*has 8"),
        (1, lambda: pygpu.zeros(4, "i4"), TypeError, r"const float \*x.*int32.*view"),
        (2, lambda: pygpu.ones(2, "f4"), TypeError, "must be a value"),
        (2, lambda: 1j, TypeError, "cannot hold"),
        (2, lambda: "1", TypeError, "str"),
        (3, lambda: np.int64(4), TypeError, "int n"),
        (3, lambda: 4.0, TypeError, "cannot hold"),
        (3, lambda: np.float32(4), TypeError, "cannot hold"),
        (3, lambda: 2**31, OverflowError, "int n"),
    ],
)
def test_a_wrong_argument_is_named_and_nothing_runs(scale, position, wrong, error, words):
    out = pygpu.zeros(4, "f4")
    arguments = [out, pygpu.ones(4, "f4"), 1, 4]
    arguments[position] = wrong()
    with pytest.raises(error, match=words):
        scale(*arguments, block=4)
    assert not out.get().any()


def test_wrong_counts_and_geometry(module, scale):
    x = pygpu.ones(4, "f4")
    with pytest.raises(TypeError, match="takes 4 arguments, and 3"):
        scale(x, x, 1, **ONE)
    with pytest.raises(TypeError, match="takes 1 arguments"):
        module.get_function("fill_pi")(**ONE)
    with pytest.raises(TypeError, match=r"\[8, 8, 4, 4\]"):
        scale.prepare("PPdi")
    with pytest.raises(TypeError, match="prepare"):
        scale.prepared_call((1, 1), (1, 1, 1), x, x, 1, 4)
    with pytest.raises(ValueError, match="block"):
        scale(x, x, 1, 4)
    with pytest.raises(TypeError, match="//"):
        scale(x, x, 1, 4, block=(4, 1, 1), grid=(4 / 4, 1))
    for geometry in (
        {"block": (64, 32, 1)},
        {"block": (0, 1, 1)},
        {"block": (1, 1, 1, 1)},
        {**ONE, "grid": (1, 65536)},
        {**ONE, "grid": (-1, 1)},
        {**ONE, "shared": 1 << 20},
    ):
        with pytest.raises(driver.LogicError):
            scale(x, x, 1, 4, **geometry)
    scale(x, x, 0, 4, block=4, grid=(0, 1))
    assert_same(x, np.ones(4, "f4"))


def test_prepared_and_timed_calls(scale):
    x, stream = pygpu.ones(4, "f4"), driver.Stream()
    scale.prepare([np.intp, "P", np.float32, np.int32])
    scale.geometry = (1, 1), (4, 1, 1)
    scale.prepared_async_call(*scale.geometry, stream, x.gpudata, x, 2, 4)
    assert scale.prepared_timed_call((1, 1), (4, 1, 1), x, x, 3, 4)() >= 0
    assert scale(x, x, 5, 4, block=np.array([4, 1, 1]), time_kernel=True, texrefs=[]) >= 0
    assert_same(x, np.full(4, 30, "f4"))
    assert scale.max_threads_per_block == 1024
    assert scale.num_regs == scale.get_attribute(driver.function_attribute.NUM_REGS)


def test_calls_leak_no_references(scale):
    x, factor = pygpu.ones(4, "f4"), np.float32(1)
    before = sys.getrefcount(x), sys.getrefcount(factor)
    for _ in range(10):
        scale(x, x.gpudata, factor, 4, block=4)
        with pytest.raises(TypeError):
            scale(x, x, factor, x, block=4)
    gc.collect()
    assert (sys.getrefcount(x), sys.getrefcount(factor)) == before


def test_constant_and_global_variables(module):
    place, size = module.get_global("coefficients")
    assert size == 12
    driver.memcpy_htod(place, np.float32([1, 2, 3]))
    x = pygpu.arange(5, dtype="f4")
    module.get_function("polynomial")(x, block=5)
    assert_same(x, np.float32([1, 6, 17, 34, 57]))
    assert driver.from_device(module.get_global("calls")[0], (), "i4") == 5
    with pytest.raises(driver.LogicError, match="only 12"):
        driver.memcpy_htod(place, np.zeros(3))
    for name in ("missing", "stdout", "scale"):
        with pytest.raises(driver.LogicError, match=name):
            module.get_global(name)


@pytest.mark.parametrize("words", [100, 15000])
def test_dynamic_shared_memory(module, words):
    x = pygpu.arange(100, dtype="i4")
    module.get_function("reverse")(x, words - 1, block=100, shared=4 * words)
    assert_same(x, np.arange(100, dtype="i4")[::-1])


def test_warp_functions_and_intrinsics(module):
    out = np.zeros(9, "u4")
    module.get_function("warps")(driver.Out(out), block=32)
    assert list(out) == [496, 0xAAAAAAAA, 0xFF00, 0x90000000, 2, 0, 0x7F7FFFFF, 0x09221133, 11]


def test_cucomplex(module):
    z = np.array([1 + 2j, 3 - 1j, 1e200 + 2e200j])
    expected = z[0] * z[1] / z[2]
    module.get_function("divide")(driver.InOut(z), **ONE)
    assert_allclose(z[0], expected, rtol=1e-6)


def test_thrusts_complex(module):
    z = np.array([3 + 4j])
    module.get_function("turn")(driver.InOut(z), **ONE)
    assert z[0] == 15 - 20j


def test_kernels_are_those_that_the_preprocessor_leaves(module):
    x = pygpu.zeros(())
    module.get_function("fill_pi")(x, **ONE)
    assert x.item() == np.pi
    for name in ("absent", "printf", "calls"):
        with pytest.raises(driver.LogicError, match=f"{name}.*scale"):
            module.get_function(name)


def test_templates_overloads_and_mangled_names():
    module = SourceModule(
        """
        template <class T> __device__ T *scratch() { extern __shared__ char s[]; return (T *)s; }
        template <class T> __global__ void twice(T *x) { *x *= 2; }
        template __global__ void twice<int>(int *);
        __global__ void set(int *x) { *x = 1; }
        __global__ void set(float *x) { *x = 2; }
        namespace n { __global__ void set(int *x) { *x = 3; } }
        extern "C" __global__ void plain(int *x, int y = 0);
        extern "C" __global__ void plain(int *x, int y) {
            *scratch<int>() = y;
            *x += *scratch<int>();
        }
        """,
        no_extern_c=True,
    )
    x = pygpu.zeros(1, "i4")
    module.get_function("_Z3setPi")(x, **ONE)
    assert x.item() == 1
    module.get_function("_ZN1n3setEPi")(x, **ONE)
    module.get_function("_Z5twiceIiEvPT_")(x, **ONE)
    module.get_function("plain")(x, 10, shared=4, **ONE)
    assert x.item() == 16
    with pytest.raises(driver.LogicError, match='extern "C"'):
        module.get_function("twice")


def test_modules_do_not_share_their_templates_statics():
    source = """
    template <class T> __device__ T next() { static T count; return ++count; }
    extern "C" __global__ void k(double *x) {
        static __shared__ int last;
        *x = (last = next<int>()) * j0(0.0);
    }"""
    x = pygpu.zeros(2)
    modules = [SourceModule(source, no_extern_c=True) for _ in range(2)]
    for i, module in enumerate(modules):
        module.get_function("k")(x[i:], **ONE)
    assert_same(x, np.ones(2), atol=5e-12)  # CUDA's j0 is good to 5e-12


def test_sources_linked_into_one_module():
    module = compiler.DynamicModule()
    module.add_source("extern __device__ int f(); __global__ void k(int *x) { *x = f(); }")
    module.add_source("__device__ int f() { return N; }", nvcc_options=["-rdc=true", "-DN=5"])
    x = pygpu.zeros(1, "i4")
    module.link().get_function("k")(x, **ONE)
    assert x.item() == 5


def test_linked_sources_keep_their_own_macros():
    module = compiler.DynamicModule()
    source = "#ifndef M\n#define M %d\n#endif\n__device__ int %s() { return N * M; }"
    module.add_source(source % (10, "f"), nvcc_options=["-DN=1"])
    module.add_source(source % (100, "g"), nvcc_options=["-Xcompiler", "-fPIC,-DN=2"])
    module.add_source("__global__ void k(int *x) { *x = f() + g(); }")
    x = pygpu.zeros(1, "i4")
    module.link().get_function("k")(x, **ONE)
    assert x.item() == 210


def test_options_and_headers_that_change(tmp_path):
    folder = tmp_path / "my headers; $HOME"
    folder.mkdir()
    source = '\ufeff#include "kernel.cuh"\r\n// no newline at the end'
    options = ["-O3", "-arch=sm_30", "-Xcompiler", "-fPIC", "--use_fast_math", "-D", "BASE=40"]
    for number in (1, 2):
        (folder / "kernel.cuh").write_text(f"__global__ void k(int *x) {{ *x = BASE + {number}; }}")
        x = pygpu.zeros(1, "i4")
        SourceModule(source, options=options, include_dirs=[folder]).get_function("k")(x, **ONE)
        assert x.item() == 40 + number


def test_default_flags_can_be_rebound_and_changed(monkeypatch):
    monkeypatch.setattr(compiler, "DEFAULT_NVCC_FLAGS", ["-DBASE=40"])
    compiler.DEFAULT_NVCC_FLAGS.append("-DMORE=2")
    x = pygpu.zeros(1, "i4")
    SourceModule("__global__ void k(int *x) { *x = BASE + MORE; }").get_function("k")(x, **ONE)
    pygpu.ElementwiseKernel("int *x", "x[i] += BASE * MORE")(x)
    assert x.item() == 122


def test_nvcc_options():
    given = "-O2 -DA=1 -U B -std=c++11 -gencode arch=compute_70,code=sm_70 --fmad false -lineinfo"
    assert translate_options(given) == ["-DA=1", "-UB", "--fmad=false", "-lineinfo"]
    assert translate_options(["--maxrregcount 32", "-m64", ""]) == ["--maxrregcount=32"]
    with pytest.raises(ValueError, match="-I"):
        translate_options(["-I"])
    with pytest.raises(ValueError, match="short-enums"):
        translate_options(["-Xcompiler=-O2,-fshort-enums"])


def test_the_headers_of_cuda_12s_wheels_are_found(tmp_path, monkeypatch):
    def find(name):
        return str(tmp_path / name)

    monkeypatch.setattr("cuda.pathfinder.find_nvidia_header_directory", find)
    assert find("nvcc") in toolkit_folders.__wrapped__()
    (tmp_path / "cudart" / "crt").mkdir(parents=True)
    assert find("nvcc") not in toolkit_folders.__wrapped__()


def test_a_missing_header_of_the_toolkit_names_the_wheels():
    with pytest.raises(driver.CompileError, match=r"cudart,nvcc,cccl,curand\]==12"):
        SourceModule("#include <crt/absent.h>")


def test_a_compile_error_quotes_the_users_line():
    with pytest.raises(driver.CompileError, match=r"line 3: \*x = nonsense;") as caught:
        SourceModule(
            "#include <pycuda-complex.hpp>\n__global__ void k(int *x) {\n*x = nonsense;\n}"
        )
    assert "nonsense" in caught.value.stderr


def test_textures_are_refused_with_the_alternative(module):
    with pytest.raises(driver.CompileError, match="const T"):
        SourceModule("texture<float, 2> image;")
    with pytest.raises(NotImplementedError, match="const T"):
        module.get_texref("image")
    with pytest.raises(NotImplementedError, match="const T"):
        driver.matrix_to_texref  # noqa: B018
    assert not hasattr(driver, "TextureReference")


def test_a_module_outlives_its_name_and_its_running_kernels():
    image = compiler.compile("__device__ int v = 7; __global__ void k(int *x) { *x += v; }")
    x = pygpu.zeros(1, "i4")
    for _ in range(3):
        driver.module_from_buffer(image).get_function("k")(x, stream=driver.Stream(), **ONE)
    place, _ = driver.module_from_buffer(image).get_global("v")
    gc.collect()
    assert (x.item(), driver.from_device(place, (), "i4")) == (21, 7)


def test_sizeof():
    assert characterize.sizeof("S", "struct S { char c; double2 d; };") == 32


@needs_toolkit
def test_a_module_with_only_the_toolkits_headers_is_cached(tmp_path):
    source = "#include <math_constants.h>\n__global__ void pi(float *x) { *x = CUDART_PI_F; }"
    program = f"SourceModule({source!r}); print(pygpu.stats()['compiles'])"
    assert [output_of(program, PYGPU_CACHE_DIR=str(tmp_path)) for _ in "ab"] == ["1\n", "0\n"]


@needs_toolkit
def test_the_toolkits_headers():
    module = SourceModule(
        """
        #include <stdint.h>
        #include <cuda_fp16.h>
        #include <curand_kernel.h>
        #include <math_constants.h>
        __global__ void draw(float *x) {
            curandState state;
            curand_init(1, threadIdx.x, 0, &state);
            x[threadIdx.x] = __half2float(__float2half(curand_uniform(&state))) * CUDART_PI_F;
        }"""
    )
    x = np.zeros(1024, "f4")
    module.get_function("draw")(driver.Out(x), block=1024)
    assert abs(x.mean() - np.pi / 2) < 0.15


@needs_toolkit
def test_a_generators_state_serves_a_users_kernel():
    module = SourceModule(
        """#include <curand.h>
        #include <curand_kernel.h>
        __global__ void draw(curandState *states, float *x) {
            x[threadIdx.x] = curand_uniform(states + threadIdx.x);
        }"""
    )
    generator, x = curandom.XORWOWRandomNumberGenerator(), pygpu.empty((2, 256), "f4")
    for row in x:
        module.get_function("draw")(generator.state, row, block=generator.generators_per_block)
    assert len(set(x.get().flat)) > 500 and abs(float(x.mean()) - 0.5) < 0.1


def test_what_nvcc_takes_and_nvrtc_alone_does_not(tmp_path):
    (tmp_path / "own.h").write_text("#include <cmath>\n#include <thrust/complex.h>\n")
    module = SourceModule(
        """#include <iostream>
        #include <time.h>
        #include <cufft.h>
        #include "own.h"
        using namespace std;
        __global__ void mixed(double *out, float x) {
            register int k = 3;
            cufftComplex z = {3, 4};
            double all[] = {pow(x, 2.0), pow(2, k), sqrt(k + 1), fmax(x, 0.1), std::min(x, 7.0),
                            fmod(7u, x), cuCabsf(z), proj(thrust::complex<float>(x)).real()};
            memcpy(out, all, sizeof all);
        }""",
        include_dirs=[tmp_path],
    )
    out = np.zeros(8)
    module.get_function("mixed")(driver.Out(out), -1.5, **ONE)
    assert_allclose(out, [2.25, 8, 2, 0.1, -1.5, 1, 5, -1.5], rtol=1e-6)
    with pytest.raises(driver.CompileError, match="cuda/std"):
        SourceModule("#include <limits>\nfloat most = std::numeric_limits<float>::max();")


def test_managed_arrays_go_to_kernels_as_they_are(scale):
    x = driver.managed_zeros(6, "f4", mem_flags=driver.mem_attach_flags.GLOBAL)
    x[:] = range(6)
    scale(x[3:], x[:3], 2, 3, block=3)
    driver.Context.synchronize()
    assert x.tolist() == [0, 1, 2, 0, 2, 4]
    with pytest.raises(ValueError, match="contiguous"):
        scale(x[::2], x, 2, 3, block=3)


def test_function_attributes(scale):
    for which in driver.function_attribute:
        assert getattr(scale, which.name.lower()) == scale.get_attribute(which)
    with pytest.raises(NotImplementedError, match="block="):
        scale.set_block_shape(1, 1, 1)


@pytest.mark.gpu
def test_an_array_on_another_device_is_refused(scale):
    x = pygpu.empty(4, "f4", device="cpu")
    with pytest.raises(ValueError, match="cpu"):
        scale(x, x, 1, 4, **ONE)
