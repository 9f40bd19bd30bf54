"""PyCUDA's gpuarray, cumath and the getters of elementwise and reduction."""

import gc

import numpy as np
import pytest
from common import assert_same, counting, run_python, sample

import pygpu
from pygpu import cumath, curandom, driver, elementwise, gpuarray, reduction, tools
from pygpu.gpuarray import to_gpu

X = np.int32([[3, -1, 4, 0], [-5, 9, 2, -6], [5, 3, -5, 8]])
INDICES = np.int32([11, 0, 5, 5, 2])


class Counting:
    def __init__(self):
        self.sizes = []

    def __call__(self, size):
        self.sizes.append(size)
        return driver.mem_alloc(size)


def test_creation():
    assert gpuarray.empty is gpuarray.GPUArray
    assert_same(gpuarray.zeros(3), np.zeros(3))
    assert gpuarray.ones((2, 3), np.int32, driver.mem_alloc, "F").flags.f_contiguous
    assert gpuarray.zeros_like(to_gpu(X.T), np.float32).flags.f_contiguous
    assert gpuarray.zeros(2, gpuarray.vec.int2).tolist() == [(0, 0)] * 2
    for bounds in [(5,), (2, 5), (7, 1, -2)]:
        assert_same(gpuarray.arange(*bounds, np.int32), np.arange(*bounds, dtype="i4"))
    stream = driver.Stream()
    uploaded = gpuarray.to_gpu_async(X.T, stream=stream)
    assert uploaded.flags.f_contiguous
    assert_same(uploaded, X.T)


def test_allocators():
    allocator, a = Counting(), to_gpu(X)
    results = [
        (to_gpu(X.T, allocator), X.T),
        (gpuarray.zeros(5, "i4", allocator), np.zeros(5, "i4")),
        (gpuarray.sum(a, allocator=allocator), X.sum(dtype="i4")),
        (gpuarray.dot(a, a, allocator=allocator), np.vdot(X, X)),
        (gpuarray.stack([a, a], 1, allocator), np.stack([X, X], 1)),
        (gpuarray.logical_not(a, allocator=allocator), X == 0),
    ]
    assert allocator.sizes == [expected.nbytes for _, expected in results]
    for actual, expected in results:
        assert_same(actual, expected)
        assert actual.allocator is allocator
    assert a.allocator is driver.mem_alloc


def test_reductions():
    a, subset, flat = to_gpu(X), to_gpu(INDICES), X.ravel()[INDICES]
    stream = driver.Stream()
    for actual, expected in [
        (gpuarray.sum(a, np.float32, stream), X.sum(dtype="f4")),
        (gpuarray.sum(a, 1), X.sum(1)),
        (gpuarray.sum(a, axis=1), X.sum(1)),
        (gpuarray.max(a, stream), X.max()),
        (gpuarray.min(a), X.min()),
        (gpuarray.any(a), np.True_),
        (gpuarray.all(a), np.False_),
        (a.all(1, stream=stream), X.all(1)),
        (gpuarray.subset_sum(subset, a), flat.sum(dtype="i4")),
        (gpuarray.subset_dot(subset, a, a), flat @ flat),
        (gpuarray.subset_max(subset, a), flat.max()),
        (gpuarray.subset_min(subset, a), flat.min()),
    ]:
        assert_same(actual, expected)
    with pytest.raises(TypeError, match="stream"):
        gpuarray.max(a, 0)


def test_dot_of_plain_arrays_is_flat_only_for_one_shape():
    square, to_gpu = X[:, :3], pygpu.to_gpu
    a, fortran = to_gpu(square), to_gpu(np.asfortranarray(square * 2))
    assert_same(gpuarray.dot(a, fortran), np.vdot(square, square * 2))
    assert_same(gpuarray.dot(a, to_gpu(X)), square @ X)
    assert_same(gpuarray.dot(to_gpu(X), to_gpu(X.ravel())), np.vdot(X, X))
    assert_same(gpuarray.dot(a[:1], a[0]), square[:1] @ square[0])


def test_dot_is_flat():
    a = to_gpu(X)
    assert_same(gpuarray.dot(a, a.T), np.vdot(X, X))
    assert_same(gpuarray.dot(a.T, to_gpu(X.ravel())), np.vdot(X, X))
    assert_same(gpuarray.dot(a, a[0]), X @ X[0])  # where PyCUDA would read past the end
    halves = to_gpu(np.float32([1.5, 1.5]))
    assert_same(gpuarray.dot(halves, halves, np.int32), np.int32(4))
    big = to_gpu(np.int32([1 << 30, 1 << 30]))
    assert_same(gpuarray.dot(big, big, np.int64), np.int64(1 << 61))
    z = sample((2, 3), "c8")
    assert_same(gpuarray.dot(to_gpu(z), to_gpu(z)), (z * z).sum(), ulps=8)


def test_selection_fuses_into_out():
    a, out = to_gpu(X), gpuarray.empty(X.shape, "i4")
    with counting() as grown:
        assert gpuarray.if_positive(a, a, -2 * a, out) is out
    assert grown.launches == 1
    assert_same(out, np.where(X > 0, X, -2 * X))
    assert_same(gpuarray.if_positive(a < 0, a, 7), np.where(X < 0, X, 7))
    assert_same(gpuarray.where(a, a, 7), np.where(X, X, 7))
    assert_same(gpuarray.maximum(a, 1), np.maximum(X, 1))
    assert_same(gpuarray.minimum(1, a, out), np.minimum(X, 1))
    assert_same(gpuarray.logical_and(a, a - 3), np.logical_and(X, X - 3))
    assert_same(gpuarray.logical_or(a, 0, out), (X != 0).astype("i4"))


def test_take_and_put():
    flat, arrays, places = X.ravel(), [to_gpu(X), to_gpu(2 * X)], to_gpu(np.int32([4, 0, 2]))
    assert_same(gpuarray.multi_take(arrays, to_gpu(INDICES))[1], 2 * flat[INDICES])
    assert gpuarray.multi_put([arrays[0][0, :3]], places, (5,))[0].tolist() == [-1, 0, 4, 0, 3]
    out = [gpuarray.ones(5, "i4"), gpuarray.ones(5, "i4")]
    gpuarray.multi_take_put(arrays, places, places, out=out, src_offsets=[0, 1])
    assert [each.tolist() for each in out] == [[3, 1, 4, 1, -5], [-2, 1, 0, 1, 18]]
    with pytest.raises(ValueError, match="dest_shape"):
        gpuarray.multi_put(arrays, places)


def test_methods():
    x = X.astype("f4")
    a = to_gpu(x)
    assert_same(a.mul_add(np.float64(2), a + 1, 3), 2 * x + 3 * (x + 1))
    assert_same(a._axpbyz(1, a, -3, a._new_like_me()), -2 * x)
    reversed_copy = a[0].reverse()
    a.fill(0)
    assert_same(reversed_copy, x[0, ::-1])
    assert (a.mem_size, (a._grid, a._block)) == (12, gpuarray.splay(12))
    with pytest.raises(NotImplementedError, match="const T"):
        a.bind_to_texref_ext(None)


def test_cumath():
    x = np.float32([0.125, 0.5, 0.875])
    a, stream = to_gpu(x), driver.Stream()
    names = "fabs ceil floor exp log log10 sqrt sin cos tan asin acos atan sinh cosh tanh"
    results = {name: getattr(cumath, name)(a, stream=stream) for name in names.split()}
    for name, result in results.items():
        assert_same(result, getattr(np, name)(x), ulps=4)
    out = gpuarray.empty_like(a)
    assert cumath.sqrt(a, out=out) is out
    assert_same(cumath.sqrt(a, stream), np.sqrt(x))
    assert_same(cumath.fmod(a * 9, a + 1), np.fmod(x * 9, x + 1))
    assert_same(cumath.modf(a * 9)[0], np.modf(x * 9)[0])
    significand, exponent = cumath.frexp(a)
    assert_same(cumath.ldexp(significand, exponent.astype("f4")), x)


def test_prepared_elementwise_function():
    x = X.astype("f4")
    a, z = to_gpu(x), gpuarray.empty(X.shape, "f4")
    function = elementwise.get_axpbyz_kernel("f4", "f4", "f4")
    function.prepared_call(z._grid, z._block, 2, a.gpudata, 3, a.gpudata, z.gpudata, z.mem_size)
    assert_same(z, 5 * x)


def test_ready_made_reductions():
    a = to_gpu(X)
    assert_same(reduction.get_sum_kernel(np.float64, np.int32)(a), X.sum(dtype="f8"))
    assert_same(reduction.get_dot_kernel(None, np.int32, np.int32)(a, a), np.vdot(X, X))
    assert_same(reduction.get_minmax_kernel("min", np.int32)(a), X.min())
    assert float(reduction.get_minmax_kernel("max", "f8")(to_gpu([np.nan, 2, np.nan, 1]))) == 2


def test_methods_do_not_depend_on_imports():
    result = run_python(
        "import pygpu\n"
        "kinds = pygpu.GPUArray, pygpu._core.Function, pygpu._core.DeviceAllocation\n"
        "before = [dict(vars(kind)) for kind in kinds]\n"
        "import pygpu.gpuarray, pygpu.driver, pygpu.cl.array\n"
        "assert before == [dict(vars(kind)) for kind in kinds]"
    )
    assert (result.returncode, result.stderr) == (0, "")


def test_methods_take_streams_and_allocators_where_pycudas_do():
    a, stream, allocator, timers = to_gpu(X), driver.Stream(), Counting(), []
    for actual, expected in [
        (a.copy(stream), X),
        (a.copy(stream=stream), X),
        (a.astype("f8", stream), X.astype("f8")),
        (a.copy().fill(2, stream), np.full_like(X, 2)),
        (a.any(stream, allocator), np.True_),
        (a.all(allocator=allocator), np.False_),
        (a.mul_add(2, a, 3, lambda *timer: timers.append(timer)), 5 * X),
    ]:
        assert_same(actual, expected)
    assert allocator.sizes == [1, 1]
    assert timers[0][0] == 3 * X.size and timers[0][1]() >= 0
    with pytest.raises(TypeError, match="stream"):
        a.copy(stream=1)
    with pytest.raises(TypeError, match="allocator"):
        a.copy(allocator=1)
    with pytest.raises(TypeError, match="stream"):
        a.sum(stream=stream)
    assert type(a.get(stream, allocator=allocator)) is np.ndarray
    assert a.fill(1, stream, allocator) is a


def test_writing_through_an_element_of_an_array_at_an_address_in_its_base():
    whole = pygpu.zeros(8, "f4")
    part = pygpu.GPUArray(4, "f4", gpudata=whole.ptr + 16, base=whole)
    part[1].fill(5)
    part[2:][1].fill(7)
    assert whole.tolist() == [0, 0, 0, 0, 0, 5, 0, 7]


def test_an_element_of_an_element_never_writes_to_another():
    a = pygpu.zeros(4, "f4")
    outer = a[3]
    inner = outer[None][0]
    outer.fill(1)
    inner.fill(7)
    assert a.tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("stride", [2**62, -(2**62), -(2**63)])
def test_strides_whose_span_overflows(stride):
    a = pygpu.zeros(5, "f4")
    for memory in (None, a.gpudata, a.ptr):
        with pytest.raises(ValueError, match="span over"):
            pygpu.GPUArray(5, "f4", gpudata=memory, strides=(stride,))


def test_a_subclass_on_read_only_memory_is_read_only():
    class Field(pygpu.GPUArray):
        pass

    a = pygpu.zeros(3)
    a.setflags(write=False)
    with pytest.raises(ValueError, match="read-only"):
        Field(3, gpudata=a.gpudata).fill(1)


def test_an_allocation_compares_with_any_integer():
    memory = pygpu.zeros(3).gpudata
    assert -(2**70) < memory < 2**64
    assert memory + 2**64 == int(memory) + 2**64


def test_a_subclass_gives_its_arguments_to_init_or_to_new():
    class Square(pygpu.GPUArray):
        def __init__(self, name, side):
            super().__init__((side, side), np.float32)
            self.name = name

    class Row(pygpu.GPUArray):
        def __new__(cls, name, size):
            return super().__new__(cls, (1, size), np.float32)

        def __init__(self, name, size):
            super().__init__()
            self.name = name

    pygpu.synchronize()
    gc.collect()
    before = pygpu.stats()["bytes_in_use"]
    square, row = Square("s", 2), Row("r", 2)
    assert (square.name, row.name) == ("s", "r")
    assert_same(square.fill(1) + row.fill(2), np.full((2, 2), 3, "f4"))
    with pytest.raises(ValueError, match="negative"):
        Square("s", -1)
    del square, row
    gc.collect()
    assert pygpu.stats()["bytes_in_use"] == before


def test_an_index_that_reshapes_its_array():
    a = pygpu.arange(6).reshape(1, 1, 6)

    class Flattening:
        def __index__(self):
            a.shape = 6
            return 0

    assert_same(a[Flattening(), :, 2:], np.arange(2, 6)[None])


def test_a_generator_fills_a_fortran_array_in_memory_order():
    arrays = gpuarray.empty((3, 4), "f4", order="F"), gpuarray.empty(12, "f4")
    for a in arrays:
        curandom.XORWOWRandomNumberGenerator(np.arange).fill_uniform(a)
    assert_same(arrays[0].ravel(), arrays[1].get())


def test_the_private_helpers_that_programs_import():
    a = to_gpu(X.astype("f4"))
    assert [gpuarray._get_common_dtype(a, b) for b in (2.0, 1j, to_gpu(X))] == ["f4", "c8", "f8"]
    for host in X, X.T, X[::-1, ::2], X.T[::2]:
        assert gpuarray._compact_strides(host) == host.copy("K").strides
    assert [*map(tools.get_arg_type, ["const float *x", "unsigned n"])] == ["P", "I"]
