"""cupy.testing: NumPy's assertions on fetched copies, sample arrays, and decorators."""

from collections.abc import Sequence as _Sequence
from typing import Any as _Any

from pygpu import testing as _testing
from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy.testing import (
    for_all_dtypes, for_CF_orders, for_complex_dtypes, for_dtypes, for_float_dtypes, for_int_dtypes,
    for_orders, for_signed_dtypes, for_unsigned_dtypes, installed, parameterize, product,
    product_dict, shaped_arange, shaped_random, shaped_reverse_arange, with_requires,
)  # fmt: skip


def assert_array_equal(*args: _Any, strides_check: bool = False, **keywords: _Any) -> None:
    """numpy.testing.assert_array_equal, and if asked the same strides."""
    __tracebackhide__ = True
    _testing.assert_array_equal(*args, **keywords)
    if strides_check:
        _testing.assert_equal(args[0].strides, args[1].strides, "the strides differ")


def assert_array_list_equal(
    xlist: _Sequence[_Any], ylist: _Sequence[_Any], **keywords: _Any
) -> None:
    """assert_array_equal for each pair."""
    _testing.assert_equal(len(xlist), len(ylist), "the lengths differ")
    for x, y in zip(xlist, ylist, strict=True):
        _testing.assert_array_equal(x, y, **keywords)


_mirrors.mirror_module(__name__, "pygpu.testing")
