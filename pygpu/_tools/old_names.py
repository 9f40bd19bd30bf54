"""The private names that pickles of release 0.1.0 hold, and what they stand for today.

Such a pickle asks for pygpu._sorting.sort. The import of pygpu._sorting finds no file, and gets a
stand-in whose members are those of the documented module, pygpu. Newer pickles hold documented
names only (_base/naming.py), so these tables never grow.

An old module that still exists gets no stand-in, and has to keep the members that pickles name.
That holds for the extension, _core. tests/robustness/test_stored_data.py loads them all.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from operator import attrgetter
from types import ModuleType
from typing import Any

from pygpu import _array
from pygpu._array.flags import Flags
from pygpu._base import naming
from pygpu._core import GPUArray

# The documented module that has the members of each old one.
_MODULES = {
    "pygpu": """_array_api _bits _callables _conversion _counting _creation _devices _differences
        _dtypes _errors _exchange _grids _histograms _indexing _interop _joining _manipulation _math
        _moments _padding _peer_methods _polynomials _printing _products _profiling _quantiles
        _scans _sets _snippets _sorting""",
    "pygpu.cl": "cl._platform",
    "pygpu.driver": "_contexts _enums _launch _memory _modules _pitched",
    "pygpu.fft": "fft._convolution fft._frequencies fft._hermitian fft._plan",
    "pygpu.linalg": """linalg._decompositions linalg._least_squares linalg._norms linalg._products
        linalg._systems""",
    "pygpu.random": "_generator _philox",
    "pygpu.tools": "_c_types",
}
# The members that are found under another name.
_RENAMED = {
    "pygpu._contexts": {"default_device": "pygpu.tools:get_default_device"},
    "pygpu._devices": {"find_device": "pygpu:Device"},
    "pygpu._grids": {"_Concatenator": "pygpu:r_.__class__", "_Grid": "pygpu:mgrid.__class__"},
    "pygpu._memory": {"as_buffer": "pygpu.driver:PointerHolderBase.as_buffer"},
    "pygpu.cl._platform": {
        "_HasInfo": "pygpu.cl:Platform",
        "_InfoKeys": "pygpu.cl:device_info.__class__",
    },
    "pygpu.curandom": {"_Generator": "pygpu.curandom:XORWOWRandomNumberGenerator"},
    "pygpu.dask": {"_download": "pygpu:asnumpy", "_upload": "pygpu:asarray"},
    "pygpu.driver": {"_LeftOut": "pygpu.driver:LeftOutError"},
    "pygpu.tools": {
        "_Loan": "pygpu.tools:PooledHostAllocation",
        "_Pool": "pygpu.tools:PageLockedMemoryPool",
    },
}
# The members that are methods of GPUArray.
_METHODS = {
    "pygpu._array": """__array__ __array_function__ __contains__ __copy__ __deepcopy__ __hash__
        __iter__ __reduce__ __round__ __trunc__ byteswap is_integer setflags tobytes tolist""",
    "pygpu._array_api": "__array_namespace__ to_device",
    "pygpu._conversion": "dump dumps tofile",
    "pygpu._interop": "__dask_tokenize__ _repr_html_",
    "pygpu._math": "conj conjugate",
    "pygpu._peer_methods": """_axpbyz _axpbz _div _elwise_multiply _new_like_me _rdiv_scalar
        add_event bind_to_texref bind_to_texref_ext finish map_to_host mul_add reverse
        with_queue""",
    "pygpu._printing": "__format__ __repr__ __str__",
}


def _restore_members(module: ModuleType) -> None:
    """Gives a module the renamed members and the methods that it had."""
    for name, place in _RENAMED.get(module.__name__, {}).items():
        home, path = place.split(":")
        vars(module).setdefault(name, attrgetter(path)(import_module(home)))
    for name in _METHODS.get(module.__name__, "").split():
        vars(module)[name] = getattr(GPUArray, name)


class _StandIns:
    """A finder and loader. It comes last, so that only an import that would fail reaches it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        for home, old_modules in _MODULES.items():
            if package == "pygpu" and module in old_modules.split():
                return ModuleSpec(name, self, loader_state=home)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module, home = ModuleType(spec.name), import_module(spec.loader_state)
        vars(module).update({name: getattr(home, name) for name in home.__all__})
        return module

    def exec_module(self, module: ModuleType) -> None:
        _restore_members(module)


def install() -> None:
    sys.meta_path.append(_StandIns())
    naming.when_published.append(_restore_members)
    # A package has taken this old module's name, so no stand-in can.
    _restore_members(_array)
    vars(_array)["Flags"] = Flags
