"""The body of an ElementwiseKernel as a formula: operations of the tape, with the same bits.

statements.py and expressions.py run the body on symbolic values, which graph.py makes by C++'s
rules. contraction.py then decides what NVRTC would have made of them. Each of them gives up on
whatever it is not sure of, and the body is then compiled.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._peers.cupy.formulas.contraction import contract
from pygpu._peers.cupy.formulas.graph import DType, Node, UntranslatableError, in_order
from pygpu._peers.cupy.formulas.statements import results_of

Parameters = Sequence[tuple[str, DType]]


def formula_for(
    inputs: Parameters,
    outputs: Parameters,
    placeholders: Mapping[str, DType],
    operation: str,
    preamble: str = "",
) -> _core.Formula | None:
    """None if the body has to be compiled."""
    try:
        with np.errstate(all="ignore"):
            graph, results = results_of(inputs, outputs, placeholders, operation, preamble)
            products = contract(graph, results)
        return _core.Formula(
            tuple(dtype for _, dtype in (*inputs, *outputs)),
            tuple(map(_listing, results)),
            tuple(sum(1 << number for number in _parameters_of(each)) for each in products),
        )
    except (UntranslatableError, RecursionError, ValueError):  # the last, if it is too long
        return None


def _parameters_of(node: Node) -> bytes:
    return bytes(each.value for each in in_order([node]) if each.operation == "parameter")


def _listing(result: Node) -> tuple[Any, ...]:
    """An output's parameters, constants and steps."""
    nodes = in_order([result])
    parameters = [each for each in nodes if each.operation == "parameter"]
    constants = [each for each in nodes if each.is_constant]
    steps = [each for each in nodes if each.arguments]
    numbers = {each: number for number, each in enumerate(parameters + constants + steps)}
    return (
        _parameters_of(result),
        tuple((each.dtype, each.value) for each in constants),
        tuple(
            (each.operation, each.dtype, bytes(numbers[argument] for argument in each.arguments))
            for each in steps
        ),
    )
