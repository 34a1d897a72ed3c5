"""The learner behind each head. Model selection knows no more of them than is here."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from engrain.classifier.heads import Head
from engrain.classifier.settings import Settings
from engrain.classifier.targets import Targets
from engrain.classifier.training.learners.boosting import train_trees
from engrain.classifier.training.learners.linear import train_linear
from engrain.classifier.training.learners.mlp import train_network, usual_widths
from engrain.classifier.types import Array


class Learner(NamedTuple):
    fit: Callable[[Array, Targets], Iterator[Head]]
    """Inputs and targets in. Out comes the head at each checkpoint, each fitted more closely."""
    patience: int
    """How many checkpoints may fail to improve on held-out rows before it is stopped."""


def make_learner(head: str, settings: Settings, questions: int) -> Learner:
    """Sized for all of the `questions`, so that the folds and the refit share their checkpoints."""
    hidden, seed = settings.hidden or usual_widths(questions), settings.seed
    return {
        "ordinal": Learner(lambda x, y: train_linear(x, y, questions, ordinal=True), 1),
        "linear": Learner(lambda x, y: train_linear(x, y, questions, ordinal=False), 1),
        "network": Learner(
            lambda x, y: train_network(x, y, hidden, np.random.default_rng(seed)), 5
        ),
        "trees": Learner(lambda x, y: train_trees(x, y, np.random.default_rng(seed)), 2),
    }[head]
