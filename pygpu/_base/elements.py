"""Elements, as in `pivot = a[i]`, in the hands of code that may or may not write to them."""

from pygpu import _core
from pygpu._core import GPUArray

Watched = list[tuple[GPUArray, GPUArray, GPUArray]]


def own_memory(a: GPUArray) -> GPUArray:
    """A view through which neither a write nor an address reaches an element's array."""
    return a if a._place is None else _core.strided(a, a.shape, a.strides)


def _bytes_of(a: GPUArray) -> GPUArray:
    return _core.strided(a, (a.itemsize,), (1,), 0, "u1")


def addressed(element: GPUArray) -> GPUArray:
    """What `ptr` and `gpudata` point to: the place in the array, unless that holds another value.

    So the address always shows the element's value, and `a[i].gpudata` is a place to write to.
    """
    place = element._place
    if place is not None and (_bytes_of(place) == _bytes_of(element)).all():
        return place
    return own_memory(element)


def watch(element: GPUArray, watched: Watched) -> None:
    """Call before a kernel that gets the element's own memory, and may write to it."""
    if (place := element._place) is not None and not place._readonly:
        now = _bytes_of(element)
        watched.append((_bytes_of(place), now, now.copy()))


def pass_on_writes(watched: Watched) -> None:
    """Stores each element that the kernel changed in its array. This needs no wait."""
    for place, now, before in watched:
        _core.assign_where(place, (now != before).any(), now)
