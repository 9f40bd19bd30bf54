"""Compiling a program: a user's whole source, written for nvcc, with its options."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pygpu import _core
from pygpu._base.devices import print_by_exit
from pygpu._base.errors import CompileError
from pygpu._kernels import parameters
from pygpu._kernels.headers import (
    INCLUDE,
    advice_on,
    defines_stdint,
    header_options,
    implied_includes,
    is_toolkit_header,
    with_own_headers,
    without_built_ins,
)
from pygpu._kernels.options import FIXED_FLAGS, Flags
from pygpu._kernels.textures import NO_TEXTURES
from pygpu._kernels.tokens import plain_text

Built = TypeVar("Built")

# What nvcc's own includes leave defined.
_PRELUDE = """\
#include <limits.h>
#include <math.h>
#include <stdlib.h>
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
"""
# Makes each kernel a plain function, for which no code is generated but whose type stays the same.
_DECLARATIONS_ONLY = "".join(
    f"#undef {name.partition('(')[0]}\n#define {name}\n"
    for name in (
        *("__global__", "__grid_constant__"),
        *("__launch_bounds__(...)", "__cluster_dims__(...)", "__maxnreg__(...)"),
    )
)
# Has the image hold the kernel that a constant points to. src/device/nvrtc_compiler.c reads the
# comment.
_EXPORT = "#ifdef PG_CPU\nPG_CPU_EXPORT({0})\n#endif\n// pg_export ::{0}\n"
# What to tell a user whose source holds this and does not compile.
_HINTS = {
    r"\b(texture|surface)\s*<": NO_TEXTURES,
    r"<<<": "pygpu has no dynamic parallelism; launch each kernel from Python",
    r"cub/cub\.cuh": "NVRTC takes only CUB's device code; include cub/block/... or cub/warp/...",
    r"(?<!::)\bstd::(numeric_limits|complex|vector|array|swap|is_\w+|enable_if)|<type_traits>": (
        "NVRTC has none of the host's C++ library; use the toolkit's <cuda/std/...> and "
        "cuda::std::, or float.h and pycuda-complex.hpp"
    ),
}


def _assumes_math_constants(text: str) -> bool:
    """Whether it uses math.h's commonest constants, and does not seem to define any."""
    constant = r"\b(M_PI|INFINITY|NAN)\b"
    own = rf"define\s+{constant}|{constant}\s*(=[^=]|{{)"
    return bool(re.search(constant, text)) and not re.search(own, text)


def _whole_text(source: str, no_extern_c: bool, prelude: str, directives: str, headers: str) -> str:
    """pygpu's headers come first, where no macro of the user's can change them."""

    def adapt(include: re.Match[str]) -> str:
        """The toolkit's headers hold templates, which cannot stand inside extern "C"."""
        if no_extern_c or not is_toolkit_header(include[1]):
            return include[0]
        next_line = include.string.count("\n", 0, include.start()) + 2
        return f'extern "C++" {{\n{include[0]}\n}}\n#line {next_line}'

    prelude += parameters.HEADER
    if re.search(r"\bu?int\d+_t\b", source) and not defines_stdint(source):
        prelude += "#include <stdint.h>\n"
    prelude += implied_includes(source, headers) + directives
    body = f'#line 1 "kernel.cu"\n{INCLUDE.sub(adapt, without_built_ins(source))}\n\n'
    return prelude + (body if no_extern_c else f'extern "C" {{\n{body}}}\n')


def _explained(log: str, source: str) -> str:
    lines, included = source.split("\n"), INCLUDE.findall(source)
    first = re.search(r"kernel\.cu[(:](\d+)\S* (?:\w+ )?error", log)
    if first and 0 < int(first[1]) <= len(lines):
        log = f"{log.rstrip()}\n\nline {first[1]}: {lines[int(first[1]) - 1].strip()}"
    hints = [hint for pattern, hint in _HINTS.items() if re.search(pattern, source)]
    if _core.current_device().kind == "cpu" and any(map(is_toolkit_header, included)):
        hints.append("most of the toolkit's headers work only on a GPU, and this is the cpu device")
    if _core.current_device().kind == "cpu" and re.search(r"\b(__)?asm", source):
        hints.append("the cpu device has no inline PTX; give it another branch with #ifdef PG_CPU")
    return "\n".join([log, *hints, *advice_on(log)])


def source_text(source: Any) -> str:
    """A source as plain text. It may be bytes, or a generator's object that prints as code."""
    if isinstance(source, bytes | bytearray):
        source = source.decode(errors="replace")
    elif isinstance(source, os.PathLike):
        raise TypeError(f"source must be C code, not the path {source}; pass its read_text()")
    elif type(source).__str__ is not object.__str__:
        source = str(source)
    return plain_text(source, "source")


class Program:
    """A user's source and options, as the compiler gets them.

    `name_expressions` are C++ for the addresses of kernels, such as "scale<float>". Each becomes a
    constant after the source, and `aliases` has the names of those. Unless it is `for_nvcc`, the
    source may declare for itself what nvcc's implied headers do.
    """

    def __init__(
        self,
        source: Any,
        options: str | Iterable[str] | None,
        no_extern_c: bool,
        include_dirs: Any,
        name_expressions: Iterable[str] = (),
        for_nvcc: bool = True,
    ) -> None:
        self._source = source = source_text(source)
        flags = Flags(options, include_dirs)
        declared = with_own_headers(flags.directives + source, flags.folders)
        prelude = (
            _PRELUDE if for_nvcc else "#include <math.h>\n" * _assumes_math_constants(declared)
        )
        self._text = _whole_text(source, no_extern_c, prelude, flags.directives, declared)
        self.aliases = {name: f"pg_named_{n}" for n, name in enumerate(name_expressions)}
        for name, alias in self.aliases.items():
            self._text += f'#line 1 "<name_expressions>"\nconstexpr auto {alias} = {name};\n'
        toolkit = header_options(self._text, flags.folders)
        self._options = (*FIXED_FLAGS, *flags.for_compiler, *toolkit)
        self._command_line = flags.all + toolkit
        self.outline = parameters.Outline(declared)

    def build(self, builder: Callable[[str, tuple[str, ...]], Built]) -> Built:
        """Compiles it, with the questions about its kernels that parameters.py describes."""
        text = self._text + "".join(map(_EXPORT.format, self.aliases.values()))
        questions = self.outline.questions([*self.outline.kernels, *self.aliases.values()])
        try:
            try:
                return builder(text + questions, self._options)
            except CompileError as failure:
                # Errors in the questions mean that the outline misread the source, or that they
                # follow from the source's own errors. Either way, it does better without them.
                if parameters.SECTION not in str(failure):
                    raise
                return builder(text, self._options)
        except CompileError as failure:
            error = CompileError(_explained(str(failure), self._source))
            error.command_line = self._command_line
            raise error from None

    def load(self) -> _core.Module:
        """Its code, on the current device."""
        loaded = self.build(_core.Module)
        if "printf" in self._source:
            print_by_exit(loaded.device)
        return loaded

    def answer(self, device: _core.Device, questions: str) -> bytes:
        """An image of its declarations alone, with the answers to further questions."""
        text = _DECLARATIONS_ONLY + self._text + questions
        return _core.compile_image(text, self._options, device)
