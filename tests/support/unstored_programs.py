"""Random programs about values that have no memory, and about writes to interiors and borders.

They add to random_programs.py: all-pairs values that stay named while their inputs change, chains
of reductions, windows, pads, steps on a grid, flushes, and fetches that find no memory. Each runs
with a tiny `large_bytes`, so that small arrays are promised, shelved and computed in pieces. Run
this file for a long series.
"""

import contextlib

import numpy as np
import random_programs
from common import sample

import pygpu
from pygpu import _core

PAD_MODES = ["constant", "edge", "wrap", "reflect", "symmetric"]


class Program(random_programs.Program):
    SIDE = 16

    def __init__(self, xp, seed, scale=1, float_sums=False):
        super().__init__(xp, seed, scale, float_sums)
        self.vectors = [xp.array(sample(self.side, a.dtype, seed)) for a in self.bases[:2]]
        self.named = []  # of the grid's shape, or with a third axis
        if xp is not np:
            _core.configure(large_bytes=[1, 4, 16, 128][seed % 4] * scale)

    def vector(self):
        return self.random.choice(self.vectors if self.chance(0.8) else self.bases[0][:2])

    def pairs(self):
        """A value of the grid's shape that is far larger than its inputs."""
        earlier = [a for a in self.named if a.ndim == 2]
        if earlier and self.chance(0.6):
            value = self.random.choice(earlier)
            return self.random.choice([value] * 5 + [value.T, value[::-1], value.real])
        return self.arithmetic(self.vector()[:, None], self.vector())

    def triples(self):
        earlier = [a for a in self.named if a.ndim == 3]
        if earlier and self.chance(0.5):
            return self.random.choice(earlier)
        return self.arithmetic(self.pairs()[..., None], self.vector()[: self.random.choice([3, 9])])

    def along(self, array, axis, keepdims=False):
        if array.dtype.kind in "iu" or self.float_sums:
            return array.sum(axis, array.dtype, keepdims=keepdims)
        return self.random.choice([array.real.max, array.real.min])(axis, keepdims=keepdims)

    def padded(self, value):
        widths = [(self.random.randint(0, 2), self.random.randint(0, 2)) for _ in range(2)]
        return self.xp.pad(value, widths, self.random.choice(PAD_MODES))

    def grid_value(self, depth=2):
        if depth == 0:
            return self.pairs() if self.chance(0.7) else self.random.choice(self.bases)
        value, kind = self.grid_value(depth - 1), self.random.randrange(9)
        if kind == 0:
            return self.arithmetic(value, self.along(value, self.random.randrange(2), True))
        if kind == 1:
            return self.along(self.triples(), 2)
        if kind == 2:
            triples = self.triples()
            return self.along(self.arithmetic(triples, self.along(triples, 2, True)), 2)
        if kind == 3:
            shifts = [self.random.randint(-3, 3) for _ in range(2)]
            return self.xp.roll(value, shifts, (0, 1))
        if kind == 4:
            return self.part(self.padded(value), value.shape)
        if kind == 5:
            wide = self.xp.pad(value, ((0, 0), (1, 1)), self.random.choice(PAD_MODES))
            return self.along(self.xp.lib.stride_tricks.sliding_window_view(wide, 3, 1), 2)
        if kind == 6:
            return self.arithmetic(value, self.random.randint(1, 3))
        return self.arithmetic(value, self.grid_value(depth - 1))

    def write_interior(self, grid):
        key = tuple(slice(self.random.randint(0, 1), -1) for _ in range(2))
        target, source = grid[key], grid if self.chance(0.6) else self.grid_value(1)
        value = self.arithmetic(self.part(source, target.shape), self.part(source, target.shape))
        if self.chance(0.5):
            self.arithmetic(target, self.storable(value, target), in_place=True)
        else:
            target[...] = self.storable(value, target)

    def write_border(self, grid):
        lines = grid.T if self.chance(0.5) else grid
        lines = lines[:, 1:-1] if self.chance(0.2) else lines
        edge, inner = self.random.choice([(0, 1), (-1, -2), (0, -2), (-1, 1)])
        kind = self.random.randrange(4)
        if kind == 0:
            lines[edge] = self.random.randint(0, 3)
        elif kind == 1:
            lines[edge] = self.storable(self.arithmetic(lines[inner], 1), lines)
        elif kind == 2:  # NumPy does not promise what a row gives in a column that it crosses
            lines[edge] = self.storable(self.vector()[: lines.shape[1]], lines).copy()
        else:
            lines[edge] = lines[inner]

    def step_on_grid(self):
        grid = self.random.choice(self.bases + [a for a in self.named if a.ndim == 2])
        if self.chance(0.3):
            grid = self.xp.zeros_like(grid) if self.chance(0.5) else grid.copy()
            self.named.append(grid)
        for _ in range(self.random.randint(1, 4)):
            (self.write_interior if self.chance(0.4) else self.write_border)(grid)

    def update(self, target, value):
        value = self.storable(value, target)
        if self.chance(0.3):
            target[...] = value
        elif self.chance(0.7):
            self.arithmetic(target, value, in_place=True)
        else:
            target[2:5] = value[2:5]

    def write_part_of_new(self, value):
        if self.chance(0.3):
            value, whole = self.xp.empty_like(value), value
            value[:7], value[7:] = whole[:7], whole[7:]
        self.named.append(value)
        key = self.random.choice([np.s_[3:5], np.s_[:, 4], np.s_[::-1, 1:], np.s_[0, ::2]])
        value[key] = self.storable(self.grid_value(0)[key], value).copy()

    def move_with_forces(self):
        """One kernel changes a vector, and spares a value that is made from it."""
        vector = self.random.choice(self.vectors)
        self.named.append(self.arithmetic(vector[:, None], self.vector()))
        change = self.storable(self.along(self.named[-1], 1), vector)
        self.arithmetic(vector, change, in_place=True)
        if self.chance(0.5):
            self.fetch_without_memory(vector)

    def update_with_pieces(self, target):
        """Memory may run out after the first pieces."""
        sums = self.along(self.arithmetic(self.pairs()[..., None], self.vector()[:9]), 2)
        self.arithmetic(target, self.storable(sums.T, target), in_place=True)
        del sums
        self.fetch_without_memory(target)

    def fetch_without_memory(self, value):
        """Whether it fails or not, it changes nothing."""
        grants, refusals = self.random.randrange(3), self.random.choice([1, 2, 1000])
        flushes = self.chance(0.3)
        if self.xp is not np:
            _core.refuse_allocations(grants, refusals)
            with contextlib.suppress(MemoryError):
                pygpu.flush() if flushes else value.get()
            _core.refuse_allocations(0, 0)

    def step(self, shape):
        kind = self.random.randrange(20)
        if kind < 3:
            self.named.append(self.grid_value(self.random.randint(0, 2)).copy("K"))
        elif kind == 3:
            self.named.append(self.triples())
        elif kind == 4 and self.named:
            del self.named[self.random.randrange(len(self.named))]
        elif kind in (5, 6):
            self.seen.append(
                np.array(self.along(self.grid_value(), self.random.choice([0, 1, None])))
            )
        elif kind == 7:
            self.update(self.vector(), self.along(self.grid_value(), self.random.randrange(2)))
        elif kind == 8:
            self.update(self.random.choice([self.pairs().real, *self.bases]), self.grid_value(1))
        elif kind in (9, 10):
            self.step_on_grid()
        elif kind == 11 and self.named:
            self.fetch_without_memory(self.random.choice(self.named))
        elif kind == 12:
            self.seen.append(np.array(self.part(self.grid_value(1), (2, 3))))
        elif kind == 13 and self.chance(0.5):
            self.share(self.random.choice(self.vectors))
        elif kind == 14:
            self.upload(self.random.choice(self.vectors + self.bases[:1]))
        elif kind == 15:
            self.write_part_of_new(self.arithmetic(self.vector()[:, None], self.vector()))
        elif kind == 16:
            self.move_with_forces()
        elif kind == 17:
            self.update_with_pieces(self.random.choice(self.bases))
        else:
            super().step(shape)

    def share(self, vector):
        """Its address escapes, or a kernel sees it, or all work is flushed."""
        kind = self.random.randrange(3)
        if self.xp is not np and kind == 0:
            assert vector.ptr
        elif self.xp is not np and kind == 1:
            random_programs.reader(vector.dtype)(vector)
        elif self.xp is not np:
            pygpu.flush()

    def run(self, *hook):
        return super().run(*hook) + [np.array(array) for array in self.vectors + self.named]


if __name__ == "__main__":
    random_programs.main(Program, __doc__)
