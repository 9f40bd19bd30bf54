"""Workloads of three public packages that were written for CuPy, which run unchanged on both.

    pip install --no-deps sigpy pylops tike
    python run.py --workloads packages --libraries layer,cupy

They also need numba, pywavelets, tqdm, matplotlib and opencv-python-headless. Each row is a whole
solve through the package's public interface. SMALL_PACKAGES=1 shrinks them for the cpu device.
"""

import os

import numpy as np
import scipy.ndimage
from rows import Rows

ROWS = Rows()
SHRINK = 8 if os.environ.get("SMALL_PACKAGES") else 1


def texture(shape, seed=0, width=3) -> np.ndarray:
    """Smooth values of unit spread."""
    field = scipy.ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), width)
    return (field / field.std()).astype("float32")


def coils_and_phantom(side: int, coils: int):
    import sigpy.mri

    maps = sigpy.mri.birdcage_maps((coils, side, side), dtype="complex64")
    return maps, sigpy.shepp_logan((side, side), dtype="complex64")


@ROWS.row("sigpy/total_variation_mri")
def _(lib):
    import sigpy.mri

    maps, phantom = coils_and_phantom(side := 320 // SHRINK, 16)
    lines = np.random.default_rng(0).random((side, 1)) < 0.4
    samples, maps = lib.put(sigpy.fft(maps * phantom, axes=(1, 2)) * lines), lib.put(maps)
    # Given steps, as SigPy would estimate them from random numbers.
    options = dict(device=0, max_iter=100 // SHRINK, tau=0.3, sigma=0.3, show_pbar=False)
    return lambda: sigpy.mri.app.TotalVariationRecon(samples, maps, 0.005, **options).run()


@ROWS.row("sigpy/radial_sense")
def _(lib):
    import sigpy.mri

    maps, phantom = coils_and_phantom(side := 256 // SHRINK, 8)
    path = sigpy.mri.radial((side * 3 // 4, 2 * side, 2), (side, side), dtype="float32")
    maps, path = lib.put(maps), lib.put(path)
    samples = sigpy.nufft(maps * lib.put(phantom), path)
    options = dict(coord=path, device=0, max_iter=30 // SHRINK, show_pbar=False)
    return lambda: sigpy.mri.app.SenseRecon(samples, maps, 1.0, **options).run()


@ROWS.row("pylops/total_variation_deblurring")
def _(lib):
    import pylops

    shape = (1024 // SHRINK,) * 2
    taps = np.outer(np.hanning(17), np.hanning(11)).astype("float32")
    kernel = lib.put(taps / taps.sum())
    blur = pylops.signalprocessing.Convolve2D(shape, kernel, offset=(8, 5), dtype="float32")
    blurred = blur @ lib.put(np.sign(texture(shape, width=12))).ravel()
    slopes = [
        pylops.FirstDerivative(shape, axis, kind="backward", dtype="float32") for axis in (0, 1)
    ]
    options = dict(niter_outer=16 // SHRINK, niter_inner=2, mu=20, epsRL1s=[0.2, 0.2], niter=5)
    return lambda: pylops.optimization.sparsity.splitbregman(blur, blurred, slopes, **options)[0]


@ROWS.row("pylops/seismic_interpolation")
def _(lib):
    import pylops

    shape = (512 // SHRINK, 2048 // SHRINK)
    kept = np.flatnonzero(np.random.default_rng(0).random(shape[0]) < 0.5)
    keep = pylops.Restriction(shape, lib.put(kept), axis=0, dtype="complex64")
    fourier = pylops.signalprocessing.FFT2D(shape, dtype="complex64")
    traces = keep @ lib.put(texture(shape).astype("complex64")).ravel()
    options = dict(niter=100 // SHRINK, eps=0.05, alpha=1.0)
    return lambda: pylops.optimization.sparsity.fista(keep @ fourier.H, traces, **options)[0]


@ROWS.row("tike/ptychography")
def _(lib):
    import tike.ptycho
    import tike.random

    width, side, count = 128 // SHRINK, 600 // SHRINK, 512 // SHRINK
    scan = np.random.default_rng(0).uniform(2, side - width - 3, (count, 2)).astype("float32")
    spot = np.outer(*[np.hanning(width)] * 2)
    modes = [spot * np.exp(1j * texture(spot.shape, mode)) / (1 + mode) for mode in range(3)]
    probe = np.array(modes, "complex64")[None, None]
    sample = np.exp(0.5j * texture((1, side, side))).astype("complex64")
    patterns = tike.ptycho.simulate(width, probe, scan, sample)

    def reconstruct():
        np.random.seed(0)
        tike.random.randomizer_np = np.random.default_rng(0)
        parameters = tike.ptycho.PtychoParameters(
            psi=np.ones_like(sample),
            probe=probe.copy(),
            scan=scan.copy(),
            algorithm_options=tike.ptycho.LstsqOptions(num_batch=4, num_iter=16 // SHRINK),
            probe_options=tike.ptycho.ProbeOptions(),
            object_options=tike.ptycho.ObjectOptions(),
        )
        return tike.ptycho.reconstruct(patterns, parameters, num_gpu=1).psi

    return reconstruct


@ROWS.row("tike/laminography")
def _(lib):
    import tike.lamino

    side, tilt = 128 // SHRINK, np.pi / 3
    angles = np.linspace(0, 2 * np.pi, side, endpoint=False, dtype="float32")
    views = tike.lamino.simulate(texture((side,) * 3).astype("complex64"), angles, tilt)
    return lambda: tike.lamino.reconstruct(views, angles, tilt, "cgrad", num_iter=1)["obj"]
