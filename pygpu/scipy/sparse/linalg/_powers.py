"""Powers of sparse matrices."""

from typing import Any

from pygpu.scipy.sparse._base import CLASSES
from pygpu.scipy.sparse._construct import operands

__all__ = ["matrix_power"]


def matrix_power(A: Any, power: int) -> Any:
    """A square matrix times itself, for a whole power that is not negative."""
    (a,), is_array = operands([A])
    result = CLASSES[a.format, False](a) ** power
    return CLASSES[result.format, is_array](result)
