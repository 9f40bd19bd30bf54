"""PyOpenCL's pyopencl.algorithm: predicated copies, and sorting by a C expression.

A copy gives arrays of the input's length, the count of the elements at the front of the first as a
0-d array, and an event. `extra_args` are (name, value) pairs for the expression.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.naming import publish
from pygpu._core import GPUArray
from pygpu._kernels.c_types import ScalarArg, VectorArg, parse_arguments
from pygpu._kernels.snippets import Arguments, Options
from pygpu._numpy.sorting import argsort
from pygpu._peers.arrays import gathered
from pygpu._peers.opencl.dialect import first_array
from pygpu._peers.opencl.platform import Context
from pygpu._peers.opencl.queues import Event, queue_of
from pygpu.cl.array import empty_like, zeros
from pygpu.cl.elementwise import ElementwiseKernel
from pygpu.cl.scan import GenericScanKernel

__all__ = ["RadixSort", "copy_if", "partition", "remove_if", "unique"]

Extras = Iterable[tuple[str, Any]] | None

_remembered_scan = lru_cache(maxsize=64)(GenericScanKernel)


def _declaration(name: str, value: Any) -> str:
    if isinstance(value, GPUArray):
        return VectorArg(value.dtype, name).declarator()
    return ScalarArg(np.asarray(value).dtype, name).declarator()


def _split(
    ary: GPUArray, predicate: str, extras: Extras, preamble: str, keeps_others: bool = False
) -> tuple[Any, ...]:
    """One scan counts the chosen elements up to each i, which gives each its place."""
    outputs = {"pg_chosen": empty_like(ary)}
    statement = "if (item != prev_item) pg_chosen[prev_item] = ary[i];"
    if keeps_others:
        outputs["pg_others"] = empty_like(ary)
        statement += "else pg_others[i - item] = ary[i];"
    outputs["pg_count"] = zeros(queue_of(ary.device), (), np.int64)
    given = {"ary": ary, **outputs, **dict(extras or ())}
    kernel = _remembered_scan(
        queue_of(ary.device).context,
        np.int64,
        ", ".join(_declaration(*each) for each in given.items()),
        f"({predicate}\n) ? 1 : 0",
        "a + b",
        "0",
        statement + "if (i == 0) *pg_count = last_item;",
        preamble=preamble,
    )
    return *outputs.values(), kernel(*given.values())


def copy_if(
    ary: GPUArray,
    predicate: str,
    extra_args: Extras = None,
    preamble: str = "",
    queue: Any = None,
    wait_for: Any = None,
) -> tuple[Any, ...]:
    """The elements for which a C expression in `ary[i]` holds."""
    return _split(ary, predicate, extra_args, preamble)


def remove_if(ary: GPUArray, predicate: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
    """As copy_if, for the other elements."""
    return copy_if(ary, f"!({predicate}\n)", *args, **kwargs)


def partition(
    ary: GPUArray,
    predicate: str,
    extra_args: Extras = None,
    preamble: str = "",
    queue: Any = None,
    wait_for: Any = None,
) -> tuple[Any, ...]:
    """As copy_if, with the other elements in a second array."""
    return _split(ary, predicate, extra_args, preamble, keeps_others=True)


def unique(
    ary: GPUArray, is_equal_expr: str = "a == b", *args: Any, **kwargs: Any
) -> tuple[Any, ...]:
    """As copy_if, for each element `b` that differs from the element `a` before it."""
    differs = f"[&](auto a, auto b) {{ return !({is_equal_expr}\n); }}"
    return copy_if(ary, f"i == 0 || {differs}(ary[i - 1], ary[i])", *args, **kwargs)


class RadixSort:
    """Sorts the arrays in `sort_arg_names`, stably, by the unsigned `key_expr` of each `i`."""

    def __init__(
        self,
        context: Context,
        arguments: Arguments,
        key_expr: str,
        sort_arg_names: Sequence[str],
        bits_at_a_time: int = 2,
        index_dtype: Any = None,
        key_dtype: Any = np.uint32,
        scan_kernel: Any = None,
        options: Options = None,
    ) -> None:
        parameters = parse_arguments(arguments)
        self._positions = [[each.name for each in parameters].index(n) for n in sort_arg_names]
        self._key_dtype = np.dtype(f"u{np.dtype(key_dtype).itemsize}")
        parameters.insert(0, VectorArg(self._key_dtype, "pg_keys"))
        operation = f"pg_keys[i] = {key_expr}"
        self._write_keys = ElementwiseKernel(context, parameters, operation, "sort_keys", options)

    def __call__(
        self, *args: Any, key_bits: int | None = None, **ignored: Any
    ) -> tuple[list[GPUArray], Event]:
        """Sorted copies, by the lowest `key_bits` of the keys, and an event."""
        keys = _core.empty_like(first_array(args), self._key_dtype)
        event = self._write_keys(keys, *args)
        if key_bits is not None and key_bits < 8 * keys.itemsize:
            keys &= 2**key_bits - 1
        order = argsort(keys, stable=True)
        return [gathered(args[position], order) for position in self._positions], event


publish(__name__)
