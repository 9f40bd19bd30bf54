"""Values that may be complex. Those are pairs of real ones, as in kernels/pycuda-complex.hpp."""

from typing import NamedTuple

import numpy as np

from pygpu._peers.cupy.formulas import functions
from pygpu._peers.cupy.formulas.graph import DType, Graph, Node, UntranslatableError, require


class Complex(NamedTuple):
    real: Node
    imag: Node

    @property
    def dtype(self) -> DType:
        return np.result_type(self.real.dtype, np.complex64)


Value = Node | Complex


def real_only(x: Value) -> Node:
    if isinstance(x, Complex):
        raise UntranslatableError
    return x


def unpacked(graph: Graph, x: Node) -> Value:
    if x.dtype.kind != "c":
        return x
    part = np.finfo(x.dtype).dtype
    return Complex(graph.apply("real", part, x), graph.apply("imag", part, x))


def packed(graph: Graph, x: Value) -> Node:
    return graph.apply("make_complex", x.dtype, *x) if isinstance(x, Complex) else x


def convert(graph: Graph, x: Value, dtype: DType) -> Value:
    if dtype.kind != "c":
        return graph.convert(real_only(x), dtype)
    part = np.finfo(dtype).dtype
    parts = x if isinstance(x, Complex) else (x, graph.constant(0, part))
    return Complex(*graph.convert_all(parts, part))


def choose(graph: Graph, condition: Node, x: Value, y: Value) -> Value:
    """For two values of one type."""
    if isinstance(x, Complex) and isinstance(y, Complex):
        return Complex(*(graph.choose(condition, *parts) for parts in zip(x, y, strict=True)))
    return graph.choose(condition, real_only(x), real_only(y))


def unary(graph: Graph, symbol: str, x: Value) -> Value:
    if isinstance(x, Complex) and symbol in "+-":
        return Complex(*(graph.unary(symbol, part) for part in x))
    return graph.unary(symbol, real_only(x))


def binary(graph: Graph, symbol: str, x: Value, y: Value) -> Value:
    """A product or quotient of two complex numbers has sums of two products, and so is left out."""
    if isinstance(x, Complex) and isinstance(y, Complex):
        require(symbol in ("+", "-") and x.dtype == y.dtype)
        return Complex(*(graph.binary(symbol, *parts) for parts in zip(x, y, strict=True)))
    if isinstance(y, Complex):
        require(symbol in ("+", "-", "*"))
        return binary(graph, "*" if symbol == "*" else "+", _signed(graph, symbol, y), x)
    if isinstance(x, Complex):
        require(symbol in ("+", "-", "*", "/"))
        y = graph.convert(y, x.real.dtype)
        real = graph.binary(symbol, x.real, y)
        return Complex(real, x.imag if symbol in "+-" else graph.binary(symbol, x.imag, y))
    return graph.binary(symbol, x, y)


def _signed(graph: Graph, symbol: str, x: Complex) -> Value:
    return unary(graph, "-", x) if symbol == "-" else x


def call(graph: Graph, name: str, arguments: list[Value]) -> Value:
    match name, arguments:
        case "real" | "imag", [Complex() as z]:
            return z.real if name == "real" else z.imag
        case "conj", [Complex() as z]:
            return Complex(z.real, graph.negate(z.imag))
        case "abs", [Complex() as z]:
            require(not (z.real.may_be_constant or z.imag.may_be_constant))
            graph.branch()
            return graph.apply("hypot", z.real.dtype, *z)
    return functions.call(graph, name, list(map(real_only, arguments)))
