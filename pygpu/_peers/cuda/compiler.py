"""PyCUDA's SourceModule, compiled by NVRTC, or on the cpu device by the system's C++ compiler."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any, NoReturn

from pygpu import _core
from pygpu._kernels.modules import Module
from pygpu._kernels.options import Flags
from pygpu._kernels.programs import Program, source_text


class SourceModule(Module):
    """CUDA C++ source, compiled for the current device and cached on disk.

    The source is text, or any object that prints as code. It is wrapped in extern "C" unless
    `no_extern_c` is true. `options` are nvcc's flags. `nvcc`, `keep`, `arch`, `code` and
    `cache_dir` are accepted and ignored.
    """

    def __init__(
        self,
        source: Any,
        nvcc: str = "nvcc",
        options: str | Iterable[str] | None = None,
        keep: bool = False,
        no_extern_c: bool = False,
        arch: Any = None,
        code: Any = None,
        cache_dir: Any = None,
        include_dirs: Any = None,
    ) -> None:
        program = Program(source, options, no_extern_c, include_dirs)
        answer = partial(program.answer, _core.current_device())
        super().__init__(program.load(), program.outline, answer)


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
        source: Any,
        nvcc_options: Iterable[str] | None = None,
        no_extern_c: bool = False,
        include_dirs: Iterable[Any] | None = None,
        **ignored: Any,
    ) -> "DynamicModule":
        """Adds CUDA C, to be compiled together with the rest by link()."""
        flags = Flags(nvcc_options or (), include_dirs)
        text = flags.directives + source_text(source)
        # A source's macros end with it. Those with no value stay, as they may guard a shared part.
        own = re.findall(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\(|[ \t]+(?!//|/\*)\S)", text)
        text += "\n" + "".join(f"#undef {name}\n" for name in own)
        self._texts.append(f'extern "C++" {{\n{text}\n}}' if no_extern_c else text)
        self._options += flags.for_compiler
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
    source: Any,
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
    return Program(source, options, no_extern_c, include_dirs).build(_core.compile_image)
