"""What the layer lacks of CuPy, and what to use in its place."""

import importlib
import importlib.util
import re
import sys
from opcode import opname
from types import FrameType, ModuleType
from typing import Any, NoReturn

_TEXTURES = "pass a `const T *` parameter, or sample with cupyx.scipy.ndimage.map_coordinates"
_NCCL = "exchange arrays through MPI or Dask, or copy them with cupy.asarray under a Device"
_GRAPHS = "call the work directly: operations fuse, and small launches go out as graphs anyway"
_COMPILER = "compile with cupy.RawModule or cupy.RawKernel"
# By a name's last part. Each is what the feature is, and the alternative.
_ADVICE = {
    name: advice
    for names, *advice in [
        ("texture createTextureObject createSurfaceObject mallocArray", "textures", _TEXTURES),
        ("jit", "cupyx.jit", "write the kernel in C for cupy.RawKernel, or use cupy.vectorize"),
        ("nccl distributed", "NCCL", _NCCL),
        ("cublas get_cublas_handle cublas_handle", "cuBLAS bindings", "use cupy.matmul or dot"),
        ("cusolver cusolver_handle lapack", "cuSOLVER bindings", "use cupy.linalg"),
        ("cusparse cusparse_handle cusparselt", "cuSPARSE bindings", "use cupyx.scipy.sparse"),
        ("curand", "cuRAND bindings", "use cupy.random"),
        ("cudnn", "cuDNN bindings", "use cupyx.scipy.signal.convolve or ndimage.convolve"),
        ("cutensor", "cuTENSOR bindings", "use cupy.einsum or tensordot"),
        ("cub thrust", "CUB or Thrust bindings", "use cupy.sum, cumsum and sort"),
        ("driver", "driver bindings", "use cupy.cuda.runtime or pygpu.driver"),
        ("nvrtc function Function Module compile_with_cache", "compiler bindings", _COMPILER),
        ("graph Graph begin_capture end_capture", "graph capture", _GRAPHS),
        ("set_cufft_callbacks", "cuFFT callbacks", "write array operations, which fuse with FFTs"),
        ("set_cufft_gpus", "FFTs over several GPUs", "give each Device a part of the batch"),
        ("memory_hook memory_hooks MemoryHook", "memory hooks", "use pygpu.profile()"),
        ("ipcGetMemHandle ipcOpenMemHandle", "IPC handles", "pickle the arrays"),
        ("polynomial", "cupy.polynomial", "use polyfit, polyval and poly1d"),
        ("GeneralizedUFunc", "generalized ufuncs", "write the function on whole arrays"),
    ]
    for name in names.split()
}
# Packages import these beside all that they need, and take an ImportError to mean that there is no
# CuPy. So they import, and fail at first use.
_HOLLOW = re.compile(
    r"cupy\.(cublas|cuda\.(cub|cublas|curand|cusolver|cusparse|function|nccl|texture|thrust))"
    r"|cupyx\.(cusolver|cusparse|lapack)"
    r"|cupy_backends(\.cuda(\.api|\.libs(\.(cublas|curand|cusolver|cusparse))?)?)?"
)


def explanation(full_name: str) -> str:
    """For a dotted name of CuPy's, such as cupy.cuda.nccl."""
    full_name = full_name.removeprefix("pygpu.")
    if advice := next(filter(None, map(_ADVICE.get, full_name.split("."))), None):
        return f"{full_name}: pygpu has no {advice[0]}; {advice[1]}"
    package, _, rest = full_name.partition(".")
    host = "numpy." + rest if package == "cupy" and not rest.startswith(("cuda", "_")) else rest
    cure = (
        f"if there is a {host}, it works on the host, with arrays fetched by get()"
        if host.startswith(("numpy.", "scipy."))
        else 'see "From CuPy" in its manual'
    )
    return f"pygpu has no {full_name}; {cure}"


def refuse(owner: str, name: str) -> NoReturn:
    """The `__getattr__` of a module or a class of the layer."""
    if name.startswith("__"):
        raise AttributeError(f"{owner!r} has no attribute {name!r}")
    raise AttributeError(explanation(f"{owner}.{name}"))


def is_hollow(module: str) -> bool:
    """Whether a module that is left out can be imported all the same."""
    return bool(_HOLLOW.fullmatch(module.removeprefix("pygpu.")))


def hollow_out(module: ModuleType) -> ModuleType:
    """Makes a new module explain whatever it is asked for."""
    name = module.__name__
    vars(module).update(
        available=False, __getattr__=lambda member: absent(name, member, sys._getframe(1))
    )
    return module


def absent(module: str, name: str, caller: FrameType) -> Any:
    """The end of a module's `__getattr__`."""
    if opname[caller.f_code.co_code[caller.f_lasti]] == "IMPORT_FROM":
        return imported_anyway(module, name)
    refuse(module, name)


def imported_anyway(module: str, name: str) -> Any:
    """What `from module import name` gives, where the module has no such name.

    Packages import far more of cupyx.scipy than one program calls. So a name that SciPy has gives a
    class that can be named and tested for, and that fails only when it is called. So does any name
    of a hollow module.
    """
    if is_hollow(f"{module}.{name}"):
        return hollow_out(ModuleType(f"{module}.{name}"))
    reason, host = explanation(f"{module}.{name}"), module.removeprefix("pygpu.cupyx.")
    has_scipy = host.startswith("scipy.") and importlib.util.find_spec("scipy")
    is_scipys = has_scipy and callable(getattr(importlib.import_module(host), name, None))
    if not (is_scipys or is_hollow(module)):
        raise ImportError(reason)

    def fail(*args: object, **keywords: object) -> NoReturn:
        raise NotImplementedError(reason)

    return type(name, (), {"__new__": fail})
