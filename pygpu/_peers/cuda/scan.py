"""PyCUDA's scan kernels, whose results follow the rules of their input."""

from pygpu._base.naming import publish_in
from pygpu._kernels.scan import ScanKernel
from pygpu._peers.arrays import giving


class _PeersScanKernel(ScanKernel):
    __call__ = giving()(ScanKernel.__call__)


class InclusiveScanKernel(_PeersScanKernel):
    """Result i joins elements 0 to i with `scan_expr`, an associative C expression in the earlier
    value `a` and the later value `b`."""


class ExclusiveScanKernel(_PeersScanKernel):
    """Result i joins the elements before i with `scan_expr`, an associative C expression in the
    earlier value `a` and the later value `b`. Result 0 is `neutral`."""

    _exclusive = True


publish_in("pygpu.scan", InclusiveScanKernel, ExclusiveScanKernel)
