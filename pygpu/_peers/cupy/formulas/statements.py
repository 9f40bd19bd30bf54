"""Running a body, and the preamble's functions, on symbolic values. Both sides of an `if` run."""

from collections.abc import Mapping, Sequence

from pygpu._peers.cupy.formulas import values
from pygpu._peers.cupy.formulas.expressions import Expressions, Function, Variable
from pygpu._peers.cupy.formulas.functions import is_built_in
from pygpu._peers.cupy.formulas.graph import BOOL, DType, Graph, Node, require
from pygpu._peers.cupy.formulas.reading import MAX_TOKENS, Reader, is_name, preprocess
from pygpu._peers.cupy.formulas.values import Value, real_only

_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
_SPECIFIERS = ("__device__", "__host__", "__forceinline__", "inline", "static")
# A function's two hidden variables.
_RESULT, _HAS_RETURNED = "<result>", "<has returned>"


def results_of(
    inputs: Sequence[tuple[str, DType]],
    outputs: Sequence[tuple[str, DType]],
    placeholders: Mapping[str, DType],
    operation: str,
    preamble: str,
) -> tuple[Graph, list[Node]]:
    """What the body leaves in each output."""
    parameters = [*inputs, *outputs]
    for dtype in (*placeholders.values(), *(dtype for _, dtype in parameters)):
        require(dtype.isnative and dtype.char in "?bhilqBHILQfdFD")
    graph, macros = Graph(), dict[str, list[str]]()
    library = _Library(preprocess(preamble, macros), placeholders, graph)
    body = _Statements(
        [*preprocess(operation, macros), ";"], placeholders, graph, library.functions
    )
    require(macros.keys().isdisjoint(placeholders))
    for number, (name, dtype) in enumerate(parameters):
        require(is_name(name) and name not in macros and name not in placeholders)
        value, is_input = (
            values.unpacked(graph, graph.parameter(number, dtype)),
            number < len(inputs),
        )
        body.declare(name, Variable(dtype, value, is_const=is_input, is_set=is_input))
    body.outputs = frozenset(name for name, _ in outputs)
    while body.peek():
        body.statement()
    require(not library.uncalled)  # or their errors would go unseen

    # An output that the body reads has to be given. Any other may be fresh, with nothing to keep.
    given = body.outputs & body.read_while_unset
    results = [values.packed(graph, body.read(name)) for name, _ in outputs]
    require(body.read_while_unset == given)
    return graph, results


class _Statements(Expressions):
    outputs: frozenset[str] = frozenset()

    def declare(self, name: str, variable: Variable) -> None:
        require(name not in self.variables)  # hiding a name is left to the compiler
        self.variables[name] = variable

    def statement(self) -> None:
        if self.accept("{"):
            self._block()
        elif self.accept("if", "("):
            self._if()
        elif not self.accept(";"):
            if self.accept("return"):
                self._return()
            elif self.peek() in self.variables:
                self._assignment()
            else:
                self._declaration()
            self.expect(";")

    def _block(self) -> None:
        outer = list(self.variables)
        while not self.accept("}"):
            self.statement()
        self.variables = {name: self.variables[name] for name in outer}

    def _if(self) -> None:
        condition = self.truth(self.expression())
        self.expect(")")
        before = self.variables
        taken = self._side(before)
        other = self._side(before) if self.accept("else") else before
        self.variables = {
            name: self._merged(condition, taken[name], other[name]) for name in before
        }

    def _side(self, before: dict[str, Variable]) -> dict[str, Variable]:
        self.variables = dict(before)
        with self.graph.apart():
            self.statement()
        return self.variables

    def _merged(self, condition: Node, x: Variable, y: Variable) -> Variable:
        value = x.value or y.value
        if x.value and y.value:
            value = values.choose(self.graph, condition, x.value, y.value)
        return x._replace(value=value, is_set=x.is_set and y.is_set)

    def _declaration(self) -> None:
        is_const = self.accept("const")
        dtype = None if self.accept("auto") else self.type()
        is_const = is_const or self.accept("const")
        while True:
            name = self.new_name()
            # The name is in scope in its own initialiser. BOOL only holds the place of `auto`.
            self.declare(name, Variable(BOOL if dtype is None else dtype, None, is_set=False))
            if self.accept("="):
                value = self.expression()
                value = value if dtype is None else values.convert(self.graph, value, dtype)
                self.variables[name] = Variable(value.dtype, value, is_const)
            else:
                require(dtype is not None and not is_const)
            if dtype is None or not self.accept(","):
                return

    def _assignment(self) -> Value:
        name, symbol = self.take(), self.take()
        variable = self.variables[name]
        require(symbol in _ASSIGNMENTS and not variable.is_const)
        is_chained = self.peek() in self.variables and self.peek(1) == "="
        value = self._assignment() if is_chained else self.expression()
        if symbol != "=":
            value = values.binary(self.graph, symbol[:-1], self.read(name), value)
        value = values.convert(self.graph, value, variable.dtype)
        self.variables[name] = Variable(variable.dtype, value)
        if name in self.outputs:
            self.graph.stored.add(values.packed(self.graph, value))
        return value

    def _return(self) -> None:
        """What follows still runs, but can change nothing outside the function."""
        require(_RESULT in self.variables)
        earlier = self.variables[_RESULT]
        value = values.convert(self.graph, self.expression(), earlier.dtype)
        has_returned = real_only(self.read(_HAS_RETURNED))
        merged = self._merged(has_returned, earlier, Variable(earlier.dtype, value))
        self.variables[_RESULT] = merged._replace(is_set=True)
        self.variables[_HAS_RETURNED] = Variable(BOOL, self.graph.constant(True, BOOL))


class _Library(Reader):
    """The preamble: functions that take and return numbers, with at most one template parameter."""

    def __init__(self, tokens: list[str], types: Mapping[str, DType], graph: Graph) -> None:
        super().__init__(tokens, types)
        self._graph, self._tokens_read = graph, 0
        self.functions: dict[str, Function] = {}
        self.uncalled: set[str] = set()
        while self.peek():
            if not self.accept(";"):
                self._define()

    def _define(self) -> None:
        generic = None
        if self.accept("template", "<"):
            require(self.take() in ("typename", "class") and is_name(generic := self.take()))
            self.expect(">")
        specifiers = []
        while self.peek() in _SPECIFIERS:
            specifiers.append(self.take())
        require("__device__" in specifiers and len(set(specifiers)) == len(specifiers))
        start, depth = self.position, 0
        while (token := self.take()) != "}" or depth != 1:
            depth += (token == "{") - (token == "}")
        tokens, earlier = self.tokens[start : self.position], dict(self.functions)
        name = tokens[tokens.index("(") - 1]
        require(name not in earlier and not is_built_in(name))

        def function(arguments: list[Value]) -> Value:
            self.uncalled.discard(name)
            self._tokens_read += len(tokens)
            require(self._tokens_read < MAX_TOKENS)
            types = dict(self.types)
            if generic:
                types[generic] = _deduce(generic, tokens, arguments)
            return _call(_Statements(tokens, types, self._graph, earlier), arguments)

        self.functions[name] = function
        self.uncalled.add(name)


def _deduce(generic: str, tokens: list[str], arguments: list[Value]) -> DType:
    """The one type of the arguments that are declared with a template's parameter."""
    declarations = " ".join(tokens[tokens.index("(") + 1 : tokens.index(")")]).split(",")
    require(not any("<" in each for each in declarations))
    pairs = zip(declarations, arguments, strict=True)
    dtypes = {argument.dtype for each, argument in pairs if generic in each.split()}
    require(len(dtypes) == 1)
    return dtypes.pop()


def _call(function: _Statements, arguments: list[Value]) -> Value:
    graph = function.graph
    function.declare(_RESULT, Variable(function.type(), None))
    function.declare(_HAS_RETURNED, Variable(BOOL, graph.constant(False, BOOL)))
    function.new_name()
    for number, argument in enumerate(arguments):
        function.expect("," if number else "(")
        is_const, dtype = function.accept("const"), function.type()
        if is_const:
            function.accept("&")
        value = values.convert(graph, argument, dtype)
        function.declare(function.new_name(), Variable(dtype, value, is_const))
    require(function.accept(")") and function.peek() == "{")
    with graph.apart(is_conditional=function.tokens.count("return") > 1):
        function.statement()
    require(real_only(function.read(_HAS_RETURNED)).equals(True) and not function.read_while_unset)
    return function.read(_RESULT)
