"""Lone transforms of 256 MiB or one image, over a sweep of lengths, in both precisions."""

import math

import numpy as np
from rows import Row

LENGTHS = (16, 48, 100, 128, 243, 512, 1000, 2401, 3000, 4096, 8192)
SWEEPS = {"columns": (*LENGTHS, 6000, 65536), "images": (32, 64, 1024, 6000, 8192)}
BYTES = 1 << 28


def noise(lib, shape, dtype: str):
    """Made on the device, since the host would take longer than all the timings."""
    size = math.prod(shape)
    parts = np.random.default_rng(0).random((2, math.isqrt(size) + 1)) - 0.5
    factors = lib.put((parts[0] + 1j * parts[1] if dtype in "FD" else parts[0]).astype(dtype))
    return lib.xp.copy((factors[:, None] * factors).reshape(-1)[:size].reshape(shape))


def row(function: str, shape, dtype: str, n, axes) -> Row:
    def build(lib):
        data = noise(lib, shape, dtype)
        data = lib.xp.fft.rfft(data) if function == "irfft" else data
        return lambda: getattr(lib.xp.fft, function)(data, n, axes)

    return Row(build)


def rows_in(precision: str, real: str) -> dict[str, Row]:
    complex_, size = real.upper(), BYTES // np.dtype(real.upper()).itemsize
    kinds = {
        "rows": lambda n: row("fft", (size // n, n), complex_, n, 1),
        "columns": lambda n: row("fft", (n, size // n // 16 * 16), complex_, n, 0),
        "real": lambda n: row("rfft", (2 * size // n, n), real, n, 1),
        "to_real": lambda n: row("irfft", (2 * size // n, n), real, n, 1),
        "images": lambda n: row("fftn", (size // n**2 or 1, n, n), complex_, None, (1, 2)),
    }
    return {
        f"{kind}_{precision}/{n}": make(n)
        for kind, make in kinds.items()
        for n in SWEEPS.get(kind, LENGTHS)
    }


ROWS = rows_in("single", "f") | rows_in("double", "d")
