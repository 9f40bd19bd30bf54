"""Grey morphology: erosion, dilation, and what is composed of the two."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import GPUArray
from pygpu.scipy.ndimage._arguments import as_real_image, delivered, destination, dtype_of
from pygpu.scipy.ndimage._extrema import extremum

__all__ = [
    "black_tophat", "grey_closing", "grey_dilation", "grey_erosion", "grey_opening",
    "morphological_gradient", "morphological_laplace", "white_tophat",
]  # fmt: skip


class _Element:
    """A structuring element with the other arguments that every function here takes."""

    def __init__(self, size: Any, footprint: Any, structure: Any, *placing: Any):
        if size is None and footprint is None and structure is None:
            raise ValueError("there is no window; pass a size, a footprint or a structure")
        self.form, self.placing = (size, footprint, structure), placing
        self.is_flat = structure is None

    def apply(self, reducer: str, input: Any, output: Any) -> Any:
        mode, cval, origin, axes = self.placing
        size, footprint, structure = self.form
        return extremum(
            reducer, input, size, footprint, structure, output, mode, cval, origin, axes,
            reducer == "maximum",
        )  # fmt: skip

    def apply_both(self, first: str, second: str, image: GPUArray, target: Any) -> Any:
        # In SciPy a structure carries bools beyond 0 and 1, and the second step brings them back.
        between = np.uint8 if image.dtype.kind == "b" and not self.is_flat else None
        return self.apply(second, self.apply(first, image, between), target)

    def extremes(self, image: GPUArray, output: Any) -> tuple[GPUArray, GPUArray, Any]:
        """The dilation, the erosion and the destination. As in SciPy, a dtype is no output."""
        given = output if isinstance(output, GPUArray | np.ndarray) else None
        target = destination(given, image.dtype, image.shape)
        dilation = self.apply("maximum", image, None)
        return dilation, self.apply("minimum", image, dtype_of(target)), target


def _image_and_target(input: Any, output: Any) -> tuple[GPUArray, Any]:
    image = as_real_image(input)
    return image, destination(output, image.dtype, image.shape)


def _difference(first: GPUArray, second: GPUArray, out: GPUArray) -> Any:
    are_bools = first.dtype.kind == second.dtype.kind == "b"
    return (_core.logical_xor if are_bools else _core.subtract)(first, second, out=out)


def grey_erosion(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The minimum over a window of the elements less the structure."""
    element = _Element(size, footprint, structure, mode, cval, origin, axes)
    return element.apply("minimum", input, output)


def grey_dilation(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The maximum over the reflected window of the elements plus the structure."""
    element = _Element(size, footprint, structure, mode, cval, origin, axes)
    return element.apply("maximum", input, output)


def grey_opening(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The dilation of the erosion, which removes narrow peaks."""
    element = _Element(size, footprint, structure, mode, cval, origin, axes)
    return element.apply_both("minimum", "maximum", *_image_and_target(input, output))


def grey_closing(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The erosion of the dilation, which fills narrow pits."""
    element = _Element(size, footprint, structure, mode, cval, origin, axes)
    return element.apply_both("maximum", "minimum", *_image_and_target(input, output))


def morphological_gradient(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The dilation less the erosion."""
    element = _Element(size, footprint, structure, mode, cval, origin, axes)
    dilation, result, target = element.extremes(as_real_image(input), output)
    _core.subtract(dilation, result, out=result)
    return delivered(result, target)


def morphological_laplace(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The dilation plus the erosion, less twice the input."""
    element = _Element(size, footprint, structure, mode, cval, origin, axes)
    image = as_real_image(input)
    dilation, result, target = element.extremes(image, output)
    result += dilation
    result -= image
    result -= image
    return delivered(result, target)


def white_tophat(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The input less its opening: the narrow peaks."""
    element = _Element(size, footprint, structure, mode, cval, origin, axes)
    image, target = _image_and_target(input, output)
    opening = element.apply_both("minimum", "maximum", image, dtype_of(target))
    return delivered(_difference(image, opening, opening), target)


def black_tophat(
    input: Any, size: Any = None, footprint: Any = None, structure: Any = None, output: Any = None,
    mode: Any = "reflect", cval: Any = 0.0, origin: Any = 0, *, axes: Any = None,
) -> Any:  # fmt: skip
    """The closing less the input: the narrow pits."""
    element = _Element(size, footprint, structure, mode, cval, origin, axes)
    image, target = _image_and_target(input, output)
    closing = element.apply_both("maximum", "minimum", image, dtype_of(target))
    return delivered(_difference(closing, image, closing), target)
