"""PyCUDA's SourceModule, compiled by NVRTC, or on the cpu device by the system's C++ compiler."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NoReturn, TypeVar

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
from pygpu._kernels.modules import Module
from pygpu._kernels.options import translate_options
from pygpu._kernels.tokens import AS_DIRECTIVES, directives_for, plain_text
from pygpu._peers.methods import NO_TEXTURES

__all__ = ["DEFAULT_NVCC_FLAGS", "DynamicModule", "DynamicSourceModule", "SourceModule", "compile"]

Built = TypeVar("Built")

DEFAULT_NVCC_FLAGS = os.environ.get("PYCUDA_DEFAULT_NVCC_FLAGS", "").split()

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


class _Program:
    """A user's source and options, as the compiler gets them."""

    def __init__(
        self, source: str, options: str | Iterable[str] | None, no_extern_c: bool, include_dirs: Any
    ) -> None:
        if isinstance(include_dirs, str | os.PathLike):
            include_dirs = [include_dirs]
        flags = translate_options(DEFAULT_NVCC_FLAGS if options is None else options)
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


def _plain(source: str | bytes) -> str:
    text = source.decode(errors="replace") if isinstance(source, bytes) else source
    return plain_text(text, "source")


class SourceModule(Module):
    """CUDA C++ source, compiled for the current device and cached on disk.

    The source is wrapped in extern "C" unless `no_extern_c` is true. `options` are nvcc's flags.
    `nvcc`, `keep`, `arch`, `code` and `cache_dir` are accepted and ignored.
    """

    def __init__(
        self,
        source: str | bytes,
        nvcc: str = "nvcc",
        options: str | Iterable[str] | None = None,
        keep: bool = False,
        no_extern_c: bool = False,
        arch: Any = None,
        code: Any = None,
        cache_dir: Any = None,
        include_dirs: Any = None,
    ) -> None:
        source = _plain(source)
        program = _Program(source, options, no_extern_c, include_dirs)
        answer = partial(program.answer, _core.current_device())
        super().__init__(program.build(_core.Module), program.outline, answer)
        if "printf" in source:
            print_by_exit(_core.current_device())


class DynamicSourceModule(SourceModule):
    """SourceModule under another name: kernels cannot launch kernels, or link to libraries."""

    def __init__(self, *args: Any, cuda_libdir: Any = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)


class DynamicModule(SourceModule):
    """Several sources that call each other. link() compiles them as one text."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._texts: list[str] = []
        self._options: list[str] = []

    def add_source(
        self,
        source: str | bytes,
        nvcc_options: Iterable[str] | None = None,
        no_extern_c: bool = False,
        include_dirs: Iterable[Any] | None = None,
        **ignored: Any,
    ) -> "DynamicModule":
        """Adds CUDA C, to be compiled together with the rest by link()."""
        text, flags = _plain(source), translate_options(nvcc_options)
        text = directives_for(flags) + text
        # A source's macros end with it. Those with no value stay, as they may guard a shared part.
        own = re.findall(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\(|[ \t]+(?!//|/\*)\S)", text)
        text += "\n" + directives_for(f"-U{name}" for name in own)
        self._texts.append(f'extern "C++" {{\n{text}\n}}' if no_extern_c else text)
        self._options += [flag for flag in flags if not flag.startswith(AS_DIRECTIVES)]
        self._options += [f"-I{folder}" for folder in include_dirs or ()]
        return self

    def add_stdlib(self, libname: str) -> "DynamicModule":
        """Does nothing. link() fails if the sources need the library."""
        return self

    def add_file(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Raises NotImplementedError: pass the source to add_source()."""
        raise NotImplementedError("pygpu links no compiled code; pass its source to add_source()")

    add_data = add_file

    def link(self) -> "DynamicModule":
        """Compiles the sources as one, and returns this module."""
        super().__init__("\n".join(self._texts), options=dict.fromkeys(self._options))
        return self


def compile(
    source: str | bytes,
    nvcc: str = "nvcc",
    options: str | Iterable[str] | None = None,
    keep: bool = False,
    no_extern_c: bool = False,
    arch: Any = None,
    code: Any = None,
    cache_dir: Any = None,
    include_dirs: Any = None,
    target: str = "cubin",
) -> bytes:
    """The current device's binary of a source, for driver.module_from_buffer."""
    if target != "cubin":
        raise NotImplementedError(f"pygpu compiles only to a cubin; use nvcc for {target!r}")
    return _Program(_plain(source), options, no_extern_c, include_dirs).build(_core.compile_image)
