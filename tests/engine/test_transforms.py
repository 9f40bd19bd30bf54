"""Fourier transforms as stages of a tape's kernel: their values, passes and memory."""

import math
import re

import numpy as np
import pytest
import scipy.fft
from common import (
    LAYOUTS,
    assert_close,
    assert_same,
    counting,
    laid_out,
    output_of,
    sample,
)

import pygpu
from pygpu import _core, fft

SHAPE = (96, 80)


@pytest.fixture(autouse=True)
def _small_counts_as_large():
    _core.configure(large_bytes=4096)


def transforming(profile):
    return [kernel for kernel in profile.kernels if re.search("(?<!cu)fft|dct", kernel.label)]


def relative_error(name, host, n, axis):
    with pygpu.profile() as profile:
        result = getattr(fft, name)(pygpu.asarray(host), n, axis).get()
    exact = getattr(scipy.fft, name)(host.astype(np.result_type(host, "g")), n, axis)
    return np.linalg.norm(result - exact) / np.linalg.norm(exact), profile


def lines_for(name, n, count, precision):
    length = n // 2 + 1 if name == "irfft" else n
    return sample((count, length), precision if name == "rfft" else precision.upper(), n)


# Between them, these take every radix, one to five rounds, idle threads and a last radix of one.
@pytest.mark.parametrize(
    ("name", "precision", "n", "axis"),
    [
        ("fft", "f", 16, 0), ("fft", "d", 27, 1), ("ifft", "f", 45, 1), ("ifft", "d", 120, 0),
        ("fft", "f", 343, 1), ("ifft", "f", 625, 0), ("fft", "f", 1920, 1), ("ifft", "f", 3000, 0),
        ("fft", "f", 4096, 0), ("fft", "d", 5040, 1), ("ifft", "f", 8192, 1), ("rfft", "f", 32, 1),
        ("rfft", "d", 42, 0), ("rfft", "f", 4000, 1), ("rfft", "d", 16384, 1),
        ("irfft", "f", 18, 0), ("irfft", "d", 105, 1), ("irfft", "f", 2048, 1),
        ("irfft", "f", 7 * 81, 0),
    ],
)  # fmt: skip
def test_errors_grow_as_the_root_of_the_number_of_doublings(name, precision, n, axis):
    host = lines_for(name, n, 11, precision)
    error, profile = relative_error(name, host if axis else host.T.copy(), n, axis)
    assert len(transforming(profile)) == 1
    assert error < np.finfo(precision).eps * math.sqrt(math.log2(n)) / 2


@pytest.mark.parametrize("n", [48, 512, 3000])
def test_large_arrays_have_rounds_of_their_own(n):
    host = lines_for("fft", n, 2**20 // n + 1, "f")
    assert_close(fft.ifft(fft.fft(pygpu.asarray(host))), host)
    assert_close(fft.fft(pygpu.asarray(host.T.copy()), axis=0), np.fft.fft(host).T)


@pytest.mark.parametrize(
    ("name", "precision", "n"), [("fft", "f", 2401), ("ifft", "d", 8192), ("fft", "d", 10_000)]
)
def test_long_columns_take_two_passes(name, precision, n):
    host = lines_for(name, n, 2**20 // n + 1, precision).T.copy()
    error, profile = relative_error(name, host, n, 0)
    assert len(transforming(profile)) == 2
    assert sum(k.nbytes for k in profile.kernels) / host.nbytes == pytest.approx(4, abs=0.1)
    assert error < np.finfo(precision).eps * math.sqrt(math.log2(n)) / 2


def test_long_columns_beside_other_work():
    host = sample((2, 8192, 64), "f8")
    spectrum = fft.rfft2(pygpu.asarray(host)[:, ::-1] * 2, (8192, 128))
    assert spectrum.flags.c_contiguous
    assert_close(spectrum, np.fft.rfft2(host[:, ::-1] * 2, (8192, 128)))
    assert_close(fft.irfft2(spectrum)[:, ::-1, :64] / 2, host)
    expected = np.fft.ifft(spectrum.get(), axis=1)
    narrow = pygpu.empty(spectrum.shape, "c8", order="F")
    assert_close(fft.ifft(spectrum, axis=1, out=narrow), expected.astype("c8"))
    assert_close(fft.ifft(spectrum, axis=1, out=spectrum), expected)


@pytest.mark.gpu
@pytest.mark.parametrize("precision", "fd")
@pytest.mark.parametrize("n", [8192, 6000])
def test_errors_of_long_columns_are_near_those_of_cufft(precision, n):
    host = lines_for("fft", n, 256, precision).T.copy()
    ours, _ = relative_error("fft", host, n, 0)
    _core.configure(shared_bytes=0)
    assert ours < 1.5 * relative_error("fft", host, n, 0)[0]


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.parametrize("precision", "fd")
@pytest.mark.parametrize("n", [32, 360, 1000, 4096])
def test_errors_are_near_those_of_cufft(name, precision, n):
    host = lines_for(name, n, 2**21 // n, precision)
    ours, profile = relative_error(name, host, n, 1)
    _core.configure(shared_bytes=0)
    theirs, other = relative_error(name, host, n, 1)
    assert transforming(profile)
    assert not transforming(other)
    assert ours < 1.5 * theirs


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    host = sample((3, 20, 32))
    spectrum = fft.rfft2(laid_out(host, layout))
    assert_close(spectrum, np.fft.rfft2(host))
    out = laid_out(np.zeros_like(host), layout)
    assert_close(fft.irfft2(spectrum, out=out), host)


@pytest.mark.parametrize("dtype", ["?", "i2", "f2"])
def test_narrow_dtypes_are_cast_in_the_kernel(dtype):
    host = sample((3, 32), dtype)
    device = pygpu.asarray(host)
    with counting() as growth:
        result = fft.fft(device)
    assert growth.launches == 1
    assert_close(result, np.fft.fft(host))


def test_short_axes_beside_a_long_one():
    host = sample((2, 32, 3), "c8")
    assert_close(fft.ifftn(pygpu.asarray(host)), np.fft.ifftn(host))
    assert_close(fft.irfftn(pygpu.asarray(host)), np.fft.irfftn(host))


def test_nan_and_infinity_stay_in_their_lines():
    host = sample((4, 64))
    host[0, 1], host[2, 2] = np.nan, np.inf
    result = fft.irfft(fft.rfft(pygpu.asarray(host)))
    assert not np.isfinite(result.get()[::2]).any()
    assert_close(result[1::2], host[1::2])


@pytest.mark.parametrize(("kibibytes", "launches"), [(48, 0), (100, 1)])
def test_lines_fit_the_devices_shared_memory(kibibytes, launches):
    """Longer ones are cuFFT's, and blocks take fewer columns."""
    _core.configure(shared_bytes=kibibytes << 10)
    assert len(transforming(relative_error("fft", sample((2, 8192), "c8"), None, 1)[1])) == launches
    host = sample((1024, 1100), "c8")
    error, profile = relative_error("fft", host, None, 0)
    [kernel] = transforming(profile)
    assert error < 2e-7
    assert f"ABREAST = {4 if kibibytes == 48 else 8}," in kernel.source


def measured(program, *hosts):
    """Checks the result against NumPy's. Gives the launches and passes of a second run."""
    arrays = [pygpu.asarray(host) for host in hosts]
    assert_close(program(pygpu, *arrays), program(np, *hosts))
    with pygpu.profile() as profile:
        result = program(pygpu, *arrays)
    del result
    return len(profile.kernels), sum(k.nbytes for k in profile.kernels) / hosts[0].nbytes


def phases(shape, seed):
    return np.exp(1j * sample(shape, "f8", seed))


def propagate(xp, wave, transfer):
    for _ in range(3):
        wave = xp.fft.ifftn(xp.fft.fftn(wave) * transfer)
        wave = wave / (abs(wave) + 1)
    return wave


def propagate_centred(xp, wave, transfer):
    for _ in range(3):
        spectrum = xp.fft.fftshift(xp.fft.fft2(xp.fft.ifftshift(wave)))
        wave = xp.fft.fftshift(xp.fft.ifft2(xp.fft.ifftshift(spectrum * transfer)))
    return wave


@pytest.mark.parametrize("program", [propagate, propagate_centred])
def test_a_step_in_two_dimensions_is_two_kernels(program):
    """Each reads and writes the wave, and one reads the transfer function."""
    assert measured(program, phases((64, 128), 0), phases((64, 128), 1)) == (7, 2 + 3 * 5)


def test_a_step_in_three_dimensions_is_four_kernels():
    shape = (16, 20, 24)
    assert measured(propagate, phases(shape, 0), phases(shape, 1)) == (13, 2 + 3 * 9)


def test_steps_along_one_axis_share_kernels():
    assert measured(propagate, phases(4096, 0), phases(4096, 1)) == (2, 6)


@pytest.mark.parametrize("side", [16, 30])
def test_a_small_image_stays_in_one_block(side):
    def blurred(xp, images, transfer):
        return abs(xp.fft.ifft2(xp.fft.fft2(images) * transfer))

    assert measured(blurred, phases((7, side, side), 0), phases((7, side, side), 1)) == (1, 2.5)


def deconvolve(xp, image, transfer):
    estimate = image
    for _ in range(3):
        ratio = image / (4 + xp.fft.irfft2(xp.fft.rfft2(estimate) * transfer) ** 2)
        estimate = estimate * xp.fft.irfft2(xp.fft.rfft2(ratio) * transfer.conj())
    return estimate


def test_a_value_that_was_wanted_again_is_stored_from_then_on():
    """The estimate is, and the ratio and the spectra are not."""
    launches, passes = measured(deconvolve, sample(SHAPE, "f8"), phases((96, 41), 1))
    assert launches == 1 + 3 * 4
    assert passes == pytest.approx(1 + 3 * 13, abs=1.5)


def test_a_value_of_a_half_spectrum_can_be_left_for_later():
    """It is then computed over its own shape, which is narrower than its tape's was."""

    def offset_spectrum(xp, signal, offsets):
        spectrum = xp.fft.rfft(signal)
        result = spectrum + offsets
        float(xp.fft.fft(signal, axis=0)[0, 0].real)
        return result

    hosts = sample(SHAPE, "f8"), sample((SHAPE[0], 1), "f8")
    with pygpu.profile() as profile:
        result = offset_spectrum(pygpu, *map(pygpu.asarray, hosts))
    assert profile.kernels[-1].label == "add"
    assert profile.kernels[-1].nbytes == 2 * result.nbytes + hosts[1].nbytes
    assert_close(result, offset_spectrum(np, *hosts))


def test_a_loop_that_keeps_each_step_holds_little_else():
    """Each picture is half the size of the wave that it could be computed from again."""
    transfer = pygpu.asarray(phases((128, 64), 0))
    before, pictures, wave = pygpu.stats()["bytes_in_use"], [], transfer
    for _ in range(20):
        pictures.append(abs(fft.ifft2(wave * transfer)))
        wave = fft.fft2(pictures[-1])
    assert pygpu.stats()["bytes_in_use"] - before <= (20 / 2 + 3) * transfer.nbytes


def test_padding_is_neither_stored_nor_transformed():
    def padded(xp, a):
        return xp.fft.fft2(a, (4 * 96, 2 * 80))

    assert measured(padded, phases(SHAPE, 0)) == (2, 1 + 2 + 2 + 8)


@pytest.mark.parametrize("key", [np.s_[10:74, 20:52], np.s_[None, 64:, :32]])
def test_what_a_copy_crops_is_not_stored(key):
    def cropped(xp, a):
        return xp.fft.ifft2(a)[key].copy()

    device = pygpu.asarray(phases((128, 64), 0))
    assert measured(cropped, device.get())[0] == 2
    _core.reset_peak()
    before = pygpu.stats()["bytes_in_use"]
    cropped(pygpu, device).get()
    assert pygpu.stats()["peak_bytes_in_use"] - before == 1.25 * device.nbytes


def test_a_reduction_reads_only_what_it_reduces():
    def power(xp, frames, window):
        return (abs(xp.fft.fft(frames * window)) ** 2).mean(0)

    launches, passes = measured(power, phases(SHAPE, 0), sample(80, "f8"))
    assert launches == 2
    assert passes == pytest.approx(2, abs=0.02)


@pytest.mark.whole_gpu
def test_a_convolution_makes_do_with_room_for_its_two_spectra():
    a, b = (pygpu.to_gpu(np.full((4096, 4096), z, "c8")) for z in (2, 3j))
    ballast = []
    while (excess := pygpu.current_device().memory_info()[0] - 2.7 * a.nbytes) > 0.1 * a.nbytes:
        ballast.append(pygpu.empty(int(excess / 2), "u1"))
    assert fft.ifft2(fft.fft2(a) * fft.fft2(b))[0, 0].item() == 6j * a.size


def test_a_transform_in_place_takes_no_memory():
    host = phases(SHAPE, 0)
    device = pygpu.asarray(host)
    _core.reset_peak()
    fft.ifft2(device, out=device)
    pygpu.flush()
    assert pygpu.stats()["peak_bytes_in_use"] == pygpu.stats()["bytes_in_use"]
    assert_close(device, np.fft.ifft2(host))


def test_a_load_after_a_transform_sees_what_an_earlier_store_overwrote():
    host = phases(SHAPE, 0)
    a = pygpu.asarray(host)
    with counting() as growth:
        old = a + 1
        a *= 2
        result = fft.fft(a) * old
        del old
    assert growth.launches == 1
    assert_close(result, np.fft.fft(2 * host) * (host + 1))
    assert_same(a, 2 * host)


def test_every_interface_fuses():
    a, real = pygpu.asarray(phases(SHAPE, 0)), pygpu.asarray(sample(SHAPE, "f8"))
    plan = fft.Plan(SHAPE, a.dtype, wait_for_finish=False)

    def by_scipy():
        with scipy.fft.set_backend(fft):
            return scipy.fft.ifft2(scipy.fft.fft2(a) * a)

    for kernels, program in [
        (3, lambda: np.fft.ifft2(np.fft.fft2(a) * a)),
        (3, by_scipy),
        (4, lambda: fft.convolve(real, real[:5, :5], "same")),
        (4, lambda: [plan.execute(a) for _ in range(2)]),
    ]:
        with pygpu.profile() as profile:
            result = program()
        assert len(transforming(profile)) == len(profile.kernels) == kernels
        del result


@pytest.mark.parametrize("name", ["dctn", "idstn"])
def test_a_cosine_transform_is_a_pass_for_each_axis(name):
    host = sample(SHAPE, "f8")
    device = pygpu.asarray(host)
    with pygpu.profile() as profile:
        result = getattr(fft, name)(device)
    assert [k for k in profile.kernels if k.nbytes >= host.nbytes] == transforming(profile)
    assert len(transforming(profile)) == 2
    assert_close(result, getattr(scipy.fft, name)(host))


NEW_EXPRESSION = """
from pygpu import fft
a = pygpu.exp(1j * pygpu.arange(12 * 36).reshape(12, 36))
pygpu.flush()

def filtered(terms):
    spectrum = fft.fft(a)
    for _ in range(terms):
        spectrum = spectrum * a + a
    return fft.ifft(spectrum).get().tobytes()

filtered(1)
for k in range(1, 4):
    sum([a] * k, a * a).get()
pygpu.finish_compiling()
filtered(1), pygpu.finish_compiling()
before = pygpu.stats()
apart = filtered(2)
print([pygpu.stats()[name] - before[name] for name in ("compiles", "launches")])
pygpu._core.configure(kernels="own")
print(filtered(2) == apart)
"""


def test_a_new_expression_does_not_wait_for_its_kernel(tmp_path):
    """Another expression has had its transforms, and the general kernel knows its operations."""
    output = output_of(NEW_EXPRESSION, PYGPU_GENERAL_KERNEL="1", PYGPU_CACHE_DIR=str(tmp_path))
    assert output.splitlines() == ["[0, 5]", "True"]
