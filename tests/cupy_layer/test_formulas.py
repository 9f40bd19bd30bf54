"""Bodies of CuPy's ElementwiseKernel as formulas: their values, their launches and their bits."""

import random
import re

import numpy as np
import pytest
from common import assert_same, counting, sample, teach_general_kernel
from random_bodies import C_TYPES, operand, parameters, random_bodies, translate

import pygpu
from pygpu import _core
from pygpu._peers.cupy import formulas
from pygpu._peers.cupy.formulas.functions import ARITIES, FUNCTIONS, TESTS
from pygpu._peers.cupy.kernels import ElementwiseKernel


def formula(body, inputs="x y", outputs="z", dtype="f4", preamble=""):
    """A parameter is a name, or name:dtype."""

    def parse(text):
        pairs = [each.partition(":") for each in text.split()]
        return [(name, np.dtype(own or dtype)) for name, _, own in pairs]

    letters = {"T": np.dtype(dtype)}
    return formulas.formula_for(parse(inputs), parse(outputs), letters, body, preamble)


def whole_numbers(*shapes):
    """Small enough for products and sums to be exact, contracted or not."""
    rng = np.random.default_rng(0)
    hosts = [rng.integers(-9, 10, shape).astype("f4") for shape in shapes]
    return hosts, [pygpu.to_gpu(host) for host in hosts]


PREAMBLE = """
#define LIMIT (HALF + HALF)
#define HALF 1.5f // of it
template <typename U> __device__ inline U clamp(U v, const U &most) {
    if (v > most) return most;
    else if (v < -most) { return -most; }
    return v;
}
static __device__ T twice_clamped(int v) { return 2 * clamp((T)v, LIMIT); };
"""


def test_values():
    (x, y), arrays = whole_numbers(60, 60)
    k = x.astype("i4")
    cases = {
        "T d = x - y; z = d > 0 ? d * d : -d;": np.where(x > y, (x - y) ** 2, y - x),
        "z = 3 * x + y": 3 * x + y,
        "/* a\r\n */ z = y - x * x; // b\r\n": y - x * x,
        "T a, b = 1; a = z = x; { const auto c = a; b /= 4; z -= c / b; }": x - 4 * x,
        "z = 0; if (x > 3) z = 1; else if (!(x > y) && y != 2) { z = y; }": np.select(
            [x > 3, (x <= y) & (y != 2)], [np.float32(1), y]
        ),
        "z = (int)x / 2 * 10 + int(x) % 4": np.trunc(x / 2) * 10 + np.fmod(x, 4),
        "z = static_cast<int>(x) < 1u": k == 0,
        "z = (unsigned char)int(x) + (unsigned char)200": k.astype("u1") + np.int32(200),
        "z = (~int(x) << 2 ^ 0x1F) >> 1L": (~k << 2 ^ 31) >> 1,
        "z = x + 16777216. + 0.5 - 16777216": x + 0.5,
        "z = 7 / 2 + 010 + -7 / 2 * 1e1f": np.full(60, -19),
        "z = max(x, 0) + min(abs(int(y)), 4) + round(x / 2)": (
            np.maximum(x, 0) + np.minimum(abs(y), 4) + np.trunc(x / 2 + np.sign(x) / 2)
        ),
    }
    results = [pygpu.empty(60, "f4") for _ in range(len(cases) + 1)]
    for body, result in zip(cases, results, strict=False):
        assert formula(body)(*arrays, result), body
    formula("z = twice_clamped(x)", preamble=PREAMBLE)(*arrays, results[-1])
    for expected, result in zip([*cases.values(), 2 * x.clip(-3, 3)], results, strict=True):
        assert_same(result, expected.astype("f4"))


def test_a_product_and_its_sum_round_once():
    x = np.full(4, 1 + 2.0**-12, "f4")
    array, z, apart = pygpu.to_gpu(x), pygpu.empty(4, "f4"), pygpu.empty(4, "f4")
    formula("z = x * x - y")(array, 1, z)
    formula("z = max(x * x, 0) - y")(array, 1, apart)
    assert_same(z, np.full(4, 2.0**-11 + 2.0**-24, "f4"))
    assert_same(apart, x * x - 1)


def test_complex_numbers():
    x = np.array([3 + 4j, -6 + 8j, 1j], "c8")
    z = pygpu.empty(3, "c8")
    body = "z = abs(x) > y ? conj(x) / 2 : T(imag(x), x.real()); z = -z;"
    formula(body, "x y:f4", dtype="c8")(pygpu.to_gpu(x), 2, z)
    assert_same(z, -np.array([1.5 - 2j, -3 - 4j, 1], "c8"))


DECLINED = """
z = q
x = 1; z = x
z = x +
z = x y
z = (x
z = x; }
z = x /* open
T x = 1; z = x
T d; z = d
T d; if (x > 0) d = 1; z = d
T d = d; z = x
const T d = 1; d = 2; z = d
{ T d = 1; } z = d
T new = 1; z = new
T exp = 1; z = exp(x)
z = x % y
z = ~x
z = x << 1
z = sin(x, y)
z = abs(1u)
z = long int(x)
z = 1.0L
z = 09
z = 1e999
z = i
z = _ind.size()
z = (char)x
z = (short)x
z = int(x) / 0
z = int(x) << 32
z = int(1e30)
z = x; return
for (;;) z = x
if (x > 0) z = 1
T d = x
z = x * x + y * y
z = max(min(x, T(1)), T(0))
T p = x * y; z = (p + x) / p
z = x * y + sin(y)
z = sin(y) - x * y
z = 1 - x / y * x
z = x > 0 ? x * y + y : y
z = (x > 0 ? x * y : y) + x
z = x * y - y > 0
z = y - 2 * x
z = exp(x) + y
z = x * y; z += y
z = 1.5f * log(x) + y
z = (x * x + y) / tanh(x)
z = x * exp(1.f)
z = pow(x, 2.5)
z = x < 0 ? x : 0
z = signbit(x - y)
"""


@pytest.mark.parametrize("body", DECLINED.strip().split("\n"))
def test_declines_what_is_wrong_or_uncertain(body):
    assert formula(body) is None


@pytest.mark.parametrize(
    "preamble",
    [
        "#include <other.h>",
        "#define max(a, b) a",
        "#define x y",
        "__device__ T unused(T v) { return q; }",
        "__device__ float sqrt(float v) { return v; }",
        "int table[2];",
    ],
)
def test_declines_a_preamble_that_it_cannot_vouch_for(preamble):
    assert formula("z = sqrt(x)") is not None
    assert formula("z = sqrt(x)", preamble=preamble) is None


def test_declines_other_dtypes_and_long_bodies():
    assert formula("z = x", dtype="f2") is None
    assert formula("z = x * y", dtype="c8") is None
    assert formula("z = x;" + "z = z / y;" * 100) is not None
    assert formula("z = x;" + "z = z / y;" * 200) is None
    assert formula("z = " + "(" * 1500 + "x" + ")" * 1500) is None
    doubling = "".join(f"#define A{n + 1} A{n} + A{n}\n" for n in range(60))
    assert formula("z = A60", preamble="#define A0 x\n" + doubling) is None


def test_never_raises():
    rng = random.Random(0)
    body = "T d = twice_clamped(x) - 0x1fu ; if ( d >= 1.5e0 ) z = fmaf ( d , y , T ( 2 ) ) ; "
    texts = [(body + "else z = ( long ) d >> 1 ;").split(), PREAMBLE.split(" ")]
    strays = [*"\0\"'#\\é²@{", "/*", "1e400", "9" * 30]
    others = [*texts[0], *texts[1], *strays]
    found = 0
    for _ in range(1500):
        edited = [list(each) for each in texts]
        words = rng.choice(edited)
        at = rng.randrange(len(words))
        words[at : at + rng.randint(0, 2)] = rng.choices(others, k=rng.randint(0, 2))
        found += formula(" ".join(edited[0]), preamble=" ".join(edited[1])) is not None
    assert 0 < found < 750


@pytest.mark.parametrize("large_bytes", [1 << 20, 64])
def test_fuses_with_its_neighbours_and_stores_nothing_between(large_bytes):
    _core.configure(large_bytes=large_bytes)
    (x, y), (array, row) = whole_numbers((5, 40), 40)
    with counting() as growth:
        z = pygpu.empty(x.shape, "f4")
        assert formula("T d = x - y; z = d * d + x")(array + 1, row, z)
        total = z.sum(axis=1)
        del z
    assert growth.launches == 1
    assert_same(total, ((x + 1 - y) ** 2 + x + 1).sum(axis=1))


def test_is_one_launch_with_fusion_off():
    (x, y), arrays = whole_numbers(30, 30)
    z, w = pygpu.empty(30, "f4"), pygpu.empty(30, "f4")
    _core.configure(fusion=False)
    with counting() as growth:
        assert formula("T d = x - y; z = d * d + x")(*arrays, z)
    assert growth.launches == 1
    assert_same(z, (x - y) ** 2 + x)
    assert not formula("z = x; w = y", outputs="z w")(*arrays, z, w)
    assert_same(w, y)


def test_a_kernel_takes_its_formula():
    (x, y), arrays = whole_numbers(30, 30)
    kernel = ElementwiseKernel("T x, T y", "T z", "T d = x - y; z = d * d + x")
    with counting() as growth:
        result = kernel(arrays[0] + 1, arrays[1]) - 1
    assert growth.launches == 1
    assert_same(result, (x + 1 - y) ** 2 + x)


def test_does_not_suit_a_product_that_elements_share():
    _, (x, column) = whole_numbers((3, 4), (3, 1))
    axpy, z = formula("z = a * x + y", "a x y"), pygpu.empty((3, 4), "f4")
    assert axpy(2, x, 1, z)
    assert not axpy(2, 3, x, z)
    assert not axpy(2, column, x, z)


@pytest.mark.parametrize("fusion", [True, False])
def test_all_reads_see_the_old_values(fusion):
    _core.configure(fusion=fusion)
    (x, y), (first, second) = whole_numbers(30, 30)
    formula("T old = z; z += w; w = old - x", "x", "z w")(first[::-1], first, second)
    assert_same(first, x + y)
    assert_same(second, x - x[::-1])
    formula("if (x > 0) z += x", "x")(first[:-1], first[1:])
    assert_same(first[1:], (x + y)[1:] + np.maximum(x + y, 0)[:-1])


def test_empty_arrays_and_bad_calls():
    add, empty = formula("z = x + y"), pygpu.empty((0, 3), "f4")
    with counting() as growth:
        add(empty, 1, empty)
    assert growth.launches == 0
    for arguments in [(1, empty), (1, 1, pygpu.empty(3, "f8")), (pygpu.empty(2, "f4"), 1, empty)]:
        with pytest.raises(ValueError, match=r"formula cannot|broadcast"):
            add(*arguments)


@pytest.mark.thorough
@pytest.mark.parametrize("large_bytes", [1 << 20, 64])
def test_long_loops_of_the_largest_formulas_are_cut_between_them(large_bytes):
    _core.configure(large_bytes=large_bytes)
    names = [f"x{k}" for k in range(11)]
    steps = "".join(
        f"z = max(z, {name}) - {k % 32}; z ^= {name};" for k, name in enumerate(names * 3)
    )
    largest = formula(steps, " ".join(names), dtype="i4")
    hosts = [sample(50 + 8, "i4", seed) for seed in range(11)]
    arrays = [pygpu.to_gpu(host) for host in hosts]
    expected, z = np.zeros(50, "i4"), pygpu.zeros(50, "i4")
    for turn in range(8):
        largest(*[(array + 1)[turn : turn + 50] for array in arrays], z)
        for k, host in enumerate(hosts * 3):
            x = host[turn : turn + 50] + 1
            expected = (np.maximum(expected, x) - k % 32) ^ x
    assert_same(z, expected)


@pytest.mark.thorough
def test_the_general_kernel_has_the_same_bits():
    body = "z = fmax(x, (int)x / 3 + (size_t)y) + fmin(round(x), hypot(x, y)) * fabs(rsqrt(y))"
    arrays, z = [pygpu.to_gpu(abs(sample(99, seed=k)) * 9) for k in (1, 2)], pygpu.empty(99, "f4")
    translated = formula(body)

    def run():
        translated(*arrays, z)
        return z.get()

    own = run()
    teach_general_kernel(run)
    with counting() as growth:
        assert np.array_equal(run(), own)
    assert growth.general_launches == 1


@pytest.mark.thorough
def test_joins_reductions_and_transforms():
    x = sample((6, 64))
    array, scale = pygpu.to_gpu(x), formula("z = x * (y + 1) / 2", "x y:f4", dtype="c8")
    spectrum, means = pygpu.empty((6, 33), "c8"), pygpu.empty(6, "f4")
    scale(pygpu.fft.rfft(array), array[0, :33], spectrum)
    formula("z = x / (y + 1)")(array.sum(axis=1), 63, means)
    assert_same(spectrum, np.fft.rfft(x) * (x[0, :33] + 1) / 2, ulps=16, atol=1e-4)
    assert_same(means, x.mean(axis=1), ulps=16, atol=1e-5)


# The same bits as the compiled body

SIZE = 4096


def compiled_results(bodies, inputs, dtype, arrays):
    """Each body is a function that is not inlined, so that no two of them share a product."""
    c_types = {name: C_TYPES[each] for name, each in (inputs | {"z": dtype}).items()}
    listed = ", ".join(f"const {c_types[name]} {name}" for name in inputs)
    preamble = f"#include <cupy/complex.cuh>\ntypedef {c_types['x']} T;\n" + "".join(
        f"__device__ __noinline__ {c_types['z']} body{k}({listed}) "
        f"{{ {c_types['z']} z; {body}; return z; }}\n"
        for k, body in enumerate(bodies)
    )
    elements = ", ".join(f"{name}[i]" for name in inputs)
    calls = "".join(f"z[{k * SIZE} + i] = body{k}({elements});\n" for k in range(len(bodies)))
    pointers = ", ".join(f"{ctype} *{name}" for name, ctype in c_types.items())
    kernel = pygpu.ElementwiseKernel(
        pointers.replace("complex", "pycuda::complex"), calls, preamble=preamble
    )
    results = pygpu.empty((len(bodies), SIZE), dtype)
    kernel(*arrays, results, range=slice(SIZE))
    return results.get()


def differing(actual, expected):
    if actual.dtype.kind == "c":
        return differing(actual.real, expected.real) | differing(actual.imag, expected.imag)
    same = (actual == expected) & (np.signbit(actual) == np.signbit(expected))
    return ~same & ~(np.isnan(actual) & np.isnan(expected))


def assert_same_bits(bodies, inputs, dtype):
    rng = np.random.default_rng(0)
    hosts = {name: operand(each, rng, SIZE) for name, each in inputs.items()}
    arrays = [pygpu.to_gpu(host) for host in hosts.values()]
    results = [pygpu.empty(SIZE, dtype) for _ in bodies]
    for body, result in zip(bodies, results, strict=True):
        translated = translate(body, inputs, dtype)
        assert translated is not None, body
        translated(*arrays, result)
    failures, compiled = [], compiled_results(bodies, inputs, dtype, arrays)
    for k, body in enumerate(bodies):
        actual, expected = results[k].get(), compiled[k]
        if pygpu.current_device().kind == "cpu" and re.search("min|max", body):
            actual[actual == 0] = expected[expected == 0] = 0  # the host's pick either zero
        if (wrong := np.flatnonzero(differing(actual, expected))).size:
            at = wrong[-1]
            values = " ".join(f"{name}={host[at]!s}" for name, host in hosts.items())
            failures.append(
                f"{body}\n    {wrong.size} differ: {actual[at]!s} for {expected[at]!s} at {values}"
            )
    assert not failures, "\n".join(["", *failures])


@pytest.fixture(params=[pytest.param("cuda", marks=pytest.mark.gpu), "cpu"])
def device(request, monkeypatch):
    """The cpu device contracts nothing, so there the formulas are compared without that step."""
    if request.param == "cpu":
        if pygpu.current_device().kind != "cpu":
            pytest.skip("needs the cpu device")
        monkeypatch.setattr(formulas, "contract", lambda graph, results: [])
    return request.param


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_random_bodies_keep_their_bits(dtype, seed, device):
    assert_same_bits(random_bodies(dtype, seed, 150), parameters(dtype), dtype)


DIRECTED = """
x * y + w ; w - x * y ; x * y - w ; -(x * y + w) ; -x * y - w ; x * y + 1.0 ; x * y + 0 ; 0 - x * y
2 * x + y ; x / 4 + y ; 0.1 * x + y ; (x * 3 + 1) * x + 2 ; x * y * 2 ; 2 * x + 1
1 / (1 + exp(-x)) ; x * y * w + x ; log(w) + x * y ; max(x * y + w, 0) ; max(x * y, 0) + w
x / 3 + y ; fma(x, y, x * w) ; sin(x) + y ; cos(x) - y ; y - tanh(x) ; y - log(x) ; log1p(x) + y
y - erf(x) ; atan2(x, w) - y ; x > 0 ? x : 0 ; x < 0 ? 0 : x ; x >= 0 ? x : 0 ; x <= 0 ? 0 : x
x > 0 ? 0 : x ; x <= 0 ? x : 0 ; x < 1 ? x : 1 ; x > 1 ? 1 : x ; x < y ? x : y ; x < 0 ? -x : x
x < 0 ? 0 : x > 1 ? 1 : x ; min(max(x, T(0)), T(1)) ; max(min(x, T(2)), T(-2)) ; max(x, y)
min(x, y) ; abs(x) ; pow(x, 2) ; powf(x, 2) ; powf(x, 0.5) ; powf(x, -1) ; powf(x, 1)
y - powf(x, 3) ; fmod(x, 3) ; copysign(1.0, x) ; x * (y > 0) ; x * 0 ; 0 - x ; x - x ; x / 0.25
bool(x) ; M_PI * x ; x * FLT_EPSILON ; sqrt(2) * x
"""
SATURATING = "(int)x ; (unsigned)x ; (long long)x ; (size_t)x"
ON_COMPLEX = (
    "x + y ; x - y ; -x ; conj(x) ; abs(x) ; abs(x) + w ; x * w ; w * x + y ; x / w ; w - x ; x + 1"
    " ; abs(x) > w ? x : T(0) ; T(x.imag(), real(y))"
)


def assignments(text):
    return [f"z = {each}" for each in text.strip().replace("\n", " ; ").split(" ; ")]


@pytest.mark.thorough
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_each_function_and_pattern_keeps_its_bits(dtype, device):
    names = [*TESTS, *FUNCTIONS, *(name + "f" for name in FUNCTIONS if dtype == "f8")]
    calls = [
        f"z = {name}({', '.join('xyw'[: ARITIES.get(name, ARITIES.get(name[:-1], 1))])})"
        for name in names
        if dtype == "f4" or name not in ("pow", "copysignf")
    ]
    bodies = calls + assignments(DIRECTED) + assignments(SATURATING) * (device == "cuda")
    assert_same_bits(bodies, dict.fromkeys("xyw", dtype), dtype)


@pytest.mark.thorough
@pytest.mark.parametrize(("dtype", "real"), [("c8", "f4"), ("c16", "f8")])
def test_complex_bodies_keep_their_bits(dtype, real, device):
    assert_same_bits(assignments(ON_COMPLEX), {"x": dtype, "y": dtype, "w": real}, dtype)
