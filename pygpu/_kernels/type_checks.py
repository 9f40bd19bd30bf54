"""Having the compiler check that a snippet's C types are what their dtypes say.

The dtype of a name comes from a registry, and its C type from a preamble's typedef, macro or
struct. If the two disagree, the kernel reads an array's bytes as something else.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pygpu._base.errors import CompileError

HEADER = '#include "pg/snippets/type_checks.cuh"\n'
# Words that can stand where a member's name does, and are none.
_KEYWORDS = """bool break char class const continue default double false float int long nullptr
    private protected public return short signed this true typename unsigned void"""


class TypeMismatch(CompileError, TypeError):
    """A C type is not what its dtype says."""


def _fields(dtype: np.dtype[Any], members: set[str]) -> Iterator[tuple[str, np.dtype[Any], int]]:
    """The C designator, dtype and offset of each field, at any depth, that C may know by name."""
    for name, (field, offset, *_) in (dtype.fields or {}).items():
        if name in members:
            yield name, field, offset
            for path, inner, inner_offset in _fields(field.base, members):
                yield f"{name}{'[0]' * field.ndim}.{path}", inner, offset + inner_offset


def _facts(dtype: np.dtype[Any]) -> str:
    return f"'{dtype.base.kind}', {dtype.itemsize}, {dtype.base.itemsize}"


def assertions(types: Iterable[tuple[str, np.dtype[Any]]], declarations: str) -> str:
    """The text that follows the user's `declarations`, for pairs of a C type and a dtype."""
    members = set(re.findall(r"\b([A-Za-z_]\w*)\s*[;,:={[]", declarations))
    members -= {*_KEYWORDS.split(), *re.findall(r"#\s*define\s+(\w+)", declarations)}
    lines = ["struct __half;"]

    def require(condition: str, complaint: str) -> None:
        lines.append(f'static_assert({condition}, "the C type {complaint}");')

    for ctype, dtype in dict.fromkeys(types):
        require(
            f"pg_fits<{ctype}, __half>({_facts(dtype)})",
            f"{ctype} does not have its dtype's {dtype.itemsize} bytes; a struct with padding "
            "needs numpy.dtype(..., align=True)"
            if dtype.kind == "V"
            else f"{ctype} stands for {dtype}, but the preamble or an option makes it another "
            "type; declare the type that the data has, or register the name with its real dtype",
        )
        for path, field, offset in _fields(dtype, members):
            check = f"pg_field_{len(lines)}"
            lines += [
                f"template <class pg_T, class = decltype(&((pg_T *)0)->{path})>\n"
                f"constexpr bool {check}(int) {{ return PG_OFFSET(pg_T, {path}) == {offset} && "
                f"pg_fits<decltype(((pg_T *)0)->{path}), __half>({_facts(field)}); }}",
                f"template <class> constexpr bool {check}(...) {{ return true; }}",
            ]
            held = "a struct" if field.base.kind == "V" else field.base
            require(
                f"{check}<{ctype}>(0)",
                f"{ctype} does not hold {path} as its dtype does, as {held} in the "
                f"{field.itemsize} bytes from {offset}; give both the same fields, in one order",
            )
    return "\n".join([*lines, ""])


def mismatch_in(log: str) -> str | None:
    """The complaint of the first of those assertions that failed."""
    found = re.search(r'static.assert\w* failed[^\n]*?(the C type [^"\n]*)', log)
    return found and found[1]
