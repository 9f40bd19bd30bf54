"""Compares our lists of NVIDIA's functions and constants with the headers in a given folder."""

import re
import subprocess
import sys
from pathlib import Path

from function_lists import functions_in

INCLUDE = Path(sys.argv[1])
DRIVER_ABI = 12000  # as in src/device/cuda_driver.c
# The header of each list, and what its functions return.
LIBRARIES = {
    "cuda": ("cudaTypedefs.h", "CUresult"),
    "nvrtc": ("nvrtc.h", "nvrtcResult"),
    "cufft": ("cufftXt.h", "cufftResult"),
    "cublas": ("cublas_v2.h", "cublasStatus_t"),
    "cusolver": ("cusolverDn.h", "cusolverStatus_t"),
    "cusparse": ("cusparse.h", "cusparseStatus_t"),
}


def real_type(library: str, function: str) -> str:
    """Defines what the loader will find: the driver's form at our ABI, else the plain symbol."""
    if library != "cuda":
        return (
            f"#ifdef {function}\n#error {function} is a macro, not a symbol\n#endif\n"
            f"typedef __typeof__(&{function}) real_{function};"
        )
    versions = re.findall(rf"PFN_{function}_v(\d+)\)", (INCLUDE / "cudaTypedefs.h").read_text())
    version = max((int(v) for v in versions if int(v) <= DRIVER_ABI), default=DRIVER_ABI)
    return f"typedef PFN_{function}_v{version} real_{function};"


def assertions(path: Path) -> str:
    library = path.stem.rpartition("_")[0]
    header, result = LIBRARIES[library]
    functions = functions_in(path)
    return "\n".join(
        [
            f"#include <stdint.h>\n#include <{header}>",
            *(real_type(library, function) for function in functions),
            "#define PG_FUNCTION(name, parameters) _Static_assert("
            f"__builtin_types_compatible_p(real_##name, {result} (*) parameters), #name);",
            "#define PG_RECENT_FUNCTION PG_FUNCTION",
            "#define PG_CONSTANT(name, value) _Static_assert((name) == (value), #name);",
            f'#include "{path}"',
        ]
    )


def compiles(source: str) -> bool:
    flags = ["-std=c11", "-D_GNU_SOURCE", "-DPG_VENDOR_HEADERS", "-I.", "-Isrc", "-Werror"]
    flags += ["-idirafter", "kernels", "-isystem", str(INCLUDE)]
    command = ["cc", *flags, "-fsyntax-only", "-xc", "-"]
    return subprocess.run(command, input=source, text=True).returncode == 0


lists = [*Path("src").rglob("*_functions.def"), *Path("src").rglob("*_constants.def")]
callers = [*Path("src/device").glob("*.c"), *Path("src/library").glob("*.c")]
sources = {path: assertions(path) for path in lists} | {p: f'#include "{p}"' for p in callers}
failed = [str(path) for path, source in sorted(sources.items()) if not compiles(source)]
print(f"{len(lists)} lists and {len(callers)} callers compared with {INCLUDE}")
sys.exit(f"at odds with NVIDIA's headers: {', '.join(failed)}" if failed else None)
