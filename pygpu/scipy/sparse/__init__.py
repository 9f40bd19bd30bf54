"""scipy.sparse on the device: CSR, CSC and COO, as arrays and as matrices."""

import importlib as _importlib
from types import ModuleType as _ModuleType

from pygpu.scipy._support import finish as _finish
from pygpu.scipy._support import missing as _missing
from pygpu.scipy.sparse._base import *
from pygpu.scipy.sparse._base import ABSENT_FORMATS as _ABSENT_FORMATS
from pygpu.scipy.sparse._blocks import *
from pygpu.scipy.sparse._construct import *
from pygpu.scipy.sparse._files import *
from pygpu.scipy.sparse._formats import *


def __getattr__(name: str) -> _ModuleType:
    """The solvers load at first use, as SciPy's do."""
    if name == "linalg":
        return _importlib.import_module(f"{__name__}.{name}")
    format, _, kind = name.partition("_")
    if format in _ABSENT_FORMATS and kind in ("array", "matrix"):
        raise AttributeError(
            f"pygpu has no {name}; use csr_{kind} or coo_{kind}, which also take SciPy's {name}"
        )
    raise _missing(__name__, name)


_finish(__name__)
