"""A small network, trained by AdamW. What it offers is a running average of its weights."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from engrain.classifier.heads import Layers
from engrain.classifier.targets import Targets
from engrain.classifier.types import Array

CHECKPOINTS = 40

_RATE = 3e-3
_DECAY = 0.05
_BATCH = 256


def usual_widths(questions: int) -> tuple[int, ...]:
    return (256, 256) if questions >= 5000 else (128, 128) if questions >= 500 else (64, 64)


def train_network(
    inputs: Array, targets: Targets, hidden: Sequence[int], rng: np.random.Generator
) -> Iterator[Layers]:
    """The network after every few passes over the rows, or part of a pass if they are many."""
    widths = [inputs.shape[1], *hidden, targets.shares.shape[1]]
    size = sum((before + 1) * after for before, after in pairwise(widths))
    parameters, gradient, momentum, energy = np.zeros((4, size), np.float32)
    layers, gradients = _views(parameters, widths), _views(gradient, widths)
    for weights, _ in layers[:-1]:
        weights[:] = rng.normal(0, 1 / math.sqrt(len(weights)), weights.shape)
    average = parameters.copy()
    batch = min(_BATCH, max(32, len(targets) // 16))
    steps = int(np.clip(3 * len(targets) // batch, 20, 400))
    batches = _batches(len(targets), batch, rng)
    for step in range(1, CHECKPOINTS * steps + 1):
        questions = next(batches)
        _backpropagate(layers, gradients, inputs[targets.rows(questions)], targets.take(questions))
        gradient += 1e-10  # Idle units would decay into subnormal numbers, which are slow.
        momentum += 0.1 * (gradient - momentum)
        energy += 0.01 * (gradient * gradient - energy)
        rate = _RATE * math.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        parameters *= 1 - _RATE * _DECAY
        parameters -= rate * momentum / (np.sqrt(energy) + 1e-5)
        if step % 4 == 0:
            average += min(1.0, 32 / step) * (parameters - average)
        if step % steps == 0:
            yield Layers(_views(average.copy(), widths))


def _backpropagate(
    layers: list[tuple[Array, Array]],
    gradients: list[tuple[Array, Array]],
    inputs: Array,
    targets: Targets,
) -> None:
    activations = [inputs]
    for weights, bias in layers[:-1]:
        activations.append(np.maximum(activations[-1] @ weights + bias, 0))
    _, error = targets.measure(activations[-1] @ layers[-1][0] + layers[-1][1])
    error[np.abs(error) < 1e-12] = 0
    for depth in reversed(range(len(layers))):
        np.matmul(activations[depth].T, error, out=gradients[depth][0])
        error.sum(axis=0, out=gradients[depth][1])
        if depth:
            error = (error @ layers[depth][0].T) * (activations[depth] > 0)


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
