"""cupyx.scipy: pygpu.scipy, with results that follow CuPy."""

from pygpu._peers.cupy.array_modules import get_scipy_module as get_array_module
from pygpu._peers.cupy.mirrors import finish as _finish

_finish(__name__)
