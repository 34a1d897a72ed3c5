import numpy as np
import pytest

from engrain import classifier
from engrain.jevman.players.registry import SHIPPED
from engrain.jevman.training.features import DirectFeaturiser, QuestionSample

pytestmark = pytest.mark.slow


def test_practice_gives_the_features_that_the_text_would():
    model = classifier.Classifier.load(SHIPPED / "text")
    featurise, fresh = DirectFeaturiser(model, QuestionSample(500, 80)), QuestionSample(600, 16)
    sizes = np.array([len(choice.options) for choice in fresh.choices])
    assert np.array_equal(featurise(fresh.turns), model.expand(model.raw(fresh.choices), sizes))
