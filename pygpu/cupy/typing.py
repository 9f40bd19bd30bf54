"""cupy.typing. As in CuPy, its NDArray stands for any array on a device."""

from pygpu.typing import ArrayLike, DTypeLike, NDArray

__all__ = ["ArrayLike", "DTypeLike", "NDArray"]
