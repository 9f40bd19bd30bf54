"""PyOpenCL's pyopencl.cltypes: OpenCL C's scalar types, and its vectors of 2, 3 and 4."""

from typing import Any

import numpy as np

from pygpu._kernels.c_types import vec
from pygpu._peers.opencl.vectors import TRIPLES, VECTOR_TYPES

char, uchar, short, ushort = np.int8, np.uint8, np.int16, np.uint16
int, uint, long, ulong = np.int32, np.uint32, np.int64, np.uint64
half, float, double = np.float16, np.float32, np.float64

vec_types = types = VECTOR_TYPES


def __getattr__(name: str) -> Any:
    """float2, make_float2, zeros_float2, ones_float2, filled_float2 and their relatives."""
    prefix, _, vector = name.rpartition("_")
    if prefix not in ("", "make", "filled", "zeros", "ones"):
        raise AttributeError(f"pygpu.cl.cltypes has no {name!r}")
    dtype = getattr(vec, vector)
    if not prefix:
        return TRIPLES.get(vector, dtype)

    def make(*args: Any, **kwargs: Any) -> Any:
        value = getattr(vec, f"make_{vector}")(*args, **kwargs)
        return np.array((*value.item(), 0), TRIPLES[vector]) if vector in TRIPLES else value

    def filled(value: Any) -> Any:
        return make(*[value] * len(dtype))

    makers = {"make": make, "filled": filled, "zeros": lambda: filled(0), "ones": lambda: filled(1)}
    return makers[prefix]
