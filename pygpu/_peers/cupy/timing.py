"""cupyx.profiler."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from pygpu import _core
from pygpu._base.naming import publish_in
from pygpu._peers.cupy.devices import Device, get_device_id
from pygpu._peers.cupy.streams import Event, get_elapsed_time


def _summary(label: str, seconds: np.ndarray[Any, Any]) -> str:
    us = seconds * 1e6
    return (
        f"{label}: {us.mean():9.3f} us +/- {us.std():.3f} (min {us.min():.3f}, max {us.max():.3f})"
    )


@dataclass(repr=False)
class Times:
    """Seconds for each run: on the host, and a row for each device."""

    name: str
    cpu_times: np.ndarray[Any, Any]
    gpu_times: np.ndarray[Any, Any]
    devices: tuple[int, ...]

    def to_str(self, show_gpu: bool = False) -> str:
        gpus = zip(self.devices, self.gpu_times, strict=True) if show_gpu else ()
        parts = [_summary("CPU", self.cpu_times), *(_summary(f"GPU-{n}", row) for n, row in gpus)]
        return f"{self.name:<20}: " + "    ".join(parts)

    def __repr__(self) -> str:
        return self.to_str(True)


def _recorded(devices: tuple[int, ...]) -> list[Event]:
    events = []
    for number in devices:
        with Device(number):
            events.append(event := Event())
            event.record()
    return events


def benchmark(
    func: Callable[..., Any],
    args: tuple[Any, ...] = (),
    kwargs: Mapping[str, Any] | None = None,
    n_repeat: int = 10000,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = math.inf,
    devices: tuple[int, ...] | None = None,
) -> Times:
    """Times calls of a function. Its result is kept until it has been computed, and the kernels
    that the warm-up needs are compiled first."""
    devices, kwargs = tuple(devices or [get_device_id()]), kwargs or {}
    runs: list[list[float]] = []
    for repeats in (n_warmup, n_repeat):
        _core.finish_compiling()
        runs, deadline = [], time.perf_counter() + max_duration
        while len(runs) < repeats and (not runs or time.perf_counter() < deadline):
            starts, began = _recorded(devices), time.perf_counter()
            result = func(*args, **kwargs)
            seconds, ends = time.perf_counter() - began, _recorded(devices)
            del result
            runs.append([seconds, *(ms / 1000 for ms in map(get_elapsed_time, starts, ends))])
    times = np.array(runs).reshape(-1, 1 + len(devices)).T
    return Times(name or getattr(func, "__name__", repr(func)), times[0], times[1:], devices)


@contextmanager
def time_range(
    message: str | None = None, color_id: Any = None, argb_color: Any = None, sync: bool = False
) -> Iterator[None]:
    """For `with`, or as a decorator. With `sync`, it waits for the device at both ends."""
    wait = _core.synchronize if sync else lambda: None
    wait()
    try:
        yield
    finally:
        wait()


@contextmanager
def profile() -> Iterator[None]:
    """For `with`: the block's work, and no earlier work, is launched within it."""
    _core.flush()
    try:
        yield
    finally:
        _core.flush()


publish_in("pygpu.cupyx.profiler", Times, profile)
