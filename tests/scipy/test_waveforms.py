"""Chirps, periodic waves and pulses, against SciPy."""

import numpy as np
import pytest
from common import assert_same, counting

import pygpu
from pygpu.scipy import signal

reference = pytest.importorskip("scipy.signal")

TIMES = np.linspace(-1, 3, 202).reshape(2, 101).T


def check(name, *args, **kwargs):
    results = (getattr(module, name)(*args, **kwargs) for module in (signal, reference))
    pairs = zip(*(r if isinstance(r, tuple) else [r] for r in results), strict=True)
    for actual, expected in pairs:
        assert_same(actual, expected, atol=1e-12)  # a phase has some hundred radians


@pytest.mark.parametrize("method", ["linear", "quad", "log", "hyperbolic"])
def test_chirps(method):
    for f0, f1 in (2, 3.1), (-5, -4), (3, 3):
        check("chirp", TIMES, f0, 2, f1, method, 30)
    check("chirp", TIMES, 2, 4, 1, method, vertex_zero=False, complex=True)


@pytest.mark.parametrize("name", ["square", "sawtooth"])
def test_periodic_waves(name):
    check(name, 9 * TIMES)
    check(name, np.arange(-7, 20)[:, None], np.array([-0.1, 0, 0.3, 1, 1.1]))
    assert getattr(signal, name)(TIMES.astype("f4"), 0.25).dtype == np.float32


def test_pulses():
    for quadrature, envelope in np.ndindex(2, 2):
        check("gausspulse", TIMES, 3, 0.4, -3, retquad=quadrature, retenv=envelope)
    cutoff = reference.gausspulse("cutoff", 5, tpr=-40)
    assert signal.gausspulse("cutoff", 5, tpr=-40) == pytest.approx(cutoff, 1e-14)
    for arguments in [4], [(3, 4), "mid"], [(3, 4), -1, int], [(3, 4), (2, 1)], [5, [0, 3]]:
        check("unit_impulse", *arguments)


def test_a_wave_fuses():
    times = pygpu.asarray(TIMES.ravel())
    with counting() as counts:
        float((signal.chirp(times, 1, 2, 5) * signal.square(times)).sum())
    assert counts.launches == 1


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("chirp", (TIMES, 1, 2, 3, "cubic")),
        ("chirp", (TIMES, -1, 2, 3, "log")),
        ("chirp", (TIMES, 0, 2, 3, "hyp")),
        ("gausspulse", (TIMES, -1)),
        ("gausspulse", (TIMES, 1, 0)),
        ("gausspulse", (TIMES, 1, 1, 3)),
        ("gausspulse", ("cut",)),
        ("gausspulse", ("cutoff", 1, 1, -3, 1)),
    ],
)
def test_bad_arguments(name, args):
    for module in reference, signal:
        with pytest.raises(ValueError):
            getattr(module, name)(*args)
