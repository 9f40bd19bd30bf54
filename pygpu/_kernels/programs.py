"""Compiling a program: a user's whole source, written for nvcc, with its options."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pygpu import _core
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
from pygpu._kernels.options import flags_for
from pygpu._kernels.textures import NO_TEXTURES
from pygpu._kernels.tokens import AS_DIRECTIVES, directives_for, plain_text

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
# Then no code is generated for a kernel, and its type can still be asked for.
_DECLARATIONS_ONLY = "".join(
    f"#undef {name.partition('(')[0]}\n#define {name}\n"
    for name in (
        *("__global__", "__grid_constant__"),
        *("__launch_bounds__(...)", "__cluster_dims__(...)", "__maxnreg__(...)"),
    )
)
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


def _whole_text(source: str, no_extern_c: bool, macros: list[str], headers: str) -> str:
    """pygpu's headers come first, where no macro of the user's can change them."""

    def adapt(include: re.Match[str]) -> str:
        if no_extern_c or not is_toolkit_header(include[1]):
            return include[0]
        next_line = include.string.count("\n", 0, include.start()) + 2
        return f'extern "C++" {{\n{include[0]}\n}}\n#line {next_line}'

    prelude = _PRELUDE + parameters.HEADER
    if re.search(r"\bu?int\d+_t\b", source) and not defines_stdint(source):
        prelude += "#include <stdint.h>\n"
    prelude += implied_includes(source, headers) + directives_for(macros)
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


class Program:
    """A user's source and options, as the compiler gets them."""

    def __init__(
        self, source: str, options: str | Iterable[str] | None, no_extern_c: bool, include_dirs: Any
    ) -> None:
        if isinstance(include_dirs, str | os.PathLike):
            include_dirs = [include_dirs]
        flags = flags_for(options)
        flags += [f"-I{os.path.abspath(folder)}" for folder in include_dirs or ()]
        folders = [flag[2:] for flag in flags if flag.startswith("-I")]
        self._source = source
        self._macros = [flag for flag in flags if flag.startswith(AS_DIRECTIVES)]
        declared = with_own_headers(directives_for(self._macros) + source, folders)
        self._text = _whole_text(source, no_extern_c, self._macros, declared)
        self._flags = [flag for flag in flags if flag not in self._macros]
        self._flags += header_options(self._text, folders)
        self._options = ("-default-device", "-w", *self._flags)
        self.outline = parameters.Outline(declared)

    def build(self, builder: Callable[[str, tuple[str, ...]], Built]) -> Built:
        """Compile it, with the questions that make the compiler spell out parameters' types."""
        questions = self.outline.questions(self.outline.kernels)
        try:
            try:
                return builder(self._text + questions, self._options)
            except CompileError as failure:
                # The text was misread, or else its own errors are clearer without these.
                if parameters.SECTION not in str(failure):
                    raise
                return builder(self._text, self._options)
        except CompileError as failure:
            error = CompileError(_explained(str(failure), self._source))
            error.command_line = self._flags + self._macros
            raise error from None

    def answer(self, device: _core.Device, questions: str) -> bytes:
        """An image of its declarations alone, with the answers to further questions."""
        text = _DECLARATIONS_ONLY + self._text + questions
        return _core.compile_image(text, self._options, device)


def source_text(source: str | bytes) -> str:
    text = source.decode(errors="replace") if isinstance(source, bytes) else source
    return plain_text(text, "source")
