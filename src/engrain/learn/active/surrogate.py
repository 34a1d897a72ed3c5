"""A quick stand-in for the student, which says what to ask next and when asking stops paying.

It is kernel ridge regression on vectors that are made once, so a round costs one linear solve
where a student would cost a training.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engrain.classifier import Featurizer
from engrain.learn.cases import Probabilities
from engrain.learn.pool import Pool, Row

Array = NDArray[np.floating[Any]]
Places = NDArray[np.intp]

_RIDGE = 0.15
_NGRAM_WEIGHT = 0.4
_MOST_LANDMARKS = 2500
_MOST_COMPARED = 3000
_DOUBTFUL_FOR_EACH_ASKED = 3


class Surrogate:
    """Rows are known by their place in `rows`. A *line* is a row or, if options vary, an option."""

    def __init__(self, pool: Pool, rows: Sequence[Row], featurizer: Featurizer) -> None:
        self._rows = rows
        fields, sentences, ngrams, sizes = featurizer.vectors([pool.input(row) for row in rows])
        self._sizes = np.ones(len(rows), int) if sizes is None else sizes
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._options = pool.fixed.options if pool.fixed else None
        if sizes is not None:  # An option is good or bad only beside the others.
            means = np.add.reduceat(fields, self._starts) / sizes[:, np.newaxis]
            fields = np.hstack([fields, fields - means.repeat(sizes, axis=0)], dtype=np.float32)
        has_meaning = bool(sentences.size or featurizer.structured)
        self._near = np.hstack([fields * 0.7, sentences if has_meaning else ngrams * 0.7])
        self._flat = np.hstack([fields, ngrams * _NGRAM_WEIGHT**0.5])
        self._lengths = np.einsum("ij,ij->i", self._near, self._near)
        self._landmarks = np.empty(0, np.intp)
        self._likeness: Array = np.empty((0, len(self._near)), np.float32)

    def most_varied(self, count: int, among: Places, known: Sequence[int]) -> list[int]:
        """Those that best stand for all of `among`, leaving to the `known` what they stand for."""
        among = among[: max(_MOST_COMPARED, count)]
        lines, compared = self._starts[among], self._starts[among[:_MOST_COMPARED]]
        nearness = self._nearness(lines, compared)
        recent = self._starts[list(known[-_MOST_COMPARED:])]
        covered = self._nearness(recent, compared).max(axis=0, initial=0)
        gains = np.maximum(nearness - covered, 0).sum(axis=1)
        chosen: list[int] = []
        while len(chosen) < min(count, len(among)):
            # A gain can only shrink, so just the leader's needs bringing up to date.
            best = int(gains.argmax())
            gains[best] = np.maximum(nearness[best] - covered, 0).sum()
            if gains[best] >= gains.max():
                chosen.append(int(among[best]))
                covered, gains[best] = np.maximum(covered, nearness[best]), -1
        return chosen

    def most_uncertain(
        self, count: int, among: Places, taught: dict[int, Probabilities]
    ) -> list[int]:
        """Varied rows from among those whose two best options are hardest to tell apart."""
        ordered = np.sort(self.scores(taught)[among], axis=1)
        leads = (ordered[:, -1] - ordered[:, -2]) / np.maximum(ordered[:, -1], 1e-3)
        doubtful = among[np.argsort(leads, kind="stable")[: count * _DOUBTFUL_FOR_EACH_ASKED]]
        return self.most_varied(count, doubtful, list(taught))

    def agreement(
        self, taught: dict[int, Probabilities], judges: dict[int, Probabilities]
    ) -> float:
        """The share of `judges` that it gets right, in which a near miss or hit counts partly.

        That moves far less from round to round than a plain count does.
        """
        scores = self.scores(taught)[list(judges)]
        truths = np.array([np.argmax(self._shares(*judge)) for judge in judges.items()])
        right = scores[np.arange(len(scores)), truths]
        scores[np.arange(len(scores)), truths] = -np.inf
        return float(np.mean(1 + np.tanh((right - scores.max(axis=1)) / 0.2)) / 2)

    def scores(self, taught: dict[int, Probabilities]) -> Array:
        """By row and option, about the probability that the teacher would give."""
        lines = np.concatenate([self._starts[row] + np.arange(self._sizes[row]) for row in taught])
        goals = np.concatenate([self._shares(*each) for each in taught.items()])
        likeness = self._likeness_to(lines[:_MOST_LANDMARKS])
        seen = likeness[:, lines].astype(float)
        system = seen @ seen.T + _RIDGE * seen[:, : len(seen)]
        system.flat[:: len(system) + 1] += 1e-4
        weights = np.linalg.solve(system, seen @ goals.reshape(len(lines), -1))
        scores: Array = (weights.T.astype(np.float32) @ likeness).T
        if self._options:
            return scores
        by_row = np.full((len(self._rows), max(self._sizes.max(), 2)), -np.inf, np.float32)
        by_row[np.arange(by_row.shape[1]) < self._sizes[:, np.newaxis]] = scores[:, 0]
        return by_row

    def _shares(self, row: int, probabilities: Probabilities) -> list[float]:
        return [
            probabilities.get(name, 0.0)
            for name in self._options or self._rows[row].question.options
        ]

    def _likeness_to(self, landmarks: Places) -> Array:
        """The kernel of each landmark with every line. Rounds add landmarks, so most are known."""
        shared = min(len(landmarks), len(self._landmarks))
        if not np.array_equal(landmarks[:shared], self._landmarks[:shared]):
            shared = 0
        if len(new := landmarks[shared:]):
            added = self._nearness(new, slice(None)) + self._flat[new] @ self._flat.T
            self._likeness = np.vstack([self._likeness[:shared], added])
            self._landmarks = landmarks
        return self._likeness[: len(landmarks)]

    def _nearness(self, lines: Places, others: Places | slice) -> Array:
        exponents: Array = 2 * self._near[lines] @ self._near[others].T
        exponents -= self._lengths[lines, np.newaxis]
        exponents -= self._lengths[others]
        return np.exp(exponents, out=exponents)
