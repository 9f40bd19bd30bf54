"""The scan snippet: the running results of an expression in C, in one pass over memory."""

from typing import Any

from pygpu import _core
from pygpu._core import GPUArray
from pygpu._kernels.c_types import VectorArg, struct_name_in
from pygpu._kernels.literals import neutral_text
from pygpu._kernels.snippet_arguments import convert_argument
from pygpu._kernels.snippets import Options, Snippet

_MAX_ITEMSIZE = 2048  # a block keeps some partial results in shared memory


class ScanKernel(Snippet):
    """Result i joins elements 0 to i, or in an exclusive scan those before i."""

    _header = "pg/snippets/scan.cuh"
    _exclusive = False

    def __init__(
        self,
        dtype: Any,
        scan_expr: str,
        neutral: Any = None,
        name_prefix: str = "scan",
        options: Options = None,
        preamble: str = "",
        devices: Any = None,
    ) -> None:
        if self._exclusive and neutral is None:
            raise ValueError("an exclusive scan needs `neutral`, which becomes its first result")
        element = VectorArg(dtype, "pg_elements", ctype=struct_name_in(preamble, dtype))
        self.dtype = element.dtype
        if self.dtype.itemsize > _MAX_ITEMSIZE:
            raise ValueError(f"a scan takes at most {_MAX_ITEMSIZE} bytes an element, not {dtype}")
        texts = {"scan_expr": scan_expr, "preamble": preamble}
        texts["neutral"] = neutral_text(neutral, self.dtype) if self._exclusive else "out_type()"
        self._describe([element], name_prefix, options, "scan_expr", texts)
        self._on(_core.current_device())

    def _definitions(self, lanes: bool, ranged: bool, checked: bool) -> str:
        source = self._source
        return (
            f"typedef {self.arguments[0].ctype} out_type;\n"
            "PG_DEVICE out_type pg_join(out_type a, out_type b) {\n"
            f"return{source.piece('scan_expr')};\n}}\n"
            f"PG_DEVICE out_type pg_first() {{\nreturn{source.piece('neutral')};\n}}\n"
            "typedef pg::SnippetScan<out_type, pg_join, pg_first, "
            f"{int(self._exclusive)}> pg_scan;\n"
            f"PG_SCAN_KERNEL({source.symbol}, pg_scan)\n"
        )

    def _on(self, device: _core.Device) -> object:
        """The kernel as loaded on a device. A scan has only one variant."""
        loaded = vars(self).setdefault("_loaded", {})
        if device not in loaded:
            loaded[device] = self._load(device, False, False, False)
        return loaded[device]

    def _checked(self, array: Any, name: str) -> GPUArray:
        if not isinstance(array, GPUArray):
            array = convert_argument(array, name, self.dtype, True)
        are_integers = {array.dtype.kind, self.dtype.kind} <= {"i", "u"}  # of either sign, as in C
        if array.itemsize != self.dtype.itemsize or not (are_integers or array.dtype == self.dtype):
            raise TypeError(
                f"{self.name}: {name} must have dtype {self.dtype}, not {array.dtype}; "
                "convert it with astype()"
            )
        if array.ndim != 1:
            raise ValueError(f"{self.name}: {name} must have one axis, not shape {array.shape}")
        return array

    def __call__(
        self, input_ary: Any, output_ary: Any = None, allocator: Any = None, stream: Any = None
    ) -> GPUArray:
        """Scan in place, or into `output_ary`, which may be "new". Returns the result."""
        source = target = self._checked(input_ary, "input_ary")
        if isinstance(output_ary, str) and output_ary == "new":
            target = (
                GPUArray(source.shape, source.dtype, allocator)
                if allocator
                else _core.empty_like(source)
            )
        elif output_ary is not None:
            target = self._checked(output_ary, "output_ary")
        _core.scan_snippet(self._on(source.device), source, target, stream)
        return target

    def __repr__(self) -> str:
        expression = self._source.texts["scan_expr"]
        return f"<{type(self).__name__} {self.name}: {expression} on {self.dtype}>"
