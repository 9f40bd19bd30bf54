"""The special functions that are composed of ufuncs, against SciPy."""

import numpy as np
import pytest
import scipy.special

import pygpu
from pygpu import special

pytestmark = pytest.mark.thorough

# Their sums are exact, so both sides see the same poles.
REALS = np.array([-7.25, -4, -3, -2.5, -1, -(2**-20), 0, 2**-20, 0.375, 1, 1.5, 2, 7, 20.5, np.nan])
PAIRS = np.meshgrid(REALS[:-1], REALS[:-1])
BINARY = "binom boxcox boxcox1p huber inv_boxcox inv_boxcox1p poch pseudo_huber zeta"
POSITIVE = REALS[REALS > 0]


def agree(name, *arguments, rtol=1e-12, atol=0):
    with np.errstate(all="ignore"):
        expected = getattr(scipy.special, name)(*arguments)
    actual = getattr(special, name)(*map(pygpu.asarray, arguments)).get()
    np.testing.assert_allclose(actual, expected, rtol, atol, strict=True)


@pytest.mark.parametrize("name", ["cosm1", "loggamma", "sinc", "zeta"])
def test_one_argument(name):
    agree(
        name, np.concatenate([REALS, [-41.5, -2e-4, 60, 1e4]]) + (name == "sinc") * 0.1, rtol=4e-12
    )


@pytest.mark.parametrize("name", BINARY.split())
def test_two_arguments(name):
    agree(name, *PAIRS, atol=1e-13 * (name == "zeta"))  # its terms cancel for a negative q
    agree(name, np.array([np.nan, 2.5]), np.array([2.5, np.nan]))


def test_whole_numbers_are_exact():
    n, k = np.meshgrid(np.arange(40.0), np.arange(-2.0, 42))
    agree("binom", n, k, rtol=1e-14)
    agree("binom", np.array([-0.3, 12.1]), np.arange(9.0)[:, None])
    assert abs(special.binom(1e-7, 1) / 1e-7 - 1) < 1e-13  # SciPy loses eight digits here
    agree("poch", np.array([-4.0, -3]), np.array(-7.3))
    assert special.binom(30, 15) == 155117520 and special.poch(3, 5) == 2520


@pytest.mark.parametrize("name", ["chdtr", "chdtrc", "gdtr", "gdtrc", "pdtr", "pdtrc"])
def test_distributions(name):
    rate = [np.array(1.5)] * name.startswith("g")
    agree(name, *rate, *np.meshgrid(POSITIVE, [-1, 0, *POSITIVE]))


def test_relatives_of_gamma():
    agree("polygamma", *np.meshgrid([0, 1, 2, 5, 30], [-3.3, -0.25, *POSITIVE]))
    expected = scipy.special.multigammaln(POSITIVE + 1, 3)
    np.testing.assert_allclose(special.multigammaln(POSITIVE + 1, 3).get(), expected, 1e-13)
    with pytest.raises(ValueError, match="exceed"):
        special.multigammaln(POSITIVE, 3)


def test_they_behave_as_ufuncs():
    x = pygpu.asarray(POSITIVE, "f")
    assert special.huber(1, x).dtype == "f" and special.huber(1, x.astype(int)).dtype == "d"
    out = pygpu.empty_like(x)
    assert special.boxcox(x, 0.5, out) is out and special.boxcox(x, 2, out=out) is out
    np.testing.assert_allclose(out.get(), (x.get().astype("d") ** 2 - 1) / 2, 1e-6)
    with pytest.raises(TypeError, match="real arguments"):
        special.loggamma(x + 1j)


@pytest.mark.thorough
def test_float32_arguments_of_the_functions_that_are_not_ufuncs():
    x = np.array([1.5, 2, 7], "f")
    for name, *arguments in (("multigammaln", x, 2), ("polygamma", x // 1, x), ("polygamma", 1, x)):
        actual, expected = (
            getattr(module, name)(*arguments) for module in (special, scipy.special)
        )
        assert actual.dtype == expected.dtype
        np.testing.assert_allclose(actual.get(), expected, 1e-6)
