"""Random array programs that NumPy and pygpu must carry out to the same bits.

They mix overlapping views, in-place updates, reductions, indexed access, iteration, records, saved
elements, threads, user kernels on streams or with kept pointers, exports, failing calls and dropped
temporaries. They use only operations that IEEE 754 or integer arithmetic defines exactly. Run this
file for a long series.
"""

import argparse
import functools
import operator
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import sample, teach_general_kernel
from numpy.testing import assert_allclose, assert_array_equal

import pygpu
from pygpu import _core, driver
from pygpu.elementwise import ElementwiseKernel, VectorArg

SHAPES = [(6, 6), (6, 6), (4, 4), (5, 6), (3, 3), (2, 6)]
DTYPE_PAIRS = [
    ("i4", "i4"), ("f4", "f4"), ("i4", "i8"), ("f4", "f8"), ("u1", "i2"), ("f2", "i1"),
    ("c8", "f4"), ("u8", "u4"), ("c16", "f8"), ("u2", "f4"), ("?", "u1"),
]  # fmt: skip
MODES = {
    "fused": {},
    "unfused": {"fusion": False},
    "general": {"kernels": "general"},
    "either": {"kernels": "either"},  # the default, in which compiles end when they will
    "switching": {"switches": True},
}
TAUGHT_TOGETHER = 11
COPY_BYTES = ElementwiseKernel("unsigned char *to, unsigned char *from", "to[i] = from[i]")
KEEP_POINTER = ElementwiseKernel("long *table, unsigned char *row", "table[0] = (long)row")
SWAP_THROUGH_POINTER = ElementwiseKernel(
    "unsigned char *bytes, const long *table",
    "auto *row = (unsigned char *)table[0], old = row[i]; row[i] = bytes[i]; bytes[i] = old",
)


@functools.cache
def reader(dtype):
    return ElementwiseKernel([VectorArg(dtype, "x")], "(void)*x")


class Program:
    """The same seed makes the same choices, whichever module carries them out.

    With `float_sums` it also adds floats up, in an order that is each library's own.
    """

    SIDE = 6
    DTYPES = DTYPE_PAIRS
    IS_EXACT = True  # whether NumPy must give the same bits

    def __init__(self, xp, seed, scale=1, float_sums=False):
        self.xp, self.float_sums, self.scale, self.side = xp, float_sums, scale, self.SIDE * scale
        self.random = random.Random(seed)
        dtypes = self.DTYPES[seed % len(self.DTYPES)]
        self.bases = [xp.array(sample((self.side,) * 2, dtypes[i % 2], seed + i)) for i in range(3)]
        self.kept, self.seen = [], []
        self.pointed_to = self.table = None

    def chance(self, probability):
        return self.random.random() < probability

    def window(self, shape):
        array = self.random.choice(self.bases)
        if array.dtype.kind == "c" and self.chance(0.4):
            array = self.random.choice([array.real, array.imag])
        array = array.T if self.chance(0.2) else array
        if self.chance(0.1):
            start = self.random.randint(0, self.side**2 - shape[0] * shape[1])
            return self.bases[0].reshape(-1)[start : start + shape[0] * shape[1]].reshape(shape)
        return self.part(array, shape)

    def part(self, array, shape):
        starts = [
            self.random.randint(0, own - n) for own, n in zip(array.shape, shape, strict=True)
        ]
        window = array[tuple(slice(s, s + n) for s, n in zip(starts, shape, strict=True))]
        return window[::-1] if self.chance(0.15) else window

    def leaf(self, shape):
        """Part of some live array, of this shape or one that broadcasts to it."""
        fitting = [a for a in self.kept if a.shape in (shape, (shape[0], 1), shape[1:], ())]
        if fitting and self.chance(0.5):
            return self.random.choice(fitting)
        return self.window(self.random.choice([shape] * 4 + [(1, shape[1]), (shape[0], 1)]))

    def arithmetic(self, left, right, in_place=False):
        names = ["add", "sub", "mul"]
        kind = np.result_type(left.dtype, getattr(right, "dtype", right)).kind
        if kind in "bc":  # NumPy contracts complex products on some processors
            names.remove("sub" if kind == "b" else "mul")
        return getattr(operator, "i" * in_place + self.random.choice(names))(left, right)

    def reduction(self, array, keepdims):
        axis = self.random.choice([None, *range(array.ndim)])
        if array.dtype.kind in "iu" or self.float_sums:
            return array.sum(axis, array.dtype, keepdims=keepdims)
        return self.random.choice([array.real.max, array.real.min])(axis, keepdims=keepdims)

    def permutation(self, length):
        return self.xp.array(self.random.sample(range(length), length))

    def rearranged(self, shape, depth):
        """Another view of a value that is still pending."""

        def pending(*own):
            return self.arithmetic(self.window(own), self.expression(own, depth - 1))

        rows, columns, kind = *shape, self.random.randrange(5)
        if kind == 0:
            return pending(columns, rows).T
        if kind == 1:
            return pending(columns, rows).reshape(shape)
        if kind == 2 and 2 * max(shape) <= self.side:
            return pending(2 * rows, 2 * columns)[::-2, 1::2]
        whole = pending(self.side, self.side)
        if kind == 3:
            return whole.reshape(-1)[-rows * columns :].reshape(shape)
        return self.part(whole, shape)

    def expression(self, shape, depth):
        if depth == 0:
            return self.leaf(shape)
        if self.chance(0.15):
            return self.rearranged(shape, depth)
        xp, left, kind = self.xp, self.expression(shape, depth - 1), self.random.randrange(10)
        if kind == 0:
            return self.arithmetic(left, self.random.randint(1, 3))
        if kind == 1:
            return xp.where(left.real > self.leaf(shape).real, left, self.leaf(shape))
        if kind == 2 and left.ndim == 2:
            return self.arithmetic(left, self.reduction(left, keepdims=True))
        if kind == 3 and left.ndim:
            return xp.roll(left, self.random.randint(-7, 7), self.random.randrange(left.ndim))
        if kind == 4 and left.ndim:
            return left[self.permutation(len(left))]
        if kind == 5 and left.ndim == 2:
            return self.arithmetic(
                self.leaf(shape), self.reduction(self.reduction(left, True), False).reshape(-1)[:1]
            )
        return self.arithmetic(left, self.expression(shape, depth - 1))

    def storable(self, value, target):
        """The value in the target's dtype, by casts that every platform defines alike."""
        value = value[...] if target.dtype.kind == "c" else value.real[...]
        if value.dtype.kind in "fc" and target.dtype.kind in "biu":
            value = (value > 0)[...]
        return value.astype(target.dtype, copy=False)

    def copy_row_by_kernel(self, value):
        row = self.random.choice(self.bases)[self.random.randrange(self.side)]
        source, on_stream = self.storable(value, row).flatten()[: self.side], self.chance(0.5)
        to, source = row[: len(source)].view("u1"), source.view("u1")
        if self.xp is np:
            to[...] = source
        else:
            COPY_BYTES(to, source, stream=driver.Stream() if on_stream else None)

    def use_kept_pointer(self, value):
        """One kernel keeps a row's address, and later ones swap its contents for others."""
        if self.pointed_to is None:
            self.pointed_to = self.random.choice(self.bases)[self.random.randrange(self.side)]
            self.table = self.xp.zeros(1, "i8")
            if self.xp is not np:
                KEEP_POINTER(self.table, self.pointed_to.view("u1"))
            return
        swapped = self.storable(value, self.pointed_to).flatten()[: self.side]
        row, on_stream = self.pointed_to[: len(swapped)], self.chance(0.3)
        if self.xp is np:
            row[...], swapped = swapped, row.copy()
        else:
            stream = driver.Stream() if on_stream else None
            SWAP_THROUGH_POINTER(swapped.view("u1"), self.table, stream=stream)
        self.seen.append(np.array(swapped))

    def iterate(self, target):
        """The loop's body changes elements that are yet to come."""
        row = target[0, :5] if self.chance(0.5) else target[:5, 0]
        for i, number in enumerate(row):
            self.seen.append(np.array(number))
            if self.chance(0.4):
                ahead = row[i + 1 :]
                self.arithmetic(ahead, self.storable(self.window((1, 1))[0], row), in_place=True)

    def use_records(self):
        base = self.random.choice(self.bases)
        records = base.view([("first", base.dtype), ("second", base.dtype)])[self.chance(0.5) + 1]
        if self.chance(0.5):
            records[0]["first"], records[-1][1] = records[-1]["second"], records[0]["first"]
            return
        for record in records[:3]:
            self.kept.append(record["first"])
            record["first"] = record["second"]

    def save_element(self, target):
        element = target[self.random.randrange(len(target)), -1]
        self.kept.append(element)
        if self.chance(0.5):
            target[...] = 1
        if self.chance(0.5) and self.xp is not np:
            # It cannot be told that this writes nothing.
            reader(element.dtype)(element)

    def use_threads(self, value, target):
        """Each thread writes a row, one of them also errs, and another reads the value."""

        def write(row, errs):
            target.flat[row * target.shape[1]] = 1
            target[row][target[row].real.copy() > 1] = 0
            if errs:
                with pytest.raises(IndexError):
                    np.asarray(target[row][self.xp.array([0, self.side])])

        with ThreadPoolExecutor(2) as pool:
            self.seen.append(pool.submit(np.array, value).result())
            list(pool.map(write, [0, 1], [self.chance(0.5), False]))

    def step(self, shape):
        value = self.expression(shape, self.random.randint(0, 2))
        target, kind = self.window(shape), self.random.randrange(23)
        if kind < 2:
            target[...] = self.storable(value, target)
        elif kind < 4:
            self.arithmetic(target, self.storable(value, target), in_place=True)
        elif kind == 4:
            self.kept.append(self.reduction(value, self.chance(0.5)) + 2)
        elif kind == 5 and self.kept:
            del self.kept[self.random.randrange(len(self.kept))]
        elif kind == 6:
            self.seen.append(np.array(value) if self.chance(0.5) else np.asarray(value).copy())
        elif kind == 7:
            target[0, 0], target[-1, -1] = target[-1, -1], target[0, 0]
        elif kind == 8:  # NumPy does not promise what overlapping values give here
            values = self.storable(value, target)
            target[self.permutation(shape[0])] = values.copy() if self.xp is np else values
        elif kind == 9:
            with pytest.raises(ValueError):
                target += self.xp.ones(self.side + 1, target.dtype)
        elif kind == 10 and self.chance(0.2):
            getattr(target, "ptr", None)
        elif kind == 11 and self.chance(0.3):
            base = self.random.choice(self.bases)
            # NumPy 2.0's import is read-only.
            self.bases.append(base.view() if self.xp is np else pygpu.from_dlpack(base))
        elif kind == 12:
            self.copy_row_by_kernel(value)
        elif kind == 13:
            target[self.window(shape).real.copy() > 0] = 1
        elif kind == 14 and self.chance(0.3):
            self.seen.append(np.array(target[self.window(shape).real > 0]))
        elif kind == 15:
            self.iterate(target)
        elif kind == 16:
            self.use_records()
        elif kind == 17:
            self.save_element(target)
        elif kind == 18:
            self.use_threads(value, target)
        elif kind in (19, 20):
            self.use_kept_pointer(value)
        else:
            self.kept.append(value)
            if kind == 21:
                self.upload(self.random.choice(self.bases))

    def upload(self, target):
        """A write that is not on a tape."""
        host = sample(target.shape, target.dtype, self.random.randrange(9))
        if self.xp is np:
            target[...] = host
        else:
            target.set(host)

    def run(self, between_steps=lambda: None):
        shapes = [(m * self.scale, n * self.scale) for m, n in self.random.sample(SHAPES, 2)]
        with np.errstate(all="ignore"):
            for _ in range(14):
                self.step(self.random.choice(shapes))
                between_steps()
        return self.seen + [np.array(array) for array in self.bases + self.kept]


def assert_same_results(actual, expected, seed):
    for got, wanted in zip(actual, expected, strict=True):
        assert_array_equal(got, wanted, strict=True, err_msg=f"program {seed}")


def assert_close_results(actual, expected, seed):
    """To a thousand roundings of the largest value, as an array may be what a difference left."""
    largest = max(abs(wanted).max() for wanted in expected)
    tolerance = 1000 * max(np.finfo(wanted.dtype).eps for wanted in expected) * largest
    for got, wanted in zip(actual, expected, strict=True):
        assert_allclose(got, wanted, 0, tolerance, strict=True, err_msg=f"program {seed}")


def results(kind, seed, scale=1, float_sums=False, switches=False, **settings):
    choices = random.Random(seed)

    def switch():
        if switches:
            _core.configure(kernels=choices.choice(["own", "general", "either"]))

    _core.configure(**{"fusion": True, "kernels": "own"} | settings)
    return kind(pygpu, seed, scale, float_sums).run(switch)


def teach(*programs):
    """Each program is the arguments of results(). The general kernel is compiled once for all."""
    teach_general_kernel(lambda: [results(*each, kernels="general") for each in programs])


def check(seed, modes, scale=1, float_sums=False, kind=Program):
    """Every mode gives the same bits. So does NumPy, unless floats are summed."""
    first, *others = (results(kind, seed, scale, float_sums, **MODES[mode]) for mode in modes)
    if not float_sums:
        compare = assert_same_results if kind.IS_EXACT else assert_close_results
        compare(first, kind(np, seed, scale).run(), seed)
    for other in others:
        assert_same_results(other, first, seed)
        for got, wanted in zip(other, first, strict=True):
            number = wanted == wanted  # a NaN's payload is not promised; a zero's sign is
            assert got[number].tobytes() == wanted[number].tobytes(), f"program {seed}"


def main(kind, description):
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("end", type=int, help="the seed after the last")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=["fused"])
    parser.add_argument("--scale", type=int, default=1, help="multiplies the length of each axis")
    parser.add_argument("--float-sums", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first, options.end)
    for seed in seeds:
        if {"general", "switching"} & {*options.modes} and seed in seeds[::TAUGHT_TOGETHER]:
            group = range(seed, min(seed + TAUGHT_TOGETHER, options.end))
            teach(*((kind, each, options.scale, options.float_sums) for each in group))
        check(seed, options.modes, options.scale, options.float_sums, kind)
    print(options.end - options.first, "programs agree;", pygpu.stats())


if __name__ == "__main__":
    main(Program, __doc__)
