"""Arrays as the standard library, matplotlib, pandas, h5py and SciPy meet them."""

import copy
import os
import pickle
import sys

import numpy as np
import pytest
from common import DTYPES, LAYOUTS, assert_same, laid_out, run_python, sample
from numpy.testing import assert_array_equal

import pygpu

HOST = sample((3, 4))


@pytest.mark.parametrize("protocol", range(2, 6))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_pickle(protocol, layout):
    loaded = pickle.loads(pickle.dumps(laid_out(HOST, layout), protocol))
    assert_same(loaded, HOST)
    assert loaded.flags.writeable
    assert loaded.flags.f_contiguous == (layout == "fortran")


@pytest.mark.parametrize("order", "CF")
def test_pickle_sends_the_data_out_of_band(order):
    host, buffers = np.ones((100, 100), order=order), []
    stream = pickle.dumps(pygpu.to_gpu(host), 5, buffer_callback=buffers.append)
    assert len(stream) < 500
    assert_same(pickle.loads(stream, buffers=[bytes(b.raw()) for b in buffers]), host)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_are_independent(duplicate):
    a = pygpu.to_gpu(HOST)
    b = duplicate(a)
    a += 1
    assert_same(b, HOST)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_npy_files_are_those_of_numpy(tmp_path, dtype, shape):
    host = sample(shape, dtype).T
    pygpu.save(tmp_path / "ours", pygpu.to_gpu(host))
    np.save(tmp_path / "theirs", host)
    assert (tmp_path / "ours.npy").read_bytes() == (tmp_path / "theirs.npy").read_bytes()
    assert_same(pygpu.load(tmp_path / "theirs.npy"), host)


def test_load_takes_any_byte_order_and_a_mapped_file(tmp_path):
    np.save(tmp_path / "big", HOST.astype(">f4"))
    assert_same(pygpu.load(tmp_path / "big.npy"), HOST)
    assert_same(pygpu.asarray(pygpu.load(tmp_path / "big.npy", mmap_mode="r")), HOST)


@pytest.mark.parametrize("save", [pygpu.savez, pygpu.savez_compressed, np.savez])
def test_archives(tmp_path, save):
    save(tmp_path / "all.npz", pygpu.to_gpu(HOST), twice=pygpu.to_gpu(HOST) * 2, note="text")
    with pygpu.load(tmp_path / "all.npz") as archive:
        assert_array_equal(archive["arr_0"], HOST)
        assert_array_equal(archive["twice"], HOST * 2)
        assert archive["note"] == "text"


def test_matplotlib_draws_what_it_would_from_numpy():
    figures = pytest.importorskip("matplotlib.figure")
    canvases = pytest.importorskip("matplotlib.backends.backend_agg")

    def picture(a):
        figure = figures.Figure(dpi=40)
        axes = figure.subplots(2, 2).flat
        axes[0].plot(a[0], a[1])
        axes[0].plot(a.T)
        axes[1].imshow(a, vmax=a.max())
        axes[2].hist(a.ravel(), bins=4)
        axes[3].scatter(a[0], a[1], c=a[2])
        canvas = canvases.FigureCanvasAgg(figure)
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())

    assert_array_equal(picture(pygpu.to_gpu(HOST)), picture(HOST))


def test_pandas():
    pd = pytest.importorskip("pandas")
    a = pygpu.to_gpu(HOST)
    pd.testing.assert_series_equal(pd.Series(a[0]), pd.Series(HOST[0]))
    pd.testing.assert_frame_equal(pd.DataFrame(a), pd.DataFrame(HOST))
    frame = pd.DataFrame({"x": a[0]})
    frame["y"] = a[1]
    frame.loc[0, "y"] = HOST[1, 0]
    assert_same(pygpu.asarray(frame), HOST[:2].T)


def test_h5py(tmp_path):
    h5py = pytest.importorskip("h5py")
    a, b = laid_out(HOST, "reversed"), pygpu.zeros(HOST.shape, "f4")
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["whole"] = a
        file.create_dataset("rows", HOST.shape, "f4")[1:] = a[1:]
        assert_array_equal(file["rows"][1:], HOST[1:])
        assert_same(pygpu.asarray(file["whole"]), HOST)
        with b.host_view() as view:
            file["whole"].read_direct(view)
    assert_same(b, HOST)


def test_scipy_computes_on_the_device_in_its_array_api_mode():
    pytest.importorskip("scipy", "1.16")
    code = """if True:
        import numpy as np, pygpu
        from scipy import fft, integrate, special, stats
        host = np.linspace(0.5, 2, 16)
        for f in fft.rfft, integrate.trapezoid, special.softmax, special.logsumexp, stats.zscore:
            result = f(pygpu.to_gpu(host))
            assert isinstance(result, pygpu.GPUArray), f
            np.testing.assert_allclose(result.get(), f(host), atol=1e-13)
    """
    result = run_python(code, env=os.environ | {"SCIPY_ARRAY_API": "1"})
    assert result.returncode == 0, result.stderr


@pytest.mark.trips_sanitizer
def test_import_loads_no_optional_package_and_no_driver():
    result = run_python(
        "import sys, numpy; before = set(sys.modules); import pygpu\n"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})\n"
        "assert 'libcuda' not in open('/proc/self/maps').read()"
    )
    assert result.returncode == 0, result.stderr
    assert set(result.stdout.split()) - sys.stdlib_module_names - {"numpy"} == {"pygpu"}


def test_a_device_pickles_and_copies_as_itself():
    device = pygpu.current_device()
    assert pickle.loads(pickle.dumps(device)) is copy.deepcopy(device) is device
