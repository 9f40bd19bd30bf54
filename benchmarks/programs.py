"""Whole programs as scientists write them, each small and large, to time beside CuPy.

They were written before anyone looked at how pygpu runs them. Keep it so: add programs, and never
reword one to suit the library.
"""

import math

import numpy as np
from rows import Rows, several, uniform

ROWS = Rows()


def gerchberg_saxton(xp, source, target):
    field = source.astype(xp.complex64)
    for _ in range(10):
        far = xp.fft.fft2(field)
        far = target * xp.exp(1j * xp.angle(far))
        near = xp.fft.ifft2(far)
        field = source * near / (xp.abs(near) + 1e-6)
    return xp.abs(field)


def split_step(xp, potential):
    n = potential.shape[0]
    k = (2 * math.pi * xp.fft.fftfreq(n)).astype(xp.float32)
    kinetic = xp.exp(-0.05j * (k[:, None] ** 2 + k[None, :] ** 2))
    psi = potential.astype(xp.complex64)
    for _ in range(10):
        psi *= xp.exp(-0.05j * (potential + xp.abs(psi) ** 2))
        psi = xp.fft.ifft2(kinetic * xp.fft.fft2(psi))
        psi /= xp.sqrt(xp.mean(xp.abs(psi) ** 2))
    return psi


def wave_3d(xp, start):
    u, previous = start.copy(), start.copy()
    for _ in range(10):
        laplacian = (
            u[2:, 1:-1, 1:-1]
            + u[:-2, 1:-1, 1:-1]
            + u[1:-1, 2:, 1:-1]
            + u[1:-1, :-2, 1:-1]
            + u[1:-1, 1:-1, 2:]
            + u[1:-1, 1:-1, :-2]
            - 6 * u[1:-1, 1:-1, 1:-1]
        )
        following = xp.zeros_like(u)
        following[1:-1, 1:-1, 1:-1] = (
            2 * u[1:-1, 1:-1, 1:-1] - previous[1:-1, 1:-1, 1:-1] + 0.1 * laplacian
        )
        previous, u = u, following
    return u


def gray_scott(xp, a, b):
    def laplacian(z):
        return xp.roll(z, 1, 0) + xp.roll(z, -1, 0) + xp.roll(z, 1, 1) + xp.roll(z, -1, 1) - 4 * z

    u, v = a / 1.5, b / 6
    for _ in range(10):
        reaction = u * v * v
        u += 0.16 * laplacian(u) - reaction + 0.035 * (1 - u)
        v += 0.08 * laplacian(v) + reaction - 0.095 * v
    return v


VELOCITIES = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
WEIGHTS = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4


def lattice_boltzmann(xp, start):
    f = start.copy()
    cx, cy = (xp.asarray(c, dtype=xp.float32) for c in zip(*VELOCITIES, strict=True))
    for _ in range(5):
        for i, (x, y) in enumerate(VELOCITIES):
            f[i] = xp.roll(xp.roll(f[i], x, axis=1), y, axis=0)
        rho = f.sum(axis=0)
        ux = (f * cx[:, None, None]).sum(axis=0) / rho
        uy = (f * cy[:, None, None]).sum(axis=0) / rho
        equilibrium = xp.empty_like(f)
        for i, ((x, y), w) in enumerate(zip(VELOCITIES, WEIGHTS, strict=True)):
            cu = 3 * (x * ux + y * uy)
            equilibrium[i] = w * rho * (1 + cu + 0.5 * cu**2 - 1.5 * (ux**2 + uy**2))
        f += (equilibrium - f) / 0.8
    return f


def adam(xp, start):
    x = start.copy()
    m, v = xp.zeros_like(x), xp.zeros_like(x)
    for t in range(1, 11):
        gap = x[1:] - x[:-1] ** 2
        gradient = xp.zeros_like(x)
        gradient[:-1] = -400 * x[:-1] * gap - 2 * (1 - x[:-1])
        gradient[1:] += 200 * gap
        m = 0.9 * m + 0.1 * gradient
        v = 0.999 * v + 0.001 * gradient**2
        x -= 0.01 * (m / (1 - 0.9**t)) / (xp.sqrt(v / (1 - 0.999**t)) + 1e-8)
    return x


def edges_in_photo(xp, rgb):
    wide = rgb.astype(xp.int32)
    grey = (77 * wide[..., 0] + 150 * wide[..., 1] + 29 * wide[..., 2]) >> 8
    p = xp.pad(grey, 1, mode="edge")
    gx = p[:-2, 2:] + 2 * p[1:-1, 2:] + p[2:, 2:] - p[:-2, :-2] - 2 * p[1:-1, :-2] - p[2:, :-2]
    gy = p[2:, :-2] + 2 * p[2:, 1:-1] + p[2:, 2:] - p[:-2, :-2] - 2 * p[:-2, 1:-1] - p[:-2, 2:]
    edges = xp.clip(xp.abs(gx) + xp.abs(gy), 0, 255).astype(xp.uint8)
    levels = xp.cumsum(xp.bincount(edges.ravel(), minlength=256))
    return (levels * 255 // levels[-1]).astype(xp.uint8)[edges]


def sigma_clip(xp, values):
    data = xp.log(values - 0.499)
    for _ in range(3):
        data = data[xp.abs(data - data.mean()) < 2.5 * data.std()]
    ordered = xp.sort(data)
    return ordered[:: len(ordered) // 100]


def poisson_until_converged(xp, charge):
    phi = xp.zeros_like(charge)
    for _ in range(20):
        old = phi.copy()
        phi[1:-1, 1:-1] = 0.25 * (
            old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2] + charge[1:-1, 1:-1]
        )
        phi[:, 0], phi[:, -1] = phi[:, 1], phi[:, -2]
        if xp.abs(phi - old).max() < 1e-9:
            break
    return phi


def lorenz_ensemble(xp, state, dt=0.01, steps=5):
    def slope(s):
        x, y, z = s
        return xp.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    for _ in range(steps):
        k1 = slope(state)
        k2 = slope(state + dt / 2 * k1)
        k3 = slope(state + dt / 2 * k2)
        k4 = slope(state + dt * k3)
        state = state + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return state


def life(xp, soup):
    cells = (soup > 1.2).astype(xp.uint8)
    for _ in range(10):
        around = sum(
            xp.roll(cells, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j
        )
        cells = ((around == 3) | ((cells == 1) & (around == 2))).astype(xp.uint8)
    return cells


def maxwell(xp, permittivity):
    ez, hx, hy = (xp.zeros_like(permittivity) for _ in range(3))
    middle = len(ez) // 2
    for t in range(10):
        hx[:, :-1] -= 0.4 * xp.diff(ez, axis=1)
        hy[:-1, :] += 0.4 * xp.diff(ez, axis=0)
        curl = (hy[1:, 1:] - hy[:-1, 1:]) - (hx[1:, 1:] - hx[1:, :-1])
        ez[1:, 1:] += 0.4 / permittivity[1:, 1:] * curl
        ez[middle, middle] += math.sin(0.3 * t)
    return xp.sum(ez**2 + hx**2 + hy**2)


def shallow_water(xp, depth):
    h, hu = depth.copy(), xp.zeros_like(depth)
    for _ in range(10):
        speed = xp.abs(hu / h) + xp.sqrt(9.81 * h)
        dt = 0.4 / speed.max()
        flux = hu**2 / h + 0.5 * 9.81 * h**2
        fastest = xp.maximum(speed[1:], speed[:-1])
        mass = 0.5 * (hu[1:] + hu[:-1] - fastest * (h[1:] - h[:-1]))
        momentum = 0.5 * (flux[1:] + flux[:-1] - fastest * (hu[1:] - hu[:-1]))
        h[1:-1] -= dt * (mass[1:] - mass[:-1])
        hu[1:-1] -= dt * (momentum[1:] - momentum[:-1])
        h[0], h[-1], hu[0], hu[-1] = h[1], h[-2], -hu[1], -hu[-2]
    return h


def total_variation(xp, noisy):
    p = xp.zeros((2, *noisy.shape), noisy.dtype)
    for _ in range(10):
        u = noisy - (p[0] - xp.roll(p[0], 1, 0)) - (p[1] - xp.roll(p[1], 1, 1))
        g = xp.stack([xp.roll(u, -1, 0) - u, xp.roll(u, -1, 1) - u])
        p = (p - 0.25 * g) / (1 + 2.5 * xp.sqrt((g**2).sum(axis=0)))
    return u


def escape_time(xp, c):
    z, steps = xp.zeros_like(c), xp.zeros(c.shape, xp.int32)
    for step in range(10):
        alive = xp.abs(z) <= 2
        z[alive] = z[alive] ** 2 + 2 * c[alive]
        steps[alive] = step
    return steps


def k_means(xp, points):
    centres = points[:4].copy()
    for _ in range(4):
        labels = xp.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
        centres = xp.stack([points[labels == k].mean(axis=0) for k in range(4)])
    return centres


def logistic_regression(xp, x):
    y, w = (x[:, 0] > x[:, 1]).astype(x.dtype), xp.zeros(x.shape[1], x.dtype)
    for _ in range(10):
        p = 1 / (1 + xp.exp(-(x @ w)))
        loss = -xp.mean(y * xp.log(p) + (1 - y) * xp.log(1 - p))
        w -= 0.1 * x.T @ (p - y) / len(y)
        if loss < 0.01:
            break
    return w


def particle_in_cell(xp, start):
    cells, x, v = 256, (start - 0.5) * 256, xp.sin(start * 40)
    for _ in range(5):
        left = xp.floor(x).astype(xp.int64) % cells
        right, share = (left + 1) % cells, x - xp.floor(x)
        charge = xp.bincount(left, 1 - share, cells) + xp.bincount(right, share, cells)
        field = xp.cumsum(charge / charge.mean() - 1)
        v += 0.01 * (field[left] * (1 - share) + field[right] * share)
        x = (x + 0.1 * v) % cells
    return v


def red_black(xp, source):
    u = xp.zeros_like(source)
    rows, columns = xp.indices(u.shape)
    for _ in range(5):
        for colour in (0, 1):
            p = xp.pad(u, 1)
            mean = (p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] + source) / 4
            u = xp.where((rows + columns) % 2 == colour, u + 1.5 * (mean - u), u)
    return u


def richardson_lucy(xp, image, psf):
    transfer = xp.fft.rfft2(psf / psf.sum())
    estimate = xp.full_like(image, 0.5)
    for _ in range(5):
        blurred = xp.fft.irfft2(xp.fft.rfft2(estimate) * transfer, image.shape)
        ratio = image / xp.maximum(blurred, 1e-6)
        estimate *= xp.fft.irfft2(xp.fft.rfft2(ratio) * transfer.conj(), image.shape)
    return estimate


def photo(side):
    return lambda: [((uniform((side, side, 3)) - 0.5) * 40).astype(np.uint8)]


for group, side, edge in (("small", 128, 26), ("large", 4096, 256)):
    grid, line = (side, side), side * side
    for program, inputs in (
        (gerchberg_saxton, several(2, grid)),
        (split_step, several(1, grid)),
        (wave_3d, several(1, (edge,) * 3)),
        (gray_scott, several(2, grid)),
        (lattice_boltzmann, several(1, (9, side // 2, side // 2))),
        (adam, several(1, line, "float64")),
        (edges_in_photo, photo(side)),
        (sigma_clip, several(1, line)),
        (poisson_until_converged, several(1, grid, "float64")),
        (lorenz_ensemble, several(1, (3, line // 4), "float64")),
        (life, several(1, grid)),
        (maxwell, several(1, grid)),
        (shallow_water, several(1, line, "float64")),
        (total_variation, several(1, grid)),
        (escape_time, several(1, grid, "complex64")),
        (k_means, several(1, (line // 4, 3), "float64")),
        (logistic_regression, several(1, (line // 16, 16))),
        (particle_in_cell, several(1, line, "float64")),
        (red_black, several(1, grid)),
        (richardson_lucy, several(2, grid)),
    ):
        ROWS.add(f"{group}/{program.__name__}", program, inputs)
