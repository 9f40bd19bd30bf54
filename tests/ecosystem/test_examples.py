"""The programs of examples/, run small. Each compares itself with NumPy and exits if it differs."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def test_demo(monkeypatch, capsys):
    run(monkeypatch, "demo.py")
    assert "All results match" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "size", "steps"),
    [
        ("phase_retrieval.py", 48, 300),
        ("deconvolution.py", 24, 10),
        ("turbulence.py", 32, 10),
        ("mean_shift.py", 600, 2),
    ],
)
def test_program(monkeypatch, tmp_path, name, size, steps):
    picture = tmp_path / "picture.png"
    run(monkeypatch, name, "--size", size, "--steps", steps, "--picture", picture)
    assert picture.read_bytes().startswith(b"\x89PNG")
