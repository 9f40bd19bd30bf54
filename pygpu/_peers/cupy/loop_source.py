"""The source of CuPy's ElementwiseKernel or ReductionKernel, once its parameters have dtypes.

src/engine/loops/loops.h defines the terms and picks a variant for each call. The loops themselves
are in kernels/pg/snippets/loops.cuh.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pygpu import _core
from pygpu._kernels.c_types import Argument, ScalarArg, VectorArg
from pygpu._kernels.headers import INCLUDE, is_toolkit_header
from pygpu._kernels.snippet_analysis import Analysis, positions_of
from pygpu._kernels.snippet_source import MAX_LANE_TOKENS, UserCode, section
from pygpu._kernels.tokens import Edit, Token, edited, tokenize
from pygpu._peers.cupy.kernel_parameters import DType

_RAW, _RAW_CONTIGUOUS, _RAW_NARROW = 4, 1, 2  # as in kernels/pg/abi/loops.h
_LAYOUT_MEMBERS = ("shape", "strides", "size", "ndim")
_LOOPS = {"for", "while", "goto"}
_MOST_REDUCED_LANES = 4  # each lane of a column has a total, and each has a copy of the code
_BATCH = 4
_ASSUMED_HEADERS = ("cupy/complex.cuh", "cupy/carray.cuh", "cupy/atomics.cuh")
_DEFINES_AN_ATOMIC = r"[\w>]\s+atomic(Add|Min|Max)\s*\([^;{]*\)\s*\{"


class CupyCode(UserCode):
    """The user's texts, which have CuPy's headers without including them."""

    def __init__(self, name: str, options: Iterable[str], texts: dict[str, str]) -> None:
        super().__init__(name, options, texts)
        self.texts["preamble"] = INCLUDE.sub(
            lambda line: "" if line[1] in _ASSUMED_HEADERS else line[0], self.texts["preamble"]
        )
        everything = "\n".join([self.declared(), *self.texts.values()])
        # A program's own atomics for floats or complex numbers would clash with the header's.
        wants_atomics = "atomic" in everything and not re.search(_DEFINES_AN_ATOMIC, everything)
        headers = [*_ASSUMED_HEADERS] if wants_atomics else [*_ASSUMED_HEADERS[:-1]]
        if any(map(is_toolkit_header, INCLUDE.findall(everything))):
            headers.append("cuda_fp16.h")  # which many of them include, and float16 must follow
        self.assumed_includes = "".join(map("#include <{}>\n".format, headers))


class Operand(NamedTuple):
    """A parameter with its type. An array is either walked by the loop or raw."""

    name: str
    dtype: DType
    ctype: str
    is_walked: bool
    is_raw: bool
    is_output: bool
    is_const: bool

    @property
    def const(self) -> str:
        return "const " * self.is_const

    @property
    def reference(self) -> str:
        """The declaration of a walked array's element."""
        return f"{self.const}{self.ctype} &{self.name}"


class Variant(NamedTuple):
    """A pg_loop_variant. `forms` has two numbers for each parameter."""

    is_wide: int
    is_checked: int
    lanes: int
    by_columns: int
    visited_rank: int
    result_rank: int
    shown_rank: int
    forms: bytes


class LoopSource:
    """What both kinds of kernel share. `body` labels the text that runs for each element."""

    lanes: int
    keeps_order: bool
    keeps_axes = knows_threads = False
    counters_in_use: int
    _copied: Sequence[Operand] = ()  # the arrays whose elements the snippet gets by value

    def __init__(
        self, code: UserCode, operands: Sequence[Operand], letters: dict[str, str], body: str
    ) -> None:
        self._code, self._operands, self._letters = code, operands, letters
        self._walked = [each for each in operands if each.is_walked]
        self._has_raw = any(each.is_raw for each in operands)
        self.texts_loaded: list[str] = []
        texts = {label: self._with_subscripts(text) for label, text in code.texts.items()}
        self._around = [tokenize(texts[each]) for each in texts if each not in (body, "preamble")]
        arguments: list[Argument] = [
            (VectorArg if each.is_walked or each.is_raw else ScalarArg)(
                each.dtype, each.name, ctype=each.ctype
            )
            for each in operands
        ]
        preamble = code.flags.directives + code.texts["preamble"]
        self._analysis = Analysis(arguments, texts[body], self._around, preamble)
        self._tokens = tokenize("\n".join(code.texts.values()))
        self._words = {*self._tokens}
        for directive in [token for token in self._tokens if token[0] == "#"]:
            self._words.update(tokenize(directive[1:].replace("#", " ")))

    def _with_subscripts(self, text: str) -> str:
        """The text as Analysis knows snippets: with `x[i]` for an element, and pointers to data."""
        tokens = tokenize(text)
        return edited(text, [edit for each in self._operands for edit in self._edits(each, tokens)])

    @staticmethod
    def _edits(operand: Operand, tokens: list[Token]) -> Iterator[Edit]:
        for at in positions_of(tokens, operand.name):
            name, following = tokens[at], tokens[at + 1 : at + 3]
            if operand.is_walked:
                yield name.start, name.stop, f"{name}[i]"
            elif following[:1] == ["."] and following[-1] in _LAYOUT_MEMBERS:
                yield name.start, name.stop, "pg_layout"
            elif operand.is_output and re.fullmatch(r"atomic\w+\(&", "".join(tokens[at - 3 : at])):
                # It counts as written anyway, and an atomic function keeps no address.
                yield tokens[at - 1].start, tokens[at - 1].stop, " "

    def _mentions(self, *names: str) -> bool:
        return self._analysis.includes_files or not self._words.isdisjoint(names)

    def _fitting_lanes(self, arrays: Sequence[Operand]) -> int:
        """Neighbouring threads should index a raw array at neighbouring places, and a snippet with
        loops has more to gain from threads than from wide loads."""
        lanes = _core.WORD_BYTES // max((each.dtype.itemsize for each in arrays), default=16)
        is_long = self._analysis.length * lanes > MAX_LANE_TOKENS or self._mentions(*_LOOPS)
        return 1 if self._has_raw or is_long else lanes

    def facts(self) -> tuple[Any, ...]:
        """The fields of a pg_loop_snippet."""
        parameters, analysis = tuple(map(self._facts_of, self._operands)), self._analysis
        keeps = self.keeps_order, self.keeps_axes, self.knows_threads
        plainness = analysis.stores_last, analysis.is_plain
        return parameters, self.lanes, *plainness, *keeps, self.counters_in_use

    def _facts_of(self, operand: Operand) -> tuple[Any, ...]:
        usage = self._analysis.usage.get(operand.name)
        escapes = bool(usage and (usage.escapes or self._mentions(f"_raw_{operand.name}")))
        escapes &= operand not in self._copied
        may_write = not operand.is_const or (operand.is_raw and escapes)  # by casting const away
        only_at_i = bool(usage and usage.only_element and not escapes)
        access = operand.is_raw, operand.is_output, may_write, escapes, only_at_i
        return operand.name, operand.dtype, *access

    def _piece(self, label: str) -> str:
        return section(label, self._code.texts[label])

    def _head(self, loop: str, variant: Variant, bounds: str = "") -> str:
        parameters = [f"const {loop} pg_loop"]
        rank = variant.visited_rank + variant.result_rank
        forms = zip(self._operands, variant.forms[::2], variant.forms[1::2], strict=True)
        for each, access, raw_rank in forms:
            if each.is_walked:
                walked = f"pg::Walked<{each.ctype}, {rank}, {access}, {int(not each.is_const)}>"
                parameters.append(f"const {walked} pg_at_{each.name}")
            elif access & _RAW:
                layout = f"{access & _RAW_CONTIGUOUS}, {int(bool(access & _RAW_NARROW))}"
                array = f"CArray<{each.ctype}, {raw_rank}, {layout}>"
                parameters.append(f"{each.const}{array} {each.name}")
            else:
                parameters.append(f"{each.const}{each.ctype} {each.name}")
        return f'extern "C" __global__ void {bounds}{self._code.symbol}({", ".join(parameters)})'

    @staticmethod
    def _elements(arrays: Sequence[Operand]) -> str:
        return "".join(
            f"{each.reference} = pg::element_at(pg_at_{each.name}, pg_place);\n" for each in arrays
        )

    def _kernel(self, variant: Variant) -> str:
        raise NotImplementedError

    def load(self, device: _core.Device, fields: bytes) -> object:
        """Called by the extension the first time that it needs a variant on a device."""
        code, fixed = self._code, len(Variant._fields) - 1
        variant = Variant._make([*fields[:fixed], fields[fixed:]])
        parts = [
            "#define PG_CHECKS_INDICES\n" * variant.is_checked,
            code.includes("pg/snippets/cupy.cuh"),
            '#include "pg/snippets/cupy_extras.cuh"\n',
            "#include <cupy/math_constants.h>\n" * any("CUDART_" in each for each in self._words),
            section("options", code.flags.directives),
            *(f"typedef {ctype} {letter};\n" for letter, ctype in self._letters.items()),
            self._piece("preamble"),
            self._kernel(variant),
        ]
        loaded = code.load(device, text := "".join(parts), self._analysis)
        self.texts_loaded.append(text)
        return loaded


class MapSource(LoopSource):
    def __init__(
        self,
        code: UserCode,
        operands: Sequence[Operand],
        letters: dict[str, str],
        reduce_dims: bool,
    ) -> None:
        super().__init__(code, operands, letters, "operation")
        analysis, tokens = self._analysis, self._tokens
        self._shown = [each for each in self._walked if self._mentions(f"_raw_{each.name}")]
        sizes = sum(tokens[at : at + 3] == ["_ind", ".", "size"] for at in range(len(tokens)))
        in_macro = any(token[0] == "#" and re.search(r"\b_ind\b", token) for token in tokens)
        sees_axes = bool(self._shown) or in_macro or tokens.count(Token("_ind")) > sizes
        self.knows_threads = (
            analysis.knows_threads or any(self._around) or self._mentions("CUPY_FOR")
        )
        self.keeps_order = sees_axes or self.knows_threads or self._has_raw
        self.keeps_axes = sees_axes and not reduce_dims
        self.counters_in_use = int(self._mentions("i") and not self.keeps_order)
        in_registers = analysis.is_independent and not any(
            usage.escapes for usage in analysis.usage.values()
        )
        self.lanes = self._fitting_lanes(self._walked) if in_registers else 1

    def _kernel(self, variant: Variant) -> str:
        loop = f"pg::Axes<{variant.is_wide}, {variant.visited_rank}>"
        shown, operation = variant.shown_rank, self._piece("operation")
        lines = [
            f"{self._head(loop, variant)} {{",
            "const auto pg_place = pg::place_of(pg_loop);",
            f"auto _ind = pg::indexer_at<{shown}>(pg_loop, pg_place);",
            *(
                f"{each.const}auto _raw_{each.name} = pg::as_raw(pg_at_{each.name}, _ind);"
                for each in self._shown
            ),
        ]
        if variant.lanes > 1:
            references = "".join(f", {each.reference}" for each in self._walked)
            arrays = "".join(f", pg_at_{each.name}" for each in self._walked)
            lines += [
                f"pg::map_walked<{variant.lanes}>(pg_loop,",
                f"[&](pg::u64, ptrdiff_t i{references}) {{",
                f"do {{{operation};}} while (false);\n}}{arrays});",
            ]
        else:  # a loop of one turn, in which continue and break mean what they do in any loop
            lines += [
                f"{self._piece('loop_prep')};",
                "for (bool pg_due = pg::has_element(pg_loop); pg_due; pg_due = false) {",
                f"ptrdiff_t i = pg::position_of<{int(self.keeps_order)}>(pg_loop, pg_place);",
                f"{self._elements(self._walked)}{{{operation};}}\n}}{self._piece('after_loop')};",
            ]
        return "\n".join([*lines, "}\n"])


class ReductionSource(LoopSource):
    def __init__(
        self, code: UserCode, operands: Sequence[Operand], letters: dict[str, str]
    ) -> None:
        super().__init__(code, operands, letters, "map_expr")
        self._copied = [each for each in self._walked if not each.is_output]
        self.keeps_order = False
        self.counters_in_use = self._mentions("_J", "_j") | self._mentions("_i", "_j") << 1
        self.lanes = min(self._fitting_lanes(self._copied), _MOST_REDUCED_LANES)

    def _kernel(self, variant: Variant) -> str:
        wide, visited, kept = variant.is_wide, variant.visited_rank, variant.result_rank
        loop = f"pg::Reduction<{wide}, {visited}, {kept}>"
        values = "".join(f", const {each.ctype} {each.name}" for each in self._copied)
        arrays = "".join(f", pg_at_{each.name}" for each in self._copied)
        outputs = self._elements([each for each in self._walked if each.is_output])
        batch, last = 1 if self._mentions(*_LOOPS) else _BATCH, self._operands[-1]
        lines = [
            f"typedef {self._piece('reduce_type')} _type_reduce;",
            f"{self._head(loop, variant, '__launch_bounds__(PG_BLOCK_THREADS) ')} {{",
            "const auto _in_ind = pg::size_of_inputs(pg_loop);",
            "const auto _out_ind = pg::size_of_results(pg_loop);",
            f"pg::reduce_walked<{variant.lanes}, {variant.by_columns}, {batch}>(pg_loop,",
            f"_type_reduce({self._piece('identity')}),",
            f"[&](pg::Offset<{wide}> _J, ptrdiff_t _i{values}) -> _type_reduce {{",
            "const ptrdiff_t _j = _J * _out_ind.size_ + _i;",
            f"return static_cast<_type_reduce>(({self._piece('map_expr')}));\n}},",
            "[&](_type_reduce a, _type_reduce b) -> _type_reduce {",
            f"return ({self._piece('reduce_expr')});\n}},",
            "[&](_type_reduce pg_total, ptrdiff_t _i,",
            f"const pg::Place<{wide}, {visited + kept}> &pg_place) {{",
            f"{outputs}[&] {{ _type_reduce a = pg_total;{self._piece('post_map_expr')};}}();",
            f"pg::copy_for_host(pg_loop, {last.name});" * last.is_walked,
            f"}}{arrays});",
        ]
        return "\n".join([*lines, "}\n"])
