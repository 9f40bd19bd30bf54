"""Reading C a token at a time: macros, names, types and literals."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

import numpy as np

from pygpu._kernels.tokens import plain_text, tokenize
from pygpu._peers.cupy.formulas.functions import CONSTANTS
from pygpu._peers.cupy.formulas.graph import (
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    UNSIGNED,
    UNSIGNED_LONG,
    DType,
    UntranslatableError,
    require,
)

MAX_TOKENS = 4000  # that are read in all, with those of a function for each of its calls
_MAX_CHARACTERS = 50_000

_TYPES = {"bool": "?", "float": "f4", "double": "f8", "size_t": "u8", "ptrdiff_t": "i8"}
_TYPES |= {f"{u}int{bits}_t": f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)}
# By their words in alphabetical order. A plain char is signed on some hosts only.
_INTEGERS = {"char signed": "i1", "char unsigned": "u1"} | {
    " ".join(
        sorted(f"{sign} {size} {word}".split())
    ): f"{'u' if sign == 'unsigned' else 'i'}{width}"
    for sign in ("", "signed", "unsigned")
    for size, width in (("short", 2), ("", 4), ("long", 8), ("long long", 8))
    for word in ("", "int")
}
_INTEGER_WORDS = ("signed", "unsigned", "char", "short", "int", "long")
_RESERVED = re.compile(
    r"alignas|alignof|and|and_eq|asm|assert|auto|bitand|bitor|break|case|catch|char(16|32)_t|class"
    r"|compl|complex|const|constexpr|\w+_cast|continue|decltype|default|delete|do|else|enum|explicit"
    r"|export|extern|for|friend|goto|if|inline|mutable|namespace|new|noexcept|not|not_eq|nullptr"
    r"|operator|or|or_eq|private|protected|public|register|return|sizeof|static|static_assert|struct"
    r"|switch|template|this|thread_local|throw|try|typedef|typeid|typename|typeof|union|using"
    r"|virtual|void|volatile|wchar_t|while|xor|xor_eq"
    # Names that the text around the body has, and what may be macros of its headers.
    r"|i|NULL|_\w*|(pg|PG|M|FLT|DBL|HUGE|CUDA\w*)_\w*|[A-Z\d_]+_(MIN|MAX|BIT)"
)
_INTEGER = re.compile(r"(0[xX][\da-fA-F]+|0[0-7]*|[1-9]\d*)([uU]?(?:ll?|LL?)?|(?:ll?|LL?)[uU])")
_REAL = re.compile(r"((?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?)([fF]?)")


def is_name(token: str) -> bool:
    """Whether the user's code may declare it."""
    is_taken = token in _TYPES or token in _INTEGER_WORDS or token in CONSTANTS
    return token.isidentifier() and not is_taken and not _RESERVED.fullmatch(token)


def preprocess(text: str, macros: dict[str, list[str]]) -> list[str]:
    """The tokens, with macros that have no parameters replaced. Adds those that it defines."""
    require(isinstance(text, str) and len(text) < _MAX_CHARACTERS)
    text = plain_text(text, "the code").replace("\\\n", "")
    # The line after it shows that no comment is left open.
    tokens = tokenize(text + "\n\n@")
    require(tokens and tokens.pop() == "@")
    require(all(token.isascii() for token in tokens if token[0] != "#"))
    result: list[str] = []
    for token in tokens:
        if token[0] == "#":
            require(not text[: token.start].rpartition("\n")[2].strip())
            _define(token, macros)
        else:
            result += islice(_expanded([token], macros, ()), MAX_TOKENS)
            require(len(result) < MAX_TOKENS)
    return result


def _define(line: str, macros: dict[str, list[str]]) -> None:
    definition = re.fullmatch(r"(?s)#\s*define\s+(\w+)(\s.*)", line)
    if not definition or not is_name(definition[1]) or definition[1] in macros:
        raise UntranslatableError
    macros[definition[1]] = tokens = list(map(str, tokenize(definition[2])))
    require(tokens and all(token.isascii() for token in tokens))


def _expanded(
    tokens: Iterable[str], macros: Mapping[str, list[str]], within: tuple[str, ...]
) -> Iterator[str]:
    for token in tokens:
        if token in macros and token not in within:
            yield from _expanded(macros[token], macros, (*within, token))
        else:
            yield str(token)


def literal(token: str) -> tuple[float, DType]:
    if match := _REAL.fullmatch(token):
        value, dtype = float(match[1]), FLOAT if match[2] else DOUBLE
        limits = np.finfo(dtype)
        is_zero = not re.match(r"[0.]*[1-9]", token)
        require(is_zero or float(limits.tiny) <= value <= float(limits.max))
        # Just halfway between two floats, it may have been rounded once already.
        require(dtype == DOUBLE or math.frexp(value)[0] * 2**24 % 1 != 0.5)
        return value, dtype
    if match := _INTEGER.fullmatch(token):
        digits, suffix = match[1], match[2].lower()
        number = int(digits, 16 if "x" in digits.lower() else 8 if digits[0] == "0" else 10)
        kinds = "u" if "u" in suffix else "iu" if digits[0] == "0" else "i"
        for dtype in (INT, UNSIGNED, LONG, UNSIGNED_LONG)[2 * ("l" in suffix) :]:
            if dtype.kind in kinds and number <= np.iinfo(dtype).max:
                return number, dtype
    raise UntranslatableError


class Reader:
    """A place in some tokens. `types` are the placeholders and a template's parameters."""

    def __init__(self, tokens: list[str], types: Mapping[str, DType]) -> None:
        self.tokens, self.types, self.position = tokens, types, 0

    def peek(self, ahead: int = 0) -> str:
        """Empty at the end."""
        position = self.position + ahead
        return self.tokens[position] if position < len(self.tokens) else ""

    def take(self) -> str:
        token = self.peek()
        require(token)
        self.position += 1
        return token

    def accept(self, *tokens: str) -> bool:
        """Moves past these tokens, if they come next."""
        found = all(self.peek(ahead) == token for ahead, token in enumerate(tokens))
        self.position += found * len(tokens)
        return found

    def expect(self, *tokens: str) -> None:
        require(self.accept(*tokens))

    def new_name(self) -> str:
        name = self.take()
        require(is_name(name) and name not in self.types)
        return name

    def type_if_any(self) -> DType | None:
        word = self.peek()
        if word in self.types or word in _TYPES:
            self.take()
            return self.types[word] if word in self.types else np.dtype(_TYPES[word])
        if self.accept("complex", "<"):
            part = self.type()
            require(part.kind == "f" and self.accept(">"))
            return np.result_type(part, np.complex64)
        words = []
        while self.peek() in _INTEGER_WORDS:
            words.append(self.take())
        spelling = " ".join(sorted(words))
        require(spelling in _INTEGERS)
        return np.dtype(_INTEGERS[spelling]) if words else None

    def type(self) -> DType:
        dtype = self.type_if_any()
        if dtype is None:
            raise UntranslatableError
        return dtype
