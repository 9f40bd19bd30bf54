"""Loop bodies over elements, rows and columns, which mostly reach the tapes by the shortcut."""

import random

import numpy as np
import pytest
from common import assert_same, counting, sample

import pygpu
from pygpu import _core

SIDE = 12
WHOLE_STEPS = ["a = b + a", "v = v * 3 + e", "b[1:-1, 1:-1] = a[2:, 1:-1] + b[:-2, 1:-1]"]


class Writer(random.Random):
    """Statements on the matrices a and b, the vector v, and the saved elements e and f."""

    def index(self):
        return self.choice([0, 1, 2, -1, self.randrange(SIDE)])

    def element(self):
        return self.choice([f"{m}[{self.index()}, {self.index()}]" for m in "ab"] + ["v[1]"])

    def view(self, length):
        step = self.choice([1, 1, 2]) if 2 * length <= SIDE else 1
        start = self.randrange(SIDE - step * length + 1)
        part, m, i = f"{start}:{start + step * length}:{step}", self.choice("ab"), self.index()
        return self.choice([f"{m}[{i}, {part}]", f"{m}[{part}, {i}]", f"v[{part}]"])

    def number(self, depth=2):
        if not depth or self.random() < 0.5:
            return self.choice([self.element(), self.element(), "e", "f"])
        x, y = self.number(depth - 1), self.number(depth - 1)
        u, w = self.vector(3, depth - 1), self.vector(3, depth - 1)
        return self.choice([f"({x} + {y})", f"({x} * {y})", f"{u}.sum()", f"({u} @ {w})"])

    def vector(self, length, depth=2):
        if not depth or self.random() < 0.4:
            return self.view(length)
        x = self.number(depth - 1)
        u, w = self.vector(length, depth - 1), self.vector(length, depth - 1)
        listed = f"xp.array([{x}] + [2] * {length - 1})"
        return self.choice([f"({u} - {w})", f"({x} * {u})", f"xp.where({u} > 0, {x}, {w})", listed])

    def statement(self):
        length, sign = self.choice([3, SIDE - 2, SIDE]), self.choice(["=", "=", "+=", "*="])
        choices = [
            f"{self.choice('ef')} = {self.number()}",
            f"{self.element()} {sign} {self.choice([self.number(), 3])}",
            f"{self.view(length)} {sign} {self.vector(length)} + 0",
            f"{self.view(length)} {sign} {self.choice([self.number(), 5])}",
            self.choice(WHOLE_STEPS),
        ]
        return self.choices(choices, [2, 4, 3, 1, 1])[0]


def results(xp, program):
    shapes = {"a": (SIDE, SIDE), "b": (SIDE, SIDE), "v": SIDE}
    generator = np.random.default_rng(0)
    names = {name: xp.asarray(generator.integers(-9, 9, shape)) for name, shape in shapes.items()}
    exec(f"e, f = v[0], v[1]\n{program}", {"xp": xp}, names)
    return [names[name].tolist() for name in "abvef"]


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    "seeds", [range(15), pytest.param(range(15, 150), marks=pytest.mark.thorough)]
)
def test_random_statements_give_numpys_values(seeds):
    _core.configure(kernels="general")  # which spares many tapes their compile
    for seed in seeds:
        writer = Writer(seed)
        program = "\n".join(writer.statement() for _ in range(40))
        assert results(pygpu, program) == results(np, program), program


def test_short_slices_share_a_kernel_however_they_are_aligned():
    host = sample(40, "i4")
    a = pygpu.asarray(host)
    assert_same(a[:6] @ a[8:14], host[:6] @ host[8:14])
    with counting() as growth:
        for i in range(1, 5):
            assert_same(a[i : i + 6] @ a[8:14], host[i : i + 6] @ host[8:14])
    assert growth.compiles + growth.disk_hits == 0
