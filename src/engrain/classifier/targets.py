"""Answers as arrays of probabilities, and how far some scores are from them."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from engrain.classifier.answers import AnswerSpace
from engrain.classifier.data.examples import Examples
from engrain.classifier.types import Array, first_rows
from engrain.support.errors import UserError


@dataclass(frozen=True)
class Targets:
    """The answers to some questions. A question is one row, or a row for each of its options."""

    answers: AnswerSpace
    shares: Array
    """By row and output: the probability that it should get."""
    weights: Array
    """By question."""
    sizes: Array | None = None
    """By question, how many options it has."""
    offset: Array | None = None
    """Scores that the text has already given, to which a head's are added."""

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def starts(self) -> Array:
        """The first row of each question."""
        return np.arange(len(self)) if self.sizes is None else first_rows(self.sizes)

    @cached_property
    def row_weights(self) -> Array:
        return self.by_row(self.weights)[:, np.newaxis]

    @property
    def strata(self) -> Array:
        """Each question's likeliest label, to split by. Options have none in common."""
        return self.shares.argmax(axis=1) if self.answers.is_fixed else np.zeros(len(self), int)

    def by_row(self, values: Array) -> Array:
        """Repeat a value of each question for each of its rows."""
        return values if self.sizes is None else values.repeat(self.sizes)

    def rows(self, questions: Array) -> Array:
        if self.sizes is None:
            return questions
        sizes = self.sizes[questions]
        shifts: Array = (self.starts[questions] - first_rows(sizes)).repeat(sizes)
        return shifts + np.arange(len(shifts))

    def take(self, questions: Array) -> "Targets":
        rows = self.rows(questions)
        sizes = None if self.sizes is None else self.sizes[questions]
        offset = None if self.offset is None else self.offset[rows]
        return Targets(self.answers, self.shares[rows], self.weights[questions], sizes, offset)

    def total(self, scores: Array) -> Array:
        return scores if self.offset is None else scores + self.offset

    def probabilities(self, scores: Array) -> Array:
        return np.exp(self.answers.log_probabilities(self.total(scores), self.sizes))

    def measure(self, scores: Array) -> tuple[Array, Array]:
        """Each question's weighted cross-entropy, and the gradient of their sum by `scores`."""
        scores = self.total(scores)
        logs = self.answers.log_probabilities(scores, self.sizes)
        losses = self.answers.losses(self.shares, scores, logs, self.sizes)
        gradient = np.exp(logs, out=logs)
        gradient -= self.shares
        gradient *= self.row_weights
        return losses * self.weights, gradient

    def __add__(self, other: "Targets") -> "Targets":
        sizes = None if self.sizes is None else np.append(self.sizes, np.asarray(other.sizes))
        shares = np.vstack([self.shares, other.shares])
        return Targets(self.answers, shares, np.append(self.weights, other.weights), sizes)


def encode_targets(answers: AnswerSpace, examples: Examples) -> Targets:
    weights = _weights(examples)
    shares, sizes = answers.encode(examples)
    return Targets(answers, shares, weights, sizes)


def _weights(examples: Examples) -> Array:
    if examples.weights is None:
        return np.ones(len(examples), np.float32)
    weights = np.array([w if isinstance(w, Real) else math.nan for w in examples.weights], float)
    if (bad := ~np.isfinite(weights) | (weights < 0)).any() or not weights.any():
        place = examples.where(int(bad.argmax()))
        raise UserError(f"{place}: a weight should be a number from 0 up, and some above 0.")
    return np.asarray((weights / weights.mean()).astype(np.float32))
