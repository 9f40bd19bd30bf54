"""What the tests share: seeded data, awkward layouts, and comparison with NumPy."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pygpu
from pygpu import _core

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype(name) for name in ("f2", "f4", "f8")]
COMPLEXES = [np.dtype(name) for name in ("c8", "c16")]
DTYPES = [np.dtype(bool), *INTEGERS, *FLOATS, *COMPLEXES]
LAYOUTS = ["c", "fortran", "reversed", "stepped", "misaligned"]


def numpy_is_before(version):
    return np.lib.NumpyVersion(np.__version__) < ".".join([*version.split("."), "0"][:3])


def needs_numpy(version):
    """Marks a test for which an older NumPy is no oracle: it lacks the feature, or has a fault."""
    return pytest.mark.skipif(numpy_is_before(version), reason=f"needs NumPy {version}")


def sample(shape, dtype="f4", seed=0):
    """Integers over their whole range; other numbers of either sign, around one in size."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))
    values = rng.standard_normal(shape)
    return np.asarray(
        values + 1j * rng.standard_normal(shape) if dtype.kind == "c" else values, dtype
    )


def laid_out(host, layout):
    """A device array equal to `host`, in one of LAYOUTS."""
    if layout == "fortran":
        return pygpu.to_gpu(np.array(host, order="F"))
    if layout == "misaligned":
        array = pygpu.empty(host.nbytes + 1, np.uint8)[1:].view(host.dtype).reshape(host.shape)
    else:
        step = {"c": 1, "reversed": -1, "stepped": 2}[layout]
        whole = pygpu.empty([n * abs(step) for n in host.shape], host.dtype)
        array = whole[(*[slice(None, None, step)] * host.ndim, ...)]
    array[...] = host
    return array


def assert_same(actual, expected, ulps=0, atol=0):
    """A device array has NumPy's shape, dtype and values, floats to within `ulps` epsilons."""
    assert isinstance(actual, pygpu.GPUArray)
    actual, expected = actual.get(), np.asarray(expected)
    if (ulps or atol) and expected.dtype.kind in "fc":
        rtol = ulps * float(np.finfo(expected.dtype).eps)
        assert_allclose(actual, expected, rtol=rtol, atol=atol, strict=True)
    else:
        assert_array_equal(actual, expected, strict=True)


def assert_close(actual, expected):
    """Rounding in a transform is relative to its largest elements."""
    largest = float(np.abs(expected).max(initial=0))
    assert_same(actual, expected, atol=16 * float(np.finfo(expected.dtype).eps) * largest)


@contextmanager
def counting():
    """Gives the growth of pygpu.stats() over the block, deferred work included."""
    pygpu.flush()
    before, growth = pygpu.stats(), SimpleNamespace()
    yield growth
    pygpu.flush()
    vars(growth).update({name: value - before[name] for name, value in pygpu.stats().items()})


def teach_general_kernel(run):
    """Leaves the general kernel knowing all that run() does, and tapes preferring it."""
    _core.configure(kernels="general")
    for _ in range(2):  # a full repertoire starts afresh
        run()
        with counting() as growth:
            pygpu.finish_compiling()
        if not kernels_of(growth):
            return


def kernels_of(growth):
    return growth.compiles + growth.disk_hits


def run_python(code, **options):
    """Runs a program in a process of its own."""
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def environment(**settings):
    return {**os.environ, "PYGPU_DEVICE": pygpu.current_device().kind, **settings}


def output_of(code, **settings):
    """What a program prints under these environment variables. It must end without complaint."""
    imports = "import numpy as np, pygpu\nfrom pygpu import driver\n"
    imports += "from pygpu.compiler import SourceModule\n"
    result = run_python(imports + code, env=environment(**settings))
    return clean_output(result)


def clean_output(result):
    """What a process printed, if it ended without complaint."""
    # ASan warns of the cpu device's fibers.
    complaints = re.sub(r"==\d+==WARNING: ASan is ignoring(.*\n){3}", "", result.stderr)
    assert (result.returncode, complaints) == (0, ""), result.stderr
    return result.stdout
