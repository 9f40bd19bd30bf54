"""The getters of PyCUDA's elementwise and reduction modules."""

import numpy as np
import pytest
from common import assert_same

from pygpu import elementwise, gpuarray, reduction
from pygpu.gpuarray import to_gpu

X, Y = np.float32([1.5, -2, 0, 4, 9.25]), np.float32([2, 3, -1, 1, 2])
Z, N = (X + 1j * Y).astype("c8"), np.int32([3, 0, 4, 1, 2])
F, C, INT = X.dtype, Z.dtype, N.dtype
OUT = object()

# The getter, its arguments, the kernel's arguments, and what each OUT among these must then hold.
ELEMENTWISE = [
    ("binary_op", (F, INT, F, "*"), (X, N, OUT), (X * N).astype(F)),
    ("binary_op", (C, "f8", "c16", "-", False, True), (Z, np.ones(1), OUT), Z.astype("c16") - 1),
    ("binary_op", (F, F, bool, ">"), (X, Y, OUT), X > Y),
    ("axpbyz", (F, C, C, True), (2, X, 1j, Z, OUT), 2 * X[0] + 1j * Z),
    ("axpbz", (INT, C), (1j, N, 2, OUT), (1j * N + 2).astype(C)),
    ("scalar_op", (F, "f8", F, "<"), (X, 1.5, OUT), (X < 1.5).astype(F)),
    ("scalar_op", (F, F, "+"), (X, 2, OUT), X + 2),
    ("rdivide_elwise", (F, F), (Y, 6, OUT), 6 / Y),
    ("unary_func", ("fabsf", F), (X, OUT), abs(X)),
    ("binary_func", ("copysign", F, F, F), (X, Y, OUT), np.copysign(X, Y)),
    ("binary_minmax", ("max", F, F, F, False), (X, Y, OUT), np.maximum(X, Y)),
    ("binary_minmax", ("min", INT, INT, INT, True), (N, 2, OUT), np.minimum(N, 2)),
    ("pow", (F,), (2, X, OUT), X**2),
    ("pow_array", (F, F, F), (Y, Y, OUT), Y**Y),
    ("pow_array", (F, F, F, False, True), (2, Y, OUT), 2**Y),
    ("pow_array", (F, INT, F, True, False), (X, 2, OUT), X**2),
    ("copy", (C, F), (OUT, X), X.astype(C)),
    ("fill", (C,), (1j, OUT), np.full(5, 1j, C)),
    ("arange", (F,), (OUT, 1, -0.5), np.arange(1, -1.5, -0.5, F)),
    ("arange", ("u4",), (OUT, 1, 2), np.arange(1, 10, 2, "u4")),
    ("reverse", (INT,), (N, OUT), N[::-1]),
    ("real", (C, F), (Z, OUT), X),
    ("imag", (C, F), (Z, OUT), Y),
    ("conj", (C,), (Z, OUT), Z.conj()),
    ("logical_not", (F, bool), (X, OUT), X == 0),
    ("if_positive", (F, INT), (X, N, -N, OUT), np.where(X > 0, N, -N)),
    ("where", (F, INT), (X, N, -N, OUT), np.where(X, N, -N)),
    ("fmod", (), (X, Y, OUT), np.fmod(X, Y)),
    ("modf", (), (X, OUT, OUT), np.modf(X)[::-1]),
    ("frexp", (), (X, OUT, OUT), tuple(np.float32(np.frexp(X)))),
    ("ldexp", (), (X, Y, OUT), X * 2**Y),
    ("put", (F, INT, 2), (N, OUT, OUT, X, Y), (X[N.argsort()], Y[N.argsort()])),
]
REDUCTIONS = [
    ("subset_sum", (None, INT, F), (N[:2], X), X[N[:2]].sum()),
    ("subset_dot", (F, INT), (N[:3], X, Y), X[N[:3]] @ Y[N[:3]]),
    ("subset_minmax", ("min", F, INT), (N[:3], X), X[N[:3]].min()),
    ("minmax", ("max", "i8"), (N.astype("i8"),), np.int64(4)),
    ("dot", (F,), (X, Y), X @ Y),
    ("dot", (None, F, C), (X, Z), X @ Z),
    ("dot", (None, "u4", "u4"), (N.astype("u4"),) * 2, np.uint32(30)),
    ("any", (bool, F), (X / 100,), np.True_),
    ("all", (bool, F), (X,), np.False_),
    ("all", (bool, C), (Z,), np.True_),
]


def first_and_thorough(cases):
    return [cases[0], *(pytest.param(*case, marks=pytest.mark.thorough) for case in cases[1:])]


@pytest.mark.parametrize(("name", "types", "arguments", "wanted"), first_and_thorough(ELEMENTWISE))
def test_elementwise_getters(name, types, arguments, wanted):
    getter = getattr(elementwise, f"get_{name}_kernel")
    wanted = wanted if isinstance(wanted, tuple) else (wanted,)
    outs = [gpuarray.empty(5, each.dtype) for each in wanted]
    unused = iter(outs)
    arrays = [
        next(unused) if each is OUT else to_gpu(each) if np.ndim(each) else each
        for each in arguments
    ]
    passed = [getattr(each, "gpudata", each) for each in arrays]
    getter(*types).prepared_async_call(outs[0]._grid, outs[0]._block, None, *passed, 5)
    for out, each in zip(outs, wanted, strict=True):
        assert_same(out, each, ulps=4 * name.startswith("pow"))
    assert getter(*types) is getter(*types)


@pytest.mark.parametrize(("name", "types", "arrays", "wanted"), first_and_thorough(REDUCTIONS))
def test_reduction_getters(name, types, arrays, wanted):
    getter = getattr(reduction, f"get_{name}_kernel")
    assert_same(getter(*types)(*map(to_gpu, arrays)), wanted)
    assert getter(*types) is getter(*types)


def test_a_kernel_over_a_range():
    module, function, parameters = elementwise.get_elwise_kernel_and_types(
        "int *z", "z[i] += i", "mark", use_range=True
    )
    assert [each.name for each in parameters] == ["z", "start", "stop", "step"]
    z = gpuarray.zeros(9, INT)
    for bounds in (1, 4, 1), (8, 2, -3):
        function.prepared_call((1, 1), (2, 1, 1), z.gpudata, *bounds)
    module.get_function("mark")(z, 8, 9, 1, block=(1, 1, 1))
    assert z.tolist() == [0, 1, 2, 3, 0, 5, 0, 0, 16]


@pytest.mark.thorough
def test_a_linear_combination():
    function, textures = elementwise.get_linear_combination_kernel(((False, F, F),) * 2, F)
    x, y, z = to_gpu(X), to_gpu(Y), gpuarray.empty(5, F)
    function.prepared_call(z._grid, z._block, 2, x.gpudata, 3, y.gpudata, z.gpudata, 5)
    assert_same(z, 2 * X + 3 * Y)
    assert textures == []


def test_getters_that_need_textures():
    with pytest.raises(NotImplementedError, match="multi_take"):
        elementwise.get_take_kernel(F, INT)
    with pytest.raises(NotImplementedError, match="texture"):
        elementwise.get_linear_combination_kernel(((True, F, F),), F)
