"""What NVRTC makes of a product that feeds a sum, where that is certain.

It contracts the two into one FMA, which rounds once, if the sum is the product's only use and no
branch lies between them. Much can upset that: the compiler shares equal products, moves a sum into
or out of a choice, and sees the products inside math functions. Of two products it picks either.
"""

from collections import Counter
from functools import cache

import numpy as np

from pygpu._peers.cupy.formulas.functions import LONG_OPERATIONS
from pygpu._peers.cupy.formulas.graph import (
    BOOL,
    DOUBLE,
    Graph,
    Node,
    in_order,
    is_moderate,
    is_power_of_two,
    require,
)

_BRANCHING = {"where", "divide", "sqrt", "c_quotient", "c_round", "square", *LONG_OPERATIONS}
_END_IN_NO_PRODUCT = {"sin", "cos", "tanh", "log", "log1p", "erf", "power", "hypot", "arctan2"}
_ENDS_IN_PRODUCT = {"multiply", "square", *LONG_OPERATIONS} - _END_IN_NO_PRODUCT


def contract(graph: Graph, results: list[Node]) -> list[Node]:
    """Turns sums into FMAs in place, and returns the products that those took in."""
    body = _Body(results, graph.stored)
    body.check_choices()
    contractions = [
        (node, side)
        for node in body.nodes
        if node.is_float and node.operation in ("add", "subtract")
        if (side := body.contracted_side(node)) is not None
    ]
    products = []
    for node, side in contractions:
        terms = list(node.arguments)
        if node.operation == "subtract":
            terms[1] = graph.negate(terms[1])
        products.append(product := _without_minus(terms[side]))
        x, y = product.arguments
        node.operation = "c_fma"
        node.arguments = x, y if terms[side] is product else graph.negate(y), terms[1 - side]
    return products


def _without_minus(node: Node) -> Node:
    return node.arguments[0] if node.operation == "negative" else node


def _in_own_precision(node: Node) -> Node:
    return _in_own_precision(node.arguments[0]) if node.changes_precision else node


def _magnitude(node: Node) -> Node | float:
    """The same for values that differ only in sign or precision."""
    if node.operation in ("negative", "fabs", "copy"):
        return _magnitude(node.arguments[0])
    return abs(float(node.value)) if node.is_constant else node


def _factors(product: Node) -> frozenset[Node | float]:
    return frozenset(map(_magnitude, product.arguments))


def _has_minus(node: Node) -> bool:
    """Whether the compiler may draw a minus out of it."""
    factors = in_order([node], lambda x: x.arguments if _is_factored(x) else ())
    return any(x.operation == "negative" or (x.is_constant and x.value < 0) for x in factors)


def _is_factored(node: Node) -> bool:
    return node.operation in ("multiply", "divide") or node.changes_precision


def _has_special_case(node: Node) -> bool:
    """Whether all that varies in it comes from math functions. Those end in a choice of a constant,
    such as log's -inf, and the compiler moves arithmetic with other constants into that choice."""
    leaves = in_order([node], lambda x: () if x.operation in LONG_OPERATIONS else x.arguments)
    return all(each.operation != "parameter" for each in leaves)


def _always_computed(node: Node) -> tuple[Node, ...]:
    return node.arguments[:1] if node.operation == "where" else node.arguments


def _only_scales(node: Node) -> bool:
    """Whether its product is exact, unless that leaves the range of normal numbers."""
    if node.operation == "multiply":
        return is_power_of_two(node.arguments[1])
    return node.operation == "exp"


class _Body:
    def __init__(self, results: list[Node], stored: set[Node]) -> None:
        self.nodes = nodes = in_order(results)
        # A store that a later one overwrites may stay, since an input might be the same memory.
        kept = stored.union(results)
        computed = in_order(kept)
        self._uses = Counter([*kept, *(each for node in computed for each in node.arguments)])
        self._always_needed = set(in_order(results, _always_computed))
        # The compiler may turn a difference that is only compared into a comparison of its terms.
        self._used_as_numbers = set(results)
        for node in reversed(nodes):
            passes_on = node.operation in ("negative", "fabs") or node.changes_precision
            if node in self._used_as_numbers if passes_on else node.dtype != BOOL:
                self._used_as_numbers.update(node.arguments)
        self._has_branches = any(
            node.operation in _BRANCHING or (node.stretch is None and node.arguments)
            for node in computed
        )
        self._products = Counter(
            _factors(node) for node in computed if node.operation in ("multiply", "square")
        )
        self._in_functions = [_factors(x) for x in computed if x.operation in LONG_OPERATIONS]
        self._may_be_product = cache(self._may_end_in_product)

    def _may_end_in_product(self, node: Node) -> bool:
        operation, arguments = node.operation, node.arguments
        if operation in ("negative", "fabs", "copysign") or node.changes_precision:
            return self._may_be_product(arguments[0])
        if operation == "where":
            return any(map(self._may_be_product, arguments[1:]))
        if operation == "divide":  # by what may be a power of two
            return arguments[1].may_be_constant and not arguments[1].is_constant
        if operation == "add":
            return arguments[0] is arguments[1]
        return operation in _ENDS_IN_PRODUCT and (operation, node.dtype) != ("exp", DOUBLE)

    def contracted_side(self, total: Node) -> int | None:
        """Which term of a sum is contracted, if either is."""
        sides = [side for side in (0, 1) if self._may_be_product(total.arguments[side])]
        if not sides:
            return None
        require(len(sides) == 1)
        term, other = total.arguments[sides[0]], total.arguments[1 - sides[0]]
        product = _without_minus(term)
        if is_moderate(other) and _only_scales(_in_own_precision(product)):
            return None  # as in 1 + exp(x), it makes no difference

        require(product.operation == "multiply")
        require(self._uses[term] == self._uses[product] == 1 and not self._may_be_shared(product))
        require(total.stretch is not None and total.stretch == product.stretch)
        require(total in self._always_needed and total in self._used_as_numbers)
        # Only the assembler contracts a difference. By then the compiler may have moved it away
        # from its product, even past a branch of the next element that the thread takes.
        if total.operation == "subtract" or any(map(_has_minus, total.arguments)):
            require(not self._has_branches)
        require(all(x.is_constant or not x.may_be_constant for x in (*product.arguments, other)))
        require(not _has_special_case(product))
        require(not other.is_constant or np.isfinite(other.value))
        x, y = product.arguments
        if y.equals(2, -2):  # which becomes x + x in all but the plainest sum
            require(y.equals(2) and term is product and total.operation == "add")
            require(x.operation == other.operation == "parameter")
        return sides[0]

    def _may_be_shared(self, product: Node) -> bool:
        factors = _factors(product)
        variables = {each for each in factors if isinstance(each, Node)}
        return self._products[factors] > 1 or any(variables <= each for each in self._in_functions)

    def check_choices(self) -> None:
        """NVRTC makes a minimum of `x < 0 ? x : 0`, which then gives -0 where C gives 0."""
        choices = [node for node in self.nodes if node.operation == "where" and node.is_float]
        tests = [x for x in self.nodes if x.operation == "less" and x.arguments[1].equals(0)]
        for choice in choices:
            zeros = [each.value for each in _outcomes(choice, None) if each.equals(0)]
            require(not np.signbit(zeros).any())
            for test in tests if zeros else ():
                require(_in_own_precision(test.arguments[0]) not in _outcomes(choice, test))


def _outcomes(choice: Node, holds: Node | None) -> set[Node]:
    """The values that nested choices may give, if one condition is known to hold."""
    found, pending = set(), [choice]
    while pending:
        node = _in_own_precision(pending.pop())
        if node not in found and node.operation == "where":
            pending += node.arguments[1 : 2 if node.arguments[0] is holds else 3]
        found.add(node)
    return found
