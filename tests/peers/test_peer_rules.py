"""Arrays of PyCUDA's and PyOpenCL's layers give those libraries' values, and no others do."""

import copy
import functools
import gc
import inspect
import operator
import pickle
import sys

import numpy as np
import pytest
from common import assert_same, counting

import pygpu
from pygpu import cl, cumath, curandom, gpuarray, reduction, scan
from pygpu.cl import array as cl_array
from pygpu.gpuarray import to_gpu

X = np.float32([-1.5, 0, 2, 3.5])
N, D = np.int32([7, -7, 7, -7, 6]), np.int32([2, 2, -2, -2, 3])
FORTRAN = np.asfortranarray(np.arange(6, dtype="f4").reshape(2, 3))

both_peers = pytest.mark.parametrize("upload", [to_gpu, cl_array.to_device], ids=["cuda", "cl"])


# Masks


def test_pycuda_masks_are_numbers():
    x = to_gpu(X)
    low, high, m, n = x > -1, x > 2, np.float32(X > -1), np.float32(X > 2)
    for actual, expected in [
        (low, m),
        (low + high, m + n),
        (high - low, n - m),
        (-low, -m),
        ((1 - low) * x, (1 - m) * X),
        (np.float32(0.5) * low, m / 2),
        (np.float32(2) < x, n),
        (gpuarray.sum(low), np.float32(3)),
        (gpuarray.dot(low, x > 0), np.float32(2)),
        (x > to_gpu(np.float64(0)), np.float64(X > 0)),
        (to_gpu(N) > 6.5, np.int32(N > 6.5)),
    ]:
        assert_same(actual, expected)


@both_peers
@pytest.mark.parametrize(
    "code",
    [
        "xp.where(~m), xp.where(~m, c, 0), xp.count_nonzero(~m), xp.invert(m), xp.dot(~m, c)",
        "c[xp.roll(m, 1)], c[xp.copy(m)], c[xp.asarray(m)], xp.concatenate([m, ~m])",
        "(~m).sum(), (~m).nonzero(), (~m).cumsum(), c * ~m, a / a.max()",
        "np.arange(6)[m], np.asarray(~m)",
        "m.__setitem__(0, False) or c[m], m.__setitem__(slice(1, 3), 1) or c[m]",
        "c[operator.iand(m, c < 5)], c[operator.ior(m, a < 1)]",
    ],
)
def test_numpys_functions_see_a_masks_bools(upload, code):
    host = np.int32([3, 0, 5, 1, 4, 2])
    actual, expected = (
        eval(code, globals() | {"xp": xp, "a": a, "c": xp.array(host), "m": a > 2})
        for xp, a in [(pygpu, upload(host)), (np, host)]
    )
    for ours, numpys in zip(actual, expected, strict=True):
        np.testing.assert_equal(np.asarray(ours), np.asarray(numpys), strict=True)


@both_peers
def test_a_mask_that_may_hold_counts_is_no_key(upload):
    a, table = upload(N), pygpu.arange(5) * 10
    scanned = a > 0
    pygpu.cumsum(scanned, out=scanned)
    for counts, expected in [((a > 0) + (a > 6), [2, 0, 2, 0, 1]), (scanned, [1, 1, 2, 2, 3])]:
        with pytest.raises(TypeError, match="truths or as numbers"):
            table[counts]
        assert table[counts.astype(int)].tolist() == [10 * n for n in expected]
        assert pygpu.sum(counts) == sum(expected)


@both_peers
def test_a_write_that_would_vanish_is_refused(upload):
    z = upload(np.complex64([1 + 2j, 3]))
    with pytest.raises(ValueError, match="are copies"):
        z.real[:] = 0
    with pytest.raises(ValueError, match="read-only"):
        pygpu.asarray(z.real > 0)[0] = False
    z.real += 1
    assert z.tolist() == [2 + 2j, 4]


def test_only_operators_pair_a_transpose_by_index():
    a = to_gpu(np.float32([[1, 2], [3, 4]]))
    assert (a + a.T).tolist() == [[2, 5], [5, 8]]
    add = pygpu.ElementwiseKernel("float *x, float *y", "x[i] += y[i]")
    for call in (gpuarray.dot, add, lambda x, _: x + x.reshape(2, 2, order="F")):
        with pytest.raises(ValueError, match="Fortran order"):
            call(a.copy(), a.T)


def test_pycuda_masks_add_up():
    x = gpuarray.arange(4, dtype="f4")
    assert ((x > 0) + (x > 1)).tolist() == [0, 1, 2, 2]


def test_errstate_leaves_a_mask_its_numbers():
    mask, numbers = to_gpu(X) > 0, (X > 0).astype("f4")
    with np.errstate(all="raise"):
        assert_same(mask + mask, numbers + numbers)
        assert_same(-mask - mask * 2, -numbers - numbers * 2)


def test_pycuda_dot_of_masks_counts():
    x = gpuarray.arange(16, dtype="f4")
    assert float(gpuarray.dot(x > 3, x > 7)) == 8


def test_pyopencl_masks_are_int8():
    x = cl_array.to_device(X)
    low, high, m, n = x > -1, x > 2, np.int8(X > -1), np.int8(X > 2)
    for actual, expected in [
        (low + high, m + n),
        (~low, ~m),
        (low & ~high, m & ~n),
        (cl_array.logical_and(x, high), n),
        (cl_array.logical_not(x), np.int8(X == 0)),
        (cl_array.sum(low), np.int8(3)),
        (x.any(), np.int8(1)),
        ((~low).all(), np.int8(1)),
        (x[(low + high).astype(int)], X[m + n]),
        (cl_array.take(x, high), X[n]),
    ]:
        assert_same(actual, expected)
    out = cl_array.empty(4, "i1")
    assert cl_array.logical_or(x, 0, out) is out
    out.set(high)
    assert_same(out, n)


def test_the_precision_of_a_number_in_a_comparison():
    tenth = np.float32([0.1])
    assert (to_gpu(tenth) > 0.1).tolist() == [1]  # as doubles
    assert (to_gpu(tenth) == np.float32(0.1)).tolist() == [1]
    assert (cl_array.to_device(tenth) == np.float64(0.1)).tolist() == [1]  # as floats


@both_peers
@pytest.mark.parametrize("host", [X, N], ids=["floats", "integers"])
def test_masks_select(upload, host):
    pygpu._core.configure(fusion=False)  # so that the cases share kernels
    a, plain, m, n = upload(host), pygpu.to_gpu(host), host > 0, host < 7
    for key, expected in [
        (a > 0, m),
        (~(a > 0), ~m),
        ((a > 0) & ~(a < 7), m & ~n),
        ((a > 0) ^ (a < 7) | False, m ^ n),
        ((a > 0) * (a < 7), m & n),
        ((plain > 0) & (a < 7), m & n),
        (~pygpu.asarray(a > 0), ~m),
        ((a > 0)[::-1].copy(), m[::-1]),
        ((a > 0)[pygpu.arange(len(a))], m),
        (pickle.loads(pickle.dumps(a > 0)), m),
        (gpuarray.concatenate([a[:2] > 0, a[2:] > 0]), m),
    ]:
        assert_same(a[key], host[expected])
        assert_same(plain[None][:, key], host[None, expected])
    key, kept = a > 0, plain > 0
    key &= a < 7
    kept &= key
    a[key], plain[key] = 1, 1
    assert a.tolist() == plain.tolist() == np.where(m & n, 1, host).tolist()
    assert_same(kept, m & n)


def test_a_mask_that_is_converted_or_calculated_with_is_an_index():
    a = to_gpu(N)
    scaled = a > 0
    scaled *= 2
    assert_same(a[(a > 0).astype("i4")], N[np.int32(N > 0)])
    assert_same(a[scaled], N[2 * (N > 0)])


def test_a_mask_suits_any_parameter_of_a_snippet():
    x, out = to_gpu(X), gpuarray.empty(4, "f4")
    pygpu.ElementwiseKernel("float *z, bool *m, float *n", "z[i] = m[i] + n[i]")(out, x > 0, x > 2)
    assert out.tolist() == [0, 0, 1, 2]


# Arithmetic


def test_pycuda_divides_integers_as_c_does():
    n, d = to_gpu(N), to_gpu(D)
    assert_same(n / d, np.int32([3, -3, -3, 3, 2]))
    assert_same(np.int32(-7) / d, np.int32([-3, -3, 3, 3, -2]))
    assert_same(7 / d, np.int32([3, 3, -3, -3, 2]))
    assert_same(n / 2, N / 2)  # PyCUDA refuses these two
    assert_same(n // d, N // D)
    assert_same(cl_array.to_device(N) / cl_array.to_device(D), N / D)
    n /= d
    assert_same(n, np.int32([3, -3, -3, 3, 2]))


@pytest.mark.parametrize("update", [operator.iadd, operator.isub, operator.imul])
def test_an_update_converts_its_operand_first(update):
    assert_same(update(to_gpu(N[:4]), to_gpu(X)), update(N[:4].copy(), X.astype("i4")))
    with pytest.raises(TypeError, match="cast"):
        update(to_gpu(N), 0.5)


@both_peers
def test_adding_zero_keeps_the_dtype(upload):
    x = upload(X)
    assert_same(x + np.float64(0), X)
    assert_same(upload(N) / 1, N)
    assert_same(x + np.float64(1), X + np.float64(1))
    assert_same(0.0 - upload(N), 0.0 - N)


def test_any_other_array_among_the_operands_brings_numpys_rules():
    n = to_gpu(N)
    for other in (pygpu.to_gpu(D), D, D.tolist(), cl_array.to_device(D)):
        for result, expected in [(n / other, N / D), (other / n, D / N), (n > other, N > D)]:
            assert type(result) is pygpu.GPUArray
            assert_same(result, expected)


def test_a_peers_operators_fuse():
    x = to_gpu(X)
    with counting() as grown:
        result = gpuarray.max(((x > 0) & (x < 3)) * x + cumath.fabs(x).real)
    assert (grown.launches, float(result)) == (1, 4)


# Functions


@pytest.mark.parametrize(("upload", "layer"), [(to_gpu, gpuarray), (cl_array.to_device, cl_array)])
def test_sums_keep_the_dtype(upload, layer):
    small = np.uint8([200, 100])
    assert_same(layer.sum(upload(small)), np.uint8(44))
    assert_same(layer.sum(pygpu.to_gpu(small)), small.sum())
    assert_same(upload(small).sum(), small.sum())
    bools = upload(small > 0)
    assert_same(layer.sum(bools, np.int64), np.int64(2))
    for total in (layer.sum, lambda a: layer.dot(a, a)):
        with pytest.raises(TypeError, match="count"):
            total(bools)


def test_nan_in_extremes():
    host, places = np.float32([np.nan, 2, -1]), np.int32([0, 1])
    a, b = to_gpu(host), cl_array.to_device(host)
    for actual, expected in [
        (gpuarray.max(a), 2),
        (gpuarray.min(a), -1),
        (gpuarray.max(a[:1]), -np.inf),
        (gpuarray.subset_min(to_gpu(places), a), 2),
        (gpuarray.maximum(np.float64(0), a), [0, 2, 0]),
        (gpuarray.minimum(a, to_gpu(np.ones(3))), [1, 1, -1]),
        (gpuarray.max(pygpu.to_gpu(host)), np.nan),
        (cl_array.max(b), np.nan),
        (cl_array.maximum(b, 0), [np.nan, 2, 0]),
        (cl_array.subset_max(cl_array.to_device(places), b), 2),
    ]:
        assert_same(actual, np.float32(expected))


def test_dtypes_of_math_functions():
    assert_same(cumath.sqrt(to_gpu(np.int8([8, 9, 127]))), np.int8([2, 3, 11]))
    assert_same(cumath.sqrt(pygpu.asarray([4])), [2.0])
    assert_same(cumath.frexp(to_gpu(X))[1], np.frexp(X)[1].astype("f4"))
    x = cl_array.to_device(np.array([0, 0.3, -9, np.inf]))
    assert_same(cl.clmath.ilogb(x), [-(2.0**31), -2, 3, 2**31 - 1])


def test_arange_rounds_its_bounds_first():
    steps = np.float32(1000) + np.arange(1000, dtype="f4") * np.float32(0.001)
    assert_same(gpuarray.arange(1000, 1001, 0.001, dtype="f4"), steps)
    assert_same(cl_array.arange(0.5, 3.5, 1.5, dtype="i4"), np.int32([0, 1, 2]))


# Memory order


def test_pycuda_relabels_memory():
    a, memory = to_gpu(FORTRAN), FORTRAN.ravel("K")
    assert_same(a.reshape(3, 2), memory.reshape(3, 2))
    assert_same(gpuarray.reshape(a, (2, 3)), memory.reshape(2, 3))
    assert_same(a.T.reshape(2, 3, order="F"), FORTRAN)
    assert_same(a.ravel("C"), FORTRAN.ravel())
    assert list(a.flat) == FORTRAN.ravel().tolist()
    assert_same(a[:, ::2].ravel(), FORTRAN[:, ::2].ravel())
    assert_same(cl_array.to_device(FORTRAN).ravel(), FORTRAN.ravel())
    a.ravel()[1] = 9
    assert a.tolist() == [[0, 1, 2], [9, 4, 5]]


@pytest.mark.parametrize(("upload", "layer"), [(to_gpu, gpuarray), (cl_array.to_device, cl_array)])
def test_flat_indices_and_layouts_follow_memory(upload, layer):
    a, places, memory = upload(FORTRAN), upload(np.int32([1, 2])), FORTRAN.ravel("K")
    assert_same(layer.take(a, places), memory[1:3])
    assert_same(layer.subset_dot(places, a, a), memory[1:3] @ memory[1:3])
    assert_same(a.view("c8"), FORTRAN.T.view("c8").T)
    assert a.copy().flags.fnc and a.copy("C").flags.c_contiguous
    assert layer.concatenate([a, a]).flags.c_contiguous
    assert layer.stack([places, places], 1).flags.fnc
    layer.multi_put([upload(np.float32([8, 9]))], places, out=[a])
    assert a.tolist() == [[0, 9, 2], [8, 4, 5]]


def test_pyopencl_sums_in_memory_order():
    a, memory = cl_array.to_device(FORTRAN), FORTRAN.ravel("K")
    assert_same(cl_array.sum(a, slice=slice(2)), memory[:2].sum())
    assert_same(cl_array.cumsum(a), memory.cumsum().reshape(3, 2).T)
    assert_same(cl_array.vdot(a, cl_array.to_device(memory)), memory @ memory)


def test_arrays_in_opposite_orders_are_refused():
    host = np.ascontiguousarray(FORTRAN)
    c, f = to_gpu(host), to_gpu(FORTRAN)
    kernel = pygpu.ElementwiseKernel("float *z, float *x", "z[i] = x[i]")
    pairings = [operator.add, operator.lt, operator.imul, gpuarray.dot, gpuarray.maximum, kernel]
    for pairing in [*pairings, lambda a, b: a.__setitem__(..., b), cumath.fmod]:
        with pytest.raises(ValueError, match="Fortran order"):
            pairing(c, f)
    for array, other in [(c, FORTRAN.copy("F")), (f, host), (f, host.ravel())]:
        for transfer in (array.set, array.get, array.set_async):
            with pytest.raises(ValueError, match="Fortran order"):
                transfer(other)
    assert_same(c + f.copy("C"), 2 * host)
    assert_same(c + pygpu.asarray(f), 2 * host)
    assert_same(f + c[0], host + host[0])
    assert_same(c @ f.T.copy("F"), host @ host.T)


# Views and copies


@both_peers
def test_elements_are_views(upload):
    a = upload(X)
    first, total = a[0], gpuarray.sum(upload(N))
    a[0] = 5
    assert float(first) == 5
    first.reshape(1)[0] += 1
    for element in a:
        element *= 2
    assert a.tolist() == [12, 0, 4, 7]
    alias = total
    total += 1
    total /= 2  # which integers cannot hold
    assert (int(alias), float(total)) == (7, 3.5)


@both_peers
def test_parts_are_copies(upload):
    z, x = upload(np.complex64([1 + 2j])), upload(X)
    real, imag = z.real, z.imag
    real += 5
    z.imag *= 2
    assert (z.item(), real.item(), imag.item()) == (1 + 4j, 6, 2)
    assert +x is x and x.conj() is x and x.real is x
    assert x.imag.fill(1).tolist() == [1] * 4
    assert z.conj().item() == 1 - 4j


def test_pyopencl_fetches_with_an_event():
    host, event = cl_array.to_device(X[:2]).get_async()
    event.wait()
    assert host.tolist() == [-1.5, 0]


# Who follows which rules


@both_peers
def test_results_inherit_the_rules(upload):
    pygpu._core.configure(fusion=False)  # so that the cases share kernels
    a = upload(np.float32([[1, 2], [3, 4]]))
    results = [a + 1, -a, abs(a), a**2, 2**a, *divmod(a, 2), a.T, a.mT, a[0], *a, a[a > 1]]
    results += [copy.copy(a), copy.deepcopy(a), pickle.loads(pickle.dumps(a)), a._new_like_me()]
    results += [a.mul_add(1, a, 2), a.reverse(), a.with_queue(None), a.astype("i4")]
    names = "all any conj copy flatten ravel squeeze view"
    for name in names.split():
        results.append(getattr(a, name)())
    assert {type(result) for result in results} == {type(a)}
    for plain in (pygpu.asarray(a), a.view(pygpu.GPUArray), pygpu.sqrt(a), np.add(a, a)):
        assert type(plain) is pygpu.GPUArray
    for plain in (a @ a, a.max(), a.sum(), a.var(), a.cumsum(), *a.nonzero()):
        assert type(plain) is pygpu.GPUArray
    out = upload(np.zeros(2, "f4"))
    assert a.sum(0, out=out) is out and a.var(0, out=out) is out


def test_every_python_method_of_numpys_is_classified():
    """One that is inherited as it is would apply the peer's operators, or give a plain array."""
    harmless = "dump dumps flags is_integer resize setflags tobytes tofile tolist"
    for name, member in vars(pygpu.GPUArray).items():
        function = getattr(member, "fget", member)
        is_python = inspect.isfunction(function) or inspect.isclass(function)
        if is_python and "/_peers/" not in inspect.getfile(function):
            inherited = getattr(gpuarray.GPUArray, name) is getattr(pygpu.GPUArray, name)
            assert name[0] == "_" or name in harmless.split() or not inherited, name


def test_every_part_of_a_layer_makes_its_arrays():
    a, generator = to_gpu(N), curandom.XORWOWRandomNumberGenerator()
    made = [gpuarray.empty(2), gpuarray.zeros(2), gpuarray.ones_like(pygpu.ones(2)), cumath.exp(a)]
    made += [curandom.rand(2), generator.gen_normal(2, "f4"), *gpuarray.multi_take([a], a * 0)]
    made += [
        reduction.get_sum_kernel(None, "i4")(a),
        scan.InclusiveScanKernel("i4", "a+b")(a, "new"),
    ]
    assert {type(each) for each in made} == {gpuarray.GPUArray}
    b = cl_array.to_device(X)
    made = [
        cl_array.Array(2, "f4"),
        cl_array.arange(2, "f4"),
        cl_array.hstack([b]),
        cl.clmath.exp(b),
    ]
    made += [cl.clrandom.rand(2, "f4"), *cl_array.cumsum(b, return_event=True)[1:]]
    assert {type(each) for each in made} == {cl_array.Array}
    assert type(reduction.get_sum_kernel(None, "i4")(pygpu.asarray(a))) is pygpu.GPUArray


def test_instances_and_subclasses():
    class Field(gpuarray.GPUArray):
        def __init__(self, size):
            super().__init__(size, np.float32)
            self.name = "field"

    field, plain = Field(2).fill(3), pygpu.zeros(1)
    assert isinstance(plain, gpuarray.GPUArray) and isinstance(field, cl_array.Array)
    assert not isinstance(plain, Field) and not isinstance(X, gpuarray.GPUArray)
    assert (type(field), type(field > 0)) == (Field, gpuarray.GPUArray)
    assert_same(field > 0, np.ones(2, "f4"))
    assert pickle.loads(pickle.dumps(gpuarray.zeros)) is gpuarray.zeros
    assert "allocator" in inspect.signature(gpuarray.zeros).parameters


def test_adoption_leaks_no_references():
    a = to_gpu(X)

    def counts():
        for _ in range(20):
            _ = (~(a > 0.1) | (a < a)).copy()[1:].T, a.clip(0, 1), a.imag, gpuarray.zeros_like(a)
        gc.collect()
        return [sys.getrefcount(each) for each in (a, a.dtype, type(a), pygpu.GPUArray)]

    assert counts() == counts()


def test_a_transpose_pairs_by_index():
    host = np.arange(9.0).reshape(3, 3)
    a = to_gpu(host)
    assert_same(a + 2 * a.T, host + 2 * host.T)
    with pytest.raises(ValueError, match="Fortran order"):
        a + 2 * to_gpu(np.asfortranarray(host)).copy()


def test_selecting_stores_only_the_bools_of_a_passing_mask():
    host = np.arange(1000, dtype="f4")
    a = to_gpu(host)
    with pygpu.profile() as p:
        picked = a[a > 499]
    assert_same(picked, host[500:])
    assert sum(kernel.nbytes for kernel in p.kernels) < 6 * a.size  # 4 read and 1 written


def test_a_mask_that_only_c_holds_keeps_its_numbers():
    a = to_gpu(np.arange(4, dtype="f4"))
    select = functools.partial(operator.getitem, a, a > 1)
    assert select().tolist() == [2, 3]
    assert select.args[1].tolist() == [0, 0, 1, 1]
