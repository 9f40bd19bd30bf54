"""What a snippet does with its arrays, as far as its tokens prove it.

An array escapes if its address may get where the tokens do not show its use: through a reference, a
macro, or a bare use of its name as in `f(x)`. Every doubt resolves to that side, on which the array
stays a raw pointer that may be written anywhere. An array goes by lane if it is used only as
`x[i]`, so that a thread may load several elements at once and hold them in registers.
"""

from itertools import pairwise

from pygpu._kernels.c_types import Argument, VectorArg
from pygpu._kernels.tokens import Edit, Token, closing, tokenize


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_STEPS = _words("++ --")
_WRITES = _STEPS | _words("= += -= *= /= %= &= |= ^= <<= >>=")
_ARITHMETIC = _words("+ - * / % < > <= >= == != << >> ^ | ! ~ && ||")
_BEFORE_EXPRESSION = _words("else do return case and or not xor")
_AFTER_DECLARATOR = _words("= , ) ; : ( { [")
_AFTER_BRACED_VALUE = _ARITHMETIC | _words(": , . ?")
_BRANCHES = _words("if switch while")
_JUMPS = _words("continue break return goto")
_CONDITIONALS = _BRANCHES | _JUMPS | _words("? && || and or for else sizeof decltype alignof")
_THREAD_AWARE = _words(
    "tid total_threads cta_start threadIdx blockIdx blockDim gridDim __shared__ __activemask "
    "get_global_id get_global_size get_local_id get_local_size get_group_id get_num_groups"
)
_COLLECTIVES = ("__sync", "__shfl", "__ballot", "__any", "__all", "__match", "__reduce")
_UNREAD = _words("asm __asm__ __asm and_eq or_eq xor_eq bitand")  # these may write, or bind
_UNSAFE_IN_MACROS = _WRITES | _JUMPS | _THREAD_AWARE | _words("& [ . -> ; { } i asm")
# Loops, output, and ways to turn a number into an address without a cast.
_UNPLAIN = _words("for while do goto printf assert clock clock64 -> typedef using union memcpy")
_AFTER_TYPE = _words(") > const volatile __restrict__")
# These define no macro or reference parameter that could reach a snippet's arrays.
_PLAIN_HEADERS = _words(
    "pycuda-complex.hpp pyopencl-complex.h cuComplex.h math.h stdio.h stdint.h stdlib.h float.h "
    "limits.h cmath cstdint cstdio cfloat climits cuda_fp16.h math_constants.h "
    "thrust/complex.h cupy/math_constants.h pg/snippets/scalar_code.cuh"
)
_END = Token("")


def _at(tokens: list[Token], position: int) -> Token:
    """The token there, or an empty one beyond either end."""
    return tokens[position] if 0 <= position < len(tokens) else _END


def _follows_a_type(tokens: list[Token], position: int) -> bool:
    """True after any name, as in `float x`, but not after a keyword, as in `else x`."""
    previous = _at(tokens, position - 1)
    return previous.isidentifier() and previous not in _BEFORE_EXPRESSION


def _address_is_taken(tokens: list[Token], position: int) -> bool:
    """True for the x of `f(&x[i])`, and False for that of `bits & x[i]`."""
    if _at(tokens, position - 1) != "&":
        return False
    left = _at(tokens, position - 2)
    return not (_follows_a_type(tokens, position - 1) or left == "]" or left[:1].isdigit())


def positions_of(tokens: list[Token], name: str) -> list[int]:
    """Where the name stands for itself, and not for a member as in `point.x`."""
    return [
        position
        for position, token in enumerate(tokens)
        if token == name and _at(tokens, position - 1) not in (".", "->", "::")
    ]


def _is_element(tokens: list[Token], position: int) -> bool:
    """Whether `[i]` follows."""
    return tokens[position + 1 : position + 4] == ["[", "i", "]"]


def _may_bind_references(tokens: list[Token], variables: set[str]) -> bool:
    """Whether a lone `x[i]`, as in `f(x[i])` or `(c ? x[i] : y[i])`, could be more than a value."""
    for position, token in enumerate(tokens):
        left, right = _at(tokens, position - 1), _at(tokens, position + 1)
        if token in ("&", "&&") and left not in variables and left != "]":
            # A reference may be declared with a name, `float &r = ...`, or without, `f(float &)`.
            beyond = _at(tokens, position + 2)
            declares = beyond in _AFTER_DECLARATOR or beyond.isidentifier()
            if declares if right.isidentifier() else not (right[:1].isdigit() or right in "!~-*"):
                return True
        elif (
            token == "decltype"
            or (token == ")" and right in _WRITES - _STEPS)  # (x[i]) = 1
            or (token in _STEPS and (right == "(" or left == ")"))  # ++(x[i])
            or (left == ")" and token == "." and _at(tokens, position + 2) != ")")  # (x[i]).a = 1
        ):
            return True
    return False


def _statement_end(tokens: list[Token], position: int) -> int:
    """The position of the last token of the statement that starts at `position`."""
    while position < len(tokens):
        ends = tokens[position] in (";", "{")
        if tokens[position] in ("(", "[", "{"):
            position = closing(tokens, position)
        following = _at(tokens, position + 1)
        in_expression = tokens[position] == "}" and following in _AFTER_BRACED_VALUE
        if ends and following != "else" and not in_expression:
            break
        position += 1
    return position


def _is_dereference(tokens: list[Token], position: int) -> bool:
    """True for the star of `y = *x`, and False for that of `y = a * x`."""
    left = _at(tokens, position - 1)
    is_product = _follows_a_type(tokens, position) or left in (")", "]") or left[:1].isdigit()
    return _at(tokens, position) == "*" and not is_product


def _is_plain(tokens: list[Token]) -> bool:
    """Whether it has nothing of _UNPLAIN, and no star like those of `*p` and `(float *)n`."""
    stars = positions_of(tokens, "*")
    return (
        _UNPLAIN.isdisjoint(tokens)
        and not any(
            _is_dereference(tokens, at) or _at(tokens, at + 1) in _AFTER_TYPE for at in stars
        )
        and all(_is_plain(tokenize(token[1:])) for token in tokens if token[0] == "#")
    )


def _is_accessed_through(tokens: list[Token], opening: int) -> bool:
    """Whether this is the bracket of `atomicAdd(pointer, ...)` or of `*(pointer)`."""
    if _at(tokens, opening) != "(":
        return False
    return _at(tokens, opening - 1).startswith("atomic") or (
        _is_dereference(tokens, opening - 1)
        and _at(tokens, closing(tokens, opening) + 1) not in ("[", "->")
    )


def _as_subscript(tokens: list[Token], position: int, new_name: str) -> list[Edit]:
    """Turns `x[k]` into `new[k]`, and `*(x + k)` into `*(&new[0ll + k])`.

    There are no edits where the array only gives an address, which may lie outside it.
    """
    name, following = tokens[position], _at(tokens, position + 1)
    if following == "[":
        accessed = not _address_is_taken(tokens, position) or _is_accessed_through(
            tokens, position - 2
        )
        return [(name.start, name.stop, new_name)] if accessed else []
    if not _is_accessed_through(tokens, position - 1) or following not in ("+", "-", ",", ")"):
        return []
    end = position
    while end < len(tokens) - 1 and tokens[end] not in (",", ")"):
        end = closing(tokens, end) + 1
    stop = tokens[min(end, len(tokens) - 1)].start
    return [(name.start, name.stop, f"&{new_name}[0ll"), (stop, stop, "]")]


class Usage:
    """How the snippet uses one array."""

    def __init__(self) -> None:
        self.writes = 0  # the assignments to its elements
        self.escapes = False  # there is a use that may do anything
        self.rebound = False  # the name may come to mean something else
        self.only_element = True  # every use is name[i]
        self.unconditional = False  # name[i] is reached for every i


class Analysis:
    """`body` runs for each i. `around` also sees the parameters, and `preamble` does not."""

    def __init__(
        self, arguments: list[Argument], body: str, around: list[list[Token]], preamble: str
    ) -> None:
        self._body = tokenize(body)
        self._arrays = {each.name: each for each in arguments if isinstance(each, VectorArg)}
        self._macros: set[str] = set()
        self.includes_files = False
        scoped = [*self._body, *(token for tokens in around for token in tokens)]
        everything = [*tokenize(preamble), *scoped]
        self.words = set(everything)
        hiding = [self._hides_code(token) for token in everything if token[0] == "#"]
        # Whether there is code that this class cannot read.
        self._opaque = any(hiding) or not self.words.isdisjoint(_UNREAD)
        variables = {"i", *(argument.name for argument in arguments)}
        self._references = _may_bind_references(everything, variables) or any(
            map(self._gives_a_macro_a_write, pairwise(everything))
        )

        self.usage = {name: Usage() for name in self._arrays}
        for name, usage in self.usage.items():
            usage.escapes = self._opaque
            for tokens in (self._body, *around):
                for position in positions_of(tokens, name):
                    self._note_use(usage, tokens, position)
        index_is_fixed = not any(map(self._may_change_index, positions_of(self._body, "i")))
        for usage in self.usage.values():
            usage.only_element &= index_is_fixed
        if index_is_fixed and not any(map(self._may_shorten_loop, around)):
            self._mark_unconditional()
        self.knows_threads = not self.words.isdisjoint(_THREAD_AWARE) or any(
            word.startswith(_COLLECTIVES) for word in self.words
        )
        # Whether it makes no difference which thread runs which i, or when its stores happen.
        self.is_independent = (
            index_is_fixed
            and not self._opaque
            and not self.knows_threads
            and {"return", "goto", "break"}.isdisjoint(self._body)
            and ("[", "=") not in pairwise(map(str, self._body))  # a lambda that copies
        )
        # Whether it is brief, and nothing but its arrays shows when it ran. It may then be batched.
        self.is_plain = (
            not self._opaque
            and not self.knows_threads
            and not any(each.dtype.fields for each in arguments)  # a member may be a pointer
            and _is_plain(everything)
        )
        self.length = len(self._body)
        # Whether the body is one assignment, which reads all before it writes. Then an output may
        # be an input as well, as in `z[i] = a * x[i] + y[i]` with z = y.
        self.stores_last = (
            sum(usage.writes for usage in self.usage.values()) == 1
            and _at(self._body, 0) in self._arrays
            and _at(self._body, 4) in _WRITES
            and self._outer_tokens().isdisjoint((";", ","))
        )

    def _outer_tokens(self) -> set[str]:
        """The body's tokens outside any brackets, but for the last, which may be a semicolon."""
        outer, position = set(), 0
        while position < len(self._body) - 1:
            outer.add(str(self._body[position]))
            position = closing(self._body, position) + 1
        return outer

    def _hides_code(self, directive: Token) -> bool:
        """Whether a preprocessor line may use the arrays unseen. Also notes what it defines."""
        words = tokenize(directive[1:].replace("#", " & "))  # pasting and quoting are as unsafe
        if _at(words, 0) == "include":
            foreign = "".join(words[1:]).strip('"<>') not in _PLAIN_HEADERS
            self.includes_files |= foreign
            return foreign
        if _at(words, 0) != "define" or len(words) < 2:
            return False
        self._macros.add(words[1])
        has_parameters = _at(words, 2) == "(" and words[2].start == words[1].stop
        end = closing(words, 2) if has_parameters else 1
        used = {words[1], *words[end + 1 :]} - set(words[3:end])
        self.words |= used
        return not used.isdisjoint(_UNSAFE_IN_MACROS | self._arrays.keys())

    def _gives_a_macro_a_write(self, pair: tuple[Token, Token]) -> bool:
        """As `++FIELD(x[i])` and `APPLY(+=, x[i], 1)` do."""
        left, right = pair
        if left in _STEPS:
            return right in self._macros
        return bool(self._macros) and left in ("(", ",") and right in _WRITES

    def _is_plain_value(self, tokens: list[Token], first: int, last: int) -> bool:
        """Whether the operand between these positions is surely only read."""
        if _address_is_taken(tokens, first):
            return False
        neighbours = _at(tokens, first - 1), _at(tokens, last + 1)
        is_operand = not _ARITHMETIC.isdisjoint(neighbours) and "operator" not in self.words
        return is_operand or not self._references

    def _may_change_index(self, position: int) -> bool:
        """Whether this use of i declares another i, or may write to it."""
        return (
            _follows_a_type(self._body, position)
            or _at(self._body, position + 1) in _WRITES
            or _at(self._body, position - 1) in _STEPS
            or not (
                _at(self._body, position - 1) == "["
                or self._is_plain_value(self._body, position, position)
            )
        )

    def _may_shorten_loop(self, tokens: list[Token]) -> bool:
        """Whether code around the loop returns, or writes to n."""
        return "return" in tokens or any(
            _at(tokens, position + 1) in _WRITES or _at(tokens, position - 1) in _STEPS
            for position in positions_of(tokens, "n")
        )

    def _may_be_macro(self, token: str) -> bool:
        return token in self._macros or (self.includes_files and token.isupper())

    def _note_use(self, usage: Usage, tokens: list[Token], position: int) -> None:
        """Adds what one use of an array's name shows."""
        usage.only_element &= tokens is self._body and _is_element(tokens, position)
        declared, following = _follows_a_type(tokens, position), _at(tokens, position + 1)
        if declared or following != "[":
            usage.escapes = True
            usage.rebound |= declared or following in _WRITES or _at(tokens, position - 1) in _STEPS
            return
        last = closing(tokens, position + 1)  # and on to the end of `x[i].field[2]`
        while _at(tokens, last + 1) in (".", "["):
            last = last + 2 if tokens[last + 1] == "." else closing(tokens, last + 1)
        dtype = self._arrays[tokens[position]].dtype
        if _at(tokens, last + 1) in _WRITES or _at(tokens, position - 1) in _STEPS:
            usage.writes += 1
        elif _at(tokens, last + 1) == "(" and dtype.kind == "c":
            usage.writes += _at(tokens, last + 2) != ")"  # real(v) and set_real(v) are setters
        elif dtype.kind == "V":  # methods, overloaded operators, and fields that decay to pointers
            flat = bool(dtype.names) and all(
                dtype[field].kind != "V" for field in dtype.names or ()
            )
            usage.escapes |= not flat or _at(tokens, last + 1) == "(" or self._references
        usage.escapes |= _address_is_taken(tokens, position)
        if _at(tokens, last + 1) not in _WRITES:
            usage.escapes |= not self._is_plain_value(tokens, position, last)

    def _mark_unconditional(self) -> None:
        """Finds each `x[i]` that comes before any branch in its statement, and before any jump."""
        tokens, start = self._body, 0
        if any(token[0] == "#" and "pragma" not in token for token in tokens):
            return
        while start < len(tokens):
            if tokens[start] in ("{", "}"):
                start += 1
                continue
            end = _statement_end(tokens, start)
            branches = tokens[start] in _BRANCHES
            for position in range(
                start + branches, closing(tokens, start + 1) if branches else end
            ):
                token = _at(tokens, position)
                if token in _CONDITIONALS or self._may_be_macro(token) or token == "{":
                    break
                if (
                    token in self.usage
                    and _is_element(tokens, position)
                    and _at(tokens, position - 1) not in (".", "->", "::", "&")
                ):
                    self.usage[token].unconditional = not self.usage[token].rebound
            statement = set(tokens[start : end + 1])
            if statement & _JUMPS or (self._opaque and any(map(self._may_be_macro, statement))):
                return
            start = end + 1

    def by_lane(self, name: str) -> bool:
        """Whether it is an array whose elements can be held in registers while the body runs."""
        usage = self.usage.get(name)
        return (
            usage is not None
            and self.is_independent
            and usage.only_element
            and not usage.escapes
            and self._arrays[name].dtype.kind != "V"
            and name in self._body
        )

    def element_edits(self) -> list[Edit]:
        """Turns `x[i]` into `x` for each array that goes by lane."""
        return [
            (self._body[position].start, self._body[position + 3].stop, name)
            for name in filter(self.by_lane, self.usage)
            for position in positions_of(self._body, name)
        ]

    def subscript_edits(self, tokens: list[Token], prefix: str) -> list[Edit]:
        """Makes `prefix + name[...]` of each place where an array's element is read or written."""
        return [
            edit
            for name, usage in self.usage.items()
            if not usage.rebound
            for position in positions_of(tokens, name)
            for edit in _as_subscript(tokens, position, prefix + name)
        ]
