"""The arguments of a snippet that the extension does not take as they are."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.exchange import import_array
from pygpu._kernels.c_types import vec

# Programs pass cuFFT's complex data to CUDA's vector types, and back.
_SAME_LAYOUT = [{np.dtype("c8"), vec.float2}, {np.dtype("c16"), vec.double2}]


def convert_argument(value: Any, declaration: str, dtype: np.dtype[Any], is_array: bool) -> Any:
    """Converts an array of another library or dtype, a struct, or a scalar that is in an array."""
    if is_array:
        array = value if isinstance(value, _core.GPUArray) else import_array(value)
        if array is not None:
            return array.view(dtype) if {array.dtype, dtype} in _SAME_LAYOUT else array
        hint = "; upload it with to_gpu()" if isinstance(value, np.ndarray | list | tuple) else ""
        raise TypeError(f"'{declaration}' takes a GPUArray, not {type(value).__name__}{hint}")
    if isinstance(value, _core.GPUArray | np.ndarray):
        if value.size != 1:
            raise TypeError(
                f"'{declaration}' takes one value, not an array of shape {value.shape}; "
                "to pass an array, declare a pointer"
            )
        value = np.asarray(value).reshape(())[()]
    if dtype.kind != "V":
        return value
    if isinstance(value, tuple) or (
        isinstance(value, np.void) and value.dtype.newbyteorder("=") == dtype
    ):
        return np.array(value, dtype).tobytes()
    raise TypeError(f"'{declaration}' takes a tuple or a value of dtype {dtype}, not {value!r}")
