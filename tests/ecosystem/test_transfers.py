"""Copies between host and device show in a profile, and implicit ones can be forbidden."""

import inspect
import pickle

import numpy as np
import pytest
from common import output_of

import pygpu
from pygpu import driver

IMPLICIT = {
    "asarray": np.asarray,
    "array of a list": lambda a: np.array([a, a]),
    "ascontiguousarray": np.ascontiguousarray,
    "require": np.require,
    "scalar type": np.float32,
    "memoryview": memoryview,
    "iteration": list,
    "assignment": lambda a: np.zeros(4).__setitem__(..., a),
    "host output": lambda a: np.zeros(4).__iadd__(a),
    "vectorize": pygpu.vectorize(abs),
}


@pytest.mark.parametrize("use", IMPLICIT)
def test_the_guard_stops_an_implicit_download(use):
    a = pygpu.arange(4.0)
    with pygpu.forbid_implicit_downloads():
        with pytest.raises(pygpu.ImplicitDownloadError, match=r"shape \(4,\).*get\(\)"):
            IMPLICIT[use](a)
        with pygpu.forbid_implicit_downloads(False):
            IMPLICIT[use](a)
    IMPLICIT[use](a)


def test_the_guard_allows_single_values_and_what_is_spelt_out(tmp_path):
    a = pygpu.arange(4.0)
    with pygpu.forbid_implicit_downloads():
        assert float(a.sum()) == np.asarray(a.sum()) == 6
        assert a.get().tolist() == pygpu.asnumpy(a).tolist() == a.tolist() == [0, 1, 2, 3]
        assert "3." in repr(a) and len(pickle.loads(pickle.dumps(a))) == 4
        assert pygpu.to_gpu(a, device="cpu").tolist() == [0, 1, 2, 3]
        assert np.iterable(a) and pygpu.random.choice(a, 2).size == 2
        pygpu.save(tmp_path / "a", a)
        pygpu.testing.assert_allclose(np.sort(a), a)


def test_the_guard_in_the_environment():
    code = """if True:
        try:
            np.asarray(pygpu.ones(2))
        except pygpu.ImplicitDownloadError:
            print("refused")
    """
    assert output_of(code, PYGPU_FORBID_IMPLICIT_DOWNLOADS="1") == "refused\n"


def test_a_profile_lists_transfers_with_their_lines():
    with pygpu.profile() as p:
        first = inspect.currentframe().f_lineno + 1
        a = pygpu.asarray(np.ones(4))
        a.T[::2].get()
        np.asarray(a)
        float(a.sum())
        driver.memcpy_htod(a.gpudata, np.ones(3))
    assert [(t.direction, t.nbytes, t.implicit, t.line - first) for t in p.transfers] == [
        ("upload", 32, False, 0),
        ("download", 16, False, 1),
        ("download", 32, True, 2),
        ("download", 8, False, 3),
        ("upload", 24, False, 4),
    ]
    assert {(t.file, t.through) for t in p.transfers} == {(__file__, None)}
    for table in (str(p), p._repr_html_()):
        assert "implicit download" in table and f"test_transfers.py:{first + 2}" in table


def test_a_round_trip_through_scipy_is_put_down_to_the_users_line():
    ndimage = pytest.importorskip("scipy.ndimage")
    image = pygpu.ones((4, 4))
    with pygpu.profile() as p:
        ndimage.gaussian_filter(image, 1)
    download = p.transfers[0]
    assert (download.implicit, download.file) == (True, __file__)
    assert download.through == "scipy.ndimage.gaussian_filter"
    with pygpu.forbid_implicit_downloads(), pytest.raises(RuntimeError, match="gaussian_filter"):
        ndimage.gaussian_filter(image, 1)
