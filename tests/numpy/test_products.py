"""einsum, tensordot and the other products that are composed from matmul and multiply."""

import numpy as np
import pytest
from common import assert_same, counting, laid_out, sample

import pygpu


def whole_numbers(shape, dtype="f8", seed=0):
    """Their sums are exact in any order."""
    return np.asarray(np.round(3 * sample(shape, "c16" if dtype == "c16" else "f8", seed)), dtype)


def agree(call, *shapes, dtype="f8", layout="c"):
    hosts = [whole_numbers(shape, dtype, seed) for seed, shape in enumerate(shapes)]
    assert_same(call(*(laid_out(host, layout) for host in hosts)), call(*hosts))


@pytest.mark.parametrize(
    "subscripts, shapes",
    [
        ("ij,jk", [(3, 4), (4, 5)]),
        ("ij, kj -> ki", [(3, 4), (5, 4)]),
        ("ba", [(3, 4)]),
        ("aB", [(3, 4)]),
        ("ii", [(4, 4)]),
        ("iji->ji", [(4, 3, 4)]),
        ("ij->", [(3, 4)]),
        ("i,j", [(3,), (4,)]),
        ("i,i", [(4,), (4,)]),
        (",i", [(), (4,)]),
        (",", [(), ()]),
        ("ij,ij", [(3, 4), (3, 4)]),
        ("ij,jk->k", [(3, 4), (4, 5)]),
        ("ij,jk", [(3, 1), (4, 5)]),
        ("ij,jk", [(3, 0), (0, 5)]),
        ("ij,jk", [(0, 4), (4, 5)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...i->...", [(3, 2, 4, 3)]),
        ("i...,i...->i...", [(3, 2, 4), (3, 1)]),
        ("bhqd,bhkd->bhqk", [(2, 3, 9, 70), (2, 3, 8, 70)]),
        ("abcd,dbe->eca", [(2, 3, 4, 5), (5, 3, 6)]),
        ("ij,jk,kl,l->i", [(3, 4), (4, 5), (5, 6), (6,)]),
        ("i,ij,j,i", [(3,), (3, 4), (4,), (3,)]),
    ],
)
def test_einsum(subscripts, shapes):
    agree(lambda *arrays: np.einsum(subscripts, *arrays), *shapes)


@pytest.mark.parametrize("dtype", ["?", "i1", "c16"])
def test_einsum_keeps_the_dtype(dtype):
    agree(lambda a, b: np.einsum("ijl,jk", a, b), (3, 4, 2), (4, 5), dtype=dtype)
    agree(lambda a: np.einsum("ij->i", a), (3, 4), dtype=dtype)


def test_einsum_widens_before_it_multiplies_or_sums():
    narrow, wide = np.full((3, 4), 100, "i1"), np.ones(2, "i4")
    a, b = pygpu.to_gpu(narrow), pygpu.to_gpu(wide)
    for subscripts in "ij,ij,k->ijk", "ij,ij,k->k", "ij,lm,k->k":
        assert_same(np.einsum(subscripts, a, a, b), np.einsum(subscripts, narrow, narrow, wide))
    assert_same(np.vecdot(a, a, dtype="i4"), np.vecdot(narrow, narrow, dtype="i4"))
    with pytest.raises(TypeError):
        np.einsum("ij,k", a, b, dtype="i2")


def test_einsum_options():
    shapes = (3, 4), (4, 5)
    agree(lambda a, b: np.einsum(a, [27, 1], b, [1, 0]), *shapes, layout="reversed")
    agree(lambda a, b: np.einsum(a, [..., 1], b, [1, 2], [2, ...]), *shapes, layout="fortran")
    agree(lambda a, b: np.einsum("ij,jk", a, b, dtype="f4", casting="same_kind"), *shapes)
    agree(lambda a, b: np.einsum("ij,jk", a, b, out=np.empty_like(a @ b), optimize=True), *shapes)


def test_einsum_plans_anew_for_each_layout():
    for dtype, layout in ("f8", "c"), ("f8", "reversed"), ("c16", "c"), ("f8", "c"):
        agree(lambda a, b: np.einsum("iij,j", a, b), (3, 3, 4), (4,), dtype=dtype, layout=layout)


def test_an_outer_product_is_in_c_order():
    assert pygpu.einsum("i,j", pygpu.ones(2), pygpu.ones(5)).flags.c_contiguous


def test_einsum_path():
    hosts = [np.ones(shape) for shape in ((9, 2), (2, 9), (9, 3))]
    path = np.einsum_path("ij,jk,kl", *map(pygpu.to_gpu, hosts))
    assert path == np.einsum_path("ij,jk,kl", *hosts)


def test_einsum_of_one_operand_is_a_writable_view():
    a = pygpu.zeros((3, 3))
    pygpu.einsum("ii->i", a)[...] = 1
    assert_same(a, np.eye(3))


def test_einsum_picks_an_order_with_small_intermediates():
    tall, vector = pygpu.ones((1 << 17, 2)), pygpu.ones(1 << 17)
    assert_same(pygpu.einsum("ij,kj,k->i", tall, tall, vector), np.full(1 << 17, 2.0**18))


def test_sums_of_products_take_one_launch():
    a = pygpu.to_gpu(whole_numbers((6, 7)))
    with counting() as used:
        results = pygpu.einsum("ij,ij", a, a), pygpu.vdot(a, a)
    assert used.launches <= 2
    assert float(results[0]) == float(results[1]) == (a.get() ** 2).sum()


@pytest.mark.parametrize(
    "call, shapes",
    [
        (np.tensordot, [(2, 3, 4), (3, 4, 5)]),
        (lambda a, b: np.tensordot(a, b, 0), [(2, 3), (4,)]),
        (lambda a, b: np.tensordot(a, b, ([2, 0], [0, -1])), [(2, 3, 4), (4, 5, 2)]),
        (lambda a, b: np.tensordot(a, b, (0, 1)), [(0, 3), (2, 0)]),
        (np.vdot, [(3, 4), (3, 4)]),
        (np.vdot, [(3, 4), (12,)]),
        (np.vecdot, [(2, 3, 4), (3, 4)]),
        (np.vecdot, [(4,), (4,)]),
        (lambda a, b: np.vecdot(a, b, axis=0, keepdims=True), [(3, 4), (3, 1)]),
        (np.inner, [(2, 3, 4), (5, 4)]),
        (np.inner, [(), (5, 4)]),
        (np.outer, [(2, 3), (4,)]),
        (np.kron, [(2, 3), (2, 4, 2)]),
        (np.kron, [(), (3,)]),
        (np.cross, [(4, 3), (3,)]),
        (lambda a, b: np.cross(a, b, axisa=0, axisc=0), [(3, 4), (4, 3)]),
        (lambda a: np.trace(a, 1, 2, 0), [(4, 2, 3)]),
        (lambda a: a.trace(), [(3, 4)]),
        (lambda *a: np.linalg.multi_dot(a), [(3,), (3, 9), (9, 2), (2, 5)]),
        (lambda *a: np.linalg.multi_dot(a), [(4, 3), (3, 9), (9,)]),
        (lambda a: np.linalg.matrix_power(a, 5), [(2, 3, 3)]),
        (lambda a: np.linalg.matrix_power(a, 0), [(2, 3, 3)]),
        (np.linalg.cross, [(4, 3), (3,)]),
        (np.linalg.outer, [(4,), (3,)]),
        (np.linalg.trace, [(2, 3, 4)]),
        (np.linalg.diagonal, [(2, 3, 4)]),
        (np.linalg.matrix_transpose, [(2, 3, 4)]),
    ],
)
def test_products(call, shapes):
    agree(call, *shapes, dtype="c16")


def test_products_of_matrices_with_vectors():
    a, v = whole_numbers((2, 4, 4), "c16"), whole_numbers((3, 1, 4), "c16", 1)
    assert_same(pygpu.matvec(a, v), (a @ v[..., None])[..., 0])
    assert_same(pygpu.vecmat(v, a), (v.conj()[..., None, :] @ a)[..., 0, :])


def test_cross_of_plane_vectors():
    assert_same(pygpu.cross([1, 2], [4, 5]), np.int64(-3))
    assert_same(pygpu.cross([1, 2], [4, 5, 6]), np.array([12, -6, -3]))


@pytest.mark.parametrize(
    "call",
    [
        *(
            lambda xp, subscripts=subscripts: xp.einsum(subscripts, xp.ones((2, 3)))
            for subscripts in ("i", "ijk", "ii", "ij,j", "ij->k", "ij->ii", "i1", "...->", "i..")
        ),
        lambda xp: xp.einsum("i,i", xp.ones(2), xp.ones(3)),
        lambda xp: xp.tensordot(xp.ones((2, 3)), xp.ones((3, 2))),
        lambda xp: xp.vdot(xp.ones(2), xp.ones(3)),
        lambda xp: xp.vecdot(xp.ones(1), xp.ones(3)),
        lambda xp: xp.inner(xp.ones(2), xp.ones(3)),
        lambda xp: xp.cross(xp.ones(4), xp.ones(4)),
        lambda xp: xp.trace(xp.ones(4)),
        lambda xp: xp.linalg.outer(xp.ones((2, 2)), xp.ones(2)),
        lambda xp: xp.linalg.multi_dot([xp.ones(2)]),
    ],
)
@pytest.mark.parametrize("xp", [np, pygpu])
def test_bad_shapes_raise_value_error(xp, call):
    with pytest.raises(ValueError):
        call(xp)
