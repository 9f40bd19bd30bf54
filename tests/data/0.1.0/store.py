"""The program with which release 0.1.0 (commit 18e6dd7) wrote this folder, on the cpu device.

Users have files like these, so never write them again. A later release gets a folder of its own.

objects.pickle.gz   {kind of object: {protocol: its pickle}}
names.pickle.gz     {dotted name of a public function, class or method: its pickle}
array.npy, arrays.npz

The two small pickles, arrays.pickle and moved.pickle, are of the same release but not written here.
"""

import gzip
import inspect
import pickle
import pkgutil
from contextlib import suppress
from pathlib import Path

import numpy as np

import pygpu
from pygpu import cl, compiler, curandom, driver, fft, linalg, random, scan, tools

FOLDER = Path(__file__).parent
MATRIX = np.arange(6, dtype="f4").reshape(2, 3)
PAIR = np.dtype([("low", "f4"), ("high", "f4")])
PAIR_IN_C = "struct stored_pair { float low, high; };"


def vector():
    return pygpu.to_gpu(np.array([3, 1, 2], "i4"))


def arrays():
    for code in "?bhilBHILefdFD":
        yield f"array of {np.dtype(code)}", pygpu.to_gpu(MATRIX.astype(code))
    matrix = pygpu.to_gpu(MATRIX)
    yield "array in Fortran order", matrix.T
    yield "array with steps", matrix[:, ::-2]
    yield "array without elements", matrix[:0]
    yield "array without axes", matrix[1, 2, ...]
    yield "array from a sum", matrix.sum()
    yield "array not yet computed", matrix + 1
    yield "array of structs", pygpu.to_gpu(np.array([(1, 2), (3, 4)], PAIR))
    yield "array from gpuarray", pygpu.gpuarray.to_gpu(MATRIX)
    yield "array from cl", cl.array.to_device(cl.CommandQueue(cl.Context()), MATRIX)


def parts_of_arrays():
    rows = iter(pygpu.to_gpu(MATRIX))
    next(rows)
    yield "rows after the first", rows
    yield "flags", pygpu.to_gpu(MATRIX).T.flags
    yield "flatiter", vector().flat
    yield "broadcast", pygpu.broadcast(vector(), 7)
    yield "method in C", vector().sum
    yield "method in Python", vector().tolist
    yield "method of a ufunc", pygpu.add.reduce


def numpys_objects():
    square = pygpu.to_gpu(np.diag([2.0, 1.0]))
    for name in "eig", "eigh", "qr", "slogdet", "svd":
        yield f"result of {name}", getattr(linalg, name)(square)
    for name in "unique_all", "unique_counts", "unique_inverse":
        yield f"result of {name}", getattr(pygpu, name)(vector())
    yield "poly1d", pygpu.poly1d([1.0, 2.0, 3.0], variable="t")
    yield "vectorize", pygpu.vectorize(abs)
    yield "namespace info", pygpu.__array_namespace_info__()


def with_next_draw(generator, draw):
    """A generator that has drawn once, and what it draws next."""
    draw(generator)
    return pickle.loads(pickle.dumps(generator)), draw(generator).get()


def generators():
    def floats(generator):
        return generator.random(5)

    def words(generator):
        return generator.gen_uniform(6, np.uint32)

    def filled(generator):
        target = pygpu.empty(5)
        generator.fill_uniform(target)
        return target

    yield "Generator", with_next_draw(random.default_rng(1), floats)
    yield "spawned Generator", with_next_draw(random.default_rng(1).spawn(2)[1], floats)
    yield "RandomState", with_next_draw(random.RandomState(2), floats)
    yield "Philox", with_next_draw(random.Philox(key=3), lambda bits: bits.random_raw(5))
    yield "method of a Generator", with_next_draw(random.default_rng(4).random, lambda f: f(5))
    generator, draw = with_next_draw(random.default_rng(5), floats)
    yield "state of a Generator", (generator.bit_generator.state, draw)
    random.seed(6)
    yield "function of pygpu.random", with_next_draw(random.random, lambda f: f(5))
    yield "clrandom", with_next_draw(cl.clrandom.PhiloxGenerator(seed=7), filled)
    for name in "XORWOW", "MRG32k3a":
        generator = getattr(curandom, f"{name}RandomNumberGenerator")(np.arange)
        yield name, with_next_draw(generator, words)
    for name in "Sobol32", "Sobol64", "ScrambledSobol32", "ScrambledSobol64":
        kind = curandom.direction_vector_set[f"VECTOR_{name[-2:]}"]
        directions = curandom.generate_direction_vectors(2, kind)
        generator = getattr(curandom, f"{name}RandomNumberGenerator")(directions)
        yield name, with_next_draw(generator, words)


def kernels():
    def elementwise():
        return pygpu.ElementwiseKernel(
            [tools.ScalarArg("i4", "a"), tools.VectorArg("i4", "x")],
            "x[i] = twice(x[i]) * a + offset",
            "affine",
            options=["-DOFFSET=1"],
            preamble="#include <pycuda-complex.hpp>\n__device__ int twice(int v) { return 2 * v; }",
            loop_prep="int offset = OFFSET",
        )

    called = elementwise()
    called(1, vector())
    called.note = "the user's own"
    yield "ElementwiseKernel", elementwise()
    yield "ElementwiseKernel after a call", called

    tools.get_or_register_dtype("stored_pair", PAIR)
    merged = "stored_pair{min(a.low, b.low), max(a.high, b.high)}"
    single = "stored_pair{float(x[i]), float(x[i])}"
    neutral = "stored_pair{INFINITY, -INFINITY}"
    yield (
        "ReductionKernel",
        pygpu.ReductionKernel(PAIR, neutral, merged, single, "const int *x", preamble=PAIR_IN_C),
    )
    yield "InclusiveScanKernel", scan.InclusiveScanKernel("i4", "a + b")
    yield "ExclusiveScanKernel", scan.ExclusiveScanKernel("i4", "a + b", 0)
    yield "arguments", [tools.VectorArg("f4", "x", const=True), tools.ScalarArg("i8", "n")]


def opencls_kernels():
    """A cl.Context does not pickle, so the kernels that would keep theirs get None."""
    arguments = "__global int *x"
    yield "cl ElementwiseKernel", cl.elementwise.ElementwiseKernel(None, arguments, "x[i] += i")
    yield "cl ReductionKernel", cl.reduction.ReductionKernel(None, "i4", 0, "a + b")
    yield "cl InclusiveScanKernel", cl.scan.InclusiveScanKernel(cl.Context(), "i4", "a + b")
    yield "cl ExclusiveScanKernel", cl.scan.ExclusiveScanKernel(cl.Context(), "i4", "a + b", "0")
    yield (
        "cl GenericScanKernel",
        cl.scan.GenericScanKernel(None, "i4", arguments, "x[i]", "a + b", "0", "x[i] = N - item"),
    )
    yield "cl RadixSort", cl.algorithm.RadixSort(None, arguments, "x[i]", ["x"])


def plans():
    context = driver.Device(0).retain_primary_context()
    called = fft.Plan((2, 3), np.float32, context=context)
    called.execute(pygpu.to_gpu(MATRIX), pygpu.to_gpu(MATRIX))
    yield "Plan", fft.Plan((2, 3), normalize=False, scale=2)
    yield "split Plan after a call", called


def raised_by(function):
    try:
        function()
    except Exception as error:
        return error


def errors():
    for name in "CompileError", "DeviceError", "Error", "LaunchError", "OutOfMemoryError":
        yield name, getattr(pygpu, name)("first line\nsecond line")
    yield "LogicError", raised_by(lambda: driver.Device(9))
    yield "cl LogicError", raised_by(lambda: cl.Context([]))
    yield "error for a missing feature", raised_by(lambda: driver.Graph)


def pycudas_objects():
    yield "driver Device", driver.Device(0)
    yield "driver Context", driver.Device(0).retain_primary_context()
    yield "handlers", [kind(np.zeros(2, "i4")) for kind in (driver.In, driver.Out, driver.InOut)]
    for kind in driver.Memcpy2D, driver.Memcpy3D, driver.Memcpy3DPeer:
        copy = kind()
        copy.set_src_host(MATRIX)
        copy.width_in_bytes, copy.height = 8, 2
        copy.src_pitch, copy.dst_pitch = 12, 8
        yield kind.__name__, copy
    for kind in tools.DeviceMemoryPool, cl.tools.MemoryPool:
        pool = kind()
        pool.allocate(100).free()
        yield kind.__name__, pool
    yield "PageLockedMemoryPool", tools.PageLockedMemoryPool(tools.PageLockedAllocator(), 2)
    yield "PageLockedAllocator", tools.PageLockedAllocator(1)
    yield "aligned memory", driver.aligned_zeros(2, "f4").base
    yield "pooled host memory", tools.PageLockedMemoryPool().allocate(0, "f4").base
    yield "DeviceData", tools.DeviceData()
    yield "OccupancyRecord", tools.OccupancyRecord(tools.DeviceData(), 64)
    source = "__global__ void mark(int *x) { x[0] = MARK; }"
    yield "DynamicModule before link", compiler.DynamicModule().add_source(source, ["-DMARK=9"])
    yield "constants", [driver.limit.STACK_SIZE, cl.mem_flags.READ_ONLY | cl.mem_flags.USE_HOST_PTR]
    yield "cl Platform", cl.get_platforms()[0]


def measurements():
    with pygpu.profile() as profile:
        (vector() + 1).get()
    yield "Device", pygpu.current_device()
    yield "profile", profile
    yield "Timing", pygpu.benchmark(lambda: None, repeat=3, number=2)


def dasks_objects():
    """The layout of a graph is Dask's affair. These are the parts that pygpu puts in one."""
    yield "Dask backend", pygpu.dask.Backend()
    yield "Dask upload", pygpu.dask.Backend.to_backend_dispatch()


def public_names():
    """Each member of a documented module that is pygpu's own, and each method of such a class."""
    found = pkgutil.walk_packages(pygpu.__path__, "pygpu.")
    modules = [each.name for each in found if "._" not in each.name and ".auto" not in each.name]
    for module in map(pkgutil.resolve_name, ["pygpu", *modules]):
        listed = getattr(module, "__all__", None)
        names = listed or [name for name in vars(module) if not name.startswith("_")]
        for name in [*names, *["__array_namespace_info__"] * (module is pygpu)]:
            value = getattr(module, name)
            home = getattr(value, "__module__", None) or ""
            if not listed and module is not cl and home != module.__name__:
                continue  # imported for the module's own use
            if home.startswith("pygpu"):
                yield f"{module.__name__}:{name}", value
            if home.startswith("pygpu") and inspect.isclass(value) and name == value.__name__:
                for method, function in inspect.getmembers(value, inspect.isfunction):
                    is_public = not method.startswith("_") or value is pygpu.GPUArray
                    if is_public and function.__module__.startswith("pygpu"):
                        yield f"{module.__name__}:{name}.{method}", function


def write(name, pickles):
    (FOLDER / name).write_bytes(gzip.compress(pickle.dumps(pickles, 4), mtime=0))


def main():
    groups = [arrays, parts_of_arrays, numpys_objects, generators, kernels, opencls_kernels, plans]
    groups += [errors, pycudas_objects, measurements, dasks_objects]
    objects = {
        kind: {protocol: pickle.dumps(value, protocol) for protocol in range(2, 6)}
        for group in groups
        for kind, value in group()
    }
    write("objects.pickle.gz", objects)

    names = {}
    for name, value in public_names():
        with suppress(pickle.PicklingError, AttributeError):  # closures and wrappers did not pickle
            names[name] = pickle.dumps(value)
    write("names.pickle.gz", names)

    pygpu.save(FOLDER / "array.npy", pygpu.to_gpu(MATRIX).T)
    pygpu.savez_compressed(FOLDER / "arrays.npz", matrix=pygpu.to_gpu(MATRIX), vector=vector())


if __name__ == "__main__":
    main()
