import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engrain.classifier.features.expressions import append_terms, compile_term


@given(st.integers(-50, 50), st.integers(-50, 50))
def test_terms_compute_what_python_would(a, b):
    source = "max(0, 20 - a) * (a >= b) - abs(`b b`) / 4 + min(-a, 2) * (a == b) + (a < 3)"
    term = compile_term(source, ["a", "b b", "b"])
    expected = max(0, 20 - a) * (a >= b) - abs(b) / 4 + min(-a, 2) * (a == b) + (a < 3)
    rows = np.array([[a, b, b], [np.nan, b, b]])
    assert append_terms(rows, [term])[:, -1].tolist() == [expected, 0]
