"""Fails unless the code has the shape that docs/architecture.rst describes.

Includes and imports go only downward and never in a cycle, even those inside a function. Python's
headers stay in src/python, whose calls into the package are all in callbacks.def. Only the array's
own package and the peers' attach members to the extension's types. No folder is crowded.
"""

import ast
import graphlib
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

# Both lowest first.
C_LAYERS = ["device", "runtime", "library", "engine", "python"]
FLOORS = ["_core", "_base", "_numpy", "special", "linalg", "fft", "random", "lib", "_array"]
FLOORS += ["_kernels", "scipy", "_peers", "cl", "_tools"]
# The documented modules beside those folders are the top floor. So is this one, which lists pyfft's
# Plan beside NumPy's transforms.
TOP_FLOOR = {"pygpu.fft"}
MOST_FILES = 30


def layer_of(header: str) -> int:
    if header in ("Python.h", "structmember.h") or header.startswith("numpy/"):
        return C_LAYERS.index("python")
    return next((C_LAYERS.index(part) for part in header.split("/")[:-1] if part in C_LAYERS), 0)


def c_problems() -> Iterator[str]:
    for path in sorted(Path("src").rglob("*.[ch]")):
        text = path.read_text()
        for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', text, re.MULTILINE):
            if layer_of(header) > C_LAYERS.index(path.parts[1]):
                yield f"{path}: includes {header}, which belongs to a higher layer"
        if re.search(r'[Ii](MPORT|mport)\w*\([^)"]*"pygpu', text):
            yield f"{path}: imports from the package by name; add a row to callbacks.def"


def floor_of(module: str) -> int:
    folder = module.removeprefix("pygpu.").partition(".")[0]
    return FLOORS.index(folder) if folder in FLOORS and module not in TOP_FLOOR else len(FLOORS)


def imports_of(path: Path, modules: set[str]) -> Iterator[str]:
    """The package's modules that a file imports, wherever in the file it does."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in modules)
        elif isinstance(node, ast.ImportFrom) and node.module in modules:
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in modules else node.module


def python_problems() -> Iterator[str]:
    paths = {
        ".".join(path.with_suffix("").parts).removesuffix(".__init__"): path
        for path in sorted(Path("pygpu").rglob("*.py*"))
        if path.suffix in (".py", ".pyi")
    }
    graph = {module: set(imports_of(path, set(paths))) for module, path in paths.items()}
    for module, path in paths.items():
        for imported in sorted(graph[module]):
            if floor_of(imported) > floor_of(module):
                yield f"{path}: imports {imported}, which is on a higher floor"
        may_attach = path.parts[1] in ("_array", "_peers")
        sets_member = re.search(r"setattr\(\s*(_core\.\w+|GPUArray|ufunc),", path.read_text())
        if not may_attach and (sets_member or "pygpu._array.attaching" in graph[module]):
            yield f"{path}: attaches members to a type of the extension; do that in _array/"
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield f"these import each other: {' <- '.join(error.args[1])}"


def crowded_folders() -> Iterator[str]:
    counts = Counter(
        path.parent
        for root in ("pygpu", "src", "kernels", "tests", "benchmarks")
        for path in Path(root).rglob("*")
        if path.is_file() and path.suffix not in (".pyc", ".so")
    )
    for folder, count in counts.items():
        if count > MOST_FILES:
            yield f"{folder}: has {count} files; give some of them a folder of their own"


sys.exit("\n".join([*c_problems(), *python_problems(), *crowded_folders()]) or None)
