"""PyCUDA's questions about the device and the platform."""

import numpy as np

from pygpu._kernels.launch_arguments import Out
from pygpu._peers.cuda.compiler import SourceModule


def platform_bits() -> int:
    """The width of a pointer."""
    return 8 * np.dtype(np.intp).itemsize


def has_stack() -> bool:
    """Whether kernels may recurse, as they may on every device that pygpu supports."""
    return True


def has_double_support() -> bool:
    """Whether kernels can use float64, as they can on every device that pygpu supports."""
    return True


def sizeof(type_name: str, preamble: str = "") -> int:
    """The size of a C++ type in kernels."""
    kernel = f'extern "C" __global__ void measure(size_t *size) {{ *size = sizeof({type_name}); }}'
    size = np.zeros(1, np.uintp)
    module = SourceModule(f"{preamble}\n{kernel}", no_extern_c=True)
    module.get_function("measure")(Out(size), block=(1, 1, 1))
    return int(size[0])
