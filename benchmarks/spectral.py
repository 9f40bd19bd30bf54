"""Loops in which FFTs alternate with arithmetic. A figure is the time of one step."""

from rows import Row, uniform

STEPS = 10


def projection(xp, rank, psi, transfer, other):
    """Propagate a wave, then restore its amplitude."""
    axes, amplitude, transfer = tuple(range(-rank, 0)), abs(other), transfer / abs(transfer)

    def run():
        wave = psi
        for _ in range(STEPS):
            wave = xp.fft.ifftn(xp.fft.fftn(wave, None, axes) * transfer, None, axes)
            wave = amplitude * wave / (abs(wave) + 0.1)
        return wave

    return run


def deconvolution(xp, rank, image, transfer, _):
    """Richardson and Lucy's iteration, on real transforms."""
    axes, shape, data = tuple(range(-rank, 0)), image.shape[-rank:], abs(image) + 1
    blur = xp.fft.rfftn(abs(transfer) / xp.sum(abs(transfer)), None, axes)

    def run():
        estimate = data
        for _ in range(STEPS):
            ratio = data / xp.fft.irfftn(xp.fft.rfftn(estimate, None, axes) * blur, shape, axes)
            spectrum = xp.fft.rfftn(ratio, None, axes) * xp.conj(blur)
            estimate = estimate * xp.fft.irfftn(spectrum, shape, axes)
        return estimate

    return run


SHAPES = {  # name: the array's shape, and how many of its last axes are transformed
    "large/lines": ((16384, 4096), 1),
    "large/patches": ((4096, 128, 128), 2),
    "large/stack": ((256, 512, 512), 2),
    "large/image": ((4096, 4096), 2),
    "large/photo": ((3000, 4000), 2),
    "large/cube": ((512, 512, 512), 3),
    "large/slab": ((120, 384, 400), 3),
    "small/image": ((256, 256), 2),
    "small/cube": ((32, 48, 45), 3),
}
ROWS = {
    f"{name}_{program.__name__}": Row(
        lambda lib, program=program, shape=shape, rank=rank: program(
            lib.xp, rank, *(lib.put(uniform(shape, seed, "complex64")) for seed in range(3))
        ),
        STEPS,
    )
    for name, (shape, rank) in SHAPES.items()
    for program in (projection, deconvolution)
}
