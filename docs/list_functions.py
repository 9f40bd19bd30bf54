"""Writes functions.rst, beside this file, from the NumPy, SciPy and pygpu that are installed."""

import importlib
import inspect
import textwrap
from pathlib import Path

import numpy as np
import scipy

import pygpu

NAMESPACES = {
    "numpy": (np, pygpu),
    "numpy.ndarray": (np.ndarray, pygpu.GPUArray),
    "numpy.fft": (np.fft, pygpu.fft),
    "numpy.linalg": (np.linalg, pygpu.linalg),
    "numpy.random": (np.random, pygpu.random),
    "numpy.random.Generator": (np.random.Generator, pygpu.random.Generator),
    "numpy.lib.stride_tricks": (np.lib.stride_tricks, pygpu.lib.stride_tricks),
}
SCIPY_MODULES = (
    "ndimage signal sparse sparse.linalg interpolate linalg fft special spatial.distance"
)
NAMESPACES |= {
    name: (importlib.import_module(name), importlib.import_module(f"pygpu.{name}"))
    for name in (f"scipy.{module}" for module in SCIPY_MODULES.split())
}
HEAD = f"""\
Functions
=========

What pygpu has and lacks of NumPy {np.__version__} and, in ``pygpu.scipy``, of
SciPy {scipy.__version__}.
``python docs/list_functions.py`` writes this page.
"""


def public_names(namespace: object) -> list[str]:
    """All of a class's; of a module's, the functions, and SciPy's classes too."""
    names = [name for name in dir(namespace) if not name.startswith("_") and name != "test"]
    if inspect.isclass(namespace):
        return [name for name in names if name != "bit_generator"]  # each instance has its own
    members = {name: getattr(namespace, name) for name in names}
    has_classes = namespace.__name__.startswith("scipy")
    return [
        name
        for name, member in members.items()
        if callable(member)
        and (name in namespace.__all__ if has_classes else not inspect.isclass(member))
    ]


def paragraph(label: str, names: list[str]) -> str:
    text = textwrap.fill(", ".join(f"``{name}``" for name in names), 97)
    return f"\n{label} ({len(names)})\n{textwrap.indent(text, '   ')}\n" if names else ""


def section(title: str, theirs: object, own: object) -> str:
    names = public_names(theirs)
    present = paragraph("Present", [name for name in names if hasattr(own, name)])
    missing = paragraph("Missing", [name for name in names if not hasattr(own, name)])
    return f"\n{title}\n{'-' * len(title)}\n{present}{missing}"


if __name__ == "__main__":
    sections = (section(title, *pair) for title, pair in NAMESPACES.items())
    Path(__file__).with_name("functions.rst").write_text(HEAD + "".join(sections))
