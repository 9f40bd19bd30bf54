"""PyOpenCL's pyopencl.reduction."""

from typing import Any, ClassVar

from pygpu._base.naming import publish
from pygpu._kernels import snippets
from pygpu._kernels.snippets import Arguments, Options
from pygpu._peers.opencl.dialect import OpenCLSnippet, SnippetHolder, build_options, first_array
from pygpu._peers.opencl.platform import Context
from pygpu._peers.opencl.queues import enqueue, native_device, queue_of, using
from pygpu.cl.array import pyopencls

__all__ = ["ReductionKernel"]


class _Kernel(OpenCLSnippet, snippets.ReductionKernel):
    """Pickles of 0.1.0 name this class."""


class ReductionKernel(SnippetHolder):
    """pygpu.ReductionKernel for expressions in OpenCL C."""

    _snippet_classes: ClassVar = {"_kernel": _Kernel}

    def __init__(
        self,
        ctx: Context,
        dtype_out: Any,
        neutral: Any,
        reduce_expr: str,
        map_expr: str | None = None,
        arguments: Arguments | None = None,
        name: str = "reduce_kernel",
        options: Options = None,
        preamble: str = "",
    ) -> None:
        expressions = neutral, reduce_expr, map_expr
        with using(native_device(ctx)):
            self._kernel = _Kernel(
                dtype_out, *expressions, arguments, name, False, build_options(options), preamble
            )
        self.context, self.dtype_out = ctx, self._kernel.dtype_out

    @pyopencls
    def __call__(
        self,
        *args: Any,
        queue: Any = None,
        allocator: Any = None,
        wait_for: Any = None,
        out: Any = None,
        range: Any = None,
        slice: Any = None,
        return_event: bool = False,
    ) -> Any:
        queue = queue or queue_of(first_array(args).device)
        outcome = enqueue(queue, lambda: self._kernel(*args, out=out, range=range, slice=slice))
        return outcome if return_event else outcome[0]


publish(__name__)
