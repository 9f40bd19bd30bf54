"""Symbolic real numbers, and C++'s conversions and operators on them."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

DType = np.dtype[Any]
BOOL, INT, UNSIGNED, LONG, UNSIGNED_LONG, FLOAT, DOUBLE = map(
    np.dtype, ("?", "i4", "u4", "i8", "u8", "f4", "f8")
)

_ARITHMETIC = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}
_ON_INTEGERS = {
    "/": "c_quotient",
    "%": "fmod",
    "&": "bitwise_and",
    "|": "bitwise_or",
    "^": "bitwise_xor",
}
_SHIFTS = {"<<": "left_shift", ">>": "right_shift"}
_COMPARISONS = {"<": "less", "<=": "less_equal", "==": "equal", "!=": "not_equal"}
_MIRRORED = {">": "<", ">=": "<="}
# NumPy's functions of these names give the very same result, and so can work out constants.
_EXACT = {*_ARITHMETIC.values(), *_ON_INTEGERS.values(), *_SHIFTS.values(), *_COMPARISONS.values()}
_EXACT |= {"negative", "invert", "absolute", "fabs", "sqrt", "floor", "ceil", "trunc", "rint"}
_EXACT |= {"minimum", "maximum"}


class UntranslatableError(Exception):
    """The text is outside the subset, would not compile, or might get other bits."""


def require(condition: object) -> None:
    if not condition:
        raise UntranslatableError


@dataclass(eq=False)
class Node:
    """A parameter, whose `value` is its number; a constant; or a row of operations.def."""

    operation: str
    dtype: DType
    arguments: tuple["Node", ...]
    value: Any
    # The run of code without a branch that first computes it, or None if not all elements do.
    stretch: int | None

    @property
    def is_constant(self) -> bool:
        return self.operation == "constant"

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def changes_precision(self) -> bool:
        return self.operation == "copy" and self.is_float and self.arguments[0].is_float

    def equals(self, *numbers: float) -> bool:
        return self.is_constant and self.value in numbers

    @cached_property
    def may_be_constant(self) -> bool:
        """Whether the compiler might know its value, if only on some path."""
        known = [each.may_be_constant for each in self.arguments]
        if self.operation == "where":
            return any(known[1:])
        if self.dtype.kind in "iu" and len(known) == 2:  # it sees through k - k, and far more
            return True
        return self.dtype == BOOL or (self.operation != "parameter" and all(known))


def in_order(
    results: Iterable[Node], needs: Callable[[Node], Iterable[Node]] = lambda node: node.arguments
) -> list[Node]:
    """All that the results need, each after its arguments."""
    found: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in found:
            for argument in needs(node):
                visit(argument)
            found[node] = None

    for result in results:
        visit(result)
    return list(found)


def promoted(dtype: DType) -> DType:
    return INT if dtype.itemsize < INT.itemsize else dtype


def common_type(*nodes: Node) -> DType:
    """By the usual arithmetic conversions."""
    return max(
        (promoted(node.dtype) for node in nodes),
        key=lambda dtype: (dtype.kind == "f", dtype.itemsize, dtype.kind == "u"),
    )


def is_power_of_two(node: Node) -> bool:
    return node.is_constant and abs(math.frexp(node.value)[0]) == 0.5


def is_moderate(node: Node) -> bool:
    """Whether it is a constant, and far from both ends of a float's range."""
    return node.is_constant and 2.0**-60 < abs(node.value) < 2.0**60


class Graph:
    """Makes nodes. Like the compiler, it makes each only once, and works out constants."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[Any, ...], Node] = {}
        self._stretch = 0
        self.is_conditional = False
        self.stored: set[Node] = set()  # in an output, if only for a while

    def branch(self) -> None:
        """Notes that the compiled code may have a branch here."""
        self._stretch += 1

    @contextmanager
    def apart(self, *, is_conditional: bool = True) -> Iterator[None]:
        """For code that has a branch on either side."""
        before = self.is_conditional
        self.is_conditional |= is_conditional
        self.branch()
        yield
        self.branch()
        self.is_conditional = before

    def _node(self, operation: str, dtype: DType, arguments: tuple[Node, ...], value: Any) -> Node:
        stretch = None if self.is_conditional else self._stretch
        key = operation, dtype, arguments or np.asarray(value).tobytes()
        return self._nodes.setdefault(key, Node(operation, dtype, arguments, value, stretch))

    def parameter(self, number: int, dtype: DType) -> Node:
        return self._node("parameter", dtype, (), number)

    def constant(self, value: Any, dtype: DType) -> Node:
        return self._node("constant", dtype, (), np.asarray(value).astype(dtype)[()])

    def apply(self, operation: str, dtype: DType, *arguments: Node) -> Node:
        if operation not in _EXACT or not all(each.is_constant for each in arguments):
            return self._node(operation, dtype, arguments, None)
        values = [each.value for each in arguments]
        if operation == "c_quotient":
            return self.constant((values[0] - np.fmod(*values)) // values[1], dtype)
        return self.constant(getattr(np, operation)(*values), dtype)

    def convert(self, x: Node, dtype: DType) -> Node:
        if x.dtype == dtype:
            return x
        if x.is_float and dtype.kind in "iu":
            return self._truncate(x, dtype)
        if x.is_constant:
            return self.constant(x.value, dtype)
        if x.dtype == DOUBLE and dtype == FLOAT:
            if self._is_widened(x):
                return x.arguments[0]
            # The compiler does such a step in float, which rounds alike but can be contracted.
            if x.operation in _ARITHMETIC.values() and all(map(self._is_widened, x.arguments)):
                return self.apply(x.operation, FLOAT, *self.convert_all(x.arguments, FLOAT))
        return self.apply("copy", dtype, x)

    def convert_all(self, nodes: Iterable[Node], dtype: DType) -> list[Node]:
        return [self.convert(each, dtype) for each in nodes]

    @staticmethod
    def _is_widened(x: Node) -> bool:
        return bool(np.float32(x.value) == x.value) if x.is_constant else x.changes_precision

    def _truncate(self, x: Node, dtype: DType) -> Node:
        if x.is_constant:
            limits = np.iinfo(dtype)
            require(limits.min - 1 < float(x.value) < limits.max + 1)
            return self.constant(x.value, dtype)
        require(dtype == promoted(dtype))  # compilers differ on where a narrow type saturates
        return self.apply(f"c_{dtype.name}", dtype, x)

    def negate(self, x: Node) -> Node:
        return x.arguments[0] if x.operation == "negative" else self.apply("negative", x.dtype, x)

    def unary(self, symbol: str, x: Node) -> Node:
        x = self.convert(x, BOOL if symbol == "!" else promoted(x.dtype))
        if symbol in "+-":
            return self.negate(x) if symbol == "-" else x
        require(not x.is_float)
        return x.arguments[0] if x.operation == "invert" else self.apply("invert", x.dtype, x)

    def binary(self, symbol: str, x: Node, y: Node) -> Node:
        if symbol in _MIRRORED:
            return self.binary(_MIRRORED[symbol], y, x)
        if symbol in ("&&", "||"):
            return self.apply(_ON_INTEGERS[symbol[0]], BOOL, *self.convert_all((x, y), BOOL))
        if symbol in _SHIFTS:
            dtype = promoted(x.dtype)
            require(not x.is_float and not y.is_float)
            require(not y.is_constant or 0 <= int(y.value) < 8 * dtype.itemsize)
            return self.apply(_SHIFTS[symbol], dtype, *self.convert_all((x, y), dtype))
        dtype = common_type(x, y)
        x, y = self.convert_all((x, y), dtype)
        if symbol in _COMPARISONS:
            return self.apply(_COMPARISONS[symbol], BOOL, x, y)
        if x.is_float:
            require(symbol in _ARITHMETIC)
            return self._on_floats(symbol, x, y)
        if symbol in "/%":
            require(not y.equals(0))
            self.branch()
        return self.apply(_ON_INTEGERS.get(symbol) or _ARITHMETIC[symbol], dtype, x, y)

    def _on_floats(self, symbol: str, x: Node, y: Node) -> Node:
        """With the compiler's simplifications, which decide what is a product beside a sum."""
        if symbol in "+*" and x.is_constant:
            x, y = y, x
        if symbol == "/" and is_power_of_two(y):
            require(is_moderate(y))
            symbol, y = "*", self.constant(1 / y.value, y.dtype)
        if symbol == "*" and y.equals(1, -1):
            return x if y.equals(1) else self.negate(x)
        if symbol in "+-" and y.equals(0) and np.signbit(y.value) == (symbol == "+"):
            return x
        if symbol == "-" and x.equals(0) and np.signbit(x.value):
            return self.negate(y)
        result = self.apply(_ARITHMETIC[symbol], x.dtype, x, y)
        if symbol == "/" and not result.is_constant:
            self.branch()
        return result

    def choose(self, condition: Node, x: Node, y: Node) -> Node:
        """For a bool, and two values of one type."""
        if condition.operation == "invert":
            return self.choose(condition.arguments[0], y, x)
        if x is y or condition.is_constant:
            return x if x is y or condition.value else y
        if x.dtype == BOOL and x.is_constant and y.is_constant:
            return condition if x.value else self.unary("!", condition)
        return self.apply("where", x.dtype, condition, x, y)
