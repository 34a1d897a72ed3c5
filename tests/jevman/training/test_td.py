import numpy as np
import pytest

from engrain.jevman.training.td import TDTrainer

pytestmark = pytest.mark.slow


def test_the_value_network_improves():
    trainer, gains = TDTrainer(seed=0), []
    for _ in range(25):
        gains.append(trainer.improve(1.0))
    assert np.mean(gains[-5:]) > gains[0] + 10_000
