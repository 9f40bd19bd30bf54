"""What to use in place of the names of NumPy and CuPy that pygpu lacks."""

import numpy as np

_ADVICE = {
    **dict.fromkeys(
        ["RawKernel", "RawModule", "cuda", "get_default_memory_pool", "memoize"],
        "CuPy's names are in its layer: import pygpu.cupy as cp",
    ),
    "ma": "use NaN with nanmean and its relatives, or the where= argument of a reduction",
    "matrix": "use an array and the @ operator",
    "polynomial": "use polyfit, polyval and poly1d, or numpy.polynomial on the host",
}


def missing(name: str) -> AttributeError:
    advice = _ADVICE.get(name)
    if not advice and name in np.__all__ and not name.startswith("_"):
        advice = f"numpy.{name} works on the host, with arrays fetched by get()"
    return AttributeError(
        f"module 'pygpu' has no attribute {name!r}" + f"; {advice}" * bool(advice)
    )
