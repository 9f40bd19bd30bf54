"""Measurements of labelled regions.

One region, which an `index` of None or a scalar picks, is a masked reduction that fuses with the
work around it. A list of regions goes to the extension's reduce_by_label, or is sorted by label.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pygpu import _core
from pygpu._base.arguments import on_host, together
from pygpu._core import GPUArray, as_array
from pygpu._numpy.counting import compress_flat, count_true, flatnonzero, positions
from pygpu._numpy.creation import axis_positions
from pygpu._numpy.sets import run_starts
from pygpu._numpy.sorting import lexsort, searchsorted
from pygpu._numpy.statistics import histograms, quantiles
from pygpu._numpy.views import broadcast_arrays
from pygpu.scipy._parameters import device_values
from pygpu.scipy.ndimage._arguments import as_real_image

__all__ = [
    "center_of_mass", "extrema", "find_objects", "histogram", "labeled_comprehension", "maximum",
    "maximum_position", "mean", "median", "minimum", "minimum_position", "standard_deviation",
    "sum", "sum_labels", "value_indices", "variance",
]  # fmt: skip


class _Region(NamedTuple):
    """The values where a mask is true, or all of them if it is None."""

    values: GPUArray
    mask: GPUArray | None

    def masked(self, terms: GPUArray, elsewhere: Any = 0) -> GPUArray:
        if self.mask is None:
            return terms
        return _core.where(self.mask, terms, terms.dtype.type(elsewhere))

    def average(self, terms: GPUArray) -> GPUArray:
        count = np.float64(terms.size) if self.mask is None else self.mask.sum(dtype=np.float64)
        return self.masked(terms).sum() / count

    def select(self, array: GPUArray) -> GPUArray:
        return array.reshape(-1) if self.mask is None else compress_flat(array, self.mask)

    def extreme(self, is_greatest: bool) -> GPUArray:
        dtype = self.values.dtype
        if self.mask is not None and not count_true(self.mask):
            raise ValueError("no element has the label, so it has no extreme; check `index`")
        if dtype.kind in "iu":
            limits: tuple[Any, Any] = np.iinfo(dtype).max, np.iinfo(dtype).min
        else:
            limits = (True, False) if dtype.kind == "b" else (np.inf, -np.inf)
        values = self.masked(self.values, limits[is_greatest])
        return values.max() if is_greatest else values.min()

    def position(self, is_greatest: bool) -> tuple[int, ...]:
        values = self.values
        if self.mask is None:
            first = values.argmax() if is_greatest else values.argmin()
        else:  # what stands outside the mask may equal the extreme
            first = self.masked((values == self.extreme(is_greatest)) | (values != values)).argmax()
        return tuple(map(int, np.unravel_index(int(first), values.shape)))


class _Regions(NamedTuple):
    """The values that have each label of an index."""

    values: GPUArray
    labels: GPUArray  # integers
    listed: Any  # int64 labels on the device, or the start and length of a range
    shape: tuple[int, ...]  # of the index

    def reduce(self, measure: str, given: GPUArray | None = None) -> GPUArray:
        if self.values.dtype.kind == "c":
            raise TypeError(
                f"a list of regions of {self.values.dtype} cannot be measured; pass its real and "
                "imaginary parts in turn"
            )
        return _core.reduce_by_label(measure, self.labels, self.listed, self.values, given)

    def shaped(self, results: GPUArray) -> GPUArray:
        return results if len(self.shape) == 1 else results.reshape(self.shape)

    def positions(self, flat: Any) -> list[tuple[int, ...]]:
        return _tuples(np.unravel_index(flat, self.values.shape))

    def slots(self) -> tuple[GPUArray, GPUArray]:
        """A number below the index's size for each element and each listed label, the same for
        equal labels. Elements whose label is not listed have -1."""
        labels = self.labels.astype(np.int64, copy=False)
        if isinstance(self.listed, tuple):
            first, count = self.listed
            slots, listed = labels - first, _core.iota(count, [1], 0, labels.device)
            is_listed = (slots >= 0) & (slots < count)
        else:
            ordered = _core.sort_rows(self.listed)
            slots, listed = searchsorted(ordered[:-1], labels), searchsorted(ordered, self.listed)
            is_listed = ordered[slots] == labels
        # A narrow dtype sorts in fewer passes.
        return _core.where(is_listed, slots, -1).astype(np.min_scalar_type(~len(listed))), listed

    def grouped(self, by_value: bool = False) -> tuple[GPUArray, GPUArray, GPUArray]:
        """The regions' flat indices, one region after another, and where each starts and stops."""
        slots, listed = self.slots()
        at = flatnonzero(slots >= 0)
        slots = slots.reshape(-1)[at]
        order = lexsort([self.values.reshape(-1)[at], slots] if by_value else [slots])
        slots = slots[order]
        return at[order], searchsorted(slots, listed), searchsorted(slots, listed, "right")


def _tuples(columns: Any) -> list[Any]:
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _float_keys(numbers: GPUArray) -> GPUArray:
    """Integers that are equal where the numbers are. The sum makes -0 into 0."""
    return (numbers.astype(np.float64) + 0.0).view(np.int64)


def _choose(input: Any, labels: Any, index: Any) -> _Region | _Regions:
    if labels is None:
        return _Region(as_array(input), None)
    if type(input) is GPUArray and type(labels) is GPUArray:
        values = input
    else:
        values, labels = together(input, labels)
    if values.shape != labels.shape:
        values, labels = broadcast_arrays(values, labels)
    if index is None:
        return _Region(values, labels > 0)
    if not labels.ndim:
        values, labels = values[None], labels[None]
    is_integer = labels.dtype.kind in "biu"
    if type(index) is range and index.step == 1 and is_integer:
        return _Regions(values, labels, (index.start if index else 0, len(index)), (len(index),))
    if not isinstance(index, GPUArray):
        index = np.asarray(index)
    shape = index.shape
    if not shape:
        return _Region(values, labels == (index if isinstance(index, GPUArray) else index.item()))
    if not index.size:
        return _Regions(values, labels if is_integer else _float_keys(labels), (0, 0), shape)
    index = index if len(shape) == 1 else index.reshape(-1)
    if not is_integer:
        return _Regions(
            values, _float_keys(labels), _float_keys(as_array(index, labels.device)), shape
        )
    index = index.astype(np.int64, copy=False)
    if not isinstance(index, GPUArray):
        if (index[1:] - index[:-1] == 1).all():
            return _Regions(values, labels, (int(index[0]), len(index)), shape)
        index = device_values(index, np.int64, labels.device)
    return _Regions(values, labels, index, shape)


def sum_labels(input: Any, labels: Any = None, index: Any = None) -> GPUArray:
    """The sum of the values in each region."""
    chosen = _choose(input, labels, index)
    if isinstance(chosen, _Regions):
        return chosen.shaped(chosen.reduce("sum"))
    return chosen.masked(chosen.values).sum()


def sum(input: Any, labels: Any = None, index: Any = None) -> GPUArray:
    """An older name of `sum_labels`."""
    return sum_labels(input, labels, index)


def mean(input: Any, labels: Any = None, index: Any = None) -> GPUArray:
    """The mean of the values in each region."""
    chosen = _choose(input, labels, index)
    if isinstance(chosen, _Regions):
        return chosen.shaped(chosen.reduce("mean"))
    return chosen.average(chosen.values)


def variance(input: Any, labels: Any = None, index: Any = None) -> GPUArray:
    """The variance of the values in each region, about its mean."""
    chosen = _choose(input, labels, index)
    if isinstance(chosen, _Regions):
        return chosen.shaped(chosen.reduce("variance", chosen.reduce("mean")))
    deviations = chosen.values - chosen.average(chosen.values)
    return chosen.average(deviations * deviations.conj())


def standard_deviation(input: Any, labels: Any = None, index: Any = None) -> GPUArray:
    """The root of each region's variance."""
    return _core.sqrt(variance(input, labels, index))


def _extreme(chosen: _Region | _Regions, is_greatest: bool) -> GPUArray:
    if isinstance(chosen, _Regions):
        return chosen.shaped(chosen.reduce("extremes")[int(is_greatest)])
    return chosen.extreme(is_greatest)


def minimum(input: Any, labels: Any = None, index: Any = None) -> GPUArray:
    """The least value in each region."""
    return _extreme(_choose(input, labels, index), False)


def maximum(input: Any, labels: Any = None, index: Any = None) -> GPUArray:
    """The greatest value in each region."""
    return _extreme(_choose(input, labels, index), True)


def _position(chosen: _Region | _Regions, is_greatest: bool) -> Any:
    if isinstance(chosen, _Regions):
        flat = chosen.reduce("positions", chosen.reduce("extremes"))
        return chosen.positions(flat[int(is_greatest)].get())
    return chosen.position(is_greatest)


def minimum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The position of each region's least value, as a tuple of Python ints."""
    return _position(_choose(input, labels, index), False)


def maximum_position(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The position of each region's greatest value, as a tuple of Python ints."""
    return _position(_choose(input, labels, index), True)


def extrema(input: Any, labels: Any = None, index: Any = None) -> tuple[Any, ...]:
    """Each region's least and greatest values, and then their positions."""
    chosen = _choose(input, labels, index)
    if isinstance(chosen, _Regions):
        extremes = chosen.reduce("extremes")
        flat = chosen.reduce("positions", extremes).get()
        return *map(chosen.shaped, extremes), *map(chosen.positions, flat)
    return *map(chosen.extreme, (False, True)), *map(chosen.position, (False, True))


def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The mean position in each region, weighted by the values, as a tuple of Python floats."""
    chosen = _choose(input, labels, index)
    if isinstance(chosen, _Regions):
        return _tuples(chosen.reduce("centre").get().T)
    masses = chosen.masked(chosen.values)
    masses = masses.astype(np.promote_types(masses.dtype, np.float64), copy=False)
    axes = [axis_positions(masses.shape, axis, masses.device) for axis in range(masses.ndim)]
    sums = _core.stack([masses.sum(), *((masses * along).sum() for along in axes)])
    return tuple((sums[1:] / sums[0]).tolist())


def median(input: Any, labels: Any = None, index: Any = None) -> GPUArray:
    """The median of the values in each region, or NaN for a label that no element has."""
    chosen = _choose(input, labels, index)
    if isinstance(chosen, _Region):
        return quantiles.median(chosen.select(chosen.values))
    values = chosen.values.reshape(-1)
    dtype = values.dtype if values.dtype.kind in "fc" else np.float64
    at, starts, stops = chosen.grouped(by_value=True)
    if not at.size:
        return _core.full_like(values, np.nan, dtype, shape=chosen.shape)
    lower, upper = (
        values[at[((starts + stops - back) // 2).clip(0, at.size - 1)]].astype(dtype)
        for back in (1, 0)
    )
    return chosen.shaped(_core.where(starts < stops, (lower + upper) / 2, np.nan))


def _objects(items: list[Any], shape: tuple[int, ...]) -> Any:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _choose_listed(input: Any, labels: Any, index: Any) -> _Region | _Regions:
    """As _choose, but a scalar index is a list of one, and must be a possible label."""
    if index is None:
        return _choose(input, labels, None)
    if labels is None:
        raise ValueError("index without defined labels; pass labels too, or leave index out")
    input, labels = together(input, labels)
    listed = np.atleast_1d(on_host(index))
    if (listed.astype(labels.dtype).astype(listed.dtype) != listed).any():
        raise ValueError(
            f"the index has values of {listed.dtype} that labels of {labels.dtype} cannot equal; "
            "leave those out"
        )
    return _choose(input, labels, listed)


def _is_scalar(index: Any) -> bool:
    return np.isscalar(index) or (isinstance(index, GPUArray) and not index.ndim)


def histogram(
    input: Any, min: Any, max: Any, bins: Any, labels: Any = None, index: Any = None
) -> Any:
    """The counts of each region's values in equal bins.

    For a list of labels it is a NumPy array of objects: device arrays, or None for an absent label.
    """
    edges = np.linspace(on_host(min), on_host(max), operator.index(bins) + 1)
    chosen = _choose_listed(input, labels, index)
    if isinstance(chosen, _Region):
        return histograms.histogram(chosen.select(chosen.values), edges)[0]
    if edges[0] > edges[-1]:
        raise ValueError(f"bins must increase monotonically, but min is {min} and max is {max}")
    values, (slots, listed) = chosen.values, chosen.slots()
    # A last column counts the values outside all bins, which show that their label is present.
    column = searchsorted(device_values(edges[1:-1], np.float64, values.device), values, "right")
    column = _core.where((values >= edges[0]) & (values <= edges[-1]), column, bins)
    cells = _core.where(slots < 0, -1, slots.astype(np.int64) * len(edges) + column)
    table = _core.tally(cells, len(listed) * len(edges)).reshape(-1, len(edges))[listed]
    is_present = table.any(1).tolist()
    rows = [row if is_present[i] else None for i, row in enumerate(table[:, :-1])]
    return rows[0] if _is_scalar(index) else _objects(rows, chosen.shape)


def labeled_comprehension(
    input: Any,
    labels: Any,
    index: Any,
    func: Callable[..., Any],
    out_dtype: Any,
    default: Any,
    pass_positions: bool = False,
) -> Any:
    """Calls `func` with a device array of each region's values, and of their flat indices if asked.

    The results are a device array, or a NumPy array if `out_dtype` is not a number's.
    """
    chosen = _choose_listed(input, labels, index)
    values, device = chosen.values.reshape(-1), chosen.values.device
    if isinstance(chosen, _Region):
        arguments = [values, _core.iota(values.size, [1], 0, device)][: 1 + bool(pass_positions)]
        return func(*map(chosen.select, arguments))
    at, starts, stops = chosen.grouped()
    arguments = [values[at], at][: 1 + bool(pass_positions)]
    results = [
        func(*(array[start:stop] for array in arguments)) if start < stop else default
        for start, stop in _tuples(_core.stack([starts, stops]).get())
    ]
    dtype = np.dtype(out_dtype)
    if dtype.kind == "O":
        out = _objects(results, chosen.shape)
    elif dtype.kind not in "biufc":
        out = np.array([*map(on_host, results)], dtype).reshape(chosen.shape)
    else:
        on_device = {i: one for i, one in enumerate(results) if isinstance(one, GPUArray)}
        others = [0 if i in on_device else one for i, one in enumerate(results)]
        out = as_array(np.array(others, dtype), device)
        if on_device:
            out[[*on_device]] = _core.stack([one.reshape(()) for one in on_device.values()])
        out = chosen.shaped(out)
    return out[0] if _is_scalar(index) else out


def find_objects(input: Any, max_label: Any = 0) -> list[Any]:
    """For each label from 1 up, the slices of the least box that holds it, or None."""
    labels = as_real_image(input)
    count = operator.index(on_host(labels.max() if max_label < 1 else max_label))
    if count < 1:
        return []
    rank = labels.ndim
    labels = labels if labels.dtype.kind in "biu" else labels.astype(np.int64)
    limits = _core.reduce_by_label("box", labels if rank else labels[None], (1, count)).get().T
    slices = [map(slice, *limits[2 * axis : 2 * axis + 2].tolist()) for axis in range(rank)]
    boxes: list[Any] = list(zip(*slices, strict=True)) if rank else [()] * count
    for absent in np.flatnonzero(limits[1] == 0).tolist():
        boxes[absent] = None
    return boxes


def value_indices(arr: Any, *, ignore_value: Any = None) -> dict[Any, tuple[GPUArray, ...]]:
    """For each distinct value of an integer array, what `nonzero(arr == value)` would give."""
    array = as_array(arr)
    if array.dtype.kind not in "iu":
        raise ValueError(f"Parameter 'arr' must be an integer array, not of {array.dtype}")
    values = array.reshape(-1)
    if ignore_value is None:
        at = _core.sort_rows(values, True)
    else:
        at = flatnonzero(values != array.dtype.type(on_host(ignore_value)))
        at = at[_core.sort_rows(values[at], True)]
    values = values[at]
    starts = flatnonzero(run_starts(values))
    indices = positions(at, array.shape)[: array.ndim]
    limits = itertools.pairwise([*starts.tolist(), len(at)])
    return {
        value: tuple(along[start:stop] for along in indices)
        for value, (start, stop) in zip(values[starts].get(), limits, strict=True)
    }
