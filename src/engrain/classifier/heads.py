"""Heads turn inputs into scores: a linear model, an MLP or boosted trees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engrain.classifier.types import Array

HEADS = {
    "ordinal": "ordinal logistic regression",
    "linear": "logistic regression",
    "network": "a small neural network",
    "trees": "boosted trees",
    "kernel": "the text's scores, calibrated",
}

_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Layers:
    """Weights and biases with a ReLU between layers. One layer is a linear model."""

    layers: list[tuple[Array, Array]]

    def scores(self, inputs: Array) -> Array:
        for depth, (weights, bias) in enumerate(self.layers):
            if depth:
                np.maximum(inputs, 0, out=inputs)
            inputs = inputs.dot(weights)
            inputs += bias
        return inputs

    def scaled(self, scale: float, shift: Array) -> "Layers":
        weights, bias = self.layers[-1]
        last = weights * scale, (bias * scale + shift).astype(bias.dtype)
        return Layers([*self.layers[:-1], last])


@dataclass(frozen=True)
class Trees:
    """Full binary trees of one depth, all walked at once. Node `n` has children 2n+1 and 2n+2."""

    features: Array
    """A row for each tree and a column for each inner node."""
    thresholds: Array
    """An input above its node's threshold goes to the second child."""
    leaves: Array
    """By tree, leaf and output."""
    bias: Array

    def scores(self, inputs: Array) -> Array:
        trees, _, outputs = self.leaves.shape
        values, ones = self.leaves.reshape(-1, outputs), self._ones
        if len(inputs) == 1:
            return np.asarray(
                (ones.dot(values.take(self.reached(inputs), axis=0)) + self.bias)[np.newaxis]
            )
        scores = np.empty((len(inputs), outputs), np.float32)
        rows_at_once = _CELLS_AT_ONCE // (trees * outputs) + 1
        for start in range(0, len(inputs), rows_at_once):
            rows = slice(start, start + rows_at_once)
            scores[rows] = ones @ values.take(self.reached(inputs[rows]), axis=0) + self.bias
        return scores

    def reached(self, inputs: Array) -> Array:
        """The leaf of each tree that each row reaches, numbered through all the trees."""
        offsets = np.arange(0, inputs.size, inputs.shape[1])[:, None] if len(inputs) > 1 else None
        flat = inputs.ravel()
        nodes = self._roots
        for features, thresholds in self._levels:
            places = features[nodes] if offsets is None else features[nodes] + offsets
            nodes = nodes + nodes + (flat[places] > thresholds[nodes])
        return nodes

    def scaled(self, scale: float, shift: Array) -> "Trees":
        bias = (self.bias * scale + shift).astype(np.float32)
        return Trees(self.features, self.thresholds, self.leaves * scale, bias)

    @cached_property
    def _levels(self) -> list[tuple[Array, Array]]:
        """Each level's nodes in one row, so that node `n` has children 2n and 2n+1 in the next."""
        depth = self.leaves.shape[1].bit_length() - 1
        spans = [slice(2**level - 1, 2 ** (level + 1) - 1) for level in range(depth)]
        features = self.features.astype(np.intp)
        return [(features[:, span].ravel(), self.thresholds[:, span].ravel()) for span in spans]

    @cached_property
    def _roots(self) -> Array:
        return np.arange(len(self.leaves))

    @cached_property
    def _ones(self) -> Array:
        return np.ones(len(self.leaves), np.float32)


Head = Layers | Trees


def raise_to_threshold(scores: Array, out_of_scope: int, threshold: float) -> Array:
    """Lift the out-of-scope label's score, so that it wins unless another clears the threshold.

    Acting on scores keeps the answer the likeliest label, with a probability that is calibrated.
    """
    lifted = scores.copy()
    lifted[:, out_of_scope] = np.maximum(scores[:, out_of_scope], scores.mean(axis=1) + threshold)
    return lifted


def damped(scores: Array, damping: float) -> Array:
    """Shrink the scores of rows with a long lead, without changing their order.

    A text far inside a label's margin is still mislabelled now and then, which no one temperature
    can say without making every close call look closer.
    """
    if not damping:
        return scores
    lead = scores.max(axis=1, keepdims=True) - scores.sum(axis=1, keepdims=True) / scores.shape[1]
    return np.asarray(scores / (1 + damping * lead))
