from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain.flow.stress.consensus import Behaviour, support


def behaviours(probes):
    answers = st.tuples(*[st.sampled_from([None, "", "0", "1", "2"])] * probes)
    return st.builds(Behaviour, answers, st.frozensets(st.integers(0, 3)), st.integers(1, 4))


pools = st.integers(0, 5).flatmap(lambda n: st.lists(behaviours(n), min_size=1, max_size=6))


def answering(*programs):
    """A character for each answer, and `!` for a crash."""
    return [Behaviour(tuple(None if c == "!" else c for c in each)) for each in programs]


def winner(pool):
    scores = support(pool)
    return scores.index(max(scores))


@given(pools)
def test_the_order_of_candidates_does_not_matter(pool):
    assert support(pool[::-1]) == support(pool)[::-1]


@given(pools)
def test_only_equality_of_answers_matters(pool):
    def disguise(answers):
        return tuple(None if a is None else f"<{a}>" for a in reversed(answers))

    assert support([replace(b, answers=disguise(b.answers)) for b in pool]) == support(pool)


@given(pools)
def test_a_passed_test_a_copy_or_a_twin_adds_support(pool):
    first, *rest = pool
    before = support(pool)[0]
    assert before > 0
    assert support([replace(first, passed=first.passed | {9}), *rest])[0] > before
    assert support([replace(first, copies=first.copies + 1), *rest])[0] > before
    assert support([*pool, first])[0] > before


@pytest.mark.parametrize(
    ("programs", "best"),
    [
        pytest.param(["1239", "1234", "1234", "7234"], 1, id="the largest group"),
        pytest.param(["9234", "1934", "1234", "1294"], 2, id="the one that others half confirm"),
        pytest.param(["0000", "0000", "0000", "1234", "1234"], 3, id="not shared constants"),
        pytest.param(["!!!!", "!!!!", "!!!!", "1234"], 3, id="not shared crashes"),
        pytest.param(["12!!9", "12!!5", "12!!5"], 1, id="despite malformed probes"),
        pytest.param(["NNNY", "NNNN", "NNNN", "NNNN"], 1, id="a constant can be right"),
    ],
)
def test_the_winner(programs, best):
    assert winner(answering(*programs)) == best


def test_one_wrong_guess_among_several_does_not_outvote_agreement():
    right = frozenset(range(4))
    odd, *agreeing = (replace(b, passed=right) for b in answering("1294", "1234", "1234", "1234"))
    assert winner([replace(odd, passed=right | {4}), *agreeing]) == 1


def test_without_probes_the_guessed_tests_decide():
    assert winner([Behaviour(()), Behaviour((), frozenset({1}))]) == 1
    assert support([]) == []


def test_answers_to_different_probes_are_refused():
    with pytest.raises(ValueError, match="same inputs"):
        support(answering("12", "123"))
