"""Just the handles of scikit-cuda's cuBLAS binding, which programs pass to skcuda.linalg."""

from typing import Any, NoReturn

from pygpu._base.naming import publish

__all__ = ["cublasCreate", "cublasDestroy", "cublasSetStream"]


def cublasCreate() -> int:
    """A token for the `handle` arguments, which are ignored. It is no cuBLAS handle."""
    return 1


def cublasDestroy(handle: int) -> None:
    """Does nothing."""


def cublasSetStream(handle: int, id: int) -> None:
    """Does nothing: products run on the default stream, which is ordered against the others."""


def __getattr__(name: str) -> Any:
    """The other functions fail when they are called, since programs import more than they use."""
    if not name.startswith("cublas"):
        raise AttributeError(f"pygpu's skcuda.cublas has no {name!r}, only cublasCreate's handles")

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(
            f"pygpu has no raw binding skcuda.cublas.{name}; use skcuda.linalg's dot, add_dot, "
            "norm or scale, or the arrays' operators"
        )

    return refuse


publish(__name__)
