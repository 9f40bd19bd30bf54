"""Every way of spreading work over threads, at sizes that are not multiples of anything."""

import numpy as np
import pytest
from common import LAYOUTS, assert_same, counting, laid_out, sample

import pygpu
from pygpu import _core

MAPS = {
    "packed with a tail": ((70001,), lambda a: a + 1),
    "offset load": ((70001,), lambda a: a[1:] + a[:-1]),
    "many offset loads": ((70001,), lambda a: a[3:] + a[2:-1] + a[1:-2] + a[:-3]),
    "stencil": ((301, 303), lambda a: a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2]),
    "row broadcast": ((301, 304), lambda a: a + a[0]),
    "column broadcast": ((301, 303), lambda a: a + a[:, :1]),
    "short inner axis": ((150, 157, 3), lambda a: a * a[0, 0]),
    "transpose": ((301, 303), lambda a: a.T.copy()),
    "mixed orders": ((301, 301), lambda a: a + a.T),
    "planes from pixels": ((150, 157, 3), lambda a: a.transpose(2, 0, 1).copy()),
    "permuted": ((41, 43, 45), lambda a: a.transpose(1, 2, 0).copy()),
    "reversed and stepped": ((140003,), lambda a: a[::-2] + a[::2]),
    "narrowing": ((70001,), lambda a: a > a[0]),
    "many axes": ((2,) * 17, lambda a: a.T.copy()),
}


@pytest.mark.parametrize("dtype", ["u1", "f4", "c16"])
@pytest.mark.parametrize("name", MAPS)
def test_map(name, dtype):
    shape, program = MAPS[name]
    host = sample(shape, dtype)
    assert_same(program(pygpu.to_gpu(host)), program(host), ulps=4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_large_store(layout):
    host = sample((301, 303), "i4")
    array = laid_out(host, layout)
    array[1:, 1:-1] *= 3
    host[1:, 1:-1] *= 3
    assert_same(array, host)


REDUCTIONS = [
    ((5,), None), ((1001,), None), ((16384,), None), ((70001,), None),
    ((9001, 3), 1), ((301, 37), 1), ((7, 2500), 1), ((3, 20001), 1),
    ((40001, 3), 0), ((20000, 4), 0), ((3, 9001), 0), ((700, 130), 0), ((37, 5), 0),
    ((50, 700, 3), 1), ((3, 9001, 2), 1),
    ((13, 17, 19), 1), ((13, 17, 19), (0, 2)), ((13, 1, 19), 1),
]  # fmt: skip


@pytest.mark.parametrize("layout", ["c", "fortran", "stepped"])
@pytest.mark.parametrize(("shape", "axis"), REDUCTIONS)
def test_reduction(shape, axis, layout):
    host = sample(shape, "i4")
    array = laid_out(host, layout)
    total, most = array.sum(axis), array.max(axis)
    assert_same(total, host.sum(axis))
    assert_same(most, host.max(axis))
    if not isinstance(axis, tuple):
        assert_same((array % 7).argmax(axis), (host % 7).argmax(axis))


@pytest.mark.parametrize(("shape", "axis"), REDUCTIONS)
def test_results_broadcast_back(shape, axis):
    def standardize(a):
        centred = a - a.mean(axis, keepdims=True)
        return centred / ((centred * centred).mean(axis, keepdims=True) + 1) ** 0.5

    host = sample(shape, "f8")
    fused = standardize(pygpu.to_gpu(host))
    assert_same(fused, standardize(host), atol=1e-12)
    _core.configure(fusion=False)
    assert_same(standardize(pygpu.to_gpu(host)), fused.get())


@pytest.mark.parametrize("shape", [(2100, 2101), (165, 166, 167)])
def test_stencil_in_place_keeps_its_border(shape):
    def relax(u):
        inner = (slice(1, -1),) * u.ndim
        u[inner] += u[(slice(2, None), *inner[1:])] - u[(*inner[1:], slice(-2))]

    host = sample(shape, "i4")
    array = pygpu.to_gpu(host)
    corner = array[:2, :2]
    with counting() as growth:
        relax(array)
    relax(host)
    assert growth.launches == 1
    assert_same(array, host)
    assert_same(corner, host[:2, :2])


@pytest.mark.whole_gpu(gibibytes=16)
def test_more_elements_than_32_bits_count():
    array = pygpu.zeros(2**32 + 5, np.uint8)
    pygpu.flush()
    array += 1
    array[-1] = 7
    assert int(array.sum()) == 2**32 + 11
    assert int(array.argmax()) == 2**32 + 4
    grid = array[: 2**32].reshape(2**16, 2**16)
    assert_same((grid[1:, 1:] + grid[0, 1:]).sum(axis=1), np.full(2**16 - 1, 2**17 - 2, "u8"))


@pytest.mark.whole_gpu(gibibytes=8)
def test_few_elements_over_many_bytes():
    sparse = pygpu.zeros(2**32 + 1, np.uint8)[:: 2**30]
    sparse += pygpu.arange(5, dtype=np.uint8)
    assert sparse.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("shape", [(512, 2**20), (2**31,)])
@pytest.mark.whole_gpu(gibibytes=12)
def test_long_float32_sums_do_not_drift(shape):
    tenth = np.float32(0.1)
    expected = np.full(shape[:-1], float(tenth) * shape[-1], "f4")
    assert_same(pygpu.full(shape, tenth).sum(axis=-1), expected, ulps=4)


def laplacian(xp, a):
    return sum(xp.roll(a, shift, axis) for axis in range(a.ndim) for shift in (1, -1)) - a


def relax(xp, a):
    u = a.copy()
    u[1:-1, 1:-1] += u[2:, 1:-1] + u[:-2, 1:-1] - u[1:-1, 2:] - u[1:-1, :-2]
    u[:, -1] = 7
    return u


BOUNDED = {
    "one lane": ((37, 41), relax),
    "beside a pack": ((70001,), laplacian),
    "over the ends of rows": ((33, 2203), lambda xp, a: xp.roll(a, -1, 1) + a),
    "packed but at the seam": ((33, 2204), lambda xp, a: xp.roll(a, (15, -8), (0, 1))),
    "distant lanes": ((70001,), lambda xp, a: sum(xp.roll(a, shift) for shift in (1, 15, -9))),
    "down the rows": ((5, 147, 91), laplacian),
    "in tiles": ((35, 2204), relax),
    "transposed": ((301, 303), lambda xp, a: xp.roll(a, (3, 4), (0, 1)).T.copy()),
    "in a split sum": ((70001,), lambda xp, a: (a * laplacian(xp, a)).sum()),
    "in columns": ((35, 2204), lambda xp, a: laplacian(xp, a).max(0)),
    "in stages": ((33, 8200), lambda xp, a: xp.roll(a, 1, 1) - a.max(1, keepdims=True)),
}


@pytest.mark.parametrize("name", BOUNDED)
def test_bounded_reads(name):
    shape, program = BOUNDED[name]
    host = sample(shape, "i4")
    assert_same(program(pygpu, pygpu.to_gpu(host)), program(np, host))


def test_a_bounded_read_moves_its_array_once():
    array = pygpu.to_gpu(sample((70001,), "i4"))
    with pygpu.profile() as profile:
        laplacian(pygpu, array).get()
    assert [kernel.nbytes for kernel in profile.kernels] == [2 * array.nbytes]


def test_other_shifts_share_a_kernel():
    array = pygpu.to_gpu(sample((70001,), "i4"))
    with pygpu.profile() as profile:
        for shift in (3, -5, 1001, 35000, -69998):
            pygpu.roll(array, shift).get()
    assert len({kernel.source for kernel in profile.kernels}) == 1


def softmax(xp, a, axis):
    e = xp.exp(a - a.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((4100, 32), 1), ((33, 16381), 1), ((20, 4000), 0), ((200, 400), 0)],
)
def test_a_line_that_fits_in_registers_is_loaded_and_computed_once(shape, axis):
    host = sample(shape, "f4")
    with pygpu.profile() as profile:
        fused = softmax(pygpu, pygpu.to_gpu(host), axis)
        pygpu.flush()
    (kernel,) = profile.kernels
    assert kernel.source.count("op::exp") == kernel.source.count("at.load<") == 1
    assert_same(fused, softmax(np, host, axis), ulps=16)
    _core.configure(fusion=False)
    assert_same(softmax(pygpu, pygpu.to_gpu(host), axis), fused.get())
