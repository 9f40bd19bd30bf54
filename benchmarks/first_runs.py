"""Time the first run of each program, in a new process and with every kernel cache empty.

    python first_runs.py [--libraries pygpu,cupy] [--workloads A,B] [--rows REGEX] [--jobs N]

`first` is the milliseconds from the program's first call until the device is idle. `whole` also
counts importing the library, starting the device, and making and uploading the inputs.
"""

import argparse
import importlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from libraries import LIBRARIES
from rows import Row
from run import seconds_for

CACHES = ("PYGPU_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")
PROGRAMS = "loops,programs,analyses"


def row_names(workloads: str, pattern: str) -> list[str]:
    """Each is module:row."""
    modules = map(importlib.import_module, workloads.split(","))
    names = (f"{module.__name__}:{name}" for module in modules for name in module.ROWS)
    return [name for name in names if re.search(pattern, name)]


def row_named(name: str) -> Row:
    module, row = name.split(":")
    return importlib.import_module(module).ROWS[row]


def worker(library: str, name: str) -> None:
    row = row_named(name)
    start = time.perf_counter()
    lib = LIBRARIES[library]()
    first = seconds_for(lib, row.build(lib))
    print(json.dumps({"first": 1e3 * first, "whole": 1e3 * (time.perf_counter() - start)}))


def measure(library: str, name: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, __file__, "--worker", library, name]
        output = subprocess.check_output(command, env=os.environ | dict.fromkeys(CACHES, folder))
    return json.loads(output)


def report(names: list[str], results: dict[str, list[dict[str, float]]]) -> None:
    columns = [(library, figure) for figure in ("first", "whole") for library in results]
    print(f"{'ms':40}" + "".join(f"{library + ' ' + figure:>14}" for library, figure in columns))
    table = [[row[figure] for row in results[library]] for library, figure in columns]
    for name, cells in zip(names, zip(*table, strict=True), strict=True):
        print(f"{name:40}" + "".join(f"{cell:14.0f}" for cell in cells))
    print(
        f"{'geometric mean':40}" + "".join(f"{statistics.geometric_mean(c):14.0f}" for c in table)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--libraries", default="pygpu,cupy")
    parser.add_argument("--workloads", default=PROGRAMS, help="modules that define ROWS")
    parser.add_argument("--rows", default="", help="only the rows that match this pattern")
    parser.add_argument("--jobs", type=int, default=1, help="processes to run side by side")
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        worker(*args.worker)
        return
    names = row_names(args.workloads, args.rows)
    with ThreadPoolExecutor(args.jobs) as pool:
        libraries = args.libraries.split(",")
        report(names, {lib: list(pool.map(partial(measure, lib), names)) for lib in libraries})


if __name__ == "__main__":
    main()
