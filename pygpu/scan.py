"""PyCUDA's pycuda.scan: the running results of an expression in C."""

from pygpu._base.naming import publish
from pygpu._peers.cuda.scan import ExclusiveScanKernel, InclusiveScanKernel

__all__ = ["ExclusiveScanKernel", "InclusiveScanKernel"]

publish(__name__)
