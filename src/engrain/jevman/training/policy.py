"""The policy network that PPO and DAgger train: an MLP that scores each option on its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engrain import classifier
from engrain.classifier.training.learners.mlp import MLP, Adam
from engrain.jevman.game.jit import Array
from engrain.jevman.training.features import DirectFeaturiser
from engrain.jevman.training.vector_env import offered_in


class PolicyNetwork:
    """It starts out with almost no preference."""

    def __init__(self, featurise: DirectFeaturiser, hidden: Sequence[int], seed: int) -> None:
        self.featurise, random = featurise, np.random.default_rng(seed)
        self.mlp = MLP([len(featurise.model.feature_names), *hidden, 1])
        for weights, _ in self.mlp.layers:
            weights[:] = random.normal(0, (2 / len(weights)) ** 0.5, weights.shape)
        self.mlp.layers[-1][0][:] *= 0.01
        self._adam = Adam(self.mlp.parameters, 0.999, epsilon=1e-7, floor=1e-12, maximise=True)

    def logits(self, features: Array, offered: Array) -> tuple[Array, list[Array]]:
        """[question, place]: each option's score, or minus infinity. Also the MLP's activations."""
        activations = self.mlp.activations(features)
        logits = np.full(offered.shape, -np.inf, np.float32)
        logits[offered] = activations[-1] @ self.mlp.layers[-1][0][:, 0]
        return logits, activations

    def act(self, turns: Any) -> Array:
        """The best option of each `Turn`."""
        best: Array = self.logits(self.featurise(turns), offered_in(turns))[0].argmax(axis=1)
        return best

    def ascend(
        self, activations: list[Array], gradient: Array, offered: Array, rate: float
    ) -> None:
        """Take a step up the mean over the questions, given the gradient by their logits."""
        error = gradient[offered][:, None] / len(gradient)
        self._adam.step(self.mlp.backpropagate(activations, error), rate)

    def as_classifier(self, **info: Any) -> classifier.Classifier:
        """The same player, reading the text."""
        return self.featurise.model.with_layers(self.mlp.layers, **info)


def masked_softmax(logits: Array) -> Array:
    weights = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
    weights *= logits > -np.inf
    probabilities: Array = weights / weights.sum(axis=1, keepdims=True)
    return probabilities
