"""pyfft's Plan."""

import numpy as np
import pytest
from common import assert_close, assert_same, counting, laid_out, sample

import pygpu
from pygpu import gpuarray
from pygpu._core import Stream
from pygpu.fft import Plan


@pytest.mark.parametrize("shape", [16, (15,), (4, 6), [3, 5, 7], (2, 3, 2, 5), np.int64(1)])
@pytest.mark.parametrize("dtype", [np.complex64, "complex128"])
def test_there_and_back(shape, dtype):
    host, plan = sample(shape, dtype), Plan(shape, dtype)
    data, out = pygpu.to_gpu(host), pygpu.empty(shape, dtype)
    assert plan.execute(data, out) is None
    assert_same(data, host)
    assert_close(out, np.fft.fftn(host))
    plan.execute(out, inverse="True")
    assert_close(out, host)


@pytest.mark.parametrize("normalize", [True, False])
def test_scale(normalize):
    host, plan = sample((4, 6), "c8"), Plan((4, 6), normalize=normalize, scale=3)
    data = pygpu.to_gpu(host)
    plan.execute(data)
    assert_close(data, 3 * np.fft.fftn(host))
    plan.execute(data, inverse=True)
    assert_close(data, host * (1 if normalize else 24))


@pytest.mark.parametrize("shape", [(3, 4, 6), (12, 6), (3, 24), (72,)])
@pytest.mark.parametrize("layout", ["c", "fortran"])
def test_batches(shape, layout):
    host = sample((3, 4, 6), "c8")
    data = pygpu.to_gpu(host.reshape(shape))
    Plan((4, 6)).execute(data.T if layout == "fortran" else data, batch=3)
    assert_close(data, np.fft.fft2(host).reshape(shape))


def test_misaligned_data():
    host = sample((5, 6), "c8")
    data = laid_out(host, "misaligned")
    Plan((5, 6)).execute(data)
    assert_close(data, np.fft.fft2(host))


@pytest.mark.parametrize("upload", [pygpu.to_gpu, gpuarray.to_gpu])
@pytest.mark.parametrize("rows", [16, 8])
def test_plan_follows_memory_in_a_fortran_array(upload, rows):
    host = np.asfortranarray(sample((rows, 16), "c8"))
    data, out = upload(host), pygpu.empty((16, rows), "c8")
    Plan((16, rows)).execute(data, out)
    assert_close(out, np.fft.fft2(host.T))
    Plan(rows).execute(data, batch=16)
    assert_close(data, np.fft.fft(host, axis=0))
    real, imag = upload(host.real), upload(host.imag)
    Plan(rows, "f4").execute(real, imag, batch=16)
    assert_close(real + 1j * imag, np.fft.fft(host, axis=0))


def test_plan_follows_memory_in_any_order_of_axes():
    host = sample((4, 4, 4), "c8")
    data = pygpu.to_gpu(host)
    Plan(4).execute(data.transpose(0, 2, 1), batch=16)
    assert_close(data, np.fft.fft(host))


@pytest.mark.parametrize(
    ("layout", "text"), [("reversed", "copy"), ("stepped", "copy"), ("fortran", "slowest")]
)
def test_memory_that_does_not_hold_the_blocks_is_refused(layout, text):
    with pytest.raises(ValueError, match=text):
        Plan((5, 6)).execute(laid_out(sample((5, 6), "c8"), layout))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_separate_parts(dtype):
    real, imag = sample((2, 4, 6), dtype, 0), sample((2, 4, 6), dtype, 1)
    plan, parts = Plan((4, 6), dtype), [pygpu.to_gpu(real), pygpu.to_gpu(imag)]
    outs = [pygpu.empty(48, dtype), pygpu.empty(48, dtype)]
    plan.execute(*parts, *outs, batch=2)
    expected = np.fft.fft2(real + 1j * imag).ravel()
    assert_close(outs[0], expected.real)
    assert_close(outs[1], expected.imag)
    plan.execute(*outs, inverse=True, batch=2)
    assert_close(outs[0], real.ravel())
    assert_close(outs[1], imag.ravel())
    with pytest.raises(ValueError, match="both"):
        plan.execute(*parts, outs[0], batch=2)


@pytest.mark.parametrize("attribute", ["ptr", "gpudata"])
def test_pointers_see_pending_work(attribute):
    host = sample((2, 8), "c8")
    data = pygpu.to_gpu(host) * 2
    pointer = getattr(data, attribute)
    data += 1
    Plan(8).execute(pointer, pointer, batch=2, inverse=True)
    assert_close(data, np.fft.ifft(host * 2 + 1))


def test_waiting():
    data, stream = pygpu.to_gpu(sample(8, "c8")), Stream()
    assert Plan(8, stream=stream).execute(data) is stream
    assert Plan(8, stream=stream).execute(data, wait_for_finish=True) is None
    assert Plan(8, stream=stream, wait_for_finish=True).execute(data) is None
    assert Plan(8, wait_for_finish=True, stream=stream).execute(data, None, 0, 1, False) is stream
    plan = Plan(8)
    assert isinstance(plan.execute(data, wait_for_finish=False), Stream)
    assert plan.execute(data) is None


def test_opencl_spelling():
    from pygpu import cl
    from pygpu.cl import array

    host, context = sample((4, 6), "c8"), cl.create_some_context()
    queue = cl.CommandQueue(context)
    data = array.to_device(queue, host)
    assert Plan((4, 6), queue=queue).execute(data.data) is queue
    assert_close(data, np.fft.fft2(host))
    Plan((4, 6), context=context).execute(data.data, inverse=True, wait_for_finish=False).finish()
    assert_close(data, host)
    with pytest.raises(ValueError):
        Plan((4, 6), queue=queue).execute(data.data, batch=1000)


def test_equal_transforms_on_two_streams():
    """A prime length needs a work area, which the streams must not share."""
    shape = (256, 4099) if pygpu.current_device().kind == "cuda" else (2, 131)
    hosts = [sample(shape, "c8", seed) for seed in range(4)]
    inputs = [pygpu.to_gpu(host) for host in hosts]
    outputs = [pygpu.empty_like(a) for a in inputs]
    plans = [Plan(shape[1], stream=Stream()) for _ in range(2)]
    for inverse, transform in [(False, np.fft.fft), (True, np.fft.ifft)]:
        for i, (a, out) in enumerate(zip(inputs, outputs, strict=True)):
            plans[i % 2].execute(a, out, inverse, shape[0])
        for host, out in zip(hosts, outputs, strict=True):
            assert_close(out, transform(host))


def test_normalisation_fuses_with_the_product():
    plan, a, b = Plan((4, 6)), *(pygpu.to_gpu(sample((4, 6), "c8", seed)) for seed in range(2))
    with counting() as growth:
        a *= b
        plan.execute(a, inverse=True)
    assert growth.launches == 2


@pytest.mark.parametrize(
    "options",
    [
        {"shape": ()},
        {"shape": (4, 0)},
        {"shape": 2.5},
        {"shape": "16"},
        {"dtype": "i4"},
        {"scale": 0},
    ],
)
def test_bad_plans(options):
    with pytest.raises(ValueError):
        Plan(**{"shape": 8, **options})


def test_bad_data_is_left_alone():
    plan, host = Plan((4, 6)), sample((4, 6), "c8")
    data = pygpu.to_gpu(host)
    for error, text, arguments in [
        (TypeError, "complex128", (data, pygpu.empty((4, 6), "c16"))),
        (TypeError, "to_gpu", (host,)),
        (TypeError, "device pointer", (data, True)),
        (TypeError, "device pointer", (data, 1.5)),
        (TypeError, "device pointer", (data, np.float32(256))),
        (ValueError, "NumPy's order", (data.reshape(6, 4),)),
        (ValueError, "batch=2", (data, None, False, 2)),
        (ValueError, "at least 1", (data, None, False, 0)),
        (ValueError, "elements", (data[:2],)),
    ]:
        with pytest.raises(error, match=text):
            plan.execute(*arguments)
    assert_same(data, host)
