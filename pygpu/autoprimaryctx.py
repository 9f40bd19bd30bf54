"""The same as pygpu.autoinit, since every context is the device's primary one."""

from pygpu._base.naming import publish
from pygpu.autoinit import context, device

__all__ = ["context", "device"]

publish(__name__)
