"""A snippet's source: the user's code, the text that goes around it, and its compilation.

snippets.py defines the terms, and puts these parts together for each kind of kernel.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from pygpu import _core
from pygpu._base.devices import print_by_exit
from pygpu._base.errors import CompileError
from pygpu._kernels import headers, type_checks
from pygpu._kernels.c_types import Argument, VectorArg, parameter_list
from pygpu._kernels.options import FIXED_FLAGS, Flags
from pygpu._kernels.snippet_analysis import Analysis
from pygpu._kernels.tokens import Token, edited, plain_text, tokenize

MAX_LANE_TOKENS = 4096  # of the body times its lanes, since each lane gets a copy of the code
_MAX_NAME = 200  # of the user's name, in the kernel's symbol
_CHECKED = "pg_checked_"  # pg_checked_x is the array x with its bounds
_HALF_HEADER = '#include "pg/snippets/half.cuh"\n'
_HALF_NAMES = {"__half", "__half2float", "__float2half", "__float2half_rn"}
_BUILT_INS = {
    "n": "size_t n = pg::size_of(pg_call)",
    "tid": "unsigned tid = threadIdx.x",
    "total_threads": "unsigned total_threads = gridDim.x * blockDim.x",
    "cta_start": "unsigned cta_start = blockIdx.x * blockDim.x",
}
_RANGE_BUILT_INS = {name: f"long {name} = pg_call.{name}" for name in ("start", "stop", "step")}

# Programs often build the same kernel again inside a function that they call many times.
_load_remembered = lru_cache(maxsize=256)(_core.load_snippet)


def section(label: str, text: str) -> str:
    """The user's text, under a file name that tells the compiler's log where it came from."""
    return f'\n#line 1 "<{label}>"\n{text}\n\n#line 1 "<generated>"\n'


class UserCode:
    """The user's `texts` by label, with the name and options of their kernel."""

    assumed_includes = ""  # lines that the dialect lets its users leave out

    def __init__(
        self, name: str, options: str | Iterable[str] | None, texts: dict[str, str]
    ) -> None:
        self._name, self.flags = plain_text(name, "name"), Flags(options)
        self.symbol = "pygpu_" + re.sub(r"[^0-9A-Za-z]", "_", self._name[:_MAX_NAME])
        self.texts = {label: plain_text(text, label) for label, text in texts.items()}
        self.texts["preamble"] = headers.without_built_ins(self.texts["preamble"])

    def includes(self, header: str) -> str:
        """pygpu's headers, which come before any macro of the user's."""
        own_stdint = "#define PG_OWN_STDINT\n" * headers.defines_stdint(self.texts["preamble"])
        return f'{own_stdint}#include "{header}"\n{self._implied_includes()}'

    def _implied_includes(self) -> str:
        everything = "\n".join([self.assumed_includes, *self.texts.values()])
        return headers.implied_includes(everything, self.declared())

    def declared(self) -> str:
        """The options' macros and the preamble, after the user's headers that they include."""
        text = self.flags.directives + self.texts["preamble"]
        return headers.with_own_headers(text, self.flags.folders)

    def load(self, device: _core.Device, text: str, analysis: Analysis) -> object:
        """Compiles the whole text of a variant."""
        options = (*FIXED_FLAGS, *self.flags.for_compiler)
        preamble = self._implied_includes() + self.flags.directives + self.texts["preamble"]
        if "include" in preamble:
            options += tuple(headers.header_options(preamble, self.flags.folders))
        # A header may have changed since the same text was last loaded.
        load = _core.load_snippet if analysis.includes_files else _load_remembered
        if "printf" in analysis.words:
            print_by_exit(device)
        try:
            return load(device, text, self.symbol, options)
        except CompileError as error:
            if mismatch := type_checks.mismatch_in(str(error)):
                raise type_checks.TypeMismatch(f"{self._name}: {mismatch}") from None
            log = self._quote_faulty_lines(str(error))
            raise CompileError("\n".join([log, *headers.advice_on(log)])) from None

    def _quote_faulty_lines(self, log: str) -> str:
        places = re.findall(r"(?m)^<(\w+)>[(:](\d+)\b.*\berror\b", log)
        quotes = []
        for label, number in dict.fromkeys(places):
            if label in self.texts and int(number) > 0:
                lines = self.texts[label].split("\n")
                line = min(int(number), len(lines))
                quotes.append(f"{self._name}: line {line} of {label}: {lines[line - 1].strip()}")
        return "\n".join([*quotes, log])


class Source(UserCode):
    """The user's `texts` by label, and what follows from them.

    `body` labels the text that runs for each i. `result` describes what a reduction gives.
    `as_cuda` translates a text line for line.
    """

    def __init__(
        self,
        arguments: list[Argument],
        name: str,
        options: str | Iterable[str] | None,
        body: str,
        texts: dict[str, str],
        result: Argument | None,
        as_cuda: Callable[[str], str],
    ) -> None:
        if any(each.name == "i" for each in arguments):
            raise ValueError("a parameter cannot be called 'i', which is the loop's index")
        super().__init__(name, options, texts)
        self._arguments, self.body, self.result = arguments, body, result
        self.declarations = parameter_list(arguments)
        self.head = f"PG_SNIPPET_KERNEL {self.symbol}(const pg::Call pg_call, {self.declarations})"
        self._code = {label: as_cuda(text) for label, text in self.texts.items()}

        around = [self._tokens(label) for label in texts if label not in (body, "preamble")]
        preamble = "\n".join([self.flags.directives, self._code["preamble"]])
        self.analysis = analysis = Analysis(arguments, self._code[body], around, preamble)
        # Whether the code can tell which i share a thread, as what is around a loop can.
        self.sees_loop = result is None and (any(around) or analysis.knows_threads)
        sizes = [each.dtype.itemsize for each in arguments if analysis.by_lane(each.name)]
        self.lanes = _core.WORD_BYTES // max(sizes, default=_core.WORD_BYTES)
        if analysis.length * self.lanes > MAX_LANE_TOKENS or self.sees_loop:
            self.lanes = 1

    def _tokens(self, label: str) -> list[Token]:
        tokens = tokenize(self._code[label])
        if label == "reduce_expr":  # where a and b are the operands, whatever else has those names
            return [Token("0") if token in ("a", "b") else token for token in tokens]
        return tokens

    def parameters(self) -> tuple[tuple[Any, ...], ...]:
        """What the extension checks a call against."""
        return tuple(map(self._parameter, self._arguments))

    def _parameter(self, argument: Argument) -> tuple[Any, ...]:
        """The fields of a pg_snippet_parameter."""
        facts = argument.name, argument.declarator(), argument.dtype
        if not isinstance(argument, VectorArg):
            return *facts, *[False] * 7  # it is no array, and so nothing below holds
        usage = self.analysis.usage[argument.name]
        may_write = bool(usage.writes or usage.escapes)
        is_output = bool(usage.writes or (usage.escapes and not argument.const))
        by_lane = self.analysis.by_lane(argument.name)
        access = may_write, is_output, usage.escapes, usage.unconditional, usage.only_element
        return *facts, True, *access, by_lane

    def preface(self, header: str) -> str:
        """All that comes before the kernel: headers, macros, the preamble and checks of types."""
        typed = [(each.ctype, each.dtype) for each in (*self._arguments, self.result) if each]
        types, preamble = dict(typed), self.texts["preamble"]
        wants_half = "half" in types or _HALF_NAMES & {*types, *self.analysis.words}
        # Only the user's text and options, or the host for char, can give a name another type.
        checks_types = preamble or self.flags.all or "char" in types
        parts = [
            self.includes(header),
            _HALF_HEADER if wants_half and "cuda_fp16" not in preamble else "",
            type_checks.HEADER if checks_types else "",
            section("options", self.flags.directives),
            self.piece("preamble"),
            type_checks.assertions(typed, self.declared()) if checks_types else "",
        ]
        return "".join(parts)

    def piece(self, label: str, lanes: bool = False, checked: bool = False) -> str:
        """One of the user's texts, edited for a variant."""
        edits = self.analysis.element_edits() if lanes else []
        if checked:
            edits = self.analysis.subscript_edits(self._tokens(label), _CHECKED)
        return section(label, edited(self._code[label], edits))

    def scope(self, ranged: bool, checked: bool) -> str:
        """Declares what a snippet sees besides its parameters, which hide any of these names."""
        built_ins = {**_BUILT_INS, **(_RANGE_BUILT_INS if ranged else {})}
        names = [each.name for each in self._arguments]
        lines = [text for name, text in built_ins.items() if name not in names]
        lines += [
            f"pg::Checked<{each.ctype}> {_CHECKED}{each.name}"
            f"{{{each.name}, pg::bounds_of(pg_call) + {k}}}"
            for k, each in enumerate(self._arguments)
            if checked and isinstance(each, VectorArg)
        ]
        return "".join(f"{line};\n" for line in lines)

    def operands(self, lanes: bool) -> tuple[str, str]:
        """The parameters of the function that holds the body, and what the loop passes to it."""
        parameters, operands = [], []
        for each in self._arguments:
            if lanes and self.analysis.by_lane(each.name):
                stored = int(self.analysis.usage[each.name].writes > 0)
                parameters.append(f"{each.ctype} &{each.name}")
                operands.append(f"pg::Lanes<{each.ctype}, {self.lanes}, {stored}>{{{each.name}}}")
            else:
                parameters.append(each.declarator())
                operands.append(f"pg::uniform({each.name})")
        return ", ".join(parameters), ", ".join(operands)
