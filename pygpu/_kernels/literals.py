"""The neutral value of a reduction or a scan, as C text."""

import math
from typing import Any

import numpy as np

from pygpu._kernels.tokens import plain_text


def _literal(value: complex) -> str:
    """A number in C. One that an int cannot hold gets a suffix, and a cast to the result's type."""
    if isinstance(value, complex):
        return f"out_type({_literal(value.real)}, {_literal(value.imag)})"
    if isinstance(value, float):
        finite = math.isfinite(value)
        return repr(value) if finite else str(value).upper().replace("INF", "INFINITY")
    return f"out_type({value:d}{'u' * (value >= 0)}ll)" if abs(value) >> 31 else f"{value:d}"


def neutral_text(neutral: Any, dtype: np.dtype[Any]) -> str:
    """C text as it is, or a number as C text."""
    if isinstance(neutral, np.generic | np.ndarray):
        neutral = neutral.item()
    if not isinstance(neutral, int | float | complex):
        return plain_text(neutral, "neutral")
    try:
        return _literal(neutral if dtype.kind == "V" else np.array(neutral, dtype).item())
    except OverflowError:
        raise OverflowError(f"the neutral value {neutral} is out of range for {dtype}") from None
