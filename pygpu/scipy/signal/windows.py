"""scipy.signal.windows: made on the host by SciPy, and given as device arrays."""

import typing as _typing

from pygpu.scipy._support import finish as _finish
from pygpu.scipy.signal._design import Design as _Design

_NAMES = """
    barthann bartlett blackman blackmanharris bohman boxcar chebwin cosine dpss exponential flattop
    gaussian general_cosine general_gaussian general_hamming get_window hamming hann kaiser
    kaiser_bessel_derived lanczos nuttall parzen taylor triang tukey
"""
globals().update({name: _Design(f"windows.{name}") for name in _NAMES.split()})

if _typing.TYPE_CHECKING:  # SciPy's designs come from a table

    def __getattr__(name: str) -> _typing.Any: ...


_finish(__name__)
