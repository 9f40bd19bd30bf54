"""ElementwiseKernel and ReductionKernel: their signatures and their source text.

A call stays in the extension (src/python/kernels/snippets.c), which comes back here once for each
variant of the kernel that it needs. The loops themselves are in kernels/pg/snippets/snippet.cuh.
"""

import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.devices import print_by_exit
from pygpu._base.errors import CompileError
from pygpu._base.exchange import import_array
from pygpu._kernels import type_checks
from pygpu._kernels.c_types import Argument, VectorArg, parse_arguments, struct_name_in, vec
from pygpu._kernels.snippet_analysis import Analysis
from pygpu._kernels.textures import no_textures
from pygpu._kernels.tokens import AS_DIRECTIVES, Token, directives_for, edited, plain_text, tokenize

__all__ = ["ElementwiseKernel", "ReductionKernel"]

Arguments = str | Iterable[Argument | str]
Options = str | Iterable[str] | None

_WORD_BYTES = 16  # the widest access
_MAX_LANE_TOKENS = 4096  # lanes multiply the code
_MAX_NAME = 200
_CHECKED = "pg_checked_"
_HALF_NAMES = {"__half", "__half2float", "__float2half", "__float2half_rn"}
# Programs pass cuFFT's complex data to CUDA's vector types, and back.
_SAME_LAYOUT = [{np.dtype("c8"), vec.float2}, {np.dtype("c16"), vec.double2}]
_BUILT_INS = {
    "n": "size_t n = pg::size_of(pg_call)",
    "tid": "unsigned tid = threadIdx.x",
    "total_threads": "unsigned total_threads = gridDim.x * blockDim.x",
    "cta_start": "unsigned cta_start = blockIdx.x * blockDim.x",
}
_RANGE_BUILT_INS = {name: f"long {name} = pg_call.{name}" for name in ("start", "stop", "step")}

# Programs often build the same kernel again inside a function that they call many times.
_load_remembered = lru_cache(maxsize=256)(_core.load_snippet)


def _section(label: str, text: str) -> str:
    """The user's text, under a file name that tells the compiler's log where it came from."""
    return f'\n#line 1 "<{label}>"\n{text}\n\n#line 1 "<generated>"\n'


def _literal(value: complex) -> str:
    if isinstance(value, complex):
        return f"out_type({_literal(value.real)}, {_literal(value.imag)})"
    if isinstance(value, float):
        finite = math.isfinite(value)
        return repr(value) if finite else str(value).upper().replace("INF", "INFINITY")
    return f"out_type({value:d}{'u' * (value >= 0)}ll)" if abs(value) >> 31 else f"{value:d}"


def _neutral_text(neutral: Any, dtype: np.dtype[Any]) -> str:
    """C text as it is, or a number as C text."""
    if isinstance(neutral, np.generic | np.ndarray):
        neutral = neutral.item()
    if not isinstance(neutral, int | float | complex):
        return plain_text(neutral, "neutral")
    try:
        return _literal(neutral if dtype.kind == "V" else np.array(neutral, dtype).item())
    except OverflowError:
        raise OverflowError(f"the neutral value {neutral} is out of range for {dtype}") from None


class _Snippet(_core.SnippetKernel):
    """What the two kinds of kernel share."""

    _header = "pg/snippets/snippet.cuh"
    _index_type = "size_t"

    def _describe(
        self,
        arguments: Arguments,
        name: str,
        options: Options,
        body: str,
        texts: dict[str, str],
        result: Argument | None = None,
    ) -> None:
        """`texts` are the user's pieces of code by label, and `body` labels the one for each i."""
        from pygpu._kernels import headers
        from pygpu._kernels.options import flags_for

        self.name, self.arguments = name, parse_arguments(arguments)
        self._given_options = flags = flags_for(options)
        self._options = (
            "-default-device",
            "-w",
            *(f for f in flags if not f.startswith(AS_DIRECTIVES)),
        )
        self._macros = directives_for(flags)
        self._symbol = "pygpu_" + re.sub(r"[^0-9A-Za-z]", "_", plain_text(name, "name")[:_MAX_NAME])
        self._texts = {label: plain_text(text, label) for label, text in texts.items()}
        self._texts["preamble"] = headers.without_built_ins(self._texts["preamble"])
        self._body, self._result = body, result
        self._arrays = [each for each in self.arguments if isinstance(each, VectorArg)]
        if any(each.name == "i" for each in self.arguments):
            raise ValueError("a parameter cannot be called 'i', which is the loop's index")

        around = [self._tokens(label) for label in texts if label not in (body, "preamble")]
        preamble = "\n".join([self._macros, self._code("preamble")])
        self._analysis = analysis = Analysis(self.arguments, self._code(body), around, preamble)
        sizes = [each.dtype.itemsize for each in self._arrays if analysis.by_lane(each.name)]
        self._lanes = _WORD_BYTES // max(sizes, default=_WORD_BYTES)
        # Code around an elementwise loop runs once in each thread, so it can tell the geometry.
        self._sees_loop = result is None and (any(around) or analysis.knows_threads)
        if analysis.length * self._lanes > _MAX_LANE_TOKENS or self._sees_loop:
            self._lanes = 1
        parameters = tuple(map(self._parameter, self.arguments))
        _core.SnippetKernel.__init__(
            self, name, parameters, self._lanes, analysis.stores_last, result and result.dtype
        )

    def _code(self, label: str) -> str:
        """A piece of the user's code, as CUDA C++."""
        return self._texts[label]

    def _tokens(self, label: str) -> list[Token]:
        tokens = tokenize(self._code(label))
        if label == "reduce_expr":  # where a and b are the operands, whatever else has those names
            return [Token("0") if token in ("a", "b") else token for token in tokens]
        return tokens

    def _parameter(self, argument: Argument) -> tuple[Any, ...]:
        """The fields of a pg_snippet_parameter."""
        facts = argument.name, argument.declarator(), argument.dtype
        if not isinstance(argument, VectorArg):
            return *facts, *[False] * 7
        usage = self._analysis.usage[argument.name]
        may_write = bool(usage.writes or usage.escapes)
        is_output = bool(usage.writes or (usage.escapes and not argument.const))
        by_lane = self._analysis.by_lane(argument.name)
        access = may_write, is_output, usage.escapes, usage.unconditional, usage.only_element
        return *facts, True, *access, by_lane

    def _piece(self, label: str, lanes: bool = False, checked: bool = False) -> str:
        edits = self._analysis.element_edits() if lanes else []
        if checked:
            edits = self._analysis.subscript_edits(self._tokens(label), _CHECKED)
        return _section(label, edited(self._code(label), edits))

    def _scope(self, ranged: bool, checked: bool) -> str:
        """Declares what a snippet sees besides its parameters, which hide any of these names."""
        built_ins = {**_BUILT_INS, **(_RANGE_BUILT_INS if ranged else {})}
        names = [each.name for each in self.arguments]
        lines = [text for name, text in built_ins.items() if name not in names]
        lines += [
            f"pg::Checked<{each.ctype}> {_CHECKED}{each.name}"
            f"{{{each.name}, pg::bounds_of(pg_call) + {k}}}"
            for k, each in enumerate(self.arguments)
            if checked and isinstance(each, VectorArg)
        ]
        return "".join(f"{line};\n" for line in lines)

    def _index(self, ranged: bool) -> str:
        return "long" if ranged else self._index_type

    def _operands(self, lanes: bool) -> tuple[str, str]:
        """The parameters of the function that holds the body, and what the loop passes to it."""
        parameters, operands = [], []
        for each in self.arguments:
            if lanes and isinstance(each, VectorArg) and self._analysis.by_lane(each.name):
                stored = int(self._analysis.usage[each.name].writes > 0)
                parameters.append(f"{each.ctype} &{each.name}")
                operands.append(f"pg::Lanes<{each.ctype}, {self._lanes}, {stored}>{{{each.name}}}")
            else:
                parameters.append(each.declarator())
                operands.append(f"pg::uniform({each.name})")
        return ", ".join(parameters), ", ".join(operands)

    def _definitions(self, kernel: str, lanes: bool, ranged: bool, checked: bool) -> str:
        raise NotImplementedError

    def _source(self, lanes: bool, ranged: bool, checked: bool) -> str:
        from pygpu._kernels import headers

        typed = [(each.ctype, each.dtype) for each in (*self.arguments, self._result) if each]
        types, preamble = dict(typed), self._texts["preamble"]
        own_stdint = headers.defines_stdint(preamble)
        parts = ["#define PG_OWN_STDINT\n" * own_stdint, f'#include "{self._header}"\n']
        wants_half = "half" in types or _HALF_NAMES & {*types, *self._analysis.words}
        if wants_half and "cuda_fp16" not in preamble:
            parts.append('#include "pg/snippets/half.cuh"\n')
        # Only the user's text and options, or the host for char, can give a name another type.
        is_in_doubt = bool(preamble or self._given_options) or "char" in types
        parts.append(type_checks.HEADER * is_in_doubt)
        folders = [option[2:] for option in self._options if option.startswith("-I")]
        declared = headers.with_own_headers(self._macros + preamble, folders)
        parts.append(headers.implied_includes("\n".join(self._texts.values()), declared))
        parts += [_section("options", self._macros), self._piece("preamble")]
        parts.append(type_checks.assertions(typed, declared) if is_in_doubt else "")
        declarations = ", ".join(each.declarator() for each in self.arguments)
        kernel = f"PG_SNIPPET_KERNEL {self._symbol}(const pg::Call pg_call, {declarations})"
        return "".join([*parts, self._definitions(kernel, lanes, ranged, checked)])

    def _load(self, device: _core.Device, lanes: bool, ranged: bool, checked: bool) -> object:
        """Called by the extension the first time that it needs a variant on a device."""
        from pygpu._kernels import headers

        options = self._options
        if "include" in (preamble := self._macros + self._texts["preamble"]):
            folders = [option[2:] for option in options if option.startswith("-I")]
            options += tuple(headers.header_options(preamble, folders))
        # A header may have changed since the same text was last loaded.
        load = _core.load_snippet if self._analysis.includes_files else _load_remembered
        if "printf" in self._analysis.words:
            print_by_exit(device)
        try:
            return load(device, self._source(lanes, ranged, checked), self._symbol, options)
        except CompileError as error:
            if mismatch := type_checks.mismatch_in(str(error)):
                raise type_checks.TypeMismatch(f"{self.name}: {mismatch}") from None
            log = self._quote_faulty_lines(str(error))
            raise CompileError("\n".join([log, *headers.advice_on(log)])) from None

    def _quote_faulty_lines(self, log: str) -> str:
        places = re.findall(r"(?m)^<(\w+)>[(:](\d+)\b.*\berror\b", log)
        quotes = []
        for label, number in dict.fromkeys(places):
            lines = self._texts.get(label, "").split("\n")
            if label in self._texts and int(number) > 0:
                line = min(int(number), len(lines))
                quotes.append(f"{self.name}: line {line} of {label}: {lines[line - 1].strip()}")
        return "\n".join([*quotes, log])

    def __reduce__(self) -> tuple[Any, ...]:
        recipe = (
            self.arguments,
            self.name,
            self._given_options,
            self._body,
            self._texts,
            self._result,
        )
        public = {name: value for name, value in vars(self).items() if name[0] != "_"}
        return type(self).__new__, (type(self),), (public, recipe)

    def __setstate__(self, state: tuple[dict[str, Any], tuple[Any, ...]]) -> None:
        self.__dict__.update(state[0])
        self._describe(*state[1])

    def __repr__(self) -> str:
        declarations = ", ".join(each.declarator() for each in self.arguments)
        return f"<{type(self).__name__} {self.name}({declarations})>"


class ElementwiseKernel(_Snippet):
    """A kernel that runs the C statements in `operation` for each index `i` of its first array.

    `arguments` is a C parameter list, such as "float a, float *x". Call the kernel as
    `kernel(*arguments, range=None, slice=None, stream=None)`. It compiles at the first call.
    """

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

    def _definitions(self, kernel: str, lanes: bool, ranged: bool, checked: bool) -> str:
        scope, operation = self._scope(ranged, checked), self._piece("operation", lanes, checked)
        # As in PyCUDA, loop_prep may shorten the loop by lowering n.
        hides_n = any(each.name == "n" for each in self.arguments)
        end = "n" if self._sees_loop and not hides_n else "pg::size_of(pg_call)"
        loop = "PG_FOR_RANGE" if ranged else f"PG_FOR_ALL({self._index_type}, {end})"
        if self._sees_loop:
            before, after = (
                self._piece(label, False, checked) for label in ("loop_prep", "after_loop")
            )
            return f"{kernel} {{\n{scope}{{{before};\n{loop} {{{{{operation};}}}}{after};}}\n}}\n"
        # In a function of its own, a `return` or a changed parameter affects one i, and not
        # whichever others the same thread happens to get.
        parameters, operands = self._operands(lanes)
        names = ", ".join(each.name for each in self.arguments)
        run = (
            f"pg::map_lanes<{self._lanes}, pg_body>(pg_call, {operands})"
            if lanes
            else f"{loop} pg_body(pg_call, i, {names})"
        )
        return (
            f"PG_DEVICE void pg_body(const pg::Call &pg_call, {self._index(ranged)} i, "
            f"{parameters}) {{\n{scope}do {{{operation};}} while (false);\n}}\n"
            f"{kernel} {{ {run}; }}\n"
        )

    get_texref = no_textures


class ReductionKernel(_Snippet):
    """A kernel that evaluates `map_expr` for each index `i` of its first array, and merges the
    values two at a time with `reduce_expr`, an associative and commutative expression in `a` and
    `b` whose identity is `neutral`.

    Call the kernel as `kernel(*arguments, stream=None, allocator=None, out=None, range=None,
    slice=None)`. It returns a 0-d array, and gives the same bits for the same input.
    """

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
        ctype = struct_name_in(plain_text(preamble, "preamble"), dtype_out)
        result = Argument(dtype_out, "result", ctype=ctype)
        self.dtype_out = result.dtype
        parsed = parse_arguments([f"{ctype} *in"] if arguments is None else arguments)
        if map_expr is None:
            arrays = [each.name for each in parsed if isinstance(each, VectorArg)]
            map_expr = f"{arrays[0] if len(arrays) == 1 else 'in'}[i]"
        texts = {"map_expr": map_expr, "reduce_expr": reduce_expr, "preamble": preamble}
        texts["neutral"] = _neutral_text(neutral, result.dtype)
        self._describe(parsed, name, options, "map_expr", texts, result)
        self._compile()

    def _definitions(self, kernel: str, lanes: bool, ranged: bool, checked: bool) -> str:
        scope, (parameters, operands) = self._scope(ranged, checked), self._operands(lanes)
        return (
            f"typedef {self._result and self._result.ctype} out_type;\n"
            f"PG_DEVICE out_type pg_map(const pg::Call &pg_call, {self._index(ranged)} i, "
            f"{parameters}) {{\n{scope}return{self._piece('map_expr', lanes, checked)};\n}}\n"
            f"{kernel} {{\n{scope}"
            f"out_type pg_neutral ={self._piece('neutral', False, checked)};\n"
            "auto pg_merge = [&](out_type a, out_type b) -> out_type {\n"
            f"return{self._piece('reduce_expr', False, checked)};}};\n"
            f"pg::reduce_lanes<{1 if ranged else self._lanes}, {int(ranged)}, pg_map>"
            f"(pg_call, pg_neutral, pg_merge, {operands});\n}}\n"
        )


def convert_argument(value: Any, declaration: str, dtype: np.dtype[Any], is_array: bool) -> Any:
    """The rare arguments: an array of another library or dtype, a struct, or a scalar that is in
    an array."""
    if is_array:
        array = value if isinstance(value, _core.GPUArray) else import_array(value)
        if array is not None:
            return array.view(dtype) if {array.dtype, dtype} in _SAME_LAYOUT else array
        hint = "; upload it with to_gpu()" if isinstance(value, np.ndarray | list | tuple) else ""
        raise TypeError(f"'{declaration}' takes a GPUArray, not {type(value).__name__}{hint}")
    if isinstance(value, _core.GPUArray | np.ndarray):
        if value.size != 1:
            raise TypeError(
                f"'{declaration}' takes one value, not an array of shape {value.shape}; "
                "to pass an array, declare a pointer"
            )
        value = np.asarray(value).reshape(())[()]
    if dtype.kind != "V":
        return value
    if isinstance(value, tuple) or (
        isinstance(value, np.void) and value.dtype.newbyteorder("=") == dtype
    ):
        return np.array(value, dtype).tobytes()
    raise TypeError(f"'{declaration}' takes a tuple or a value of dtype {dtype}, not {value!r}")
