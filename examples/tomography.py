"""Reconstruct a slice from a few noisy X-ray views, by back-projection and by least squares."""

import argparse
from typing import Any

import numpy as np
import scipy
from matplotlib.figure import Figure

import pygpu


def make_specimen(size: int) -> np.ndarray:
    """A shell around soft matter, with inclusions."""
    y, x = np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    radius = np.hypot(x / 0.7, y / 0.85)
    density = np.where(radius < 0.9, 0.4, radius < 1)
    for cx, cy, extent, excess in np.random.default_rng(0).uniform(-0.35, 0.35, (12, 4)):
        density += excess * (np.hypot(x - cx, y - 1.4 * cy) < 0.04 + abs(extent) / 3)
    return density


def measure(sp: Any, specimen: Any, angles: np.ndarray) -> list[Any]:
    return [sp.ndimage.rotate(specimen, angle, reshape=False).sum(0) for angle in angles]


def back_project(xp: Any, sp: Any, sinogram: Any, angles: np.ndarray) -> Any:
    """Sharpens each view with the ramp filter, and smears it back along its rays."""
    size = sinogram.shape[1]
    lags = xp.arange(-size, size + 1)
    ramp = xp.where(lags == 0, 0.25, -(lags % 2) / (np.pi * xp.maximum(abs(lags), 1)) ** 2)
    views = sp.signal.fftconvolve(sinogram, ramp[None], "same", axes=1)
    picture = xp.zeros((size, size))
    for angle, view in zip(angles, views, strict=True):
        picture += sp.ndimage.rotate(xp.tile(view, (size, 1)), -angle, reshape=False, order=1)
    return picture * np.pi / len(angles)


def projector(xp: Any, sp: Any, size: int, angles: np.ndarray) -> Any:
    """The sparse matrix that shares each pixel between the two nearest detectors of each view."""
    y, x = xp.indices((size, size)).reshape(2, -1) - (size - 1) / 2
    turns = xp.radians(xp.asarray(angles))[:, None]
    place = (x * xp.cos(turns) + y * xp.sin(turns) + (size - 1) / 2).clip(0, size - 1.001)
    share, left = xp.modf(place)
    rays = (left.astype(int) + size * xp.arange(len(angles))[:, None]).ravel()
    pixels = xp.tile(xp.arange(size * size), 2 * len(angles))
    weights = xp.concatenate([1 - share.ravel(), share.ravel()])
    entries = weights, (xp.concatenate([rays, rays + 1]), pixels)
    return sp.sparse.csr_array(entries, shape=(size * len(angles), size * size))


def fit(xp: Any, sp: Any, sinogram: Any, angles: np.ndarray) -> Any:
    """The smooth picture that explains the views best."""
    size = sinogram.shape[1]
    step = sp.sparse.eye_array(size - 1, size, k=1) - sp.sparse.eye_array(size - 1, size)
    same, smoothness = sp.sparse.eye_array(size), size / 50
    slopes = [smoothness * sp.sparse.kron(step, same), smoothness * sp.sparse.kron(same, step)]
    system = sp.sparse.vstack([projector(xp, sp, size, angles), *slopes], format="csr")
    wanted = xp.concatenate([sinogram.ravel(), xp.zeros(2 * size * (size - 1))])
    return sp.sparse.linalg.lsqr(system, wanted, atol=1e-8, btol=1e-8)[0].reshape(size, size)


def reconstruct(xp: Any, sp: Any, specimen: np.ndarray, angles: np.ndarray) -> dict[str, Any]:
    """The same code runs with NumPy and SciPy, and with pygpu."""
    noise = np.random.default_rng(1).normal(0, len(specimen) / 200, (len(angles), len(specimen)))
    sinogram = xp.stack(measure(sp, xp.asarray(specimen), angles)) + xp.asarray(noise)
    return {
        "views": sinogram,
        "back-projection": back_project(xp, sp, sinogram, angles),
        "least squares": fit(xp, sp, sinogram, angles),
    }


def distance(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.linalg.norm(a - b) / np.linalg.norm(b))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256, help="pixels along each side")
    parser.add_argument("--views", type=int, default=60)
    parser.add_argument("--picture", default="tomography.png")
    options = parser.parse_args()

    specimen, angles = make_specimen(options.size), np.linspace(0, 180, options.views, False)
    ours = {name: a.get() for name, a in reconstruct(pygpu, pygpu.scipy, specimen, angles).items()}
    theirs = reconstruct(np, scipy, specimen, angles)
    difference = max(distance(ours[name], theirs[name]) for name in ours)
    before, after = (
        distance(ours[name], specimen) for name in ("back-projection", "least squares")
    )
    print(f"difference from SciPy: {difference:.1e}")
    print(f"error of the slice: {before:.2f} by back-projection, {after:.2f} by least squares")

    figure = Figure(figsize=(16, 4.3), layout="constrained")
    pictures = {"specimen": specimen} | ours
    for axes, (title, image) in zip(figure.subplots(1, 4), pictures.items(), strict=True):
        scale = {"aspect": "auto"} if title == "views" else {"vmin": 0, "vmax": 1}
        axes.imshow(image, cmap="bone", **scale)
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(options.picture)
    print(f"saved {options.picture}")
    if not difference < 1e-4:
        raise SystemExit("The result does not match SciPy's.")
    if not after < before:
        raise SystemExit("Least squares came no closer to the specimen; try fewer --views.")


if __name__ == "__main__":
    main()
