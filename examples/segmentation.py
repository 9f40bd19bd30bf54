"""Find the cells in a noisy 3-D microscope stack, part those that touch, and measure them."""

import argparse
from typing import Any

import numpy as np
import scipy.ndimage
from matplotlib.figure import Figure

import pygpu
import pygpu.scipy.ndimage

RADIUS = 7  # of a typical cell, in voxels


def make_stack(size: int) -> tuple[np.ndarray, int]:
    """Photon counts of round cells under uneven light, with hot pixels; and how many cells."""
    rng = np.random.default_rng(0)
    centres: list[np.ndarray] = []
    for centre in rng.uniform(RADIUS + 2, size - RADIUS - 2, (size**3 // 6000, 3)):
        if all(np.linalg.norm(centre - other) > 2.1 * RADIUS for other in centres):
            centres.append(centre)
    z, y, x = np.ogrid[:size, :size, :size]
    light = np.zeros((size,) * 3) + 20 + 40 * x / size
    for cz, cy, cx in centres:
        inside = (z - cz) ** 2 + (y - cy) ** 2 + (x - cx) ** 2 < (
            rng.uniform(0.85, 1.1) * RADIUS
        ) ** 2
        light[inside] += rng.uniform(60, 90)
    stack = rng.poisson(light).astype(np.uint16)
    stack[rng.random(stack.shape) < 0.002] = 4000
    return stack, len(centres)


def segment(xp: Any, ndimage: Any, stack: Any) -> tuple[Any, Any]:
    """Each voxel's cell, and a row for each cell of its volume, brightness and centre.

    The same code runs with NumPy and SciPy, and with pygpu.
    """
    clean = ndimage.median_filter(xp.asarray(stack), 3).astype(np.float64)
    flat = ndimage.white_tophat(ndimage.gaussian_filter(clean, 1), 3 * RADIUS)
    mask = ndimage.binary_fill_holes(ndimage.binary_opening(flat > 40, iterations=2))
    # Cells that touch still have cores that do not. Each voxel goes to the nearest core.
    cores, count = ndimage.label(ndimage.distance_transform_edt(mask) > 0.6 * RADIUS)
    nearest = ndimage.distance_transform_edt(
        cores == 0, return_distances=False, return_indices=True
    )
    cells = cores[tuple(nearest)] * mask
    index = xp.arange(1, count + 1)
    volumes, brightness = ndimage.sum_labels(mask, cells, index), ndimage.mean(flat, cells, index)
    centres = xp.asarray(ndimage.center_of_mass(flat, cells, index))
    return cells, xp.column_stack([volumes, brightness, centres])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=128, help="voxels along each side")
    parser.add_argument("--picture", default="segmentation.png")
    options = parser.parse_args()

    stack, count = make_stack(options.size)
    cells, table = (a.get() for a in segment(pygpu, pygpu.scipy.ndimage, stack))
    their_cells, their_table = segment(np, scipy.ndimage, stack)
    print(f"found {len(table)} of {count} cells, of {table[:, 0].mean():.0f} voxels on average")
    print(f"voxels that SciPy gives to another cell: {np.count_nonzero(cells != their_cells)}")

    figure = Figure(figsize=(13, 4.4), layout="constrained")
    raw, found, measured = figure.subplots(1, 3)
    plane = options.size // 2
    raw.imshow(stack[plane], cmap="gray", vmax=170)
    colours = np.ma.masked_where(cells[plane] == 0, cells[plane] % 20)
    found.imshow(colours, cmap="tab20", interpolation="nearest")
    raw.set(title="one plane of the stack", xticks=[], yticks=[])
    found.set(title="its cells", xticks=[], yticks=[])
    measured.scatter(table[:, 0], table[:, 1], s=12)
    measured.set(title="all cells", xlabel="voxels", ylabel="photons above the background")
    figure.savefig(options.picture)
    print(f"saved {options.picture}")
    if not np.array_equal(cells, their_cells) or not np.allclose(table, their_table):
        raise SystemExit("The result does not match SciPy's.")
    if abs(len(table) - count) > 0.05 * count:
        raise SystemExit("Too many cells were missed or split; try another --size.")


if __name__ == "__main__":
    main()
