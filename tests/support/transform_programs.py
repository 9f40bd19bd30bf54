"""Random programs in which Fourier transforms meet the tape's other work.

They add to unstored_programs.py: transforms of every kind along either axis, spectra that stay
named and change in place, shifts, padding and crops. NumPy's transforms round differently, so they
use only operations that are continuous, and its values are matched to a tolerance. Run this file
for a long series.
"""

import numpy as np
import random_programs
import scipy.fft
import unstored_programs

from pygpu import _core, fft


class Program(unstored_programs.Program):
    DTYPES = (("c16", "f8"), ("c8", "f4"), ("f8", "f8"))
    IS_EXACT = False

    def __init__(self, xp, seed, scale=1, float_sums=False):
        self.SIDE = [16, 16, 24, 21, 16][seed % 5]
        super().__init__(xp, seed, scale, float_sums)
        self.halves = []  # spectra of real grids, each with its axes
        if xp is not np:  # with less than a plane needs, each axis has kernels of its own
            _core.configure(shared_bytes=[3000 * scale, 48 << 10][seed % 7 % 2])

    def axes(self):
        return self.random.choice([(0,), (1,), (1,), (0, 1), (0, 1), (1, 0)])

    def transformed(self, value, **options):
        function = self.random.choice([self.xp.fft.fftn, self.xp.fft.ifftn])
        return function(value, axes=self.axes(), norm="ortho", **options)

    def half_spectrum(self, depth):
        if self.halves and self.chance(0.3):
            return self.random.choice(self.halves)
        axes = self.axes()
        spectrum = self.xp.fft.rfftn(self.grid_value(depth).real, axes=axes, norm="ortho")
        if self.chance(0.5):
            factor = self.part(self.grid_value(self.chance(0.3)), spectrum.shape)
            spectrum = self.arithmetic(spectrum, factor)
        if self.chance(0.2):
            self.halves.append((spectrum, axes))
        return spectrum, axes

    def arithmetic(self, left, right, in_place=False):
        if self.chance(0.2) and not in_place:
            return left * right / (abs(right) + 1)
        return super().arithmetic(left, right, in_place)

    def grid_value(self, depth=2):
        if depth == 0 or self.chance(0.15):
            return super().grid_value(depth)
        xp, kind = self.xp, self.random.randrange(9)
        if kind < 2:
            spectrum, axes = self.half_spectrum(depth - 1)
            return xp.fft.irfftn(spectrum, [self.side] * len(axes), axes, "ortho")
        value = self.grid_value(depth - 1)
        if self.chance(0.2):
            self.named.append(value)
        if kind == 2:
            value, axes = self.transformed(value) if self.chance(0.5) else value, self.axes()
            if self.chance(0.3):
                return xp.roll(value, self.random.randint(-3, 3), axes)
            return self.random.choice([xp.fft.fftshift, xp.fft.ifftshift])(value, axes)
        if kind == 3:
            padded = xp.fft.fft2(
                value, (self.side + self.side // 3 * self.chance(0.5), 2 * self.side)
            )
            return self.part(padded, value.shape).copy() / self.side
        if kind == 4:
            return self.arithmetic(self.transformed(value), value)
        if kind == 5:
            return self.arithmetic(value, self.grid_value(depth - 1))
        return self.transformed(value)

    def transform_in_place(self):
        grids = [a for a in self.bases + self.named if a.ndim == 2 and a.dtype.kind == "c"]
        target = self.random.choice(grids) if grids else self.bases[0] * 1j
        source = self.random.choice([target, target, target.T, target[::-1], target.real])
        if self.xp is np:  # which does not promise what an overlap gives
            target[...] = self.transformed(source)
        else:
            self.transformed(source, out=target)

    def overwrite_between_transforms(self):
        """The old contents are wanted only after a transform of the new ones."""
        grid = self.random.choice(self.bases)
        old = self.arithmetic(grid, 1)
        self.update(grid, self.grid_value(0))
        self.named.append(self.arithmetic(self.xp.fft.fft(grid, norm="ortho"), old))

    def change_half_spectrum(self):
        spectrum, axes = self.half_spectrum(1)
        self.halves.append((spectrum, axes))
        kind = self.random.randrange(4)
        if kind == 3:  # a value that a flush need not store
            self.halves.append((spectrum + 1, axes))
            self.named.append(self.transformed(self.bases[0]))
        elif kind == 0:
            self.arithmetic(
                spectrum,
                self.storable(self.part(self.grid_value(0), spectrum.shape), spectrum),
                True,
            )
        elif kind == 1:
            spectrum[self.random.choice([0, np.s_[:, -1], np.s_[1:, 1:]])] = 0
        else:
            self.named.append(self.grid_value(0).astype(spectrum.dtype))
            self.part(self.named[-1], spectrum.shape)[...] = spectrum

    def step(self, shape):
        kind = self.random.randrange(16)
        if kind < 3:
            self.named.append(self.grid_value(self.random.randint(1, 3)))
        elif kind < 5:
            del self.named[: self.random.randrange(4)], self.halves[: self.random.randrange(2)]
        elif kind == 5:
            self.seen.append(np.array(self.along(self.grid_value(), self.random.choice([0, None]))))
        elif kind < 8:
            self.update(self.random.choice(self.bases), self.grid_value())
        elif kind == 8:
            self.transform_in_place()
        elif kind == 9:
            self.overwrite_between_transforms()
        elif kind == 10:
            self.change_half_spectrum()
        elif kind == 11:
            self.fetch_without_memory(self.grid_value())
        elif kind == 12:
            self.upload(self.random.choice(self.bases + self.vectors))
        elif kind == 13:
            self.step_on_grid()
        elif kind == 14:
            self.share(self.random.choice(self.vectors + self.bases[:1]))
        else:
            target = self.random.choice(self.bases)
            target[self.permutation(self.side)] = self.storable(self.grid_value(), target).copy()

    def run(self, *hook):
        return super().run(*hook) + [np.array(spectrum) for spectrum, _ in self.halves]


class CosineProgram(Program):
    """Half of its values pass through a cosine or sine transform, which is a node of its own."""

    DTYPES = (("f8", "f8"), ("f4", "f4"), ("c16", "f8"))

    def grid_value(self, depth=2):
        if depth == 0 or self.chance(0.5):
            return super().grid_value(depth)
        name = self.random.choice(["dctn", "idctn", "dstn", "idstn"])
        function = getattr(scipy.fft if self.xp is np else fft, name)
        value = function(self.grid_value(depth - 1), axes=self.axes(), norm="ortho")
        return self.xp.fft.fftshift(value, self.axes()) if self.chance(0.2) else value


if __name__ == "__main__":
    random_programs.main(Program, __doc__)
