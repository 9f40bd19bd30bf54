"""Importing this opens the default device and pushes a context on the importing thread."""

from pygpu._peers.cuda.contexts import default_device

device = default_device()
context = device.make_context()
