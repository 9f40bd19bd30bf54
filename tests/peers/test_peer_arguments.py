"""pygpu's own functions give NumPy's values for the arrays of a peer's layer."""

import numpy as np
import pytest
from call_forms import ARRAYS, FORMS
from common import assert_same, needs_numpy
from generated_calls import assert_same_values, calls
from oracle import run

import pygpu
from pygpu import gpuarray
from pygpu.cl import array as cl_array


def results_of(code, upload):
    """Everything that a call gives or writes, as one flat list."""
    names = compile(code, "", "exec").co_names
    arrays = {name: upload(a) for name, a in ARRAYS.items() if name in names}
    pending, found = [run(code, {"xp": pygpu, "np": np, **arrays}), *arrays.values()], []
    while pending:
        item = pending.pop()
        if isinstance(item, list | tuple):
            pending += item
        else:
            found.append(item)
    return found


def in_fortran_order(upload):
    return lambda host: upload(np.array(host, order="F"))


def disagreements(form, count):
    for code, expected, _ in calls(form, count):
        # A comparison in the call itself would rightly give the peer's mask.
        if isinstance(expected, Exception) or {*code} & {*"<>"}:
            continue
        try:
            plain = results_of(code, in_fortran_order(pygpu.to_gpu))
        except (TypeError, ValueError):
            continue
        try:
            peers = results_of(code, in_fortran_order(gpuarray.to_gpu))
            for pair in zip(peers, plain, strict=True):
                assert_same_values(pair[0], pygpu.asnumpy(pair[1]))
        except Exception as error:
            yield f"{code}  # {error!r}"


@needs_numpy("2.4")  # some of the calls crash NumPy 2.0 itself
def test_generated_calls_agree_with_those_on_plain_arrays():
    pygpu._core.configure(fusion=False)  # so that all forms share a few kernels
    assert [line for form in FORMS for line in disagreements(form, 5)] == []


def test_products_and_flat_indices_go_by_index():
    host = np.asfortranarray(np.arange(6).reshape(2, 3))
    a, other = gpuarray.to_gpu(host), gpuarray.to_gpu(host.copy())
    assert_same(np.outer(a, a), np.outer(host, host))
    assert_same(np.vdot(a, other), np.vdot(host, host))
    assert np.array_equal(a, other)
    np.put(a, 1, 9)
    np.copyto(other, a)
    assert other.tolist() == [[0, 9, 2], [3, 4, 5]]


@pytest.mark.parametrize("upload", [gpuarray.to_gpu, cl_array.to_device])
def test_a_mask_of_numbers_serves_where_bools_do(upload):
    pygpu._core.configure(fusion=False)
    host = np.array([3, -1, 0, 2])

    def results(a):
        mask, counts = a > 0, np.zeros_like(a)
        np.add.at(counts, mask, 1)
        chosen = [np.delete(a, mask), np.ix_(mask)[0], a.flat[mask], np.select([mask], [a], 7)]
        return counts, np.sum(a, where=mask), np.take(a, mask), np.compress(mask, a), *chosen

    for actual, expected in zip(results(upload(host)), results(host), strict=True):
        assert_same(actual, expected)
