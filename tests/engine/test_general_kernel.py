"""The general kernel gives a fused kernel's bits, and stands in until that one is compiled."""

import json

import numpy as np
import pytest
from common import DTYPES, counting, laid_out, output_of, sample, teach_general_kernel
from test_geometry import BOUNDED, MAPS, REDUCTIONS

import pygpu
from pygpu import _core, special


def assert_same_bits(programs):
    """Each program gives an array or several, and is one or more tapes."""

    def bits_of(program):
        results = program()
        return [each.get().tobytes() for each in (results if type(results) is tuple else [results])]

    teach_general_kernel(lambda: [bits_of(program) for program in programs.values()])
    for name, program in programs.items():
        _core.configure(kernels="own")
        expected = bits_of(program)
        _core.configure(kernels="general")
        with pygpu.profile() as profile:
            assert bits_of(program) == expected, name
        assert {each.ran_on for each in profile.kernels} - {None} == {"general kernel"}, name


def bound_to(function, *arguments):
    return lambda: function(*arguments)


def standardize(a, axis):
    centred = a - a.mean(axis, keepdims=True)
    return centred / ((centred * centred).mean(axis, keepdims=True) + 1) ** 0.5


def extremes(a, axis):
    return a.sum(axis), a.max(axis)


def test_every_geometry():
    programs = {}
    for name, (shape, program) in MAPS.items():
        programs[name] = bound_to(program, pygpu.to_gpu(sample(shape, "f4")))
    for name, (shape, program) in BOUNDED.items():
        programs[name] = bound_to(program, pygpu, pygpu.to_gpu(sample(shape, "i4")))
    on_gpu = pygpu.current_device().kind == "cuda"
    for shape, axis in REDUCTIONS if on_gpu else REDUCTIONS[::2]:
        programs[shape, axis, "f8"] = bound_to(standardize, pygpu.to_gpu(sample(shape, "f8")), axis)
        programs[shape, axis, "i4"] = bound_to(
            extremes, laid_out(sample(shape, "i4"), "stepped"), axis
        )
    assert_same_bits(programs)


def test_every_kind_of_node():
    z, h = pygpu.to_gpu(sample((9, 700), "c16")), pygpu.to_gpu(sample((9, 700), "f2"))
    x, odd = pygpu.to_gpu(sample(40, "f4")), laid_out(sample((5, 7), "c16"), "misaligned")
    truths = pygpu.to_gpu(np.array([0, 1, 2, 255], "u1")).view(bool)
    long = pygpu.broadcast_to(x[:4], (270_000, 4))  # a thread sets runs of its sum aside
    order = pygpu.to_gpu(np.array([3, -1, 0, 7]))

    def scatter():
        target = odd.copy()
        target[1] = odd[2] * 2
        spread = x.copy()
        spread[order] = x[:4] + 1
        return target, spread

    def many_nodes():
        y = x
        for step in range(700):
            y = -y * (1 + step % 3) if step % 7 else abs(y) / 3
        return y

    assert_same_bits(
        {
            "complex doubles": lambda: (z.sum(0), (z * z).sum(1), z.prod(0), z.argmax(1)),
            "halves": lambda: (h.sum(1), h.max(0), pygpu.nextafter(h, h * 2)),
            "deviations": lambda: (z.real.var(0), z.imag.var()),
            "a long sum": lambda: long.sum(0),
            "misaligned": lambda: odd * odd[0],
            "any byte is true": lambda: (truths.copy(), truths + x[:4]),
            "gather and positions": lambda: x[order] * pygpu.arange(4, 8),
            "scatter": scatter,
            "draws": lambda: pygpu.random.default_rng(1).normal(size=(7, 1)) - x,
            "special": lambda: special.erf(x),
            "a script too long to be inline": lambda: sum(
                pygpu.pad(z.real[k:, k:], (k, 0), "edge") for k in range(8)
            ),
            "many nodes": many_nodes,
        }
    )


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_ufunc(dtype):
    a, b = (pygpu.to_gpu(sample(500, dtype, seed)) for seed in range(2))
    ufuncs = {f for f in [*vars(pygpu).values(), *vars(special).values()] if type(f) is pygpu.ufunc}
    programs = {}
    for ufunc in sorted(ufuncs, key=repr):
        program = bound_to(ufunc, *[a, b % 5 if dtype.kind in "iu" else b][: ufunc.nin])
        try:
            program()
        except TypeError:
            continue
        # A NaN's payload is not promised.
        programs[ufunc] = bound_to(lambda f: tuple(map(without_nan, as_tuple(f()))), program)
    assert_same_bits(programs)


def as_tuple(results):
    return results if type(results) is tuple else (results,)


def without_nan(a):
    return pygpu.where(a == a, a, a.dtype.type(7))


def test_a_bad_index_is_reported():
    a, bad = pygpu.to_gpu(np.arange(5.0)), pygpu.to_gpu(np.array([1, 5]))
    teach_general_kernel(lambda: a[bad - 1].get())
    with counting() as growth, pytest.raises(IndexError, match="index 5 is out of bounds"):
        a[bad - 0].get()
    assert growth.general_launches == 1


NEW_EXPRESSIONS = """
import json
x = pygpu.to_gpu(np.arange(SIZE) % 3)
def run(pattern):
    with pygpu.profile() as profile:
        y = x
        for bit in range(6):
            y = y + 2**bit if pattern >> bit & 1 else y * 1
        assert y.get()[0] == pattern
    return profile.kernels[0].ran_on
"""


def test_tapes_stop_waiting_and_get_kernels_once_they_are_worth_it(tmp_path):
    settings = {"PYGPU_GENERAL_KERNEL": "1", "PYGPU_CACHE_DIR": str(tmp_path)}

    def ways(size, program):
        return json.loads(output_of(NEW_EXPRESSIONS.replace("SIZE", size) + program, **settings))

    first = ways("9", "print(json.dumps([run(k) for k in range(3)])); pygpu.finish_compiling()")
    assert all(way.startswith("own kernel") for way in first)
    # The first process has left a general kernel on disk.
    once, compiles, recurring, afterwards = ways(
        "9",
        "once = [run(k) for k in range(3, 64)]; compiles = pygpu.stats()['compiles']\n"
        "recurring = [run(5) for _ in range(7)] + [pygpu.stats()['compiles']]\n"
        "while run(5) != 'own kernel': pass\n"
        "print(json.dumps([once, compiles, recurring, run(0)]))",
    )
    assert (set(once), compiles) == ({"general kernel"}, 0)
    assert recurring == ["general kernel"] * 7 + [1]
    assert afterwards == "general kernel"  # it is looked for on disk when it comes again
    large = ways(
        "70000",
        "first = run(9); compiles = pygpu.stats()['compiles']; pygpu.finish_compiling()\n"
        "steady = pygpu.benchmark(lambda: x[:9] * 2 + 1 + 1, repeat=1, number=3)\n"
        "print(json.dumps([first, compiles, run(9), pygpu.stats()['general_launches']]))",
    )
    assert large == ["general kernel", 1, "own kernel", 2]
