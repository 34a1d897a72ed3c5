"""Each learner against scikit-learn's, on the same rows."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from engrain.classifier import train
from engrain.classifier.answers import FlagSpace, LabelSpace
from engrain.classifier.features.encoder import Encoder
from engrain.classifier.features.ngrams import BUCKETS, weigh_ngrams
from engrain.classifier.settings import Settings
from engrain.classifier.targets import Targets
from engrain.classifier.training.learners.registry import make_learner
from engrain.classifier.training.learners.svm import SVMSettings, train_svm


def one_hot(classes, weights=None):
    labels, places = np.unique(classes, return_inverse=True)
    weights = np.ones(len(places), np.float32) if weights is None else weights
    shares = np.eye(len(labels), dtype=np.float32)[places]
    return Targets(LabelSpace(tuple(map(str, labels))), shares, weights)


def checkpoints(head, inputs, targets):
    return make_learner(head, Settings(), len(targets)).fit(inputs.astype(np.float32), targets)


def clusters(rows, classes):
    return make_classification(rows, 10, n_informative=6, n_classes=classes, random_state=0)


def test_the_linear_path_is_weighted_logistic_regression():
    inputs, classes = clusters(600, 3)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 600).astype(np.float32)
    targets = one_hot(classes, weights)
    path = checkpoints("linear", inputs, targets)
    for head, penalty in zip(path, [100, 10, 1, 0.1, 0.01], strict=True):
        reference = LogisticRegression(C=1 / penalty, tol=1e-8, max_iter=1000)
        expected = reference.fit(inputs, classes, weights).predict_proba(inputs)
        assert targets.probabilities(head.scores(inputs)) == pytest.approx(expected, abs=0.01)


def test_each_flag_gets_its_own_logistic_regression():
    inputs, classes = clusters(600, 4)
    flags = np.column_stack([classes % 2, classes // 2]).astype(np.float32)
    targets = Targets(FlagSpace(("odd", "high")), flags, np.ones(600, np.float32))
    *_, head = checkpoints("linear", inputs, targets)
    for ours, flag in zip(targets.probabilities(head.scores(inputs)).T, flags.T, strict=True):
        expected = LogisticRegression(C=100, tol=1e-8).fit(inputs, flag).predict_proba(inputs)
        assert ours == pytest.approx(expected[:, 1], abs=0.01)


def assert_level_with(reference, head, inputs, classes):
    """On unseen rows: within 2 points of the reference's accuracy, and 0.03 of its log loss."""
    seen, unseen = slice(0, None, 2), slice(1, None, 2)
    theirs = reference.fit(inputs[seen], classes[seen]).predict_proba(inputs[unseen])
    ours = train(inputs[seen], classes[seen], head=head).predict_proba(inputs[unseen])
    accuracies = [np.mean(each.argmax(axis=1) == classes[unseen]) for each in (ours, theirs)]
    assert accuracies[0] >= accuracies[1] - 0.02
    assert log_loss(classes[unseen], ours) <= log_loss(classes[unseen], theirs) + 0.03


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 4])
def test_boosting_is_level_with_histogram_gradient_boosting(classes):
    reference = HistGradientBoostingClassifier(random_state=0)
    assert_level_with(reference, "trees", *clusters(4000, classes))


@pytest.mark.slow
def test_the_mlp_is_level_with_scikit_learns():
    pixels, digits = load_digits(return_X_y=True)
    reference = MLPClassifier((128, 128), max_iter=500, random_state=0)
    assert_level_with(reference, "network", pixels / 16, digits)


def fit_texts(make, settings):
    """Our scorer, the training passages with their goals of 1 or -1, and unseen passages."""
    texts, labels = make.messages(90)
    seen, unseen = ([[("", text)] for text in each] for each in (texts, make.messages(30, 1)[0]))
    targets = one_hot(labels)
    scorer, _ = next(train_svm(seen, targets, np.full(90, -1), settings, np.random.default_rng(0)))
    return scorer, seen, 2 * targets.shares - 1, unseen


def tf_idf(passages, idf):
    matrix = np.zeros((len(passages), BUCKETS), np.float32)
    for row, passage in zip(matrix, passages, strict=True):
        buckets, values = weigh_ngrams(passage, idf)
        row[buckets] = values
    return matrix


def test_the_svm_on_ngrams_has_the_margins_of_a_linear_svc(make):
    scorer, seen, goals, unseen = fit_texts(make, SVMSettings(ridge=0.4))
    reference = LinearSVC(C=1 / (2 * 0.4), random_state=0)
    reference.fit(tf_idf(seen, scorer.idf), goals.argmax(axis=1))
    ours, theirs = scorer.scores(unseen), reference.decision_function(tf_idf(unseen, scorer.idf))
    assert np.array_equal(ours.argmax(axis=1), theirs.argmax(axis=1))
    assert np.abs(ours - theirs).mean() < 0.05  # Our weights are rounded, and our bias is fixed.


def test_without_a_margin_the_svm_is_kernel_ridge_regression(make, tiny_encoder):
    encoder = Encoder.find(str(tiny_encoder))
    settings = SVMSettings(encoder, ngram_weight=0.4, ridge=0.15, leak=1)
    scorer, seen, goals, unseen = fit_texts(make, settings)

    def kernel(passages):
        vectors = (encoder.embed([text for ((_, text),) in each]) for each in (passages, seen))
        cosines = tf_idf(passages, scorer.idf) @ tf_idf(seen, scorer.idf).T
        return 0.4 * cosines + rbf_kernel(*vectors, gamma=scorer.kernel.sharpness / 2)

    reference = KernelRidge(alpha=0.15, kernel="precomputed").fit(kernel(seen), goals - scorer.bias)
    theirs = reference.predict(kernel(unseen)) + scorer.bias
    assert np.abs(scorer.scores(unseen) - theirs).mean() < 0.05  # Landmarks only approximate.
