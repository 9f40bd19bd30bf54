"""Timing that counts deferred and asynchronous work, and a record of the kernels that ran."""

import itertools
import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple, Self

from pygpu import _core
from pygpu._base.transfers import Transfer, logs

__all__ = ["Launch", "Timing", "benchmark", "profile"]

_SECONDS_PER_ROUND = 0.05


_TRANSFORMS = {
    "FORWARD": "fft",
    "INVERSE": "ifft",
    "FROM_REAL": "rfft",
    "TO_REAL": "irfft",
    "SWAP_HALVES": "fftshift",
    "COSINE": "dct",
}


def _duration(seconds: float) -> str:
    for unit, scale in (("s", 1), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= 0.9995 * scale or unit == "us":
            break
    return f"{seconds / scale:.{3 if seconds < 100 else 6}g} {unit}"


class Timing(NamedTuple):
    """The result of benchmark(). Each figure is for one call.

    `times` holds the seconds until the device was idle, in each round of `number` calls. `launches`
    counts those of pygpu's and the user's kernels.
    """

    times: tuple[float, ...]
    number: int
    launches: float

    @property
    def best(self) -> float:
        """The seconds of the fastest round."""
        return min(self.times)

    @property
    def median(self) -> float:
        """The seconds of the middle round."""
        ordered = sorted(self.times)
        return (ordered[len(ordered) // 2] + ordered[~(len(ordered) // 2)]) / 2

    def __str__(self) -> str:
        return (
            f"{_duration(self.median)} per call (median of {len(self.times)} rounds of "
            f"{self.number}; best {_duration(self.best)}), kernel launches: {self.launches:g}"
        )


def _unstored(value: object, depth: int = 4) -> list[_core.GPUArray]:
    """The arrays that have no memory, in a value or in its tuples, lists and dicts."""
    if isinstance(value, _core.GPUArray):
        return [value] if value._is_promised else []
    if not depth or not isinstance(value, tuple | list | dict):
        return []
    items = value.values() if isinstance(value, dict) else value
    return [array for item in items for array in _unstored(item, depth - 1)]


def benchmark(
    function: Callable[..., Any], /, *args: Any, repeat: int = 7, number: int | None = None
) -> Timing:
    """Time function(*args), once its kernels have been compiled.

    What the function returns is stored in device memory, and the clock stops when the device is
    idle. Each of `repeat` rounds makes `number` calls, by default enough for 50 ms.
    """
    if repeat < 1 or (number is not None and number < 1):
        raise ValueError(f"repeat and number must be at least 1, not {repeat} and {number}")

    def call_and_store() -> bool:
        """Returns whether a flush was not enough, as it is not for a vast value that was read."""
        result = function(*args)
        _core.flush()
        unstored = _unstored(result)
        for array in unstored:
            array._store()
        return bool(unstored)

    def seconds_for(calls: int) -> float:
        _core.synchronize()
        start = perf_counter()
        for _ in range(calls):
            result = call()
            _core.flush()
            del result
        _core.synchronize()
        return perf_counter() - start

    _core.flush_what_fits()
    call = call_and_store if call_and_store() else partial(function, *args)
    _core.finish_compiling()
    if number is None:
        counts = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
        number = next(count for count in counts if seconds_for(count) >= _SECONDS_PER_ROUND)
        _core.finish_compiling()  # later calls may differ from the first
    before = _core.stats()["launches"]
    times = tuple(seconds_for(number) / number for _ in range(repeat))
    return Timing(times, number, (_core.stats()["launches"] - before) / (repeat * number))


class Launch(NamedTuple):
    """One kernel, or one call of an NVIDIA library, in a profile.

    `seconds` is its time on the device. `nbytes` is what it has to read and write at the least; 0
    if that is unknown. `reason` says why the deferred work ran at this point, and `ran_on` whether
    on its "own kernel", on that "once compiled", or on the "general kernel". Both are None for work
    that is never deferred.
    """

    name: str
    seconds: float
    nbytes: int
    reason: str | None
    source: str | None
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    ran_on: str | None = None

    @property
    def label(self) -> str:
        """The name; for a fused kernel, the operations in it."""
        if self.name != "pygpu_fused":
            return self.name
        steps = sorted(re.findall(r"\b(op|reducer)::(\w+)", self.source or ""), key=lambda s: s[0])
        transforms = re.findall(r"transform<PG_TRANSFORM_(\w+?)(?:_ACROSS)?\b", self.source or "")
        found = [_TRANSFORMS[kind] for kind in transforms] + [name for _, name in steps]
        names = list(dict.fromkeys(found)) or ["copy"]
        return " ".join(names if len(names) <= 6 else [*names[:4], "...", names[-1]])


class profile:
    """For `with`: records the current device's kernels and transfers. Print it for tables."""

    def __init__(self) -> None:
        self.kernels: list[Launch] = []
        self.transfers: list[Transfer] = []

    def __enter__(self) -> Self:
        self._device = _core.current_device()
        _core.start_trace(self._device)
        logs[self._device] = self.transfers
        return self

    def __exit__(self, *exception: object) -> None:
        del logs[self._device]
        self.kernels += map(Launch._make, _core.stop_trace(self._device))

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the device, which the machine that reads a profile may not have."""
        return {name: value for name, value in vars(self).items() if name != "_device"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"transfers": [], **state})  # 0.1.0 recorded none

    @property
    def seconds(self) -> float:
        """The time of all the kernels together."""
        return sum(kernel.seconds for kernel in self.kernels)

    def _rows(self) -> list[tuple[list[str], str | None]]:
        """The cells and the source of each distinct kernel, slowest first, under a heading."""
        groups: dict[tuple[str | None, ...], list[Launch]] = {}
        for kernel in self.kernels:
            likeness = kernel.name, kernel.reason, kernel.source, kernel.ran_on
            groups.setdefault(likeness, []).append(kernel)
        timed = [(sum(kernel.seconds for kernel in group), group) for group in groups.values()]
        rows: list[tuple[list[str], str | None]] = [
            (["calls", "time", "GB/s", "kernel", "ran because", "ran on"], None)
        ]
        for seconds, group in sorted(timed, key=lambda pair: -pair[0]):
            nbytes, first = sum(kernel.nbytes for kernel in group), group[0]
            rate = f"{nbytes / seconds / 1e9:.1f}" if nbytes and seconds else ""
            cells = [str(len(group)), _duration(seconds), rate, first.label]
            rows.append(([*cells, first.reason or "", first.ran_on or ""], first.source))
        return rows

    def _transfer_rows(self) -> list[list[str]]:
        """The cells of each line that copies, most bytes first, under a heading; or nothing."""
        groups: dict[Transfer, list[int]] = {}
        for transfer in self.transfers:
            groups.setdefault(transfer._replace(nbytes=0), []).append(transfer.nbytes)
        rows = [["copies", "bytes", "transfer", "line", "through"]] if groups else []
        for first, sizes in sorted(groups.items(), key=lambda pair: -sum(pair[1])):
            kind = "implicit download" if first.implicit else first.direction
            line = f"{os.path.basename(first.file)}:{first.line}"
            rows.append([str(len(sizes)), f"{sum(sizes):,}", kind, line, first.through or ""])
        return rows

    def _total(self) -> str:
        return f"launches: {len(self.kernels)}, on the device: {_duration(self.seconds)}"

    def __repr__(self) -> str:
        lines = [*_aligned([cells for cells, _ in self._rows()], ">>><<<"), self._total()]
        if self.transfers:
            lines += ["", *_aligned(self._transfer_rows(), ">><<<")]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        kernels = _html_table(self._total(), self._rows())
        transfers = [(cells, None) for cells in self._transfer_rows()]
        return kernels + _html_table("transfers", transfers) if transfers else kernels


def _aligned(rows: list[list[str]], sides: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    return [layout.format(*cells).rstrip() for cells in rows]


def _html_table(caption: str, rows: Iterable[tuple[list[str], str | None]]) -> str:
    """The first row is the heading. A row's fourth cell opens to its source, if it has one."""
    from html import escape

    lines: list[str] = []
    for cells, source in rows:
        tag, cells = "td" if lines else "th", [escape(cell) for cell in cells]
        if source:
            listing = f'<pre style="text-align:left">{escape(source)}</pre>'
            cells[3] = f"<details><summary>{cells[3]}</summary>{listing}</details>"
        lines.append("<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>")
    return f"<table><caption>{caption}</caption>{''.join(lines)}</table>"
