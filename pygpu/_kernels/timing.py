"""Timing work on the device without waiting for it."""

from collections.abc import Callable
from typing import Any

from pygpu._core import Event


def timed(work: Callable[[], Any]) -> tuple[Any, Callable[[], float]]:
    """The outcome of the work, and a function that waits for it and gives its time in seconds."""
    start, end = Event(), Event()
    start.record()
    outcome = work()
    end.record()
    return outcome, lambda: start.time_till(end) / 1000
