"""Logistic regression, along a path from a strong penalty on the weights to a weak one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engrain.classifier.heads import Layers
from engrain.classifier.targets import Targets
from engrain.classifier.training.learners.optimize import lbfgs
from engrain.classifier.types import Array

_WIDEST_WHITENED = 2000


def train_linear(
    inputs: Array, targets: Targets, questions: int, ordinal: bool
) -> Iterator[Layers]:
    """The model at each penalty that is worth trying, each found starting from the one before.

    If `ordinal`, an input's weight rises evenly from level to level (the adjacent-category model),
    so that all levels share one weight for it.
    """
    # With a column for each row, sums over a row's few outputs run along memory.
    columns = np.ones((inputs.shape[1] + 1, len(inputs)), np.float32)
    columns[:-1] = inputs.T
    targets = replace(targets, shares=np.asfortranarray(targets.shares))
    weights = np.zeros((targets.shares.shape[1], len(columns)))
    # With many rows for each weight, it hardly matters which penalty is taken.
    has_many_rows = questions > max(2000, 100 * inputs.shape[1])
    for penalty in [0.1] if has_many_rows else [100, 10, 1, 0.1, 0.01]:
        weights = _minimise(columns, targets, penalty, weights, ordinal)
        single = weights.astype(np.float32)
        yield Layers([(single[:, :-1].T.copy(), single[:, -1].copy())])


def _minimise(
    columns: Array, targets: Targets, penalty: float, start: Array, ordinal: bool
) -> Array:
    ridge = np.append(np.full(len(columns) - 1, penalty), 0.01) / len(targets)
    whitening = _whitening(columns, ridge) if len(columns) <= _WIDEST_WHITENED else None

    allowed = _rising_evenly if ordinal else np.asarray

    def weights_at(point: Array) -> Array:
        moved: Array = point if whitening is None else point @ whitening
        return start + allowed(moved)

    def measure(point: Array) -> tuple[float, Array]:
        weights = weights_at(point)
        losses, by_score = targets.measure((weights.astype(np.float32) @ columns).T)
        loss = losses.mean(dtype=float) + (ridge * weights**2).sum() / 2
        gradient = allowed((columns @ by_score).T / len(targets) + ridge * weights)
        return loss, gradient if whitening is None else gradient @ whitening.T

    return weights_at(lbfgs(measure, np.zeros_like(start), tolerance=1e-5))


def _rising_evenly(weights: Array) -> Array:
    """The nearest weights that are proportional to the level. The last column, the bias, is free."""
    levels = np.linspace(-1, 1, len(weights))
    slopes = levels @ weights[:, :-1] / (levels @ levels)
    return np.column_stack([np.outer(levels, slopes), weights[:, -1]])


def _whitening(columns: Array, ridge: Array) -> Array:
    """A change of variables that takes out the correlations among the inputs.

    L-BFGS then needs tens of steps rather than hundreds.
    """
    sample = columns[:, :: columns.shape[1] // 20_000 + 1].astype(float).clip(-30, 30)
    curvature = 0.1 * sample @ sample.T / sample.shape[1] + np.diag(ridge + 1e-5)
    return np.linalg.inv(np.linalg.cholesky(curvature))
