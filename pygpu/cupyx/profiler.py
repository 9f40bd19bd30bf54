"""cupyx.profiler: timing with events. Its ranges mark nothing, as cupy.cuda.nvtx explains."""

from pygpu._peers.cupy.mirrors import finish as _finish
from pygpu._peers.cupy.timing import Times, benchmark, profile, time_range
from pygpu._tools.ipython import load_ipython_extension

_finish(__name__)
