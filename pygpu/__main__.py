"""Run a CuPy, PyCUDA, pyfft or PyOpenCL program on pygpu, or describe the installation."""

import os
import runpy
import sys

import pygpu
from pygpu._peers import redirect

USAGE = """\
usage: python -m pygpu [--cupy] SCRIPT [ARGUMENT ...]
       python -m pygpu [--cupy] -m MODULE [ARGUMENT ...]
       python -m pygpu --info | --version

Runs a program with its imports of pycuda, pyfft, pyopencl and skcuda resolved to pygpu.
--cupy does the same for cupy and cupyx.
--info lists the devices, the driver, the libraries and the cache."""


def _refuse(problem: str) -> int:
    print(f"pygpu: {problem}\n\n{USAGE}", file=sys.stderr)
    return 2


def _run_script(path: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    runpy.run_path(path, run_name="__main__")


def main(arguments: list[str], peers: tuple[str, ...] = ("pycuda",)) -> int:
    match arguments:
        case ["--cupy", *rest]:
            return main(rest, ("pycuda", "cupy"))
        case ["-h" | "--help", *_]:
            print(USAGE)
        case ["--version"]:
            print(f"pygpu {pygpu.__version__}")
        case ["--info"]:
            from pygpu._tools.info import report

            print(report(pygpu.__version__))
        case [] | ["-m"]:
            return _refuse("name a script or a module")
        case ["-m", module, *rest]:
            redirect.install(*peers)
            sys.argv[:] = [module, *rest]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *_] if os.path.exists(script):
            redirect.install(*peers)
            sys.argv[:] = arguments
            _run_script(script)
        case [other, *_]:
            return _refuse(f"there is no {'option' if other.startswith('-') else 'file'} {other!r}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
