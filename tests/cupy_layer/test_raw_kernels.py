"""RawKernel and RawModule: what works on CuPy gives the same, and its garbage is an error."""

import copy
import io
import pickle
import sys

import numpy as np
import pytest
from common import counting, kernels_of, output_of
from numpy.testing import assert_array_equal

import pygpu
import pygpu.cupy as cp
from pygpu import compiler
from pygpu._peers.cupy.raw import RawKernel, RawModule

ONE = (1,), (1,)
SOURCE = r"""
#include <cupy/carray.cuh>
#include <cupy/complex.cuh>
struct Pair { int first; float second; };
__constant__ float table[4];

template <class T> __global__ void echo(T *out, T value) { *out = value; }
template <class T> __global__ void address(const T *x, unsigned long long *out) {
    *out = (unsigned long long)x;
}
template <class T, int STEP> __global__ void number(T *x, int n) {
    CUPY_FOR(i, n) x[i * STEP] = i + 1;
}
namespace outer::inner {
__global__ void mark(int *out) { *out = 1; }
__global__ void mark(float *out) { *out = 2; }
__global__ void alone(int *out) { *out = 3; }
}
extern "C" __global__ void geometry(unsigned *out) {
    out[0] = gridDim.x, out[1] = gridDim.y, out[2] = gridDim.z;
    out[3] = blockDim.x, out[4] = blockDim.y, out[5] = blockDim.z;
}
extern "C" __global__ void look_up(float *out) { out[threadIdx.x] = table[threadIdx.x]; }
extern "C" __global__ void reverse(float *x) {
    extern __shared__ float kept[];
    kept[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = kept[blockDim.x - 1 - threadIdx.x];
}
"""
TYPES = {
    "bool": "?", "char": "i1", "int": "i4", "unsigned": "u4", "long long": "i8", "float16": "f2",
    "unsigned short": "u2", "float": "f4", "double": "f8", "complex<float>": "c8", "float2": "c8",
    "complex<double>": "c16", "Pair": np.dtype([("first", "i4"), ("second", "f4")]),
}  # fmt: skip
OVERLOADS = [f"(void (*)({each} *))outer::inner::mark" for each in ("int", "float")]
NAMES = [
    *(f"{kernel}<{each}>" for kernel in ("echo", "address") for each in TYPES),
    *("address<float4>", "number<float, 1>", "number<float, 2>", "&outer::inner::alone", "&table"),
    *OVERLOADS,
]
FILL = 'extern "C" __global__ void fill(int *out) { *out = VALUE; }'


@pytest.fixture(scope="module")
def module():
    return RawModule(code=SOURCE, options=("--std=c++11",), name_expressions=NAMES)


def echoed(module, ctype, value):
    out = cp.zeros(1, TYPES[ctype])
    module.get_function(f"echo<{ctype}>")(*ONE, (out, value))
    return out.get()[0]


def address_of(module, ctype, argument):
    out = cp.ones(1, "u8")
    module.get_function(f"address<{ctype}>")(*ONE, (argument, out))
    return int(out.get()[0])


@pytest.mark.parametrize(
    ("ctype", "value", "expected"),
    [
        ("int", -5, -5),
        ("int", 2**32 - 1, -1),
        ("int", np.int64(7), 7),
        ("int", np.int16(-3), -3),
        ("int", True, 1),
        ("int", np.True_, 1),
        ("int", None, 0),
        ("int", np.array([9], "i4"), 9),
        ("unsigned", -1, 2**32 - 1),
        ("long long", np.int32(-2), -2),
        ("long long", np.uint64(2**64 - 2), -2),
        ("char", 3, 3),
        ("bool", 1, True),
        ("bool", np.int32(0), False),
        ("float", 0.5, 0.5),
        ("float", 3, 3),
        ("float", np.float64(0.25), 0.25),
        ("float", np.int32(4), 4),
        ("double", np.float32(0.5), 0.5),
        ("double", 0.1, 0.1),
        ("float16", np.float16(1.5), 1.5),
        ("float16", np.uint16(0x3C00), 1),
        ("unsigned short", np.float16(1), 0x3C00),
        ("complex<float>", 1 + 2j, 1 + 2j),
        ("complex<double>", np.complex64(1j), 1j),
        ("float2", np.complex64(1 - 1j), 1 - 1j),
        ("float2", np.array([(1, 2)], "f4,f4"), 1 + 2j),
    ],
)
def test_numbers(module, ctype, value, expected):
    assert echoed(module, ctype, value) == expected


def test_a_struct_goes_by_value(module):
    pair = np.array([(3, 1.5)], TYPES["Pair"])
    for given in (pair, pair[0], pair.reshape(())):
        assert echoed(module, "Pair", given) == pair[0]


def test_a_0d_array_for_a_number_gives_its_value(module):
    assert echoed(module, "float", cp.arange(4.0).sum()) == 6
    assert echoed(module, "long long", cp.arange(4).sum()) == 6


@pytest.mark.parametrize(
    ("ctype", "value", "message"),
    [
        ("int", 2.5, r"argument 2 of echo<int> \(T value\) cannot hold 2.5"),
        ("float", 1j, "cannot hold"),
        ("float", "1", "cannot be of type str"),
        ("Pair", np.float32(1), "takes 8 bytes"),
    ],
)
def test_numbers_that_cannot_be_meant(module, ctype, value, message):
    with pytest.raises(TypeError, match=message):
        echoed(module, ctype, value)


def test_an_array_is_its_first_elements_address(module):
    x, z = cp.zeros((4, 6), "f4"), cp.zeros(4, "c8")
    start, z_start = address_of(module, "float", x), address_of(module, "float", z)
    views = [(x[:, 1], 4), (x.T, 0), (x[::-1], 72), (x[1, 2, ...], 32), (x[1:].gpudata, 24)]
    assert [address_of(module, "float", view) - start for view, _ in views] == [n for _, n in views]
    assert address_of(module, "float", z.real) == z_start
    assert address_of(module, "float", z.imag) == z_start + 4
    assert (
        address_of(module, "float", start) == address_of(module, "float", np.uintp(start)) == start
    )
    assert echoed(module, "long long", x) == start
    for null in (None, 0, cp.empty(0)):
        assert address_of(module, "float", null) == 0


def test_a_kernel_writes_through_a_view_after_pending_work(module):
    z = cp.zeros(3, "c8") + 5
    module.get_function("number<float, 2>")((1,), (2,), (z.imag, 3))
    assert_array_equal((z * 2).get(), [10 + 2j, 10 + 4j, 10 + 6j])


@pytest.mark.parametrize(
    ("dtype", "ctype"),
    [
        *[("c8", "float"), ("c8", "float2"), ("c8", "double"), ("f4", "complex<float>")],
        *[("f4", "char"), ("u1", "float"), ("?", "char"), ("?", "unsigned"), ("i1", "bool")],
        *[("i4", "unsigned"), ("u8", "unsigned"), ("f4", "int"), ("u4", "float")],
        *[("f4", "float4"), ("f2", "float4"), ("f2", "unsigned short"), ("i2", "float16")],
        ("f8", "Pair"),
    ],
)
def test_reinterpretations(module, dtype, ctype):
    x = cp.zeros(8, dtype)
    assert address_of(module, ctype, x) == int(x.gpudata)


@pytest.mark.parametrize(
    ("dtype", "ctype"),
    [
        *[("f8", "float"), ("f4", "double"), ("c16", "complex<float>"), ("f8", "int")],
        *[("i8", "int"), ("i4", "long long"), ("i8", "double"), ("i4", "float"), ("?", "float")],
        *[("f2", "float"), ("u2", "float"), ("f4", "float16"), ("?", "int"), ("u2", "int")],
    ],
)
def test_a_forgotten_dtype_is_an_error(module, dtype, ctype):
    with pytest.raises(TypeError, match=f"is an array of {np.dtype(dtype)}; convert it"):
        address_of(module, ctype, cp.zeros(8, dtype))


def test_a_counter_may_be_wider_than_its_pointer(module):
    counter = cp.zeros(1, int)
    module.get_function("echo<int>")(*ONE, (counter, 4))
    assert counter.get()[0] == 4


def test_the_number_of_arguments(module):
    kernel, out = module.get_function("echo<int>"), cp.zeros(1, "i4")
    kernel(*ONE, [out, 1, 2.5, out])
    assert out.get()[0] == 1
    with pytest.raises(TypeError, match="takes 2 arguments, and 1 were given"):
        kernel(*ONE, (out,))
    with pytest.raises(TypeError, match=r"write \(x,\)"):
        kernel(*ONE, out)
    with pytest.raises(TypeError, match=r"cupy\.asarray"):
        kernel(*ONE, (np.zeros(4, "i4"), 1))


@pytest.mark.parametrize(
    ("grid", "block", "expected"),
    [
        ((2,), (3,), [2, 1, 1, 3, 1, 1]),
        ((np.int64(2), 3), (np.int16(2),) * 3, [2, 3, 1, 2, 2, 2]),
        ((1, 0, 4), (5, 0, 0), [1, 1, 4, 5, 1, 1]),
    ],
)
def test_grids_and_blocks(module, grid, block, expected):
    out = cp.zeros(6, "u4")
    module.get_function("geometry")(grid=grid, block=block, args=(out,), stream=None)
    assert_array_equal(out.get(), expected)


def test_bad_grids_and_blocks(module):
    kernel, args = module.get_function("geometry"), (cp.zeros(6, "u4"),)
    with pytest.raises(TypeError, match="divide with //"):
        kernel((4 / 2,), (1,), args)
    with pytest.raises(pygpu.LogicError, match="2048 threads"):
        kernel((1,), (64, 32), args)


def test_shared_memory_and_attributes(module):
    kernel, x = module.get_function("reverse"), cp.arange(8, dtype="f4")
    kernel.max_dynamic_shared_size_bytes = 49152
    kernel.preferred_shared_memory_carveout = 50
    kernel.kernel((1,), (8,), (x,), shared_mem=x.nbytes)
    assert_array_equal(x.get(), np.arange(8)[::-1])
    assert kernel.attributes == {name: getattr(kernel, name) for name in kernel.attributes}
    assert kernel.max_threads_per_block == 1024
    assert kernel.max_dynamic_shared_size_bytes >= 49152
    with pytest.raises(AttributeError):
        kernel.num_regs = 1


def test_overloads_and_namespaces(module):
    for value, name, dtype in zip(
        (1, 2, 3), [*OVERLOADS, "&outer::inner::alone"], "ifi", strict=True
    ):
        out = cp.zeros(1, dtype)
        module.get_function(name)(*ONE, (out,))
        assert out.get()[0] == value


@pytest.mark.parametrize("name", ["echo<short>", "echo", "absent", "&table"])
def test_a_name_that_is_no_kernel(module, name):
    with pytest.raises(pygpu.LogicError, match=r"no kernel named.*name_expressions"):
        module.get_function(name)


def test_get_global(module):
    table, out = cp.ndarray((4,), "f4", module.get_global("table")), cp.zeros(4, "f4")
    table[...] = cp.arange(4) * 2
    module.get_function("look_up")((1,), (4,), (out,))
    assert_array_equal(out.get(), [0, 2, 4, 6])


def test_a_call_keeps_no_reference(module):
    kernel, out = module.get_function("echo<int>"), cp.zeros(1, "i4")
    args = (out, 1 << 20)
    watched = (kernel, out, args, args[1], kernel._function())
    before = [*map(sys.getrefcount, watched)]
    for _ in range(10):
        kernel(*ONE, args)
    assert [*map(sys.getrefcount, watched)] == before


def test_it_compiles_at_first_use_and_pickles():
    options = ("-std=c++14", "--use_fast_math", "-DVALUE=7", "-arch=sm_70", "-O3")
    with counting() as growth:
        kernel = RawKernel(FILL, "fill", options)
    assert kernels_of(growth) == 0
    kernel.note = "the program's own"
    kernel.compile()
    for each in (kernel, pickle.loads(pickle.dumps(kernel)), copy.deepcopy(kernel)):
        out = cp.zeros(1, "i4")
        each(*ONE, (out,))
        assert out.get()[0] == 7
        assert (each.code, each.name, each.options) == (FILL, "fill", options)
        assert each.note == kernel.note


def test_equal_modules_are_compiled_once(module):
    module.compile()
    with counting() as growth:
        again = RawModule(SOURCE, options=["--std=c++11"], name_expressions=NAMES)
        assert again.get_function("look_up").ptr == module.get_function("look_up").ptr
    assert kernels_of(growth) == 0


def test_a_compile_error():
    log = io.StringIO()
    with pytest.raises(pygpu.CompileError, match="line 1: extern"):
        RawKernel(FILL, "fill").compile(log_stream=log)
    assert "VALUE" in log.getvalue()


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ({}, TypeError),
        ({"code": FILL, "path": "fill.cubin"}, TypeError),
        ({"code": 3}, TypeError),
        ({"code": FILL, "backend": "clang"}, ValueError),
        ({"code": FILL, "name_expressions": "fill"}, TypeError),
        ({"path": "fill.cubin", "name_expressions": ["fill"]}, ValueError),
    ],
)
def test_bad_modules(keywords, error):
    with pytest.raises(error):
        RawModule(**keywords)


def test_a_grid_cannot_synchronize():
    source = "void f() { cooperative_groups::this_grid().sync(); }"
    with pytest.raises(NotImplementedError, match="cooperative launch"):
        RawKernel(source, "f", enable_cooperative_groups=True).compile()


@pytest.mark.thorough
def test_a_bad_name_expression():
    with pytest.raises(pygpu.CompileError, match="absent"):
        RawModule(FILL, options=("-DVALUE=1",), name_expressions=["absent<float>"]).compile()


@pytest.mark.thorough
def test_there_is_no_implicit_extern_c():
    with pytest.raises(pygpu.LogicError, match='extern "C"'):
        RawKernel("__global__ void plain(int *x) {}", "plain").compile()


@pytest.mark.thorough
def test_a_source_may_declare_what_nvcc_implies():
    own = "constexpr int INT_MAX = 3, M_PI = 4; typedef unsigned long long ulong;\n"
    for kernel, expected in [
        (RawKernel(own + FILL, "fill", ("-DVALUE=INT_MAX+M_PI",)), 7),
        (RawKernel(FILL, "fill", ("-DVALUE=INT_MAX",), "nvcc"), 2**31 - 1),
        (RawKernel(FILL, "fill", ("-DVALUE=M_E",), jitify=True), 2),
        (RawKernel(FILL, "fill", ("-DVALUE=M_PI",)), 3),
    ]:
        out = cp.zeros(1, "i4")
        kernel(*ONE, (out,))
        assert out.get()[0] == expected


@pytest.mark.thorough
def test_own_headers_and_cucomplex(tmp_path):
    (tmp_path / "own.h").write_text("#define VALUE cuCabsf(make_cuComplex(3, 4))\r\n")
    source = f'#include <cuComplex.h>\n#include "own.h"\n{FILL}'
    out = cp.zeros(1, "i4")
    RawKernel(source, "fill", (f"-I{tmp_path}",), translate_cucomplex=True)(*ONE, (out,))
    assert out.get()[0] == 5


@pytest.mark.thorough
def test_a_compiled_file(tmp_path):
    source = "__global__ void add(double *out, int n, double x) { *out = n + x; }"
    image = compiler.compile(source).replace(b"pg_parameters_of", b"xx_parameters_of")
    (tmp_path / "add.cubin").write_bytes(image)
    module = RawModule(path=tmp_path / "add.cubin")
    for numbers in [(2, 0.5), (np.int32(2), np.float64(0.5))]:
        out = cp.zeros(1)
        pickle.loads(pickle.dumps(module)).get_function("add")(*ONE, (out, *numbers))
        assert out.get()[0] == 2.5


@pytest.mark.thorough
def test_name_expressions_come_from_the_disk_cache(tmp_path):
    program = f"""if True:
        import pygpu
        from pygpu._peers.cupy.raw import RawModule
        out = pygpu.to_gpu([0.0])
        module = RawModule({SOURCE!r}, name_expressions=["echo<int>", "echo<double>"])
        module.get_function("echo<double>")((1,), (1,), (out, 2))
        print(out.get()[0], pygpu.stats()["disk_hits"])
    """
    outputs = [output_of(program, PYGPU_CACHE_DIR=str(tmp_path)).split() for _ in range(2)]
    assert outputs == [["2.0", "0"], ["2.0", "1"]]


def test_source_module_takes_what_prints_as_code():
    class Generated:
        def __str__(self):
            return FILL.replace("VALUE", "6")

    out = pygpu.zeros(1, "i4")
    compiler.SourceModule(Generated()).get_function("fill")(out, block=(1, 1, 1))
    assert out.get()[0] == 6
    for wrong in (None, 3, ["text"]):
        with pytest.raises(TypeError, match="string of C code"):
            compiler.SourceModule(wrong)
