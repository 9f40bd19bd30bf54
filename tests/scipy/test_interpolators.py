"""pygpu.scipy.interpolate, against SciPy."""

# check() calls each lambda at once, so it may use the variable of a loop.
# ruff: noqa: B023

import pickle
import re

import numpy as np
import pytest
from common import LAYOUTS, assert_same, counting, laid_out, sample

import pygpu
from pygpu.scipy import interpolate

reference = pytest.importorskip("scipy.interpolate")
spsolve = pytest.importorskip("scipy.sparse.linalg").spsolve
thorough = pytest.mark.thorough

RNG = np.random.default_rng(0)
X, Y = np.sort(RNG.random(9)), sample(9, "f8")
GRID = np.linspace(0, 1, 7), np.r_[1, np.sort(RNG.random(6))[::-1], 0]
VALUES = sample((7, 8), "f8")
POINTS = np.r_[RNG.uniform(-0.1, 1.1, (19, 2)), [[np.nan, 0.5]]]
KINDS = ["linear", "nearest", "nearest-up", "previous", "next", "zero", "slinear", "cubic"]


def check(call, tolerance=1e-12):
    expected = np.asarray(call(reference))
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=1))
    assert_same(call(interpolate), expected, atol=tolerance * largest)


def queries_for(x):
    """Between the knots, on them, half way, just outside, and NaN."""
    spread = np.linspace(x[0] - 0.01, x[-1] + 0.01, 20)
    return np.r_[spread, x, (x[1:] + x[:-1]) / 2, np.nan]


def knots_of(count):
    """Even ones, which need no search, and ones whose steps differ a hundredfold."""
    return np.linspace(0, 1, count), np.cumsum(10 ** np.random.default_rng(1).uniform(-2, 0, count))


def on_grid(module, method, values=VALUES, bounds_error=False, fill_value=np.nan):
    # SciPy's own solver stops at an error of 1e-6.
    exact = {"solver": spsolve} if method in ("slinear", "cubic", "quintic") else {}
    return module.RegularGridInterpolator(GRID, values, method, bounds_error, fill_value, **exact)


def test_a_cubic_spline_and_its_calculus():
    check(lambda m: m.CubicSpline(X, Y)(queries_for(X)))
    check(lambda m: m.CubicSpline(X, Y).derivative().antiderivative().c)


@thorough
@pytest.mark.parametrize("count", [2, 3, 4, 5, 200])
def test_each_end_of_a_cubic_spline(count):
    y = sample(count, "f8")
    y[-1] = y[0]
    for x in knots_of(count):
        for ends in "not-a-knot", "natural", "clamped", "periodic", ((1, 2), (2, -3.5)):
            check(lambda m: m.CubicSpline(x, y, bc_type=ends)(queries_for(x)))


@thorough
def test_three_points_give_a_parabola():
    check(lambda m: m.CubicSpline(X[:3], Y[:3]).c)


@pytest.mark.parametrize("count", [9, *(pytest.param(n, marks=thorough) for n in (2, 3))])
def test_pchip_and_hermite(count):
    x, y = X[:count], Y[:count].round()
    check(lambda m: m.PchipInterpolator(x, y).c)
    check(lambda m: m.CubicHermiteSpline(x, y, -y).c)


@thorough
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_columns(axis):
    y, queries = np.moveaxis(sample((9, 2, 3), "c16"), 0, axis), RNG.random((4, 5))
    ends = (2, np.ones((2, 3))), "not-a-knot"
    check(lambda m: m.CubicSpline(X, y, axis, ends)(queries))
    check(lambda m: m.CubicSpline(X, y, axis).antiderivative()(0.5))
    check(lambda m: m.PchipInterpolator(X, y.real, axis)(queries))
    for kind in "linear", "quadratic":
        check(lambda m: m.interp1d(X, y, kind, axis, fill_value="extrapolate")(queries))


@thorough
def test_a_long_spline():
    x = knots_of(50_000)[1]
    y, queries = np.sin(x), RNG.uniform(x[0], x[-1], 99)
    check(lambda m: m.CubicSpline(x, y)(queries))
    check(lambda m: m.CubicSpline(np.arange(len(x)), y)(queries))


@thorough
@pytest.mark.parametrize("extrapolate", [True, False, "periodic"])
def test_calculus(extrapolate):
    c, queries = sample((3, 8), "f8"), queries_for(X)
    for nu in 1, 3:
        check(lambda m: m.PPoly(c, X, extrapolate)(queries, nu))
        check(lambda m: m.PPoly(c, X, extrapolate).derivative(nu).c)
    check(lambda m: m.PPoly(c, X, extrapolate).antiderivative().c)
    for a, b in (0.3, 0.6), (0.6, 0.3), (-2, 7.5):
        check(lambda m: m.PPoly(c, X, extrapolate).integrate(a, b))


@thorough
def test_falling_breakpoints():
    c = sample((3, 8), "f8")
    for x in knots_of(9):
        check(lambda m: m.PPoly(c, x[::-1])(queries_for(x)))
        check(lambda m: m.PPoly(c, x[::-1]).antiderivative(2).integrate(-1, 0.7))


@thorough
def test_breakpoints_that_the_user_changes():
    def moved(module):
        spline = module.CubicSpline(np.arange(9.0), Y)
        spline.x += 3
        return spline(np.arange(20.0))

    check(moved)
    spline = interpolate.CubicSpline(X, Y)
    spline.c = spline.c[:, :2]
    with pytest.raises(ValueError, match="does not fit"):
        spline(0.9)


def test_a_line_and_a_grid():
    check(lambda m: m.interp1d(X, Y, "slinear", bounds_error=False)(queries_for(X)))
    check(lambda m: on_grid(m, "linear")(POINTS))


@thorough
@pytest.mark.parametrize("kind", [*KINDS, "quadratic", 4, 5])
def test_each_kind_of_line(kind):
    y = sample(200, "f8")
    for x in knots_of(200):
        for fill in "extrapolate", (1, np.array(2.0)):
            options = {"bounds_error": False, "fill_value": fill}
            check(lambda m: m.interp1d(x, y, kind, **options)(queries_for(x)), 1e-10)


@thorough
def test_lines_in_any_order_with_columns():
    order, y = RNG.permutation(9), sample((3, 9))
    check(lambda m: m.interp1d(X[order], y)(X[1:] - 0.001))


@thorough
@pytest.mark.parametrize("kind", ["linear", "previous", "cubic"])
@pytest.mark.parametrize("dtypes", ["fff", "lll", "lfd"])
def test_dtypes_of_lines(kind, dtypes):
    x, y, queries = map(np.asarray, (np.arange(9) * 3, Y * 9, [0, 4.5, 23]), dtypes)
    check(lambda m: m.interp1d(x, y, kind)(queries), 1e-6)


@thorough
@pytest.mark.parametrize(
    "method", ["nearest", "slinear", "cubic", "quintic", "pchip", "cubic_legacy"]
)
def test_each_method_on_a_grid(method):
    check(lambda m: on_grid(m, method)(POINTS), 1e-10)


@thorough
@pytest.mark.parametrize("method", ["linear", "nearest", "cubic"])
def test_forms_of_values_and_points(method):
    values = sample((7, 8, 2), "c8")
    for fill in None, 3:
        check(lambda m: on_grid(m, method, values, False, fill)(POINTS), 1e-10)
    open_grid = np.array([[0.1], [0.2]]), np.array([0.3, 0.4, 0.5])
    for points in (0.2, 0.3), [0.2, 0.3], open_grid, np.zeros((0, 2)):
        check(lambda m: on_grid(m, method, VALUES, True)(points), 1e-10)


@thorough
def test_derivatives_and_other_ranks():
    for nu in (1, 0), (2, 4):
        check(lambda m: on_grid(m, "cubic")(POINTS, nu=nu), 1e-10)
    axes, points = (X, [2.0], range(4)), np.c_[X[::-1], [2] * 9, X * 3]
    check(lambda m: m.interpn(axes, sample((9, 1, 4), "i2"), points))
    check(lambda m: m.interpn([X], Y, X[1:] - 0.001, "pchip"))
    check(lambda m: m.interpn((X, X), np.outer(Y, Y), POINTS[:9], "splinef2d", False), 1e-10)


@thorough
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    axes = [laid_out(axis, layout) for axis in GRID]
    actual = interpolate.interpn(axes, laid_out(VALUES, layout), POINTS, bounds_error=False)
    assert_same(actual, on_grid(reference, "linear")(POINTS), atol=1e-13)


def test_an_even_grid_takes_one_launch_and_stores_only_the_result():
    points, axes = pygpu.asarray(POINTS), (range(7), range(8))
    function = interpolate.RegularGridInterpolator(axes, VALUES, bounds_error=False)
    with counting() as growth:
        result = function(points)
    assert growth.launches == 1
    assert growth.bytes_in_use <= max(result.nbytes, 512)


@pytest.mark.parametrize(
    ("own", "called"),
    [("slinear", None), ("linear", "slinear"), ("slinear_legacy", None), ("linear", None)],
)
@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_grid_follows_new_values_where_scipys_does(own, called, is_replaced):
    def call(module):
        values = VALUES.copy() if module is reference else pygpu.to_gpu(VALUES)
        function = module.RegularGridInterpolator((GRID[0], GRID[1][::-1]), values, own, False)
        function(POINTS[:-1], called)
        if is_replaced and module is reference:
            function._values = values * 2  # it has no setter
        elif is_replaced:
            function.values = values * 2
        else:
            values *= 2
        return function(POINTS[:-1], called)

    check(call, 1e-5)


@thorough
@pytest.mark.parametrize("kind", ["previous", "next"])
def test_a_query_is_on_the_float32_knot_that_it_rounds_to(kind):
    x = np.linspace(0, 1, 11)
    check(lambda module: module.interp1d(x.astype("f4"), np.arange(11.0), kind)(x))


@thorough
def test_a_spline_of_high_degree_on_steps_that_keep_growing():
    x, y = 1.2 ** np.arange(400), np.random.default_rng(1).standard_normal(400)
    check(lambda module: module.interp1d(x, y, 7)(x[:-1] * 1.05), 1e-9)


def test_a_spline_keeps_the_values_that_it_was_made_from():
    y = pygpu.to_gpu(Y)
    function = interpolate.interp1d(X, y, "cubic", copy=False, assume_sorted=True)
    y[...] = 0
    assert_same(function(X), Y, atol=1e-12)


@pytest.mark.parametrize(
    "make",
    [
        lambda: (interpolate.CubicSpline(X, Y), queries_for(X)),
        lambda: (interpolate.interp1d(X, Y, "slinear", bounds_error=False), queries_for(X)),
        lambda: (interpolate.RegularGridInterpolator(GRID, VALUES, bounds_error=False), POINTS),
    ],
)
def test_pickles_hold_public_names(make):
    function, points = make()
    expected, stored = function(points).get(), pickle.dumps(function, 3)
    assert not re.search(rb"pygpu[\w.]*\._|\x00\x00\x00_[a-z]{3}", stored)
    assert_same(pickle.loads(stored)(points), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.CubicSpline(X[::-1], Y),
        lambda m: m.CubicSpline(X[:1], Y[:1]),
        lambda m: m.CubicSpline(X, Y[1:]),
        lambda m: m.CubicSpline(X * 1j, Y),
        lambda m: m.CubicSpline(np.r_[X[1:], np.inf], Y),
        lambda m: m.CubicSpline(X, Y * np.nan),
        lambda m: m.CubicSpline(X, Y, bc_type="periodic"),
        lambda m: m.CubicSpline(X, Y, bc_type=("periodic", "natural")),
        lambda m: m.CubicSpline(X, Y, bc_type=((3, 0), "natural")),
        lambda m: m.CubicSpline(X, Y, bc_type=((1, [0, 0]), "natural")),
        lambda m: m.CubicSpline(X, Y)(0, -1),
        lambda m: m.CubicHermiteSpline(X, Y, Y[1:]),
        lambda m: m.PPoly(np.ones((2, 9)), X),
        lambda m: m.PPoly(np.ones((2, 8)), Y),
        lambda m: m.interp1d(X, Y, "sinc"),
        lambda m: m.interp1d(X, Y[1:]),
        lambda m: m.interp1d(X, Y)(2.0),
        lambda m: m.interp1d(X[:3], Y[:3], "cubic"),
        lambda m: m.interp1d(X.round(), Y, "cubic"),
        lambda m: m.interp1d(X, Y, bounds_error=True, fill_value="extrapolate"),
        lambda m: m.interp1d(X, Y, fill_value=[1, 2]),
        lambda m: m.interpn(GRID, VALUES, POINTS),
        lambda m: m.interpn(GRID, VALUES, np.zeros((2, 3))),
        lambda m: m.interpn(GRID, VALUES.T, [0, 0]),
        lambda m: m.interpn(GRID, VALUES, [0, 0], "sinc"),
        lambda m: m.interpn([Y], Y, [0]),
        lambda m: m.interpn([X[:3]], Y[:3], X[:1], "cubic"),
        lambda m: m.interpn(GRID, VALUES, [0, 0], fill_value=1j),
        lambda m: on_grid(m, "linear")(POINTS, nu=(1, 0)),
    ],
)
def test_bad_arguments(call):
    with pytest.raises((ValueError, NotImplementedError)) as expected:
        call(reference)
    with pytest.raises(expected.type):
        call(interpolate)
