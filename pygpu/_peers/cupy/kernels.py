"""CuPy's ElementwiseKernel and ReductionKernel.

A call stays in the extension (src/python/cupy/kernels.c), which comes back here once for each
typing: a tuple of the arguments' dtypes, and which of them are arrays.
"""

import copyreg
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import pygpu._peers.cupy.arrays  # noqa: F401 (it registers the type of the results)
from pygpu import _core
from pygpu._base.exchange import import_array
from pygpu._base.naming import publish_in
from pygpu._kernels.literals import neutral_text
from pygpu._peers.cupy.formulas import formula_for
from pygpu._peers.cupy.kernel_parameters import (
    C_TYPES,
    ArgumentType,
    DType,
    parse_parameters,
    resolve_placeholders,
)
from pygpu._peers.cupy.loop_source import CupyCode, LoopSource, MapSource, Operand, ReductionSource


class _LoopKernel(_core.LoopKernel):
    """What both kinds share. Each sets `_recipe`, its constructor's arguments, for pickles."""

    _recipe: tuple[Any, ...]

    def _describe(
        self,
        in_params: str,
        out_params: str,
        name: str,
        options: Iterable[str],
        texts: dict[str, str],
    ) -> tuple[str, tuple[str, ...], int]:
        """Returns what the extension needs to know of any kind of kernel."""
        self.in_params = parse_parameters(in_params, True)
        self.out_params = parse_parameters(out_params, False)
        self.params = self.in_params + self.out_params
        self.nin, self.nout = len(self.in_params), len(self.out_params)
        self.nargs = self.nin + self.nout
        self.name = self.__name__ = name
        names = tuple(each.name for each in self.params)
        if repeated := [each for each in names if names.count(each) > 1]:
            raise ValueError(f"{name}: two parameters are called '{repeated[0]}'")
        self._code = CupyCode(name, options or (), texts)
        self._sources: dict[tuple[Operand, ...], tuple[LoopSource, object]] = {}
        return name, names, self.nin

    def _source_for(
        self, operands: Sequence[Operand], letters: dict[str, DType]
    ) -> tuple[LoopSource, object]:
        """The source for these operands, and the formula that can stand for it or None."""
        raise NotImplementedError

    def _typing(self, given: list[ArgumentType]) -> tuple[Any, ...]:
        """Called by the extension, for a pg_typing."""
        letters = resolve_placeholders(self.name, self.params, self.nin, given)
        operands = []
        for k, each in enumerate(self.params):
            dtype = letters[each.ctype] if each.dtype is None else each.dtype
            is_array = k >= self.nin or given[k][1]
            access = is_array and not each.raw, is_array and each.raw, k >= self.nin, each.is_const
            operands.append(Operand(each.name, dtype, C_TYPES[dtype], *access))
        if (key := tuple(operands)) not in self._sources:
            self._sources[key] = self._source_for(operands, letters)
        source, formula = self._sources[key]
        return source, formula, source.facts()

    def _convert(self, k: int, value: Any) -> Any:
        """Called by the extension for an argument that is not one of its arrays or numbers."""
        if (array := import_array(value)) is not None:
            return array
        is_number = isinstance(value, np.number | float | complex)
        if k < self.nin and is_number and (dtype := np.result_type(value)) in C_TYPES:
            return np.dtype(dtype.name).type(value)
        hint = "; upload it with asarray()" * isinstance(value, np.ndarray | list | tuple)
        raise TypeError(
            f"{self.name}: Unsupported type {type(value)} for '{self.params[k].name}', which takes "
            f"an array on the device{' or a number' * (k < self.nin)}{hint}"
        )

    @property
    def cached_codes(self) -> dict[tuple[DType, ...], str]:
        """The source that was last compiled for each tuple of the inputs' dtypes."""
        return {
            tuple(each.dtype for each in operands[: self.nin]): text
            for operands, (source, _) in self._sources.items()
            for text in source.texts_loaded
        }

    @property
    def cached_code(self) -> str:
        """The first of `cached_codes`."""
        if not self.cached_codes:
            raise RuntimeError(f"{self.name} has no code yet, as no call has compiled it")
        return next(iter(self.cached_codes.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return copyreg.__newobj__, (type(self),), self._recipe  # type: ignore[attr-defined]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


def _c_types(letters: dict[str, DType]) -> dict[str, str]:
    return {letter: C_TYPES[dtype] for letter, dtype in sorted(letters.items())}


def _identity_text(identity: Any) -> str:
    """With none, a reduction starts from the default value of its type."""
    if isinstance(identity, bool | np.bool_ | float | np.floating):
        return neutral_text(identity, np.dtype(type(identity)))
    return "" if identity is None else str(identity)


class ElementwiseKernel(_LoopKernel):
    """A kernel that runs the C statements in `operation` for each element of its arguments, which
    broadcast together.

    `in_params` and `out_params` are lists such as "float32 a, T x, raw T table". Call the kernel as
    `kernel(*inputs, *outputs, size=None, block_size=128)`; outputs that are left out are allocated.
    """

    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        reduce_dims: bool = True,
        preamble: str = "",
        no_return: bool = False,
        return_tuple: bool = False,
        **kwargs: Any,
    ) -> None:
        if unknown := kwargs.keys() - {"options", "loop_prep", "after_loop"}:
            raise TypeError(f"ElementwiseKernel got an unexpected keyword {min(unknown)!r}")
        texts = {label: kwargs.get(label, "") for label in ("loop_prep", "after_loop")}
        texts |= {"operation": operation, "preamble": preamble}
        description = self._describe(in_params, out_params, name, kwargs.get("options", ()), texts)
        if any(each.name == "i" for each in self.params):
            raise ValueError("a parameter cannot be called 'i', which is the loop's index")
        self.operation, self.preamble, self.kwargs = operation, preamble, kwargs
        self.reduce_dims, self.no_return, self.return_tuple = reduce_dims, no_return, return_tuple
        settings = name, reduce_dims, preamble, no_return, return_tuple
        self._recipe = (in_params, out_params, operation, *settings), kwargs
        _core.LoopKernel.__init__(self, *description, False, False, no_return, return_tuple)

    def __setstate__(self, recipe: tuple[Any, ...]) -> None:
        ElementwiseKernel.__init__(self, *recipe[0], **recipe[1])

    def _source_for(
        self, operands: Sequence[Operand], letters: dict[str, DType]
    ) -> tuple[LoopSource, object]:
        source = MapSource(self._code, operands, _c_types(letters), self.reduce_dims)
        is_simple = all(not each.raw for each in self.params) and not any(self.kwargs.values())
        if not (is_simple and self.nout and all(each.is_const for each in self.in_params)):
            return source, None
        typed, texts = [(each.name, each.dtype) for each in operands], self._code.texts
        return source, formula_for(
            typed[: self.nin], typed[self.nin :], letters, texts["operation"], texts["preamble"]
        )


class ReductionKernel(_LoopKernel):
    """A kernel that evaluates `map_expr` for each element of its inputs, merges the values along
    some axes with `reduce_expr`, in `a` and `b`, and stores each total `a` with `post_map_expr`.

    Call the kernel as `kernel(*inputs, out=None, axis=None, keepdims=False)`. It gives the same
    bits for the same input.
    """

    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: Any,
        name: str = "reduce_kernel",
        reduce_type: str | None = None,
        reduce_dims: bool = True,
        preamble: str = "",
        options: Iterable[str] = (),
    ) -> None:
        outputs = parse_parameters(out_params, False)
        if reduce_type is None:
            reduce_type = outputs[0].ctype if outputs else ""
        texts = {"map_expr": map_expr, "reduce_expr": reduce_expr, "post_map_expr": post_map_expr}
        texts |= {"identity": _identity_text(identity), "reduce_type": reduce_type}
        texts["preamble"] = preamble
        description = self._describe(in_params, out_params, name, options, texts)
        self.map_expr, self.reduce_expr, self.post_map_expr = map_expr, reduce_expr, post_map_expr
        self.identity, self.reduce_type, self.reduce_dims = identity, reduce_type, reduce_dims
        self.preamble, self.options = preamble, options
        expressions = map_expr, reduce_expr, post_map_expr, identity
        settings = name, reduce_type, reduce_dims, preamble, options
        self._recipe = in_params, out_params, *expressions, *settings
        _core.LoopKernel.__init__(self, *description, True, identity is not None, False, False)

    def __setstate__(self, recipe: tuple[Any, ...]) -> None:
        ReductionKernel.__init__(self, *recipe)

    def _source_for(
        self, operands: Sequence[Operand], letters: dict[str, DType]
    ) -> tuple[LoopSource, object]:
        return ReductionSource(self._code, operands, _c_types(letters)), None


publish_in("pygpu.cupy", ElementwiseKernel, ReductionKernel)
