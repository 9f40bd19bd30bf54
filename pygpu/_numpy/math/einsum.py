"""The work of products.einsum: reading subscripts, and contracting the operands two at a time.

A label is the letter that names an axis. A plan depends only on shapes, strides and the dtype, so a
call in a loop just runs its steps.
"""

import itertools
import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from string import ascii_letters, ascii_lowercase, ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

from pygpu import _core
from pygpu._base.arguments import Shape, as_result, deliver, together
from pygpu._core import GPUArray

# The axes of an ellipsis get labels of their own from here on, counted from its right end.
_FIRST_BROADCAST_LABEL = 0x100


Layout = tuple[Shape, Shape]  # an operand's shape and strides
Step = Callable[[list[GPUArray]], GPUArray]  # computes an array from the operands


class Term(NamedTuple):
    step: Step
    labels: str  # one for each axis, all different
    memory_order: str  # axes taken in this order merge without a copy, if they can at all


def _spell(sublist: Iterable[Any]) -> str:
    """The letters for a list of integer labels, which sort as the integers do."""
    letters, text = ascii_uppercase + ascii_lowercase, ""
    for label in sublist:
        if label is not Ellipsis and not 0 <= operator.index(label) < len(letters):
            raise ValueError(f"subscript {label} is not within the valid range [0, 52)")
        text += "..." if label is Ellipsis else letters[label]
    return text


def _separate(arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    if len(arguments) < 2:
        raise ValueError("einsum takes subscripts and at least one operand")
    if isinstance(arguments[0], str | bytes):
        first = arguments[0]
        return first if isinstance(first, str) else first.decode(), arguments[1:]
    output = f"->{_spell(arguments[-1])}" if len(arguments) % 2 else ""
    return ",".join(map(_spell, arguments[1::2])) + output, arguments[:-1:2]


def _expand(text: str, broadcast_axes: int) -> str:
    if text.replace("...", "", 1).strip(ascii_letters):
        raise ValueError(f"einsum subscripts are letters and at most one '...', unlike {text!r}")
    own = (chr(_FIRST_BROADCAST_LABEL + i) for i in reversed(range(broadcast_axes)))
    return text.replace("...", "".join(own))


def _parse(subscripts: str, ranks: list[int]) -> tuple[tuple[str, ...], str]:
    """One label for each axis of each operand, and of the output."""
    left, arrow, output = subscripts.replace(" ", "").partition("->")
    texts = left.split(",")
    if len(texts) != len(ranks):
        raise ValueError(f"{subscripts!r} is for {len(texts)} operands, but there are {len(ranks)}")
    spare = [rank - len(text.replace("...", "")) for text, rank in zip(texts, ranks, strict=True)]
    inputs = tuple(map(_expand, texts, spare))
    for i, labels in enumerate(inputs):
        if len(labels) != ranks[i]:
            raise ValueError(
                f"operand {i} has {ranks[i]} axes, but its subscripts are {texts[i]!r}"
            )
    counts = Counter(left.replace("...", "").replace(",", ""))
    if not arrow:
        output = "..." + "".join(sorted(label for label, count in counts.items() if count == 1))
    if max(spare) and "..." not in output:
        raise ValueError(f"the output of {subscripts!r} needs a '...' for the broadcast axes")
    labels = _expand(output, max(spare))
    if len(set(labels)) < len(labels) or not set(labels) <= set("".join(inputs)):
        raise ValueError(f"output subscripts {output!r} must differ, and each be in an input")
    return inputs, labels


def _lengths(shapes: Sequence[Shape], inputs: Sequence[str]) -> dict[str, int]:
    lengths: dict[str, int] = {}
    for i, (shape, labels) in enumerate(zip(shapes, inputs, strict=True)):
        own: dict[str, int] = {}
        for label, n in zip(labels, shape, strict=True):
            known = lengths.get(label, 1)
            if own.setdefault(label, n) != n or (n != known and 1 not in (n, known)):
                raise ValueError(
                    f"subscript {label if label.isascii() else '...'!r} has length {n} in operand "
                    f"{i}, of shape {shape}, but {known} elsewhere"
                )
            lengths[label] = n if known == 1 else known
    return lengths


def _size(labels: Iterable[str], lengths: dict[str, int]) -> int:
    return math.prod(map(lengths.__getitem__, labels))


def _among(labels: Iterable[str], others: str) -> str:
    return "".join(label for label in labels if label in others)


def _then(step: Step, function: Callable[..., GPUArray], *arguments: Any) -> Step:
    return lambda arrays: function(step(arrays), *arguments)


def _operand(index: int, layout: Layout, labels: str, lengths: dict[str, int]) -> Term:
    """A view without the axes that broadcast, and along the diagonal of repeated labels."""
    strides: dict[str, int] = {}
    for label, n, stride in zip(labels, *layout, strict=True):
        if n == lengths[label]:
            strides[label] = strides.get(label, 0) + stride
    step: Step = operator.itemgetter(index)
    if len(strides) < len(labels):
        step = _then(step, _core.strided, [lengths[x] for x in strides], [*strides.values()])
    return Term(step, "".join(strides), "".join(sorted(strides, key=lambda x: -abs(strides[x]))))


def _arranged(term: Term, labels: str) -> Step:
    """A view with the axes in this order, and one of length one for each label that it lacks."""
    step, own = term.step, _among(labels, term.labels)
    if own != term.labels:
        step = _then(step, GPUArray.transpose, [term.labels.index(label) for label in own])
    if own == labels:
        return step
    return _then(step, operator.getitem, tuple(slice(None) if x in own else None for x in labels))


def _widened(array: GPUArray, dtype: np.dtype) -> GPUArray:
    return array.astype(dtype, copy=False)


def _summed(term: Term, needed: str, dtype: np.dtype) -> Term:
    """Sums over the labels that are not needed."""
    axes = tuple(axis for axis, label in enumerate(term.labels) if label not in needed)
    if not axes:
        return term
    step = _then(term.step, GPUArray.sum, axes, dtype)
    return Term(step, _among(term.labels, needed), _among(term.memory_order, needed))


def _contract(a: Term, b: Term, needed: str, lengths: dict[str, int], dtype: np.dtype) -> Term:
    """The product of two terms, summed over the shared labels that are not needed later."""
    larger = max(a, b, key=lambda term: _size(term.labels, lengths))
    shared = _among(_among(larger.memory_order, a.labels), b.labels)
    batch = _among(shared, needed)
    inner = "".join(label for label in shared if label not in needed)
    rows, columns = ("".join(x for x in t.memory_order if x not in shared) for t in (a, b))
    if not inner:
        leading = larger.memory_order if shared else rows + columns
        labels = "".join(dict.fromkeys(leading + a.labels + b.labels))
        left, right = _arranged(a, labels), _arranged(b, labels)
        if larger is a:  # one cast takes the product to the dtype
            left = _then(left, _widened, dtype)
        else:
            right = _then(right, _widened, dtype)
        return Term(lambda arrays: left(arrays) * right(arrays), labels, labels)
    left, right = _arranged(a, batch + rows + inner), _arranged(b, batch + inner + columns)
    labels, how = batch + rows + columns, (len(batch), len(inner), dtype)
    return Term(lambda arrays: _core.contract(left(arrays), right(arrays), *how), labels, labels)


def _needed_beyond(terms: list[Term], taken: tuple[int, ...], output: str) -> str:
    return output + "".join(term.labels for i, term in enumerate(terms) if i not in taken)


def _cheapest_pair(terms: list[Term], output: str, lengths: dict[str, int]) -> tuple[int, int]:
    """The pair whose contraction shrinks the operands most, and of those the least work."""

    def cost(pair: tuple[int, int]) -> tuple[int, int]:
        a, b = (terms[i].labels for i in pair)
        labels = set(a + b)
        size = _size(_among(labels, _needed_beyond(terms, pair, output)), lengths)
        return size - _size(a, lengths) - _size(b, lengths), _size(labels, lengths)

    return min(itertools.combinations(range(len(terms)), 2), key=cost)


@lru_cache(maxsize=256)
def _plan(subscripts: str, dtype: np.dtype, *layouts: Layout) -> Step:
    shapes = [shape for shape, _ in layouts]
    inputs, output = _parse(subscripts, [*map(len, shapes)])
    lengths = _lengths(shapes, inputs)
    terms = [_operand(i, layouts[i], labels, lengths) for i, labels in enumerate(inputs)]
    terms = [_summed(t, _needed_beyond(terms, (i,), output), dtype) for i, t in enumerate(terms)]
    while len(terms) > 1:
        i, j = pair = _cheapest_pair(terms, output, lengths)
        needed = _needed_beyond(terms, pair, output)
        terms[i] = _contract(terms[i], terms[j], needed, lengths, dtype)
        del terms[j]
    return _arranged(terms[0], output)


def evaluate(
    arguments: tuple[Any, ...],
    out: Any,
    *,
    dtype: Any = None,
    order: Any = "K",
    casting: Any = "safe",
) -> Any:
    subscripts, operands = _separate(arguments)
    arrays = together(*operands)
    is_chosen = dtype is not None
    if dtype is None:
        dtype = np.result_type(*[a.dtype for a in (*arrays, out) if hasattr(a, "dtype")])
    dtype = np.dtype(dtype)
    # The steps widen as they read, so that windows need no copy. Other casts come first.
    if casting != "safe" or (is_chosen and not all(np.can_cast(a.dtype, dtype) for a in arrays)):
        arrays = [a.astype(dtype, casting=casting, copy=False) for a in arrays]
    result = _plan(subscripts, dtype, *[(a.shape, a.strides) for a in arrays])(arrays)
    result = result.astype(dtype, order or "K", copy=False)
    return deliver(result.view() if result.ndim else as_result(result.copy()), out, casting)
