"""The command line, `python -m pygpu`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from common import clean_output, environment, run_python

import pygpu

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.py"))


def command(*arguments, **options):
    path = os.pathsep.join([str(Path(pygpu.__file__).parents[1]), *sys.path])
    return subprocess.run(
        [sys.executable, "-m", "pygpu", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=300,
        env=environment(PYTHONPATH=path),
        **options,
    )


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_peers_program_runs_unchanged(program):
    assert clean_output(command(program)) == "ok\n"


@pytest.mark.parametrize("how", [["sub folder/main.py"], ["-m", "sub folder.main"]])
def test_a_program_gets_its_arguments_and_exit_status(tmp_path, how):
    (tmp_path / "sub folder").mkdir()
    (tmp_path / "sub folder" / "beside.py").write_text("")
    (tmp_path / "sub folder" / "main.py").write_text(
        "import sys, pycuda.driver, pygpu.driver\n"
        "__package__ or __import__('beside')\n"
        "print(__name__, sys.argv[1:], pycuda.driver is pygpu.driver, pycuda.VERSION > (2020,))\n"
        "try: import pycuda.gl\n"
        "except ImportError as error: sys.exit(3 if 'OpenGL' in str(error) else 4)\n"
    )
    result = command(*how, "--info", "a b", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (3, "__main__ ['--info', 'a b'] True True\n")


def test_a_peers_test_suite_runs(tmp_path):
    (tmp_path / "test_peers.py").write_text(
        "import pycuda.driver, pycuda.tools, pyopencl.array, pytest\n"
        "from pyopencl.tools import pytest_generate_tests_for_pyopencl as pytest_generate_tests\n"
        "class TestCuda:\n"
        "    @pytest.mark.parametrize('size', [0, 8])\n"
        "    @pycuda.tools.mark_cuda_test\n"
        "    def test_context(self, size):\n"
        "        assert pycuda.driver.Context.get_current() and pycuda.driver.mem_alloc(size)\n"
        "def test_opencl(ctx_factory):\n"
        "    assert len(pyopencl.array.empty(pyopencl.CommandQueue(ctx_factory()), 3, 'f4')) == 3\n"
    )
    result = command("-m", "pytest", "-q", cwd=tmp_path)
    assert (result.returncode, result.stdout.split()[-4:-2]) == (0, ["3", "passed"])


def test_a_missing_script_is_one_line_and_the_usage():
    result = command("no such.py")
    assert result.returncode == 2
    assert result.stderr.startswith("pygpu: there is no file 'no such.py'\n\nusage:")


def test_info():
    rows = dict(line.split(maxsplit=1) for line in command("--info").stdout.splitlines())
    assert {"driver", "cpu", "nvrtc", "cufft", "cublas", "cusolver", "cache"} <= set(rows)
    assert rows["default"].startswith(pygpu.current_device().kind)


def test_info_reports_a_library_that_will_not_load(tmp_path):
    folder = tmp_path / "nvidia" / "cu13" / "lib"
    folder.mkdir(parents=True)
    (folder / "libcufft.so.12").write_text("not a library")
    result = run_python(
        f"import site; site.getsitepackages = lambda *_: [{str(tmp_path)!r}]\n"
        "from pygpu._tools.info import report; print(report('0'))"
    )
    rows = dict(line.split(maxsplit=1) for line in result.stdout.splitlines())
    assert "does not load" in rows["cufft"], result.stderr
    assert "cache" in rows
