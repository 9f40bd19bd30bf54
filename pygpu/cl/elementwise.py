"""PyOpenCL's pyopencl.elementwise."""

from typing import Any, ClassVar

from pygpu._base.naming import publish
from pygpu._kernels import snippets
from pygpu._kernels.c_types import ScalarArg, VectorArg
from pygpu._kernels.snippets import Arguments, Options
from pygpu._peers.opencl.dialect import OpenCLSnippet, SnippetHolder, build_options, first_array
from pygpu._peers.opencl.platform import Context
from pygpu._peers.opencl.queues import Event, enqueue, native_device, queue_of

__all__ = ["ElementwiseKernel", "ScalarArg", "VectorArg"]


class _Kernel(OpenCLSnippet, snippets.ElementwiseKernel):
    """Pickles of 0.1.0 name this class."""


class ElementwiseKernel(SnippetHolder):
    """pygpu.ElementwiseKernel for a snippet in OpenCL C. A call returns an event."""

    _snippet_classes: ClassVar = {"_kernel": _Kernel}

    def __init__(
        self,
        context: Context,
        arguments: Arguments,
        operation: str,
        name: str = "elwise_kernel",
        options: Options = None,
        **code: str,
    ) -> None:
        native_device(context)
        self.context, self.name = context, name
        self.arguments, self.operation = arguments, operation
        self._kernel = _Kernel(arguments, operation, name, False, build_options(options), **code)

    def __call__(
        self,
        *args: Any,
        range: Any = None,
        slice: Any = None,
        queue: Any = None,
        wait_for: Any = None,
    ) -> Event:
        queue = queue or queue_of(first_array(args).device)
        return enqueue(queue, lambda: self._kernel(*args, range=range, slice=slice))[1]


publish(__name__)
