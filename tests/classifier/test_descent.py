import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain.classifier.training.learners.optimize import descend, search


@given(st.integers(0, 1000))
def test_descent_ends_where_a_convex_loss_is_flat(seed):
    rng = np.random.default_rng(seed)
    signed = rng.normal(size=(40, 5)) * rng.uniform(0.1, 10, 5) + 0.5

    def measure(weights):
        losses = np.logaddexp(0, -signed @ weights)
        gradient = np.expm1(-losses) @ signed / len(signed) + weights / 100
        return losses.mean() + weights @ weights / 200, gradient

    assert measure(descend(measure, np.zeros(5), 1e-12))[1] == pytest.approx(0, abs=1e-4)


@given(st.floats(-3, 3), st.floats(-3, 6))
def test_search_stays_within_its_bounds(x, y):
    found = search(lambda point: np.sum((point - [x, y]) ** 2), [(-1, 1), (0, 4)])
    assert found == pytest.approx(np.clip([x, y], [-1, 0], [1, 4]), abs=0.02)
