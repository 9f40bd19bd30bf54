"""Sphinx's settings. `make docs` builds the manual, and `make check-docs` runs its examples."""

import re
from typing import Any

import pygpu

project = "pygpu"
release = pygpu.__version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.doctest"]
autodoc_typehints = "none"
default_role = "literal"
html_theme = "alabaster"
html_show_copyright = False


def skip_what_is_numpys(app: Any, what: str, name: str, member: Any, *rest: Any) -> bool | None:
    return (getattr(member, "__module__", None) or "").startswith("numpy") or None


def skip_bare_fields(app: Any, what: str, name: str, member: Any, *rest: Any) -> bool | None:
    """A named tuple's own docstring explains its fields."""
    return str(member.__doc__).startswith("Alias for field number") or None


def keep_formulas_as_text(app: Any, what: str, name: str, *rest: Any) -> None:
    """Docstrings are written for help(), where * and | are not markup."""
    lines = rest[-1]
    lines[:] = [
        re.sub(r"(`[^`]*`)|([*|])", lambda match: match[1] or "\\" + match[2], line)
        for line in lines
    ]


def setup(app: Any) -> None:
    app.connect("autodoc-skip-member", skip_what_is_numpys)
    app.connect("autodoc-skip-member", skip_bare_fields)
    app.connect("autodoc-process-docstring", keep_formulas_as_text)
