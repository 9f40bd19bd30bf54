"""The parts of a kernel call that are off the fast path: signatures, and the rarer arguments."""

import re
import struct
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import numpy as np

from pygpu import _core
from pygpu._base.elements import own_memory
from pygpu._base.exchange import import_array
from pygpu._core import DeviceAllocation, Function, GPUArray
from pygpu._kernels.parameters import ADDRESS, POINTER, UNDESCRIBED, VALUE, Parameter
from pygpu._kernels.textures import no_textures
from pygpu._kernels.timing import timed
from pygpu._peers.cuda.memory import device_address


def declare(
    function: Function, parameters: tuple[Parameter, ...] | None, device: _core.Device
) -> None:
    """Without the compiler's word, there are at most the sizes that the driver reports."""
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


class ArgumentHandler:
    """A host array that a kernel call copies to the device, and perhaps back."""

    _copies_back = False

    def __init__(self, ary: Any) -> None:
        self.array = ary
        if not isinstance(ary, np.ndarray | np.generic):
            ary = np.asarray(memoryview(ary))
        if self._copies_back and not ary.flags.writeable:
            raise ValueError(f"{type(self).__name__} needs a writeable array for the result")
        ary = np.atleast_1d(ary)  # so that it is never taken for a value
        self._host = ary if ary.dtype.kind in "biufcVO" else ary.view(f"V{ary.itemsize}")


class In(ArgumentHandler):
    """A host array that is copied to the device before the kernel runs."""


class Out(ArgumentHandler):
    """A host array that receives the kernel's result. What the kernel skips keeps its value."""

    _copies_back = True


class InOut(In, Out):
    """A host array that is copied to the device before the kernel runs, and back after it."""


class _StandIn(GPUArray):
    """A contiguous copy, in the dtype that a kernel takes, of a mask or a complex part."""

    original: GPUArray
    before: GPUArray

    @classmethod
    def of(cls, array: GPUArray, dtype: np.dtype[Any]) -> "_StandIn":
        copy = array.astype(dtype, "K")
        self = cls(copy.shape, dtype, gpudata=copy.gpudata, strides=copy.strides)
        self.original, self.before = own_memory(array), copy.copy("K")
        return self

    def write_back(self) -> None:
        """Only what changed, since the kernel may also have written through another argument."""
        bits = f"u{self.itemsize}"
        changed = self.view(bits) != self.before.view(bits)
        self.original[...] = _core.where(changed, self, self.original)


def _from_host(host: Any, form: int, dtype: np.dtype[Any] | None) -> Any:
    if host.dtype.hasobject:
        return host
    if isinstance(host, np.ndarray) and form != VALUE and (address := device_address(host)):
        # A view, so that the kernel's checks of dtype and contiguity apply.
        return GPUArray(host.shape, host.dtype, gpudata=address, strides=host.strides, base=host)
    if host.dtype.kind in "biufc":
        wanted = dtype.kind if dtype is not None and form == VALUE else None
        if host.ndim == 0 or (wanted and host.size == 1):
            return np.asarray(host).reshape(())[()]
        # Several numbers make one only as the parts of a complex number, or packed in an integer.
        if wanted and host.dtype.kind not in {"c": "f", "f": ""}.get(wanted, "biu"):
            return host
    return host.astype(host.dtype.newbyteorder("=")).tobytes("A")


def convert(
    argument: Any,
    device: _core.Device,
    form: int,
    dtype: np.dtype[Any] | None,
    element: np.dtype[Any] | None,
) -> Any:
    """One step towards device memory, a number or bytes; the argument itself if there is none."""
    if isinstance(argument, ArgumentHandler):
        return _core.to_gpu(argument._host, device=device)
    if isinstance(argument, GPUArray):
        if form == VALUE and argument.ndim == 0:
            return (
                _core.as_array(argument).get()[()]
                if argument.dtype.kind == "V"
                else argument.item()
            )
        is_mask = argument.dtype == bool or argument._mask_kind
        return _StandIn.of(argument, element if is_mask and element is not None else argument.dtype)
    if isinstance(argument, np.ndarray | np.generic):
        return _from_host(argument, form, dtype)
    if (array := import_array(argument)) is not None:
        return array
    memory = getattr(argument, "gpudata", argument)
    if isinstance(memory, GPUArray | DeviceAllocation):
        return memory
    if hasattr(memory, "__index__"):
        return np.uintp(memory.__index__())
    try:
        buffer = memoryview(argument)
    except TypeError:
        return argument
    is_number = buffer.format.lstrip("@<>=") in tuple("?hHiIlLqQfd") and buffer.ndim == 0  # ctypes
    return np.asarray(buffer)[()] if is_number else bytes(buffer)


def write_back(argument: Any, passed: Any) -> None:
    """Called after the launch for each copy that the kernel may have changed."""
    if isinstance(argument, ArgumentHandler):
        if argument._copies_back:
            passed.astype(argument._host.dtype, copy=False).get(argument._host)
    elif isinstance(passed, _StandIn) and not passed.original._readonly:
        passed.write_back()
