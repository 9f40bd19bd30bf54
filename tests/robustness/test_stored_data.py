"""What release 0.1.0 stored still loads, and works. data/0.1.0/store.py made each thing."""

import gzip
import pickle
import pkgutil
from importlib.util import find_spec
from pathlib import Path
from types import MethodType

import numpy as np
import pytest
from common import DTYPES, assert_same, clean_output, run_python
from numpy.testing import assert_array_equal

import pygpu
from pygpu import cl, driver, random, tools

FOLDER = Path(__file__).parents[1] / "data" / "0.1.0"
OBJECTS = pickle.loads(gzip.decompress((FOLDER / "objects.pickle.gz").read_bytes()))
NAMES = pickle.loads(gzip.decompress((FOLDER / "names.pickle.gz").read_bytes()))
MATRIX = np.arange(6, dtype="f4").reshape(2, 3)
PAIR = np.dtype([("low", "f4"), ("high", "f4")])


def ints(*values):
    return np.array(values, "i4")


def vector():
    return pygpu.to_gpu(ints(3, 1, 2))


@pytest.fixture(params=["protocol 2", "protocol 5", "pickled again"])
def load(request):
    """Loads one kind of object. Pickling that again tests today's format with the same checks."""

    def load(kind):
        loaded = pickle.loads(OBJECTS[kind][2 if request.param == "protocol 2" else 5])
        return pickle.loads(pickle.dumps(loaded)) if request.param == "pickled again" else loaded

    return load


def installed(names):
    """Dask is optional."""
    return [name for name in names if find_spec("dask") or "dask" not in name.lower()]


def test_everything_loads_from_every_protocol():
    for kind in installed(OBJECTS):
        assert len({type(pickle.loads(each)) for each in OBJECTS[kind].values()}) == 1, kind


# These were aliases, and so were stored under the other name.
ALIASES = {"pygpu:asanyarray": "pygpu:asarray"}
ALIASES |= {f"pygpu.special:{name}": f"pygpu:{name}" for name in ("cbrt", "exp2", "expm1", "log1p")}


def test_functions_classes_and_methods_are_todays():
    for name in installed(NAMES):
        loaded, todays = pickle.loads(NAMES[name]), pkgutil.resolve_name(ALIASES.get(name, name))
        if isinstance(todays, MethodType):
            assert loaded.__func__ is todays.__func__, name
        elif callable(todays):
            assert loaded is todays, name
        else:
            assert type(loaded) is type(todays), name


def test_old_names_resolve_in_a_process_that_has_not_imported_pygpu():
    names = "pygpu:median", "pygpu:GPUArray.tolist", "pygpu.fft:Plan", "pygpu.tools:VectorArg"
    stored = [NAMES[name] for name in names]
    result = run_python(f"import pickle; print(*(pickle.loads(p).__name__ for p in {stored}))")
    assert clean_output(result) == "median tolist Plan VectorArg\n"


def test_only_the_old_modules_have_stand_ins():
    assert find_spec("pygpu._sorting") and not find_spec("pygpu._sorted")


# Arrays


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_arrays_of_each_dtype(load, dtype):
    assert_same(load(f"array of {dtype}"), MATRIX.astype(dtype))


ARRAYS = {
    "array in Fortran order": MATRIX.T,
    "array with steps": MATRIX[:, ::-2].copy(),
    "array without elements": MATRIX[:0],
    "array without axes": MATRIX[1, 2, ...],
    "array from a sum": MATRIX.sum(),
    "array not yet computed": MATRIX + 1,
    "array of structs": np.array([(1, 2), (3, 4)], PAIR),
    "array from gpuarray": MATRIX,
    "array from cl": MATRIX,
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_arrays_are_plain_and_writeable(load, kind):
    array = load(kind)
    assert_same(array, ARRAYS[kind])
    assert type(array) is pygpu.GPUArray and array.flags.writeable
    assert array.flags.f_contiguous == ARRAYS[kind].flags.f_contiguous


def test_npy_files():
    assert_same(pygpu.load(FOLDER / "array.npy"), MATRIX.T)
    archive = pygpu.load(FOLDER / "arrays.npz")
    assert_array_equal(archive["matrix"], MATRIX, strict=True)
    assert_array_equal(archive["vector"], ints(3, 1, 2), strict=True)


def test_the_two_small_pickles():
    stored = pickle.loads((FOLDER / "arrays.pickle").read_bytes())
    assert_same(stored["fortran"], MATRIX.T)
    assert_same(stored["scalar"], 1 + 2j)
    assert stored["ufunc"] is pygpu.add
    stored = pickle.loads((FOLDER / "moved.pickle").read_bytes())
    names = "array_equal", "array_equiv", "broadcast", "flatiter"
    assert stored["functions"] == [getattr(pygpu, name) for name in names]
    assert stored["methods"][1](pygpu.ones(1, "u1")) == b"\1"
    assert list(stored["flat"]) == [0, 1, 2] and stored["flat"][1] == 1


def test_iterators_and_flags(load):
    assert [row.tolist() for row in load("rows after the first")] == [[3, 4, 5]]
    flat = load("flatiter")
    assert list(flat) == [3, 1, 2] and flat[1] == 1
    broadcast = load("broadcast")
    assert broadcast.shape == (3,) and list(broadcast) == [(3, 7), (1, 7), (2, 7)]
    flags = load("flags")
    assert flags.f_contiguous and flags.writeable and flags.aligned and not flags["C"]


def test_bound_methods(load):
    assert load("method in C")() == 6
    assert load("method in Python")() == [3, 1, 2]
    assert load("method of a ufunc")(vector()) == 6


# NumPy's other objects


@pytest.mark.parametrize("name", ["eig", "eigh", "qr", "slogdet", "svd"])
def test_results_of_linalg(load, name):
    result, expected = load(f"result of {name}"), getattr(np.linalg, name)(np.diag([2.0, 1.0]))
    assert result._fields == expected._fields
    for part, expected_part in zip(result, expected, strict=True):
        assert_array_equal(part.get(), expected_part)


@pytest.mark.parametrize("name", ["unique_all", "unique_counts", "unique_inverse"])
def test_results_of_unique(load, name):
    result = load(f"result of {name}")
    assert result._fields == getattr(np, name)([0])._fields
    assert_same(result.values, ints(1, 2, 3))


def test_poly1d(load):
    polynomial = load("poly1d")
    assert (polynomial.order, polynomial.variable, polynomial(2)) == (2, "t", 11)


def test_vectorize(load):
    assert_same(load("vectorize")(pygpu.to_gpu(-np.ones(2))), np.ones(2))


def test_slice_notations():
    mgrid, ogrid, r_, c_ = (
        pickle.loads(NAMES[f"pygpu:{n}"]) for n in ("mgrid", "ogrid", "r_", "c_")
    )
    assert mgrid[:2, :3].shape == (2, 2, 3)
    assert [each.shape for each in ogrid[:2, :3]] == [(2, 1), (1, 3)]
    assert r_[vector(), vector()].shape == (6,) and c_[vector(), vector()].shape == (3, 2)


def test_namespace_info(load):
    assert load("namespace info").default_device() is pygpu.current_device()


# Generators. Each was stored beside the numbers that it drew next.


@pytest.mark.parametrize("kind", ["Generator", "spawned Generator", "RandomState"])
def test_generators_continue(load, kind):
    generator, expected = load(kind)
    assert_same(generator.random(5), expected)


def test_a_generator_spawns_as_it_did(load):
    child = load("Generator")[0].spawn(2)[1]
    child.random(5)
    assert_same(child.random(5), load("spawned Generator")[1])


def test_philox_continues(load):
    bits, expected = load("Philox")
    assert_same(bits.random_raw(5), expected)


def test_a_state_resumes_its_sequence(load):
    generator = random.default_rng()
    generator.bit_generator.state, expected = load("state of a Generator")
    assert_same(generator.random(5), expected)


@pytest.mark.parametrize("kind", ["method of a Generator", "function of pygpu.random"])
def test_a_method_brings_its_generator(load, kind):
    draw, expected = load(kind)
    assert_same(draw(5), expected)


@pytest.mark.parametrize(
    "kind", ["XORWOW", "MRG32k3a", "Sobol32", "Sobol64", "ScrambledSobol32", "ScrambledSobol64"]
)
def test_curandoms_generators_continue(load, kind):
    generator, expected = load(kind)
    assert_same(generator.gen_uniform(6, np.uint32), expected)


def test_clrandoms_generator_continues(load):
    (generator, expected), target = load("clrandom"), pygpu.empty(5)
    generator.fill_uniform(target)
    assert_same(target, expected)


# Kernels and plans


@pytest.mark.parametrize("kind", ["ElementwiseKernel", "ElementwiseKernel after a call"])
def test_elementwise_kernels(load, kind):
    kernel, x = load(kind), vector()
    kernel(10, x)
    assert_same(x, ints(61, 21, 41))
    assert isinstance(kernel, pygpu.ElementwiseKernel) and kernel.name == "affine"


def test_a_kernel_keeps_the_users_attributes(load):
    assert load("ElementwiseKernel after a call").note == "the user's own"


def test_a_reduction_kernel_needs_no_registered_type(load):
    assert_same(load("ReductionKernel")(vector()), np.array((1, 3), PAIR))


@pytest.mark.parametrize("layer", ["", "cl "])
def test_scan_kernels(load, layer):
    assert_same(load(f"{layer}InclusiveScanKernel")(vector()), ints(3, 4, 6))
    assert_same(load(f"{layer}ExclusiveScanKernel")(vector()), ints(0, 3, 4))


def test_arguments(load):
    x, n = load("arguments")
    assert (type(x), x.declarator(), x.const) == (tools.VectorArg, "float *x", True)
    assert (type(n), n.declarator(), n.dtype) == (tools.ScalarArg, "long n", np.int64)


def test_opencls_kernels(load):
    x = vector()
    load("cl ElementwiseKernel")(x).wait()
    assert_same(x, ints(3, 2, 4))
    assert_same(load("cl ReductionKernel")(x), np.int32(9))
    (ordered,), _ = load("cl RadixSort")(x)
    assert_same(ordered, ints(2, 3, 4))
    load("cl GenericScanKernel")(x)
    assert_same(x, ints(0, -2, -6))


def test_a_dynamic_module_links(load):
    x = vector()
    load("DynamicModule before link").link().get_function("mark")(x, block=(1, 1, 1))
    assert_same(x, ints(9, 1, 2))


def test_a_plan_keeps_its_options(load):
    plan, data = load("Plan"), pygpu.to_gpu(MATRIX.astype("c8"))
    assert plan.execute(data) is None
    assert_same(data, (2 * np.fft.fftn(MATRIX)).astype("c8"), atol=1e-5)
    plan.execute(data, inverse=True)
    assert_same(data, 6 * MATRIX.astype("c8"), atol=1e-5)


def test_a_split_plan(load):
    real, imag = pygpu.to_gpu(MATRIX), pygpu.to_gpu(0 * MATRIX)
    load("split Plan after a call").execute(real, imag)
    assert_same(real, np.fft.fftn(MATRIX).real.astype("f4"), atol=1e-5)
    assert_same(imag, np.fft.fftn(MATRIX).imag.astype("f4"), atol=1e-5)


# Devices, errors and the peers' other objects


def test_devices(load):
    assert load("Device") is pygpu.Device("cpu")
    context = load("driver Context")
    context.push()
    try:
        assert load("driver Device") == driver.Context.get_device()
    finally:
        context.pop()
    assert load("cl Platform").get_devices() == cl.get_platforms()[0].get_devices()


@pytest.mark.parametrize(
    "name", ["CompileError", "DeviceError", "Error", "LaunchError", "OutOfMemoryError"]
)
def test_errors(load, name):
    error = load(name)
    assert type(error) is getattr(pygpu, name) and str(error) == "first line\nsecond line"


def test_errors_that_were_raised(load):
    assert type(load("LogicError")) is pygpu.LogicError
    assert type(load("cl LogicError")) is cl.LogicError
    missing = load("error for a missing feature")
    assert isinstance(missing, NotImplementedError) and isinstance(missing, AttributeError)


def test_constants(load):
    limit, flags = load("constants")
    assert limit is driver.limit.STACK_SIZE
    assert flags is cl.mem_flags.READ_ONLY | cl.mem_flags.USE_HOST_PTR
    assert pickle.loads(NAMES["pygpu.cl:device_info"]).NAME == cl.device_info.NAME


def test_argument_handlers(load):
    mark = load("DynamicModule before link").link().get_function("mark")
    handlers = load("handlers")
    assert [type(each) for each in handlers] == [driver.In, driver.Out, driver.InOut]
    for handler in handlers:
        mark(handler, block=(1, 1, 1))
    assert [each.array.tolist() for each in handlers] == [[0, 0], [9, 0], [9, 0]]


@pytest.mark.parametrize("kind", ["Memcpy2D", "Memcpy3D", "Memcpy3DPeer"])
def test_pitched_copies(load, kind):
    copy, target = load(kind), pygpu.empty((2, 2), "f4")
    copy.set_dst_device(target.gpudata)
    copy()
    assert_same(target, MATRIX[:, :2])


@pytest.mark.parametrize("kind", ["DeviceMemoryPool", "MemoryPool"])
def test_device_pools(load, kind):
    pool = load(kind)
    memory = pool.allocate(100)
    assert (pool.active_blocks, pool.active_bytes, pool.held_blocks) == (1, memory.nbytes, 0)


def test_host_memory(load):
    pool = load("PageLockedMemoryPool")
    assert pool.allocate(3, "f4").shape == (3,) and pool.alloc_size(pool.bin_number(100)) == 111
    assert load("PageLockedAllocator").flags == 1
    assert not load("aligned memory").view("u1").size % 4
    assert load("pooled host memory").size == 0


def test_occupancy(load):
    assert load("DeviceData").coalesce(33) == 64
    assert vars(load("OccupancyRecord")) == vars(tools.OccupancyRecord(load("DeviceData"), 64))


def test_measurements(load):
    profile, timing = load("profile"), load("Timing")
    assert [kernel.label for kernel in profile.kernels] == ["add"] and "add" in repr(profile)
    assert (len(timing.times), timing.number) == (3, 2) and "per call" in str(timing)


def test_dasks_objects(load):
    pytest.importorskip("dask")
    assert_same(load("Dask upload")(MATRIX), MATRIX)
    assert isinstance(load("Dask backend").empty(2)._meta, pygpu.GPUArray)
