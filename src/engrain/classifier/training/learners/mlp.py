"""A multilayer perceptron (MLP) and Adam, and a classifier's network trained with the two."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from engrain.classifier.heads import Layers
from engrain.classifier.targets import Targets
from engrain.classifier.types import Array

CHECKPOINTS = 40

_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.05
_BATCH = 256


class MLP:
    """Layers with a ReLU between them, all zero at first. They are views of `parameters`."""

    def __init__(self, widths: Sequence[int]) -> None:
        size = sum((before + 1) * after for before, after in pairwise(widths))
        self.parameters, self._gradient = np.zeros((2, size), np.float32)
        self.layers = _views(self.parameters, widths)
        self._layer_gradients = _views(self._gradient, widths)

    def activations(self, inputs: Array) -> list[Array]:
        """The forward pass up to the last layer: what goes into each layer."""
        activations = [inputs]
        for weights, bias in self.layers[:-1]:
            hidden = activations[-1] @ weights
            hidden += bias
            activations.append(np.maximum(hidden, 0, out=hidden))
        return activations

    def backpropagate(self, activations: list[Array], error: Array) -> Array:
        """The gradient by `parameters`, given that by the outputs. The next call overwrites it."""
        for depth, (by_weights, by_bias) in reversed(list(enumerate(self._layer_gradients))):
            np.matmul(activations[depth].T, error, out=by_weights)
            error.sum(axis=0, out=by_bias)
            if depth:
                error = error.dot(self.layers[depth][0].T)
                error *= activations[depth] > 0
        gradient: Array = self._gradient
        return gradient


class Adam:
    """Kingma and Ba's optimiser (2015), which changes `parameters` in place.

    `floor` is added to each gradient, or an idle unit's averages would decay into subnormal
    numbers, which are slow.
    """

    def __init__(
        self, parameters: Array, beta2: float, epsilon: float, floor: float, maximise: bool = False
    ) -> None:
        self._parameters, self._sign, self._steps = parameters, 1 if maximise else -1, 0
        self._beta2, self._epsilon, self._floor = beta2, epsilon, floor
        self._mean, self._square = np.zeros((2, len(parameters)), np.float32)

    def step(self, gradient: Array, learning_rate: float) -> None:
        self._steps += 1
        gradient += self._floor
        self._mean += 0.1 * (gradient - self._mean)
        self._square += (1 - self._beta2) * (gradient * gradient - self._square)
        rate = learning_rate * math.sqrt(1 - self._beta2**self._steps) / (1 - 0.9**self._steps)
        self._parameters += self._sign * rate * self._mean / (np.sqrt(self._square) + self._epsilon)


def usual_widths(questions: int) -> tuple[int, ...]:
    return (256, 256) if questions >= 5000 else (128, 128) if questions >= 500 else (64, 64)


def train_network(
    inputs: Array, targets: Targets, hidden: Sequence[int], rng: np.random.Generator
) -> Iterator[Layers]:
    """Train by AdamW, and yield a running average of the weights at each checkpoint.

    That is after every few passes over the rows, or part of a pass if they are many.
    """
    widths = [inputs.shape[1], *hidden, targets.shares.shape[1]]
    network = MLP(widths)
    for weights, _ in network.layers[:-1]:
        weights[:] = rng.normal(0, 1 / math.sqrt(len(weights)), weights.shape)
    adam = Adam(network.parameters, beta2=0.99, epsilon=1e-5, floor=1e-10)
    average = network.parameters.copy()
    batch = min(_BATCH, max(32, len(targets) // 16))
    steps = int(np.clip(3 * len(targets) // batch, 20, 400))
    batches = _batches(len(targets), batch, rng)
    for step in range(1, CHECKPOINTS * steps + 1):
        questions = next(batches)
        gradient = _gradient(network, inputs[targets.rows(questions)], targets.take(questions))
        network.parameters *= 1 - _LEARNING_RATE * _WEIGHT_DECAY
        adam.step(gradient, _LEARNING_RATE)
        if step % 4 == 0:
            average += min(1.0, 32 / step) * (network.parameters - average)
        if step % steps == 0:
            yield Layers(_views(average.copy(), widths))


def _gradient(network: MLP, inputs: Array, targets: Targets) -> Array:
    activations, (weights, bias) = network.activations(inputs), network.layers[-1]
    _, error = targets.measure(activations[-1] @ weights + bias)
    error[np.abs(error) < 1e-12] = 0
    return network.backpropagate(activations, error)


def _views(flat: Array, widths: Sequence[int]) -> list[tuple[Array, Array]]:
    """Each layer's weights and bias, sharing the memory of `flat`."""
    layers, start = [], 0
    for before, after in pairwise(widths):
        layer = flat[start : start + (before + 1) * after].reshape(before + 1, after)
        layers.append((layer[:-1], layer[-1]))
        start += layer.size
    return layers


def _batches(count: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    while True:
        yield from np.array_split(rng.permutation(count), max(1, count // size))
