"""PyCUDA's copies and memsets of two and three axes, as operations on strided views.

They run on the default stream, which is ordered against any stream that is given.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._core import DeviceAllocation, GPUArray
from pygpu._kernels.addresses import device_address
from pygpu._kernels.textures import no_textures
from pygpu._peers.arguments import check_stream


def _memset(bits: int) -> Callable[..., None]:
    def memset(
        dest: Any, pitch: int, data: int, width: int, height: int, stream: Any = None
    ) -> None:
        """Store a value `width` times in each of `height` rows that start `pitch` bytes apart."""
        check_stream(stream)
        if height > 1 and pitch < width * bits // 8:
            raise ValueError(f"rows of {width} values of {bits} bits overlap at pitch {pitch}")
        dtype = f"{'i' if data < 0 else 'u'}{bits // 8}"
        rows = GPUArray((height, width), dtype, gpudata=dest, strides=(pitch, bits // 8))
        rows.fill(operator.index(data))

    return memset


memset_d2d8 = memset_d2d8_async = _memset(8)
memset_d2d16 = memset_d2d16_async = _memset(16)
memset_d2d32 = memset_d2d32_async = _memset(32)


def _unified(buffer: Any) -> tuple[Any, bool]:
    """The memory, and whether it is the host's. What as_buffer gave is the device's."""
    if hasattr(getattr(buffer, "obj", None), "device_memory"):
        return np.frombuffer(buffer, np.uint8).ctypes.data, False
    return buffer, not isinstance(buffer, GPUArray | DeviceAllocation | int)


class Memcpy2D:
    """A copy of `height` rows of `width_in_bytes`. Set the attributes and both ends, then call."""

    width_in_bytes = height = 0
    src_x_in_bytes = src_y = src_z = src_pitch = src_height = 0
    dst_x_in_bytes = dst_y = dst_z = dst_pitch = dst_height = 0
    depth = 1

    def __init__(self) -> None:
        self._ends: dict[str, tuple[Any, bool]] = {}  # the memory, and whether it is the host's

    def set_src_host(self, buffer: Any) -> None:
        """Copies from this host buffer."""
        self._ends["src"] = buffer, True

    def set_src_device(self, devptr: Any) -> None:
        """Copies from this device memory."""
        self._ends["src"] = devptr, False

    def set_src_unified(self, buffer: Any) -> None:
        """Copies from memory on either side."""
        self._ends["src"] = _unified(buffer)

    def set_dst_host(self, buffer: Any) -> None:
        """Copies to this host buffer."""
        self._ends["dst"] = buffer, True

    def set_dst_device(self, devptr: Any) -> None:
        """Copies to this device memory."""
        self._ends["dst"] = devptr, False

    def set_dst_unified(self, buffer: Any) -> None:
        """Copies to memory on either side."""
        self._ends["dst"] = _unified(buffer)

    set_src_array = set_dst_array = no_textures

    def _view(self, end: str) -> Any:
        if end not in self._ends:
            raise ValueError(f"call set_{end}_host() or set_{end}_device() before copying")
        memory, on_host = self._ends[end]
        x, y, z, pitch, rows = (
            getattr(self, f"{end}_{name}") for name in ("x_in_bytes", "y", "z", "pitch", "height")
        )
        pitch, rows = pitch or self.width_in_bytes, rows or self.height
        if pitch < self.width_in_bytes or (self.depth > 1 and rows < self.height):
            raise ValueError(
                f"{end}_pitch={pitch} and {end}_height={rows} leave no room for "
                f"{self.height} rows of {self.width_in_bytes} bytes"
            )
        shape, strides = (self.depth, self.height, self.width_in_bytes), (rows * pitch, pitch, 1)
        offset = z * strides[0] + y * pitch + x
        if on_host:
            return np.ndarray(shape, np.uint8, memory, offset, strides)
        memory = getattr(memory, "gpudata", memory)
        start = memory if isinstance(memory, DeviceAllocation) else operator.index(memory)
        return GPUArray(shape, np.uint8, gpudata=start + offset, strides=strides)

    def __call__(self, aligned: Any = False, stream: Any = None) -> None:
        check_stream(stream)
        source, target = self._view("src"), self._view("dst")
        word = _widest_word(source, target)
        source, target = source.view(word), target.view(word)
        if isinstance(source, np.ndarray):
            is_plain_upload = source.flags.c_contiguous and isinstance(target, GPUArray)
            if not is_plain_upload and device_address(source):
                _core.synchronize()  # the host gathers the rows, which a kernel may still write
            target[...] = source
        elif isinstance(target, np.ndarray):
            source.get(target)
        elif source.device is target.device:
            target[...] = source
        else:
            target[...] = _core.to_gpu(source, device=target.device)


def _widest_word(*views: Any) -> str:
    """The dtype in which rows of bytes can be moved fastest."""
    starts = [view._address if isinstance(view, GPUArray) else view.ctypes.data for view in views]
    steps = [step for view in views for step in view.strides[:2]]
    return f"u{math.gcd(8, views[0].shape[2], *starts, *steps)}"


class Memcpy3D(Memcpy2D):
    """As Memcpy2D, for `depth` planes that start `src_height` and `dst_height` rows apart."""


class Memcpy3DPeer(Memcpy3D):
    """As Memcpy3D. Allocations know their devices, so the contexts are not needed."""

    def set_src_context(self, ctx: Any) -> None:
        """Does nothing: an address already names its device."""

    set_dst_context = set_src_context
