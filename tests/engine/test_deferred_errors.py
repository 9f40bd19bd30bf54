"""Errors that a kernel finds reach whoever would otherwise get bad data, and nobody else."""

import contextlib
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pygpu


def bad_gather(size=3):
    return pygpu.arange(1.0, size + 1)[pygpu.asarray([0, size + 2])]


def good_gather():
    return pygpu.arange(1.0, 4.0)[pygpu.asarray([0, 2])]


def in_another_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.fixture(autouse=True)
def _leaves_no_error_behind():
    yield
    pygpu.synchronize()


BYSTANDERS = {
    "sum": lambda: pygpu.ones(2).sum().item(),
    "synchronize": pygpu.synchronize,
    "gather of the same shape": lambda: good_gather().get(),
    "many gathers": lambda: [good_gather().get() for _ in range(200)],
}


@pytest.mark.parametrize("launched", [False, True])
@pytest.mark.parametrize("bystander", BYSTANDERS)
def test_a_bad_index_reaches_the_thread_that_made_it(bystander, launched):
    picked = bad_gather()
    if launched:
        pygpu.flush()
    in_another_thread(BYSTANDERS[bystander])
    with pytest.raises(IndexError, match="index 5"):
        picked.get()


def test_a_bystander_may_use_what_the_erring_thread_made():
    innocent = good_gather()
    innocent.get()
    picked, later = bad_gather(), pygpu.ones(2)
    pygpu.flush()
    assert in_another_thread(lambda: (innocent + later).tolist()) == [2, 4]
    with pytest.raises(IndexError):
        picked.get()


@pytest.mark.parametrize("use", [lambda a: a, lambda a: a * 2, pygpu.sort, lambda a: a[::-1].sum()])
def test_a_thread_that_is_handed_the_result_hears_of_it(use):
    result = use(in_another_thread(bad_gather))
    with pytest.raises(IndexError):
        result.get()


def test_the_owner_still_hears_after_another_thread_has():
    picked = bad_gather()
    with pytest.raises(IndexError):
        in_another_thread(picked.get)
    assert pygpu.ones(2).tolist() == [1, 1]  # so a pool's next task is not blamed
    with pytest.raises(IndexError):
        picked.get()


def test_each_task_of_a_pool_has_its_own_outcome():
    with ThreadPoolExecutor(1) as pool:
        first, bad, last = pool.map(lambda make: make(), [good_gather, bad_gather, good_gather])
    assert first.tolist() == [1, 3]
    with pytest.raises(IndexError):
        bad.tolist()
    assert last.tolist() == [1, 3]


def test_an_error_at_another_fetch_does_not_excuse_the_bad_results():
    good, first, second = good_gather(), bad_gather(3), bad_gather(4)
    with pytest.raises(IndexError):
        good.get()
    assert good.tolist() == [1, 3]
    with pytest.raises(IndexError, match="index 6"):
        (second + 1).get()
    with pytest.raises(IndexError, match="index 5"):
        first.get()


@pytest.mark.parametrize("place", [0, 100, 299])
def test_one_bad_index_among_many_without_a_wait(place):
    results = [bad_gather() if k == place else good_gather() for k in range(300)]
    with pytest.raises(IndexError):
        in_another_thread(results[place].get)


def test_each_thread_gets_its_own_error():
    def err(size):
        with pytest.raises(IndexError, match=f"index {size + 2} .* size {size},"):
            bad_gather(size).get()
        return good_gather().tolist()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(err, range(3, 203))) == [[1, 3]] * 200


def test_a_negative_power_reaches_its_own_thread():
    powers = pygpu.asarray([2, 2]) ** pygpu.asarray([1, -1])
    in_another_thread(pygpu.synchronize)
    with pytest.raises(ValueError, match="negative"):
        powers.get()


def test_errors_that_nobody_collects_do_not_pile_up():
    for _ in range(150):
        in_another_thread(lambda: (bad_gather(), pygpu.flush()))
    assert good_gather().tolist() == [1, 3]
    with pytest.raises(IndexError):
        np.array(bad_gather().get())


CONVERSIONS = {
    "asarray": np.asarray,
    "array": np.array,
    "another dtype": lambda a: np.asarray(a, "f4"),
    "a list of arrays": lambda a: np.array([a, a]),
    "a list of elements": lambda a: np.array([a[0], a[1]]),
    "assignment": lambda a: np.zeros(2).__setitem__(..., a),
    "an index": lambda a: np.zeros(5)[a.astype(int)[1]],
    "a shape": lambda a: np.zeros(a.astype(int)[1]),
    "frombuffer": np.frombuffer,
    "scalar type": lambda a: np.float64(a[1]),
    "bytes": bytes,
    "memoryview": memoryview,
    "iteration": list,
    "rows": lambda a: [row.tolist() for row in a[None]],
}


@pytest.mark.parametrize("convert", CONVERSIONS)
def test_a_conversion_does_not_swallow_the_error(convert):
    picked = bad_gather()
    with pytest.raises(IndexError, match="index 5"):
        CONVERSIONS[convert](picked)
    assert np.asarray(good_gather()).tolist() == [1, 3]


def test_an_error_that_numpy_wraps_is_not_raised_again():
    with pytest.raises((IndexError, ValueError)) as caught:
        np.zeros(2)[0] = bad_gather()[1]
    assert "index 5" in str(caught.value.__cause__ or caught.value)
    assert np.asarray(good_gather()).tolist() == [1, 3]


def test_a_bad_store_is_raised_through_numpy():
    a = pygpu.zeros(3)
    a[pygpu.asarray([0, 5])] = 1
    with pytest.raises(IndexError):
        np.asarray(a)


def test_a_handled_error_keeps_no_frame_alive():
    def fail():
        picked = bad_gather()
        reference = weakref.ref(picked)
        with contextlib.suppress(IndexError):
            memoryview(picked)
        return reference

    reference = fail()
    np.asarray(pygpu.ones(1))
    gc.collect()
    assert reference() is None
