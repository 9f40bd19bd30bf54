"""The parameters of CuPy's ElementwiseKernel and ReductionKernel, and the dtypes that they get."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pygpu._kernels.c_types import get_or_register_dtype
from pygpu._kernels.tokens import plain_text, tokenize

DType = np.dtype[Any]
# An argument's dtype, or the type of one of Python's own numbers; and whether it is an array.
ArgumentType = tuple[Any, bool]

C_TYPES: dict[DType, str] = {
    np.dtype(name): ctype
    for name, ctype in {
        "bool": "bool",
        "int8": "signed char",
        "int16": "short",
        "int32": "int",
        "int64": "long long",
        "uint8": "unsigned char",
        "uint16": "unsigned short",
        "uint32": "unsigned int",
        "uint64": "unsigned long long",
        "float16": "float16",
        "float32": "float",
        "float64": "double",
        "complex64": "complex<float>",
        "complex128": "complex<double>",
    }.items()
}
_BY_NAME = {name: dtype for dtype, ctype in C_TYPES.items() for name in (dtype.name, ctype)}
_QUALIFIERS = ("raw", "const", "_non_const")


class Parameter(NamedTuple):
    """`dtype` is None if `ctype` is a placeholder."""

    name: str
    dtype: DType | None
    ctype: str
    raw: bool
    is_const: bool


def _named_dtype(words: list[str]) -> DType | None:
    try:
        dtype = _BY_NAME.get("".join(words).removeprefix("thrust::"))
        dtype = get_or_register_dtype(" ".join(words)) if dtype is None else dtype
    except ValueError:
        return None
    return dtype if dtype in C_TYPES else None


def _parse_parameter(text: str, is_input: bool) -> Parameter:
    *words, name = text.split() or [""]
    type_words = [word for word in words if word not in _QUALIFIERS]
    facts = "raw" in words, is_input and "_non_const" not in words
    if name.isidentifier() and type_words:
        if len(letter := "".join(type_words)) == 1 and letter.isalpha():
            return Parameter(name, None, letter, *facts)
        if (dtype := _named_dtype(type_words)) is not None:
            return Parameter(name, dtype, C_TYPES[dtype], *facts)
    raise ValueError(
        f"cannot parse the parameter '{text}'; write a dtype or a one-letter placeholder and then "
        "a name, as in 'float32 x', 'T x' or 'raw T x'"
    )


def parse_parameters(text: str, is_input: bool) -> tuple[Parameter, ...]:
    """The parameters in `in_params` or `out_params`."""
    tokens = tokenize(plain_text(text, "in_params" if is_input else "out_params"))
    pieces = " ".join(tokens).removesuffix(",").split(",") if tokens else []
    return tuple(_parse_parameter(piece.strip(), is_input) for piece in pieces)


def resolve_placeholders(
    kernel: str, parameters: Sequence[Parameter], inputs: int, given: Sequence[ArgumentType]
) -> dict[str, DType]:
    """The dtype of each placeholder. Outputs decide first and then input arrays, and all must
    agree. A scalar is converted, and so decides only what no array has."""
    pairs = list(zip(parameters, given, strict=False))
    letters: dict[str, DType] = {}
    deciders: dict[str, str] = {}
    scalars: dict[str, list[Any]] = {}
    for each, (kind, is_array) in pairs[inputs:] + pairs[:inputs]:
        wanted = each.dtype
        if not is_array:
            scalars.setdefault(each.ctype, []).append(kind() if isinstance(kind, type) else kind)
            continue
        if wanted is None:
            wanted = letters.setdefault(each.ctype, kind)
            deciders.setdefault(each.ctype, each.name)
        if kind != wanted:
            cause = (
                f", as '{deciders[each.ctype]}' makes {each.ctype}" if each.ctype in letters else ""
            )
            raise TypeError(
                f"{kernel}: Type is mismatched: '{each.name}' is {kind}, but must be {wanted}"
                f"{cause}; convert it with astype()"
            )
    for each in parameters:
        if each.dtype is None and each.ctype not in letters:
            if each.ctype not in scalars:
                raise TypeError(
                    f"{kernel}: no argument decides the type {each.ctype} of '{each.name}'; pass "
                    "the outputs, or name its dtype"
                )
            letters[each.ctype] = np.result_type(*scalars[each.ctype])
    return letters
