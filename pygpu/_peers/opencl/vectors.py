"""The dtypes of OpenCL C's vectors. They are CUDA's, but a vector of three takes the room of four.

CUDA has the name float3 already, so the text that is compiled calls OpenCL's pg_float3.
"""

from pygpu._kernels.c_types import get_or_register_dtype, vec

PARTS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double")

TRIPLES = {  # by OpenCL's name
    f"{part}3": get_or_register_dtype(
        f"pg_{part}3",
        [(field, getattr(vec, f"{part}3")["x"]) for field in ("x", "y", "z", "padding0")],
    )
    for part in PARTS
}
# By the dtype of a part, and the number of parts.
VECTOR_TYPES = vec.types | {(dtype[0], 3): dtype for dtype in TRIPLES.values()}
