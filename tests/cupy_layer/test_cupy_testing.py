"""cupy.testing, and the private names of CuPy that other packages use."""

import numpy as np
import pytest
from common import assert_same

import pygpu.cupy as cp
from pygpu.cupy import testing
from pygpu.cupyx.scipy import sparse


def test_sample_arrays():
    assert testing.shaped_arange((2, 2), dtype="i").tolist() == [[1, 2], [3, 4]]
    assert testing.shaped_arange((3,), np, bool).tolist() == [False, True, False]
    assert testing.shaped_reverse_arange((2,), cp, "F").tolist() == [2 + 2j, 1 + 1j]
    drawn = testing.shaped_random((2, 3), cp, "D", order="F")
    assert type(drawn) is cp.ndarray and drawn.flags.f_contiguous
    assert_same(drawn, testing.shaped_random((2, 3), np, "D"))


@testing.for_float_dtypes(no_float16=True)
@testing.for_complex_dtypes(name="other")
def test_a_looping_test_still_gets_fixtures(dtype, other, tmp_path):
    assert dtype in (np.float32, np.float64) and np.dtype(other).kind == "c" and tmp_path.exists()


def test_a_loop_names_the_case_that_failed():
    with pytest.raises(ZeroDivisionError, match=r"dtype is .*int16"):
        testing.for_all_dtypes()(lambda dtype: 1 / (dtype is not np.int16))()


@testing.parameterize(*testing.product_dict(testing.product({"x": [-1, 1]}), [{"f": abs}]))
@testing.with_requires("numpy>=1.0")
class TestParameters:
    def test_they_are_attributes(self):
        assert self.f(self.x) == 1 and type(self).__name__.endswith(str(int(self.x > 0)))


def test_requirements():
    assert not testing.installed("numpy<1") and not testing.installed("no-such-distribution")


def test_private_names():
    assert cp._default_memory_pool is cp.get_default_memory_pool()
    assert cp._core._scalar.get_typename(np.complex64) == "complex<float>"
    assert cp._core.internal._normalize_axis_indices((-1, 0), 3) == (0, 2)
    a = cp.empty(2, "u1")
    assert cp._core.elementwise_copy(cp.array([-1.0, 2.5]), a).tolist() == [0, 2]
    assert cp.astype(cp.array([-1.0, 2.5]), "u1").tolist() == [0, 2]


def test_shared_memory_by_cupys_words():
    a = cp.empty(4)
    assert cp.shares_memory(a[::2], a[1::2], "MAY_SHARE_BOUNDS")
    assert cp.may_share_memory(a[::2], a[1::2]) and not cp.shares_memory(a[::2], a[1::2])


def test_a_mirror_derives_from_the_mirrors_of_its_bases():
    assert sparse.spmatrix in type(sparse.csr_matrix((1, 1))).__mro__
