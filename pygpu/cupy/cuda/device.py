"""cupy.cuda.device."""

from pygpu._peers.cupy.devices import Device, get_compute_capability, get_device_id
from pygpu._peers.cupy.mirrors import finish as _finish

_finish(__name__)
