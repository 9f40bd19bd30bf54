"""ElementwiseKernel and ReductionKernel: their signatures, and the kernel that each writes.

A snippet is a few pieces of the user's C, such as the body of a loop. A call stays in the extension
(src/python/kernels/snippets.c), which comes back here once for each variant that it needs:

lanes    A thread takes several neighbouring elements (its lanes) at once, in one wide access.
ranged   The call has `range=` or `slice=`.
checked  Subscripts are checked against the arrays' bounds, for PYGPU_DEBUG.

The loops themselves are in kernels/pg/snippets/snippet.cuh. `import pygpu` runs this file, so what
reads C is imported only when a kernel is made.
"""

import copyreg
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec

from pygpu import _core
from pygpu._base.naming import public_attributes
from pygpu._kernels.textures import no_textures

if TYPE_CHECKING:
    from pygpu._kernels.c_types import Argument

__all__ = ["ElementwiseKernel", "ReductionKernel"]

Arguments = str | Iterable["Argument | str"]
Options = str | Iterable[str] | None
_P = ParamSpec("_P")
_CUPYS_KEYWORDS = {"in_params", "out_params", "reduce_dims", "no_return", "return_tuple"}
_CUPYS_KEYWORDS |= {"post_map_expr", "identity", "reduce_type"}


def _lists_elements(text: Any) -> bool:
    """True for CuPy's parameters, such as "float32 a, raw T x", among which is no pointer."""
    pieces = text.split(",") if isinstance(text, str) else [""]
    return all(
        len(words := piece.split()) > 1 and "".join(words).isidentifier() for piece in pieces
    )


def _refusing_cupys_signature(constructor: Callable[_P, None]) -> Callable[_P, None]:
    name = constructor.__qualname__.partition(".")[0]

    @wraps(constructor)
    def checked(*args: _P.args, **kwargs: _P.kwargs) -> None:
        # CuPy's come first, and either list may be empty.
        lists = [each for each in args[1:3] if not isinstance(each, str) or each]
        has_operation = len(args) > 3 or "operation" in kwargs or "map_expr" in kwargs
        is_cupys = len(args) > 2 and has_operation and lists and all(map(_lists_elements, lists))
        if is_cupys or not _CUPYS_KEYWORDS.isdisjoint(kwargs):
            raise TypeError(
                f"these are the arguments of CuPy's {name}, and this one has PyCUDA's signature; "
                f"use pygpu.cupy.{name}"
            )
        constructor(*args, **kwargs)

    return checked


class Snippet(_core.SnippetKernel):
    """What the kinds of kernel share. Each calls `_describe` as it is made, and has `_definitions`.

    For another dialect of C, a subclass replaces the first three members, and may edit `_text`.
    """

    _header = "pg/snippets/snippet.cuh"
    _index_type = "size_t"

    @staticmethod
    def _as_cuda(text: str) -> str:
        return text

    def _describe(
        self,
        arguments: Arguments,
        name: str,
        options: Options,
        body: str,
        texts: dict[str, str],
        result: "Argument | None" = None,
    ) -> None:
        """`texts` are the user's pieces of code by label, and `body` labels the one for each i."""
        from pygpu._kernels.c_types import parse_arguments
        from pygpu._kernels.snippet_source import Source

        self.name, self.arguments = name, parse_arguments(arguments)
        source = Source(self.arguments, name, options, body, texts, result, self._as_cuda)
        self._source = source
        _core.SnippetKernel.__init__(
            self,
            name,
            source.parameters(),
            source.lanes,
            source.analysis.stores_last,
            source.analysis.is_plain,
            result and result.dtype,
        )

    def _index(self, ranged: bool) -> str:
        return "long" if ranged else self._index_type

    def _definitions(self, lanes: bool, ranged: bool, checked: bool) -> str:
        """The kernel of one variant, and the functions that hold the user's code."""
        raise NotImplementedError

    def _text(self, lanes: bool, ranged: bool, checked: bool) -> str:
        return self._source.preface(self._header) + self._definitions(lanes, ranged, checked)

    def _load(self, device: _core.Device, lanes: bool, ranged: bool, checked: bool) -> object:
        """Called by the extension the first time that it needs a variant on a device."""
        return self._source.load(device, self._text(lanes, ranged, checked), self._source.analysis)

    def __reduce__(self) -> tuple[Any, ...]:
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def __getstate__(self) -> tuple[dict[str, Any], tuple[Any, ...]]:
        """The user's own texts, with parsed arguments so that the reader need not register types.

        Stored pickles fix this layout. Loading one compiles nothing.
        """
        source = self._source
        flags, texts = source.flags.all, source.texts
        recipe = self.arguments, self.name, flags, source.body, texts, source.result
        return public_attributes(self), recipe

    def __setstate__(self, state: tuple[dict[str, Any], tuple[Any, ...]]) -> None:
        self.__dict__.update(state[0])
        self._describe(*state[1])

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}({self._source.declarations})>"


class ElementwiseKernel(Snippet):
    """A kernel that runs the C statements in `operation` for each index `i` of its first array.

    `arguments` is a C parameter list, such as "float a, float *x". Call the kernel as
    `kernel(*arguments, range=None, slice=None, stream=None)`. It compiles at the first call.
    """

    @_refusing_cupys_signature
    def __init__(
        self,
        arguments: Arguments,
        operation: str,
        name: str = "kernel",
        keep: bool = False,
        options: Options = None,
        *,
        preamble: str = "",
        loop_prep: str = "",
        after_loop: str = "",
    ) -> None:
        self.operation = operation
        texts = {"operation": operation, "loop_prep": loop_prep, "after_loop": after_loop}
        self._describe(arguments, name, options, "operation", {**texts, "preamble": preamble})

    def _definitions(self, lanes: bool, ranged: bool, checked: bool) -> str:
        source = self._source
        scope, operation = source.scope(ranged, checked), source.piece("operation", lanes, checked)
        # As in PyCUDA, loop_prep may shorten the loop by lowering n.
        hides_n = any(each.name == "n" for each in self.arguments)
        end = "n" if source.sees_loop and not hides_n else "pg::size_of(pg_call)"
        loop = "PG_FOR_RANGE" if ranged else f"PG_FOR_ALL({self._index_type}, {end})"
        if source.sees_loop:
            before = source.piece("loop_prep", checked=checked)
            after = source.piece("after_loop", checked=checked)
            body = f"{before};\n{loop} {{{{{operation};}}}}{after};"
            return f"{source.head} {{\n{scope}{{{body}}}\n}}\n"
        # In a function of its own, a `return` or a changed parameter affects one i, and not
        # whichever others the same thread happens to get.
        parameters, operands = source.operands(lanes)
        names = ", ".join(each.name for each in self.arguments)
        run = (
            f"pg::map_lanes<{source.lanes}, pg_body>(pg_call, {operands})"
            if lanes
            else f"{loop} pg_body(pg_call, i, {names})"
        )
        return (
            f"PG_DEVICE void pg_body(const pg::Call &pg_call, {self._index(ranged)} i, "
            f"{parameters}) {{\n{scope}do {{{operation};}} while (false);\n}}\n"
            f"{source.head} {{ {run}; }}\n"
        )

    get_texref = no_textures


class ReductionKernel(Snippet):
    """A kernel that evaluates `map_expr` for each index `i` of its first array, and merges the
    values two at a time with `reduce_expr`, an associative and commutative expression in `a` and
    `b` whose identity is `neutral`.

    Call the kernel as `kernel(*arguments, stream=None, allocator=None, out=None, range=None,
    slice=None)`. It returns a 0-d array, and gives the same bits for the same input.
    """

    @_refusing_cupys_signature
    def __init__(
        self,
        dtype_out: Any,
        neutral: Any,
        reduce_expr: str,
        map_expr: str | None = None,
        arguments: Arguments | None = None,
        name: str = "reduce_kernel",
        keep: bool = False,
        options: Options = None,
        preamble: str = "",
    ) -> None:
        from pygpu._kernels.c_types import Argument, VectorArg, parse_arguments, struct_name_in
        from pygpu._kernels.literals import neutral_text
        from pygpu._kernels.tokens import plain_text

        ctype = struct_name_in(plain_text(preamble, "preamble"), dtype_out)
        result = Argument(dtype_out, "result", ctype=ctype)
        self.dtype_out = result.dtype
        parsed = parse_arguments([f"{ctype} *in"] if arguments is None else arguments)
        if map_expr is None:
            arrays = [each.name for each in parsed if isinstance(each, VectorArg)]
            map_expr = f"{arrays[0] if len(arrays) == 1 else 'in'}[i]"
        texts = {"map_expr": map_expr, "reduce_expr": reduce_expr, "preamble": preamble}
        texts["neutral"] = neutral_text(neutral, result.dtype)
        self._describe(parsed, name, options, "map_expr", texts, result)
        self._compile()

    def _definitions(self, lanes: bool, ranged: bool, checked: bool) -> str:
        source = self._source
        scope, (parameters, operands) = source.scope(ranged, checked), source.operands(lanes)
        return (
            f"typedef {source.result and source.result.ctype} out_type;\n"
            f"PG_DEVICE out_type pg_map(const pg::Call &pg_call, {self._index(ranged)} i, "
            f"{parameters}) {{\n{scope}return{source.piece('map_expr', lanes, checked)};\n}}\n"
            f"{source.head} {{\n{scope}"
            f"out_type pg_neutral ={source.piece('neutral', False, checked)};\n"
            "auto pg_merge = [&](out_type a, out_type b) -> out_type {\n"
            f"return{source.piece('reduce_expr', False, checked)};}};\n"
            f"pg::reduce_lanes<{1 if ranged else source.lanes}, {int(ranged)}, pg_map>"
            f"(pg_call, pg_neutral, pg_merge, {operands});\n}}\n"
        )
