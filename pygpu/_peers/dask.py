"""What Dask needs to have GPUArrays as chunks. Importing this module registers it all."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.array import dispatch
from dask.array.backends import ArrayBackendEntrypoint, array_creation_dispatch
from dask.sizeof import sizeof

from pygpu import _core, random
from pygpu._base.conversion import asnumpy
from pygpu._core import GPUArray


def local_cluster(devices: Sequence[str] | None = None, **worker_options: Any) -> Any:
    """A `distributed` cluster on loopback, with one worker process for each device name.

    By default that is each GPU, or the cpu device if it is the current one. The options go to
    `distributed.Nanny`.
    """
    from distributed import Nanny, Scheduler, SpecCluster

    if devices is None:
        on_gpu = _core.current_device().kind == "cuda"
        devices = [f"cuda:{n}" for n in range(_core.cuda_count())] if on_gpu else ["cpu"]
    if isinstance(devices, str) or not devices:
        raise ValueError(f"devices must be a list such as ['cuda:0', 'cuda:1'], not {devices!r}")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    # Dask's memory limit is about the host, and would count device bytes against it.
    options: dict[str, Any] = {"nthreads": 1, "memory_limit": 0, "silence_logs": logging.WARNING}
    options |= loopback | worker_options
    options["preload"] = ["pygpu.dask", *options.get("preload", ())]
    environment = options.pop("env", {})
    workers = {
        number: {"cls": Nanny, "options": options | {"env": environment | {"PYGPU_DEVICE": name}}}
        for number, name in enumerate(devices)
    }
    scheduler = {"cls": Scheduler, "options": loopback | {"port": 0}}
    return SpecCluster(workers, scheduler, silence_logs=logging.WARNING)


def _creator(name: str, prototype: str) -> Any:
    """`prototype` is the option by which Dask's function takes the type of its chunks."""

    def create(*args: Any, **options: Any) -> da.Array:
        if options.get(prototype) is None:
            options[prototype] = _core.empty(())
        with dask.config.set({"array.backend": "numpy"}):  # or Dask would come back here
            return getattr(da, name)(*args, **options)

    create.__doc__ = f"dask.array.{name}, with chunks on the device."
    return staticmethod(create)


class Backend(ArrayBackendEntrypoint):
    """What Dask's setting `array.backend = "pygpu"` and `x.to_backend("pygpu")` use."""

    empty = _creator("empty", "meta")
    zeros = _creator("zeros", "meta")
    ones = _creator("ones", "meta")
    full = _creator("full", "meta")
    arange = _creator("arange", "like")

    @classmethod
    def to_backend_dispatch(cls) -> Any:
        return _core.asarray

    @classmethod
    def to_backend(cls, data: da.Array, **options: Any) -> da.Array:
        is_on_device = isinstance(data._meta, GPUArray)
        return data if is_on_device else data.map_blocks(_core.asarray, **options)

    @property
    def RandomState(self) -> Any:
        return random.RandomState

    @property
    def default_bit_generator(self) -> Any:
        return random.Philox


def _scramble(x: GPUArray) -> GPUArray:
    """SplitMix64's finaliser: each bit of the input flips about half of the output's."""
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB
    return x ^ (x >> 31)


def token_of(array: GPUArray) -> tuple[Any, ...]:
    """Names the contents by a 128-bit hash, computed on the device in one pass."""
    digest = []
    if array.size:
        words = array.ravel().view(f"u{math.gcd(array.itemsize, 8)}").astype(np.uint64)
        places = _core.iota(words.size, 1, 1, array.device).astype(np.uint64)
        keys = (0x9E3779B97F4A7C15, 0xD1B54A32D192ED03)
        sums = [_scramble(words ^ _scramble(places * key)).sum() for key in keys]
        del words, places  # so that neither is stored
        digest = [int(total) for total in sums]
    return "pygpu.GPUArray", array.shape, str(array.dtype), *digest


@dispatch.numel_lookup.register(GPUArray)
def _count(x: GPUArray, axis: Any = None, keepdims: bool = False, dtype: Any = float) -> GPUArray:
    axes = np.lib.array_utils.normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    shape = [1 if a in axes else n for a, n in enumerate(x.shape) if keepdims or a not in axes]
    return _core.full(shape, math.prod(x.shape[a] for a in axes), dtype, device=x.device)


@sizeof.register(GPUArray)
def _bytes_held(array: GPUArray) -> int:
    """A broadcast axis holds its elements once."""
    pairs = zip(array.shape, array.strides, strict=True)
    return array.itemsize * math.prod(n if stride else min(n, 1) for n, stride in pairs)


# Chunks travel as pickles, whose data Dask sends out of band. A serialiser of our own would have
# to be registered in each process that receives one, even a client that never imports pygpu.

# Dask's defaults for concatenate, take, tensordot, einsum and nannumel are NumPy's functions,
# which already hand over to ours.
dispatch.empty_lookup.register(GPUArray, _core.empty)
dispatch.percentile_lookup.register(GPUArray, dispatch.percentile_lookup.dispatch(np.ndarray))
dispatch.to_numpy_dispatch.register(GPUArray, asnumpy)
da.register_chunk_type(GPUArray)
# Dask seeds each chunk through NumPy's old, private name.
setattr(random.Philox, "_seed_seq", property(lambda self: self.seed_seq))  # noqa: B010
array_creation_dispatch.register_backend("pygpu", Backend())
