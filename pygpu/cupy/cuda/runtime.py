"""cupy.cuda.runtime: the common calls of CUDA's runtime, on numbers and addresses."""

from types import SimpleNamespace as _Namespace
from typing import Any as _Any

from pygpu import _core
from pygpu._base.errors import DeviceError as CUDARuntimeError
from pygpu._base.errors import LogicError as _LogicError
from pygpu._peers.cupy import devices as _devices
from pygpu._peers.cupy import memory as _memory
from pygpu._peers.cupy.devices import get_device_id as getDevice
from pygpu._peers.cupy.mirrors import finish as _finish
from pygpu._peers.cupy.streams import ExternalStream as _ExternalStream

is_hip = False
memcpyHostToHost, memcpyHostToDevice, memcpyDeviceToHost, memcpyDeviceToDevice = range(4)
memcpyDefault = 4
memoryTypeUnregistered, memoryTypeHost, memoryTypeDevice, memoryTypeManaged = range(4)
hostAllocDefault, hostAllocPortable, hostAllocMapped, hostAllocWriteCombined = 0, 1, 2, 4
streamDefault, streamNonBlocking, streamLegacy, streamPerThread = 0, 1, 1, 2
cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize = range(3)
globals().update({f"cudaDevAttr{name}": int(each) for name, each in _devices.ATTRIBUTES.items()})

# The fields of cudaDeviceProp that are not named as their attribute is, but for the first letter.
_PROPERTIES = {
    "sharedMemPerBlock": "MaxSharedMemoryPerBlock",
    "sharedMemPerBlockOptin": "MaxSharedMemoryPerBlockOptin",
    "sharedMemPerMultiprocessor": "MaxSharedMemoryPerMultiprocessor",
    "reservedSharedMemPerBlock": "ReservedSharedMemoryPerBlock",
    "regsPerBlock": "MaxRegistersPerBlock",
    "regsPerMultiprocessor": "MaxRegistersPerMultiprocessor",
    "maxBlocksPerMultiProcessor": "MaxBlocksPerMultiprocessor",
    "totalConstMem": "TotalConstantMemory",
    "major": "ComputeCapabilityMajor",
    "minor": "ComputeCapabilityMinor",
    "kernelExecTimeoutEnabled": "KernelExecTimeout",
    "deviceOverlap": "GpuOverlap",
    "ECCEnabled": "EccEnabled",
    "memoryBusWidth": "GlobalMemoryBusWidth",
    "pciBusID": "PciBusId",
    "pciDeviceID": "PciDeviceId",
    "pciDomainID": "PciDomainId",
}
# What the program has to give back by hand, by address.
_held: dict[int, _Any] = {}


def getDeviceCount() -> int:
    """The number of GPUs, or 1 where the cpu stands in."""
    return _devices.driver_device(0).count()


def setDevice(device: int) -> None:
    _devices.Device(device).use()


def deviceSynchronize() -> None:
    _core.synchronize()


def memGetInfo() -> tuple[int, int]:
    """The free and the total bytes."""
    return _core.current_device().memory_info()


def driverGetVersion() -> int:
    return _core.driver_version()


def runtimeGetVersion() -> int:
    """That of NVRTC, as 13000 for 13.0, since pygpu does not use the runtime."""
    major, minor = divmod(_core.nvrtc_version(), 100)
    return 1000 * major + 10 * minor


def deviceGetAttribute(attrib: int, device: int) -> int:
    return _devices.driver_device(device).get_attribute(attrib)


def deviceGetPCIBusId(device: int) -> str:
    return _devices.driver_device(device).pci_bus_id()


def deviceCanAccessPeer(device: int, peerDevice: int) -> int:
    """0: pygpu's kernels address only their own device's memory."""
    return 0


def deviceGetLimit(limit: int) -> int:
    return _core.context_limit(limit)


def deviceSetLimit(limit: int, value: int) -> None:
    _core.context_limit(limit, value)


def getDeviceProperties(device: int) -> dict[str, _Any]:
    """The fields of cudaDeviceProp."""
    facts, attributes = _devices.driver_device(device), _devices.Device(device).attributes
    return {
        "name": facts.name().encode(),
        "totalGlobalMem": facts.total_memory(),
        "maxThreadsDim": tuple(attributes[f"MaxBlockDim{axis}"] for axis in "XYZ"),
        "maxGridSize": tuple(attributes[f"MaxGridDim{axis}"] for axis in "XYZ"),
        **{name[0].lower() + name[1:]: value for name, value in attributes.items()},
        **{field: attributes[name] for field, name in _PROPERTIES.items()},
    }


def _hold(address: int, owner: _Any) -> int:
    _held[address] = owner
    return address


def free(ptr: int) -> None:
    """Gives back what malloc, hostAlloc, hostRegister or streamCreate made."""
    if ptr and _held.pop(ptr, None) is None:
        raise _LogicError(f"{ptr:#x} did not come from this module, or has been freed")


def malloc(size: int) -> int:
    return _hold(int(memory := _core.DeviceAllocation(size)), memory)


def mallocAsync(size: int, stream: int) -> int:
    return malloc(size)


def freeAsync(ptr: int, stream: int) -> None:
    free(ptr)


def hostAlloc(size: int, flags: int) -> int:
    return _hold((memory := _core.PinnedMemory(size)).get_device_pointer(), memory)


def hostRegister(ptr: int, size: int, flags: int) -> None:
    _hold(ptr, _core.PinnedMemory(_memory.host_bytes_at(ptr, size)))


def streamCreate() -> int:
    return _hold((stream := _core.Stream()).handle, stream)


def streamCreateWithFlags(flags: int) -> int:
    return streamCreate()


freeHost = hostUnregister = streamDestroy = free


def streamSynchronize(stream: int) -> None:
    _core.synchronize()


def streamQuery(stream: int) -> int:
    """0 if the work has ended, and otherwise cudaErrorNotReady."""
    return 0 if _ExternalStream(stream).done else 600


def pointerGetAttributes(ptr: int) -> _Namespace:
    """Where an address lies: its `device`, and the `type` of its memory."""
    is_gpu = _core.current_device().kind == "cuda"
    try:
        device, kind = _core.pointer_device(ptr) if is_gpu else 0, memoryTypeDevice
    except (CUDARuntimeError, ValueError):
        device, kind = -2, memoryTypeUnregistered
    return _Namespace(device=device, devicePointer=ptr * (device >= 0), hostPointer=0, type=kind)


def memcpy(dst: int, src: int, size: int, kind: int) -> None:
    if kind == memcpyDefault:
        to_device, from_device = (pointerGetAttributes(each).device >= 0 for each in (dst, src))
        kind = to_device + 2 * from_device
    if kind == memcpyDeviceToDevice:
        _core.memcpy_dtod(dst, src, size)
    elif kind == memcpyHostToDevice:
        _core.memcpy_htod(dst, _memory.host_bytes_at(src, size))
    elif kind == memcpyDeviceToHost:
        _core.memcpy_dtoh(_memory.host_bytes_at(dst, size), src)
    else:
        _core.synchronize()
        _memory.host_bytes_at(dst, size).raw = _memory.host_bytes_at(src, size).raw


def memset(ptr: int, value: int, size: int) -> None:
    _core.memset_d8(ptr, value & 0xFF, size)


def memcpyAsync(dst: int, src: int, size: int, kind: int, stream: int) -> None:
    with _ExternalStream(stream):
        memcpy(dst, src, size, kind)


def memcpy2D(
    dst: int, dpitch: int, src: int, spitch: int, width: int, height: int, kind: int
) -> None:
    """`height` rows of `width` bytes."""
    if dpitch == spitch == width:
        width, height = width * height, 1
    for row in range(height):
        memcpy(dst + row * dpitch, src + row * spitch, width, kind)


def memcpy2DAsync(
    dst: int, dpitch: int, src: int, spitch: int, width: int, height: int, kind: int, stream: int
) -> None:
    with _ExternalStream(stream):
        memcpy2D(dst, dpitch, src, spitch, width, height, kind)


def memsetAsync(ptr: int, value: int, size: int, stream: int) -> None:
    with _ExternalStream(stream):
        memset(ptr, value, size)


profilerStart = profilerStop = _core.flush
_finish(__name__)
