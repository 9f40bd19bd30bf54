"""From the nvcc flags that PyCUDA programs pass to the options that NVRTC takes."""

import os
import re
import shlex
from collections.abc import Iterable
from typing import Any

from pygpu._kernels.c_types import CHAR_IS_SIGNED

# For kernels that are given no options. Programs change it as pygpu.compiler.DEFAULT_NVCC_FLAGS.
DEFAULT_NVCC_FLAGS = os.environ.get("PYCUDA_DEFAULT_NVCC_FLAGS", "").split()

# For all of users' code: a function with no mark is the device's, and warnings are not shown.
FIXED_FLAGS = ("-default-device", "-w")

_AS_DIRECTIVES = ("-D", "-U", "--pre-include=")
_SEVERAL_FLAGS = re.compile(r"\s*-[^\s\"]+(\s+(-[DUIO]|--)[^\s\"]+)+\s*")  # as in "-DA=1 -DB=2"

# nvcc's names for each option that takes a value, and the prefix that NVRTC wants before it.
_WITH_VALUE = {
    ("D", "define-macro"): "-D",
    ("U", "undefine-macro"): "-U",
    ("I", "include-path", "isystem", "system-include"): "-I",
    ("include", "pre-include"): "--pre-include=",
    ("std",): "--std=",
    ("maxrregcount",): "--maxrregcount=",
    ("ftz",): "--ftz=",
    ("fmad",): "--fmad=",
    ("prec-div",): "--prec-div=",
    ("prec-sqrt",): "--prec-sqrt=",
    ("diag-suppress",): "--diag-suppress=",
    ("Xptxas", "ptxas-options"): "--ptxas-options=",
}
# These concern the host's compiler, the linker, files, or the target, which is always the device.
_DROPPED_WITH_VALUE = """arch gpu-architecture code gpu-code gencode generate-code ccbin
    compiler-bindir Xcompiler compiler-options Xlinker linker-options Xcudafe Xnvlink O optimize m
    machine l library L library-path cudart rdc relocatable-device-code Werror keep-dir x t threads
    default-stream"""
_DROPPED = """g debug v verbose keep cubin ptx fatbin shared c res-usage resource-usage
    expt-relaxed-constexpr expt-extended-lambda extended-lambda Wno-deprecated-gpu-targets
    Wno-deprecated-declarations allow-unsupported-compiler use-local-env Wall dc device-c"""
# With these, nvcc would give a kernel's types other sizes or signs than NVRTC can.
_CHANGES_TYPES = re.compile(
    r"-f(short-enums|short-wchar|pack-struct.*|"
    + ("unsigned-char|no-signed-char)" if CHAR_IS_SIGNED else "signed-char|no-unsigned-char)")
)

_PREFIXES: dict[str, str | None] = dict.fromkeys(_DROPPED_WITH_VALUE.split())
_PREFIXES.update({name: prefix for names, prefix in _WITH_VALUE.items() for name in names})


def _words(options: str | Iterable[str] | None) -> list[str]:
    """Each flag and each value as a word of its own, as a shell would pass them to nvcc."""
    words = []
    for option in shlex.split(options) if isinstance(options, str) else options or ():
        if not isinstance(option, str):
            raise TypeError(f"each compiler option must be a string, not {option!r}")
        if "\0" in option:
            raise ValueError(f"the compiler option {option!r} holds a NUL character")
        for part in option.split() if _SEVERAL_FLAGS.fullmatch(option) else [option]:
            flag, _, value = part.strip().partition(" ")
            words += [flag, value] if value and flag.lstrip("-") in _PREFIXES else [part]
    return [word.strip() for word in words if word.strip()]


def _from_host_options(value: str) -> list[str]:
    """nvcc has the host's compiler preprocess kernels too, and follows its layout of types."""
    flags = re.split(r"[,\s]+", value.strip("\"' "))
    if changing := next(filter(_CHANGES_TYPES.fullmatch, flags), None):
        raise ValueError(
            f"NVRTC has no {changing}; drop it, and give the types in the source the sizes and "
            "signs that they need"
        )
    return translate_options(flag for flag in flags if re.match(r"-[DUI].", flag))


def translate_options(options: str | Iterable[str] | None) -> list[str]:
    """NVRTC's spelling of nvcc's flags. What it does not know is passed on for NVRTC to judge."""
    translated = []
    words = iter(_words(options))
    for word in words:
        name, equals, value = word.lstrip("-").partition("=")
        if name in _DROPPED.split():
            continue
        if name in _PREFIXES:
            value = value if equals else next(words, "")
            if not value:
                raise ValueError(f"the compiler option {word} needs a value")
        elif word[0] == "-" and word[1:2] in tuple("DUIOLl") and word != "-lineinfo":
            name, value = word[1], word[2:]
        else:
            translated += [] if word == "-m64" else [word]
            continue
        if name in ("Xcompiler", "compiler-options"):
            translated += _from_host_options(value)
        prefix = _PREFIXES[name]
        if prefix in ("-I", "--pre-include="):
            value = os.path.abspath(value)
        # pygpu's headers need C++17, which compiles older programs too.
        if prefix and not (name == "std" and value in ("c++03", "c++11", "c++14")):
            translated.append(prefix + value)
    return translated


def _directives_for(flags: Iterable[str]) -> str:
    """The included files come last, since with nvcc they see all the macros."""
    lines, includes = [], []
    for flag in flags:
        name, equals, value = flag[2:].partition("=")
        if flag.startswith("-D"):
            lines.append(f"#define {name} {value if equals else 1}\n")
        elif flag.startswith("-U"):
            lines.append(f"#undef {name}\n")
        elif name == "pre-include":
            includes.append(f'#include "{value}"\n')
    return "".join(lines + includes)


class Flags:
    """A kernel's options, or for None the default ones, sorted by where they go.

    Those that define macros or include files go into the text as `directives`, after pygpu's own
    headers, which a flag such as -DT=float would break.
    """

    def __init__(self, options: str | Iterable[str] | None, include_dirs: Any = None) -> None:
        if isinstance(include_dirs, str | os.PathLike):
            include_dirs = [include_dirs]
        self.all = translate_options(DEFAULT_NVCC_FLAGS if options is None else options)
        self.all += [f"-I{os.path.abspath(folder)}" for folder in include_dirs or ()]
        self.directives = _directives_for(self.all)
        self.for_compiler = [flag for flag in self.all if not flag.startswith(_AS_DIRECTIVES)]
        self.folders = [flag[2:] for flag in self.all if flag.startswith("-I")]
