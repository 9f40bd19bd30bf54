"""The extension's calls up into Python, many of which only a GPU or a rare argument reaches."""

import re
from pathlib import Path

from pygpu import _core

SOURCE = Path(__file__).parents[2] / "src" / "python"
LIST = (SOURCE / "callbacks.def").read_text()
ROWS = re.findall(r'^PG_CALLBACK\(".+", (\w+), (\w+)\)', LIST, re.M)


def test_every_row_resolves():
    assert len(_core.resolve_callbacks()) == len(ROWS)


def test_every_row_is_used():
    text = "".join(path.read_text() for path in SOURCE.rglob("*.c"))
    assert set(re.findall(r"PG_\w*PYTHON\(\s*(\w+),\s*(\w+)", text)) == set(ROWS)
