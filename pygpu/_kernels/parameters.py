"""The parameters of whole kernels, as the compiler sees them.

A question is a few lines after the user's source, which declare a variable for a kernel. The
templates of pg/snippets/type_codes.cuh put a code for each parameter into that variable's type, and
so into its symbol: that is the answer. A cubin, PTX and the cpu device's library all hold their
symbols as plain text, so reading them needs no device. Only the labels in messages come from the
user's text.
"""

import ctypes
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from pygpu._base.errors import CompileError
from pygpu._kernels.c_types import get_or_register_dtype

HEADER = '#include "pg/snippets/type_codes.cuh"\n'
SECTION = "<parameters>"  # the file name that the compiler's log gives those lines
ADDRESS = np.dtype(np.uintp)
UNDESCRIBED, VALUE, POINTER = range(3)  # pg_parameter_form
_FORMS = "value", "pointer", "const pointer", "reference", "const reference"  # pg_types::Form

# The mangled form of pg_parameters_of_NAME<pg_types::Codes<1u, 2u>>, for the codes 1 and 2.
_SYMBOL = re.compile(rb"pg_parameters_of_(\w+?)IN8pg_types5CodesIJ((?:Lj\d+E)*)E")
_ENTRY = re.compile(rb"\.(?:nv\.info\.|entry\s+)([A-Za-z_]\w*)")  # in a cubin, and in PTX
# Comments and strings.
_IGNORED = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.S)
_PARENTHESES = r"\((?:[^(){};]|\([^(){};]*\))*\)"  # nested two deep at most
_ATTRIBUTE = rf"__(?:launch_bounds|cluster_dims|maxnreg)__\s*{_PARENTHESES}"
_CAST = re.compile(  # to a pointer or a reference that is not const, and what follows it
    r"(?:const_cast\b|(?:\(|_cast\s*<)(?![^()]*\bconst\b)[\w\s:<>]+[*&][\s*]*[)>])(?=([^;,]*))"
)
# The name in `const float *name`.
_CONST_POINTER = re.compile(r"\bconst\b[^;,(){}=]{0,200}[*&](?:\s|const\b|__restrict\w*)*(\w+)")
# A parameter as the demangler spells it: `unsigned int const*`.
_FUNDAMENTAL = re.compile(
    r"(bool|float|double|(?:(?:un)?signed )?(?:char|short|int|long|long long))( const)?(\*)?"
)


class Parameter(NamedTuple):
    """What src/python/kernels/user_arguments.c checks an argument against.

    `dtype` is that of the parameter itself, and `element` that of what it points to. Each is None
    for a struct, or where it is not known.
    """

    label: str = ""
    size: int = 0
    form: int = UNDESCRIBED
    dtype: np.dtype[Any] | None = None
    element: np.dtype[Any] | None = None
    is_const: bool = False
    may_write: bool = True
    is_reference: bool = False
    is_vector: bool = False


def _parameter(code: int) -> Parameter:
    """Undoes `code` of type_codes.cuh."""
    size, form, kind = code >> 16, _FORMS[code >> 8 & 127], chr(code & 255)
    dtype = None if kind == "V" else np.dtype(f"{kind}{size}")
    if form == "value":
        return Parameter("", size, VALUE, dtype)
    pointer = Parameter("", 8, POINTER, ADDRESS, dtype, "const" in form)
    return pointer._replace(is_reference="reference" in form, is_vector=bool(code >> 15 & 1))


def _described_in(image: bytes) -> dict[str, list[Parameter]]:
    """The answers that an image holds, by the kernels' symbols."""
    return {
        name.decode(): [_parameter(int(code)) for code in re.findall(rb"\d+", codes)]
        for name, codes in _SYMBOL.findall(image)
    }


def _kernels_in(image: bytes) -> set[str]:
    """The symbols of the kernels in a GPU's image."""
    return {name.decode() for name in _ENTRY.findall(image)}


def _demangled_parameters(symbol: str) -> str | None:
    """The parameter list that a C++ symbol stands for, with its parentheses."""
    if not symbol.startswith("_Z"):
        return None
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]  # which NumPy has loaded
    demangle.restype = ctypes.c_void_p
    if not (address := demangle(symbol.encode(), None, None, None)):
        return None
    text = ctypes.string_at(address).decode().replace("(anonymous namespace)::", "")
    ctypes.CDLL(None).free(ctypes.c_void_p(address))
    found = re.search(rf"{_PARENTHESES}$", re.sub(r"\brestrict\b", "", text))
    return found and found[0]


def _spelled_in(symbol: str) -> list[Parameter] | None:
    """The parameters of a C++ symbol that spells out only numbers and pointers to them."""
    listed, parameters = _demangled_parameters(symbol), []
    if listed is None:
        return None
    for spelling in filter(None, listed[1:-1].split(", ")):
        if not (parts := _FUNDAMENTAL.fullmatch(spelling)):
            return None
        dtype = get_or_register_dtype(parts[1])
        if parts[3]:
            parameters.append(Parameter(spelling, 8, POINTER, ADDRESS, dtype, bool(parts[2])))
        else:
            parameters.append(Parameter(spelling, dtype.itemsize, VALUE, dtype))
    return parameters


class Outline:
    """What a source appears to declare. Macros and #if can make that wrong, so it only suggests
    what to ask the compiler."""

    def __init__(self, text: str) -> None:
        self._text = text = _IGNORED.sub(" ", text)
        # A kernel starts with __global__, or with a macro that holds it.
        marks = ["__global__", *re.findall(r"#\s*define\s+(\w+)\s[^\n{]*__global__[^\n{]*\n", text)]
        head = rf"\b(?:{'|'.join(marks)})\b(?:\s+|void\b|static\b|inline\b|{_ATTRIBUTE})*+"
        self.kernels: dict[str, set[str]] = {}  # the parameter lists of each name
        for name, parameters, body in re.findall(
            rf"{head}([A-Za-z_]\w*)\s*(?=({_PARENTHESES})(\s*\{{)?|\()", text
        ):
            self.kernels.setdefault(name, set()).update([parameters] if body else [])
        self._cast_names = set(re.findall(r"\w+", " ".join(_CAST.findall(text))))

    def may_cast_away_const(self, declaration: str) -> bool:
        """Whether a kernel may write through the pointer to const that this declares."""
        if not self._text or not declaration:
            return not self._text or bool(self._cast_names)
        name = re.findall(r"\w+", declaration.partition("[")[0])[-1:]
        return not self._cast_names.isdisjoint([*name, *_CONST_POINTER.findall(self._text)])

    def declarations(self, name: str) -> list[str] | None:
        """The text of each parameter, if the kernel is defined just once."""
        lists = self.kernels.get(name, ())
        if len(lists) != 1:
            return None
        pieces = re.split(r",(?![^<(]*[>)])", next(iter(lists))[1:-1])
        return [" ".join(piece.partition("=")[0].split()) for piece in pieces]

    def _namespaces(self) -> str:
        """Makes the names in every namespace global, as extern "C" does for the linker."""
        paths: list[str] = []
        scopes: list[str | None] = []
        pattern = r"\bnamespace\s+([\w:]+)\s*\{|[{}]"
        for bracket in re.finditer(pattern, self._text if "namespace" in self._text else ""):
            if bracket[0] == "}":
                del scopes[-1:]
                continue
            scopes.append(bracket[1])
            if bracket[1]:
                paths.append("::".join(filter(None, scopes)))
        return "".join(f"namespace {p} {{}}\nusing namespace {p};\n" for p in dict.fromkeys(paths))

    def questions(self, symbols: Iterable[str], by_declaration: bool = False) -> str:
        """The lines to put after the source. The compiler passes over a name that is no kernel,
        or that has overloads, unless `by_declaration` lets the kernel's text pick among them."""
        # `::name` finds the one in pg_absent only if the source has declared none.
        lines = [f'\n#line 1 "{SECTION}"\nnamespace pg_absent {{}}\nusing namespace pg_absent;\n']
        lines.append(self._namespaces())
        for symbol in symbols:
            words: Sequence[str] = [symbol]
            kernel = f"::{symbol}"
            if parameters := _demangled_parameters(symbol):
                words, kernel = re.findall(r"\b[A-Za-z]\w*", parameters), f"(void (*){parameters})0"
            elif by_declaration and (declarations := self.declarations(symbol)):
                kernel = f"static_cast<void (*)({', '.join(declarations)})>({kernel})"
            lines += [f"#undef {word}\n" for word in words]
            # The second pg_find is the compiler's way out where the first does not apply.
            lines.append(
                f"namespace pg_absent {{ int {symbol}(); }}\n"
                f"template <class pg_Half> auto pg_find_{symbol}(pg_Half *pg_half)\n"
                f"    -> decltype(pg_types::parameters_of({kernel}, pg_half));\n"
                f"void pg_find_{symbol}(...);\n"
                f"template <class> __device__ char pg_parameters_of_{symbol} = 0;\n"
                f"template __device__ char pg_parameters_of_{symbol}"
                f"<decltype(pg_find_{symbol}((struct __half *)0))>;\n"
            )
        return "".join(lines)


class Signatures:
    """The parameters of a module's kernels, by symbol.

    `answer` gives the image of the source's declarations followed by more questions. It is needed
    for the few kernels that the text did not reveal, such as those whose names macros make.
    """

    def __init__(
        self, image: bytes, outline: Outline, answer: Callable[[str], bytes] | None = None
    ) -> None:
        self.outline, self._answer = outline, answer
        self._described = _described_in(image)
        self._unasked = _kernels_in(image) - self._described.keys()
        self._found: dict[str, tuple[Parameter, ...] | None] = {}

    def _ask(self, symbol: str) -> list[Parameter] | None:
        """Compiles again: with questions about all such kernels at once, then about this alone."""
        if not self._answer:
            return None
        together, self._unasked = sorted(self._unasked | {symbol}), set()
        alone = self.outline.questions([symbol], by_declaration=True)
        for questions in dict.fromkeys([self.outline.questions(together), alone]):
            with suppress(CompileError):  # a type that has no name outside its function, say
                self._described |= _described_in(self._answer(questions))
            if symbol in self._described:
                break
        return self._described.get(symbol)

    def _find(self, symbol: str, name: str) -> tuple[Parameter, ...] | None:
        if (parameters := _spelled_in(symbol)) is None:
            parameters = self._described.get(symbol)
        if parameters is None and (parameters := self._ask(symbol)) is None:
            return None
        texts = self.outline.declarations(name) or []
        if len(texts) != len(parameters):
            texts = [""] * len(parameters)
        return tuple(
            each._replace(
                label=text or each.label,
                may_write=not each.is_const or self.outline.may_cast_away_const(text),
            )
            for each, text in zip(parameters, texts, strict=True)
        )

    def of(self, symbol: str, name: str = "") -> tuple[Parameter, ...] | None:
        """None if the compiler cannot tell. `name` is the kernel's in the source, for labels."""
        if symbol not in self._found:
            self._found[symbol] = self._find(symbol, name or symbol)
        return self._found[symbol]
