"""The C names of dtypes, CUDA's vector types, and the parser of kernels' parameter lists."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pygpu._base.naming import by_name, publish_in
from pygpu._kernels.tokens import plain_text, tokenize

DType = np.dtype[Any]

# The first name of each is the one that generated code uses.
_NAMES = {
    "?": "bool",
    "i1": "signed char, int8_t",
    "u1": "unsigned char, uchar, uint8_t",
    "i2": "short, int16_t",
    "u2": "unsigned short, ushort, uint16_t",
    "i4": "int, int32_t",
    "u4": "unsigned, uint, uint32_t",
    "i8": "long, long long, int64_t, ptrdiff_t, intptr_t, ssize_t",
    "u8": "unsigned long, unsigned long long, ulong, uint64_t, size_t, uintptr_t",
    "f2": "__half, half",
    "f4": "float, cufftReal",
    "f8": "double, cufftDoubleReal",
    "c8": "pycuda::complex<float>, thrust::complex<float>, cfloat_t, cuFloatComplex, cuComplex, "
    "cufftComplex",
    "c16": "pycuda::complex<double>, thrust::complex<double>, cdouble_t, cuDoubleComplex, "
    "cufftDoubleComplex",
}
_VECTOR_PARTS = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"long": "i8", "ulong": "u8", "longlong": "i8", "ulonglong": "u8"},
    **{"float": "f4", "double": "f8"},
}
_INTEGER_WORDS = {"signed", "unsigned", "short", "long", "int", "char"}
_READ_ONLY = {"const", "__constant", "constant"}
_QUALIFIERS = {"volatile", "restrict", "__restrict", "__restrict__", "struct", "register"}
_QUALIFIERS |= _READ_ONLY | {"__global", "global", "__private", "private"}

_dtypes = {name: np.dtype(code) for code, names in _NAMES.items() for name in names.split(", ")}
# Both devices' compilers follow the host, where plain char is unsigned on aarch64.
CHAR_IS_SIGNED = os.sysconf("SC_CHAR_MIN") < 0
_dtypes["char"] = np.dtype("i1" if CHAR_IS_SIGNED else "u1")
_c_names = {np.dtype(code): names.split(", ")[0] for code, names in _NAMES.items()}


def _spelling(tokens: Iterable[str]) -> str:
    """One spelling for each type: `const long unsigned int` becomes `unsigned long`."""
    words = [token for token in tokens if token not in _QUALIFIERS]
    if words and _INTEGER_WORDS.issuperset(words):
        words.sort(key=lambda word: (not word.endswith("signed"), word == "int"))
        if words[0] == "signed" and "char" not in words:
            words = words[1:] or ["int"]
        if len(words) > 1 and words[-1] == "int" and "char" not in words:
            words.pop()
    text = ""
    for word in words:
        text += " " * (text[-1:].isalnum() and word.isidentifier()) + word
    return text


def _native(dtype: Any) -> DType:
    if dtype is None:
        raise TypeError("a dtype is needed here, not None")
    return np.dtype(dtype).newbyteorder("=")


def get_or_register_dtype(c_names: str | Iterable[str], dtype: Any = None) -> DType:
    """The dtype of these C type names. With a dtype, first make the names stand for it."""
    given = [c_names] if isinstance(c_names, str) else c_names
    names = [_spelling(tokenize(name)) for name in given]
    if dtype is None:
        if unknown := [name for name in names if name not in _dtypes]:
            raise ValueError(
                f"unknown type '{unknown[0]}'; for a struct or a typedef, first call "
                f"pygpu.tools.get_or_register_dtype('{unknown[0]}', its_dtype)"
            )
        dtype = _dtypes[names[0]]
    dtype = _native(dtype)
    if dtype.hasobject or dtype.kind not in "biufcV":
        raise TypeError(f"a device cannot hold dtype {dtype}")
    for name in names:
        if _dtypes.get(name, dtype) != dtype:
            raise RuntimeError(f"the type '{name}' already stands for the dtype {_dtypes[name]}")
    _dtypes.update(dict.fromkeys(names, dtype))
    _c_names.setdefault(dtype, names[0])
    return dtype


def register_dtype(dtype: Any, c_names: str | Iterable[str], alias_ok: bool = False) -> None:
    """Make C type names stand for a dtype, which may have a name already only with `alias_ok`."""
    names = [c_names] if isinstance(c_names, str) else list(c_names)
    known = _c_names.get(_native(dtype))
    if known and not alias_ok and known not in [_spelling(tokenize(name)) for name in names]:
        raise RuntimeError(f"the dtype {dtype} is registered as '{known}'; pass alias_ok=True")
    get_or_register_dtype(names, dtype)


def dtype_to_ctype(dtype: Any, with_fp_tex_hack: bool = False) -> str:
    """The C name of a dtype."""
    name = _c_names.get(_native(dtype))
    if name is None:
        raise ValueError(
            f"the dtype {np.dtype(dtype)} has no C name; give it one with "
            "pygpu.tools.get_or_register_dtype(c_name, dtype)"
        )
    return name


def struct_name_in(text: str, dtype: Any) -> str:
    """Of the names of a struct dtype, one that the text uses; else the dtype's usual name."""
    words, dtype = set(tokenize(text)), _native(dtype)
    used = [name for name, known in _dtypes.items() if name in words and known == dtype]
    return used[0] if used and dtype.kind == "V" else dtype_to_ctype(dtype)


class Argument:
    """A parameter of a kernel."""

    def __init__(self, dtype: Any, name: str, *, ctype: str = "", const: bool = False) -> None:
        if not (isinstance(name, str) and name.isidentifier()):
            raise ValueError(f"{name!r} is not a name that C allows for a parameter")
        self.dtype, self.name, self.const = _native(dtype), name, const
        self.ctype = ctype or dtype_to_ctype(dtype)

    def declarator(self) -> str:
        """As it stands in a C parameter list."""
        return f"{self.ctype} {self.name}"

    @property
    def struct_char(self) -> str:
        """Its code in the format that Function.prepare takes."""
        if isinstance(self, VectorArg):
            return "P"
        return f"{self.dtype.itemsize}s" if self.dtype.kind == "V" else self.dtype.char

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, {self.dtype})"


class VectorArg(Argument):
    """A pointer parameter, which takes an array."""

    def declarator(self) -> str:
        """As it stands in a C parameter list."""
        return f"{self.ctype} *{self.name}"


class ScalarArg(Argument):
    """A parameter that is passed by value."""


def parse_c_arg(c_arg: str) -> Argument:
    """The VectorArg or ScalarArg that one C parameter declares."""
    tokens = [str(token) for token in tokenize(plain_text(c_arg, "a parameter"))]
    is_array = tokens[-1:] == ["]"] and tokens.count("[") == 1
    if is_array:
        del tokens[tokens.index("[") :]
    name = tokens.pop() if tokens else ""  # which may be OpenCL's `constant` or `global`
    words = [token for token in tokens if token not in _QUALIFIERS]
    if not is_array and words[-1:] == ["*"]:
        is_array = bool(words.pop())
    if (
        not words
        or not name.isidentifier()
        or name in _INTEGER_WORDS | {"float", "double", "bool", "const", "volatile"}
        or not all(word.isidentifier() or word.isdigit() or word in "::<>>," for word in words)
    ):
        raise ValueError(
            f"cannot parse the parameter '{' '.join(c_arg.split())}'; write 'type name' for a "
            "scalar and 'type *name' for an array, with commas between parameters"
        )
    ctype = _spelling(words)
    before_star = tokens[: [*tokens, "*"].index("*")]
    return (VectorArg if is_array else ScalarArg)(
        get_or_register_dtype(ctype),
        name,
        ctype=ctype,
        const=not _READ_ONLY.isdisjoint(before_star),
    )


def parse_arguments(arguments: str | Iterable[Argument | str]) -> list[Argument]:
    """The parameters of a C parameter list, or of a list of parameters."""
    if isinstance(arguments, str):
        pieces: list[list[str]] = [[]]
        depth = 0
        for token in tokenize(plain_text(arguments, "arguments")):
            depth += {"<": 1, ">": -1, ">>": -2}.get(token, 0)
            if token == "," and depth <= 0:
                pieces.append([])
            else:
                pieces[-1].append(token)
        arguments = [" ".join(piece) for piece in (pieces if pieces[-1] else pieces[:-1])]
    parsed = [each if isinstance(each, Argument) else parse_c_arg(each) for each in arguments]
    names: set[str] = set()
    for argument in parsed:
        if argument.name in names:
            raise ValueError(f"two parameters are called '{argument.name}'")
        names.add(argument.name)
    return parsed


def parameter_list(arguments: Iterable[Argument]) -> str:
    """The parameters in C, with commas between them."""
    return ", ".join(each.declarator() for each in arguments)


def _vector_maker(dtype: DType) -> Callable[..., Any]:
    def make(*parts: Any, **named: Any) -> Any:
        """One vector on the host, from its parts in order or by name; the rest are zero."""
        fields = dtype.names or ()
        if len(parts) > len(fields) or not set(named) <= set(fields[len(parts) :]):
            raise TypeError(f"this vector has the parts {', '.join(fields)}, each given once")
        vector = np.zeros((), dtype)
        for field, value in {**dict(zip(fields, parts, strict=False)), **named}.items():
            vector[field] = value
        return vector

    return make


class _VectorTypes:
    """CUDA's vector types as dtypes (`vec.float2`) and their constructors (`vec.make_float2`)."""

    def __init__(self) -> None:
        self.types: dict[tuple[DType, int], DType] = {}
        for part, code in _VECTOR_PARTS.items():
            for count in range(1, 5):
                name, dtype = f"{part}{count}", np.dtype([(f, code) for f in "xyzw"[:count]])
                self.types[np.dtype(code), count] = _dtypes[name] = dtype
                _c_names.setdefault(dtype, name)
                vars(self).update({name: dtype, f"make_{name}": _vector_maker(dtype)})

    def __reduce__(self) -> tuple[Any, ...]:
        return by_name("pygpu.gpuarray:vec")

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"CUDA has no vector type or constructor called {name!r}")


vec = _VectorTypes()


publish_in(
    "pygpu.tools",
    Argument,
    ScalarArg,
    VectorArg,
    dtype_to_ctype,
    get_or_register_dtype,
    register_dtype,
)
