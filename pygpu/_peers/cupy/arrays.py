"""CuPy's array type."""

from pygpu import _core


class ndarray(_core.GPUArray):
    """A pygpu.GPUArray that follows CuPy where that differs from NumPy."""

    __slots__ = ()


_core.register_cupy(ndarray)
