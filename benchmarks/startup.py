"""How long first results take: of a new expression in a notebook, and from process start."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time

from first_runs import CACHES
from libraries import LIBRARIES
from rows import several

FLOOR = """
import ctypes, numpy
driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
"""
FORMS = [
    "({} + {})", "({} - 2.5 * {})", "({} * {})", "({} / (1 + {} ** 2))", "sqrt(abs({}))", "sin({})",
    "exp(-abs({}))", "log1p(abs({}))", "tanh({})", "maximum({}, {})", "where({} > 1, {}, {})",
]  # fmt: skip
FIRST_RESULT = "import {} as xp; assert float((xp.ones(1000) * 2).sum()) == 2000"
# The clock stops before the process ends, since closing a context is no part of starting.
STOP = "\nimport time; print(time.monotonic())"


def new_expression(choices: random.Random, depth: int = 3) -> str:
    if not depth:
        return choices.choice("xyz")
    form = choices.choice(FORMS)
    return form.format(*(new_expression(choices, depth - 1) for _ in range(3)))


def notebook(library: str, seed: int) -> None:
    """Prints the milliseconds that each of 50 expressions takes, until its value is on the host."""
    lib, choices = LIBRARIES[library](), random.Random(seed)
    names = vars(lib.xp) | dict(
        zip("xyz", map(lib.put, several(3, 10**6, "float64")()), strict=True)
    )
    times = []
    for _ in range(50):
        ending = choices.choice([".sum()", ".max()", ".mean()", "[-1]"])
        code = compile(f"r = {new_expression(choices)}; float(r{ending})", "cell", "exec")
        start = time.perf_counter()
        exec(code, names)
        lib.sync()
        times.append(1e3 * (time.perf_counter() - start))
    print(json.dumps(times))


def second_notebook(library: str) -> list[float]:
    """From empty caches, one notebook is run, and then another with other expressions."""
    with tempfile.TemporaryDirectory() as folder:
        for seed in "01":
            command = [sys.executable, __file__, library, seed]
            output = subprocess.check_output(
                command, env=os.environ | dict.fromkeys(CACHES, folder)
            )
    return json.loads(output)


def milliseconds_until_end_of(program: str) -> float:
    start = time.monotonic()
    return 1e3 * (float(subprocess.check_output([sys.executable, "-c", program + STOP])) - start)


def main() -> None:
    for library in ("pygpu", "cupy"):
        times = second_notebook(library)
        median, worst = statistics.median(times), max(times)
        print(f"a new expression, {library}: median {median:.2f} ms, worst {worst:.0f} ms")
    programs = {"NumPy and CUDA alone": FLOOR, "pygpu": FIRST_RESULT.format("pygpu")}
    rounds = [list(map(milliseconds_until_end_of, programs.values())) for _ in range(15)]
    for name, times in zip(programs, zip(*rounds, strict=True), strict=True):
        print(f"process start to first result, {name}: {statistics.median(times):.0f} ms")


if __name__ == "__main__":
    notebook(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else main()
