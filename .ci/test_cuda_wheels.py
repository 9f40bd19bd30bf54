"""With a cu12 or cu13 extra installed, NVIDIA's libraries come from its wheels alone."""

import ctypes
import re
import sys
from pathlib import Path

import pytest
from function_lists import functions_in

from pygpu._base.devices import load_library

LISTS = sorted(Path(__file__).parents[1].glob("src/*/*_functions.def"))


@pytest.mark.parametrize("path", [p for p in LISTS if p.stem != "cuda_functions"], ids=str)
def test_a_wheel_has_every_function(path):
    name = path.stem.removesuffix("_functions")
    library = ctypes.CDLL(name, handle=load_library(name))
    functions = functions_in(path)
    assert functions
    assert [function for function in functions if not hasattr(library, function)] == []
    mapped = re.findall(r"/\S*/lib(?:nv|cu(?!da\.))\S*", Path("/proc/self/maps").read_text())
    assert mapped
    assert {file for file in mapped if not file.startswith(sys.prefix)} == set()
