"""Dask arrays whose chunks are GPUArrays, on threads and on a cluster of processes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from common import LAYOUTS, assert_same, counting, laid_out, run_python, sample
from numpy.testing import assert_allclose, assert_array_equal

import pygpu

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

import dask.array as da  # noqa: E402
from dask.base import tokenize  # noqa: E402
from dask.sizeof import sizeof  # noqa: E402

from pygpu.dask import local_cluster  # noqa: E402

HOST = sample((8, 8), "f8")


def smooth(block):
    return block + np.roll(block, 1, 0)


COMPUTATIONS = {
    "elementwise": lambda x: da.sin(x) * 2 + x.T,
    "sum": lambda x: x.sum(),
    "mean": lambda x: x.mean(axis=0),
    "std": lambda x: x.std(),
    "nanmean": lambda x: da.nanmean(x, axis=0),
    "max": lambda x: x.max(axis=1),
    "cumsum": lambda x: x.cumsum(axis=0),
    "matmul": lambda x: x @ x,
    "tensordot": lambda x: da.tensordot(x, x, 1),
    "einsum": lambda x: da.einsum("ij,jk->ik", x, x),
    "rechunk": lambda x: x.rechunk((8, 2)),
    "concatenate": lambda x: da.concatenate([x, x[::-1]]),
    "take": lambda x: x[[5, 0, 6]],
    "overlap": lambda x: x.map_overlap(smooth, depth=1, boundary="periodic"),
}


@pytest.mark.parametrize("name", COMPUTATIONS)
def test_chunks_stay_on_the_device(name):
    lazy = COMPUTATIONS[name](da.from_array(pygpu.to_gpu(HOST), chunks=4))
    assert isinstance(lazy._meta, pygpu.GPUArray)
    with counting() as count:
        result = lazy.compute()
    assert count.downloads == 0
    assert_same(result, COMPUTATIONS[name](da.from_array(HOST, chunks=4)).compute(), atol=1e-13)


def test_ffts_stay_on_the_device_though_dask_cannot_infer_it():
    lazy = da.fft.fft(da.from_array(pygpu.to_gpu(HOST), chunks=(4, 8)))
    assert_same(lazy.compute(), np.fft.fft(HOST), atol=1e-13)
    assert type(lazy.to_backend("pygpu").to_backend("numpy").compute()) is np.ndarray


def test_percentile():
    results = [
        da.percentile(da.from_array(source, chunks=32), [25, 50]).compute()
        for source in (pygpu.to_gpu(HOST.ravel()), HOST.ravel())
    ]
    assert_allclose(np.asarray(results[0]), results[1])


def test_mixed_operators_stay_lazy():
    a = pygpu.to_gpu(HOST)
    x = da.from_array(a, chunks=4)
    for result in (a + x, x + a, np.add(a, x)):
        assert isinstance(result, da.Array)
        assert_same(result.compute(), HOST * 2)


@pytest.mark.parametrize(
    ("name", "args"), [("zeros", [8]), ("ones", [8]), ("full", [8, 2.5]), ("arange", [8])]
)
def test_creation_backend(name, args):
    with dask.config.set({"array.backend": "pygpu"}):
        x = getattr(da, name)(*args, chunks=4)
    assert_same(x.compute(), getattr(np, name)(*args))


@pytest.mark.parametrize("generator", [da.random.default_rng, da.random.RandomState])
def test_random_backend(generator):
    with dask.config.set({"array.backend": "pygpu"}):
        first, second = (generator(1).uniform(size=8, chunks=4).compute() for _ in range(2))
    assert_same(first, second.get())
    assert len(set(first.tolist())) == 8


def test_changing_backend():
    x = da.from_array(HOST, chunks=4).to_backend("pygpu")
    assert_same(x.compute(), HOST)
    assert type(x.to_backend("numpy").compute()) is np.ndarray


def test_tokens_follow_the_contents():
    assert len({tokenize(laid_out(HOST, layout)) for layout in LAYOUTS}) == 1
    nudged = HOST.copy()
    nudged[7, 7] = np.nextafter(nudged[7, 7], 9)
    variants = [HOST, nudged, HOST.T, HOST.ravel(), HOST.view("i8"), -HOST, HOST[:0], HOST[0, 0]]
    assert len({tokenize(pygpu.to_gpu(variant)) for variant in variants}) == len(variants)


def test_sizeof_and_serialisation():
    a = laid_out(HOST, "reversed")
    assert sizeof(a) == sizeof(pygpu.broadcast_to(a, (5, 8, 8))) == 512
    header, frames = distributed.protocol.serialize(a)
    assert memoryview(frames[-1]).nbytes == 512
    assert_same(distributed.protocol.deserialize(header, frames), HOST)


def test_a_process_that_has_not_imported_pygpu_receives_chunks(tmp_path):
    message = distributed.protocol.serialize_bytes(pygpu.to_gpu(HOST))
    (tmp_path / "message").write_bytes(message)
    result = run_python(
        "from distributed.protocol import deserialize_bytes\n"
        f"a = deserialize_bytes(open({str(tmp_path / 'message')!r}, 'rb').read())\n"
        "print(type(a).__name__, a.tolist())"
    )
    assert result.stdout == f"GPUArray {HOST.tolist()}\n", result.stderr


def test_nothing_has_to_be_imported_by_hand_and_distributed_is_optional():
    result = run_python(
        "import sys; sys.modules['distributed'] = None\n"
        "import dask.array as da, pygpu; a = pygpu.ones(4)\n"
        "print(type((da.from_array(a, chunks=2) + a).compute()).__name__)"
    )
    assert result.stdout == "GPUArray\n", result.stderr


def test_a_cluster_survives_the_death_of_a_worker(tmp_path):
    def double_or_die(block, block_id=None):
        if block_id == (1, 1) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        assert isinstance(block, pygpu.GPUArray)
        return block * 2

    devices = [pygpu.current_device().kind] * 2
    with local_cluster(devices) as cluster, distributed.Client(cluster) as client:
        before = set(client.run(os.getpid).values())
        x = da.from_array(HOST, chunks=2).to_backend("pygpu").persist()
        distributed.wait(x)
        result = (x.map_blocks(double_or_die, meta=x._meta) + x.T).compute()
        client.wait_for_workers(2, timeout=120)
        assert len(before) == 2
        assert len(before - set(client.run(os.getpid).values())) == 1
    assert_array_equal(result.get(), HOST * 2 + HOST.T)


def test_the_example():
    example = Path(__file__).parents[2] / "examples" / "dask_convolution.py"
    command = [sys.executable, example, "24"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert "8 blocks" in result.stdout
