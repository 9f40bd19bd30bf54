"""CuPy's ReductionKernel."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pygpu
from pygpu import to_gpu
from pygpu._peers.cupy.arrays import ndarray
from pygpu._peers.cupy.kernels import ElementwiseKernel, ReductionKernel

thorough = pytest.mark.thorough
dot = ReductionKernel("T x, T y", "T z", "x * y", "a + b", "z = a", "0", "dot")
BEST = """
struct Best {
    T value;
    int index;
    __device__ Best(T value, int index) : value(value), index(index) {}
};
__device__ Best better(const Best &a, const Best &b) {
    return a.value > b.value || (a.value == b.value && a.index < b.index) ? a : b;
}
"""
argmax = ReductionKernel(
    "T x",
    "int64 where",
    "Best(x, _J)",
    "better(a, b)",
    "where = a.index",
    "Best(-1, 0)",
    reduce_type="Best",
    preamble=BEST,
)


def numbers(shape, dtype="f4", high=4):
    return np.random.default_rng(0).integers(0, high, shape).astype(dtype)


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize(
    "axis",
    [None, -1] + [pytest.param(each, marks=thorough) for each in [0, 1, (0, 2), (2, 1), ()]],
)
def test_axes(axis, keepdims):
    x = numbers((3, 4, 5))
    z = dot(to_gpu(x), 2, axis=axis, keepdims=keepdims)
    assert type(z) is ndarray
    assert_array_equal(z.get(), np.sum(2 * x, axis, keepdims=keepdims), strict=True)


SHAPES = [(1, 300_007), (3, 70_001), (70_000, 3), (20_000, 8), (300, 260), (2100, 33), (1, 1)]


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((9000, 8), 0)]
    + [pytest.param(shape, axis, marks=thorough) for shape in SHAPES for axis in (0, 1)]
    + [pytest.param((40, 50, 44), axis, marks=thorough) for axis in (1, (0, 2), (0, 1))],
)
def test_long_and_short_lines_with_broadcasting(shape, axis):
    x = numbers(shape)
    assert_array_equal(dot(to_gpu(x), to_gpu(x[0]), axis=axis).get(), np.sum(x * x[0], axis))


@thorough
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("shape", [(5, 7), (20_000, 8), (3, 70_001)])
def test_a_struct_and_the_position_in_the_line(shape, axis, order):
    x = np.asarray(numbers(shape, high=5000), order=order)
    assert_array_equal(argmax(to_gpu(x), axis=axis).get(), x.argmax(axis))


@thorough
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "i8", "f2", "f8", "c8", "c16"])
@pytest.mark.parametrize("axis", [0, 1])
def test_dtypes(dtype, axis):
    x = numbers((300, 260), dtype, high=2)
    assert_array_equal(dot(to_gpu(x), 1, axis=axis).get(), x.sum(axis, dtype), strict=True)


@thorough
def test_sizes_positions_raw_arrays_and_parameters_named_like_operands():
    kernel = ReductionKernel(
        "T a, raw T weights, T b",
        "T mean, T position",
        "a * weights[_J] + _j",
        "a + b",
        "mean = a / (_in_ind.size() / _out_ind.size()) + b, position += _i",
        0,
        reduce_type="double",
    )
    x, weights = numbers((3, 4)), numbers(4)
    mean, position = pygpu.zeros(6, "f4")[::2], pygpu.ones(3, "f4")
    assert kernel(to_gpu(x), to_gpu(weights), 5, mean, position, axis=1) is mean
    assert_allclose(mean.get(), (x * weights + np.arange(12).reshape(4, 3).T).mean(1) + 5)
    assert position.tolist() == [1, 2, 3]


@thorough
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_the_bits_do_not_depend_on_the_address(axis):
    x = np.random.default_rng(0).normal(size=(20_000, 8)).astype("f4")
    shifted = pygpu.zeros(x.size + 1, "f4")[1:].reshape(x.shape)
    shifted[...] = x
    assert_array_equal(dot(shifted, 1, axis=axis).get(), dot(to_gpu(x), 1, axis=axis).get())


@thorough
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_offsets_beyond_32_bits(axis):
    memory = pygpu.empty((3, 1 << 30), "u1")  # of which few pages are touched
    x = memory[:, :40_000]
    x[...] = numbers(x.shape, "u1")
    total = ReductionKernel("T x", "int64 y", "x", "a + b", "y = a", "0")
    assert_array_equal(total(x, axis=axis).get(), numbers(x.shape, "i8").sum(axis))
    doubled = ElementwiseKernel("T x", "T y", "y = 2 * x + (i < 0)")(x)
    assert_array_equal(doubled.get(), 2 * numbers(x.shape, "u1"))


@pytest.mark.whole_gpu(gibibytes=16)
def test_more_elements_than_32_bits_count():
    count = ReductionKernel("T x", "int64 y", "x + (_J >> 31)", "a + b", "y = a", "0")
    assert count(pygpu.ones(3 << 30, "u1")).item() == 4 << 30


def test_out_may_overlap_the_input():
    x = numbers((4, 4))
    on_device = to_gpu(x)
    out = on_device[0]
    assert dot(on_device, 1, axis=1, out=out) is out
    assert_array_equal(out.get(), x.sum(1))


def test_empty_and_0d():
    assert dot(pygpu.zeros((3, 0), "f4"), 1, axis=1).tolist() == [0, 0, 0]
    assert dot(pygpu.zeros((3, 0), "f4"), 1, axis=0).shape == (0,)
    assert dot(pygpu.ones((), "f4"), 3).item() == 3
    kernel = ReductionKernel("T x", "T y", "x", "max(a, b)", "y = a", None)
    with pytest.raises(ValueError, match="zero-size array"):
        kernel(pygpu.zeros(0))


@thorough
@pytest.mark.parametrize("identity", [np.inf, np.float32(9), 9, "CUDART_INF_F", "1.0 / 0"])
def test_identities(identity):
    least = ReductionKernel("T x", "T y", "x", "min(a, b)", "y = a", identity)
    assert least(to_gpu(numbers(50) + 2)).item() == 2


def test_bad_calls():
    x = pygpu.zeros((2, 3), "f4")
    for kind, message, call in [
        (np.exceptions.AxisError, "axis 2", lambda: dot(x, x, axis=2)),
        (ValueError, "Out shape is mismatched", lambda: dot(x, x, out=x)),
        (ValueError, "out=", lambda: dot(x, x, x, out=x)),
        (ValueError, "loop size is undecided", lambda: dot(1, 2)),
        (ValueError, "needs an output", lambda: ReductionKernel("T x", "", "x", "a", "", "0")),
    ]:
        with pytest.raises(kind, match=message):
            call()


def test_pickles():
    kernel = pickle.loads(pickle.dumps(dot))
    assert (kernel.name, kernel.identity, kernel.reduce_type) == ("dot", "0", "T")
    assert kernel(pygpu.ones(3, "f4"), 2).item() == 6


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "complex128"])
def test_a_single_result_is_fetched_as_it_now_is(dtype):
    x = to_gpu(np.arange(4).astype(dtype))
    first, second = dot(x, x), dot(x[:3], x[:3])
    assert (second.get(), first.get()) == (5, 14)
    second += 1
    assert second.get() == 6
    dot(x, x, second)
    ElementwiseKernel("", "T z", "z = z + z")(second)
    assert second.get() == 28


def test_a_result_that_the_snippet_leaves_alone_is_fetched_unchanged():
    if_large = ReductionKernel("T x", "T z", "x", "a + b", "if (a < 9) return; z = a", "0")
    x, out = to_gpu(np.arange(4.0)), to_gpu(np.array(-1.0))
    assert dot(x, x).get() == 14
    assert if_large(x, out).get() == -1
