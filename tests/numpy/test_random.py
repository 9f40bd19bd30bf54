"""pygpu.random: NumPy's bits where they are promised, and SciPy's distributions elsewhere."""

import copy
import itertools
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import assert_same, counting, sample
from scipy import stats

import pygpu
from pygpu import _core, curandom, random

N = 40_000
# The seeds are fixed, so a test passes or fails for good. This leaves room for some hundred tests.
SIGNIFICANCE = 1e-4


def both(seed):
    return random.default_rng(seed), np.random.Generator(np.random.Philox(seed))


def assert_uniform_counts(counts):
    assert stats.chisquare(counts).pvalue > SIGNIFICANCE


def assert_follows(draws, law):
    """A chi-square test over bins of about equal mass, with finer ones in the tails."""
    tails = np.array([5e-4, 2e-3, 8e-3])
    edges = np.unique(law.ppf(np.concatenate([tails, np.linspace(0, 1, 41)[1:-1], 1 - tails])))
    counts = np.bincount(np.searchsorted(edges, draws.ravel()), minlength=len(edges) + 1)
    expected = np.diff(law.cdf(edges), prepend=0, append=1) * draws.size
    possible = expected > 1e-6
    assert not counts[~possible].any()
    assert stats.chisquare(counts[possible], expected[possible]).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("seed", [0, 2**70, [1, 2, 3], np.random.SeedSequence(5)], ids=range(4))
def test_doubles_are_numpys_across_calls(seed):
    ours, numpys = both(seed)
    for size in (5, None, (2, 3), 0, 70_001, 70_002, (3, 1, 2)):
        assert_same(ours.random(size), numpys.random(size))
    assert_same(ours.uniform(-1, [2, 3], (4, 2)), numpys.uniform(-1, [2, 3], (4, 2)))
    assert_same(ours.bit_generator.random_raw(5), numpys.bit_generator.random_raw(5))


def test_keys_counters_and_children_are_numpys():
    ours, numpys = (m.Philox(key=2**100 + 7, counter=2**40) for m in (random, np.random))
    assert_same(ours.random_raw(5), numpys.random_raw(5))
    assert_same(ours.advance(9).random_raw(5), numpys.advance(9).random_raw(5))
    ours, numpys = (rng.spawn(2)[1] for rng in both(3))
    assert_same(ours.random(5), numpys.random(5))


def test_the_32_bit_philox_gives_its_authors_known_answer():
    words = _core.draw("uniform", np.uint32, 4, 0, 0)
    assert_same(words, np.array([0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8], np.uint32))


CHEAP_DRAWS = [
    lambda rng, n: rng.random(n, "f4"),
    lambda rng, n: rng.standard_normal(n, "f4"),
    lambda rng, n: rng.standard_normal(n),
    lambda rng, n: rng.integers(2**63 + 1, size=n, dtype="u8"),
]


@pytest.mark.parametrize("draw", CHEAP_DRAWS)
def test_draws_do_not_depend_on_how_they_are_cut_or_fused(draw):
    whole = draw(random.default_rng(1), 70_010).get()
    rng = random.default_rng(1)
    pieces = [draw(rng, n).get() for n in (3, 70_001, 6)]
    np.testing.assert_array_equal(np.concatenate(pieces), whole)
    assert_same(draw(random.default_rng(1), 70_010).max(), whole.max())
    _core.configure(fusion=False)
    assert_same(draw(random.default_rng(1), 9), whole[:9])


def test_a_broadcast_draw_is_drawn_once():
    ours, numpys = both(20)
    grids = [rng.random((7, 1)) * 3 - rng.random(9) + rng.random() for rng in (ours, numpys)]
    assert_same(*grids)


def test_a_monte_carlo_estimate_is_one_kernel():
    ours, numpys = both(2)
    with counting() as grown:
        inside = (ours.random(N) ** 2 + ours.random(N) ** 2 < 1).sum()
    assert grown.launches == 1
    assert_same(inside, (numpys.random(N) ** 2 + numpys.random(N) ** 2 < 1).sum())


LAWS = [
    ("random", (N, "f4"), stats.uniform()),
    ("standard_normal", (N, "f4"), stats.norm()),
    ("standard_exponential", (N, "f4"), stats.expon()),
    *[("standard_gamma", (k, N, "f4"), stats.gamma(k)) for k in (0.3, 4, 1e6)],
    *[("gamma", (k, 2, N), stats.gamma(k, scale=2)) for k in (0.02, 1, 2.5, 1e12)],
    ("normal", (3, 2, N), stats.norm(3, 2)),
    ("lognormal", (0, 0.5, N), stats.lognorm(0.5)),
    ("exponential", (3, N), stats.expon(scale=3)),
    *[("beta", (a, b, N), stats.beta(a, b)) for a, b in ((0.05, 0.5), (2, 7))],
    ("chisquare", (3, N), stats.chi2(3)),
    ("noncentral_chisquare", (0.5, 4, N), stats.ncx2(0.5, 4)),
    ("f", (3, 8, N), stats.f(3, 8)),
    ("noncentral_f", (3, 8, 30, N), stats.ncf(3, 8, 30)),
    ("standard_t", (2.5, N), stats.t(2.5)),
    ("standard_cauchy", (N,), stats.cauchy()),
    ("laplace", (1, 2, N), stats.laplace(1, 2)),
    ("logistic", (1, 2, N), stats.logistic(1, 2)),
    ("gumbel", (1, 2, N), stats.gumbel_r(1, 2)),
    ("rayleigh", (2, N), stats.rayleigh(scale=2)),
    ("weibull", (1.7, N), stats.weibull_min(1.7)),
    ("pareto", (3, N), stats.lomax(3)),
    ("power", (3, N), stats.powerlaw(3)),
    ("triangular", (1, 2, 5, N), stats.triang(0.25, 1, 4)),
    ("vonmises", (0, 2, N), stats.vonmises(2)),
    ("vonmises", (3, 0, N), stats.uniform(-np.pi, 2 * np.pi)),
    ("vonmises", (0, 1e12, N), stats.norm(0, 1e-6)),
    ("wald", (2, 3, N), stats.invgauss(2 / 3, scale=3)),
    ("integers", (-3, 17, N), stats.randint(-3, 17)),
    *[("poisson", (mean, N), stats.poisson(mean)) for mean in (0.1, 9.9, 10, 47.3, 1e5)],
    ("poisson", (1e17, N), stats.norm(1e17, 1e17**0.5)),
    *[
        ("binomial", (n, p, N), stats.binom(n, p))
        for n, p in ((1, 0.3), (19, 0.5), (20, 0.5), (1000, 0.995), (300, 0.8), (10**9, 0.4))
    ],
    ("binomial", (10**18, 3e-17, N), stats.poisson(30)),
    ("negative_binomial", (3.5, 0.2, N), stats.nbinom(3.5, 0.2)),
    ("geometric", (0.15, N), stats.geom(0.15)),
    *[
        ("hypergeometric", (good, bad, n, N), stats.hypergeom(good + bad, good, n))
        for good, bad, n in ((1, 1, 1), (7, 3, 8), (3, 50, 40), (400, 90, 60), (900, 2000, 1000))
    ],
    ("logseries", (0.9, N), stats.logser(0.9)),
    ("zipf", (2.7, N), stats.zipf(2.7)),
]


@pytest.mark.parametrize(("name", "arguments", "law"), LAWS, ids=[law[0] for law in LAWS])
def test_distribution(name, arguments, law):
    ours, numpys = both(7)
    draws, reference = getattr(ours, name)(*arguments).get(), getattr(numpys, name)(*arguments)
    assert (draws.dtype, draws.shape) == (reference.dtype, reference.shape)
    assert_follows(draws, law)


def test_neighbours_and_successive_calls_are_independent():
    rng = random.default_rng(3)
    draws = [draw(rng, N).get().reshape(-1, 4) for draw in CHEAP_DRAWS * 2]
    ranks = stats.rankdata(np.concatenate(draws, axis=1, dtype=float), axis=0)
    for values in (ranks, abs(ranks - ranks.mean())):
        correlations = np.corrcoef(values.T) - np.eye(32)
        assert abs(correlations).max() < 5 / np.sqrt(N / 4)


def test_degenerate_parameters():
    rng = random.default_rng(0)
    for draws, value in [
        (rng.poisson(0, N), 0),
        (rng.binomial(0, 0.5, N), 0),
        (rng.binomial(77, 1, N), 77),
        (rng.geometric(1, N), 1),
        (rng.logseries(0, N), 1),
        (rng.zipf(np.inf, N), 1),
        (rng.hypergeometric(5, 0, 3, N), 3),
        (rng.hypergeometric(5, 4, 9, N), 5),
        (rng.gamma(0, 1, N), 0.0),
        (rng.gamma(np.nan, 1, N), np.nan),
        (rng.gamma(np.inf, 1, N), np.inf),
        (rng.weibull(0, N), 0.0),
        (rng.vonmises(0, np.nan, N), np.nan),
    ]:
        assert_same(draws, np.full(N, value))


def test_tiny_beta_parameters_give_the_two_ends():
    draws = random.default_rng(0).beta(1e-9, 3e-9, N).get()
    assert stats.binomtest(int((draws > 0.5).sum()), N, 0.25).pvalue > SIGNIFICANCE
    assert np.isfinite(draws).all()


@pytest.mark.parametrize("put", [list, np.array, pygpu.to_gpu])
def test_array_parameters_broadcast(put):
    rng, means = random.default_rng(4), put([0.5, 30, 2000])
    assert rng.poisson(means).shape == rng.normal(means).shape == (3,)
    draws = rng.poisson(means, (N, 3)).get()
    for column, mean in zip(draws.T, (0.5, 30, 2000), strict=True):
        assert_follows(column, stats.poisson(mean))
    draws = rng.integers(put([-5, 0, 100]), 110, (N, 3), "i1").get()
    assert (draws.min(0).tolist(), draws.max(0).tolist()) == ([-5, 0, 100], [109] * 3)


def test_integers_reach_both_ends_of_any_range_without_bias():
    rng = random.default_rng(5)
    assert set(rng.integers(2, size=N, dtype=bool).get()) == {False, True}
    assert len(set(rng.integers(-128, 127, N, "i1", endpoint=True).get())) == 256
    assert_uniform_counts(
        np.bincount((rng.integers(2**64, size=N, dtype="u8").get() >> 60).astype(int))
    )
    assert_uniform_counts(
        np.bincount((rng.integers(3 << 62, size=N, dtype="u8").get() % 3).astype(int))
    )


@pytest.mark.parametrize("length", [0, 1, 2, 17, 256, 70_001])
def test_a_permutation_holds_each_index_once(length):
    order = random.default_rng(6).permutation(length).get()
    np.testing.assert_array_equal(np.sort(order), np.arange(length), strict=True)
    if length > 200:
        assert stats.spearmanr(order, np.arange(length)).pvalue > SIGNIFICANCE
        assert stats.spearmanr(order[1:], order[:-1]).pvalue > SIGNIFICANCE


def test_all_orders_are_equally_likely():
    rng = random.default_rng(8)
    lines = rng.permuted(np.tile(np.arange(5), (12_000, 1)), axis=1).get()
    orders, counts = np.unique(lines, axis=0, return_counts=True)
    assert orders.tolist() == [list(order) for order in itertools.permutations(range(5))]
    assert_uniform_counts(counts)
    lines = rng.permuted(np.tile(np.arange(15), (4000, 1)), axis=1).get()
    parities = sum(lines[:, i] > lines[:, j] for i, j in itertools.combinations(range(15), 2)) % 2
    assert_uniform_counts(np.bincount(parities))


def test_shuffle_moves_whole_rows_wherever_they_live():
    x = sample((30, 4), "f8")
    expected = x[random.default_rng(9).permutation(30).get()]
    assert_same(random.default_rng(9).permutation(x), expected)
    assert random.default_rng(9).permutation(pygpu.ones(3, int).sum()).shape == (3,)
    assert_same(random.default_rng(9).permutation(x.T, axis=1), expected.T)
    for rows in (pygpu.to_gpu(x), x.copy(), x.tolist()):
        random.default_rng(9).shuffle(rows)
        np.testing.assert_array_equal(np.asarray(rows), expected)


def test_choice():
    rng, x = random.default_rng(10), sample((3, 6), "f8")
    assert_uniform_counts(np.bincount(rng.choice(7, N).get()))
    assert rng.choice(x, (2, 5), axis=1).shape == (3, 2, 5)
    assert float(rng.choice(pygpu.to_gpu(x[0]))) in x[0]
    assert rng.choice([], 0).shape == (0,)
    distinct = rng.choice(10**15, N, replace=False).get()
    assert len(set(distinct)) == N
    assert_follows(distinct, stats.uniform(0, 10**15))


def test_weighted_choice():
    (ours, numpys), p = both(11), [0.5, 0, 0.125, 0.375]
    assert_same(ours.choice(4, 1000, p=p), numpys.choice(4, 1000, p=p))
    samples = np.array([ours.choice(4, 3, False, p).get() for _ in range(300)])
    assert (np.sort(samples) == [0, 2, 3]).all()
    firsts = np.bincount(samples[:, 0])[[0, 2, 3]]
    assert stats.chisquare(firsts, [150, 37.5, 112.5]).pvalue > SIGNIFICANCE


def test_multinomial_and_dirichlet():
    rng, p = random.default_rng(12), np.array([0.1, 0, 0.3, 0.2, 0.4])
    counts = rng.multinomial(50, p, N // 4).get()
    assert (counts.sum(1) == 50).all()
    assert not counts[:, 1].any()
    shares = rng.dirichlet(10 * p, N // 4).get()
    np.testing.assert_allclose(shares.sum(1), 1, rtol=1e-14)
    for i in (0, 3, 4):
        assert_follows(counts[:, i], stats.binom(50, p[i]))
        assert_follows(shares[:, i], stats.beta(10 * p[i], 10 - 10 * p[i]))
    assert_same(rng.multinomial([3, 4], [1.0]), np.array([[3], [4]]))


@pytest.mark.parametrize("method", ["svd", "cholesky"])
def test_multivariate_normal(method):
    rng, mean, cov = random.default_rng(13), [1, -2], np.array([[2, -0.8], [-0.8, 1]])
    draws = rng.multivariate_normal(mean, cov, N, method=method).get()
    for w in np.array([[1, 0], [0, 1], [1, 1]]):
        assert_follows(draws @ w, stats.norm(w @ mean, np.sqrt(w @ cov @ w)))
    with pytest.warns(RuntimeWarning, match="semidefinite"):
        rng.multivariate_normal(mean, [[1, 2], [2, 1]])


def test_out():
    ours, numpys = both(14)
    for order in "CF":
        out = pygpu.empty((3, 4), order=order)
        assert ours.random(out=out) is out
        assert_same(out, numpys.random(out=np.empty((3, 4), order=order)))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda rng: rng.random(-1)),
        (TypeError, lambda rng: rng.random(2.5)),
        (TypeError, lambda rng: rng.random(2, "i4")),
        (TypeError, lambda rng: rng.random(out=np.empty(2, "f4"))),
        (ValueError, lambda rng: rng.random(3, out=np.empty(2))),
        (ValueError, lambda rng: rng.normal(0, -1)),
        (ValueError, lambda rng: rng.normal([0, 1], 1, 3)),
        (ValueError, lambda rng: rng.normal([[0], [1]], 1, 3)),
        (TypeError, lambda rng: rng.normal(np.array([1j]))),
        (ValueError, lambda rng: rng.uniform(1, 0)),
        (OverflowError, lambda rng: rng.uniform(0, np.inf)),
        (ValueError, lambda rng: rng.poisson([1, np.nan])),
        (ValueError, lambda rng: rng.poisson(1e19)),
        (ValueError, lambda rng: rng.binomial(3, 1.5)),
        (ValueError, lambda rng: rng.geometric(0)),
        (ValueError, lambda rng: rng.zipf(1)),
        (ValueError, lambda rng: rng.hypergeometric(2, 2, 5)),
        (ValueError, lambda rng: rng.triangular(0, 2, 1)),
        (ValueError, lambda rng: rng.integers(3, 3)),
        (ValueError, lambda rng: rng.integers([1, 5], 3)),
        (ValueError, lambda rng: rng.integers(257, dtype="u1")),
        (TypeError, lambda rng: rng.integers(3, dtype="f4")),
        (ValueError, lambda rng: rng.choice(0)),
        (ValueError, lambda rng: rng.choice(2.5)),
        (ValueError, lambda rng: rng.choice(3, 4, replace=False)),
        (ValueError, lambda rng: rng.choice(2, p=[0.5, 0.6])),
        (ValueError, lambda rng: rng.choice(2, 2, False, [1, 0])),
        (ValueError, lambda rng: rng.multinomial(2, [0.8, 0.8, 0])),
        (np.exceptions.AxisError, lambda rng: rng.permutation([1, 2], axis=1)),
        (TypeError, lambda rng: rng.shuffle((1, 2))),
    ],
)
def test_a_bad_call_raises_what_numpy_raises_and_draws_nothing(error, call):
    ours, numpys = both(0)
    before = ours.bit_generator.state
    for rng in (numpys, ours):
        with pytest.raises(error):
            call(rng)
    assert ours.bit_generator.state == before


def test_parameters_on_the_device_are_checked():
    with pytest.raises(ValueError, match="scale must be at least 0"):
        random.default_rng().normal(0, pygpu.to_gpu([1.0, -1.0]))


def test_state_survives_pickles_and_copies():
    rng = random.default_rng(15)
    rng.standard_normal(3)
    twins = [pickle.loads(pickle.dumps(rng)), copy.deepcopy(rng), random.default_rng()]
    twins[2].bit_generator.state = rng.bit_generator.state
    expected = rng.standard_normal(5).get()
    for twin in twins:
        assert_same(twin.standard_normal(5), expected)


def test_threads_never_share_a_draw():
    ours, numpys = both(16)
    with ThreadPoolExecutor(4) as pool:
        draws = list(pool.map(lambda _: ours.random(5).get(), range(200)))
    np.testing.assert_array_equal(np.sort(draws, axis=None), np.sort(numpys.random(1000)))


def test_a_draw_may_interrupt_another():
    """As a signal handler or a finalizer does; a trace function does so at every instruction."""
    ours, numpys = both(16)
    draws = []

    def interrupt(frame, *_):
        frame.f_trace_opcodes = True
        draws.append(ours.random(1))
        return interrupt

    earlier = sys.gettrace()
    sys._getframe().f_trace_opcodes = True  # Python 3.12 has to hear of this before tracing starts
    sys.settrace(interrupt)
    try:
        draws.append(ours.random(1))
    finally:
        sys.settrace(earlier)
    assert len(draws) > 50
    np.testing.assert_array_equal(
        np.sort([x.item() for x in draws]), np.sort(numpys.random(len(draws)))
    )


@pytest.mark.parametrize(
    "draw",
    [
        "rng.random()",
        "2 * rng.normal() - abs(rng.uniform())",
        "rng.poisson(3)",
        "1j * rng.random()",
        "legacy.rand() * legacy.randint(5) * legacy.normal()",
        "rng.integers(5)",
        "rng.random(1)",
        "np.sqrt(rng.random())",
        "np.float64(2) * rng.random()",
    ],
)
def test_a_single_draw_promotes_as_numpys(draw):
    ours, numpys = (
        eval(draw, {"np": np, "rng": module.default_rng(0), "legacy": module.RandomState(0)})
        for module in (random, np.random)
    )
    x = np.ones(2, "f4")
    assert_same(pygpu.to_gpu(x) * ours, (x * ours.get()).astype((x * numpys).dtype))


def test_none_is_no_parameter():
    with pytest.raises(TypeError, match="scale"):
        random.default_rng(0).normal(0, None)


def test_numpys_bit_generators_give_the_seed():
    first, second = (random.Generator(random.PCG64(1)).bytes(13) for _ in range(2))
    assert len(first) == 13
    assert first == second != random.Generator(random.PCG64(2)).bytes(13)


def test_legacy_functions():
    random.seed(17)
    rng = random.default_rng(17)
    assert_same(random.rand(2, 3), rng.random((2, 3)).get())
    state = random.get_state()
    assert_same(random.randn(), rng.standard_normal().get())
    assert_same(random.randint(5, size=4), rng.integers(5, size=4).get())
    assert -1 < float(random.uniform(0, -1)) <= 0
    random.set_state(state)
    assert_same(random.randn(2), random.RandomState(17).randn(8).get()[6:])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_curandom_floats(dtype):
    generator = curandom.XORWOWRandomNumberGenerator(lambda n: pygpu.full(n, -5, "i4"))
    data = pygpu.empty(N, dtype)
    for name, arguments, law in [
        ("uniform", (), stats.uniform()),
        ("normal", (), stats.norm()),
        ("log_normal", (1, 0.5), stats.lognorm(0.5, scale=np.e)),
    ]:
        fresh = getattr(generator, f"gen_{name}")(N, dtype, *arguments)
        getattr(generator, f"fill_{name}")(data, *arguments)
        assert fresh.dtype == dtype
        assert_follows(np.stack([fresh.get(), data.get()]), law)


def test_curandom_integers():
    np.random.seed(18)
    generator = curandom.MRG32k3aRandomNumberGenerator(curandom.seed_getter_unique)
    assert_follows(generator.gen_uniform(N, np.int32).get(), stats.uniform(-(2**31), 2**32))
    means = pygpu.full(N, 12, np.uint32)
    generator.fill_poisson(means)
    assert_follows(means.get(), stats.poisson(12))
    with pytest.raises(NotImplementedError, match="int32"):
        generator.gen_normal(3, np.int32)


def test_curandom_follows_numpys_seed_and_skips_ahead():
    runs = []
    for _ in range(2):
        np.random.seed(19)
        runs.append((curandom.rand(N).get(), curandom.XORWOWRandomNumberGenerator()))
    (draws, generator), (again, twin) = runs
    np.testing.assert_array_equal(draws, again)
    assert draws.dtype == np.float32
    assert_follows(draws, stats.uniform())
    skipped = 2 * twin.block_count * twin.generators_per_block
    twin.call_skip_ahead(2)
    assert_same(twin.gen_uniform(4, "f4"), generator.gen_uniform(skipped + 4, "f4").get()[skipped:])


def test_subnormal_parameters_and_draws():
    generator = pygpu.random.default_rng(5)
    for a in 1e-320, pygpu.full(40_000, 1e-320):
        assert abs(float(generator.beta(a, 3e-320, 40_000).mean()) - 0.25) < 0.01
    shares = generator.dirichlet([1e-320, 0, 3e-320], 40_000).mean(0).get()
    np.testing.assert_allclose(shares, [0.25, 0, 0.75], atol=0.01)
    assert generator.dirichlet([0, 0]).tolist() == [0, 0]
    draws = generator.beta(1e-3, 1, 40_000)  # whose distribution function is x ** a
    subnormal = float(((draws > 0) & (draws < 1e-309)).mean())
    assert abs(subnormal - (1e-309**1e-3 - 5e-324**1e-3)) < 0.003
