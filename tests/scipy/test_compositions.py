"""SciPy's functions that are a few calls of others: matrices, chirps, distances and cubics."""

from operator import attrgetter

import numpy as np
import pytest
import scipy
from common import sample

import pygpu
import pygpu.scipy

pytestmark = pytest.mark.thorough

X, TABLE, KNOTS = sample(21, "d"), sample((7, 3), "d"), np.array([0, 1, 1.5, 3, 4, 6, 6.5])
QUERIES = np.linspace(-1, 7, 17)


def agree(actual, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            agree(*pair)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_allclose(actual.get(), expected, 1e-11, 1e-11, strict=True)
    else:
        assert actual == expected


def uploaded(arguments):
    return [pygpu.asarray(a) if isinstance(a, np.ndarray) else a for a in arguments]


CALLS = [
    ("linalg.bandwidth", np.triu(TABLE, -1)), ("linalg.bandwidth", np.zeros((2, 2))),
    ("linalg.companion", [2, 3, 4]), ("linalg.companion", TABLE), ("linalg.companion", [1, 2]),
    ("linalg.dft", 6), ("linalg.dft", 5, "sqrtn"), ("linalg.dft", 1, "n"),
    ("linalg.fiedler", X), ("linalg.fiedler", [1, 5, 2]), ("linalg.hadamard", 8),
    ("linalg.hadamard", 1, "f"), ("linalg.helmert", 5), ("linalg.helmert", 4, True),
    ("linalg.hilbert", 4), ("linalg.khatri_rao", TABLE, TABLE[:2]),
    ("linalg.leslie", X[:4], X[4:7]), ("linalg.leslie", [1, 2], [3]),
    *[
        ("linalg.convolution_matrix", X[:length], n, mode)
        for length, n in [(4, 6), (6, 4), (3, 3), (1, 2), (5, 1)]
        for mode in ("full", "same", "valid")
    ],
    ("signal.czt", X), ("signal.czt", TABLE, 5), ("signal.czt", X.astype("f"), 1),
    ("signal.czt", X, 30, 0.999 * np.exp(-0.1j), 1.01j), ("signal.czt", X[:1]),
    ("signal.czt_points", 5), ("signal.czt_points", 5, 0.9j, 2), ("signal.zoom_fft", X, 0.5),
    ("signal.zoom_fft", TABLE, np.array([0.2, 0.7]), 9), ("signal.deconvolve", X, [2, 1, 0.5]),
    ("signal.deconvolve", [1, 3, 3, 1], [1, 1]), ("signal.check_COLA", "hann", 8, 4),
    ("signal.check_NOLA", "hann", 8, 0), ("signal.max_len_seq", 4),
    *[
        ("spatial.distance.pdist", TABLE, metric)
        for metric in ("euclidean", "cosine", "seuclidean", "mahalanobis")
    ],
    ("spatial.distance.pdist", TABLE[:1]), ("spatial.distance.squareform", X),
    ("spatial.distance.squareform", np.array([3])), ("spatial.distance.squareform", X[:0]),
    ("spatial.distance.squareform", abs(X[:, None] - X)),
    ("spatial.distance_matrix", TABLE, TABLE[:4], 3),
    ("interpolate.pchip_interpolate", KNOTS, TABLE, QUERIES),
    ("interpolate.pchip_interpolate", KNOTS, TABLE, QUERIES, [0, 1]),
    ("interpolate.interpn", (KNOTS, KNOTS[:3]), TABLE, (2.0, 0.5)),
]  # fmt: skip


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
def test_against_scipy(call):
    function, arguments = attrgetter(call[0]), call[1:]
    agree(function(pygpu.scipy)(*uploaded(arguments)), function(scipy)(*arguments))


@pytest.mark.parametrize(
    "call",
    [
        ("linalg.companion", [0, 1]), ("linalg.hadamard", 6), ("linalg.dft", 2, "N"),
        ("linalg.leslie", X, X), ("linalg.khatri_rao", TABLE, TABLE.T),
        ("linalg.convolution_matrix", X, 0), ("signal.czt", X, 2.5), ("signal.czt", X, 0),
        ("signal.zoom_fft", X, [1, 2, 3]), ("signal.deconvolve", TABLE, X),
        ("spatial.distance.pdist", X), ("spatial.distance.squareform", X[:4]),
        ("spatial.distance.squareform", TABLE[:3]), ("spatial.distance.squareform", X, "tovector"),
    ],
    ids=lambda call: call[0],
)  # fmt: skip
def test_bad_arguments(call):
    for library in (scipy, pygpu.scipy):
        with pytest.raises(ValueError):
            attrgetter(call[0])(library)(*call[1:])


def test_a_zoom_is_reused_along_any_axis():
    ours, theirs = (
        library.signal.ZoomFFT(7, [10, 20], 5, fs=100, endpoint=True)
        for library in (pygpu.scipy, scipy)
    )
    agree(ours(TABLE, axis=0), theirs(TABLE, axis=0))
    agree(ours.points(), np.exp(2j * np.pi * np.linspace(0.1, 0.2, 5)))
    with pytest.raises(ValueError, match="length 7"):
        ours(TABLE)


@pytest.mark.parametrize("method", ["akima", "makima"])
@pytest.mark.parametrize("y", [TABLE, TABLE[:2], TABLE[:3], np.array([0, 0, 0, 1, 2, 2, 2.0])])
def test_akima(method, y):
    ours, theirs = (
        library.interpolate.Akima1DInterpolator(KNOTS[: len(y)], y, method=method)
        for library in (pygpu.scipy, scipy)
    )
    agree(ours(QUERIES), theirs(QUERIES))


def agree_as_splines(ours, theirs):
    agree(ours.tck, theirs.tck)
    agree(ours(np.append(QUERIES, np.nan)), theirs(np.append(QUERIES, np.nan)))
    agree(ours(QUERIES[:6].reshape(2, 3), 1, False), theirs(QUERIES[:6].reshape(2, 3), 1, False))
    if not ours.k:  # from its repeated last knot on, SciPy's integral drops to zero
        agree(ours.integrate(0, KNOTS[-1]), theirs.c[:-1].T @ np.diff(KNOTS))
        return
    agree(ours.antiderivative()(QUERIES), theirs.antiderivative()(QUERIES))
    agree(ours.derivative()(QUERIES), theirs.derivative()(QUERIES))
    for extrapolate in (None, False):
        agree(ours.integrate(8, -0.5, extrapolate), theirs.integrate(8, -0.5, extrapolate))


@pytest.mark.parametrize(
    "options",
    [
        *[{"k": k} for k in range(6)],
        *[{"bc_type": ends} for ends in ("natural", "periodic", ("clamped", [(2, X[:3])]))],
    ],
    ids=str,
)
def test_splines_through_data(options):
    y = np.vstack([TABLE[:-1], TABLE[0]]).T
    agree_as_splines(
        *(
            library.interpolate.make_interp_spline(KNOTS, y, axis=1, **options)
            for library in (pygpu.scipy, scipy)
        )
    )


def test_a_spline_with_repeated_knots():
    t = [-1, 0, 0.5, 2, 2, 3, 5, 6, 8]
    ours, theirs = (each.interpolate.BSpline(t, X[:6], 2) for each in (pygpu.scipy, scipy))
    agree_as_splines(ours, theirs)
    ours.c = ours.c[:3]
    with pytest.raises(ValueError, match="do not fit"):
        ours(1)
    with pytest.raises(ValueError, match="order"):
        pygpu.scipy.interpolate.BSpline(t[::-1], X, 2)
    with pytest.raises(NotImplementedError, match="tck"):
        pygpu.scipy.interpolate.make_interp_spline(KNOTS, TABLE, 5, bc_type="periodic")
