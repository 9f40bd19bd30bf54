"""cupy.cuda.stream."""

from pygpu._peers.cupy.streams import (
    Event, ExternalStream, Stream, get_current_stream, get_elapsed_time,
)  # fmt: skip
from pygpu._peers.cupy.mirrors import finish as _finish

_finish(__name__)
