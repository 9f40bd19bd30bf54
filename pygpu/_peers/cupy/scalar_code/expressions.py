"""Python's expressions as C.

An expression gives a Value, a tuple of them, or any other object that is known as the code is
written, such as a module or a function.
"""

import ast
import builtins
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from itertools import pairwise
from types import FunctionType
from typing import Any

import numpy as np

from pygpu._peers.cupy.scalar_code import values
from pygpu._peers.cupy.scalar_code.calls import translation_of
from pygpu._peers.cupy.scalar_code.values import BOOL, Value, truth

_OPERATORS: dict[type, tuple[np.ufunc, Callable[..., Any]]] = {
    ast.Add: (np.add, operator.add),
    ast.Sub: (np.subtract, operator.sub),
    ast.Mult: (np.multiply, operator.mul),
    ast.Div: (np.divide, operator.truediv),
    ast.FloorDiv: (np.floor_divide, operator.floordiv),
    ast.Mod: (np.remainder, operator.mod),
    ast.Pow: (np.power, operator.pow),
    ast.LShift: (np.left_shift, operator.lshift),
    ast.RShift: (np.right_shift, operator.rshift),
    ast.BitAnd: (np.bitwise_and, operator.and_),
    ast.BitOr: (np.bitwise_or, operator.or_),
    ast.BitXor: (np.bitwise_xor, operator.xor),
    ast.UAdd: (np.positive, operator.pos),
    ast.USub: (np.negative, operator.neg),
    ast.Invert: (np.invert, operator.invert),
    ast.Not: (np.logical_not, operator.not_),
    ast.Eq: (np.equal, operator.eq),
    ast.NotEq: (np.not_equal, operator.ne),
    ast.Lt: (np.less, operator.lt),
    ast.LtE: (np.less_equal, operator.le),
    ast.Gt: (np.greater, operator.gt),
    ast.GtE: (np.greater_equal, operator.ge),
}
_FAULTS = (TypeError, ValueError, ArithmeticError, NameError, AttributeError, LookupError)


def is_tuple(result: Any) -> bool:
    return isinstance(result, tuple) and not isinstance(result, Value)


def lifted(known: Any) -> Any:
    """One of the program's objects as the result of an expression."""
    if isinstance(known, int | float | complex | np.number | np.bool_):
        return values.constant(known)
    return tuple(map(lifted, known)) if type(known) is tuple else known


def as_number(result: Any) -> Value:
    if not isinstance(result, Value):
        raise TypeError(f"a number is needed here, not {type(result).__name__}")
    return result


class Expressions:
    """The expressions of one function. `watched` gets a pair for each object that they read from
    outside: a function that reads it, and what that gave."""

    def __init__(self, function: FunctionType, watched: list[tuple[Callable[[], Any], Any]]):
        self.function, self._watched = function, watched

    def local(self, name: str) -> Value:
        raise NotImplementedError

    def call_function(self, function: FunctionType, /, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError

    @contextmanager
    def blaming(self, node: ast.stmt | ast.expr) -> Iterator[None]:
        """Adds the user's line to an error, if the node is the innermost one at fault."""
        try:
            yield
        except (*_FAULTS, NotImplementedError) as error:
            if str(error).startswith("vectorize: "):
                raise
            kind = next(each for each in type(error).__mro__ if each.__module__ == "builtins")
            code, text = self.function.__code__, ast.unparse(node).partition("\n")[0]
            place = f"line {node.lineno} of {code.co_filename}, in {code.co_name}"
            raise kind(f"vectorize: `{text}` at {place}: {error}") from None

    @staticmethod
    def refuse(construct: str) -> NotImplementedError:
        return NotImplementedError(
            f"{construct} cannot run on the device; use array operations or an ElementwiseKernel"
        )

    def evaluate(self, node: ast.expr) -> Any:
        with self.blaming(node):
            method = getattr(self, f"_{type(node).__name__}", None)
            if not method:
                raise self.refuse(f"Python's {type(node).__name__}")
            return method(node)

    def number(self, node: ast.expr) -> Value:
        with self.blaming(node):
            return as_number(self.evaluate(node))

    def operate(self, sign: ast.AST, *operands: Value) -> Value:
        if type(sign) not in _OPERATORS:
            raise self.refuse(f"the operator {type(sign).__name__}")
        ufunc, in_python = _OPERATORS[type(sign)]
        if all(each.constant is not None for each in operands):
            return values.constant(in_python(*(each.constant for each in operands)))
        return values.operated(ufunc, *operands)

    def _watch(self, read: Callable[[], Any]) -> Any:
        self._watched.append((read, known := read()))
        return lifted(known)

    def _Constant(self, node: ast.Constant) -> Any:
        return lifted(node.value)

    def _Name(self, node: ast.Name) -> Any:
        function, code, name = self.function, self.function.__code__, node.id
        if name in (*code.co_varnames, *code.co_cellvars):
            return self.local(name)
        if function.__closure__ and name in code.co_freevars:
            cell = function.__closure__[code.co_freevars.index(name)]
            return self._watch(partial(getattr, cell, "cell_contents"))
        if name in function.__globals__:
            return self._watch(partial(function.__globals__.get, name))
        if not hasattr(builtins, name):
            raise NameError(f"name '{name}' is not defined")
        return getattr(builtins, name)

    def _Attribute(self, node: ast.Attribute) -> Any:
        owner = self.evaluate(node.value)
        if not isinstance(owner, Value):
            known = getattr(owner, node.attr)
            return known if callable(known) else self._watch(partial(getattr, owner, node.attr))
        if node.attr not in ("real", "imag"):
            raise self.refuse(f"a number's attribute {node.attr}")
        return values.part(owner, node.attr)

    def _Tuple(self, node: ast.Tuple) -> tuple[Value, ...]:
        return tuple(map(self.number, node.elts))

    def _Subscript(self, node: ast.Subscript) -> Any:
        owner = self.evaluate(node.value)
        if not is_tuple(owner) or (index := self.number(node.slice).constant) is None:
            raise self.refuse("a subscript, unless it is a constant one of a tuple,")
        return owner[index]

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        return self.operate(node.op, self.number(node.operand))

    def _BinOp(self, node: ast.BinOp) -> Value:
        return self.operate(node.op, self.number(node.left), self.number(node.right))

    def _Compare(self, node: ast.Compare) -> Value:
        if unknown := [sign for sign in node.ops if type(sign) not in _OPERATORS]:
            raise self.refuse(f"the operator {type(unknown[0]).__name__}")
        pairs = pairwise(map(self.number, [node.left, *node.comparators]))
        tests = [self.operate(sign, *pair) for sign, pair in zip(node.ops, pairs, strict=True)]
        return reduce(partial(_either, ast.And()), tests)

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        return reduce(partial(_either, node.op), map(self.number, node.values))

    def _IfExp(self, node: ast.IfExp) -> Any:
        test = self.number(node.test)
        if test.constant is not None:
            return self.evaluate(node.body if test.constant else node.orelse)
        chosen, otherwise = self.evaluate(node.body), self.evaluate(node.orelse)
        if is_tuple(chosen) and is_tuple(otherwise):
            pairs = zip(chosen, otherwise, strict=True)
            return tuple(values.selected(truth(test), *pair) for pair in pairs)
        return values.selected(truth(test), as_number(chosen), as_number(otherwise))

    def _Call(self, node: ast.Call) -> Any:
        callee = self.evaluate(node.func)
        callee = getattr(callee, "pyfunc", callee)  # of a function that is itself vectorized
        translation = translation_of(callee) if callable(callee) else None
        if translation and not node.keywords:
            return translation(*map(self.number, node.args))
        is_users = isinstance(callee, FunctionType) and not callee.__module__.startswith(
            ("numpy", "pygpu")
        )
        if translation or not is_users or not all(each.arg for each in node.keywords):
            raise self.refuse(f"this call of {ast.unparse(node.func)}")
        keywords = {str(each.arg): self.number(each.value) for each in node.keywords}
        return self.call_function(callee, *map(self.number, node.args), **keywords)


def _either(sign: ast.boolop, first: Value, second: Value) -> Value:
    """`and` and `or` give one of their operands."""
    is_and = isinstance(sign, ast.And)
    if first.type == BOOL and second.type == BOOL:
        return Value(f"({first.text} {'and' if is_and else 'or'} {second.text})", BOOL)
    return values.selected(truth(first), *((second, first) if is_and else (first, second)))
