"""Builds the one extension module, with the files of kernels/ embedded in it."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

KERNELS = Path("kernels")
# For kernels/pg/abi/. Searched last, since kernels/ also has stand-ins for <limits.h> and the like.
SHARED_HEADERS = ["-idirafter", str(KERNELS)]
# Recording an operation is many small calls, which these inline or make direct.
OPTIMISATION = ["-O3", "-fvisibility=hidden", "-fno-plt"]
# Each is used if the toolchain takes it. The first inlines from one file into another. The second
# keeps loops over one or two axes from becoming calls of memcpy.
OPTIONAL_OPTIMISATION = ["-flto=auto", "-fno-tree-loop-distribute-patterns"]


def files(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.rglob(pattern) if path.is_file())


def embedded_kernels() -> str:
    """The C source of the tables that src/device/device.h declares."""
    texts = {p.relative_to(KERNELS).as_posix(): p.read_bytes() for p in files(KERNELS, "[!.]*")}
    arrays = [f"(const char[]){{{','.join(map(str, text))},0}}" for text in texts.values()]
    names = [f'"{name}"' for name in texts]
    return (
        f"const int pg_kernel_file_count = {len(texts)};\n"
        f"const char *const pg_kernel_file_names[] = {{{', '.join(names)}}};\n"
        f"const char *const pg_kernel_file_texts[] = {{{', '.join(arrays)}}};\n"
    )


class BuildWithKernels(build_ext):
    def works_with(self, flag: str) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source, unit, library = (f"{folder}/probe.{suffix}" for suffix in ("c", "o", "so"))
            Path(source).write_text("int probe(void) { return 0; }\n")
            steps = [
                [*self.compiler.compiler_so, "-Werror", flag, "-c", source, "-o", unit],
                [*self.compiler.linker_so, flag, unit, "-o", library],
            ]
            return all(subprocess.run(step, capture_output=True).returncode == 0 for step in steps)

    def build_extension(self, extension: Extension) -> None:
        generated = Path(self.build_temp, "kernel_files.c")
        generated.parent.mkdir(parents=True, exist_ok=True)
        source = embedded_kernels()
        if not generated.exists() or generated.read_text() != source:
            generated.write_text(source)
        extension.sources.append(str(generated))
        flags = list(filter(self.works_with, OPTIONAL_OPTIMISATION))
        extension.extra_compile_args += flags
        extension.extra_link_args += [*OPTIMISATION, *flags]
        compile_in_turn = self.compiler.compile

        def compile_in_parallel(sources: list[str], **options: Any) -> list[str]:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return list(pool.map(lambda one: compile_in_turn([one], **options)[0], sources))

        self.compiler.compile = compile_in_parallel
        super().build_extension(extension)


setup(
    ext_modules=[
        Extension(
            "pygpu._core",
            sources=[str(path) for path in files(Path("src"), "*.c")],
            depends=[str(path) for path in files(Path("src"), "*.[hd]*") + files(KERNELS, "*")],
            include_dirs=["src", numpy.get_include()],
            define_macros=[("_GNU_SOURCE", "1")],
            extra_compile_args=["-std=c11", *SHARED_HEADERS, *OPTIMISATION, "-Wall", "-Wextra"],
            libraries=["dl", "pthread"],
        )
    ],
    cmdclass={"build_ext": BuildWithKernels},
)
