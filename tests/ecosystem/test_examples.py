"""The programs of examples/, run small. Each exits if it differs from NumPy or SciPy."""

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
    ("name", "options"),
    [
        ("phase_retrieval.py", "--size 48 --steps 300"),
        ("deconvolution.py", "--size 24 --steps 10"),
        ("turbulence.py", "--size 32 --steps 10"),
        ("mean_shift.py", "--size 600 --steps 2"),
        ("segmentation.py", "--size 40"),
        ("tomography.py", "--size 32 --views 16"),
    ],
)
def test_program(monkeypatch, tmp_path, name, options):
    picture = tmp_path / "picture.png"
    run(monkeypatch, name, *options.split(), "--picture", picture)
    assert picture.read_bytes().startswith(b"\x89PNG")
