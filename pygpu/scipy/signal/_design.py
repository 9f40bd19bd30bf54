"""Filter design and windows: a few numbers, which SciPy itself makes on the host."""

import inspect
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from pygpu._core import GPUArray
from pygpu.scipy._parameters import MOST_BYTES, host_values, known_upload
from pygpu.scipy._support import host_scipy

_NAMES = """
    bessel butter cheby1 cheby2 ellip gammatone iircomb iirdesign iirfilter iirnotch iirpeak
    buttord cheb1ord cheb2ord ellipord besselap buttap cheb1ap cheb2ap ellipap
    firls firwin firwin2 kaiser_atten kaiser_beta kaiserord minimum_phase remez savgol_coeffs
    check_COLA check_NOLA get_window max_len_seq lfilter_zi lfiltic sosfilt_zi
    bilinear bilinear_zpk lp2bp lp2bp_zpk lp2bs lp2bs_zpk lp2hp lp2hp_zpk lp2lp lp2lp_zpk
    cont2discrete normalize sos2tf sos2zpk ss2tf ss2zpk tf2sos tf2ss tf2zpk zpk2sos zpk2ss zpk2tf
    invres invresz residue residuez unique_roots
    findfreqs freqs freqs_zpk freqz freqz_sos freqz_zpk group_delay sosfreqz
"""
__all__ = _NAMES.split()


def _scipys(path: str) -> Callable[..., Any]:
    module, _, name = f"signal.{path}".rpartition(".")
    function: Callable[..., Any] = getattr(host_scipy(module, f"signal.{path}"), name)
    return function


def _map_arrays(convert: Callable[[Any], Any], kind: type, value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_map_arrays(convert, kind, item) for item in value)
    return convert(value) if isinstance(value, kind) else value


def _as_key(value: Any) -> Any:
    """What tells an argument from all others. Raises TypeError unless it is small, plain data."""
    if isinstance(value, str | int | float | complex | np.number) or value is None:
        return type(value), value
    if isinstance(value, tuple | list):
        return type(value), *map(_as_key, value)
    if isinstance(value, np.ndarray | GPUArray) and value.nbytes <= MOST_BYTES:
        return value.dtype, value.shape, host_values(value).tobytes()
    raise TypeError


@lru_cache(maxsize=256)
def _place_for_result(path: str, arguments: Any) -> list[Any]:
    return []


def designed(path: str, *args: Any, **kwargs: Any) -> Any:
    """The result of SciPy's function, on the host. It is shared, and must not be written to."""
    try:
        place = _place_for_result(path, _as_key((args, *kwargs.items())))
    except TypeError:
        place = []
    if place:
        return place[0]
    args, items = _map_arrays(
        lambda a: host_values(a).copy()[()], GPUArray, (args, [*kwargs.items()])
    )
    # Copies, as SciPy may return an array that it was given.
    result = _map_arrays(np.copy, np.ndarray, _scipys(path)(*args, **dict(items)))
    parts = result if isinstance(result, tuple) else (result,)
    if all(getattr(part, "nbytes", 0) <= MOST_BYTES for part in parts):
        place.append(result)
    return result


class Design:
    """One of SciPy's functions, with device arrays for results. SciPy is loaded at first use."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.__name__ = self.__qualname__ = path.rpartition(".")[2]
        self.__doc__ = f"scipy.signal.{path}, computed on the host. Its arrays are on the device."

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return _map_arrays(known_upload, np.ndarray, designed(self._path, *args, **kwargs))

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(_scipys(self._path))

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<function {self.__module__}.{self.__name__}>"


globals().update({name: Design(name) for name in __all__})
