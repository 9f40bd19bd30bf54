"""pygpu's own exceptions. Anything that NumPy also refuses raises NumPy's type instead."""

__all__ = [
    "CompileError", "DeviceError", "Error", "ImplicitDownloadError", "LaunchError", "LogicError",
    "OutOfMemoryError",
]  # fmt: skip


class Error(Exception):
    """The base of pygpu's own exceptions."""


class DeviceError(Error, RuntimeError):
    """The device, its driver or one of its libraries is missing or refused a call."""


class LaunchError(DeviceError):
    """A kernel failed while it ran. On a GPU, only a new process can use the device again."""


class LogicError(DeviceError, ValueError):
    """The device was asked for something impossible, such as a copy past an allocation's end."""


class CompileError(Error):
    """A kernel does not compile. The message holds the compiler's log."""

    # PyCUDA's fields.
    command_line: list[str] | None = None
    stdout = ""

    @property
    def msg(self) -> str:
        return str(self).partition("\n")[0]

    @property
    def stderr(self) -> str:
        return str(self).partition("\n")[2]


class ImplicitDownloadError(Error, RuntimeError):
    """An array was about to be copied to the host, under forbid_implicit_downloads()."""


# MemoryError comes first, or its __new__ refuses this class, and with that Dask cannot unpickle it.
class OutOfMemoryError(MemoryError, Error):
    """The device has no room, even after pygpu gave back all that it had cached."""
