"""Mean shift: each point climbs a kernel density estimate that is made of all the others.

A step weighs every pair of points, in plain NumPy. For 300,000 points an eager library would need
720 GB for the differences alone. Here they are never stored, so the step takes a few megabytes.
"""

import argparse
import time
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import pygpu


def make_points(count: int) -> np.ndarray:
    """Three noisy arms of a spiral."""
    rng = np.random.default_rng(0)
    radius = rng.uniform(0.2, 1, count)
    angle = 4 * radius + rng.integers(3, size=count) * 2 * np.pi / 3
    arms = radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], 1)
    return (arms + rng.normal(0, 0.05, arms.shape)).astype(np.float32)


def shift(xp: Any, points: Any, sample: Any, width: float = 0.06) -> tuple[Any, Any]:
    """The points after one step, and the density at each. It runs on numpy and on pygpu."""
    apart = sample - points[:, None]
    weights = xp.exp((apart**2).sum(-1) / (-2 * width**2))
    totals = weights.sum(1)
    pull = (weights[..., None] * apart).sum(1)
    return points + pull / totals[:, None], totals / (2 * np.pi * width**2 * len(sample))


def main() -> None:
    on_gpu = pygpu.current_device().kind == "cuda"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=300_000 if on_gpu else 3000, help="points")
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--picture", default="mean_shift.png")
    options = parser.parse_args()

    start = make_points(options.size)
    points = sample = pygpu.asarray(start)
    moved, density = (result.get() for result in shift(pygpu, sample, sample))
    began = time.perf_counter()
    for _ in range(options.steps):
        points = shift(pygpu, points, sample)[0]
    end = points.get()
    seconds = (time.perf_counter() - began) / options.steps

    expected = shift(np, start[:50].astype(float), start)[0]  # NumPy has room for a few rows
    difference = np.abs(moved[:50] - expected).max()
    print(f"{options.size**2:.1e} pairs in {seconds:.3f} s a step")
    print(f"peak device memory: {pygpu.stats()['peak_bytes_in_use'] / 2**20:.1f} MiB")
    print(f"difference from NumPy on 50 points: {difference:.1e}")

    figure = Figure(figsize=(10, 5), layout="constrained")
    panels = {"the points, by density": start, f"after {options.steps} steps": end}
    for axes, (title, shown) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        axes.scatter(*shown[:20_000].T, c=density[:20_000], s=1)
        axes.set(title=title, xticks=[], yticks=[], xlim=(-1.2, 1.2), ylim=(-1.2, 1.2))
    figure.savefig(options.picture)
    print(f"saved {options.picture}")
    if not difference < 1e-4:
        raise SystemExit("The result does not match NumPy's.")


if __name__ == "__main__":
    main()
