"""Connected components."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.scipy._parameters import host_values
from pygpu.scipy.ndimage._arguments import as_real_image

__all__ = ["label"]

_INT32 = np.dtype(np.int32)


def _structure_bytes(structure: Any, rank: int) -> bytes:
    neighbours = host_values(structure).astype(bool, copy=False)
    if neighbours.ndim != rank:
        raise RuntimeError(f"the structure has {neighbours.ndim} axes; it needs the input's {rank}")
    if neighbours.shape != (3,) * rank:
        raise ValueError(f"the structure has shape {neighbours.shape}; it needs {(3,) * rank}")
    flat = neighbours.tobytes()
    if flat != flat[::-1]:
        raise AssertionError(
            "the structure is not symmetric about its centre; use s | numpy.flip(s)"
        )
    return flat


def components(
    image: GPUArray, structure: Any = None, output: Any = _INT32
) -> tuple[Any, GPUArray]:
    """As `label`, but the count stays on the device, so that nothing waits."""
    flat = None if structure is None else _structure_bytes(structure, image.ndim)
    if image.size:
        return _core.label_components(image.astype(bool, copy=False), output, flat)
    if isinstance(output, np.dtype):
        output = _core.empty_like(image, output)
    return output, _core.zeros_like(image, np.int64, shape=())


def _largest_label(dtype: np.dtype[Any]) -> int:
    if dtype.kind in "iu":
        return (1 << 8 * dtype.itemsize - (dtype.kind == "i")) - 1
    return 1 if dtype.kind == "b" else 2 << np.finfo(dtype).nmant


def label(input: Any, structure: Any = None, output: Any = None) -> Any:
    """Numbers the connected groups of non-zero elements from 1, in raster order.

    Returns the labels and their count, or only the count if `output` is an array. The count is a
    Python int, so this waits for the device.
    """
    image = as_real_image(input)
    is_given = isinstance(output, GPUArray | np.ndarray)
    if not is_given:
        usual = _INT32 if image.size < 2**31 - 2 else np.int64
        output = np.dtype(usual if output is None else output)
    elif output.shape != image.shape:
        raise ValueError(
            f"output shape not correct: it is {output.shape}, and must be {image.shape}"
        )
    dtype = output.dtype if is_given else output
    if dtype.kind not in "biuf":
        raise TypeError(f"labels are real numbers, so output cannot have dtype {dtype}")
    labels, counted = components(image, structure, output)
    count = int(counted)
    if count > _largest_label(dtype):
        raise RuntimeError(f"an output of {dtype} cannot hold {count} labels; use int32")
    return count if is_given else (labels, count)
