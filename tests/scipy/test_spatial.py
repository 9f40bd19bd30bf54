"""pygpu.scipy.spatial against SciPy, and what the package does about absent names."""

import numpy as np
import pytest
import scipy.spatial.distance
from common import assert_same, counting, laid_out, output_of, sample

import pygpu
from pygpu.scipy.spatial.distance import cdist

OTHERS = [
    "braycurtis", "canberra", "chebyshev", "cityblock", "correlation", "cosine", "hamming",
    "jaccard", "minkowski", "sqeuclidean",
]  # fmt: skip
THOROUGH = pytest.mark.thorough


def check(a, b, metric, **options):
    expected = scipy.spatial.distance.cdist(a, b, metric, **options)
    assert_same(cdist(laid_out(a, "stepped"), b, metric, **options), expected, 64, 1e-14)


@pytest.mark.parametrize("columns", [3, pytest.param(20, marks=THOROUGH)])
@pytest.mark.parametrize("metric", ["euclidean", *OTHERS, "seuclidean", "mahalanobis"])
def test_metrics(metric, columns):
    a, b = sample((17, columns), "f8"), sample((9, columns), "f8", 1)
    if metric in ("hamming", "jaccard", "canberra"):
        a, b = a.round(), b.round()
    check(a, b, metric, **({"p": 3} if metric == "minkowski" else {}))


@pytest.mark.parametrize(
    "metric", ["euclidean", *(pytest.param(name, marks=THOROUGH) for name in OTHERS)]
)
def test_weights(metric):
    check(sample((5, 12), "f8"), sample((7, 12), "f8", 1), metric, w=np.arange(12) % 5)


@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock", "chebyshev"])
def test_several_tiles_of_points(metric):
    a = sample((70, 37), "f8")
    a[3, 5] = a[4] = np.nan
    check(a, sample((131, 37), "f8", 1), metric)


def test_integers_do_not_wrap_and_empty_sets_are_allowed():
    check(sample((6, 2), "u1"), sample((4, 2), "u1", 1), "cityblock")
    check(sample((0, 3), "f8"), sample((4, 3), "f8"), "euclidean")


def test_the_terms_take_no_memory():
    points = pygpu.to_gpu(sample((300, 64), "f8"))
    pygpu.free_cached_memory()
    with counting() as growth:
        distances = cdist(points, points, "minkowski", p=3)
    assert growth.bytes_reserved <= 4 << 20
    assert not distances.diagonal().any()


@pytest.mark.parametrize(
    ("arguments", "options", "error"),
    [
        (([1, 2], [[1, 2]]), {}, ValueError),
        (([[1, 2, 3]], [[1, 2]]), {}, ValueError),
        (([[1, 2]], [[1, 2]], "furthest"), {}, ValueError),
        (([[1, 2]], [[1, 2]]), {"w": [1, -1]}, ValueError),
        (([[1, 2]], [[1, 2]]), {"p": 3}, TypeError),
        (([[1, 2]], [[1, 2]]), {"out": np.empty((1, 2))}, ValueError),
    ],
)
def test_bad_arguments(arguments, options, error):
    for function in (scipy.spatial.distance.cdist, cdist):
        with pytest.raises(error):
            function(*arguments, **options)


def test_absent_names_are_named():
    with pytest.raises(AttributeError, match=r"scipy\.spatial\.KDTree, it works on the host"):
        pygpu.scipy.spatial.KDTree  # noqa: B018
    with pytest.raises(AttributeError, match=r"scipy\.optimize"):
        pygpu.scipy.optimize  # noqa: B018


def test_every_module_imports_without_scipy():
    code = "import sys\nsys.modules['scipy'] = None\n"
    code += "print(all(getattr(pygpu.scipy, name) for name in dir(pygpu.scipy)))"
    assert output_of(code) == "True\n"
