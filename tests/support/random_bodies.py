"""Bodies of elementwise kernels, for comparing their formulas with their compiled code.

None has undefined behaviour: signed integers never overflow, no divisor is zero, and a float is
brought into range before it becomes an integer.
"""

import random

import numpy as np
from edges import edge_values

from pygpu._peers.cupy.formulas import formula_for
from pygpu._peers.cupy.formulas.functions import ARITIES, FUNCTIONS

C_TYPES = {"f4": "float", "f8": "double", "i8": "long long", "i4": "int", "u4": "unsigned"}
C_TYPES |= {"u8": "unsigned long long", "i1": "signed char", "u1": "unsigned char", "?": "bool"}
C_TYPES |= {"c8": "complex<float>", "c16": "complex<double>"}

# Each capital letter in braces is replaced by one of its rows. The first row holds only leaves.
GRAMMAR = {
    # A float.
    "F": [
        "x ; y ; w ; x ; y ; w ; a ; b ; t ; t ; o",
        "{F} * {F} + {F} ; {F} - {F} * {F} ; {F} * {K} - {F} ; {K} * {F} + {K} ; {F} + {K} * {F}",
        "({F} + {F}) ; ({F} - {F}) ; ({F} * {F}) ; ({F} / {F}) ; ({K} - {F}) ; ({F} / {K})",
        "(-{F}) ; ({F} * {K}) ; (T)({F}) ; float({F}) ; static_cast<double>({F}) ; (T)({N})",
        "({B} ? {F} : {F}) ; ({B} ? {F} : {K}) ; ({F} * ({B})) ; max({F}, {K}) ; min({F}, {F})",
        "{G}({F}) ; {G}({F}) ; {G}f({F}) ; {H}({F}, {F}) ; abs({F}) ; pow({F}, 2) ; {F} * {N}",
    ],
    "K": ["0 ; 1 ; 2 ; 3 ; -1 ; 0.5 ; 2. ; 0.1 ; 1.5f ; .3f ; 1e-3 ; 4.f ; T(0.7) ; 1.0 ; M_PI"],
    "G": [" ; ".join(name for name in FUNCTIONS if name not in ARITIES)],
    "H": [" ; ".join(name for name in FUNCTIONS if ARITIES.get(name) == 2)],
    # A truth.
    "B": [
        "x > 0 ; y < 0 ; x <= y ; w != 0 ; t >= 1 ; c ; k < u ; s == 2",
        "{F} < {F} ; {F} > {K} ; {F} == {F} ; {N} >= {N} ; {N} < {F} ; isnan({F}) ; isinf({F})",
        "({B} && {B}) ; ({B} || {B}) ; !({B}) ; !({N})",
    ],
    # An integer that is narrower than int, one of up to 32 bits, and any.
    "S": ["s ; p ; c ; 3 ; -7", "(short)({N}) ; (signed char)({N}) ; (unsigned char)({N}) ; ({B})"],
    "I": [
        "k ; u ; s ; p ; 5 ; 0xfffffff0 ; 017",
        "({S} * {S}) ; ({S} - {S}) ; (- {S}) ; (u * {I}) ; ({I} + 9u) ; ({I} - u) ; abs({S})",
        "({I} / (({I} & 63) + 2)) ; ({I} % -5) ; ({I} / 4) ; ({I} >> ({N} & 31)) ; (u << 7)",
        "({I} ^ {I}) ; (~{I}) ; int({N}) ; min({I}, {I}) ; (int)fmin(fmax({F}, -1e6f), 1e6f)",
    ],
    "N": [
        "m ; k ; u ; s ; 3000000000 ; 2ul",
        "{I} ; {I} ; ({N} & {N}) ; ({N} | {N}) ; ({N} * 3ull) ; ((size_t){N} - {N}) ; ({N} / -3)",
        "({N} % (({N} & 255) + 1)) ; ({B} ? {N} : {N}) ; ((long){I} * {S}) ; max({N}, {N})",
    ],
    # A statement that sets z to an R.
    "Z": [
        "z = {R};",
        "z = {R}; ; z = {R}; ; if ({B}) z = {R}; else z = {R}; ; z = {R}; if ({B}) z = {R};",
        "t *= {F}; z = {R}; ; t += {F} * {F}; z = {R}; ; if ({B}) t -= {F}; z = {R};",
    ],
}


def parameters(dtype):
    """The inputs, by name. `a` and `b` may be given as numbers."""
    real = "f8" if dtype == "f8" else "f4"
    others = {"o": "f4" if dtype == "f8" else "f8", "k": "i4", "u": "u4", "m": "i8", "s": "i1"}
    return dict.fromkeys("xywab", real) | others | {"p": "u1", "c": "?"}


def translate(body, inputs, dtype):
    named = [(name, np.dtype(each)) for name, each in inputs.items()]
    return formula_for(named, [("z", np.dtype(dtype))], {"T": np.dtype(inputs["x"])}, body, "")


def _expand(symbol, depth, rng, result):
    rows = GRAMMAR[result if symbol == "R" else symbol]
    is_leaf = len(rows) == 1 or depth <= 0 or rng.random() < 0.25
    form = rng.choice(rng.choice(rows[:1] if is_leaf else rows[1:]).split(" ; "))
    first, *rest = form.split("{")
    parts = (_expand(part[0], depth - 1, rng, result) + part[2:] for part in rest)
    return first + "".join(parts)


def random_bodies(dtype, seed, count):
    """So many that have a formula, with an output of this dtype."""
    rng, bodies = random.Random(seed), {}
    result = "F" if np.dtype(dtype).kind == "f" else "N"
    while len(bodies) < count:
        start = _expand("F", rng.randint(0, 2), rng, result)
        body = f"T t = {start}; {_expand('Z', rng.randint(2, 4), rng, result)}"
        if translate(body, parameters(dtype), dtype):
            bodies[body] = None
    return list(bodies)


def operand(dtype, rng, size):
    """Special values in the first half, and ordinary ones, which show any rounding, after them."""
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        parts = [operand(np.finfo(dtype).dtype, rng, size) for _ in range(2)]
        return np.stack(parts, axis=-1).view(dtype).ravel()
    if dtype.kind == "f":
        values = (rng.standard_normal(size) * rng.choice([0.3, 1, 1, 8, 100], size)).astype(dtype)
    else:
        values = (rng.integers(-(2**63), 2**63, size) >> rng.integers(0, 64, size)).astype(dtype)
    special = np.flatnonzero(rng.random(size // 2) < 0.7)
    values[special] = rng.choice(edge_values(dtype), special.size)
    return values
