"""A short, seeded run of generated_calls.py."""

import pytest
from call_forms import FORMS
from common import needs_numpy
from generated_calls import calls, disagreements

from pygpu import _core


@needs_numpy("2.4")
@pytest.mark.parametrize("form", FORMS)
def test_agrees_with_numpy(form):
    _core.configure(fusion=False)  # so that all forms share a few kernels
    cases = list(calls(form, 5))
    if not cases:
        pytest.skip("this NumPy takes no call of the form")
    assert list(disagreements(cases)) == []
