"""Each dtype's special values, and a comparison that is exact about NaN, infinity and zero."""

import numpy as np

import pygpu


def edge_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, 8 * dtype.itemsize
        values = {low, low + 1, -7, -2, -1, 0, 1, 2, 3, 12, bits - 1, bits, 65, high - 1, high}
        return np.array(sorted(v for v in values if v >= low), dtype)
    if dtype.kind == "c":
        parts = edge_grid(np.finfo(dtype).dtype)
        return np.stack(parts, axis=-1).view(dtype).ravel()
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, info.eps, 0.5, 1, 1.5, 2, 2.5, 3, 30]
    sizes = np.array([*sizes, 89, 710, np.sqrt(info.max), info.max, np.inf], dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def edge_grid(dtype):
    """Two arrays that hold every pair of special values."""
    return [axis.ravel() for axis in np.meshgrid(edge_values(dtype), edge_values(dtype))]


def _parts(values):
    return np.stack([values.real, values.imag] if values.dtype.kind == "c" else [values])


def assert_close(actual, expected, ulps=0, atol=0, signed_zeros=True, inputs=()):
    """Within `ulps` of the expected magnitude. A failure shows the inputs that caused it."""
    actual = actual.get() if isinstance(actual, pygpu.GPUArray) else actual
    expected = np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    got, wanted = _parts(actual), _parts(expected)
    good = got == wanted
    if expected.dtype.kind in "fc":
        info = np.finfo(expected.dtype)
        size = np.where(np.isfinite(wanted), abs(wanted), 0).max(axis=0).astype(float)
        bound = ulps * np.maximum(size * float(info.eps), float(info.smallest_subnormal)) + atol
        with np.errstate(all="ignore"):
            good |= abs(got.astype(float) - wanted) <= bound
        if signed_zeros:
            # Beside a NaN, the C standard leaves the sign of a complex part open.
            beside_nan = np.isnan(wanted).any(axis=0)
            good |= beside_nan & (got == -wanted)
            for x in inputs:
                beside_nan |= np.isnan(x) & np.iscomplexobj(x)
            good &= (
                beside_nan | (wanted != 0) | (got != 0) | (np.signbit(got) == np.signbit(wanted))
            )
        good |= np.isnan(got) & np.isnan(wanted)
    wrong = np.flatnonzero(~good.all(axis=0))
    shown = [
        f"({', '.join(str(np.ravel(x)[i]) for x in inputs)}) gave {actual.flat[i]!s}, "
        f"not {expected.flat[i]!s}"
        for i in wrong[:: len(wrong) // 6 + 1]
    ]
    if shown:
        raise AssertionError(f"{len(wrong)} wrong: " + "\n    ".join(shown))
