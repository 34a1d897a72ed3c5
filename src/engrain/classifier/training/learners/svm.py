"""Fitting the text scorer: a support vector machine for each output, all solved together.

Its kernel is the n-grams' cosine plus a radial basis function of the sentence vectors. The first
is linear and the second is taken through landmarks (the Nyström method), so the model keeps no
training text, and time and memory grow linearly with the rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from engrain.classifier.features.encoder import Encoder
from engrain.classifier.features.ngrams import BUCKETS, Passage, fit_idf, weigh_ngrams
from engrain.classifier.features.text import Kernel, TextScorer, unit_rows, whole_text
from engrain.classifier.targets import Targets
from engrain.classifier.types import Array
from engrain.support.output.progress import progress

_BLOCK = 256
_BAND = 512
_PASSES = 8
_LANDMARKS = 4096
_LANDMARK_CELLS = 300_000_000
_SHARPNESS = 2.0


@dataclass(frozen=True)
class SVMSettings:
    encoder: Encoder | None = None
    ngram_weight: float = 1.0
    """How much the n-grams count, where the sentence vector counts 1."""
    ridge: float = 0.4
    leak: float = 0.01
    """What a score beyond its margin costs, against one short of it. Ridge regression has 1."""


@dataclass(frozen=True)
class _Block:
    """Rows whose dense features are multiplied together, as a row at a time would be slow."""

    rows: Array
    dense: Array
    kernel: Array
    """The products of `dense` among these rows."""
    ngrams: list[tuple[Array, Array]]
    """Each row's buckets and their values."""
    own: Array
    """Each row's product with itself, over both kinds of features."""


@dataclass
class _Weights:
    bias: Array
    dense: Array
    ngrams: Array

    def scores(self, block: _Block, chosen: Array) -> Array:
        scores: Array = self.bias + block.dense[chosen] @ self.dense
        for row, (buckets, values) in enumerate(compress(block.ngrams, chosen)):
            scores[row] += values.dot(self.ngrams.take(buckets, axis=0))
        return scores


def train_svm(
    passages: Sequence[Passage],
    targets: Targets,
    folds: Array,
    settings: SVMSettings,
    rng: np.random.Generator,
) -> Iterator[tuple[TextScorer, Array]]:
    """A scorer fitted on all rows, and each row's scores from a fit without its fold.

    Asked again, it gives one that trusts single rows less, for labels that are noisy.
    """
    idf = fit_idf(passages).astype(np.float16)
    kernel, whitening, dense = _embed(passages, settings.encoder, rng)
    blocks = _blocks(passages, idf, settings, dense, rng)
    goals, folds = 2 * targets.shares - 1, targets.by_row(folds)
    for trust in (1, 1 / 8):
        weights = trust * targets.by_row(targets.weights)
        unseen = np.zeros_like(goals)
        with progress("Weighing words", (folds.max() + 2) * _PASSES, "pass") as advance:
            for fold in range(folds.max() + 1):
                partial = _solve(blocks, goals, weights * (folds != fold), settings, rng, advance)
                for block in blocks:
                    held = folds[block.rows] == fold
                    unseen[block.rows[held]] = partial.scores(block, held)
            fitted = _solve(blocks, goals, weights, settings, rng, advance)
        if kernel:
            # Finer bits would cost space and add nothing.
            rounded = np.rint(whitening.T @ fitted.dense * 512) / 512
            kernel = replace(kernel, weights=rounded.astype(np.float16))
        steps, step = _quantised(fitted.ngrams * settings.ngram_weight**0.5)
        yield TextScorer(idf, steps, step, fitted.bias, kernel), unseen


def _solve(
    blocks: list[_Block],
    goals: Array,
    row_weights: Array,
    settings: SVMSettings,
    rng: np.random.Generator,
    advance: Callable[[int], object],
) -> _Weights:
    """Dual coordinate descent, a row at a time, averaged over the later passes."""
    outputs = goals.shape[1]
    shapes = (blocks[0].dense.shape[1], outputs), (BUCKETS, outputs)
    bias = row_weights @ goals / np.maximum(row_weights.sum(), 1e-9)
    now, mean = (_Weights(bias, *(np.zeros(s, np.float32) for s in shapes)) for _ in range(2))
    duals = np.zeros_like(goals)
    for done in range(_PASSES):
        for place in rng.permutation(len(blocks)):
            _sweep(blocks[place], now, duals, goals, row_weights, settings, rng)
        if done >= _PASSES // 2:
            mean.dense += now.dense / (_PASSES - _PASSES // 2)
            mean.ngrams += now.ngrams / (_PASSES - _PASSES // 2)
        advance(1)
    return mean


def _sweep(
    block: _Block,
    weights: _Weights,
    all_duals: Array,
    all_goals: Array,
    row_weights: Array,
    settings: SVMSettings,
    rng: np.random.Generator,
) -> None:
    """Make the best change to each row's duals in turn, and to the `weights` that follow them."""
    duals, goals, counts = all_duals[block.rows], all_goals[block.rows], row_weights[block.rows]
    # Overshooting a sure label costs little. A soft label is aimed at from both sides.
    ridge = settings.ridge / np.maximum(counts[:, np.newaxis], 1e-9)
    rising = 1 / (block.own + np.where(goals < -0.8, ridge / settings.leak, ridge))
    falling = 1 / (block.own + np.where(goals > 0.8, ridge / settings.leak, ridge))
    # Each row's error without its own part, before the n-grams and this sweep are counted.
    errors = goals - weights.bias - block.dense @ weights.dense + block.own * duals
    change = np.zeros_like(duals)
    for row in rng.permutation(np.flatnonzero(counts)).tolist():
        buckets, values = block.ngrams[row]
        used = weights.ngrams.take(buckets, axis=0)
        error = errors[row] - values.dot(used) - block.kernel[row].dot(change)
        change[row] = error * np.where(error > 0, rising[row], falling[row]) - duals[row]
        used += values[:, np.newaxis].dot(change[row : row + 1])
        weights.ngrams[buckets] = used
    all_duals[block.rows] += change
    weights.dense += block.dense.T @ change


def _blocks(
    passages: Sequence[Passage],
    idf: Array,
    settings: SVMSettings,
    dense: Callable[[Array], Array],
    rng: np.random.Generator,
) -> list[_Block]:
    blocks = []
    with progress("Reading texts", len(passages), "text") as advance:
        for rows in np.array_split(rng.permutation(len(passages)), len(passages) // _BLOCK + 1):
            weighed = (weigh_ngrams(passages[row], idf) for row in rows)
            ngrams = [(b.astype(np.uint16), v * settings.ngram_weight**0.5) for b, v in weighed]
            features = dense(rows)
            kernel = features @ features.T
            own = kernel.diagonal() + np.array([v @ v for _, v in ngrams], np.float32)
            blocks.append(_Block(rows, features, kernel, ngrams, own[:, np.newaxis]))
            advance(len(rows))
    return blocks


def _embed(
    passages: Sequence[Passage], encoder: Encoder | None, rng: np.random.Generator
) -> tuple[Kernel | None, Array, Callable[[Array], Array]]:
    """The kernel, what makes nearness to its landmarks into features, and those of any rows."""
    if encoder is None:
        return None, np.empty(0), lambda rows: np.empty((len(rows), 0), np.float32)
    vectors = encoder.embed([whole_text(passage) for passage in passages])
    count = min(_LANDMARKS, _LANDMARK_CELLS // len(vectors))
    centres = _cluster_centres(vectors, count, rng)
    landmarks = np.rint(centres * (31 / np.abs(centres).max(axis=1, keepdims=True))).astype(np.int8)
    kernel = Kernel(encoder, np.unique(landmarks, axis=0), _SHARPNESS, np.empty(0))
    among = kernel.nearness(kernel.directions @ kernel.directions.T)
    among.flat[:: len(among) + 1] += 2e-3  # Landmarks that nearly coincide must not break this.
    whitening = _invert_lower(np.linalg.cholesky(among))

    def features(rows: Array) -> Array:
        nearness = kernel.nearness(vectors[rows] @ kernel.directions.T)
        # The matrix is triangular, so taking it in bands spares nearly half of the work.
        ends = range(_BAND, len(whitening) + _BAND, _BAND)
        return np.hstack([nearness[:, :e] @ whitening[e - _BAND : e, :e].T for e in ends])

    return kernel, whitening, features


def _invert_lower(lower: Array) -> Array:
    """The inverse of a lower triangular matrix by halves, with a sixth of `inv`'s work."""
    if (half := len(lower) // 2) < 64:
        return np.tril(np.linalg.inv(lower))
    inverse = np.zeros_like(lower)
    top = inverse[:half, :half] = _invert_lower(lower[:half, :half])
    bottom = inverse[half:, half:] = _invert_lower(lower[half:, half:])
    inverse[half:, :half] = -bottom @ (lower[half:, :half] @ top)
    return inverse


def _cluster_centres(vectors: Array, count: int, rng: np.random.Generator) -> Array:
    """Spherical k-means, in which no centre is left as the vector of a single text."""
    sample = np.unique(vectors[rng.permutation(len(vectors))[: 5 * count]], axis=0)
    centres = sample[rng.permutation(len(sample))[:count]]
    for _ in range(3):
        nearest = np.concatenate([(part @ centres.T).argmax(axis=1) for part in _parts(sample)])
        sums = centres * 1e-3
        np.add.at(sums, nearest, sample)
        centres = unit_rows(sums)
    alone = np.flatnonzero(np.bincount(nearest, minlength=len(centres)) < 2)
    neighbours = min(3, len(sample))
    for part in _parts(alone):
        closest = np.argpartition(centres[part] @ sample.T, -neighbours)[:, -neighbours:]
        # Unequal parts keep two texts that are each other's neighbours from sharing one centre.
        centres[part] = sample[closest].sum(axis=1) + centres[part]
    return centres


def _parts(rows: Array) -> list[Array]:
    return np.array_split(rows, len(rows) // 1024 + 1)


def _quantised(weights: Array) -> tuple[Array, float]:
    """8-bit multiples of one step. Most round to 0, which makes the stored model small."""
    used = weights[weights.any(axis=1)]
    if not used.size:
        return weights.astype(np.int8), 1.0
    step = max(float(np.abs(used).max()) / 127, 0.7 * float(used.std()))
    return np.rint(weights / step).astype(np.int8), step
