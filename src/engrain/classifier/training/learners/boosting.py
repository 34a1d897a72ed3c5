"""Gradient-boosted trees in which a leaf scores every output.

One tree a round, whatever the number of labels, keeps a prediction to a few array operations.
They descend the same loss as the other heads, so options, flags and soft labels need no more.
"""

from collections.abc import Iterator

import numpy as np

from engrain.classifier.heads import Trees
from engrain.classifier.targets import Targets
from engrain.classifier.types import Array

CHECKPOINTS = (5, 10, 20, 30, 45, 60, 80, 100, 130, 160, 200, 250, 300)

_RATE = 0.15
_RIDGE = 1.0
_QUESTIONS_A_TREE = 50_000
_OUTPUTS_A_SPLIT = 8  # More are projected at random onto this many to choose a split by.


class _Cuts:
    """Every threshold of every input in one row, each input's in rising order."""

    def __init__(self, inputs: Array, most: int, rng: np.random.Generator) -> None:
        sample = inputs[rng.permutation(len(inputs))[:50_000]]
        by_input = [_thresholds(column, most) for column in sample.T]
        counts = np.array([len(thresholds) for thresholds in by_input])
        self.thresholds = np.concatenate(by_input)
        self.features = np.arange(len(counts)).repeat(counts)
        self.starts = np.cumsum(counts) - counts
        self.ends = np.cumsum(counts).repeat(counts)
        self.passed = np.empty(inputs.shape, np.uint8)
        """For each row and input, how many of the input's thresholds it is above."""
        for feature, thresholds in enumerate(by_input):
            self.passed[:, feature] = thresholds.searchsorted(inputs[:, feature])


def train_trees(inputs: Array, targets: Targets, rng: np.random.Generator) -> Iterator[Trees]:
    """The ensemble at each of `CHECKPOINTS` trees."""
    outputs = targets.shares.shape[1]
    depth = 6 if len(targets) >= 1500 else 4
    cuts = _Cuts(inputs, 255 if outputs <= 3 else 63, rng)
    scores = np.zeros_like(targets.shares)
    zero = np.zeros(outputs, np.float32)
    # Two labels mirror each other: one tells where to split, and both move at each step.
    is_two_way = outputs == 2 and targets.answers.is_exclusive
    rate = _RATE / 2 if is_two_way else _RATE
    grown: list[Trees] = []
    for count in range(1, CHECKPOINTS[-1] + 1):
        size = min(_QUESTIONS_A_TREE, int(0.7 * len(targets)) + 1)
        questions = np.sort(rng.choice(len(targets), size, replace=False))
        rows, sample = targets.rows(questions), targets.take(questions)
        probabilities = sample.probabilities(scores[rows])
        gradients = (sample.shares - probabilities) * sample.row_weights  # Negated.
        hessians = probabilities * (1 - probabilities) * sample.row_weights
        splitting = gradients[:, :1] if is_two_way else gradients
        features, thresholds, reached = _grow(cuts, rows, splitting, hessians, depth, rng)
        gradient, hessian = (_sums(reached, each.T, 2**depth).T for each in (gradients, hessians))
        steps = (gradient / (hessian + _RIDGE)).clip(-4, 4)
        leaves = (rate * steps).astype(np.float32, order="C")
        grown.append(Trees(features[None], thresholds[None], leaves[None], zero))
        scores += grown[-1].scores(inputs)
        if count in CHECKPOINTS:
            parts = zip(*((t.features, t.thresholds, t.leaves) for t in grown), strict=True)
            features, thresholds, leaves = map(np.concatenate, parts)
            yield Trees(features, thresholds, leaves, zero)


def _grow(
    cuts: _Cuts,
    rows: Array,
    gradients: Array,
    hessians: Array,
    depth: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """A tree's inputs and thresholds by node, and the leaf that each of `rows` reaches."""
    features = np.zeros(2**depth - 1, np.int32)
    thresholds = np.full(2**depth - 1, np.inf, np.float32)
    nodes = np.zeros(len(rows), np.intp)
    if not (width := len(cuts.thresholds)):
        return features, thresholds, nodes
    if gradients.shape[1] > _OUTPUTS_A_SPLIT:
        gradients = gradients @ rng.standard_normal(
            (gradients.shape[1], _OUTPUTS_A_SPLIT), np.float32
        )
    sums = np.vstack([gradients.T, hessians.mean(axis=1)], dtype=float)
    # Each row is entered at the highest threshold it passes. Zeros of one-hot inputs cost nothing.
    passed = cuts.passed[rows]
    entries = np.flatnonzero(passed.ravel() > 0)
    entry_rows, entry_features = np.divmod(entries, passed.shape[1])
    highest = cuts.starts[entry_features] + passed.ravel()[entries] - 1
    entry_sums = sums.take(entry_rows, axis=1)
    for level in range(depth):
        bins = highest + (nodes * width)[entry_rows]
        histogram = _sums(bins, entry_sums, width << level).reshape(-1, 1 << level, width)
        totals = _sums(nodes, sums, 1 << level)
        best, gains = _best_cuts(histogram, totals, cuts.ends)
        span = slice(2**level - 1, 2 ** (level + 1) - 1)
        features[span] = chosen = cuts.features[best]
        thresholds[span] = np.where(gains > 0, cuts.thresholds[best], np.inf)
        needed = np.where(gains > 0, best - cuts.starts[chosen], 255)
        nodes = 2 * nodes + (passed[np.arange(len(rows)), chosen[nodes]] > needed[nodes])
    return features, thresholds, nodes


def _sums(bins: Array, values: Array, count: int) -> Array:
    """For each row of `values`, its sum in each of `count` bins."""
    return np.array([np.bincount(bins, each, count) for each in values])


def _best_cuts(histogram: Array, totals: Array, ends: Array) -> tuple[Array, Array]:
    """For each node, its best cut and the gain. The last of the sums is the curvature."""
    before = np.zeros((*histogram.shape[:2], histogram.shape[2] + 1))
    np.cumsum(histogram, axis=2, dtype=float, out=before[:, :, 1:])
    above = (before.take(ends, axis=2) - before[:, :, :-1]).astype(np.float32)
    below = totals[:, :, np.newaxis].astype(np.float32) - above

    def score(sums: Array) -> Array:
        return np.asarray(np.einsum("o...,o...->...", sums[:-1], sums[:-1]) / (sums[-1] + _RIDGE))

    gains = score(above) + score(below)
    best = gains.argmax(axis=1)
    return best, gains[np.arange(len(best)), best] - score(totals) * 1.0001 - 1e-6


def _thresholds(column: Array, most: int) -> Array:
    """Midpoints between neighbouring values, spaced evenly through the rows if there are many."""
    values, counts = np.unique(column, return_counts=True)
    below = np.arange(len(values) - 1)
    if len(below) > most:
        quantiles = np.arange(1, most + 1) * len(column) / (most + 1)
        below = np.unique(np.cumsum(counts).searchsorted(quantiles).clip(max=len(values) - 2))
    return np.asarray(values[below] / 2 + values[below + 1] / 2)
