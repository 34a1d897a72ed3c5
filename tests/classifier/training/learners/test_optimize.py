import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize, rosen, rosen_der

from engrain.classifier.training.learners.optimize import compass_search, lbfgs


@given(st.integers(0, 1000))
def test_descent_ends_where_a_convex_loss_is_flat(seed):
    rng = np.random.default_rng(seed)
    signed = rng.normal(size=(40, 5)) * rng.uniform(0.1, 10, 5) + 0.5

    def measure(weights):
        losses = np.logaddexp(0, -signed @ weights)
        gradient = np.expm1(-losses) @ signed / len(signed) + weights / 100
        return losses.mean() + weights @ weights / 200, gradient

    assert measure(lbfgs(measure, np.zeros(5), 1e-12))[1] == pytest.approx(0, abs=1e-4)


@given(st.floats(-3, 3), st.floats(-3, 6))
def test_search_stays_within_its_bounds(x, y):
    found = compass_search(lambda point: np.sum((point - [x, y]) ** 2), [(-1, 1), (0, 4)])
    assert found == pytest.approx(np.clip([x, y], [-1, 0], [1, 4]), abs=0.02)


@pytest.mark.parametrize("start", [[0.0, 0.0], [0.5, 1.5, 0.5, 2.0], [2.0] * 8])
def test_lbfgs_ends_where_scipys_does(start):
    expected = minimize(rosen, start, jac=rosen_der, method="L-BFGS-B").x
    found = lbfgs(lambda point: (rosen(point), rosen_der(point)), np.array(start), 1e-14)
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("centre", [(0.3, 1.7), (-2, 3), (0.5, -1)])
def test_compass_search_ends_where_scipys_bounded_search_does(centre):
    def loss(point):
        return (point - centre) @ np.array([[2, 0.5], [0.5, 1]]) @ (point - centre)

    bounds = [(-1, 1), (0, 4)]
    expected = minimize(loss, np.zeros(2), bounds=bounds).x
    assert compass_search(loss, bounds) == pytest.approx(expected, abs=0.02)
