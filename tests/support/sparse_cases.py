"""What the tests of pygpu.scipy.sparse share: seeded matrices, and comparison with SciPy."""

import warnings

import numpy as np
import pytest
import scipy.sparse
from common import assert_same

import pygpu
from pygpu import _core
from pygpu.scipy import sparse

CLASSES = [f"{format}_{kind}" for format in ("csr", "csc", "coo") for kind in ("array", "matrix")]


def whole_numbers(shape, dtype="f8", seed=0):
    """Small, so that sums of their products are exact in any order."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    values = rng.integers(0 if dtype.kind in "bu" else -4, 2 if dtype.kind == "b" else 5, shape)
    return (values + 1j * rng.integers(-4, 5, shape) if dtype.kind == "c" else values).astype(dtype)


def with_lengths(lengths, width, dtype="f8", seed=0):
    """SciPy's CSR array with rows of these lengths: unsorted, with duplicates and stored zeros."""
    indptr = np.append(0, np.cumsum(lengths)).astype("i4")
    indices = np.random.default_rng(seed).integers(max(width, 1), size=indptr[-1], dtype="i4")
    parts = whole_numbers(indices.size, dtype, seed + 1), indices, indptr
    return scipy.sparse.csr_array(parts, (len(lengths), width))


def untidy(name, shape, dtype="f8", seed=0):
    """SciPy's matrix of a class, with empty lines among the others."""
    height, width = shape[::-1] if "csc" in name else shape
    lengths = np.random.default_rng(seed).integers(-2, 7, height).clip(0) * (width > 0)
    rows = with_lengths(lengths, width, dtype, seed)
    return getattr(scipy.sparse, name)(rows.T if "csc" in name else rows)


def upload(value):
    if scipy.sparse.issparse(value):
        return getattr(sparse, type(value).__name__)(value)
    return pygpu.to_gpu(value) if isinstance(value, np.ndarray) else value


def assert_like(actual, expected, ulps=0):
    """A result has the class, shape, dtype and elements of SciPy's, and keeps its promises."""
    if isinstance(expected, tuple | list):
        assert len(actual) == len(expected)
        for number, pair in enumerate(zip(actual, expected, strict=True)):
            try:
                assert_like(*pair, ulps)
            except AssertionError as error:
                error.add_note(f"in item {number}")
                raise
    elif scipy.sparse.issparse(expected):
        name = type(expected).__name__.replace("dia", "csr").replace("bsr", "csr")
        assert type(actual) is getattr(sparse, name), f"{actual!r} is no {name}"
        fetched = actual.get()
        assert type(fetched).__name__ == name
        assert_same(pygpu.to_gpu(fetched.toarray()), expected.toarray(), ulps)
        if actual.format != "coo":
            fetched.check_format()
            assert actual.has_sorted_indices == fetched.has_sorted_indices
            assert actual.has_canonical_format == fetched.has_canonical_format
        elif actual.has_canonical_format:
            assert (np.diff(np.ravel_multi_index(fetched.coords, fetched.shape)) > 0).all()
    elif isinstance(actual, pygpu.GPUArray):
        assert_same(actual, np.asarray(expected), ulps)
    else:
        assert actual == expected


def outcome(code, module, names):
    """The value of the last of some statements."""
    *statements, last = code.split("; ")
    names = {"sp": module, "np": np, **names}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec("\n".join(statements), names)
        return eval(last, names)


def check(code, ulps=0, **names):
    """Runs code on SciPy's objects and on their uploads. Names with h first stay on the host."""
    own = {name: value if name[0] == "h" else upload(value) for name, value in names.items()}
    copies = {name: getattr(value, "copy", lambda v=value: v)() for name, value in names.items()}
    assert_like(outcome(code, sparse, own), outcome(code, scipy.sparse, copies), ulps)


def check_failure(code, error, **names):
    own = {name: upload(value) for name, value in names.items()}
    for module, given in (scipy.sparse, names), (sparse, own):
        with pytest.raises(error):
            outcome(code, module, given)


@pytest.fixture(autouse=True)
def few_kernels():
    """Sparse work is many short tapes, and tests would compile a kernel for each. A GPU has the
    general kernel for that. The cpu device runs an operation at a time, for the same bits."""
    is_gpu = pygpu.current_device().kind == "cuda"
    _core.configure(kernels="either" if is_gpu else "own", fusion=is_gpu)
