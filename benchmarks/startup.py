"""How long first results take: with empty kernel caches beside CuPy, and from process start."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from run import received

FLOOR = """
import ctypes, numpy
driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
"""
FIRST_RESULT = "import {} as xp; assert float((xp.ones(1000) * 2).sum()) == 2000"
# The clock stops before the process ends, since closing a context is no part of starting.
STOP = "\nimport time; print(time.monotonic())"


def first_runs(library: str) -> list[float]:
    """Milliseconds for the first run of each `small` program."""
    command = [sys.executable, Path(__file__).with_name("run.py"), "--rows", "^small/"]
    with tempfile.TemporaryDirectory() as folder:
        empty = {"PYGPU_CACHE_DIR": folder, "CUPY_CACHE_DIR": folder, "CUDA_CACHE_PATH": folder}
        output = subprocess.check_output([*command, "--worker", library], env=os.environ | empty)
    return [row["first_ms"] for row in received(output.decode()).values()]


def milliseconds_until_end_of(program: str) -> float:
    start = time.monotonic()
    return 1e3 * (float(subprocess.check_output([sys.executable, "-c", program + STOP])) - start)


def main() -> None:
    for library in ("pygpu", "cupy"):
        mean = statistics.geometric_mean(first_runs(library))
        print(f"first run of the small programs, empty caches, {library}: {mean:.0f} ms")
    programs = {"NumPy and CUDA alone": FLOOR, "pygpu": FIRST_RESULT.format("pygpu")}
    rounds = [list(map(milliseconds_until_end_of, programs.values())) for _ in range(15)]
    for name, times in zip(programs, zip(*rounds, strict=True), strict=True):
        print(f"process start to first result, {name}: {statistics.median(times):.0f} ms")


if __name__ == "__main__":
    main()
