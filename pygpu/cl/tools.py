"""PyOpenCL's pyopencl.tools: type names, and stand-ins for its allocators."""

from typing import Any

import numpy as np

from pygpu._base.naming import publish
from pygpu._kernels import c_types
from pygpu._kernels.c_types import ScalarArg, VectorArg, get_or_register_dtype, register_dtype
from pygpu._peers.cuda.pools import DeviceMemoryPool
from pygpu._peers.opencl.dialect import complex_names
from pygpu._peers.opencl.platform import create_some_context
from pygpu._peers.opencl.vectors import VECTOR_TYPES

__all__ = [
    "DeferredAllocator", "ImmediateAllocator", "MemoryPool", "ScalarArg", "VectorArg",
    "dtype_to_ctype", "get_or_register_dtype", "match_dtype_to_c_struct",
    "pytest_generate_tests_for_pyopencl", "register_dtype",
]  # fmt: skip


def dtype_to_ctype(dtype: Any) -> str:
    """The name of a dtype in OpenCL C."""
    name = complex_names(c_types.dtype_to_ctype(dtype))
    return name.removeprefix("pg_") if np.dtype(dtype) in VECTOR_TYPES.values() else name


def match_dtype_to_c_struct(
    device: Any, name: str, dtype: Any, context: Any = None
) -> tuple[np.dtype[Any], str]:
    """The struct dtype with the padding that a device gives it, and its C declaration."""
    given, lines, offsets, size, widest = np.dtype(dtype), [], [], 0, 1
    names = given.names or ()
    for field in names:
        part, alignment = given[field], _alignment(given[field].base)
        offsets.append(size + -size % alignment)
        size, widest = offsets[-1] + part.itemsize, max(widest, alignment)
        extents = "".join(f"[{extent}]" for extent in part.shape)
        lines.append(f"    {dtype_to_ctype(part.base)} {field}{extents};\n")
    layout = {"names": names, "formats": [given[field] for field in names], "offsets": offsets}
    padded = np.dtype({**layout, "itemsize": size + -size % widest})  # type: ignore[call-overload]
    return padded, f"typedef struct {{\n{''.join(lines)}}} {name};\n"


def _alignment(dtype: np.dtype[Any]) -> int:
    if dtype.names is None or dtype in VECTOR_TYPES.values():
        return min(dtype.itemsize, 16)
    return max(_alignment(dtype[field].base) for field in dtype.names)


def pytest_generate_tests_for_pyopencl(metafunc: Any) -> None:
    """As a module's pytest_generate_tests, gives tests `ctx_factory`, `device` and `platform`."""
    device = create_some_context().devices[0]
    fixtures = {"ctx_factory": create_some_context, "device": device, "platform": device.platform}
    for name in sorted(fixtures.keys() & metafunc.fixturenames):
        metafunc.parametrize(name, [fixtures[name]], ids=["pygpu"])


class MemoryPool(DeviceMemoryPool):
    """Counts what it is asked for directly. Arrays accept it, and come from pygpu's own pool."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    __call__ = DeviceMemoryPool.allocate


class ImmediateAllocator(MemoryPool):
    """As MemoryPool."""


class DeferredAllocator(MemoryPool):
    """As MemoryPool."""


publish(__name__)
