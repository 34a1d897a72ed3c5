import random
from itertools import combinations, product
from math import prod
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain.bench.report.scores import interval, paired_difference, pass_at, pass_within


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.data())
def test_pass_at_k_is_the_share_of_draws_that_solve(solved, data):
    k = data.draw(st.integers(1, len(solved)))
    assert pass_at(k, solved) == pytest.approx(fmean(map(any, combinations(solved, k))))


@given(st.floats(0, 1), st.integers(1, 5))
def test_both_estimates_are_unbiased_where_they_are_used(chance, k):
    def stopped(run):
        return [solved and not any(run[:i]) for i, solved in enumerate(run)]

    runs = {
        run: prod(chance if solved else 1 - chance for solved in run)
        for run in product([True, False], repeat=5)
    }
    truth = pytest.approx(1 - (1 - chance) ** k)
    assert sum(weight * pass_at(k, run) for run, weight in runs.items()) == truth
    assert sum(weight * pass_within(k, stopped(run)) for run, weight in runs.items()) == truth


@pytest.mark.parametrize("problems", [12, 50])
def test_the_intervals_cover_the_truth(problems):
    rng, level, gap = random.Random(0), [], []
    for _ in range(500):
        ease = [rng.random() for _ in range(problems)]
        ours = [pass_at(1, [rng.random() < e for _ in range(3)]) for e in ease]
        theirs = [float(rng.random() < e / 2) for e in ease]
        low, high = interval(ours)
        level.append(low <= 0.5 <= high)
        _, low, high = paired_difference(ours, theirs)
        gap.append(low <= 0.25 <= high)
    assert fmean(level) >= 0.93
    assert 0.92 <= fmean(gap) < 1


def test_a_few_problems_give_no_certainty():
    assert interval([0] * 10) == (0, pytest.approx(0.2775, abs=1e-4))
    gain, low, high = paired_difference([1, 0, 1], [1, 0, 1])
    assert (gain, low) == (0, -high)
    assert high > 0.3
