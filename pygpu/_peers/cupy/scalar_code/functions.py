"""Python's functions and statements as C.

A variable may change its type, and has a C variable for each. Where paths meet, after an `if` or at
the top of a loop, there is a junction, at which each variable takes the type that holds what all
the paths bring. A function is written again until no junction learns of a wider type.
"""

import ast
import inspect
from collections import defaultdict
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from pygpu._peers.cupy.scalar_code import values
from pygpu._peers.cupy.scalar_code.expressions import Expressions, as_number, is_tuple, lifted
from pygpu._peers.cupy.scalar_code.values import Type, Value, c_type, converted, truth

Types = dict[str, Type]
_Definition = ast.FunctionDef | ast.Lambda


def _definition_of(function: FunctionType) -> _Definition:
    code = function.__code__
    try:
        tree = ast.parse("".join(inspect.findsource(function)[0]))
    except (OSError, SyntaxError):
        tree = ast.Module([], [])
    # Several lambdas may share a line. The code of each lies within its own body.
    spans = [
        ((line, start), (last, stop))
        for line, last, start, stop in code.co_positions()
        if start or stop
    ]
    found = [
        node
        for node in ast.walk(tree)
        if isinstance(node, _Definition)
        and getattr(node, "name", "<lambda>") == code.co_name
        and [*getattr(node, "decorator_list", ()), node][0].lineno == code.co_firstlineno
        and (isinstance(node, ast.FunctionDef) or all(_holds(node, *span) for span in spans))
    ]
    if not found:
        raise ValueError(
            f"vectorize: the source of {code.co_name} cannot be found; define it in a file or a "
            "notebook's cell"
        )
    return found[-1]


def _holds(node: ast.Lambda, start: Any, stop: Any) -> bool:
    end = node.end_lineno, node.end_col_offset
    return bool((node.lineno, node.col_offset) <= start and stop <= end)


class _Results(tuple[Value, ...]):
    """The tuple that a `call` gives. The text of each of its items has the whole call."""

    call: str


def called_once(result: Any) -> tuple[str, Any]:
    """A statement, and the result in terms of it, so that a tuple's items share one call."""
    if not isinstance(result, _Results):
        return "", result
    items = tuple(Value(f"results.item_{k}", each.type) for k, each in enumerate(result))
    return f"const auto results = {result.call};\n", items


class Program:
    """The C for a function and for those that it calls."""

    def __init__(self) -> None:
        self.definitions: list[str] = []
        self.watched: list[tuple[Callable[[], Any], Any]] = []
        self._written: dict[Any, tuple[str, Any] | None] = {}

    def call(self, function: FunctionType, /, *arguments: Any, **keywords: Any) -> Any:
        """The function's result for these Values, as a Value or a tuple of them."""
        bound = inspect.signature(function, follow_wrapped=False).bind(*arguments, **keywords)
        bound.apply_defaults()
        given = {
            name: value if isinstance(value, Value) else lifted(value)
            for name, value in bound.arguments.items()
        }
        if others := [name for name, value in given.items() if not isinstance(value, Value)]:
            raise TypeError(f"vectorize: the parameter '{others[0]}' must be one number")
        key = function, *(repr(value.type) for value in given.values())
        if key not in self._written:
            self._written[key] = None
            writer = _Function(function, self, f"function_{len(self._written)}")
            self.definitions.append(writer.write({name: v.type for name, v in given.items()}))
            self._written[key] = writer.name, writer.result
        if (written := self._written[key]) is None:
            raise Expressions.refuse("a recursive call")
        call = f"{written[0]}({', '.join(value.text for value in given.values())})"
        if not is_tuple(result := written[1]):
            return Value(f"{call}.item_0", result)
        results = _Results(Value(f"{call}.item_{k}", kind) for k, kind in enumerate(result))
        results.call = call
        return results


class _Function(Expressions):
    def __init__(self, function: FunctionType, program: Program, name: str) -> None:
        super().__init__(function, program.watched)
        self.name, self._program = name, program
        self.result: Any = None  # a type, or a tuple of them
        self._junctions: defaultdict[Any, Types] = defaultdict(dict)
        self._loops: list[ast.stmt] = []

    def write(self, parameters: Types) -> str:
        node = _definition_of(self.function)
        if isinstance(node, ast.Lambda):
            body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
        else:
            body = node.body
        self._has_widened = True
        while self._has_widened:
            self._has_widened = False
            self._reached: set[Any] = set()
            self._declared: dict[str, str] = {}
            self._types: Types | None = {}  # of the variables here; None where nothing leads
            given = {name: Value(f"given_{k}", t) for k, (name, t) in enumerate(parameters.items())}
            text = self._assign(given) + self._block(body)
        if self._types is not None or self.result is None:
            with self.blaming(body[-1]):
                raise TypeError("the function can end here without returning a number")
        kinds = self.result if is_tuple(self.result) else (self.result,)
        items = "".join(f"{c_type(kind)} item_{k}; " for k, kind in enumerate(kinds))
        head = ", ".join(f"{c_type(value.type)} {value.text}" for value in given.values())
        variables = "".join(f"{ctype} {name} = {{}};\n" for name, ctype in self._declared.items())
        return (
            f"struct {self.name}_result {{ {items}}};\n"
            f"PG_DEVICE {self.name}_result {self.name}({head}) {{\n{variables}{text}}}\n"
        )

    def _variable(self, name: str, kind: Type) -> Value:
        text = f"{values.short_name(kind)}_{name.encode('punycode').decode().replace('-', '_')}"
        self._declared[text] = c_type(kind)
        return Value(text, kind)

    def local(self, name: str) -> Value:
        if not self._types or name not in self._types:
            raise UnboundLocalError(f"the variable '{name}' has no value yet")
        return self._variable(name, self._types[name])

    def call_function(self, function: FunctionType, /, *arguments: Any, **keywords: Any) -> Any:
        return self._program.call(function, *arguments, **keywords)

    def _assign(self, assigned: dict[str, Value]) -> str:
        """All are evaluated before any is stored, as in `a, b = b, a`."""
        first, second = [], []
        for k, (name, value) in enumerate(assigned.items()):
            first.append(f"const {c_type(value.type)} new_{k} = {value.text}; ")
            second.append(f"{self._variable(name, value.type).text} = new_{k}; ")
        self._types = (self._types or {}) | {name: v.type for name, v in assigned.items()}
        return f"{{ {''.join(first + second)}}}\n" if assigned else ""

    def _widened(self, junction: Any, arriving: dict[str, Value]) -> dict[str, Value]:
        """The values in the types that they have at the junction, which learns from them."""
        known = self._junctions[junction]
        for name, value in arriving.items():
            kind = values.promoted(known.get(name, value.type), value.type)
            self._has_widened |= name not in known or not values.same_type(known[name], kind)
            known[name] = kind
        return {name: converted(value, known[name]) for name, value in arriving.items()}

    def _go_to(self, junction: Any) -> str:
        """Ends a path with the conversions that the junction needs."""
        if self._types is None:
            return ""
        here = {name: self.local(name) for name in self._types}
        there = self._widened(junction, here)
        text = self._assign({name: v for name, v in there.items() if v.text != here[name].text})
        self._reached.add(junction)
        self._types = None
        return text

    def _start_from(self, junction: Any) -> None:
        self._types = dict(self._junctions[junction]) if junction in self._reached else None

    def _block(self, statements: list[ast.stmt]) -> str:
        lines = []
        for node in statements:
            with self.blaming(node):
                method = getattr(self, f"_{type(node).__name__}", None)
                if not method:
                    raise self.refuse(f"Python's {type(node).__name__} statement")
                lines.append("" if self._types is None else method(node))
        return "".join(lines)

    def _Pass(self, node: ast.Pass) -> str:
        return ""

    def _Expr(self, node: ast.Expr) -> str:
        self.evaluate(node.value)  # nothing that can be translated has an effect
        return ""

    def _targets(self, target: ast.expr, result: Any) -> dict[str, Value]:
        if isinstance(target, ast.Name):
            return {target.id: as_number(result)}
        if not isinstance(target, ast.Tuple | ast.List):
            raise self.refuse(f"assigning to Python's {type(target).__name__}")
        if not is_tuple(result) or len(result) != len(target.elts):
            raise ValueError(f"it needs a tuple of {len(target.elts)} numbers")
        pairs = zip(target.elts, result, strict=True)
        return {name: v for pair in pairs for name, v in self._targets(*pair).items()}

    def _Assign(self, node: ast.Assign) -> str:
        call, result = called_once(self.evaluate(node.value))
        found = [self._targets(target, result) for target in node.targets]
        stores = self._assign({name: value for each in found for name, value in each.items()})
        return f"{{ {call}{stores}}}\n" if call else stores

    def _AnnAssign(self, node: ast.AnnAssign) -> str:
        return (
            self._assign(self._targets(node.target, self.number(node.value))) if node.value else ""
        )

    def _AugAssign(self, node: ast.AugAssign) -> str:
        result = self.operate(node.op, self.number(node.target), self.number(node.value))
        return self._assign(self._targets(node.target, result))

    def _Return(self, node: ast.Return) -> str:
        call, result = called_once(self.evaluate(node.value) if node.value else None)
        items = {
            str(k): as_number(v) for k, v in enumerate(result if is_tuple(result) else [result])
        }
        widened = self._widened("return", items).values()
        kinds = tuple(value.type for value in widened) if is_tuple(result) else None
        earlier = len(self.result) if is_tuple(self.result) else None
        if self.result is not None and earlier != (kinds and len(kinds)):
            raise TypeError("each return must give the same number of values")
        self.result = next(iter(widened)).type if kinds is None else kinds
        self._types = None
        return f"{{ {call}return {{{', '.join(value.text for value in widened)}}}; }}\n"

    def _If(self, node: ast.If) -> str:
        test = self.number(node.test)
        if test.constant is not None:
            return self._block(node.body if test.constant else node.orelse)
        before, branches = self._types, []
        for statements in node.body, node.orelse:
            self._types = before
            branches.append(self._block(statements) + self._go_to(node))
        self._start_from(node)
        return f"if ({truth(test)}) {{\n{branches[0]}}} else {{\n{branches[1]}}}\n"

    def _loop(
        self,
        node: ast.For | ast.While,
        header: str,
        test: Callable[[], Value],
        targets: dict[str, Value],
    ) -> str:
        if node.orelse:
            raise self.refuse("a loop's else")
        text = f"{self._go_to((node, 'top'))}for ({header}) {{\n"
        self._start_from((node, "top"))
        if not (going_on := test()).constant:
            text += f"if (!{truth(going_on)}) {{\n{self._go_to((node, 'end'))}break;\n}}\n"
            self._start_from((node, "top"))
        self._loops.append(node)
        text += self._assign(targets) + self._block(node.body) + self._go_to((node, "top"))
        self._loops.pop()
        self._start_from((node, "end"))
        return text + "}\n"

    def _While(self, node: ast.While) -> str:
        return self._loop(node, ";;", lambda: self.number(node.test), {})

    def _For(self, node: ast.For) -> str:
        if not (isinstance(call := node.iter, ast.Call) and self.evaluate(call.func) is range):
            raise self.refuse("a loop over anything but range()")
        given = [self.number(each) for each in call.args]
        if not 1 <= len(given) <= 3 or any(np.dtype(v.type).kind not in "biu" for v in given):
            raise TypeError("range() takes one to three integers")
        given = [values.constant(0)] * (len(given) == 1) + given + [values.constant(1)]
        if given[2].constant == 0:
            raise ValueError("the step of range() must not be zero")
        start, stop, step = (converted(value, int).text for value in given[:3])
        # The bounds are evaluated before the variables take their types for the loop, but those
        # conversions store to other C variables than the bounds read.
        header = f"pg::i64 at = {start}, stop = {stop}, step = {step};; at += step"
        test = Value("(step > 0 ? at < stop : step < 0 and at > stop)", values.BOOL)
        return self._loop(node, header, lambda: test, self._targets(node.target, Value("at", int)))

    def _Break(self, node: ast.Break) -> str:
        return f"{self._go_to((self._loops[-1], 'end'))}break;\n"

    def _Continue(self, node: ast.Continue) -> str:
        return f"{self._go_to((self._loops[-1], 'top'))}continue;\n"
