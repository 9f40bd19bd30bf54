"""What to use in place of the names of NumPy and CuPy that pygpu lacks."""

import numpy as np

_ADVICE = {
    "RawKernel": "use pygpu.compiler.SourceModule",
    "RawModule": "use pygpu.compiler.SourceModule",
    "cuda": "use pygpu.synchronize(), or pygpu.driver for streams and events",
    "get_default_memory_pool": "use pygpu.stats() and pygpu.free_cached_memory()",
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
