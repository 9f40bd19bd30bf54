"""PyCUDA's pycuda.characterize: questions about the device and the platform."""

from pygpu._base.naming import publish
from pygpu._peers.cuda.characterize import has_double_support, has_stack, platform_bits, sizeof

__all__ = ["has_double_support", "has_stack", "platform_bits", "sizeof"]

publish(__name__)
