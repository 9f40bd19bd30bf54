"""Each call fails with NumPy's type of exception, and changes nothing."""

import numpy as np
from oracle import check, lines

ARRAYS = {
    "v": np.array([3, -1, 4, 1.5]),
    "i": np.array([2, 0, 1, 2]),
    "m": np.arange(12.0).reshape(3, 4),
    "a": np.zeros((2, 2, 2)),
    "z": np.array(2.5),
    "e": np.empty((0, 3)),
}


@lines("""
    xp.cumsum(v, out=[0] * 4)
    m.argmax(0, out=v)
    m.argmin(0, out=np.zeros(4))
    v.setflags(write=False); v[:].setflags(write=True)
    v.flags['C'] = True; v
    v.flags['c']
    m.item(12)
    a.item(0, 0)
    xp.require(m, requirements='CF')
    xp.nonzero(z) # NumPy 2.1
    xp.compress(m > 0, m)
    xp.arange()
    xp.arange(0, np.inf)
    xp.arange(0, 1, 0)
    xp.tril(z)
    xp.vander(m)
    xp.diff(v, -1)
    xp.gradient(v, v[:2])
    xp.gradient(m, 1, 1, 1)
    xp.gradient(v, edge_order=3)
    xp.gradient(v > 0)
    xp.convolve(v, v, 'all')
    xp.histogram(v, weights=m)
    xp.histogram(v, range=(1, 0))
    xp.histogram(v, 'none')
    xp.histogram(v, 'auto', weights=v)
    xp.histogram(v, 9, (1, 1 + 4e-16)) # NumPy 2.2
    xp.histogramdd(a)
    xp.histogramdd(m, [2, 2])
    xp.bincount(i[None])
    xp.bincount(i, minlength=-1)
    xp.take_along_axis(v, v, 0)
    xp.choose(i, [])
    xp.choose(v, [1, 2])
    xp.select([], [])
    xp.piecewise(v, [v > 0], [1, 2, 3])
    xp.ix_(m)
    xp.unravel_index(i, (3, 4), 'K')
    xp.ravel_multi_index([i], (3, 4))
    xp.ravel_multi_index([i, i], (2**40, 2**40))
    xp.diag_indices_from(m)
    xp.tril_indices_from(v)
    xp.vstack(iter([v]))
    xp.repeat(v, v)
    xp.delete(m, i > 0, 0)
    xp.insert(v, i[None], 0)
    xp.trim_zeros(v, 'x') # NumPy 2.2
    xp.apply_along_axis(xp.sum, 1, e)
    xp.apply_over_axes(lambda x, axis: x.sum(), m, 0)
    a[..., [0], ...]
    xp.moveaxis(a, (0, 1), 2)
    xp.round(v > 0, 1)
    xp.var(v, ddof=1, correction=1)
    xp.cov(a)
    xp.cov(v, fweights=[1, 2])
    xp.cov(v, fweights=v)
    xp.cov(v, aweights=v)
    xp.cov(v, ddof=0.5)
    xp.pad(v, 1, 'mean', stat_length=-1)
    xp.polyint(v, 3, [1, 2])
    xp.poly(m)
    xp.roots(m)
    xp.polyfit(m, m, 1)
    xp.polyfit(v, v, 3, cov=True)
    xp.quantile(v, 0.5, weights=v, method='inverted_cdf')
    xp.quantile(v, 0.5, weights=i)
    xp.quantile(e, 0.5)
    xp.average(m, 0, v)
    xp.average(v, weights=v * 0)
    xp.mean(v, initial=0)
    xp.isin(v, v, kind='hash')
    xp.sort(v, order='x')
    xp.lexsort([])
    xp.partition(v, 1, kind='quick')
    xp.partition(v, 1.0)
    xp.searchsorted(v, 1, 'middle')
    xp.searchsorted(v, 1, sorter=v)
    xp.searchsorted(v, 1, sorter=i[1:])
    xp.digitize(v + 0j, [0, 1])
    xp.interp(v, v, v, period=0)
    xp.sin.reduce(v)
    xp.sin.outer(v, v)
    xp.subtract.reduce(m, (0, 1))
    xp.maximum.reduce(v, where=v > 0)
    xp.add.accumulate(z)
    xp.add.accumulate(m, (0, 1))
    xp.add.reduceat(v, i[None])
    xp.add.at([1], 0, 1)
    xp.add.at(v, 0)
    xp.lib.stride_tricks.sliding_window_view(m, 2)
    xp.array(v, i)
    v.astype(i)
    v.view(i)
    xp.arange(3, dtype=i)
    xp.linspace(0, 1, dtype=v)
    xp.can_cast(i, v)
    xp.stack([v, v], None)
    xp.fft.fft(m, axis=None)
    xp.fft.irfft(m, None, None)
    xp.roll(v, np.nan) # NumPy 2.2
    xp.roll(v, v * np.inf) # NumPy 2.2
    xp.cov(m, dtype=int)
    z.squeeze(1)
""")
def test_functions(code):
    check(f"{code} # fails", ARRAYS)


@lines("""
    dirichlet(m)
    multinomial(1, [])
    multivariate_hypergeometric([1], 1, method='other')
    multivariate_hypergeometric([-1], 0)
    multivariate_normal([0], [[1]], method='other')
    multivariate_normal([0], [[1]], check_valid='other')
    multivariate_normal([0, 0], [[1]])
    multivariate_normal([0], [[-1]], check_valid='raise')
    choice(3, p=[1])
""")
def test_distributions(code):
    check(f"xp.random.default_rng(0).{code} # fails", ARRAYS)
