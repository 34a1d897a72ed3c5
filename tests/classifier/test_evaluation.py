import numpy as np
import pytest

from engrain.classifier import Examples, evaluate, train
from engrain.classifier.evaluation.metrics import ClassFigures, Confusion, summarise
from engrain.classifier.targets import Targets
from engrain.support.intervals import wilson_interval


def test_the_figures_of_a_worked_example():
    targets = Targets("labels", np.eye(3)[[0, 0, 0, 1, 2]], np.ones(5))
    sure_of_a, leaning_to_b = [0.95, 0.05, 0], [0.35, 0.65, 0]
    probabilities = np.array([sure_of_a, sure_of_a, leaning_to_b, leaning_to_b, leaning_to_b])
    evaluation = summarise(targets, probabilities, ["a", "b", "c"])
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


def test_wilsons_interval():
    assert wilson_interval(50, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert wilson_interval(10, 10) == pytest.approx((0.7225, 1), abs=1e-4)


def test_a_label_that_the_task_lacks_is_wrong_and_another_letter_case_is_not(capsys):
    classifier = train([[0], [1], [10], [11]], ["low", "low", "high", "high"], head="linear")
    evaluation = evaluate(
        classifier, Examples([[0], [11], [5], [0]], ["LOW", "high", "mid", "low"])
    )
    assert evaluation.accuracy == 0.75
    assert "'mid'" in capsys.readouterr().err
