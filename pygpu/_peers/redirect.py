"""Resolving imports of the peers to pygpu, in this process and the Python programs that it starts.

A finder does the resolving. Each group of peers also has a folder in stubs/, which goes on the
path. Its dist-info folders make the peers look installed, and in a new process its modules install
the finder when one of them is imported.
"""

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from pygpu._base.naming import when_published
from pygpu._peers.cupy.left_out import explanation, hollow_out, is_hollow

# The versions whose interfaces pygpu follows. The dist-info folders repeat them.
VERSIONS = {"pycuda": (2026, 1), "pyfft": (0, 3, 9), "cupy": (14, 2, 0)}
_GROUPS = {
    "pycuda": ("pycuda", "pyfft", "pyopencl", "skcuda"),
    "cupy": ("cupy", "cupyx", "cupy_backends"),
}
# Packages that hold only a version, and are made here.
_SHELLS = ("pycuda", "pycuda.compyte", "pyfft")
# Peers whose modules all lie in one package of pygpu's.
_PACKAGES = {"pyopencl": "pygpu.cl"} | {
    name: f"pygpu.{name}" for name in ("cupy", "cupyx", "skcuda")
}
_PYCUDA_MODULES = """autoinit autoprimaryctx characterize compiler cumath curandom driver
    elementwise gpuarray reduction scan tools"""
_ALIASES = {f"pycuda.{name}": f"pygpu.{name}" for name in _PYCUDA_MODULES.split()}
_ALIASES |= {"pycuda._driver": "pygpu.driver", "pyfft.cuda": "pygpu.fft", "pyfft.cl": "pygpu.fft"}
_ALIASES |= {"pycuda.compyte.dtypes": "pygpu.tools"}
_ALIASES |= {"cupy._core.core": "pygpu.cupy._core"}
_ALIASES |= {
    f"cupy_backends.cuda.{name}": f"pygpu.cupy.cuda.{name.partition('.')[2]}"
    for name in ("api.driver", "api.runtime", "libs.nvrtc", "libs.nvtx")
}
_LEFT_OUT = {
    "pycuda.gl": "pygpu has no OpenGL interoperation; get() the array and upload it with OpenGL",
    "pycuda.sparse": "use pygpu.scipy.sparse, which has SciPy's matrices, and its linalg.cg",
    "pycuda.debug": "set PYGPU_DEBUG=1 to have each launch waited for and checked",
}


def _own_name(name: str) -> str | None:
    """That of pygpu's module for a peer's, if there is one."""
    peer = name.partition(".")[0]
    own = _ALIASES.get(name) or (peer in _PACKAGES and name.replace(peer, _PACKAGES[peer], 1))
    return own if own and (own in sys.modules or importlib.util.find_spec(own)) else None


def _refusal(name: str) -> ModuleNotFoundError:
    if name.startswith("cupy"):  # given a name, `from cupy import x` would drop the message
        return ModuleNotFoundError(explanation(name))
    reason = _LEFT_OUT.get(name, "pygpu has no such module; see its porting guide")
    if name.startswith("skcuda."):
        cure = sys.modules["pygpu.skcuda"].LEFT_OUT.get(name.removeprefix("skcuda."))
        reason = f"pygpu has no such module; use {cure}" if cure else reason
    return ModuleNotFoundError(f"{name}: {reason}", name=name)


class _Redirector:
    """A finder and loader whose modules are pygpu's own, not copies."""

    def __init__(self) -> None:
        self.peers: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        peer = name.partition(".")[0]
        if peer not in self.peers:
            return None
        if (own := _own_name(name)) or name in _SHELLS:
            return ModuleSpec(name, self, loader_state=own, is_package=not own)  # type: ignore[arg-type]
        # A program that only asks whether a module exists expects None, and no error.
        if sys._getframe(2).f_code is importlib.util.find_spec.__code__:
            return None
        if is_hollow(name):
            is_package = peer == "cupy_backends" and name.count(".") < 3
            return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]
        raise _refusal(name)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name, own = module.__name__, module.__spec__ and module.__spec__.loader_state
        if is_hollow(name):
            hollow_out(module)
            return
        if not own:
            version = VERSIONS[name.partition(".")[0]]
            text = ".".join(map(str, version))
            vars(module).update(VERSION=version, VERSION_STATUS="", VERSION_TEXT=text)
            return
        sys.modules[name] = module = importlib.import_module(own)
        # Programs tell libraries apart by these names.
        if name in ("cupy", "cupyx", "cupyx.scipy"):
            module.__name__ = name


_redirector = _Redirector()


def _give_cupys_names(module: ModuleType) -> None:
    """Libraries such as Dask find the package that goes with an object by its class's module."""
    for member in list(vars(module).values()):
        if isinstance(member, type) and member.__module__.startswith("pygpu.cupy"):
            member.__module__ = member.__module__.removeprefix("pygpu.")


def install(*groups: str) -> None:
    """From now on, importing a peer of these groups gives pygpu's modules."""
    peers = {peer for group in groups for peer in _GROUPS[group]} - _redirector.peers
    if loaded := sorted(peers & sys.modules.keys()):
        raise ImportError(
            f"{loaded[0]} is imported already, so pygpu cannot take its place; "
            "restart Python and load pygpu first"
        )
    _redirector.peers |= peers
    if "cupy" in peers:
        when_published.append(_give_cupys_names)
        for name in [name for name in sys.modules if name.startswith("pygpu.cupy")]:
            _give_cupys_names(sys.modules[name])
    if _redirector not in sys.meta_path:
        sys.meta_path.insert(0, _redirector)
    for group in groups:
        folder = str(Path(__file__).with_name("stubs") / group)
        if folder not in sys.path:
            sys.path.insert(1, folder)  # the first entry is the script's folder
            os.environ["PYTHONPATH"] = os.pathsep.join(
                filter(None, [folder, os.environ.get("PYTHONPATH")])
            )


def take_over(peer: str) -> None:
    """For a stub, which is being imported under a peer's name: puts pygpu's in its place."""
    del sys.modules[peer]
    install(next(group for group, peers in _GROUPS.items() if peer in peers))
    importlib.import_module(peer)
