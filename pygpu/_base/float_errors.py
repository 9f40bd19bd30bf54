"""numpy.errstate for device arrays, where it asks for more than a warning.

A GPU has no floating-point flags. So each call then looks at its result for what an error leaves
behind, such as an infinity, and waits to learn if there is any. If so, NumPy repeats the suspect
part on the host. It alone decides whether that is an error, and raises, calls or logs.

Steps within pygpu's own functions are not checked, as many divide by zero in a branch that `where`
then drops. Such a function is checked as a whole, if it is marked with `heeding_errstate`.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from pygpu import _core
from pygpu._base.arguments import Function
from pygpu._core import GPUArray, as_array

_DIVISIONS = ("floor_divide", "remainder", "fmod", "divmod", "reciprocal")
# Their results are often zero, and never underflow.
_EXACT = ("absolute", "add", "ceil", "floor", "negative", "rint", "subtract", "trunc")


def watched_kinds() -> set[str]:
    return {kind for kind, mode in np.geterr().items() if mode not in ("ignore", "warn")}


def _is_users_call(*arguments: Any) -> bool:
    """Whether the caller's caller is outside pygpu, with arrays that follow NumPy's rules."""
    frame = sys._getframe(2)
    is_own = frame.f_globals.get("__name__", "").startswith("pygpu.")
    is_dispatch = frame.f_code.co_name == "__array_function__"
    return (is_dispatch or not is_own) and not any(
        isinstance(each, _core.PeerArray) for each in arguments
    )


def _any_of(test: Callable[[Any], Any], values: list[Any]) -> Any:
    return functools.reduce(_core.logical_or, map(test, values))


def _suspects(name: str, inputs: list[Any], result: GPUArray, kinds: set[str]) -> Any:
    """A mask of the elements at which an error of these kinds may have happened, or False."""
    if result.dtype.kind in "iu" and name in _DIVISIONS:
        return (inputs[-1] == 0) | (inputs[-1] == -1)
    if result.dtype.kind not in "fc":
        return False
    numbers = [x for x in inputs if not isinstance(x, int)] or [0]  # a huge int has no isnan
    found: Any = False
    if "invalid" in kinds:
        found |= _core.isnan(result) & ~_any_of(_core.isnan, numbers)
    if kinds & {"divide", "over"}:
        found |= ~_core.isfinite(result) & ~_any_of(lambda x: ~_core.isfinite(x), numbers)
    if "under" in kinds and name not in _EXACT:
        tiny = abs(result) < np.finfo(result.dtype).smallest_normal
        found |= tiny & ~_any_of(lambda x: x == 0, inputs)
    return found


def _picked(value: Any, suspects: GPUArray) -> Any:
    """On the host. A number stays what it is, and so gives way in promotion as before."""
    if not isinstance(value, GPUArray):
        return value
    if value._gives_way:
        return value.item()
    return _core.where(suspects, value, value)[suspects].get()  # which broadcasts the value


def call_ufunc(ufunc: _core.ufunc, *arguments: Any, **options: Any) -> Any:
    """As in NumPy, the outputs are written before an error is raised."""
    replay, kinds = None, watched_kinds()
    is_checked = _is_users_call(*arguments) and isinstance(ufunc._numpy, np.ufunc)
    with np.errstate(all="ignore"):
        if is_checked and len(arguments) >= ufunc.nin:
            replay = _replay_of(ufunc, arguments, options, kinds)
        result = ufunc(*arguments, **options)
    if replay:
        replay()
    return result


def _replay_of(
    ufunc: _core.ufunc, arguments: tuple[Any, ...], options: dict[str, Any], kinds: set[str]
) -> Callable[[], Any] | None:
    """NumPy's call on the suspect elements. It comes first, as an output may be an input too."""
    loop = {key: options[key] for key in options.keys() & {"dtype", "casting", "signature"}}
    given = options.get("out", arguments[ufunc.nin :])
    outputs = given if isinstance(given, tuple) else (given,)
    results = ufunc(*arguments[: ufunc.nin], where=options.get("where", True), **loop)
    result = results[0] if ufunc.nout > 1 else results
    inputs = [x if np.isscalar(x) else as_array(x) for x in arguments[: ufunc.nin]]
    narrowed = getattr(outputs[0], "dtype", None) if ufunc.nout == len(outputs) == 1 else None
    if narrowed is not None and narrowed.kind == result.dtype.kind:
        result = result.astype(narrowed)
    suspects = _suspects(ufunc.__name__, inputs, result, kinds)
    if suspects is False:
        return None
    suspects = _core.full(result.shape, True, device=result.device) & suspects
    suspects &= _core.asarray(options.get("where", True), bool, device=result.device)
    if not (count := int(suspects.sum())):
        return None
    if narrowed is not None:
        loop["out"] = np.empty(count, narrowed)
    return functools.partial(ufunc._numpy, *(_picked(x, suspects) for x in inputs), **loop)


def check_cast(source: GPUArray, target: GPUArray) -> None:
    """Call before floats are converted to the target's dtype."""
    if not _is_users_call(source, target):
        return
    kinds, dtype = watched_kinds(), target.dtype
    with np.errstate(all="ignore"):
        values = as_array(source) if dtype.kind == "c" else as_array(source).real
        if dtype.kind in "iu":
            suspects = ~(abs(values) < min(np.iinfo(dtype).max, 2**15))
        else:
            suspects = _suspects("cast", [values], values.astype(dtype), kinds)
        host = values[suspects].get() if suspects is not False and suspects.any() else None
    if host is not None:
        host.astype(dtype)


def _on_host(value: Any) -> Any:
    if isinstance(value, _core.ufunc):
        return value._numpy
    return value.get() if isinstance(value, GPUArray) else value


def _holds(test: Callable[[Any], GPUArray], values: Any) -> bool:
    arrays = (x for x in values if isinstance(x, GPUArray | np.ndarray) and x.dtype.kind in "fc")
    return any(test(as_array(x)).any() for x in arrays)


def call_whole(function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """NumPy repeats the whole call, unless the result is ordinary or NaN in the data causes it."""
    is_checked, underflows = _is_users_call(*args), "under" in watched_kinds()

    def tiny(x: GPUArray) -> Any:
        return np.finfo(x.dtype).smallest_normal * underflows

    with np.errstate(all="ignore"):
        result = function(*args, **options)
        results = result if isinstance(result, tuple | list) else [result]
        if not is_checked or not _holds(lambda x: ~_core.isfinite(x) | (abs(x) < tiny(x)), results):
            return result
        inputs = [*args, *(value for key, value in options.items() if key != "out")]
        if options.get("out") is not None and any(x is options["out"] for x in inputs):
            return result  # the input is gone
        if _holds(_core.isnan, inputs) and not _holds(_core.isinf, [*inputs, *results]):
            return result
    owner = np.linalg if function.__module__.startswith("pygpu.linalg") else np
    is_method = args and isinstance(args[0], _core.ufunc)
    numpys = getattr(np.ufunc if is_method else owner, function.__name__)
    numpys(*map(_on_host, args), **{key: _on_host(value) for key, value in options.items()})
    return result


def checked_builtin(name: str) -> Callable[..., Any]:
    """A function of the extension, which goes on as usual once errors are ignored."""
    return functools.partial(call_whole, getattr(_core, name))


def heeding_errstate(function: Function) -> Function:
    """For a function that NumPy has under the same name, and whose arithmetic can go wrong."""
    return cast(Function, functools.update_wrapper(_core.HeedingFunction(function), function))
