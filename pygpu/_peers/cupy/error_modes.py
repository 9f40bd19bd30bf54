"""cupyx's counterparts of numpy.seterr and its kin."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_linalg_mode = ContextVar("pygpu.cupyx.errstate", default="ignore")


def geterr() -> dict[str, Any]:
    """CuPy's modes. Whatever `linalg` says, a factorisation that fails raises."""
    return dict.fromkeys(("divide", "over", "under", "invalid")) | {"linalg": _linalg_mode.get()}


def seterr(*, linalg: str | None = None) -> dict[str, Any]:
    """Sets the mode that geterr reports, and returns the earlier ones."""
    if linalg not in (None, "ignore", "raise"):
        raise ValueError(f"linalg must be 'ignore' or 'raise', not {linalg!r}")
    earlier = geterr()
    _linalg_mode.set(linalg or earlier["linalg"])
    return earlier


@contextmanager
def errstate(*, linalg: str | None = None) -> Iterator[None]:
    """seterr for one block."""
    earlier = seterr(linalg=linalg)
    try:
        yield
    finally:
        seterr(linalg=earlier["linalg"])
