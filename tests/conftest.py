import os

os.environ.setdefault("PYGPU_CPU_SHUFFLE", "1")
# Else which kernel a test exercises would depend on when a compile ends.
os.environ.setdefault("PYGPU_GENERAL_KERNEL", "0")

import pytest

import pygpu
from pygpu import _core

KERNELS = "own" if os.environ["PYGPU_GENERAL_KERNEL"] == "0" else "either"


def pytest_addoption(parser):
    parser.addoption(
        "--nvrtc", action="store_true", help="on the cpu device, also compile with NVRTC"
    )
    parser.addoption(
        "--thorough", action="store_true", help="on the cpu device, also run the slow sweeps"
    )
    parser.addoption("--programs", type=int, default=11, help="random programs of each kind")


def pytest_configure(config):
    if config.getoption("--nvrtc"):
        _core.configure(cross_check=90)


def pytest_generate_tests(metafunc):
    if "program_seed" in metafunc.fixturenames:
        metafunc.parametrize("program_seed", range(metafunc.config.getoption("--programs")))


def pytest_runtest_setup(item):
    whole = item.get_closest_marker("whole_gpu")
    if (whole or item.get_closest_marker("gpu")) and pygpu.current_device().kind != "cuda":
        pytest.skip("needs a GPU")
    is_wanted = item.config.getoption("--thorough") or pygpu.current_device().kind == "cuda"
    if item.get_closest_marker("thorough") and not is_wanted:
        pytest.skip("needs a GPU, or --thorough")
    if whole:
        if "PYTEST_XDIST_WORKER" in os.environ:
            pytest.skip("would starve the other workers; run `pytest -m whole_gpu` without -n")
        if pygpu.current_device().memory_info()[1] < whole.kwargs.get("gibibytes", 0) << 30:
            pytest.skip(f"needs a GPU with {whole.kwargs['gibibytes']} GiB")
        pygpu.free_cached_memory()


@pytest.fixture(autouse=True)
def _default_settings():
    yield
    _core.configure(
        fusion=True, kernels=KERNELS, large_bytes=1 << 20, max_kernels=8192, shared_bytes=1 << 30
    )
