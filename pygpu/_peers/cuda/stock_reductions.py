"""The getters of PyCUDA's reduction module.

Each gives a ReductionKernel. One for a subset takes the flat indices first, and then the arrays.
"""

from typing import Any

import numpy as np

from pygpu._kernels.c_types import VectorArg, dtype_to_ctype
from pygpu._kernels.literals import neutral_text
from pygpu._kernels.snippets import ReductionKernel
from pygpu._peers.cuda.context_helpers import context_dependent_memoize as memoized


def _first_given(*dtypes: Any) -> Any:
    return next(dtype for dtype in dtypes if dtype is not None)


@memoized
def _reduction(
    name: str, dtype_out: Any, neutral: Any, merge: str, term: str, dtype_subset: Any, **dtypes: Any
) -> ReductionKernel:
    """`term` names the arrays in braces, and the keywords give their dtypes in order."""
    index, arguments = "i", [VectorArg(dtype, array) for array, dtype in dtypes.items()]
    if dtype_subset is not None:
        index, arguments = "subset[i]", [VectorArg(dtype_subset, "subset"), *arguments]
    term = term.format(**{array: f"{array}[{index}]" for array in dtypes})
    return ReductionKernel(dtype_out, neutral, merge, term, arguments, name)


def get_subset_sum_kernel(dtype_out: Any, dtype_subset: Any, dtype_in: Any) -> ReductionKernel:
    """The sum of some elements of one array."""
    dtype_out = _first_given(dtype_out, dtype_in)
    return _reduction("sum", dtype_out, 0, "a + b", "{x}", dtype_subset, x=dtype_in)


def get_sum_kernel(dtype_out: Any, dtype_in: Any) -> ReductionKernel:
    """The sum of one array."""
    return get_subset_sum_kernel(dtype_out, None, dtype_in)


def get_subset_dot_kernel(
    dtype_out: Any, dtype_subset: Any, dtype_a: Any = None, dtype_b: Any = None
) -> ReductionKernel:
    """The inner product of some elements of two arrays."""
    dtype_a = _first_given(dtype_a, dtype_out)
    dtype_b = _first_given(dtype_b, dtype_a)
    dtype_out = _first_given(dtype_out, np.result_type(dtype_a, dtype_b))
    term = f"({dtype_to_ctype(dtype_out)})({{x}}) * {{y}}"
    return _reduction("dot", dtype_out, 0, "a + b", term, dtype_subset, x=dtype_a, y=dtype_b)


def get_dot_kernel(dtype_out: Any, dtype_a: Any = None, dtype_b: Any = None) -> ReductionKernel:
    """The flat inner product of two arrays."""
    return get_subset_dot_kernel(dtype_out, None, dtype_a, dtype_b)


def _truth_kernel(name: str, merge: str, dtype_out: Any, dtype_in: Any) -> ReductionKernel:
    dtype_out = _first_given(dtype_out, dtype_in)
    term = f"{{x}} != ({dtype_to_ctype(dtype_in)})(0)"
    return _reduction(f"{name}_true", dtype_out, int(name == "all"), merge, term, None, x=dtype_in)


def get_any_kernel(dtype_out: Any, dtype_in: Any) -> ReductionKernel:
    """Whether any element of one array is nonzero."""
    return _truth_kernel("any", "a || b", dtype_out, dtype_in)


def get_all_kernel(dtype_out: Any, dtype_in: Any) -> ReductionKernel:
    """Whether all elements of one array are nonzero."""
    return _truth_kernel("all", "a && b", dtype_out, dtype_in)


def get_minmax_neutral(what: str, dtype: Any) -> str:
    """The C for the value from which a "min" or a "max" starts."""
    if what not in ("min", "max"):
        raise ValueError(f"what must be 'min' or 'max', not {what!r}")
    is_float = np.dtype(dtype).kind == "f"
    low, high = (-np.inf, np.inf) if is_float else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return neutral_text(high if what == "min" else low, np.dtype(dtype))


def get_subset_minmax_kernel(what: str, dtype: Any, dtype_subset: Any) -> ReductionKernel:
    """The "min" or "max" of some elements of one array, skipping NaN."""
    merge = f"b {'<' if what == 'min' else '>'} a || a != a ? b : a"
    neutral = get_minmax_neutral(what, dtype)
    return _reduction(what, dtype, neutral, merge, "{x}", dtype_subset, x=dtype)


def get_minmax_kernel(what: str, dtype: Any) -> ReductionKernel:
    """The "min" or "max" of one array, skipping NaN."""
    return get_subset_minmax_kernel(what, dtype, None)
