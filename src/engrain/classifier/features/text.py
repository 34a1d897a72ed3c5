"""Scoring free text: a weight for each hashed n-gram, plus a kernel on the sentence vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engrain.classifier.features.encoder import Encoder
from engrain.classifier.features.ngrams import Passage, weigh_ngrams
from engrain.classifier.types import Array


@dataclass(frozen=True)
class Kernel:
    """Radial basis functions around landmarks, each the centre of a cluster of texts."""

    encoder: Encoder
    landmarks: Array
    """Directions, as 8-bit integers."""
    sharpness: float
    weights: Array
    """A row for each landmark and a column for each output, in half precision."""

    def nearness(self, cosines: Array) -> Array:
        """From 0 to 1: how near a vector is to a landmark, given the cosine between them."""
        exponents: Array = (cosines - 1) * self.sharpness
        return np.exp(exponents)

    def scores(self, passages: Sequence[Passage]) -> Array:
        # Unlike a matrix product, `vecdot` starts no threads, which stall on a busy machine.
        vectors = self.encoder.embed([whole_text(passage) for passage in passages])
        near = (self.nearness(np.vecdot(self.directions, vector)) for vector in vectors)
        return np.array([np.vecdot(self._weights_by_output, each) for each in near])

    @cached_property
    def directions(self) -> Array:
        return unit_rows(self.landmarks.astype(np.float32))

    @cached_property
    def _weights_by_output(self) -> Array:
        return np.ascontiguousarray(self.weights.T, np.float32)


@dataclass(frozen=True)
class TextScorer:
    """Gives each output a score, near 1 where the text speaks for it and near -1 where not."""

    idf: Array
    """The inverse document frequency of each bucket of n-grams."""
    weights: Array
    """A row for each bucket and a column for each output, as 8-bit multiples of `step`."""
    step: float
    bias: Array
    kernel: Kernel | None = None

    def scores(self, passages: Sequence[Passage]) -> Array:
        scores = np.empty((len(passages), len(self.bias)), np.float32)
        for row, passage in enumerate(passages):
            buckets, values = weigh_ngrams(passage, self.idf)
            scores[row] = values @ self.weights.take(buckets, axis=0).astype(np.float32)
        scores *= self.step
        scores += self.bias
        if self.kernel:
            scores += self.kernel.scores(passages)
        return scores


def whole_text(passage: Passage) -> str:
    return "\n".join(text for _, text in passage)


def unit_rows(vectors: Array) -> Array:
    lengths: Array = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-12)


def likeness(pairs: Sequence[tuple[str, str]], encoder: Encoder | None) -> Array:
    """For each pair of texts, the cosine of their n-grams, then that of their sentence vectors."""
    cosines = np.zeros((len(pairs), 2), np.float32)
    places: dict[str, int] = {}
    numbered = np.array([[places.setdefault(text, len(places)) for text in p] for p in pairs])
    ngrams = [weigh_ngrams([("", text)]) for text in places]
    vectors = encoder.embed(list(places)) if encoder else np.zeros((len(places), 1))
    for row, (first, second) in enumerate(numbered):
        (buckets, values), (other_buckets, other_values) = ngrams[first], ngrams[second]
        _, here, there = np.intersect1d(buckets, other_buckets, True, return_indices=True)
        cosines[row] = values[here] @ other_values[there], vectors[first] @ vectors[second]
    return cosines
