"""Snippets in OpenCL C. What macros cannot do is done here; the rest is in opencl.cuh."""

import re
from typing import Any, ClassVar

from pygpu._core import GPUArray
from pygpu._kernels.c_types import CHAR_IS_SIGNED, Argument, parse_arguments
from pygpu._kernels.snippets import Arguments, Options, Snippet
from pygpu._kernels.tokens import Edit, edited, tokenize
from pygpu._peers.opencl.vectors import PARTS, TRIPLES

_QUALIFIERS = {"global": "", "local": "", "private": "", "constant": "const", "restrict": ""}
_FIELDS = {"s0": "x", "s1": "y", "s2": "z", "s3": "w"}
_PART = f"(?:{'|'.join(PARTS)})"
_VECTOR = rf"{_PART}[234]"
_TRIPLE = rf"\b(convert_)?({_PART}3)\b"
_BUILD_OPTIONS = {"-cl-fast-relaxed-math": "--use_fast_math", "-cl-denorms-are-zero": "--ftz=true"}


def translate(text: str) -> str:
    """OpenCL C as CUDA C++, line for line."""
    tokens = tokenize(text)
    edits: list[Edit] = []
    for position, token in enumerate(tokens):
        after = tokens[position + 1 : position + 4]
        if token.removeprefix("__") in _QUALIFIERS and after and after[0].isidentifier():
            edits.append((token.start, token.stop, _QUALIFIERS[token.removeprefix("__")]))
        elif token == "char" and not CHAR_IS_SIGNED:  # OpenCL's is signed on every host
            if {"signed", "unsigned"}.isdisjoint(tokens[max(position - 1, 0) : position + 2]):
                edits.append((token.start, token.stop, "signed char"))
        elif token == "PYOPENCL_ELWISE_CONTINUE":
            edits.append((token.start, token.stop, "continue"))
        elif token == "." and after and after[0] in _FIELDS:
            edits.append((after[0].start, after[0].stop, _FIELDS[after[0]]))
        elif token == "(" and after[1:] == [")", "("] and re.fullmatch(_VECTOR, after[0]):
            edits.append((token.start, after[1].stop, f"pg::vector_of<{after[0]}>"))
        elif re.match(r"#\s*define\b", token):
            edits.append((token.start + 1, token.stop, translate(token[1:])))
    return edited(text, edits)


def build_options(options: Options) -> list[str]:
    """OpenCL's build options as nvcc's. Those that only allow an optimisation are dropped."""
    words = options.split() if isinstance(options, str) else options or ()
    renamed = (_BUILD_OPTIONS.get(word, word) for word in words)
    return [word for word in renamed if not word.startswith("-cl-")]


def complex_names(text: str) -> str:
    """OpenCL's complex types are structs with fields, not pycuda::complex."""
    return re.sub(r"pycuda::complex<(float|double)>", r"c\1_t", text)


def _with_opencls_type(parameter: Argument) -> Argument:
    """OpenCL's char is always signed, and its vectors of three are padded."""
    if parameter.ctype == "char" and not CHAR_IS_SIGNED:
        return type(parameter)("i1", parameter.name, const=parameter.const)
    if parameter.ctype in TRIPLES:
        return type(parameter)(TRIPLES[parameter.ctype], parameter.name, const=parameter.const)
    return parameter


class OpenCLSnippet(Snippet):
    """Comes before a kind of kernel among a class's bases, and makes its texts OpenCL C."""

    _header = "pg/snippets/opencl.cuh"
    _index_type = "long"
    _as_cuda = staticmethod(translate)

    def _describe(self, arguments: Arguments, *args: Any, **kwargs: Any) -> None:
        super()._describe(map(_with_opencls_type, parse_arguments(arguments)), *args, **kwargs)

    def _text(self, lanes: bool, ranged: bool, checked: bool) -> str:
        source = complex_names(super()._text(lanes, ranged, checked))
        source = re.sub(_TRIPLE, r"\1pg_\2", source)
        if not re.search(rf"pg_{_PART}3", source):
            return source
        header = f'#include "{self._header}"\n'
        return source.replace(header, header + '#include "pg/snippets/opencl_triples.cuh"\n', 1)


class SnippetHolder:
    """A kernel that runs snippets of a private class. Its pickle holds only their states."""

    _snippet_classes: ClassVar[dict[str, type[Snippet]]]  # by the attribute that holds one

    def __getstate__(self) -> dict[str, Any]:
        states = {name: getattr(self, name).__getstate__() for name in self._snippet_classes}
        return vars(self) | states

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for name, cls in self._snippet_classes.items():
            if not isinstance(state[name], Snippet):  # which is what 0.1.0 stored
                setattr(self, name, cls.__new__(cls))
                getattr(self, name).__setstate__(state[name])


def first_array(arguments: tuple[Any, ...]) -> GPUArray:
    for argument in arguments:
        if isinstance(argument, GPUArray):
            return argument
    raise TypeError("a kernel takes at least one array; upload data with to_device()")
