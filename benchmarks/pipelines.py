"""Programs of NumPy and SciPy as scientists write them, each small and large.

    python run.py --workloads pipelines --libraries pygpu,cupy

As in programs.py: add programs, and never reword one to suit the library.
"""

from functools import partial

import numpy as np
import scipy.signal
from rows import Row, uniform

ROWS: dict[str, Row] = {}


def segment_cells(xp, sp, stack):
    ndi = sp("ndimage")
    smooth = ndi.gaussian_filter(stack, (1.5, 3, 3))
    mask = smooth > smooth.mean() + 0.8 * smooth.std()
    mask = ndi.binary_closing(ndi.binary_opening(mask))
    labels, _ = ndi.label(mask)
    volumes = xp.bincount(labels.ravel())
    keep = volumes > 40
    keep[0] = False
    mask = keep[labels]
    depth = ndi.distance_transform_edt(mask)
    return (depth * stack).mean(axis=(1, 2))


def edges(xp, sp, image):
    ndi = sp("ndimage")
    smooth = ndi.gaussian_filter(ndi.median_filter(image, size=3), 2.0)
    strength = xp.hypot(ndi.sobel(smooth, 0), ndi.sobel(smooth, 1))
    ridge = strength > 0.9 * ndi.maximum_filter(strength, size=3)
    weak = ridge & (strength > strength.mean())
    strong = ridge & (strength > 2 * strength.mean())
    labels, count = ndi.label(weak, xp.ones((3, 3)))
    kept = xp.zeros(int(count) + 1, bool)
    kept[labels[strong]] = True
    return kept[labels].mean(axis=0)


def optical_flow(xp, sp, image):
    ndi = sp("ndimage")
    first = ndi.gaussian_filter(image, 3)
    second = ndi.shift(first, (0.7, -0.4), order=1, mode="nearest")
    grid = xp.indices(first.shape, dtype="float32")
    flow = xp.zeros_like(grid)
    for _ in range(4):
        warped = ndi.map_coordinates(second, grid + flow, order=1, mode="nearest")
        gy, gx = xp.gradient(warped)
        change = warped - first
        xx, xy, yy, xt, yt = (
            ndi.uniform_filter(product, 15)
            for product in (gx * gx, gx * gy, gy * gy, gx * change, gy * change)
        )
        determinant = xx * yy - xy**2 + 1e-12
        flow[0] -= (xx * yt - xy * xt) / determinant
        flow[1] -= (yy * xt - xy * yt) / determinant
    return flow


def tomography(xp, sp, specimen):
    ndi, fft = sp("ndimage"), sp("fft")
    angles = np.linspace(0, 180, 30, endpoint=False)
    size = len(specimen)
    sinogram = xp.stack([ndi.rotate(specimen, a, reshape=False, order=1).sum(0) for a in angles])
    ramp = xp.abs(fft.rfftfreq(2 * size))
    filtered = fft.irfft(fft.rfft(sinogram, 2 * size) * ramp)[:, :size]
    picture = xp.zeros((size, size))
    for angle, projection in zip(angles, filtered, strict=True):
        picture += ndi.rotate(xp.tile(projection, (size, 1)), -angle, reshape=False, order=1)
    return picture * np.pi / len(angles)


def count_spots(xp, sp, frame):
    ndi = sp("ndimage")
    frame = (frame * 1000).astype("uint16")
    flat = ndi.white_tophat(frame, size=15).astype("float32")
    response = -ndi.gaussian_laplace(flat, 1.8)
    peaks = (response == ndi.maximum_filter(response, size=7)) & (response > 2 * response.std())
    labels, count = ndi.label(ndi.binary_dilation(peaks, iterations=3, brute_force=True))
    brightness = ndi.sum_labels(flat, labels, xp.arange(1, int(count) + 1))
    return xp.stack([brightness.mean(), brightness.std()])


def brain_rhythms(xp, sp, channels):
    signal, rate = sp("signal"), 1000
    channels = channels - channels.mean(axis=0)
    b, a = scipy.signal.iirnotch(50, 30, fs=rate)
    clean = signal.filtfilt(xp.asarray(b), xp.asarray(a), signal.detrend(channels))
    clean = signal.resample_poly(clean, 1, 4, axis=1)
    frequencies, power = signal.welch(clean, rate / 4, nperseg=256)
    alpha = xp.asarray(scipy.signal.butter(4, (8, 13), "bandpass", fs=rate / 4, output="sos"))
    envelope = xp.abs(signal.hilbert(signal.sosfiltfilt(alpha, clean)))
    share = power[:, (frequencies > 8) & (frequencies < 13)].sum(axis=1) / power.sum(axis=1)
    return xp.stack([share, envelope.mean(axis=1)])


def denoise_audio(xp, sp, tracks):
    signal, ndi = sp("signal"), sp("ndimage")
    tracks = signal.lfilter(xp.asarray([1, -0.95], "float32"), xp.ones(1, "float32"), tracks - 1)
    _, _, spectrum = signal.stft(tracks, 16000, nperseg=512)
    level = ndi.uniform_filter(xp.abs(spectrum) ** 2, (1, 3, 5))
    floor = 0.5 * level.mean(axis=-1, keepdims=True)
    _, quiet = signal.istft(spectrum * xp.clip(1 - floor / level, 0.1, 1), 16000, nperseg=512)
    room = xp.exp(-xp.arange(800, dtype="float32") / 150)
    return signal.fftconvolve(quiet, room[None], mode="same", axes=1)


def implicit_heat(xp, sp, plate):
    sparse, solvers = sp("sparse"), sp("sparse.linalg")
    n = len(plate)
    second = sparse.diags([1.0, -2.0, 1.0], [-1, 0, 1], shape=(n, n))
    laplacian = sparse.kron(sparse.eye(n), second) + sparse.kron(second, sparse.eye(n))
    step = (sparse.eye(n * n) - 4 * laplacian).tocsr()
    u = plate.ravel().astype("float64")
    for _ in range(5):
        u, _ = solvers.cg(step, u + 0.1 * u * (1 - u), x0=u, rtol=1e-8)
    return u


def build(program, shape, lib):
    return partial(program, lib.xp, lib.scipy, lib.put(uniform(shape)))


for program, small, large in [
    (segment_cells, (16, 64, 64), (256, 512, 512)),
    (edges, (256, 256), (8192, 8192)),
    (optical_flow, (256, 256), (4096, 4096)),
    (tomography, (128, 128), (2048, 2048)),
    (count_spots, (256, 256), (8192, 8192)),
    (brain_rhythms, (8, 8000), (128, 300_000)),
    (denoise_audio, (2, 32_000), (64, 960_000)),
    (implicit_heat, (128, 128), (2048, 2048)),
]:
    for group, shape in (("small", small), ("large", large)):
        ROWS[f"{group}/{program.__name__}"] = Row(partial(build, program, shape))
