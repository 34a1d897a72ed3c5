import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from engrain.classifier import Examples, evaluate, facts, read_examples, train
from engrain.classifier.answers import FlagSpace, LabelSpace
from engrain.classifier.evaluation.metrics import ClassFigures, Confusion, compute_metrics
from engrain.classifier.targets import Targets
from engrain.support.intervals import wilson_interval


def test_the_figures_of_a_worked_example():
    targets = Targets(LabelSpace(("a", "b", "c")), np.eye(3)[[0, 0, 0, 1, 2]], np.ones(5))
    sure_of_a, leaning_to_b = [0.95, 0.05, 0], [0.35, 0.65, 0]
    probabilities = np.array([sure_of_a, sure_of_a, leaning_to_b, leaning_to_b, leaning_to_b])
    evaluation = compute_metrics(targets, probabilities, ["a", "b", "c"])
    assert (evaluation.accuracy, evaluation.majority_label) == (0.6, "a")
    assert evaluation.classes == [
        ClassFigures("a", 3, 1, 2 / 3, 0.8),
        ClassFigures("b", 1, 1 / 3, 1, 0.5),
        ClassFigures("c", 1, None, 0, 0),
    ]
    assert evaluation.macro_f1 == pytest.approx(1.3 / 3)
    assert evaluation.calibration_error == pytest.approx((2 * 0.05 + 3 * (0.65 - 1 / 3)) / 5)
    assert evaluation.confusions == [Confusion("a", "b", 1), Confusion("c", "b", 1)]
    assert evaluation.coverage[1] == (0.4, 1)
    cutoffs = {each.threshold: (each.share, each.accuracy) for each in evaluation.thresholds}
    assert (cutoffs[0.6], cutoffs[0.95], cutoffs[0.99]) == ((1, 0.6), (0.4, 1), (0, None))


def test_mistakes_are_listed_by_confusion_and_absent_labels_do_not_lower_f1(folder):
    classifier = train([[0], [1], [10], [11], [20], [21]], [*"aabbcc"], head="linear")
    file = folder({"rows.csv": "x0,label\n0,a\n10,a\n17,a\n25,a\n"}) / "rows.csv"
    evaluation = evaluate(classifier, read_examples(file))
    assert [(m.row[-1], m.input, m.answer) for m in evaluation.mistakes] == [
        ("5", "25", "c"),
        ("4", "17", "c"),
        ("3", "10", "b"),
    ]
    assert evaluation.macro_f1 == pytest.approx(0.4)


def test_wilsons_interval():
    assert wilson_interval(50, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert wilson_interval(10, 10) == pytest.approx((0.7225, 1), abs=1e-4)


def test_a_label_that_the_task_lacks_is_wrong_and_another_letter_case_is_not():
    classifier = train([[0], [1], [10], [11]], ["low", "low", "high", "high"], head="linear")
    evaluation = evaluate(
        classifier, Examples([[0], [11], [5], [0]], ["LOW", "high", "mid", "low"])
    )
    assert evaluation.accuracy == 0.75
    (notice,) = evaluation.notices
    assert "'mid'" in notice


def test_the_figures_of_labels_are_scikit_learns():
    rng, names = np.random.default_rng(0), tuple("abcd")
    probabilities = rng.dirichlet([0.8, 0.6, 0.4, 0.2], 400)
    truths = np.array([rng.choice(4, p=row) for row in probabilities])
    answers = probabilities.argmax(axis=1)
    targets = Targets(LabelSpace(names), np.eye(4)[truths], np.ones(400))
    evaluation = compute_metrics(targets, probabilities, names)

    assert evaluation.accuracy == metrics.accuracy_score(truths, answers)
    assert evaluation.macro_f1 == pytest.approx(metrics.f1_score(truths, answers, average="macro"))
    by_class = np.array([(c.precision, c.recall, c.f1, c.rows) for c in evaluation.classes])
    np.testing.assert_allclose(by_class.T, metrics.precision_recall_fscore_support(truths, answers))
    matrix = np.ndenumerate(metrics.confusion_matrix(truths, answers))
    mistakes = {Confusion(names[t], names[a], rows) for (t, a), rows in matrix if t != a and rows}
    assert set(evaluation.confusions) == mistakes
    curve = calibration_curve(truths == answers, probabilities.max(axis=1), n_bins=10)
    bins = np.array([(each.accuracy, each.confidence) for each in evaluation.reliability])
    np.testing.assert_allclose(bins.T, curve)


def test_the_figures_of_flags_are_scikit_learns():
    rng, names = np.random.default_rng(0), tuple("abc")
    probabilities = rng.random((200, 3))
    truths, raised = rng.random((200, 3)) < probabilities, probabilities >= 0.5
    targets = Targets(FlagSpace(names), truths.astype(float), np.ones(200))
    evaluation = compute_metrics(targets, probabilities, names)
    assert evaluation.accuracy == metrics.accuracy_score(truths, raised)
    assert evaluation.macro_f1 == pytest.approx(metrics.f1_score(truths, raised, average="macro"))


def test_a_model_that_never_finds_a_rare_label_says_so():
    info = train([[n % 2] for n in range(100)], ["good"] * 94 + ["bad"] * 6, head="linear").info
    shown = dict(facts(info))
    assert shown["Baseline"].startswith("94.0%")
    assert shown["Weakest"] == "bad, with 0.0% of its rows found"
