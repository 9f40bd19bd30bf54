"""Resolving imports of pycuda, pyfft and pyopencl to pygpu, in this process and those it spawns."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# The versions whose interfaces pygpu follows.
_VERSIONS = {"pycuda": (2026, 1), "pyfft": (0, 3, 9)}
_PYCUDA_MODULES = """autoinit autoprimaryctx characterize compiler cumath curandom driver
    elementwise gpuarray reduction scan tools"""
_ALIASES = {f"pycuda.{name}": f"pygpu.{name}" for name in _PYCUDA_MODULES.split()}
_ALIASES |= {"pycuda._driver": "pygpu.driver", "pyfft.cuda": "pygpu.fft", "pyfft.cl": "pygpu.fft"}
_LEFT_OUT = {
    "pycuda.gl": "pygpu has no OpenGL interoperation; get() the array and upload it with OpenGL",
    "pycuda.sparse": "use pygpu.scipy.sparse, which has SciPy's matrices, and its linalg.cg",
    "pycuda.debug": "set PYGPU_DEBUG=1 to have each launch waited for and checked",
}
_PEERS = ("pycuda", "pyfft", "pyopencl")


class _Redirector:
    """A finder and loader whose modules are pygpu's own, not copies."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        peer = name.partition(".")[0]
        if peer not in _PEERS:
            return None
        own = name.replace(peer, "pygpu.cl", 1) if peer == "pyopencl" else _ALIASES.get(name)
        if name not in _VERSIONS and not (own and importlib.util.find_spec(own)):
            reason = _LEFT_OUT.get(name, "pygpu has no such module; see its porting guide")
            raise ModuleNotFoundError(f"{name}: {reason}", name=name)
        return ModuleSpec(name, self, loader_state=own, is_package=name == peer)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name in _VERSIONS:
            text = ".".join(map(str, _VERSIONS[name]))
            vars(module).update(VERSION=_VERSIONS[name], VERSION_STATUS="", VERSION_TEXT=text)
        elif module.__spec__:
            sys.modules[name] = importlib.import_module(module.__spec__.loader_state)


class _InstallOnArrival:
    """Unpickling it calls install()."""

    def __reduce__(self) -> tuple[Any, ...]:
        return install, ()


_redirector = _Redirector()


def install() -> None:
    """From now on, importing pycuda, pyfft or pyopencl gives pygpu's modules."""
    if _redirector in sys.meta_path:
        return
    if loaded := [peer for peer in _PEERS if peer in sys.modules]:
        raise ImportError(
            f"{loaded[0]} is imported already, so pygpu cannot take its place; "
            "restart Python and load pygpu first"
        )
    sys.meta_path.insert(0, _redirector)

    # A spawned process unpickles this data before it imports the main module.
    from multiprocessing import spawn

    usual_data = spawn.get_preparation_data
    spawn.get_preparation_data = lambda name: {**usual_data(name), "pygpu": _InstallOnArrival()}
