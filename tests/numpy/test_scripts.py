"""Programs as scientists write them. Each must print the same text under both imports."""

import collections
import math

import numpy
import pytest

import pygpu

SCRIPTS = []
script = SCRIPTS.append


def generator(np):
    """One whose uniform doubles both libraries share."""
    return np.random.Generator(np.random.Philox(5))


def star_field(np, n=24):
    y, x = np.mgrid[:n, :n]
    image = generator(np).random((n, n))
    for cy, cx, flux in [(6, 7, 90), (17, 15, 50)]:
        image += flux * np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / (2 * 1.5**2))
    return image


@script
def photometry(np):
    image = star_field(np)
    sky = np.median(image)
    sigma = 1.4826 * np.median(np.abs(image - sky))
    image -= sky
    found = {}
    while image.max() > 20 * sigma:
        row, column = np.unravel_index(np.argmax(image), image.shape)
        box = np.s_[max(row - 4, 0) : row + 5, max(column - 4, 0) : column + 5]
        found[row, column] = image[box].sum()
        image[box] = 0
    for (row, column), flux in sorted(found.items()):
        print(f"{row:3d} {column:3d} {flux:9.2f} {-2.5 * math.log10(flux):+.3f}")
    print((6, 7) in found, round(sky, 3), "%.2e" % sigma)  # noqa: UP031


@script
def equalisation(np):
    image = np.clip(star_field(np) * 40, 0, 255).astype(np.uint8)
    counts, edges = np.histogram(image.flatten(), 256, [0, 256])
    table = np.round(255 * counts.cumsum() / image.size).astype("uint8")
    flat = table[image]
    colour = np.dstack([flat, 255 - flat, np.zeros_like(flat)])
    colour[flat > 250] = (255, 0, 0)
    print(colour.shape, colour.dtype, colour.reshape(-1, 3).mean(axis=0).round(2), edges[-1])
    for count in np.bincount(flat.ravel() // 64) // 20:
        print("#" * count)


@script
def radial_profile(np):
    power = np.abs(np.fft.fftshift(np.fft.fft2(star_field(np)))) ** 2
    y, x = np.indices(power.shape)
    centre = np.array(power.shape) // 2
    r = np.hypot(x - centre[1], y - centre[0]).astype(int)
    profile = np.bincount(r.ravel(), power.ravel()) / np.bincount(r.ravel())
    slope, intercept = np.polyfit(np.arange(1, 6) ** 2, np.log(profile[1:6]), 1)
    line = np.poly1d([slope, intercept])
    print(f"{slope:.4f} {line(4):.4f} {len(profile)} {[None] * (r.max() // 8)}")


@script
def heat_equation(np):
    x, dx = np.linspace(0, 1, 21, retstep=True)
    u = np.where((x > 0.3) & (x < 0.6), 1.0, 0.0)
    t, dt, history = 0, 0.4 * np.diff(x).min() ** 2, []
    for step in range(int(np.ceil(0.0095 / dt))):
        u[1:-1] += dt / dx**2 * (u[2:] - 2 * u[1:-1] + u[:-2])
        u[0], u[-1] = u[1], u[-2]
        t += dt
        if step % 4 == 0:
            history.append((t, u.max(), np.trapezoid(u, x)))
    print(np.array(history).round(5), np.gradient(u, x)[5:8].round(4), sep="\n")


@script
def sod_shock_tube(np):
    q = np.zeros((3, 32))
    q[:, :16], q[:, 16:] = np.array([[1, 0, 2.5]]).T, np.array([0.125, 0, 0.25])[:, np.newaxis]
    t = 0.0
    while t < 0.05:
        rho, momentum, energy = padded = np.pad(q, ((0, 0), (1, 1)), mode="edge")
        v = momentum / rho
        p = 0.4 * (energy - 0.5 * rho * v**2)
        flux = np.array([momentum, momentum * v + p, (energy + p) * v])
        speed = np.max(np.abs(v) + np.sqrt(1.4 * p / rho))
        dt = min(0.5 / 32 / speed, 0.05 - t)
        faces = 0.5 * (flux[:, 1:] + flux[:, :-1]) - 0.5 * speed * np.diff(padded)
        q -= dt * 32 * np.diff(faces, axis=1)
        t += dt
    print(f"{t:.3f}", q[0, 14:19].round(5), q.sum(1)[::2].round(8))


@script
def ising_model(np):
    rng, energies = generator(np), collections.Counter()
    spins = np.where(rng.random((8, 8)) < 0.5, -1, 1).astype(np.int8)
    black = np.add.outer(range(8), range(8)) % 2 == 0
    for _ in range(6):
        for colour in (black, ~black):
            field = sum(np.roll(spins, shift, axis) for shift in (1, -1) for axis in (0, 1))
            spins[colour & (rng.random(spins.shape) < np.exp(-0.9 * spins * field))] *= -1
        energies[-(spins * field).sum() // 2] += 1
    print([(int(e), n) for e, n in sorted(energies.items())], f"{abs(spins.mean()):.1%}")


@script
def bootstrap(np):
    rng = generator(np)
    data = -np.log(rng.random(40))
    data[[3, 7]] = np.nan
    clean = data[~np.isnan(data)]
    means = clean[(rng.random((50, clean.size)) * len(clean)).astype(int)].mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5])
    error = np.nanstd(data, ddof=1) / np.sqrt(np.count_nonzero(np.isfinite(data)))
    print(f"{np.nanmean(data):.4f} +- {error:.4f} [{low:.4f}, {high:.4f}]")
    print(np.corrcoef(clean[1:], clean[:-1])[0, 1].round(4), np.isclose(low, high))


@script
def k_means(np):
    points = generator(np).random((30, 2)) + np.repeat([[0, 0], [3, 0], [0, 3]], 10, axis=0)
    centres, names = points[[0, 10, 20]], ["a", "b", "c"]
    for _ in range(3):
        labels = np.linalg.norm(points[:, None] - centres, axis=-1).argmin(1)
        centres = np.array([points[labels == k].mean(0) for k in np.unique(labels)])
    print(centres.round(3), dict(zip(*np.unique(labels, return_counts=True), strict=True))[1])
    print(names[labels[-1]], labels[0] in {0, 1}, sorted(range(3), key=lambda k: centres[k, 0]))


@script
def lennard_jones(np):
    position = np.array(list(np.ndindex(2, 2, 2))) * 1.2 + 0.05 * generator(np).random((8, 3))
    i, j = np.triu_indices(len(position), k=1)
    d = position[i] - position[j]
    d -= 2.4 * np.rint(d / 2.4)
    r2 = np.einsum("ij,ij->i", d, d)
    pair = (48 / r2**7 - 24 / r2**4)[:, None] * d
    force = np.zeros_like(position)
    np.add.at(force, i, pair)
    np.subtract.at(force, j, pair)
    np.testing.assert_allclose(force.sum(axis=0), 0, atol=1e-10)
    with np.printoptions(precision=3, suppress=True):
        print(force[:2], np.sum(4 * (r2**-6 - r2**-3)).round(6))


@script
def signal_peaks(np):
    t = np.arange(0, 2, 1 / 32)
    wave = np.vectorize(lambda s: math.sin(8 * s) if s < 1.5 else 0.0)(t)
    smooth = np.convolve(wave, np.hanning(5) / np.hanning(5).sum(), mode="same")
    (peaks,) = np.where((smooth[1:-1] > smooth[:-2]) & (smooth[1:-1] > smooth[2:]))
    spectrum = np.abs(np.fft.rfft(wave))
    strongest = np.fft.rfftfreq(t.size, t[1] - t[0])[np.argsort(spectrum)[::-1][:2]]
    print(t[peaks + 1], strongest, np.interp(0.51, t, smooth).round(5))
    print([round(part.std(), 3).item() for part in np.split(wave, peaks)])


@script
def conjugate_gradients(np):
    a = 2 * np.eye(10) - np.diag(np.ones(9), 1) - np.diag(np.ones(9), -1)
    x, r = np.zeros(10), np.ones(10)
    p, rho, steps = r.copy(), r @ r, 0
    while np.sqrt(rho) > 1e-9:
        alpha = rho / np.dot(p, a @ p)
        x += alpha * p
        r -= alpha * (a @ p)
        previous = rho
        rho *= 0
        rho += r.dot(r)
        p, steps = r + rho / previous * p, steps + 1
    print(steps, x.round(6), np.allclose(x, np.linalg.solve(a, np.ones(10))))


@script
def mandelbrot(np):
    y, x = np.ogrid[-1:1:7j, -2:0.6:15j]
    c = (x + 1j * y).astype(np.complex64)
    z, escape = np.zeros_like(c), np.full(c.shape, 9)
    for n in range(9):
        alive = escape == 9
        z[alive] = z[alive] ** 2 + c[alive]
        escape[alive & (abs(z) > 2)] = n
    print("\n".join("".join(" .:-=+*#%@"[n] for n in row) for row in escape))


@pytest.mark.parametrize("program", SCRIPTS)
def test_prints_what_numpy_prints(program, capsys):
    program(numpy)
    expected = capsys.readouterr().out
    program(pygpu)
    assert capsys.readouterr().out == expected
