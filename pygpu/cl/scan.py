"""PyOpenCL's pyopencl.scan, on the one-pass scan of pygpu.scan."""

import re
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from pygpu import _core
from pygpu._base.naming import publish
from pygpu._core import GPUArray
from pygpu._kernels.c_types import get_or_register_dtype, parse_arguments, struct_name_in
from pygpu._kernels.literals import neutral_text
from pygpu._kernels.snippets import Arguments, ElementwiseKernel, Options
from pygpu._peers.cuda import scan
from pygpu._peers.opencl.dialect import OpenCLSnippet, SnippetHolder, build_options, first_array
from pygpu._peers.opencl.platform import Context
from pygpu._peers.opencl.queues import Event, enqueue, native_device, queue_of, using
from pygpu.cl.tools import match_dtype_to_c_struct

__all__ = [
    "ExclusiveScanKernel", "GenericDebugScanKernel", "GenericScanKernel", "InclusiveScanKernel",
]  # fmt: skip


class InclusiveScanKernel(OpenCLSnippet, scan.InclusiveScanKernel):
    """pygpu.scan.InclusiveScanKernel for an expression in OpenCL C."""

    _header = "pg/snippets/opencl_scan.cuh"

    def __init__(
        self,
        ctx: Context,
        dtype: Any,
        scan_expr: str,
        neutral: Any = None,
        name_prefix: str = "scan",
        options: Options = None,
        preamble: str = "",
        devices: Any = None,
    ) -> None:
        with using(native_device(ctx)):
            super().__init__(
                dtype, scan_expr, neutral, name_prefix, build_options(options), preamble
            )

    def __call__(  # type: ignore[override]
        self, input_ary: Any, output_ary: Any = None, allocator: Any = None, queue: Any = None
    ) -> GPUArray:
        """Scan in place, or into `output_ary`, which may be "new". Returns the result."""
        return super().__call__(input_ary, output_ary)


class ExclusiveScanKernel(InclusiveScanKernel):
    """pygpu.scan.ExclusiveScanKernel for an expression in OpenCL C."""

    _exclusive = True


class _Pass(OpenCLSnippet, ElementwiseKernel):
    """The pass before a generic scan, or the one after it."""


class GenericScanKernel(SnippetHolder):
    """Evaluates `input_expr` for each `i`, scans the values, then runs `output_statement`.

    That statement sees `item`, `prev_item`, `last_item` and `N`. The scan starts anew wherever
    `is_segment_start_expr` holds. `scan_expr` sees `a`, `b` and `across_seg_boundary`.
    """

    _snippet_classes: ClassVar = {"_read": _Pass, "_write": _Pass}

    def __init__(
        self,
        ctx: Context,
        dtype: Any,
        arguments: Arguments,
        input_expr: str,
        scan_expr: str,
        neutral: Any,
        output_statement: str,
        is_segment_start_expr: str | None = None,
        input_fetch_exprs: Iterable[tuple[str, str, int]] | None = None,
        index_dtype: Any = None,
        name_prefix: str = "scan",
        options: Options = None,
        preamble: str = "",
        devices: Any = None,
    ) -> None:
        self.context, self._parameters = ctx, parse_arguments(arguments)
        # Three passes: `read` fills pg_entries, they are scanned in place, and `write` uses them.
        item, flags = struct_name_in(preamble, dtype), build_options(options)
        first = neutral_text(neutral, np.dtype(dtype))
        hides_n = re.search(r"\bN\b", " ".join([preamble, *(p.name for p in self._parameters)]))
        scope = "" if hides_n else "const long N = pg_size;"
        preamble += f"""
            {item} pg_combine({item} a, {item} b, bool across_seg_boundary) {{
                return {scan_expr}
            ;}}"""
        fetches = "".join(
            f"auto {name} = {array}[max(i + {offset:d}, 0l)];"
            for name, array, offset in input_fetch_exprs or ()
        )
        read = f"{scope}{fetches} const {item} pg_item = {input_expr}\n;"
        if is_segment_start_expr:
            # An entry is an item and a flag. After the scan, a flag says only that some segment
            # has started by then, so pg_starts keeps the places.
            entry = "pg_flagged_" + re.sub(r"\W", "_", item)
            value, starts = ".value", "pg_starts[i]"
            fields = [("value", dtype), ("starts", bool)]
            dtype = get_or_register_dtype(entry, match_dtype_to_c_struct(None, entry, fields)[0])
            preamble += f"typedef struct {{ {item} value; bool starts; }} {entry};"
            join = f"{entry}{{pg_combine(a.value, b.value, b.starts), a.starts || b.starts}}"
            read += f"{{ const {item} a = pg_item; {starts} = ({is_segment_start_expr}\n); }}"
            read += f"pg_entries[i] = {{pg_item, {starts}}}"
        else:
            entry, value, starts, join = item, "", "false", "pg_combine(a, b, false)"
            read += "pg_entries[i] = pg_item"
        write = f"""{scope} typedef {item} out_type;
            const {item} item = pg_entries[i]{value}, last_item = pg_entries[pg_size - 1]{value};
            {item} prev_item = {first};
            if (i && !{starts}) prev_item = pg_entries[i - 1]{value};
            {output_statement}"""
        own = parse_arguments(f"{entry} *pg_entries, bool *pg_starts, long pg_size")
        self._read, self._write = (
            _Pass([*own, *self._parameters], text, name_prefix, False, flags, preamble=preamble)
            for text in (read, write)
        )
        self._scan = InclusiveScanKernel(ctx, dtype, join, None, name_prefix, flags, preamble)
        self._is_segmented = bool(is_segment_start_expr)

    def __call__(
        self,
        *args: Any,
        allocator: Any = None,
        queue: Any = None,
        size: int | None = None,
        wait_for: Any = None,
    ) -> Event:
        """Scan as many elements as the first array has, or `size`."""
        if len(args) != len(self._parameters):
            raise TypeError(f"the scan takes {len(self._parameters)} arguments, not {len(args)}")
        first = first_array(args)
        size = first.size if size is None else size
        entries = _core.empty(size, self._scan.dtype, device=first.device)
        starts = _core.empty(size if self._is_segmented else 0, bool, device=first.device)

        def run() -> None:
            self._read(entries, starts, size, *args)
            self._write(self._scan(entries), starts, size, *args)

        return enqueue(queue or queue_of(first.device), run)[1]


GenericDebugScanKernel = GenericScanKernel


publish(__name__)
