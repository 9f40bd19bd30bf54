"""The Python half of a whole kernel's Function: declaring its parameters, and prepared calls."""

import re
import struct
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import numpy as np

from pygpu import _core
from pygpu._core import Function
from pygpu._kernels.parameters import ADDRESS, POINTER, UNDESCRIBED, VALUE, Parameter
from pygpu._kernels.textures import no_textures
from pygpu._kernels.timing import timed


def declare(
    function: Function, parameters: tuple[Parameter, ...] | None, device: _core.Device
) -> None:
    """Tells a function its parameters.

    Where the compiler did not give them, or the driver disagrees, only the driver's sizes are used.
    """
    sizes = function._sizes
    if parameters and device.kind == "cpu" and any(each.is_reference for each in parameters):
        raise NotImplementedError(
            f"{function.name} takes a reference, which the cpu device cannot pass; take a pointer"
        )
    if sizes is not None and (parameters is None or _sizes_of(parameters) != sizes):
        parameters = tuple(Parameter(size=size) for size in sizes)
    if parameters is not None:
        function._describe(parameters, False)


def _sizes_of(parameters: Iterable[Parameter]) -> tuple[int, ...]:
    return tuple(parameter.size for parameter in parameters)


def _prepared_parameter(kind: Any) -> Parameter:
    """From a letter of a format, or a dtype."""
    if kind is None or (isinstance(kind, str) and kind == "P"):
        return Parameter("P", 8, POINTER, ADDRESS)
    if isinstance(kind, str) and re.fullmatch(r"\d*s|c", kind):
        return Parameter(kind, struct.calcsize(kind), VALUE)
    dtype = np.dtype({"n": np.intp, "N": np.uintp}.get(kind, kind))
    if dtype.kind == "V":
        return Parameter("struct", dtype.itemsize, VALUE)
    may_be_address = dtype.kind in "iu" and dtype.itemsize == 8
    return Parameter(dtype.name, dtype.itemsize, UNDESCRIBED if may_be_address else VALUE, dtype)


def _reconciled(declared: Parameter, prepared: Parameter) -> Parameter:
    """The compiler's type decides. A format adds the sign of an integer, or what a struct holds."""
    if declared.form == UNDESCRIBED:
        return prepared
    if declared.form == POINTER or prepared.dtype is None:
        return declared
    if declared.dtype is None or {declared.dtype.kind, prepared.dtype.kind} <= {"i", "u"}:
        return declared._replace(dtype=prepared.dtype)
    return declared


def _format_items(arg_types: str) -> list[str]:
    """One item for each parameter. Padding is the compiler's business."""
    if not re.fullmatch(r"@?(\s*\d*[xcbB?hHiIlLqQnNefdFDsP])*\s*", arg_types):
        raise ValueError(f"{arg_types!r} is not a struct format such as 'PPif'")
    items = []
    for count, letter in re.findall(r"(\d*)([^\d\s@])", arg_types):
        if letter != "x":
            items += [count + "s"] if letter == "s" else [letter] * int(count or 1)
    return items


def refuse_textures(texrefs: Any) -> None:
    if texrefs:
        no_textures()


def prepare(self: Function, arg_types: str | Iterable[Any], texrefs: Any = None) -> Function:
    """Function.prepare. The format has to agree with the kernel's sizes, where those are known."""
    refuse_textures(texrefs)
    kinds = _format_items(arg_types) if isinstance(arg_types, str) else arg_types
    parameters = tuple(map(_prepared_parameter, kinds))
    if (declared := self._parameters) is not None:
        if _sizes_of(declared) != _sizes_of(parameters):
            raise TypeError(
                f"the parameters of {self.name} have {list(_sizes_of(declared))} bytes, "
                f"but {arg_types!r} gives {list(_sizes_of(parameters))}"
            )
        parameters = tuple(map(_reconciled, declared, parameters))
    self._describe(parameters, True)
    return self


def prepared_timed_call(
    self: Function, grid: Any, block: Any, *args: Any, shared_size: int = 0
) -> Callable[[], float]:
    return timed(lambda: self.prepared_call(grid, block, *args, shared_size=shared_size))[1]


def launch_in_steps(self: Function, *args: Any) -> NoReturn:
    raise NotImplementedError(
        "CUDA has deprecated setting up a launch in steps; "
        f"call {self.name}(*args, block=..., grid=..., shared=...)"
    )
