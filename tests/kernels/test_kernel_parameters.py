"""A whole kernel's parameters come from the compiler, and each argument is right or refused."""

import ctypes
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from common import counting
from cuda.pathfinder import load_nvidia_dynamic_lib
from numpy.testing import assert_array_equal

import pygpu
from pygpu import compiler, driver
from pygpu._kernels.parameters import Signatures
from pygpu._kernels.programs import Program
from pygpu.compiler import SourceModule

ONE = {"block": (1, 1, 1)}
GEOMETRY = (1, 1), (1, 1, 1)

SOURCE = r"""
#include <cuComplex.h>
#include <pycuda-complex.hpp>
typedef float real;
typedef const real *__restrict__ input;
#define WIDE double
#define KERNEL extern "C" __global__
struct Flags { bool on[4]; };
struct Pair { int a, b; };
struct Hidden;
enum Mode { LOW, HIGH };

KERNEL void pick(real *y, input m) { y[0] = m[2]; }
KERNEL void __launch_bounds__(2 * (16 + 16)) widen(real *y, WIDE s) { y[0] = s; }
KERNEL void narrow(real *y, real s) { y[0] = s; }
KERNEL void count(real *y, long n) { y[0] = n; }
KERNEL void words(real *y, const unsigned *m) { y[0] = m[2]; }
KERNEL void bools(real *y, const bool *m) { y[0] = m[2]; }
KERNEL void flags(real *y, const Flags *m) { y[0] = m->on[2]; }
KERNEL void pair(real *y, Pair p) { y[0] = p.b; }
KERNEL void parts(real *y, const cuComplex *z) { y[0] = z[1].x; }
KERNEL void mark(real *m) { m[0] = 1; }
KERNEL void cheat(input x) { *(real *)x = 9; }
namespace outer { namespace inner {
KERNEL void kinds(const real (*rows)[3], Mode, pycuda::complex<WIDE>, void *, Hidden *, real **,
                  volatile short *, bool, float4 *, float4) {}
} }

template <class T> __device__ void store(T *y, T s) { *y = s; }
KERNEL void store(real *y, real s) { store<real>(y, s); }
#define PASTED(T) KERNEL void pick_##T(real *y, const T *m) { y[0] = m[2]; }
PASTED(double)
template <class T> struct Traits { typedef T Part; };
template <class T> __global__ void generic(real *y, const T *m) { y[0] = m[2]; }
template __global__ void generic(real *, const double *);
template <class T> __global__ void dependent(real *y, const typename T::Part *m) { y[0] = m[2]; }
template __global__ void dependent<Traits<double>>(real *, const double *);
"""
UNNAMED = ["pick_double", "_Z7genericIdEvPfPKT_", "_Z9dependentI6TraitsIdEEvPfPKNT_4PartE"]


@pytest.fixture(scope="module")
def kernel():
    return SourceModule(SOURCE, no_extern_c=True).get_function


def result(function, argument, types=None):
    y = pygpu.zeros(1, "f4")
    if types:
        function.prepare(types).prepared_call(*GEOMETRY, y.gpudata, argument)
    else:
        function(y, argument, **ONE)
    return y.item()


def mask():
    return pygpu.arange(4) > 1


def test_the_compiler_tells_each_kind(kernel):
    found = [
        (each.size, each.dtype, each.element, each.is_const) for each in kernel("kinds")._parameters
    ]
    assert found[1][1].kind in "iu"  # the compiler's choice for an enum
    assert found[:1] + found[2:] == [
        (8, "u8", "f4", True),
        (16, "c16", None, False),
        (8, "u8", None, False),
        (8, "u8", None, False),
        (8, "u8", "u8", False),
        (8, "u8", "i2", False),
        (1, "?", None, False),
        (8, "u8", "f4", False),
        (16, None, None, False),
    ]


@pytest.mark.parametrize("types", [None, "PP", [np.intp, np.intp]])
def test_a_mask_arrives_as_the_numbers_behind_a_typedef(kernel, types):
    holder = type("Holder", (), {"gpudata": mask().gpudata})
    for given in (mask(), mask().gpudata, holder(), driver.In(np.arange(4) > 1)):
        assert result(kernel("pick"), given, types) == 1


def test_a_mask_of_numbers_suits_any_pointer_to_numbers(kernel):
    numbers = mask().astype("f8")
    numbers._mask_kind = 1  # as a comparison of gpuarray's arrays is
    for name in ("pick", "words", "bools", "pick_double"):
        assert result(kernel(name), numbers) == result(kernel(name), numbers.gpudata, "PP") == 1


def test_what_a_kernel_writes_to_a_mask_comes_back(kernel):
    first, second, host = mask(), mask(), np.arange(4) > 1
    for given in (first, second.gpudata, driver.InOut(host)):
        kernel("mark")(given, **ONE)
    assert first.tolist() == second.tolist() == host.tolist() == [True, False, True, True]


@pytest.mark.parametrize("name", UNNAMED)
def test_kernels_that_the_text_does_not_name(kernel, name):
    assert result(kernel(name), mask()) == 1
    with pytest.raises(TypeError, match="points to float64"):
        result(kernel(name), pygpu.ones(8, "f4"))


def test_a_kernel_that_shares_its_name_with_a_template(kernel):
    assert result(kernel("store"), 3) == 3


def test_the_types_take_no_second_compile():
    module = SourceModule(SOURCE, no_extern_c=True)
    with counting() as growth:
        for name in ("pick", "widen", "kinds", "_Z7genericIdEvPfPKT_"):
            assert module.get_function(name)._parameters[0].element == "f4"
    assert growth.compiles == growth.disk_hits == 0


@pytest.mark.parametrize(
    ("name", "types"),
    [("widen", None), ("narrow", None), ("count", None), ("widen", "Pd"), ("count", "Pq")],
)
def test_one_number_in_any_form_gives_its_value(kernel, name, types):
    same_size = "i4" if name == "narrow" else "i8"
    for given in (
        pygpu.arange(16).max(),
        pygpu.arange(16, dtype="u1")[15],
        np.dtype(same_size).type(15),
        np.array([15], same_size),
        (ctypes.c_int32 if name == "narrow" else ctypes.c_int64)(15),
    ):
        assert result(kernel(name), given, types) == 15


def test_a_format_of_the_wrong_kind_yields_to_the_kernel(kernel):
    assert result(kernel("narrow"), 3, "Pi") == result(kernel("count"), 3, "Pd") == 3
    assert result(kernel("widen"), pygpu.arange(16.0).max(), "PP") == 15


def test_a_struct_on_the_device_gives_its_value(kernel):
    assert result(kernel("pair"), pygpu.to_gpu(np.array((1, 2), "i4,i4"))) == 2


def test_bytes_that_are_meant_as_they_are(kernel):
    assert result(kernel("bools"), mask()) == result(kernel("bools"), mask().gpudata) == 1
    assert result(kernel("flags"), mask().view("u1")) == 1
    assert result(kernel("words"), pygpu.arange(4, dtype="u4").view("u1")) == 2
    assert result(kernel("parts"), pygpu.arange(4, dtype="f4")) == 2


@pytest.mark.parametrize(
    ("name", "wrong", "words"),
    [
        ("pick", lambda: mask().gpudata + 1, "mask of bool"),
        ("pick", lambda: mask()[::2].gpudata, "mask of bool"),
        ("words", lambda: mask().gpudata, "mask of bool"),
        ("flags", mask, "mask of bool"),
        ("parts", mask, "mask of bool"),
        ("pick", lambda: pygpu.ones(4, "i1"), r"input m\) points to float32.*int8"),
        ("pick", lambda: pygpu.ones(4, "c16"), "complex128"),
        ("pick", lambda: driver.In(np.ones(4)), "float64"),
        ("bools", lambda: pygpu.ones(4, "f4"), "points to bool"),
        ("parts", lambda: pygpu.ones(4, "c16"), "points to complex64"),
        ("count", lambda: pygpu.ones(()), "cannot hold 1.0"),
        ("count", lambda: np.float64(1), "cannot hold"),
        ("count", lambda: pygpu.ones(1, int), "its value or its address"),
        ("count", lambda: driver.Out(np.ones((), int)), "its value or its address"),
        ("pair", lambda: pygpu.ones(()), "its value or its address"),
        ("widen", lambda: np.ones(2, "f4"), "ndarray"),
    ],
)
def test_an_argument_that_would_be_misread_is_refused(kernel, name, wrong, words):
    with pytest.raises(TypeError, match=words):
        result(kernel(name), wrong())


def test_a_write_that_casts_away_const_is_in_order(kernel):
    x, host = pygpu.ones(1, "f4"), np.ones(1, "f4")
    x.get()
    before = x + 0
    kernel("cheat")(x, **ONE)
    kernel("cheat")(driver.InOut(host), **ONE)
    assert (before.item(), x.item(), host.item()) == (1, 9, 9)


def test_a_compiled_image_keeps_what_was_known_and_refuses_the_rest():
    kernel = driver.module_from_buffer(compiler.compile(SOURCE, no_extern_c=True)).get_function
    assert result(kernel("pick"), mask()) == result(kernel("_Z7genericIdEvPfPKT_"), mask()) == 1
    unknown, x = kernel("pick_double"), pygpu.arange(4.0)
    assert result(unknown, x) == result(unknown, x, "PP") == 2
    for types in (None, "PP"):
        for given in (mask(), mask().gpudata):
            with pytest.raises(TypeError, match="mask of bool"):
                result(unknown, given, types)
    with pytest.raises(TypeError, match="its value or its address"):
        result(unknown, x.max())


def nvrtc_image(text, options, target):
    """What NVRTC makes of a text, which needs no GPU."""
    nvrtc = ctypes.CDLL(load_nvidia_dynamic_lib("nvrtc").abs_path)
    folder = Path(__file__).parents[2] / "kernels"
    files = [path for path in folder.rglob("*") if path.is_file()]

    def strings(texts):
        return (ctypes.c_char_p * len(texts))(*(str(each).encode() for each in texts))

    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    texts, names = [f.read_text() for f in files], [f.relative_to(folder) for f in files]
    headers = len(files), strings(texts), strings(names)
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text.encode(), b"kernel.cu", *headers)
    flags = [f"-arch={target}", *options]
    assert nvrtc.nvrtcCompileProgram(program, len(flags), strings(flags)) == 0
    kind = "CUBIN" if target.startswith("sm") else "PTX"
    nvrtc[f"nvrtcGet{kind}Size"](program, ctypes.byref(size))
    image = ctypes.create_string_buffer(size.value)
    nvrtc[f"nvrtcGet{kind}"](program, image)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return image.raw


@pytest.mark.parametrize("target", ["sm_90", "compute_90"])
def test_nvrtc_agrees_with_the_current_device(kernel, target, request, monkeypatch):
    if not request.config.getoption("--nvrtc"):
        pytest.skip("needs --nvrtc")
    names = ["pick", "widen", "pair", "parts", "store", *UNNAMED]
    expected = [kernel(name)._parameters for name in names]

    def compile_image(text, options, device=None):
        return nvrtc_image(text, options, target)

    monkeypatch.setattr(pygpu._core, "compile_image", compile_image)
    program = Program(SOURCE, [], True, None)
    found = Signatures(program.build(compile_image), program.outline, partial(program.answer, None))
    assert [found.of(name) for name in names] == expected


def test_a_source_that_is_misread_still_compiles():
    module = SourceModule(
        """#if 0
        __global__ void real(int) {}
        #endif
        typedef double real;
        __global__ void k(float *y, real s) { *y = s; }"""
    )
    assert result(module.get_function("k"), pygpu.arange(16.0).max()) == 15


def test_a_reference_is_a_pointer():
    module = SourceModule("__global__ void k(double &x) { x = 3; }")
    if pygpu.current_device().kind == "cpu":
        with pytest.raises(NotImplementedError, match="take a pointer"):
            module.get_function("k")
    else:
        x = pygpu.zeros(1)
        module.get_function("k")(x, **ONE)
        assert_array_equal(x.get(), [3])


def test_half_precision_is_a_kind_of_float():
    source = """#include "pg/snippets/half.cuh"
        template <class T> __global__ void k(float *y, T s) { *y = s; }
        template __global__ void k(float *, __half);"""
    kernel = SourceModule(source, no_extern_c=True).get_function("_Z1kI6__halfEvPfT_")
    assert result(kernel, np.int16(3)) == result(kernel, pygpu.arange(4.0).max()) == 3
