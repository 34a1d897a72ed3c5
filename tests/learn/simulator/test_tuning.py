from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain.learn.simulator.tuning import MAX_CONSTANTS, Constants, cma_search

NAMED = """# é, 3
A = 2
B: float = -0.5; C = 1_000
FLAG, lower = True, 4
ENDLESS = 1e999
def score(option):
    return A * option["é"] + 7
"""
INLINE = """def score(o):
    if o["kind"] == 2 or o["xs"][1] in (3, 4) or f"{5}":
        return -100
    return max(0, 2.5 - o["é"] ** 2) + 2 ** o["x"] + (o["y"] < 9)
"""


@pytest.mark.parametrize(
    ("code", "values"),
    [(NAMED, [2, -0.5, 1000]), (INLINE, [-100, 2.5, 9]), ("def score(:", []), ("", [])],
)
def test_named_constants_are_tuned_or_else_the_numbers_in_the_arithmetic(code, values):
    assert Constants.of(code).values == values
    assert Constants.of(code.replace("\n", "\r\n")).values == values


@given(st.sampled_from([NAMED, INLINE]), st.data())
def test_filling_changes_the_numbers_and_nothing_else(code, data):
    numbers = (st.integers(-999, 999) | st.floats(-1e9, 1e9)).filter(bool)
    values, before = data.draw(st.lists(numbers, min_size=3, max_size=3)), Constants.of(code)
    after = Constants.of(before.fill(values))
    assert (after.values, after.pieces) == (values, before.pieces)


def test_only_so_many_are_tuned():
    code = "".join(f"W{n} = {n}\n" for n in range(MAX_CONSTANTS + 5))
    constants = Constants.of(code)
    assert len(constants.values) == MAX_CONSTANTS
    assert constants.fill(constants.values) == code


def test_the_search_scales_changes_sign_leaves_zero_and_avoids_failures():
    best = np.array([40.0, -2.0, 3.0, 17])

    def measure(variants):
        distances = (((np.array(variants) - best) / best) ** 2).sum(axis=1)
        return np.where(np.array(variants)[:, 0] > 45, np.nan, -distances)

    *_, (found, _) = islice(cma_search([5.0, 1.0, 0.0, 4], measure, seed=0), 25)
    assert found == pytest.approx(best, rel=0.05)
    assert type(found[3]) is int
