"""What a person at a prompt or in a notebook relies on: timing, profiles, views and help."""

import importlib
import inspect

import numpy as np
import pytest
from common import counting, run_python

import pygpu


def test_benchmark_runs_the_work_of_every_call():
    a = pygpu.ones(8)
    with counting() as count:
        timing = pygpu.benchmark(lambda x, y: x + y, a, a, repeat=4, number=5)
    assert count.launches == 1 + 4 * 5
    assert (timing.launches, timing.number, len(timing.times)) == (1, 5, 4)
    assert timing.best <= timing.median == np.median(timing.times)
    assert "median of 4 rounds of 5" in str(timing)


def test_benchmark_chooses_the_number_of_calls():
    calls = []
    timing = pygpu.benchmark(lambda: calls.append(sum(range(10**4))), repeat=1)
    assert len(calls) > 2 * timing.number >= 2
    with pytest.raises(ValueError, match="at least 1"):
        pygpu.benchmark(print, number=0)


def test_a_profile_holds_the_work_of_its_block_alone():
    a = pygpu.ones(1 << 16, "f4")
    with pygpu.profile() as p:
        b = pygpu.sin(a) * 2
        b.get()
        c = b + 1
    assert [kernel.nbytes for kernel in p.kernels] == [2 * c.nbytes] * 2
    assert "sin" in p.kernels[0].source
    assert [kernel.label for kernel in p.kernels] == ["sin multiply", "add"]
    assert len({kernel.reason for kernel in p.kernels} - {None}) == 2
    assert p.seconds == sum(kernel.seconds for kernel in p.kernels) > 0
    assert all(kernel.reason in repr(p) for kernel in p.kernels)


def test_the_source_in_a_profile_stays_text():
    kernel = pygpu.ElementwiseKernel("float *x", "x[i] = 1; // <b>&", "set_to_one")
    with pygpu.profile() as p:
        for _ in range(3):
            kernel(pygpu.empty(4, "f4"))
    assert [launch.name for launch in p.kernels] == ["set_to_one"] * 3
    assert len(repr(p).splitlines()) == 3
    assert "&lt;b&gt;&amp;" in p._repr_html_()
    assert "<b>" not in p._repr_html_()


def test_profiles_do_not_nest_and_end_with_an_exception():
    with pytest.raises(ValueError, match="already"), pygpu.profile(), pygpu.profile():
        pass
    with pygpu.profile() as p:
        pass
    assert p.kernels == []
    assert "launches: 0" in repr(p)


def test_the_html_view_of_a_huge_array_fetches_little():
    a = pygpu.broadcast_to(pygpu.to_gpu(np.arange(2.0**18)), (2**19, 2**18))
    assert "524288 x 262144 float64, 1 TiB" in a._repr_html_()
    assert pygpu.zeros(())._repr_html_() is None


def test_the_extension():
    pytest.importorskip("IPython")
    code = """if True:
        from IPython import InteractiveShell
        shell = InteractiveShell.instance()
        for cell in [
            "%load_ext pygpu",
            "import pycuda.gpuarray, pygpu; a = pycuda.gpuarray.zeros(8, 'f8')",
            "t = %gpu_timeit -n 3 -r 2 -o -q a + -1",
            "assert (t.launches, t.number, len(t.times)) == (1, 3, 2)",
            "%%gpu_timeit -n 2 -r 1 b = a + 1\\nb = b * 2\\na += b",
            "assert a.tolist() == [2 + 4 + 8] * 8 and 'b' not in globals()",
        ]:
            shell.run_cell(cell).raise_error()
    """
    result = run_python(code)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "per call" in result.stdout


def public_callables():
    names = [
        "fft",
        "linalg",
        "random",
        "special",
        "driver",
        "gpuarray",
        "compiler",
        "tools",
        "cumath",
        "curandom",
    ]
    modules = [pygpu, *(importlib.import_module(f"pygpu.{name}") for name in names)]
    classes = {v for m in modules for v in vars(m).values() if isinstance(v, type)}
    own = [c for c in classes if c.__module__.startswith("pygpu") and c.__base__ is object]
    for owner in modules + own:
        for name in getattr(owner, "__all__", dir(owner)):
            value = getattr(owner, name)
            foreign = not (getattr(value, "__module__", None) or "pygpu").startswith("pygpu")
            inherits = isinstance(value, type) and issubclass(value, Exception | np.ndarray)
            if callable(value) and not (name.startswith("_") or foreign or inherits):
                yield f"{owner.__name__}.{name}", value


def has_signature(value):
    try:
        return inspect.signature(value) is not None
    except ValueError:
        return False


def test_every_public_callable_has_a_docstring_and_a_signature():
    assert [name for name, value in public_callables() if not inspect.getdoc(value)] == []
    assert [name for name, value in public_callables() if not has_signature(value)] == []
