"""CuPy's array type. Its operators and indexing are in src/python/cupy/."""

import sys
from functools import cache
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._array import protocols
from pygpu._base.arguments import along, deliver, with_axis
from pygpu._core import GPUArray
from pygpu._numpy import putting, taking, views
from pygpu._numpy.iterators import flatiter
from pygpu._numpy.keys import as_index
from pygpu._numpy.math.reductions import ptp
from pygpu._peers.cupy.devices import Device, number_of
from pygpu._peers.cupy.memory import MemoryPointer, place_for_array, pointer_to
from pygpu._peers.cupy.mirrors import class_mirror, function_mirror
from pygpu._peers.cupy.streams import Stream, given_or_current

# GPUArray's methods that mean the same to CuPy, and give arrays.
_COMPUTING = """argpartition argsort choose clip compress cumprod cumsum dot flatten nonzero repeat
    round searchsorted trace __array_ufunc__"""
_REDUCING = "all any max mean min prod std sum var"
_KEEPING_ORDER = "byteswap copy ravel reshape squeeze swapaxes to_device transpose"
_KEEPING_CLASS = """T real imag ravel reshape squeeze swapaxes transpose __getitem__ __abs__ __neg__
    __add__ __radd__ __sub__ __rsub__ __mul__ __rmul__ __truediv__ __rtruediv__ __floordiv__
    __rfloordiv__ __mod__ __rmod__ __pow__ __rpow__ __and__ __rand__ __or__ __ror__ __xor__ __rxor__
    __invert__ __eq__ __ne__ __lt__ __le__ __gt__ __ge__ __array_ufunc__"""


class _ArrayType(type):
    """CuPy has one array type, so its programs take every device array for an instance."""

    def __instancecheck__(cls, instance: object) -> bool:
        return cls.__subclasscheck__(type(instance))

    def __subclasscheck__(cls, subclass: type) -> bool:
        return type.__subclasscheck__(GPUArray if cls is ndarray else cls, subclass)


class ndarray(_core.CuPyArray, metaclass=_ArrayType):
    """A pygpu.GPUArray that follows CuPy where that differs from NumPy."""

    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]
    _c_contiguous, _f_contiguous = GPUArray._is_c_contiguous, GPUArray._is_f_contiguous
    _shape, _strides = GPUArray.shape, GPUArray.strides

    def __new__(
        cls,
        shape: Any,
        dtype: Any = float,
        memptr: Any = None,
        strides: Any = None,
        order: Any = "C",
    ) -> "ndarray":
        if memptr is None:
            self = super().__new__(cls, shape, dtype, strides=strides, order=order)
        else:
            device, owner, place = place_for_array(memptr)
            with Device(number_of(device)):
                self = super().__new__(cls, shape, dtype, None, owner, place, strides, order)
        self.__array_finalize__(None)
        return self

    def __init_subclass__(cls, **keywords: Any) -> None:
        """The views of a subclass's array, and the results of its operators, are of its class."""
        super().__init_subclass__(**keywords)
        for name in _KEEPING_CLASS.split():
            if (member := getattr(cls, name)) is getattr(ndarray, name):
                setattr(cls, name, _keeping_class(member))

    def __array_finalize__(self, obj: Any) -> None:
        """For a subclass: called with the array that a new one comes from, or with None."""

    def view(self, dtype: Any = None, type: Any = None) -> GPUArray:
        """The same memory as another dtype, or as a subclass."""
        if isinstance(dtype, _ArrayType):
            dtype, type = None, dtype
        view = _view(self) if dtype is None else _view(self, dtype)
        return as_class(view, type or self.__class__, self)

    def __init__(self, *args: Any, **keywords: Any) -> None:
        """Takes what a subclass passes on. The array is whole by now."""

    @property
    def data(self) -> MemoryPointer:
        """The place of the first element."""
        return pointer_to(_core.place_of(self))

    def set(self, arr: Any, stream: Any = None) -> None:  # type: ignore[override]
        """Overwrites the array from a host array of its shape and dtype. On any stream but the null
        one, a page-locked array is read later, in its turn."""
        if isinstance(arr, np.ndarray) and arr.dtype != self.dtype:
            raise TypeError(f"cannot set an array of {self.dtype} from one of {arr.dtype}")
        if (stream := given_or_current(stream)) is Stream.null:
            return super().set(arr)
        with stream:
            return super().set_async(arr)

    def conj(self, out: Any = None) -> GPUArray:
        """The complex conjugate; a real array itself."""
        return self if self.dtype.kind != "c" and out is None else _conjugate(self, out)

    conjugate = conj

    def reduced_view(self, dtype: Any = None) -> GPUArray:
        """A view with as few axes as its strides allow."""
        array, outer_stride = self.view(dtype), None
        shape: list[int] = []
        if array.flags.c_contiguous:
            return array.ravel() if array.ndim else array
        for extent, stride in zip(array.shape, array.strides, strict=True):
            if extent > 1:
                shape.append(shape.pop() * extent if outer_stride == extent * stride else extent)
                outer_stride = stride
        return array.reshape(shape)

    def scatter_add(self, slices: Any, value: Any) -> None:
        """a[slices] += value, where an index that repeats counts each time."""
        _core.add.at(self, slices, value)

    def scatter_max(self, slices: Any, value: Any) -> None:
        """As scatter_add, for the maximum."""
        _core.maximum.at(self, slices, value)

    def scatter_min(self, slices: Any, value: Any) -> None:
        """As scatter_add, for the minimum."""
        _core.minimum.at(self, slices, value)

    def toDlpack(self) -> Any:
        """A DLPack capsule of the array's memory."""
        return self.__dlpack__()

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if len(types) == 1 or all(issubclass(kind, GPUArray | np.ndarray) for kind in types):
            return _counterpart(function)(*args, **kwargs)
        return NotImplemented

    def __array_namespace__(self, /, *, api_version: Any = None) -> Any:
        super().__array_namespace__(api_version=api_version)
        return sys.modules["pygpu.cupy"]

    def __copy__(self) -> GPUArray:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> GPUArray:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return sys.modules["pygpu.cupy"].array, (fetch(self, order="A"),)

    def __repr__(self) -> str:  # type: ignore[override]
        return GPUArray.__repr__(self, "array(")  # type: ignore[call-arg]


_core.register_cupy(ndarray)
_conjugate = function_mirror(_core.conjugate)
_view = function_mirror(GPUArray.view, keeps_order=True)


def as_class(result: Any, cls: Any, source: GPUArray) -> Any:
    """An array of the layer as a view of a subclass. Anything else stays as it is."""
    if cls in (ndarray, GPUArray) or type(result) is not ndarray:
        return result
    if not (isinstance(cls, _ArrayType) and issubclass(cls, ndarray)):
        raise TypeError(f"a view's type must be cupy.ndarray or a subclass, not {cls!r}")
    layout = result.shape, result.dtype, None, result, _core.place_of(result), result.strides
    with Device(number_of(result.device)):
        view = _core.CuPyArray.__new__(cls, *layout)
    view._readonly = result._readonly
    view.__array_finalize__(source)
    return view


def _keeping_class(member: Any) -> Any:
    if not callable(member):
        return property(_keeping_class(member.__get__), member.__set__)
    return lambda self, *args, **keywords: as_class(
        member(self, *args, **keywords), type(self), self
    )


@cache
def _counterpart(function: Any) -> Any:
    """The layer's function for one of NumPy's, or else the mirror of pygpu's."""
    own: Any = sys.modules["pygpu.cupy"]
    for name in (*function.__module__.split(".")[1:], function.__name__):
        own = getattr(own, name, None)
    return own or function_mirror(protocols._counterpart(function))


def fetch(
    a: GPUArray, stream: Any = None, order: str = "C", out: Any = None, blocking: bool = True
) -> np.ndarray[Any, Any]:
    """ndarray.get with arguments."""
    if isinstance(stream, np.ndarray):  # pygpu's own code passes `out` first
        stream, out = None, stream
    with given_or_current(stream):
        if out is not None:
            return GPUArray.get(a, out, async_=not blocking)
        is_fortran = (order := (order or "C").upper()) == "F" or (order in "AK" and a.flags.fnc)
        return GPUArray.get(GPUArray.astype(a, a.dtype, "CF"[is_fortran], copy=False))


def take(
    a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "wrap"
) -> GPUArray:
    """The slices at some indices along an axis. An index out of range wraps around."""
    if mode != "wrap" or (index := as_index(indices)).dtype.kind not in "iu":
        return taking.take(a, indices, axis, out, mode)
    a, axis = with_axis(a, axis)
    return deliver(_core.as_cupys(a)[along(axis, index)], out, "unsafe")


def put(a: Any, ind: Any, v: Any, mode: str = "wrap") -> None:
    """Stores values at indices into the flattened array. An index out of range wraps around."""
    putting.put(a, ind, v, mode)


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> GPUArray:
    """A view of a diagonal, which is as writable as the array."""
    view = views.diagonal(a, offset, axis1, axis2)
    view._readonly = getattr(a, "_readonly", True)
    return view


def position_finder(function: Any, *order: str) -> Any:
    """The mirror of argmax or its kin, to which CuPy adds a dtype. `order` is its parameters'."""

    def adapter(a: Any, *args: Any, **keywords: Any) -> GPUArray:
        keywords.update(zip(order, args, strict=False))
        dtype, positions = keywords.pop("dtype", None), function(a, **keywords)
        return positions if dtype is None else positions.astype(dtype, copy=False)

    return function_mirror(function, adapter=adapter, keywords=["dtype"], positional=2)


def _inherit() -> None:
    members = {name: function_mirror(getattr(GPUArray, name)) for name in _COMPUTING.split()}
    for name in _REDUCING.split():
        members[name] = function_mirror(getattr(GPUArray, name), reduces=True)
    for name in _KEEPING_ORDER.split():
        members[name] = function_mirror(getattr(GPUArray, name), keeps_order=True)
    for name in ("argmax", "argmin"):
        members[name] = position_finder(getattr(GPUArray, name), "axis", "out", "dtype", "keepdims")
    members |= {each.__name__: function_mirror(each) for each in (take, put, diagonal, ptp)}
    members["mT"] = property(function_mirror(GPUArray.mT.fget))  # type: ignore[attr-defined]
    members["flat"] = GPUArray.flat.getter(class_mirror(flatiter))  # type: ignore[attr-defined]
    for name, member in members.items():
        setattr(ndarray, name, member)


_inherit()
