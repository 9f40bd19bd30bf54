"""python -m pygpu --cupy, and the errors for what is left out."""

import importlib
import pickle
import subprocess
import sys

import numpy as np
import pytest
from common import clean_output, environment, output_of

import pygpu.cupy as cp
from pygpu import cupyx

PROGRAM = """
import importlib.metadata, importlib.util, multiprocessing, pickle, subprocess, sys
import cupy, cupyx.scipy.fft, pycuda.compyte.dtypes, pygpu.cupy, skcuda.fft
from cupy.cuda.runtime import getDeviceCount

def is_pygpus():
    return cupy is pygpu.cupy

if __name__ == "__main__":
    print(sys.argv[1:], is_pygpus(), cupy.__name__, type(cupy.empty(1)))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(is_pygpus))
    child = "import cupyx.scipy, cupy, pygpu; print(cupy is pygpu.cupy)"
    print(subprocess.check_output([sys.executable, "-c", child], text=True).strip())
    version = importlib.metadata.version
    print(version("cupy") == cupy.__version__, version("pycuda"))
    print(importlib.util.find_spec("cupy.cuda.nccl"))
    print(pickle.loads(b"ccupy._core.core\\narray\\n((lI7\\natR.").tolist())
    for statement in ("import cupy.cudnn", "from cupyx import jit", "import skcuda.cufft"):
        try:
            exec(statement)
        except ImportError as error:
            print(error)
"""


def test_a_program_and_its_children(tmp_path):
    (script := tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "pygpu", "--cupy", script, "--cupy"]
    result = subprocess.run(command, capture_output=True, text=True, env=environment(), timeout=300)
    *lines, cudnn, jit, cufft = clean_output(result).splitlines()
    first = "['--cupy'] True cupy <class 'cupy.ndarray'>"
    assert lines == [first, "True", "True", "True 2026.1", "None", "[7]"]
    assert "cuDNN" in cudnn and "RawKernel" in jit and "skcuda.fft" in cufft


def test_packages_that_import_all_of_cupy_still_load():
    code = """import pygpu._peers.redirect as redirect
redirect.install("cupy")
import cupy, cupy.cublas, cupy.typing, cupy_backends.cuda.api.runtime as runtime
from cupy import *
from cupy._util import PerformanceWarning
from cupy.cuda import nccl, texture
from cupy.cuda.texture import TextureObject
from cupy_backends.cuda.libs import cusolver, nvrtc
from cupyx.scipy.sparse import csr_matrix
from cupyx.time import repeat

print(nccl.available, runtime is cuda.runtime, nvrtc.__name__, cupy._core.core.ndarray is ndarray)
for each in csr_matrix((1, 1)), random.default_rng(1).bit_generator, cuda.Stream.null:
    print(type(each).__module__)
for use in "cupy.cublas.gemm", "nccl.groupStart", "TextureObject()", "cusolver.create":
    try:
        eval(use)
    except (AttributeError, NotImplementedError) as error:
        print(str(error).partition("; ")[0])"""
    assert output_of(code).splitlines() == [
        "False True pygpu.cupy.cuda.nvrtc True",
        "cupyx.scipy.sparse",
        "cupy.random",
        "cupy.cuda",
        "cupy.cublas.gemm: pygpu has no cuBLAS bindings",
        "cupy.cuda.nccl.groupStart: pygpu has no NCCL",
        "cupy.cuda.texture.TextureObject: pygpu has no textures",
        "cupy_backends.cuda.libs.cusolver.create: pygpu has no cuSOLVER bindings",
    ]


def test_cupy_stays_itself_without_the_flag():
    code = """import sys, importlib.util, pygpu.cupy, pygpu._peers.redirect as redirect
redirect.install("pycuda")
loader = getattr(importlib.util.find_spec("cupy"), "loader", None)
print("cupy" in sys.modules, loader is redirect._redirector)"""
    assert output_of(code) == "False False\n"


def test_the_notebook_extension():
    pytest.importorskip("IPython")
    code = """from IPython import InteractiveShell
InteractiveShell.instance().run_line_magic("load_ext", "pygpu.cupy")
import cupy; print(cupy is pygpu.cupy)"""
    assert output_of(code) == "True\n"


@pytest.mark.parametrize(
    ("owner", "name", "cure"),
    [
        (cp.cuda, "texture", "map_coordinates"),
        (cp.cuda, "nccl", "MPI"),
        (cupyx, "jit", "RawKernel"),
        (cp, "cublas", "matmul"),
        (cp.cuda.Device(0), "cublas_handle", "matmul"),
        (cp.cuda.Stream.null, "begin_capture", "fuse"),
        (cp, "busday_count", "numpy.busday_count"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_left_out_names_the_alternative(owner, name, cure):
    with pytest.raises(AttributeError, match=f"{name}.*{cure}"):
        getattr(owner, name)


def test_a_missing_function_of_scipys_fails_only_when_called():
    from pygpu.cupyx.scipy.special import hyp2f1

    assert not hasattr(importlib.import_module("pygpu.cupyx.scipy.special"), "hyp2f1")
    with pytest.raises(NotImplementedError, match=r"scipy\.special\.hyp2f1"):
        hyp2f1(1, 1, 1, 0)
    with pytest.raises(ImportError, match="no_such"):
        from pygpu.cupyx.scipy.special import no_such  # noqa: F401


def test_a_pickle_names_only_the_documented_function():
    stored = pickle.dumps(cp.asarray(np.ones((2, 3)).T), 3)
    assert b"cpygpu.cupy\narray\n" in stored and pickle.loads(stored).flags.f_contiguous
