"""cupy.cuda.cufft."""

from pygpu._base.errors import DeviceError as CuFFTError
from pygpu._peers.cupy.transforms import (
    CUFFT_C2C, CUFFT_C2R, CUFFT_D2Z, CUFFT_FORWARD, CUFFT_INVERSE, CUFFT_R2C, CUFFT_Z2D, CUFFT_Z2Z,
    Plan1d, PlanNd,
)  # fmt: skip
from pygpu._peers.cupy.mirrors import finish as _finish

_finish(__name__)
