"""CUDA's math functions and constants, as far as the tape computes them in the very same way.

A function is here only if its code does not depend on contraction, which tapes are compiled
without. pow in double precision, tgamma and erfcx do, for example.
"""

import math
import re

import numpy as np

from pygpu._peers.cupy.formulas.graph import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT,
    UNSIGNED,
    DType,
    Graph,
    Node,
    common_type,
    require,
)

CONSTANTS: dict[str, tuple[float, DType]] = {
    "true": (True, BOOL),
    "false": (False, BOOL),
    "INFINITY": (math.inf, FLOAT),
    "NAN": (math.nan, FLOAT),
    "M_PI": (math.pi, DOUBLE),
    "M_PI_2": (math.pi / 2, DOUBLE),
    "M_PI_4": (math.pi / 4, DOUBLE),
    "M_E": (math.e, DOUBLE),
    "M_SQRT2": (math.sqrt(2), DOUBLE),
    "M_SQRT1_2": (math.sqrt(0.5), DOUBLE),
    "INT_MAX": (2**31 - 1, INT),
    "INT_MIN": (-(2**31), INT),
    "UINT_MAX": (2**32 - 1, UNSIGNED),
    "FLT_MAX": (float(np.finfo(FLOAT).max), FLOAT),
    "FLT_MIN": (2.0**-126, FLOAT),
    "FLT_EPSILON": (2.0**-23, FLOAT),
    "DBL_MAX": (float(np.finfo(DOUBLE).max), DOUBLE),
    "DBL_MIN": (2.0**-1022, DOUBLE),
    "DBL_EPSILON": (2.0**-52, DOUBLE),
}

# These map a name in C to its operation. First, those that are an instruction or two.
_BRIEF = {name: name for name in ("fabs", "floor", "ceil", "trunc", "rint", "copysign")}
_BRIEF |= {"nearbyint": "rint", "fmax": "c_fmax", "fmin": "c_fmin", "fma": "c_fma"}
# Longer ones, with just one right answer.
_EXACT = {"sqrt": "sqrt", "fmod": "fmod", "round": "c_round"}
# The rest, which the compiler may work out for a constant in another way than the GPU does.
_SAME_NAMES = "sin cos tan sinh cosh tanh exp exp2 exp10 expm1 log log2 log10 log1p cbrt erf erfc"
_APPROXIMATE = {name: name for name in _SAME_NAMES.split()}
_APPROXIMATE |= {"a" + name: "arc" + name for name in _SAME_NAMES.split()[:6]}
_APPROXIMATE |= {"atan2": "arctan2", "hypot": "c_hypot", "rsqrt": "c_rsqrt", "pow": "power"}

FUNCTIONS = _BRIEF | _EXACT | _APPROXIMATE
ARITIES = dict.fromkeys(("copysign", "fmax", "fmin", "fmod", "atan2", "hypot", "pow"), 2)
ARITIES["fma"] = 3
TESTS = ("isnan", "isinf", "isfinite", "signbit")
_OTHER_FUNCTIONS = (
    r"l*abs|u?l*(min|max)|real|imag|conj|arg|proj|polar|r?norm(\dd|cdf|cdfinv)?|[lt]gamma|erf\w+"
    r"|[jy][01n]|(sin|cos)pi|sincos(pi)?|r(cbrt|hypot)|l+(rint|round)|i?logb|scalbl?n|ldexp|frexp"
    r"|fdim|fdivide|modf|nan|nextafter|rem(ainder|quo)|saturate|clock|printf|main|make_\w+"
)
# Operations whose code has products of its own. `hypot` is the modulus of a complex number.
LONG_OPERATIONS = {*_APPROXIMATE.values(), "fmod", "hypot"}


def is_built_in(name: str) -> bool:
    """Whether a function of the user's would have the compiler's or the headers' as overloads."""
    return bool(re.fullmatch(f"({'|'.join([*FUNCTIONS, *TESTS, _OTHER_FUNCTIONS])})f?", name))


def call(graph: Graph, name: str, arguments: list[Node]) -> Node:
    """Chooses among overloads as kernels/math.h does."""
    require(arguments)
    dtype, x = common_type(*arguments), arguments[0]
    if name in TESTS:
        require(len(arguments) == 1 and x.is_float and (name != "signbit" or _has_sure_sign(x)))
        return graph.apply(name, BOOL, x)
    if name in ("abs", "min", "max"):
        if dtype.kind != "f":
            return _on_integers(graph, name, graph.convert_all(arguments, dtype))
        name = "f" + name
    if name not in FUNCTIONS:
        require(name.endswith("f") and name[:-1] in FUNCTIONS)
        name, arguments = name[:-1], graph.convert_all(arguments, dtype := FLOAT)
    require(len(arguments) == ARITIES.get(name, 1))
    if name == "pow" and not arguments[1].is_float:  # an overload that multiplies, in a loop
        require(x.is_float and arguments[1].dtype == INT and arguments[1].equals(2))
        graph.branch()
        return graph.apply("square", x.dtype, x)
    return _on_floats(
        graph, name, graph.convert_all(arguments, DOUBLE if dtype != FLOAT else FLOAT)
    )


def _on_integers(graph: Graph, name: str, arguments: list[Node]) -> Node:
    dtype = arguments[0].dtype
    require(len(arguments) == 1 and dtype.kind == "i" if name == "abs" else len(arguments) == 2)
    return graph.apply("absolute" if name == "abs" else name + "imum", dtype, *arguments)


def _on_floats(graph: Graph, name: str, arguments: list[Node]) -> Node:
    x, last = arguments[0], arguments[-1]
    if name == "pow":
        require(x.dtype == FLOAT and not x.may_be_constant)
    elif name in _APPROXIMATE:
        require(not any(each.may_be_constant for each in arguments))
    elif name == "copysign":
        require(_has_sure_sign(last))
    elif name == "fma":  # or it would become a sum or a product
        require(not (x.equals(1, -1) or arguments[1].equals(1, -1) or last.equals(0)))
    elif name in ("fmax", "fmin"):  # or it would become one of its arguments
        require(x is not last and all(np.isfinite(each.value or 0) for each in arguments))
        # The compiler makes max(min(x, 1), 0) one instruction, which gives 0 for NaN and not 1.
        is_capped = any(each.operation == "c_fmin" for each in arguments)
        require(not (name == "fmax" and is_capped and (x.equals(0) or last.equals(0))))
    result = graph.apply(FUNCTIONS[name], x.dtype, *arguments)
    if name not in _BRIEF and not result.is_constant:
        graph.branch()
    return result


def _has_sure_sign(x: Node) -> bool:
    """The sign of a computed NaN depends on which instructions the compiler picks."""
    if x.changes_precision and x.dtype == DOUBLE:
        return _has_sure_sign(x.arguments[0])
    return x.operation == "parameter" or (x.is_constant and not np.isnan(x.value))
