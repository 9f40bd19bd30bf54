"""CuPy's ElementwiseKernel."""

import copy
import pickle
import sys

import numpy as np
import pytest
from common import counting, output_of
from numpy.testing import assert_allclose, assert_array_equal

import pygpu
from pygpu import to_gpu
from pygpu._kernels import headers
from pygpu._peers.cupy.arrays import ndarray
from pygpu._peers.cupy.kernels import ElementwiseKernel

thorough = pytest.mark.thorough
# An option keeps a snippet off the tape, so that these tests reach its own kernel.
OWN = {"options": ("-DOWN_KERNEL",)}
axpy = ElementwiseKernel("T a, T x, T y", "T z", "z = a * x + y", "axpy", **OWN)


def numbers(shape, dtype="f4", seed=0):
    return np.random.default_rng(seed).integers(0, 10, shape).astype(dtype)


def test_operands_broadcast_into_a_new_array_in_c_order():
    x, y = numbers((4, 3)), numbers((4,), seed=1)
    z = axpy(2, to_gpu(x).T, to_gpu(y))
    assert type(z) is ndarray
    assert z.flags.c_contiguous
    assert_array_equal(z.get(), 2 * x.T + y, strict=True)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1, 1), (5,), (2, 3, 4)])
@pytest.mark.parametrize("a", [2, 2.0, np.int8(2), np.float64(2), np.longlong(2)])
def test_scalars_are_converted_for_any_shape(shape, a):
    x = numbers(shape)
    assert_array_equal(axpy(a, to_gpu(x), True).get(), 2 * x + 1, strict=True)


@thorough
@pytest.mark.parametrize("size", [7, 70_003])
@pytest.mark.parametrize("dtype", "?bhilBHILefdFD")
def test_every_dtype(dtype, size):
    x, y, a = numbers(size, dtype), numbers(size, dtype, 1), np.dtype(dtype).type(3)
    assert_array_equal(axpy(a, to_gpu(x), to_gpu(y)).get(), a * x + y, strict=True)


LAYOUTS = {
    "dense": lambda a: a[:256],
    "offset": lambda a: a.reshape(-1)[1 : 1 + 256 * 512].reshape(256, 512),
    "transposed": lambda a: a[:, :256].T,
    "stepped": lambda a: a[::2, ::-1],
    "row": lambda a: a[3],
    "column": lambda a: a[:256, :1],
    "element": lambda a: a[3, 4, ...],
}


@pytest.mark.parametrize(
    "layout",
    [each if each == "transposed" else pytest.param(each, marks=thorough) for each in LAYOUTS],
)
@pytest.mark.parametrize(
    ("width", "out_layout"),
    [(512, "dense")]
    + [pytest.param(*each, marks=thorough) for each in [(510, "transposed"), (509, "stepped")]]
    + [pytest.param(*each, marks=thorough) for each in [(512, "transposed"), (504, "offset")]],
)
def test_large_arrays_of_any_strides_and_the_index(layout, width, out_layout):
    kernel = ElementwiseKernel("T x", "T y", "if (x > 2) y += x + i % 7", **OWN)
    x, y = numbers((512, 512)), numbers((512, 512), seed=1)
    on_device = to_gpu(y)

    def part(array, layout):
        view = LAYOUTS[layout](array)
        return view[..., :width] if view.ndim else view

    out = part(on_device, out_layout)
    assert kernel(part(to_gpu(x), layout), out) is out
    x, target = part(x, layout), part(y, out_layout)
    target += np.where(x > 2, x + np.arange(target.size).reshape(target.shape) % 7, 0)
    assert_array_equal(on_device.get(), y)


@thorough
@pytest.mark.parametrize("order", [(0, 1, 3, 2), (3, 1, 2, 0), (0, 3, 1, 2), (3, 2, 1, 0)])
def test_permuted_axes(order):
    x = numbers((16, 8, 24, 40))
    y = np.ascontiguousarray(x.transpose(order))
    assert_array_equal(axpy(2, to_gpu(x).transpose(order), to_gpu(y)).get(), 3 * y)


def test_outputs_decide_a_placeholder_first_and_scalars_last():
    kernel = ElementwiseKernel("X x, S s", "Z z, int32 w", "z = x + s; w = sizeof(S)", **OWN)
    z, w = pygpu.zeros(3, "f8"), pygpu.zeros(3, "i4")
    assert [each.tolist() for each in kernel(1, np.int16(2), z, w)] == [[3] * 3, [2] * 3]
    with pytest.raises(TypeError, match="no argument decides the type Z of 'z'"):
        kernel(z, 1)
    with pytest.raises(TypeError, match="'w' is float64, but must be int32"):
        kernel(z, 1, z, z)
    with pytest.raises(TypeError, match="'x' is int32, but must be float64, as 'z' makes T"):
        axpy(1, w, w, z)


@pytest.mark.parametrize(
    ("spelling", "dtype"),
    [
        ("float", "f4"),
        ("const double", "f8"),
        ("unsigned long long", "u8"),
        ("raw int", "i4"),
        ("uint8_t", "u1"),
        ("complex<float>", "c8"),
        ("thrust::complex<double>", "c16"),
        ("bool /* why, */", "?"),
    ],
)
def test_names_of_types(spelling, dtype):
    assert ElementwiseKernel(f"{spelling} x,\r\n", "", "").in_params[0].dtype == dtype


def test_a_raw_array_has_its_logical_order_and_layout():
    operation = """
        const int index[] = {i / x.shape()[1], i % x.shape()[1]};
        y[i] = x[i] + 10 * x[index] + 100 * (&x[i] == &x[index]);
        y[i] += 1000 * (x.ndim + x.size() + x.strides()[1] + _ind.size());
    """
    x = numbers((6, 4), "i4")
    y = ElementwiseKernel("raw T x", "raw T y", operation)(to_gpu(x)[::-2].T, size=12)
    assert_array_equal(y.get(), 11 * x[::-2].T.ravel() + 100 + 1000 * (2 + 12 - 32 + 12))


@thorough
@pytest.mark.parametrize(("reduce_dims", "ndim"), [(False, 3), (True, 1)])
def test_the_indexer(reduce_dims, ndim):
    operation = "y = 100 * _ind.ndim + _ind.get()[_ind.ndim - 1] + _raw_y.shape()[0] * 1000"
    y = ElementwiseKernel("", "int64 y", operation, reduce_dims=reduce_dims)(
        pygpu.zeros((2, 1, 3), "i8")
    )
    assert y.ravel().tolist() == [
        100 * ndim + (6000 + k if reduce_dims else 2000 + k % 3) for k in range(6)
    ]


@thorough
@pytest.mark.parametrize("size", [10, 70_001])
@pytest.mark.parametrize("jump", ["continue", "return", "break"])
def test_a_jump_leaves_one_element(jump, size):
    x, y = numbers(size), numbers(size, seed=1)
    kernel = ElementwiseKernel("T x", "T y", f"if (x < 5) {jump}; y = x // no semicolon", **OWN)
    assert_array_equal(kernel(to_gpu(x), to_gpu(y)).get(), np.where(x < 5, y, x))


@thorough
def test_code_around_the_loop_and_the_block():
    kernel = ElementwiseKernel(
        "T x, T step",
        "raw T total",
        "mine += x * SCALE; if (i % 2) continue; mine += blockDim.x",
        loop_prep="T mine = step",
        after_loop="atomicAdd(&total[0], mine)",
        options=("-DSCALE=2",),
    )
    total = kernel(pygpu.ones(100, "i8"), 1000, pygpu.zeros(1, "i8"), block_size=32)
    assert total.item() == 200 + 50 * 32 + 128 * 1000


@thorough
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16", "i4", "i8", "u8"])
def test_atomic_add(dtype):
    bins = numbers(500, "i4")
    kernel = ElementwiseKernel("int32 bin, T x", "raw T sums", "atomicAdd(&sums[bin], x)")
    sums = kernel(to_gpu(bins), 2, pygpu.zeros(10, dtype))
    assert_array_equal(sums.get(), 2 * np.bincount(bins))


@thorough
def test_a_programs_own_atomic_and_helpers():
    preamble = """
        #include <cupy/carray.cuh>
        typedef unsigned long long uint64_t;
        #define size 3
        #define count 4
        __device__ float atomicMax(float *at, float x) { return atomicMax((int *)at, (int)x); }
        template <class A> __device__ T first(const A &array) { return array[0]; }
    """
    operation = "atomicMax(&y[0], x + first(z) + size)"
    kernel = ElementwiseKernel("T x, raw T z", "raw T y", operation, preamble=preamble)
    x = numbers(50)
    assert kernel(to_gpu(x), to_gpu(x), pygpu.zeros(1, "f4")).view("i4").item() == 12 + x[0]


@thorough
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_common_helpers(dtype):
    operation = """
        y = isnan(x) ? (T)0 : (T)(max(x, (T)2) + min(sqrt(x), 1.5) + abs(x) * M_PI + pow(x, 2));
        z = thrust::exp(complex<float>(0, x)) * conj(thrust::complex<float>(1, 1));
    """
    x = numbers(20, dtype)
    y, z = ElementwiseKernel("T x", "T y, complex64 z", operation, **OWN)(to_gpu(x))
    x = x.astype("f8")
    expected = np.maximum(x, 2) + np.minimum(np.sqrt(x), 1.5) + x * np.pi + x**2
    assert_allclose(y.get(), expected, rtol=max(np.finfo(dtype).eps, 1e-7) * 2)
    assert_allclose(z.get(), np.exp(1j * x) * (1 - 1j), rtol=1e-6)


@pytest.mark.parametrize("size", [100, pytest.param(70_000, marks=thorough)])
def test_an_input_that_overlaps_an_output_is_read_as_it_was(size):
    x = numbers(size)
    on_device = to_gpu(x)
    axpy(2, on_device[:-1], 1, on_device[1:])
    x[1:] = 2 * x[:-1] + 1
    axpy(2, on_device, 1, on_device)
    assert_array_equal(on_device.get(), 2 * x + 1)


@thorough
@pytest.mark.parametrize("size", [100, 70_000])
def test_an_input_that_is_the_output_sees_its_stores(size):
    x = to_gpu(numbers(size))
    ElementwiseKernel("T x", "T y", "y = x + 1; y *= x")(x, x)
    ElementwiseKernel("raw T x", "T y", "y = x[_ind.size() - 1 - i]")(x, x)
    assert_array_equal(x.get(), (numbers(size)[::-1] + 1) ** 2)


def test_misaligned_arrays():
    memory = pygpu.zeros(41, "u1")
    x = memory[1:].view("f4")
    axpy(2, x, 3, x)
    assert memory.get()[1:].view("f4").tolist() == [3] * 10


@pytest.mark.gpu
def test_an_array_of_another_library():
    class Foreign:
        array = pygpu.ones(5, "f4")
        __cuda_array_interface__ = array.__cuda_array_interface__

    axpy(2, Foreign(), 1, Foreign())
    assert Foreign.array.tolist() == [3] * 5


def test_a_simple_snippet_fuses_with_the_work_around_it():
    kernel, x = ElementwiseKernel("T a, T x", "T y", "y = a * x + 1"), to_gpu(numbers(9))
    with counting() as growth:
        y = kernel(3, kernel(2, x + 1)) * x
    assert growth.launches == 1
    assert_array_equal(y.get(), (6 * numbers(9) + 10) * numbers(9))


def test_what_is_returned():
    x = pygpu.zeros(0, "f4")
    assert ElementwiseKernel("T x", "T y", "y = x", no_return=True)(x) is None
    assert len(ElementwiseKernel("T x", "T y", "y = x", return_tuple=True)(x)) == 1
    assert ElementwiseKernel("T x", "", "")(x, stream=None) == ()


@thorough
def test_halves_keep_their_type_through_min_and_max():
    operation = "uint two = 2; y = x > 7 ? x : min(max(x, (T)two), (T)5); y += erfinv(0.f)"
    x = numbers(30, "f2")
    y = ElementwiseKernel("T x", "T y", operation)(to_gpu(x))
    assert_array_equal(y.get(), np.where(x > 7, x, np.clip(x, 2, 5)))


def test_bad_calls():
    x, raw = pygpu.zeros(3, "f4"), ElementwiseKernel("raw T x", "raw T y", "y[i] = x[i]")
    for kind, message, call in [
        (TypeError, "Wrong number of arguments", lambda: axpy(x)),
        (TypeError, "Unsupported type.*'x'.*asarray", lambda: axpy(1, x.get(), x)),
        (TypeError, "Unsupported type.*'z'", lambda: axpy(1, x, x, 0.0)),
        (TypeError, "stream must be.*not 7", lambda: axpy(1, x, x, stream=7)),
        (TypeError, "colour", lambda: axpy(1, x, x, colour=1)),
        (TypeError, "complex", lambda: axpy(1j, x, x)),
        (ValueError, "broadcast", lambda: axpy(1, x, x[:2])),
        (ValueError, "Out shape is mismatched", lambda: axpy(1, x, x, x[:1])),
        (ValueError, "read-only", lambda: axpy(1, x, x, pygpu.broadcast_to(x, (2, 3)))),
        (ValueError, "only if all the arrays are raw", lambda: axpy(1, x, x, size=3)),
        (ValueError, "loop size is undecided", lambda: raw(x, x)),
        (ValueError, "negative", lambda: raw(x, x, size=-2)),
        (ValueError, "too many", lambda: raw(x, x, size=1 << 60)),
        (ValueError, "block_size", lambda: axpy(1, x, x, block_size=0)),
        (ValueError, "raw output 'y'", lambda: ElementwiseKernel("T x", "raw T y", "")(x)),
        (ValueError, "cannot parse", lambda: ElementwiseKernel("float *x", "T y", "")),
        (ValueError, "cannot parse", lambda: ElementwiseKernel("real x", "T y", "")),
        (ValueError, "called 'i'", lambda: ElementwiseKernel("T i", "T y", "")),
        (ValueError, "two parameters", lambda: ElementwiseKernel("T x", "T x", "")),
        (TypeError, "'prologue'", lambda: ElementwiseKernel("T x", "T y", "", prologue="")),
    ]:
        with pytest.raises(kind, match=message):
            call()


@thorough
def test_raw_indices_are_checked_in_debug_mode():
    program = """
from pygpu._peers.cupy.kernels import ElementwiseKernel
for operation in "y[i] = x[i + 1]", "int at[] = {0, i}; atomicAdd(&y[at], x[i])", "y[i] = x[i]":
    x = pygpu.zeros((2, 2), "f4")
    try:
        ElementwiseKernel("raw T x", "raw T y", operation, "k")(x, x + 1, size=4)
    except IndexError as error:
        print(error)
"""
    flat, by_axis = output_of(program, PYGPU_DEBUG="1").splitlines()
    assert flat == "k: x[4] is out of bounds: 'x' has 4 elements"
    assert by_axis.endswith("'y' has 2 elements along that axis")


@thorough
@pytest.mark.parametrize("preamble", ["", "#include <cuda_fp16.h>"])
def test_cudas_names_for_halves_and_constants(preamble):
    if preamble and not headers.toolkit_folders():
        pytest.skip("needs the toolkit's headers")
    operation = "y = __half2float(x) > 4 ? CUDART_INF_F : float(x); z = __float2half(y)"
    kernel = ElementwiseKernel("float16 x", "float32 y, float16 z", operation, preamble=preamble)
    x = numbers(9, "f2")
    for result in kernel(to_gpu(x)):
        assert_array_equal(result.get(), np.where(x > 4, np.inf, x))


@pytest.mark.whole_gpu(gibibytes=16)
def test_more_elements_than_32_bits_count():
    x = pygpu.ones((3, 1 << 30), "u1")
    y = ElementwiseKernel("T x, T row", "T y", "y = x + row + (i >> 31)", **OWN)(x, x[0])
    assert y.max(axis=1).tolist() == y.min(axis=1).tolist() == [2, 2, 3]
    last = ElementwiseKernel("raw T y", "T z", "z = y[y.size() - 1 - i]")(y.T, size=3)
    assert last.tolist() == [3, 2, 2]


def test_a_compile_error_quotes_the_line():
    kernel = ElementwiseKernel("T x", "T y", "y = x;\ny += missing;", "broken")
    with pytest.raises(pygpu.CompileError, match=r"broken: line 2 of operation: y \+= missing;"):
        kernel(pygpu.zeros(1))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda k: pickle.loads(pickle.dumps(k))])
def test_pickles(duplicate):
    kernel = duplicate(axpy)
    assert (kernel.name, kernel.nin, kernel.nout, kernel.kwargs) == ("axpy", 3, 1, OWN)
    assert kernel(2, pygpu.ones(2, "f4"), 1).tolist() == [3, 3]
    assert "a * x + y" in kernel.cached_code


def test_memory_that_is_never_stored_whole_can_be_read_in_part():
    x = pygpu.arange(1 << 20, dtype="f4")
    row = (x[:, None] - x)[3, :5]
    assert axpy(2, row, 1).tolist() == [7, 5, 3, 1, -1]


def test_a_warm_call_runs_no_python_and_flushes_only_its_operands():
    x, other = pygpu.ones(5, "f4"), pygpu.ones(7, "f4")
    axpy(2, x, 1).get()
    other.get()
    events, references = [], sys.getrefcount(x)
    launches = pygpu.stats()["launches"]
    other += 1
    sys.setprofile(lambda frame, event, argument: events.append(event))
    axpy(2, x, 1)
    sys.setprofile(None)
    assert "call" not in events
    assert pygpu.stats()["launches"] == launches + 1
    assert sys.getrefcount(x) == references
