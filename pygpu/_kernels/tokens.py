"""Splitting users' C text into tokens, and editing it by token."""

import re
from collections.abc import Iterable

_TOKEN = r"""(?sx)
    (?: //(?:\\\n|[^\n])* | /\*.*?(?:\*/|\Z) | \\\n | \s+ )
  | ( \#(?:\\\n|/\*.*?\*/|[^\n])*
    | (?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\(.*?\)(?P=fence)"
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
    | \.?\d(?:[eEpP][-+]|'\w|[\w.])* | \w+
    | <<= | >>= | \+\+ | -- | -> | :: | && | \|\| | << | >> | [-+*/%&|^<>=!]= | . )"""

Edit = tuple[int, int, str]  # replaces text[start:stop]


class Token(str):
    """A token that knows where it starts. A whole preprocessor line is one token."""

    start: int

    @property
    def stop(self) -> int:
        return self.start + len(self)


def plain_text(text: object, what: str) -> str:
    """The text with Unix line ends and no byte order mark."""
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a string of C code, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{what} holds a NUL character, which C code cannot")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def tokenize(text: str) -> list[Token]:
    tokens = []
    for match in re.finditer(_TOKEN, text):
        if match[1]:
            tokens.append(Token(match[1]))
            tokens[-1].start = match.start()
    return tokens


def closing(tokens: list[Token], opening: int) -> int:
    """The position of the bracket that matches the one at `opening`, or of the last token."""
    depth = 0
    for position in range(opening, len(tokens)):
        depth += (tokens[position] in ("(", "[", "{")) - (tokens[position] in (")", "]", "}"))
        if depth == 0:
            return position
    return len(tokens) - 1


def edited(text: str, edits: Iterable[Edit]) -> str:
    """Keeps every line where it was, so that the compiler's line numbers stay the user's."""
    for start, stop, new in sorted(edits, reverse=True):
        lost_lines = text.count("\n", start, stop) - new.count("\n")
        padding = "\n" * lost_lines or " " * (stop - start - len(new))
        text = text[:start] + new + padding + text[stop:]
    return text
