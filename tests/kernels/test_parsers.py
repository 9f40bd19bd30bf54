"""The parsers of parameter lists, snippets, options and cache entries, under fuzzing."""

import random

import numpy as np
import pytest
from common import output_of

from pygpu import CompileError, ElementwiseKernel
from pygpu._kernels.c_types import (
    VectorArg,
    dtype_to_ctype,
    get_or_register_dtype,
    parse_arguments,
    register_dtype,
    vec,
)
from pygpu._kernels.options import translate_options
from pygpu.compiler import SourceModule

TYPES = {
    "bool": "?",
    "char": "i1",
    "char unsigned": "u1",
    "signed short int": "i2",
    "signed": "i4",
    "unsigned int": "u4",
    "long long": "i8",
    "long unsigned int": "u8",
    "unsigned long long int": "u8",
    "uint16_t": "u2",
    "size_t": "u8",
    "half": "f2",
    "float": "f4",
    "pycuda :: complex < double >": "c16",
    "cfloat_t": "c8",
    "float2": vec.float2,
}
GAPS = [" ", "\t", "\r\n", " /* a, *b */ ", " // c, d\r\n", " \\\n"]
NOISE = [
    *"*,[]()<>:;&#'\"\\/=.é0",
    "/*",
    "//",
    "\n",
    " ",
    "const",
    "int",
    "x",
    "i",
    "x[i]",
    "{",
    "}",
]


def random_parameters(rng):
    words, expected = [], []
    for number in range(rng.randint(1, 5)):
        ctype, name = rng.choice(list(TYPES)), f"p{number}"
        qualifiers = rng.sample(["const", "volatile", "__global"], rng.randint(0, 2))
        forms = [[name], ["*", name], ["*", "__restrict__", name], ["*const", name], [name, "[]"]]
        form = rng.choice(forms)
        words += [*qualifiers[:1], *ctype.split(), *qualifiers[1:], *form, ","]
        expected.append((name, np.dtype(TYPES[ctype]), len(form) > 1, "const" in qualifiers))
    return "".join(word + rng.choice(GAPS) for word in words[:-1]), expected


def damaged(rng, text):
    for _ in range(rng.randint(1, 4)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(NOISE) + text[at + rng.randint(0, 3) :]
    return text


def test_random_parameter_lists():
    rng = random.Random(0)
    for _ in range(1000):
        text, expected = random_parameters(rng)
        parsed = parse_arguments(text)
        found = [(p.name, p.dtype, isinstance(p, VectorArg), p.const) for p in parsed]
        assert found == expected, text


def test_damaged_parameter_lists_parse_or_raise_value_error():
    rng, refused = random.Random(1), 0
    for _ in range(3000):
        try:
            parsed = parse_arguments(damaged(rng, random_parameters(rng)[0]))
        except ValueError:
            refused += 1
            continue
        declarations = [each.declarator() for each in parsed]
        assert [each.declarator() for each in parse_arguments(declarations)] == declarations
    assert 1000 < refused < 3000


def test_damaged_snippets_are_left_for_the_compiler_to_judge():
    rng = random.Random(2)
    operation = "if (x[i].real() > 0) { z[i] += f(&x[i + 1]); } else z[i]--;\n#define A(b) b\n"
    for _ in range(1000):
        text = damaged(rng, operation)[: rng.randint(0, 90)]
        kernel = ElementwiseKernel(
            "cfloat_t *x, float *z", text, preamble=damaged(rng, "#define B")
        )
        for lanes in (False, True):
            assert "pygpu_kernel" in kernel._text(lanes, False, not lanes)


def test_registering_types():
    dtype = np.dtype([("first", "i4"), ("second", "f4")])
    with pytest.raises(ValueError, match="no C name"):
        dtype_to_ctype(dtype)
    register_dtype(dtype, "struct couple")
    register_dtype(dtype, "couple")
    assert (dtype_to_ctype(dtype), get_or_register_dtype("couple")) == ("couple", dtype)
    with pytest.raises(RuntimeError, match="alias_ok"):
        register_dtype(dtype, "twosome")
    with pytest.raises(RuntimeError, match="already stands for"):
        get_or_register_dtype("couple", np.float32)
    assert get_or_register_dtype("real_t", ">f4") == np.float32
    assert dtype_to_ctype(np.float32) == "float"


def test_vector_constructors():
    assert vec.make_float3(1, z=3).tolist() == (1, 0, 3)
    assert vec.make_uchar4().dtype == vec.uchar4 == vec.types[np.dtype("u1"), 4]
    with pytest.raises(TypeError, match="x, y"):
        vec.make_int2(1, 2, 3)


FLAGS = {
    "-DA=1": ["-DA=1"],
    "-D B": ["-DB"],
    "--define-macro=C=2": ["-DC=2"],
    "-U D": ["-UD"],
    "-I /usr/include": ["-I/usr/include"],
    "-std=c++20": ["--std=c++20"],
    "-std c++11": [],
    "-O3": [],
    "-arch sm_90": [],
    "-Xcompiler -fPIC": [],
    "-maxrregcount 32": ["--maxrregcount=32"],
    "--use_fast_math": ["--use_fast_math"],
}


def test_random_options_as_a_string_or_as_lists():
    rng = random.Random(3)
    for _ in range(1000):
        flags = rng.sample(list(FLAGS), rng.randint(0, 6))
        expected = [option for flag in flags for option in FLAGS[flag]]
        for options in (flags, " \t".join(flags), " ".join(flags).split()):
            assert translate_options(options) == expected, options


def test_damaged_options_translate_or_raise_value_error():
    rng, refused = random.Random(4), 0
    for _ in range(5000):
        flags = [damaged(rng, flag)[: rng.randint(0, 20)] for flag in rng.sample(list(FLAGS), 3)]
        try:
            translated = translate_options(rng.choice([flags, " ".join(flags)]))
        except ValueError:
            refused += 1
        else:
            assert all(option.strip() for option in translated), flags
    assert 0 < refused < 2500


def test_damaged_sources_compile_or_raise_compile_error():
    """The extension reads each source for its includes, and the cpu device rewrites it."""
    rng, refused = random.Random(5), 0
    source = '#include "stdint.h"\nextern __shared__ int s[];\n__global__ void k() { /* "c" */ }'
    for _ in range(12):
        try:
            SourceModule(damaged(rng, source)[: rng.randint(5, 120)])
        except CompileError:
            refused += 1
    assert refused > 0


def test_damaged_cache_entries_are_misses(tmp_path):
    """A miss shows as a call for the compiler, which is gone."""
    program = """
import os, pathlib, random
from pygpu import _core
folder, rng = pathlib.Path(os.environ["PYGPU_CACHE_DIR"]), random.Random(6)
load = lambda: _core.load_snippet("cpu", 'extern "C" __global__ void k() {}', "k", ())
load()
(entry,) = folder.iterdir()
whole = entry.read_bytes()
os.environ["CXX"] = "no-such-compiler"
for _ in range(500):
    at = rng.randrange(rng.choice([16, 200, len(whole)]))
    added, dropped = rng.randbytes(rng.randint(0, 9)), rng.choice([0, 1, 8, len(whole)])
    flipped = whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :]
    damaged = rng.choice([flipped, whole[:at] + added + whole[at + dropped :]])
    entry.write_bytes(damaged)
    try:
        load()
        assert damaged == whole
    except pygpu.DeviceError as error:
        assert "no-such-compiler" in str(error)
hits = pygpu.stats()["disk_hits"]
entry.write_bytes(whole)
load()
print(pygpu.stats()["disk_hits"] - hits)
"""
    assert output_of(program, PYGPU_DEVICE="cpu", PYGPU_CACHE_DIR=str(tmp_path)) == "1\n"
