"""Makes SciPy's ufuncs of the extension's operations, and finds ours for one of SciPy's."""

import sys
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.ufuncs import common_dtype


class _Rules:
    """Answers for a special function what a NumPy ufunc answers for itself."""

    identity = signature = None

    def __init__(self, name: str, inputs: int, outputs: int, loops: str) -> None:
        self.__name__, self._inputs, self._loops = name, inputs, loops
        self.nargs = inputs + outputs
        self.types = [f"{code * inputs}->{code * outputs}" for code in loops]

    def resolve_dtypes(
        self, types: tuple[Any, ...], signature: Any = None, casting: Any = "same_kind"
    ) -> tuple[np.dtype[Any], ...]:
        """As numpy.ufunc.resolve_dtypes."""
        inputs, outs = types[: self._inputs], types[self._inputs :]
        common = common_dtype(*inputs)
        if common.kind == "c" and common.char not in self._loops:
            raise TypeError(f"pygpu.special.{self.__name__} takes real arguments, not {common}")
        loop = np.dtype(
            signature[-1] if signature else common if common.char in self._loops else "d"
        )
        if loop.char not in self._loops:
            raise TypeError(f"{self.__name__} computes in float32 or float64, not {loop}")
        casts = [(given, loop) for given in inputs if isinstance(given, np.dtype)]
        for source, target in casts + [(loop, out) for out in outs if out is not None]:
            if not np.can_cast(source, target, casting):
                raise TypeError(f"{self.__name__} cannot cast {source} to {target} ({casting=})")
        return (loop,) * self.nargs


_defined: dict[str, _core.ufunc] = {}


def define(
    name: str, inputs: int = 1, loops: str = "fd", results: tuple[str, ...] = ()
) -> _core.ufunc:
    """The ufunc for the operation of this name, or for those of its two `results`.

    `loops` are the codes of its dtypes.
    """
    if name not in _defined:
        results = results or (name,)
        rules = _Rules(name, inputs, len(results), loops)
        _defined[name] = _core.special_ufunc(name, rules, results[0], results[-1])
    return _defined[name]


def adopt(foreign: np.ufunc) -> _core.ufunc:
    """Finds and remembers our version of a SciPy ufunc. Whoever has one has imported SciPy."""
    name = foreign.__name__
    if name not in _defined or getattr(sys.modules.get("scipy.special"), name, None) is not foreign:
        raise TypeError(
            f"pygpu has no {foreign!r}; to compute it on the host, fetch the array with get()"
        )
    _core.by_numpy_ufunc[foreign] = _defined[name]
    return _defined[name]
