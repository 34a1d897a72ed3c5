import pytest

from engrain.classifier import Examples, train
from engrain.classifier.training.calibration import fit_sharpness


@pytest.mark.parametrize("share", [0.8, 0.95])
def test_sharpness_brings_the_confidence_to_the_share_that_is_right(share):
    classifier = train([[0], [1], [2], [10], [11], [12]], list("aaabbb"), head="linear")
    first, second = classifier.scores(classifier.raw([[0]]))[0]
    classifier = classifier.scaled(2 / float(first - second))  # It is now 88% sure.
    examples = Examples([[0]] * 500, [{"a": share, "b": 1 - share}] * 500)
    sharpened = classifier.scaled(fit_sharpness(classifier, examples))
    assert sharpened.predict([0]).confidence == pytest.approx(share, abs=0.01)
