"""Importing this opens the default device and pushes a context on the importing thread."""

from pygpu._base.naming import publish
from pygpu._peers.cuda.contexts import get_default_device

__all__ = ["context", "device"]

device = get_default_device()
context = device.make_context()

publish(__name__)
