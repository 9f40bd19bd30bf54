"""curandom's quasi-random generators."""

import numpy as np
import pytest
from common import assert_same
from scipy import stats

import pygpu
from pygpu import curandom

GENERATORS = [
    getattr(curandom, f"{kind}Sobol{bits}RandomNumberGenerator")
    for kind in ("", "Scrambled")
    for bits in (32, 64)
]


@pytest.mark.parametrize("kind", GENERATORS)
def test_each_dimension_puts_one_point_in_each_cell(kind):
    points = kind().gen_uniform((64, 256), np.float32).get()
    assert points.dtype == np.float32 and points.min() > 0 and points.max() < 1
    assert (np.arange(64) == np.sort((points * 64).astype(int), axis=0).T).all()


def test_the_first_two_dimensions_are_scipys():
    generator = curandom.Sobol32RandomNumberGenerator(curandom.generate_direction_vectors(2), 3)
    expected = stats.qmc.Sobol(2, scramble=False).random(32)
    assert_same(generator.gen_uniform((5, 2), "f8"), expected[3:8], atol=2**-32)
    generator.call_skip_ahead_array(pygpu.to_gpu([8, 8]))
    assert_same(generator.gen_uniform((16, 2), "u4"), (expected[16:] * 2**32).astype("u4"))


def test_many_dimensions_are_more_even_than_chance():
    directions = curandom.generate_direction_vectors(8, curandom.direction_vector_set.VECTOR_64)
    points = curandom.ScrambledSobol64RandomNumberGenerator(directions).gen_uniform((1024, 8), "f8")
    by_chance = stats.qmc.discrepancy(np.random.default_rng(0).random((1024, 8)))
    assert stats.qmc.discrepancy(points.get()) < by_chance / 4
    with pytest.raises(ValueError, match="rows of 32"):
        curandom.Sobol32RandomNumberGenerator(directions)


def test_distributions_are_quantiles_of_the_points():
    first, second, third = (curandom.ScrambledSobol32RandomNumberGenerator() for _ in range(3))
    points = first.gen_uniform(900, "f8").get()
    assert_same(second.gen_normal(900, "f8"), stats.norm.ppf(points), atol=1e-12)
    means = np.tile([0, 0.5, 12, 5000], 225)
    counts = pygpu.to_gpu(means)
    third.fill_poisson(counts)
    assert_same(counts, stats.poisson.ppf(points, means))
    with pytest.raises(ValueError, match="lambda_value"):
        third.gen_poisson(3, "u4", -1)
