"""Making copies between host and device visible: a record of them, and a guard against some."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from types import FrameType
from typing import Any, NamedTuple

from pygpu._base.errors import ImplicitDownloadError
from pygpu._core import Device, GPUArray, check_implicit_download

__all__ = ["Transfer", "forbid_implicit_downloads"]

forbidden = ContextVar(
    "pygpu.forbid_implicit_downloads",
    default=os.environ.get("PYGPU_FORBID_IMPLICIT_DOWNLOADS") == "1",
)


@contextmanager
def forbid_implicit_downloads(forbid: bool = True) -> Iterator[None]:
    """For `with`: raises ImplicitDownloadError where more than one value would go to the host.

    That covers numpy.asarray, the libraries that call it, and iteration, but not get() or the like.
    It holds for this thread. False allows such downloads inside a block that forbids them.
    """
    token = forbidden.set(bool(forbid))
    try:
        yield
    finally:
        forbidden.reset(token)


class Transfer(NamedTuple):
    """One copy between the host and the device, in a profile.

    `direction` is 'upload' or 'download', and `implicit` marks a download that the program did not
    spell out. `file` and `line` give the innermost line of the program, as opposed to an installed
    library, that led to it. `through` is the other library's Python function that this line called,
    if any.
    """

    direction: str
    nbytes: int
    implicit: bool
    file: str
    line: int
    through: str | None


logs: dict[Device, list[Transfer]] = {}


@cache
def _library_folders() -> tuple[str, ...]:
    return (os.path.join(sysconfig.get_path("stdlib"), ""), "<frozen ")


def _is_own(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] == "pygpu"


def _is_library(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    installed = "/site-packages/" in file or "/dist-packages/" in file
    return installed or file.startswith(_library_folders())


def _users_line() -> tuple[str, int, str | None]:
    """If only libraries are running, as in a worker of Dask's, the innermost of them counts."""
    frames = []
    frame: FrameType | None = sys._getframe()
    while frame:
        if not _is_own(frame):
            frames.append(frame)
            if not _is_library(frame):
                break
        frame = frame.f_back
    if not frames:
        return "<unknown>", 0, None
    user, through = frames[-1] if frame else frames[0], None
    if frame and len(frames) > 1:
        parts = frames[-2].f_globals.get("__name__", "").split(".")
        public = [part for part in parts if not part.startswith("_")]
        through = ".".join([*public, frames[-2].f_code.co_qualname])
    return user.f_code.co_filename, user.f_lineno, through


def record(device: Device, upward: bool, nbytes: int, implicit: bool) -> None:
    if (log := logs.get(device)) is not None:
        log.append(Transfer("upload" if upward else "download", nbytes, implicit, *_users_line()))


def refuse_download(a: GPUArray) -> None:
    through = _users_line()[2]
    raise ImplicitDownloadError(
        f"an array of shape {a.shape} and dtype {a.dtype} was about to be copied to the host"
        f"{f' for {through}' if through else ''}, and implicit downloads are forbidden; use "
        "pygpu's functions, or fetch the array with get()"
    )


def download_into(target: Any, a: GPUArray) -> None:
    """For a result whose `out` is on the host."""
    check_implicit_download(a)
    a.get(target)


def fetched(value: Any) -> Any:
    """A writable NumPy copy of a device array that the program did not ask for; else the value."""
    return value.__array__(copy=True) if isinstance(value, GPUArray) else value
