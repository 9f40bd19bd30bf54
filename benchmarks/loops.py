"""Python loops over small pieces, as textbooks and first drafts write them. NumPy is a peer here.

python run.py --workloads loops --libraries pygpu,cupy,numpy
"""

import itertools

import numpy as np
import programs
from rows import Rows, uniform

ROWS = Rows()


def loop(*shapes):
    def register(program):
        ROWS.add(
            f"loop/{program.__name__}",
            lambda xp, *arrays: program(xp, *(a.copy() for a in arrays)),
            lambda: [uniform(shape, seed, "float64") for seed, shape in enumerate(shapes)],
        )

    return register


@loop((100, 120), (100, 120))
def plate_with_walls(xp, t, source):
    for _ in range(300):
        old = t.copy()
        around = old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2]
        t[1:-1, 1:-1] = around / 4 + 0.01 * source[1:-1, 1:-1]
        t[:, 0] = t[:, 1]
        t[:, -1] = (t[:, -2] + 0.1) / 1.1
        t[0, :] = 1
        t[-1, :] = t[-2, :]
    return t


@loop(5000)
def plucked_string(xp, now):
    before = now.copy()
    for _ in range(2000):
        after = 2 * now - before
        after[1:-1] += 0.5 * (now[2:] - 2 * now[1:-1] + now[:-2])
        after[0] = after[-1] = 0
        before, now = now, after
    return now


@loop(20_000, 20_000)
def ragged_means(xp, values, weights):
    edges = np.append(0, np.random.default_rng(0).poisson(5, 3000).cumsum()).tolist()
    means = xp.zeros(len(edges) - 1)
    for group, (start, stop) in enumerate(itertools.pairwise(edges)):
        w = weights[start:stop]
        means[group] = w @ values[start:stop] / (w.sum() + 1)
    return means


@loop((300, 301))
def elimination(xp, a):
    n = len(a)
    a[:, :n] += n * xp.eye(n)
    for k in range(n - 1):
        a[k + 1 :, k:] -= a[k + 1 :, k : k + 1] / a[k, k] * a[k, k:]
    x = xp.zeros(n)
    for k in reversed(range(n)):
        x[k] = (a[k, n] - a[k, k + 1 : n] @ x[k + 1 :]) / a[k, k]
    return x


@loop(60, 70)
def time_warping(xp, a, b):
    cost = xp.full((len(a) + 1, len(b) + 1), 1e9)
    cost[0, 0] = 0
    for i in range(len(a)):
        for j in range(len(b)):
            best = xp.minimum(cost[i, j], xp.minimum(cost[i, j + 1], cost[i + 1, j]))
            cost[i + 1, j + 1] = abs(a[i] - b[j]) + best
    return cost[1:, 1:]


@loop((80, 500))
def orthonormal_rows(xp, a):
    for i in range(len(a)):
        for j in range(i):
            a[i] -= (a[i] @ a[j]) * a[j]
        a[i] /= xp.sqrt(a[i] @ a[i])
    return a


@loop((64, 3), (64, 3))
def springs(xp, x, v):
    for _ in range(500):
        apart = x[None] - x[:, None]
        length = xp.sqrt((apart**2).sum(-1, keepdims=True) + 0.1)
        v += 1e-3 * (apart * (1 - 0.5 / length)).sum(1) - 0.01 * v
        v -= v.mean(0)
        x += 0.01 * v
    return x


@loop((120, 120))
def shortest_routes(xp, d):
    d **= 8
    for via in range(len(d)):
        for start in range(len(d)):
            d[start] = xp.minimum(d[start], d[start, via] + d[via])
    return d


@loop(400, 400, 400)
def tridiagonal_solve(xp, lower, upper, right):
    middle = lower + upper + 1
    for i in range(1, len(right)):
        factor = lower[i] / middle[i - 1]
        middle[i] -= factor * upper[i - 1]
        right[i] -= factor * right[i - 1]
    right[-1] /= middle[-1]
    for i in range(len(right) - 2, -1, -1):
        right[i] = (right[i] - upper[i] * right[i + 1]) / middle[i]
    return right


@loop((70, 70))
def cholesky(xp, a):
    a = a + a.T + 2 * len(a) * xp.eye(len(a))
    low = xp.zeros_like(a)
    for i in range(len(a)):
        for j in range(i):
            low[i, j] = (a[i, j] - xp.dot(low[i, :j], low[j, :j])) / low[j, j]
        low[i, i] = xp.sqrt(a[i, i] - xp.sum(low[i, :i] ** 2))
    return low


@loop((3, 200))
def lorenz_ensemble(xp, state):
    return programs.lorenz_ensemble(xp, state, dt=0.002, steps=300)


@loop((600, 24), (24, 24))
def viterbi_scores(xp, emitted, moves):
    emitted, moves = xp.log(emitted), xp.log(moves / moves.sum(axis=1, keepdims=True))
    score = xp.zeros_like(emitted)
    came_from = xp.zeros(emitted.shape, dtype="int64")
    for t in range(1, len(emitted)):
        options = score[t - 1][:, None] + moves
        came_from[t] = options.argmax(axis=0)
        score[t] = options.max(axis=0) + emitted[t]
    return score + came_from


@loop(1500)
def option_tree(xp, noise):
    steps, up = len(noise) - 1, 1.005
    price = 100 * up ** (2 * xp.arange(steps + 1.0) - steps)
    value = xp.maximum(100 - price, 0) + 0.01 * noise
    for n in range(steps, 0, -1):
        price = price[:n] * up
        value = xp.maximum(0.9999 * (0.49 * value[:n] + 0.51 * value[1 : n + 1]), 100 - price)
    return value


@loop((2000, 16), 2000)
def stochastic_descent(xp, features, targets):
    weights, bias = xp.zeros(16), xp.zeros(())
    for row, target in zip(features, targets, strict=True):
        error = 1 / (1 + xp.exp(-(row @ weights + bias))) - (target > 1)
        weights -= 0.05 * error * row
        bias -= 0.05 * error
    return weights


@loop((40, 48))
def gauss_seidel(xp, u):
    for _ in range(40):
        for i in range(1, len(u) - 1):
            u[i, 1:-1:2] = (u[i - 1, 1:-1:2] + u[i + 1, 1:-1:2] + u[i, :-2:2] + u[i, 2::2]) / 4
            u[i, 2:-1:2] = (u[i - 1, 2:-1:2] + u[i + 1, 2:-1:2] + u[i, 1:-2:2] + u[i, 3::2]) / 4
    return u


@loop((96, 96), (5, 5))
def sliding_windows(xp, image, kernel):
    out = xp.empty((46, 46))
    for i in range(46):
        for j in range(46):
            window = image[2 * i : 2 * i + 5, 2 * j : 2 * j + 5]
            out[i, j] = (window * kernel).sum() / window.max()
    return out
