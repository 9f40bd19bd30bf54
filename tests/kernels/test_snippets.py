"""ElementwiseKernel and ReductionKernel against NumPy."""

import gc
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from common import (
    LAYOUTS,
    assert_same,
    clean_output,
    counting,
    environment,
    laid_out,
    run_python,
    sample,
)

import pygpu
from pygpu import CompileError, ElementwiseKernel, ReductionKernel, _core, to_gpu
from pygpu._kernels.c_types import ScalarArg, VectorArg, get_or_register_dtype, vec
from pygpu.scan import InclusiveScanKernel

LARGE = (1 << 16) + 1027  # takes the loop with lanes, and leaves a partial word
ORDINALS = np.arange(LARGE)

axpy = ElementwiseKernel("int a, int *x, int *y, int *z", "z[i] = a * x[i] + y[i]", "axpy")
copy = ElementwiseKernel("int *to, int *from", "to[i] = from[i]")


def numbers(shape, seed=0, dtype="i4"):
    return np.random.default_rng(seed).integers(-99, 100, shape).astype(dtype)


@pytest.fixture(scope="module")
def dot():
    return ReductionKernel("f4", "0", "a + b", "x[i] * y[i]", "float *x, float *y", "dot")


@pytest.fixture(scope="module")
def total():
    return ReductionKernel(np.int64, 0, "a+b", arguments="const int *in")


# Lengths and layouts


@pytest.mark.parametrize("shape", [(), 0, 1, 129, 5000, LARGE, (3, 0), (4, 5, 6)])
def test_one_launch_for_any_length(shape):
    x, y = numbers(shape), numbers(shape, 1)
    arrays = to_gpu(x), to_gpu(y), pygpu.empty(shape, "i4")
    with counting() as grown:
        assert axpy(3, *arrays) is None
    assert (grown.launches, grown.uploads) == (min(x.size, 1), 0)
    assert_same(arrays[2], 3 * x + y)


@pytest.mark.parametrize("target", LAYOUTS)
@pytest.mark.parametrize("source", LAYOUTS)
def test_i_is_the_same_element_in_any_layout(target, source):
    x = numbers((5, 7))
    z = laid_out(np.zeros_like(x), target)
    copy(z, laid_out(x, source))
    assert_same(z, x)


def test_i_follows_the_memory_of_a_fortran_array():
    z = pygpu.empty((3, 4), "i4", order="F")
    copy(z, pygpu.arange(12, dtype="i4"))
    assert_same(z, np.arange(12, dtype="i4").reshape((3, 4), order="F"))


@pytest.mark.parametrize("offset", [1, 2, 4])
def test_large_slices_at_any_offset(offset):
    x, z = numbers(LARGE), pygpu.zeros(LARGE + 8, "i4")
    copy(z[offset : offset + LARGE], to_gpu(x))
    assert_same(z, np.pad(x, (offset, 8 - offset)))


@pytest.mark.parametrize("size", [50, LARGE])
def test_overlapping_arguments_give_numpys_answer(size):
    host = numbers(size)
    for target, source in [np.s_[4:, :-4], np.s_[:, ::-1], np.s_[::-1, :], np.s_[::2, ::2]]:
        a, expected = to_gpu(host), host.copy()
        copy(a[target], a[source])
        expected[target] = host[source]
        assert_same(a, expected)
    a = to_gpu(host)
    axpy(2, a, a, a)
    assert_same(a, 3 * host)


@pytest.mark.parametrize("size, step", [(20, 2), (LARGE, 1)])
def test_a_write_is_seen_through_the_same_array_under_another_name(size, step):
    kernel = ElementwiseKernel("int *x, int *y, int *z", "y[i] = 5; z[i] = x[i] + 1")
    a, z = pygpu.zeros(size * step, "i4")[::step], pygpu.zeros(size, "i4")
    kernel(a, a, z)
    assert_same(a, np.full(size, 5, "i4"))
    assert_same(z, np.full(size, 6, "i4"))
    with pytest.raises(ValueError, match="'y' and 'z' overlap"):
        kernel(z, a, a[::-1])


def test_an_input_is_read_as_it_was_before_the_call():
    kernel, host = ElementwiseKernel("int *z, int *x", "z[i] -= x[0]"), numbers(5000)
    for part in (np.s_[:], np.s_[:1]):
        a = to_gpu(host)
        kernel(a, a[part])
        assert_same(a, host - host[0])


def test_kernels_are_ordered_against_deferred_work():
    x = to_gpu(numbers(9))
    pending_read, pending_write = x * 2, x + 1
    copy(x, pending_write)
    assert_same(pending_read, numbers(9) * 2)
    assert_same(x, numbers(9) + 1)


def test_an_indexed_element_is_written_in_place():
    a = pygpu.zeros(3, "i4")
    copy(a[1], pygpu.full((), 7, "i4"))
    assert_same(a, np.int32([0, 7, 0]))


def test_read_only_arrays_are_inputs_only():
    row, z = pygpu.broadcast_to(pygpu.arange(3, dtype="i4"), (2, 3)), pygpu.empty((2, 3), "i4")
    copy(z, row)
    assert_same(z, row.get())
    with pytest.raises(ValueError, match=r"'to'.*read-only"):
        copy(row, z)


# Each of these would go wrong if an array were held in registers, or taken to be only read.
TRICKY = {
    "neighbour": ("z[i] = x[(i + 1) % n]", "", lambda z, x: np.roll(x, -1)),
    "conditional": ("if (x[i] > 0) z[i] = 1", "", lambda z, x: np.where(x > 0, 1, z)),
    "continue": ("if (x[i] > 0) continue;\nz[i]++;", "", lambda z, x: z + (x <= 0)),
    "reference": ("put(z[i], x[i])", "void put(int &to, int v) { to = v; }", lambda z, x: x),
    "local reference": ("auto &r = z[i]; r += x[i]", "", lambda z, x: z + x),
    "alias": (
        "put(z[i], x[i])",
        "using R = int &;\nvoid put(R to, int v) { to = v; }",
        lambda z, x: x,
    ),
    "parentheses": ("(z[i]) = x[i]", "", lambda z, x: x),
    "address": ("z[i] = i ? (&x[i])[-1] : x[n - 1]", "", lambda z, x: np.roll(x, 1)),
    "macro": (
        "SET(z[i], NEXT)",
        "#define SET(a, b) a = b\n#define NEXT x[(i + 1) % n]",
        lambda z, x: np.roll(x, -1),
    ),
    "inner index": (
        "int s = 0; for (int i = 0; i < 3; i++) s += x[i]; z[i] = s",
        "",
        lambda z, x: np.full_like(z, x[:3].sum()),
    ),
    "select": (
        "int t = 5; z[i] = i % 3 ? i % 2 ? z[i] : t : x[0]",
        "",
        lambda z, x: np.where(ORDINALS % 3, np.where(ORDINALS % 2, z, 5), x[0]),
    ),
    "return": ("if (x[i] > 0) return;\nz[i]++;", "", lambda z, x: z + (x <= 0)),
    "break": ("if (x[i] > 0) break;\nz[i]++;", "", lambda z, x: z + (x <= 0)),
    "moved pointer": ("x += i; z[i] = *x", "", lambda z, x: x),
    "moved index": ("i = n - 1 - i; z[i] += x[i]", "", lambda z, x: z + x),
    "copying lambda": ("[=]() mutable { z[i] = x[i]; }()", "", lambda z, x: x),
    "digit separator": ("int t = 1'000; z[i] = t + 'a'", "", lambda z, x: np.full_like(z, 1097)),
    "raw string": ("""auto s = R"(")"; z[i] = *s + *"" """, "", lambda z, x: np.full_like(z, 34)),
    "spelled operator": ("z[i] and_eq x[i]", "", lambda z, x: z & x),
    "stepped macro": ("++SAME(z[i])", "#define SAME(a) a", lambda z, x: z + 1),
    "operator for a macro": ("DO(z[i], +=, x[i])", "#define DO(a, o, b) a o b", np.add),
    "overloaded operator": (
        "In{x[i]} >> z[i]",
        "struct In { int v; void operator>>(int &to [[maybe_unused]]) { to = v; } };",
        lambda z, x: x,
    ),
    "atomic": ("atomicAdd(z + i, x[i])", "", lambda z, x: z + x),
}


@pytest.mark.parametrize("case", TRICKY)
def test_raw_pointer_semantics(case):
    operation, preamble, expected = TRICKY[case]
    kernel = ElementwiseKernel("int *z, int *x", operation, preamble=preamble)
    z, x = numbers(LARGE), numbers(LARGE, 1)
    for layout in ("c", "reversed"):
        target = laid_out(z, layout)
        kernel(target, to_gpu(x))
        assert_same(target, expected(z, x))


def test_arrays_may_differ_in_size():
    kernel = ElementwiseKernel(
        "unsigned char *index, double *table, double *scale, double *z, double *short_one",
        "z[i] = table[index[i]] * scale[0]; if (i < 3) short_one[i] = 1",
    )
    index, table = sample(LARGE, "u1"), sample(256, "f8")
    z, whole = pygpu.empty(LARGE), pygpu.zeros(8)
    kernel(to_gpu(index), to_gpu(table), pygpu.full(1, 2.0), z, whole[:3])
    assert_same(z, table[index] * 2)
    assert_same(whole, np.float64([1, 1, 1, 0, 0, 0, 0, 0]))


def test_mixed_widths_by_lane():
    kernel = ElementwiseKernel(
        "bool *sign, int8_t *x, pycuda::complex<float> *z",
        "sign[i] = x[i] < 0; z[i].set_imag(x[i] + z[i].real())",
    )
    x, z = sample(LARGE, "i1"), numbers(LARGE, dtype="c8")
    sign, z_gpu = pygpu.empty(LARGE, bool), to_gpu(z)
    kernel(sign, to_gpu(x), z_gpu)
    assert_same(sign, x < 0)
    assert_same(z_gpu, z + 1j * (x + z.real))


# The snippet's surroundings


def test_code_around_the_loop_and_built_in_names():
    kernel = ElementwiseKernel(
        "const int x[], /* the sum */ int *total, // and the size\r\n uint64_t *size,",
        "// adds up\r\nmine += SCALE * x[i] // no semicolon",
        "sum of x",
        options=["-DSCALE=2", "-O3"],
        loop_prep="int mine = 0",
        after_loop="atomicAdd(total, mine); if (cta_start + tid == total_threads - 1) *size = n",
    )
    x, total, size = numbers(9000), pygpu.zeros((), "i4"), pygpu.zeros((), "u8")
    kernel(to_gpu(x), total, size)
    assert (int(total), int(size)) == (2 * x.sum(), 9000)


def test_the_users_names_do_not_clash_with_pygpus():
    kernel = ElementwiseKernel(
        "int *z, int *x",
        "z[i] = T(x[i] + size + bounds + half + ON)",
        "sin",
        options="-DT=int -Dsize=1 -DON",
        preamble="#define bounds 2\nconst int half = 3;",
        loop_prep="n -= 1",
    )
    z = pygpu.zeros(3, "i4")
    kernel(z, pygpu.ones(2, "i4"))
    assert z.tolist() == [8, 8, 0]


def test_a_changed_parameter_starts_afresh_for_each_i():
    kernel = ElementwiseKernel(
        "int *z, int constant", "constant *= A + B; z[i] = constant", options=["-DA=1 -DB=2"]
    )
    z = pygpu.empty(30_000, "i4")
    kernel(z, 5)
    assert_same(z, np.full(30_000, 15, "i4"))


def test_headers(tmp_path):
    preamble = """
        #include <cuda_runtime.h>
        #include <pycuda-helpers.hpp>
        #include "settings.h"
        typedef unsigned long long uint64_t;"""
    z = pygpu.zeros(2, "u8")
    for value in (3, 4):
        (tmp_path / "settings.h").write_text(f"#define VALUE {value}")
        options = ["-I", str(tmp_path)]
        ElementwiseKernel("uint64_t *z", "z[i] = VALUE", options=options, preamble=preamble)(z)
        assert z.tolist() == [value] * 2


@pytest.mark.gpu
def test_the_toolkits_headers():
    kernel = ElementwiseKernel(
        "cuFloatComplex *z, __half *h",
        "z[i] = cuCmulf(z[i], make_cuFloatComplex(0, __half2float(h[i])))",
        preamble="#include <cuComplex.h>\n#include <cuda_fp16.h>",
    )
    host = numbers(LARGE, dtype="c8")
    z = to_gpu(host)
    kernel(z, pygpu.full(LARGE, 2, "f2"))
    assert_same(z, host * 2j)


def test_threads_share_a_kernel(total):
    def work(seed):
        x, z = numbers(6000, seed), pygpu.empty(6000, "i4")
        array = to_gpu(x)
        for factor in range(5):
            axpy(factor, array, array, z)
            assert int(total(z)) == (factor + 1) * x.sum()

    with ThreadPoolExecutor(4) as pool:
        assert len(list(pool.map(work, range(8)))) == 8


def test_scalars_are_converted_to_the_declared_type():
    kernel = ElementwiseKernel(
        "pycuda::complex<double> *z, float f, short n, pycuda::complex<float> c, bool on, size_t u",
        "z[i] = on ? c * f + n + (u >> 62) : 0",
    )
    z = pygpu.empty(2, "c16")
    for f in (5.0, 5, np.float64(5), np.float16(5), np.array(5), pygpu.full((), 5.0)):
        kernel(z, f, np.int64(-3), 1j, True, 2**63)
        assert_same(z, np.full(2, 5j - 1))
    for error, name, scalars in [
        (TypeError, "short n", (1, 1.5, 1, 1, 1)),
        (TypeError, "float f", (1j, 1, 1, 1, 1)),
        (TypeError, "float f", ("1", 1, 1, 1, 1)),
        (TypeError, "float f", (z, 1, 1, 1, 1)),
        (OverflowError, "short n", (1, np.int64(1 << 15), 1, 1, 1)),
        (OverflowError, "size_t u", (1, 1, 1, 1, -1)),
    ]:
        with pytest.raises(error, match=name):
            kernel(z, *scalars)


def test_half_vector_and_struct_types():
    pair = np.dtype([("tag", "i1"), ("weight", "f8")], align=True)
    get_or_register_dtype("tagged", pair)
    kernel = ElementwiseKernel(
        [
            VectorArg("f2", "h"),
            VectorArg(vec.float3, "v"),
            "tagged *p",
            ScalarArg(pair, "q"),
            "int2 w",
        ],
        "h[i] = v[i].x + v[i].z; h[i] *= 2; p[i] = q; p[i].weight += w.y * i",
        preamble="struct tagged { char tag; double weight; };",
    )
    v = np.arange(12, dtype="f4").view(vec.float3)
    h, p = pygpu.empty(4, "f2"), pygpu.empty(8, pair)[::2]
    kernel(h, to_gpu(v), p, (7, 0.5), vec.make_int2(1, 2))
    assert_same(h, (2 * (v["x"] + v["z"])).astype("f2"))
    assert p.tolist() == [(7, 0.5), (7, 2.5), (7, 4.5), (7, 6.5)]


def test_a_struct_must_match_its_dtype_in_size():
    get_or_register_dtype("packed", [("tag", "i1"), ("value", "i4")])
    preamble = "struct packed { char tag; int value; };"
    kernel = ElementwiseKernel("packed *p", "p[i].tag = 0", preamble=preamble)
    with pytest.raises(CompileError, match="align=True"):
        kernel(pygpu.empty(2, get_or_register_dtype("packed")))


@pytest.mark.parametrize(
    "ctype, operation, preamble",
    [
        ("float2", "z[i].y += std::sqrt(4.f)", ""),
        ("cufftComplex", "register float t = 2; z[i].y += t", "#include <cufft.h>"),
        ("thrust::complex<float>", "z[i].imag(z[i].imag() + 2)", "#include <thrust/complex.h>"),
    ],
)
def test_other_names_for_complex_data(ctype, operation, preamble):
    kernel, host = ElementwiseKernel(f"{ctype} *z", operation, preamble=preamble), sample(8, "c8")
    z = to_gpu(host)
    kernel(z[::2])
    kernel(z[1])
    kernel(z[3:4].view(vec.float2))
    host[[0, 1, 2, 3, 4, 6]] += 2j
    assert_same(z, host)
    with pytest.raises(TypeError, match="complex128"):
        kernel(z.astype("c16"))


def test_masks_are_taken_as_numbers():
    x, z = numbers(9), pygpu.empty(9, "i4")
    copy(z, to_gpu(x) > 0)
    assert_same(z, (x > 0).astype("i4"))


@pytest.mark.parametrize(
    "part", [np.s_[:], np.s_[5:900], np.s_[5:20000:17], np.s_[300:5:-1], np.s_[::-3], np.s_[5:2]]
)
def test_slice(part, total):
    x, z, expected = numbers(1000), pygpu.zeros(1000, "i4"), np.zeros(1000, "i4")
    copy(z, to_gpu(x), slice=part)
    expected[part] = x[part]
    assert_same(z, expected)
    assert_same(total(to_gpu(x), slice=part), x[part].sum())


def test_range_is_not_clipped():
    kernel = ElementwiseKernel("long *z", "z[i + 4] = i * 1000 + start + stop + step")
    z = pygpu.zeros(8, "i8")
    kernel(z, range=slice(-4, 3, 3))
    assert z.tolist() == [-3998, 0, 0, -998, 0, 0, 2002, 0]
    a, b = pygpu.zeros(8, "i4"), pygpu.ones(8, "i4")
    copy(a, b, range=slice(0, 2))
    copy(a, b, range=range(7, 5, -1))
    assert a.tolist() == [1, 1, 0, 0, 0, 0, 1, 1]
    for bad, text in [
        (slice(0, 9), r"to\[8\]"),
        (slice(-1, 3), r"to\[-1\]"),
        (slice(0, 1, 0), "end"),
    ]:
        with pytest.raises(ValueError, match=text):
            copy(a, b, range=bad)
    with pytest.raises(TypeError, match="not both"):
        copy(a, b, range=slice(1), slice=slice(1))


def test_streams(total):
    stream, x, z = _core.Stream(), numbers(6000), pygpu.zeros(12000, "i4")
    copy(z[::2], to_gpu(x) + 1, stream=stream)
    assert_same(total(z, stream=stream), (x + 1).sum())
    with pytest.raises(TypeError, match="stream"):
        copy(z, z, stream=1)


def test_pickling(total):
    x, z = to_gpu(numbers(5)), pygpu.empty(5, "i4")
    pickle.loads(pickle.dumps(copy))(z, x)
    assert_same(pickle.loads(pickle.dumps(total))(z), numbers(5).sum())


def test_an_equal_kernel_is_not_loaded_again():
    z = pygpu.zeros(3, "i4")
    copy(z, z)
    with counting() as grown:
        ElementwiseKernel("int *to, int *from", "to[i] = from[i]")(z, z)
    assert (grown.compiles, grown.disk_hits) == (0, 0)


# Errors


def test_bad_calls_name_the_parameter_and_change_nothing():
    x, z = to_gpu(numbers(4)), pygpu.zeros(4, "i4")
    references = sys.getrefcount(x)
    for error, text, arguments in [
        (TypeError, r"int \*y.*int32.*float32", (1, x, x.astype("f4"), z)),
        (TypeError, r"int \*z", (1, x, x)),
        (TypeError, "takes 4 arguments but got 5", (1, x, x, z, z)),
        (TypeError, r"int \*y.*to_gpu", (1, x, numbers(4), z)),
        (TypeError, r"int \*z.*bool", (1, x, x, z > 0)),
        (ValueError, "'y' has 3 elements", (1, x, x[:3], z)),
    ]:
        with pytest.raises(error, match=text):
            axpy(*arguments)
    del arguments
    gc.collect()
    assert sys.getrefcount(x) == references
    assert not z.any()


@pytest.mark.parametrize(
    "operation, too_short",
    [
        ("if (x[i] > 0) z[i] = 0", True),
        ("if (i < 2) { z[i] = 0; } else z[i] = 1; z[i] += x[i];", True),
        ("z[i] = i < 2 ? x[i] : 0", False),
        ("if (i < 2 && x[i]) z[i] = 0", False),
        ("if (i < 2 and 0 < x[i]) z[i] = 0", False),
        ("z[i] = i >= 2 ? int{0} : x[i]", False),
        ("if (i >= 2) continue; z[i] = x[i]", False),
    ],
)
def test_only_unconditional_uses_need_the_full_length(operation, too_short):
    kernel = ElementwiseKernel("int *z, int *x", operation)
    arrays = pygpu.zeros(4, "i4"), pygpu.zeros(2, "i4")
    if too_short:
        with pytest.raises(ValueError, match="'x' has 2"):
            kernel(*arrays)
    else:
        assert kernel(*arrays) is None


def test_compile_errors_quote_the_users_line():
    kernel = ElementwiseKernel("float *z", "float t = 1;\r\nz[i] = t * oops;\r\nz[i] += 1")
    with pytest.raises(CompileError, match=r"line 2 of operation: z\[i\] = t \* oops;"):
        kernel(pygpu.zeros(3, "f4"))
    with pytest.raises(CompileError, match=r"line 1 of reduce_expr: a \+ c"):
        ReductionKernel("f4", "0", "a + c", "x[i]", "float *x")


@pytest.mark.parametrize(
    "arguments, text",
    [
        ("float a", "at least one array"),
        ("float *i", "'i'"),
        ("float *x, int x", "two parameters"),
        ("float *x float *y", "cannot parse"),
        ("thing *x", "get_or_register_dtype"),
        (", ".join(f"float *x{k}" for k in range(200)), "at most 128"),
    ],
)
def test_bad_parameter_lists(arguments, text):
    with pytest.raises(ValueError, match=text):
        ElementwiseKernel(arguments, "")


# Reductions


@pytest.mark.parametrize("size", [0, 1, 255, 4096, 4097, LARGE])
def test_reduction_is_one_launch_and_get_adds_none(size, total):
    x = numbers(size)
    array = to_gpu(x)
    with counting() as grown:
        assert_same(total(array), x.sum())
    assert grown.launches == 1


def test_reduction_gives_the_same_bits_in_any_layout(dot):
    x, y = sample(20001), sample(20001, seed=1)
    results = {float(dot(laid_out(x, layout), to_gpu(y))) for layout in LAYOUTS}
    results.add(float(dot(to_gpu(np.pad(x, 1))[1:-1], to_gpu(y))))
    assert len(results) == 1
    assert results.pop() == pytest.approx(x.astype(float) @ y, abs=1e-4)


def test_results_stay_apart(total):
    results = [total(pygpu.full(3, k, "i4")) for k in range(4)]
    assert [int(result) for result in results] == [0, 3, 6, 9]
    results[-1][...] = 1
    assert int(results[-1]) == 1


def test_out_and_allocator(total):
    x, out = to_gpu(numbers(10)), pygpu.zeros(4, "i8")
    part = out[2:]
    assert total(x, out=part) is part
    total(x, out=out[0])
    assert out.tolist() == [numbers(10).sum(), 0] * 2
    with pytest.raises(TypeError, match=r"'out'.*int64"):
        total(x, out=x)
    with pytest.raises(ValueError, match="empty"):
        total(x, out=out[:0])
    total(x, allocator=lambda size: out[1:].ptr)
    assert int(out[1]) == numbers(10).sum()


def test_reduce_expr_sees_scalars_and_its_own_a_and_b():
    kernel = ReductionKernel(
        "i4", -np.int32(1) << 31, "min(max(a, b), cap)", "a[i] - b[i]", "int *a, int *b, int cap"
    )
    a, b = numbers(5000), numbers(5000, 1)
    assert int(kernel(to_gpu(a), to_gpu(b), 1000)) == (a - b).max()
    assert int(kernel(to_gpu(a), to_gpu(b), 7)) == 7


@pytest.mark.parametrize(
    "dtype, neutral",
    [("f8", -np.inf), ("f8", 10**30), ("c8", 1 + 2j), ("i8", -(2**63)), ("u8", 2**64 - 1)],
)
def test_python_numbers_as_neutral(dtype, neutral):
    assert_same(
        ReductionKernel(dtype, neutral, "a")(pygpu.empty(0, dtype)), np.array(neutral, dtype)
    )


@pytest.mark.parametrize("dtype, neutral", [("i4", 2**40), ("i4", np.inf), ("u8", 2**70)])
def test_a_neutral_must_fit_the_result(dtype, neutral):
    with pytest.raises(OverflowError, match="neutral"):
        ReductionKernel(dtype, neutral, "min(a, b)")


def test_struct_with_volatile_overloads():
    extent = get_or_register_dtype(["unused_name", "extent"], [("low", "f4"), ("high", "f4")])
    preamble = """
        struct extent {
            float low, high;
            __device__ extent() {}
            __device__ extent(float l, float h) : low(l), high(h) {}
            __device__ extent(extent const &e) : low(e.low), high(e.high) {}
            __device__ extent(extent const volatile &e) : low(e.low), high(e.high) {}
            __device__ extent volatile &operator=(extent const &e) volatile {
                low = e.low; high = e.high; return *this;
            }
        };
        __device__ extent join(extent a, extent b) {
            return extent(fminf(a.low, b.low), fmaxf(a.high, b.high));
        }"""
    kernel = ReductionKernel(
        extent, "extent(FLT_MAX, -INFINITY)", "join(a, b)", "extent(x[i], x[i])", "float *x",
        preamble=preamble,
    )  # fmt: skip
    x = sample(9000)
    result = kernel(to_gpu(x)).get()
    assert (result["low"], result["high"]) == (x.min(), x.max())


def test_map_expr_may_store():
    kernel = ReductionKernel("i4", "0", "a + b", "y[i] = 2 * x[i]", "int *x, int *y")
    x, y = numbers(5003), pygpu.empty(5003, "i4")
    assert int(kernel(to_gpu(x), y)) == 2 * x.sum()
    assert_same(y, 2 * x)


@pytest.mark.whole_gpu(gibibytes=8)
def test_more_than_2_to_the_32_elements():
    size = (1 << 32) + 21
    a = pygpu.zeros(size, "u1")
    ElementwiseKernel("uint8_t *a", "a[i] += 1 + (i >> 32)")(a)
    ElementwiseKernel("uint8_t *a", "*(a + i) += 1")(a)
    assert int(ReductionKernel("i8", 0, "a + b", arguments="uint8_t *in")(a)) == 2 * size + 21


@pytest.mark.parametrize(
    ("name", "dtype", "code", "words"),
    [
        ("narrow_real", "f4", {"preamble": "typedef double narrow_real;"}, "float32"),
        ("whole_real", "f4", {"options": ["-Dwhole_real=int"]}, "float32"),
        ("float", "f4", {"preamble": "#define float double"}, "float32"),
        (
            "swapped",
            [("key", "i4"), ("weight", "i4")],
            {"preamble": "struct swapped { int weight, key; };"},
            "key",
        ),
        (
            "nested",
            [("inner", [("level", "f4")], 2)],
            {"preamble": "struct nested { struct { int level; } inner[2]; };"},
            r"inner\[0\].level",
        ),
    ],
)
def test_a_type_that_disagrees_with_its_dtype_is_refused(name, dtype, code, words):
    dtype = get_or_register_dtype(name, dtype)
    kernel = ElementwiseKernel(f"{name} *z", "z[i] = z[0]", **code)
    with pytest.raises(TypeError, match=f"C type {name} .*{words}"):
        kernel(pygpu.zeros(2, dtype))


def test_reductions_and_scans_check_their_types_too():
    with pytest.raises(TypeError, match="C type float"):
        ReductionKernel("f4", 0, "a + b", preamble="#define float double")
    with pytest.raises(TypeError, match="C type int"):
        InclusiveScanKernel("i4", "a + b", preamble="#define int long")


def test_types_that_agree_with_their_dtypes_in_other_words():
    fields = [("tag", "i4"), ("bits", "u4"), ("at", "f4", 2), ("other_name", "f4"), ("on", "?")]
    dtype = get_or_register_dtype("agreeing", np.dtype(fields, align=True))
    preamble = """enum Tag { NONE };
        struct agreeing { Tag tag; unsigned bits : 3; float at[2], mass; unsigned char on; };"""
    z = pygpu.zeros(2, dtype)
    ElementwiseKernel("agreeing *z", "z[i].mass = 2", preamble=preamble)(z)
    assert z.get()["other_name"].tolist() == [2, 2]


def test_char_follows_a_host_where_it_is_unsigned(tmp_path):
    compiler = tmp_path / "compiler"
    compiler.write_text('#!/bin/sh\nexec c++ -funsigned-char "$@"\n')
    compiler.chmod(0o700)
    code = """
import os
sysconf = os.sysconf
os.sysconf = lambda name: 0 if name == "SC_CHAR_MIN" else sysconf(name)
import numpy as np, pygpu
z = pygpu.to_gpu(np.zeros(1, "i4"))
pygpu.ElementwiseKernel("int *z, char *c", "z[i] = c[i]")(z, pygpu.to_gpu(np.uint8([200])))
print(z.get())
from pygpu import cl
from pygpu.cl.elementwise import ElementwiseKernel
operation = "char d = c[i]; unsigned char e = d; z[i] = d + convert_char(e) + CHAR_MIN + e"
kernel = ElementwiseKernel(cl.create_some_context(), "int *z, char *c", operation)
kernel(z, pygpu.to_gpu(np.int8([-1])))
print(z.get())
"""
    settings = {"CXX": str(compiler), "PYGPU_DEVICE": "cpu", "PYGPU_CACHE_DIR": str(tmp_path)}
    assert clean_output(run_python(code, env=environment(**settings))) == "[200]\n[125]\n"
