"""The rare paths of a ufunc call, and what the extension asks NumPy about dtypes."""

from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.arguments import as_mask
from pygpu._base.transfers import download_into
from pygpu._core import GPUArray


def resolve_dtypes(ufunc: np.ufunc, types: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return ufunc.resolve_dtypes(types, **keywords)


def common_dtype(*types: Any) -> np.dtype[Any]:
    """The promotion of dtypes and of Python's int, float and complex, which give way to them."""
    return np.result_type(*(kind() if isinstance(kind, type) else kind for kind in types))


def _on_device(out: object) -> GPUArray | None:
    if isinstance(out, np.ndarray):
        return _core.to_gpu(out)
    if out is None or isinstance(out, GPUArray):
        return out
    raise TypeError(f"out must be an array, not {type(out).__name__}")


def call(
    ufunc: _core.ufunc,
    *arguments: Any,
    out: Any = None,
    where: Any = True,
    order: Any = "K",
    **options: Any,
) -> Any:
    """A call with `where` or `order`, or with an output on the host, as in `ndarray += a`."""
    inputs = arguments[: ufunc.nin]
    given = arguments[ufunc.nin :]
    if out is not None and out is not ...:
        given = out if isinstance(out, tuple) else (out,)
        if len(given) != ufunc.nout:
            error = ValueError if isinstance(out, tuple) else TypeError
            raise error(f"out must be a tuple of {ufunc.nout} for {ufunc.__name__}()")
    given += (None,) * (ufunc.nout - len(given))
    outputs = [_on_device(output) for output in given]
    masked = where is not True
    if masked:
        where = as_mask(where)
        if ufunc is _core.power and isinstance(inputs[1], GPUArray | np.ndarray | list):
            inputs = (inputs[0], _core.where(where, inputs[1], False))  # hidden ones must not raise
    targets = [_core.empty_like(o) if masked and o is not None else o for o in outputs]
    computed = ufunc(*inputs, out=tuple(targets), **options)

    results = []
    for value, output, destination in zip(
        computed if ufunc.nout > 1 else [computed], outputs, given, strict=True
    ):
        if output is None:
            value = _core.where(where, value, False) if masked else value
            destination = value.astype(value.dtype, order=order, copy=False)
        elif masked and destination is output:
            _core.assign_where(output, where, value)
        elif masked:
            np.copyto(destination, np.asarray(value), where=np.asarray(where))
        elif destination is not output:
            download_into(destination, output)
        results.append(destination)
    return tuple(results) if ufunc.nout > 1 else results[0]
