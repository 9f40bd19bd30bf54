"""cupy.cuda.driver: its error and its version. The calls are in pygpu.driver."""

from pygpu._base.errors import DeviceError as CUDADriverError
from pygpu._peers.cupy.mirrors import finish as _finish
from pygpu.cupy.cuda.runtime import runtimeGetVersion as get_build_version

_finish(__name__)
