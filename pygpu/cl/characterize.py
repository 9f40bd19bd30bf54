"""PyOpenCL's questions about a device."""

from pygpu._peers.opencl.platform import Device


def has_double_support(dev: Device) -> bool:
    """Whether kernels can use float64, as they can on every device that pygpu supports."""
    return True
