"""What users' C text includes: headers that pygpu stands in for, the toolkit's, and their own."""

import os
import re
from collections.abc import Sequence
from functools import cache

from pygpu import _core
from pygpu._base.errors import CompileError

INSTALL_HEADERS = (
    'run pip install "cuda-toolkit[cudart,crt,cccl,curand]==13.*", or with CUDA 12, '
    'pip install "cuda-toolkit[cudart,nvcc,cccl,curand]==12.*"'
)
_TOOLKIT_HEADER = re.compile(
    r"(?!thrust/complex\.h)(cuda|cub|thrust|nv|cooperative_groups)/.*|(cuda_|curand)\w*\.h"
    r"|(cooperative_groups|mma|math_constants)\.h"
)

# For a host compiler, curand_kernel.h declares blockDim and threadIdx with other types than ours.
_CURAND_ON_THE_CPU = """\
#ifdef PG_CPU
#include <driver_types.h>
#include <library_types.h>
#define blockDim unused_blockDim
#define threadIdx unused_threadIdx
#include <curand_kernel.h>
#undef blockDim
#undef threadIdx
#endif
"""
_HALF_HEADERS = ("cuda_fp16.h", "cuda_bf16.h")
_NEEDS_THE_TOOLKITS_HALF = r"cuda_(fp|bf)16\.h|\bmma\.h|half2\b|\b__h(add|sub|mul|div|fma)"
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)[>"].*$', re.M)
# Headers that are built in or implied, or that hold nothing which device code can use.
_BUILT_IN = re.compile(
    r"(cuda|cuda_runtime|cuda_runtime_api|cuda_profiler_api|builtin_types|curand|cublas|cublas_v2"
    r"|device_(launch_parameters|functions|atomic_functions|types)|vector_(types|functions)"
    r"|math_functions|time|sys/time|sys/types|unistd)\.h"
    r"|pycuda-(helpers|complex)\.hpp"
    r"|algorithm|chrono|complex|ctime|[fs]stream|iomanip|iostream|limits|string|vector"
)


def without_built_ins(source: str) -> str:
    """Blanks the lines that include a header which needs no file."""
    return INCLUDE.sub(lambda line: "" if _BUILT_IN.fullmatch(line[1]) else line[0], source)


def defines_stdint(source: str) -> bool:
    """Whether it has a typedef of a name such as uint32_t, with which stdint.h would clash."""
    return bool(re.search(r"typedef.*\bu?int\d+_t\s*;|using\s+u?int\d+_t\s*=", source))


def _gpu_macros(text: str) -> str:
    """Defines the GPU's macros on the cpu device, where `#ifdef __CUDACC__` would else fail."""
    macros = {"__CUDACC__": 1, "__CUDA_ARCH__": 700}  # the device's compute capability
    lines = [f"#define {name} {value}\n" for name, value in macros.items() if name in text]
    if not lines:
        return ""
    # The toolkit's headers work there only with their code for the host, so they come first.
    needed = [name for name in _HALF_HEADERS if name in text and toolkit_folders()]
    return "".join(["#ifdef PG_CPU\n", *map("#include <{}>\n".format, needed), *lines, "#endif\n"])


def implied_includes(source: str, headers: str) -> str:
    """What must come before a text that was written for nvcc, ahead of any macro of its own.
    `headers` is the text of the user's own."""
    prelude = ""
    if re.search(r"\bstd\b", source):
        prelude += "#include <cmath>\n"
    if re.search(r"\bregister\b", source):  # which C++17 no longer has
        prelude += "#define register\n"
    if re.search(r"cublas(_v2)?\.h", source):
        prelude += "#include <cuComplex.h>\n"
    if "pycuda-complex.hpp" in source or "pycuda::" in source:
        prelude += "#include <pycuda-complex.hpp>\n"
    included = INCLUDE.findall(source)
    if "thrust/complex.h" in source or {"cupy/complex.cuh", "cupy/atomics.cuh"} & {*included}:
        prelude += "#include <thrust/complex.h>\n"
    if "curand_kernel.h" in included and toolkit_folders():
        prelude += _CURAND_ON_THE_CPU
    if {"cupy/carray.cuh", "cupy/atomics.cuh"} & {*included}:
        if re.search(_NEEDS_THE_TOOLKITS_HALF, source):  # which CuPy's header includes
            prelude += "#include <cuda_fp16.h>\n"
        prelude += "#include <cupy/carray.cuh>\n"
    if "cupy/atomics.cuh" in included:
        prelude += "#include <cupy/atomics.cuh>\n"
    return prelude + _gpu_macros(source + headers)


def is_toolkit_header(name: str) -> bool:
    return bool(_TOOLKIT_HEADER.fullmatch(name))


@cache
def toolkit_folders() -> list[str]:
    """The folders of the CUDA toolkit's headers, from wheels, conda or the system."""
    from cuda.pathfinder import find_nvidia_header_directory

    found = [find_nvidia_header_directory(name) for name in ("cudart", "cccl", "curand")]
    # CUDA 12's wheels keep crt/ with nvcc. Looking for that otherwise may find another toolkit.
    if found[0] and not os.path.isdir(os.path.join(found[0], "crt")):
        found.append(find_nvidia_header_directory("nvcc"))
    return list(dict.fromkeys(filter(None, found)))


def advice_on(log: str) -> list[str]:
    """What to add to a compiler's log that misses one of the toolkit's headers."""
    missing = re.findall(
        r'open source file "([^"]+)|error: \'?([^\s:\']+)\W+(?:No such )?file', log
    )
    names = ["".join(name) for name in missing]
    if any(is_toolkit_header(name) or name.startswith("crt/") for name in names):
        return [f"some of the toolkit's headers are not installed; {INSTALL_HEADERS}"]
    return []


def _included(text: str, folders: Sequence[str], seen: dict[str, str]) -> dict[str, str]:
    """Each included name, with its text if it is one of the user's own headers."""
    for name in re.findall(r'#\s*include\s*[<"]([^>"\n]+)', text):
        if name in seen:
            continue
        seen[name] = ""
        paths = [name] if os.path.isabs(name) else [os.path.join(f, name) for f in folders]
        path = next(filter(os.path.isfile, paths), None)
        if path and not is_toolkit_header(name):
            with open(path, errors="replace") as header:
                seen[name] = header.read()
            _included(seen[name], [os.path.dirname(path), *folders], seen)
    return seen


def with_own_headers(text: str, folders: Sequence[str]) -> str:
    """The user's headers that a text includes, and then the text."""
    return "\n".join([*_included(text, folders, {}).values(), text])


def header_options(text: str, folders: Sequence[str] = ()) -> list[str]:
    """The options for the toolkit's headers, if the text or a header in `folders` needs them."""
    included = _included(text, folders, {})
    needed = sorted(filter(is_toolkit_header, included))
    if not needed:
        return []
    if not toolkit_folders() and not folders and _core.current_device().kind == "cuda":
        raise CompileError(f"the toolkit's header {needed[0]} is not installed; {INSTALL_HEADERS}")
    options = [f"-I{folder}" for folder in toolkit_folders()]
    has_own_headers = folders or any(map(os.path.exists, included))
    return options if has_own_headers else [*options, _toolkit_stamp()]


@cache
def _toolkit_stamp() -> str:
    """An option that lets the disk cache keep the image. Installing a toolkit changes its value."""
    times = (os.stat(folder).st_ctime_ns for folder in toolkit_folders())
    return "-DPG_TOOLKIT_STAMP=" + "_".join(map(str, times))
