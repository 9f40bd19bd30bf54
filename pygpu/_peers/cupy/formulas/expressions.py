"""Evaluating an expression while reading it. Expressions have no side effects here."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from pygpu._peers.cupy.formulas import values
from pygpu._peers.cupy.formulas.functions import CONSTANTS
from pygpu._peers.cupy.formulas.graph import (
    BOOL,
    DType,
    Graph,
    Node,
    UntranslatableError,
    common_type,
    require,
)
from pygpu._peers.cupy.formulas.reading import Reader, literal
from pygpu._peers.cupy.formulas.values import Complex, Value, real_only

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, row in enumerate(_LEVELS) for symbol in row.split()}


class Variable(NamedTuple):
    dtype: DType
    value: Value | None
    is_const: bool = False
    is_set: bool = True  # on every path


Function = Callable[[list[Value]], Value]


class Expressions(Reader):
    def __init__(
        self,
        tokens: list[str],
        types: Mapping[str, DType],
        graph: Graph,
        functions: Mapping[str, Function],
    ) -> None:
        super().__init__(tokens, types)
        self.graph, self.functions = graph, functions
        self.variables: dict[str, Variable] = {}
        self.read_while_unset: set[str] = set()

    def read(self, name: str) -> Value:
        variable = self.variables[name]
        if variable.value is None:
            raise UntranslatableError
        if not variable.is_set:
            self.read_while_unset.add(name)
        return variable.value

    def truth(self, x: Value) -> Node:
        return self.graph.convert(real_only(x), BOOL)

    def expression(self) -> Value:
        x = self._binary(0)
        if not self.accept("?"):
            return x
        condition = self.truth(x)
        with self.graph.apart():
            x = self.expression()
            self.expect(":")
            y = self.expression()
            if x.dtype != y.dtype:
                both = real_only(x), real_only(y)
                x, y = self.graph.convert_all(both, common_type(*both))
        return values.choose(self.graph, condition, x, y)

    def _binary(self, lowest: int) -> Value:
        x = self._unary()
        while (level := _PRECEDENCE.get(self.peek(), -1)) >= lowest:
            symbol = self.take()
            if symbol in ("&&", "||"):
                with self.graph.apart():
                    y = self._binary(level + 1)
            else:
                y = self._binary(level + 1)
            x = values.binary(self.graph, symbol, x, y)
        return x

    def _unary(self) -> Value:
        if self.peek() in ("+", "-", "!", "~"):
            return values.unary(self.graph, self.take(), self._unary())
        start = self.position
        if self.accept("(") and (dtype := self.type_if_any()) is not None and self.accept(")"):
            return values.convert(self.graph, self._unary(), dtype)
        self.position = start
        x = self._primary()
        if isinstance(x, Complex) and self.accept("."):
            member = self.take()
            require(member in ("real", "imag") and self.accept("(", ")"))
            return values.call(self.graph, member, [x])
        return x

    def _primary(self) -> Value:
        if self.accept("("):
            x = self.expression()
            self.expect(")")
            return x
        if self.accept("static_cast", "<"):
            target = self.type()
            require(self.accept(">") and len(arguments := self._arguments()) == 1)
            return values.convert(self.graph, arguments[0], target)
        start = self.position
        if (dtype := self.type_if_any()) is not None:
            require(self.position == start + 1 or dtype.kind == "c")  # not `long int(x)`
            return self._construct(dtype, self._arguments())
        token = self.take()
        if token in self.variables:
            return self.read(token)
        if token in self.functions:
            return self.functions[token](self._arguments())
        if self.peek() == "(":
            return values.call(self.graph, token, self._arguments())
        return self.graph.constant(*(CONSTANTS.get(token) or literal(token)))

    def _construct(self, dtype: DType, arguments: list[Value]) -> Value:
        require(len(arguments) in ((1, 2) if dtype.kind == "c" else (1,)))
        x = arguments[0] if len(arguments) == 1 else Complex(*map(real_only, arguments))
        return values.convert(self.graph, x, dtype)

    def _arguments(self) -> list[Value]:
        self.expect("(")
        arguments = [self.expression()]
        while self.accept(","):
            arguments.append(self.expression())
        self.expect(")")
        return arguments
