"""Loads with a boundary rule, and writes to an interior and its borders."""

import numpy as np
import pytest
from common import assert_same, counting, sample

import pygpu

STEPS = {
    "in place": "u[1:-1, 1:-1] += u[2:, 1:-1] - u[1:-1, :-2]",
    "fixed walls": """
u[1:-1, 1:-1] = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] + f[1:-1, 1:-1]
u[0] = u[-1] = 1
u[:, 0] = u[:, -1] = 0""",
    "insulated walls": """
old = u.copy()
u[1:-1, 1:-1] = old[2:, 1:-1] + old[:-2, 1:-1] - old[1:-1, 2:] + old[1:-1, :-2]
del old
u[:, 0] = u[:, 1]
u[:, -1] = u[:, -2]
u[0] = u[1]
u[-1] = u[-2]""",
    "two arrays": """
f[1:-1, 1:-1] = u[2:, 1:-1] - u[1:-1, :-2]
f[0], f[-1] = u[0], 3
f[:, 0] = f[:, 1]""",
    "a new array": """
new = xp.zeros_like(u)
new[1:-1, 1:-1] = u[2:, 1:-1] - u[1:-1, :-2]
new[0] = 5
u = new""",
}


@pytest.mark.parametrize("shape", [(20, 24), (520, 530)])
@pytest.mark.parametrize("name", STEPS)
def test_a_step_with_its_borders_is_one_launch(name, shape):
    host = {"xp": np, "u": sample(shape, "f4"), "f": sample(shape, "f4", 1)}
    device = {"xp": pygpu, "u": pygpu.asarray(host["u"]), "f": pygpu.asarray(host["f"])}
    with pygpu.profile() as profile:
        exec(STEPS[name], device)
    exec(STEPS[name], host)
    assert len(profile.kernels) == 1
    assert profile.kernels[0].nbytes <= 3 * host["u"].nbytes
    assert_same(device["u"], host["u"])
    assert_same(device["f"], host["f"])


def test_a_wall_that_is_computed_from_the_new_interior():
    def step(u):
        u[1:-1, 1:-1] = u[2:, 1:-1] + u[1:-1, :-2]
        u[:, -1] = (u[:, -2] + 1) / 2
        u[0] = u[-2]

    host = sample((20, 24), "f4")
    u = pygpu.asarray(host)
    with counting() as growth:
        step(u)
    step(host)
    assert growth.launches <= 2
    assert_same(u, host)


@pytest.mark.parametrize(
    "expression",
    [
        "xp.roll(a * 2 + a, 3, 1) + 1",
        "xp.roll(xp.roll(a, 3, 1), (-1, 7), (0, 1))[2:, ::-1] * 2",
        "xp.roll(a, 1, 0).T.reshape(2, 5, 12) - 1",
        "xp.pad(a + 1, 1)[2:, 1:-1] - xp.pad(a, 1, 'edge')[1:-1, :-2]",
        "xp.pad(xp.pad(a, 1), 2, 'edge') * 2",
        "windows(xp.pad(a, 1, 'reflect'), (3, 3)).max((2, 3))",
    ],
)
def test_shifted_loads_join_their_reader(expression):
    host, windows = sample((12, 10), "f4"), np.lib.stride_tricks.sliding_window_view
    a = pygpu.asarray(host)
    with counting() as growth:
        result = eval(expression, {"xp": pygpu, "a": a, "windows": windows})
    assert growth.launches == 1
    assert_same(result, eval(expression, {"xp": np, "a": host, "windows": windows}))


def test_more_rolled_axes_than_a_read_has_bounds():
    host = sample((2, 3, 2, 3, 2, 3), "i2")
    axes = tuple(range(6))
    assert_same(pygpu.roll(pygpu.asarray(host), 1, axes), np.roll(host, 1, axes))
