"""PyOpenCL's pyopencl.cltypes: OpenCL C's scalar types, and its vectors of 2, 3 and 4."""

from typing import Any

import numpy as np

from pygpu._kernels.c_types import get_or_register_dtype, vec

char, uchar, short, ushort = np.int8, np.uint8, np.int16, np.uint16
int, uint, long, ulong = np.int32, np.uint32, np.int64, np.uint64
half, float, double = np.float16, np.float32, np.float64

_PARTS = "char uchar short ushort int uint long ulong float double"
# Unlike CUDA's, a vector of three takes the room of four.
_triples = {
    f"{part}3": get_or_register_dtype(
        f"pg_{part}3", [(field, globals()[part]) for field in ("x", "y", "z", "padding0")]
    )
    for part in _PARTS.split()
}
vec_types = types = vec.types | {(dtype[0], 3): dtype for dtype in _triples.values()}


def __getattr__(name: str) -> Any:
    """float2, make_float2, zeros_float2, ones_float2, filled_float2 and their relatives."""
    prefix, _, vector = name.rpartition("_")
    if prefix not in ("", "make", "filled", "zeros", "ones"):
        raise AttributeError(f"pygpu.cl.cltypes has no {name!r}")
    dtype = getattr(vec, vector)
    if not prefix:
        return _triples.get(vector, dtype)

    def make(*args: Any, **kwargs: Any) -> Any:
        value = getattr(vec, f"make_{vector}")(*args, **kwargs)
        return np.array((*value.item(), 0), _triples[vector]) if vector in _triples else value

    def filled(value: Any) -> Any:
        return make(*[value] * len(dtype))

    makers = {"make": make, "filled": filled, "zeros": lambda: filled(0), "ones": lambda: filled(1)}
    return makers[prefix]
