"""One contract, held by labels, flags and options alike."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.metrics import log_loss

from engrain.classifier import Choice, Examples
from engrain.classifier.answers import FlagSpace, LabelSpace, OptionSpace
from engrain.classifier.features.extractor import Reading
from engrain.classifier.targets import encode_targets

NAMES = ("a", "b", "c")
OFFERS = [NAMES, NAMES[:2], NAMES[1:], NAMES]
WEIGHTS = [1, 2, 0.5, 0.5]
CASES = {
    "labels": (LabelSpace(NAMES), ["x"] * 4, ["c", "A", {"b": 2}, "a"]),
    "flags": (FlagSpace(NAMES), ["x"] * 4, [["c"], [], ["a", "b"], dict.fromkeys(NAMES, "Yes")]),
    "options": (OptionSpace(), [Choice(dict.fromkeys(o)) for o in OFFERS], ["c", "a", "b", "a"]),
}


def targets_and_scores(kind):
    space, inputs, labels = CASES[kind]
    targets = encode_targets(space, Examples(inputs, labels, WEIGHTS))
    return targets, np.random.default_rng(0).normal(size=targets.shares.shape)


@pytest.mark.parametrize("kind", CASES)
def test_the_gradient_is_that_of_the_loss(kind):
    targets, scores = targets_and_scores(kind)
    slopes = approx_fprime(
        scores.ravel(), lambda x: targets.measure(x.reshape(scores.shape))[0].sum()
    )
    assert targets.measure(scores)[1].ravel() == pytest.approx(slopes, abs=1e-5)


@pytest.mark.parametrize("kind", CASES)
def test_equal_scores_are_a_blind_guess(kind):
    targets, scores = targets_and_scores(kind)
    assert np.allclose(targets.probabilities(0 * scores), targets.answers.uniform(targets.sizes))


@pytest.mark.parametrize("kind", CASES)
def test_predicting_and_evaluating_read_off_the_same_answers(kind):
    targets, scores = targets_and_scores(kind)
    space = targets.answers
    reading = Reading(scores, [], [()] * 4, () if space.is_fixed else OFFERS)
    names = space.labels or [name for offer in OFFERS for name in offer]
    _, answers, confidences = space.compare(
        targets.shares, targets.probabilities(scores), targets.sizes, names
    )
    predictions = list(space.predict_each(scores, reading))
    assert [each.label for each in predictions] == answers
    assert [each.confidence for each in predictions] == pytest.approx(confidences)


def test_the_loss_of_labels_is_scikit_learns_log_loss():
    targets, scores = targets_and_scores("labels")
    expected = log_loss(list("caba"), targets.probabilities(scores), sample_weight=WEIGHTS)
    assert targets.measure(scores)[0].mean() == pytest.approx(expected)


def test_the_loss_of_flags_is_the_sum_of_their_log_losses():
    targets, scores = targets_and_scores("flags")
    by_flag = zip(targets.shares.T, targets.probabilities(scores).T, strict=True)
    expected = sum(log_loss(true, given, sample_weight=WEIGHTS) for true, given in by_flag)
    assert targets.measure(scores)[0].mean() == pytest.approx(expected)
