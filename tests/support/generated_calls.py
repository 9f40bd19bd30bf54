"""Calls of the composed functions with generated arguments, on pygpu and on NumPy.

They must agree on values, dtypes, shapes, exception types, what is written, and which results are
views. `python tests/support/generated_calls.py 200 [PATTERN]` tries that many calls of each form.
"""

import random
import re
import sys
import warnings

import numpy as np
from call_forms import ARRAYS, FORMS, SLOTS, TOLERATED
from edges import assert_close
from oracle import public_type, run

import pygpu
from pygpu import _core


def generate(text, rng):
    """The text with a choice for each $slot, which may hold slots itself."""
    return re.sub(r"\$(\w+)", lambda found: generate(rng.choice(SLOTS[found[1]]), rng), text)


def outcome(code, xp):
    """The result or the exception, and the arrays afterwards."""
    names = compile(code, "", "exec").co_names
    arrays = {name: xp.array(a) for name, a in ARRAYS.items() if name in names}
    if "s" in arrays:
        arrays["s"] = arrays["s"][()]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            try:
                result = run(code, {"xp": xp, "np": np, **arrays})
            finally:
                pygpu.synchronize()
        except Exception as error:
            result = error
    return result, arrays


def assert_same_values(own, theirs):
    own, theirs = pygpu.asnumpy(own), np.asarray(theirs)
    assert (own.dtype, own.shape) == (theirs.dtype, theirs.shape), (
        f"{own.dtype}{own.shape}, not {theirs.dtype}{theirs.shape}"
    )
    if theirs.dtype.kind in "fc":
        largest = np.max(abs(theirs), initial=0, where=np.isfinite(abs(theirs)))
        noise = 8 * float(np.finfo(theirs.dtype).eps) * min(float(largest), 100)
        assert_close(own, theirs, ulps=16, atol=noise, signed_zeros=False)
    else:
        assert np.array_equal(own, theirs), f"{own.tolist()}, not {theirs.tolist()}"


def assert_same_result(own, theirs, own_arrays, their_arrays):
    if isinstance(theirs, list | tuple):
        assert isinstance(own, list | tuple) and len(own) == len(theirs), f"{own}, not {theirs}"
        for pair in zip(own, theirs, strict=True):
            assert_same_result(*pair, own_arrays, their_arrays)
        return
    assert_same_values(own, theirs)
    if not isinstance(own, pygpu.GPUArray) or not isinstance(theirs, np.ndarray | np.generic):
        return
    if np.isscalar(theirs):
        assert pygpu.isscalar(own), "NumPy gives a scalar, which += does not change"
    elif own.flags.writeable:
        assert theirs.flags.writeable, "NumPy's result is read-only"
        for name, a in their_arrays.items():
            is_view = np.shares_memory(theirs, a)
            assert pygpu.shares_memory(own, own_arrays[name]) == is_view, f"view: {is_view}"


def compare(code, theirs, their_arrays):
    """Raises AssertionError unless pygpu's outcome is this one of NumPy's."""
    own, own_arrays = outcome(code, pygpu)
    if isinstance(theirs, Exception):
        assert isinstance(own, Exception), f"accepted, not {theirs!r}"
        assert isinstance(own, public_type(theirs)), f"raised {own!r}, not {theirs!r}"
        return
    assert not isinstance(own, Exception), f"refused with {own!r}"
    assert_same_result(own, theirs, own_arrays, their_arrays)
    for name, a in their_arrays.items():
        assert_same_values(own_arrays[name], a)


def calls(form, count, seed=0):
    """Calls with NumPy's outcome. Each differs in one argument from a call that NumPy takes, since
    either of two faults may be the one to be reported."""
    rng, parts = random.Random(f"{seed}{form}"), re.split(r"(\$\w+)", form)
    taken, seen = None, set()
    for _ in range(20 * count):
        changed = rng.randrange(1, len(parts), 2)
        tried = [
            taken[i] if taken and i != changed else generate(part, rng)
            for i, part in enumerate(parts)
        ]
        code = "".join(tried)
        result, arrays = outcome(code, np)
        if not isinstance(result, Exception):
            taken = tried
        if taken and code not in seen:
            seen.add(code)
            yield code, result, arrays
        if len(seen) == count:
            return


def disagreements(cases):
    for code, result, arrays in cases:
        try:
            compare(code, result, arrays)
        except AssertionError as error:
            report = f"{code}  # {' '.join(str(error).split())}"
            if not any(re.search(pattern, report) for pattern in TOLERATED):
                yield report


if __name__ == "__main__":
    _core.configure(fusion=False)
    for form in FORMS:
        if re.search("".join(sys.argv[2:]), form):
            for line in disagreements(calls(form, int(sys.argv[1]))):
                print(line, flush=True)
