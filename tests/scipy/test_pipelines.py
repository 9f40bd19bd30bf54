"""The small rows of benchmarks/pipelines.py: whole programs, with SciPy's results."""

import importlib
from pathlib import Path

import numpy as np
import pytest

import pygpu

NAMES = [
    "segment_cells", "edges", "optical_flow", "tomography", "count_spots", "brain_rhythms",
    "denoise_audio", "implicit_heat",
]  # fmt: skip


@pytest.mark.thorough
@pytest.mark.parametrize("name", NAMES)
def test_pipeline(monkeypatch, name):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    libraries = importlib.import_module("libraries")
    row = importlib.import_module("pipelines").ROWS[f"small/{name}"]
    library = libraries.numpy()
    library.xp, library.put = pygpu, pygpu.to_gpu
    library.scipy = lambda module: importlib.import_module(f"pygpu.scipy.{module}")
    with pygpu.forbid_implicit_downloads():
        actual = row.build(library)().get()
    expected = row.build(libraries.numpy())()
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert np.linalg.norm(actual - expected) <= 1e-4 * np.linalg.norm(expected)
