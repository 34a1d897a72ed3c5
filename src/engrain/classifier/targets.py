"""Answers as arrays of probabilities, and how far some scores are from them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from engrain.classifier.data.examples import Examples
from engrain.classifier.data.records import as_choice
from engrain.classifier.features.fields import loosely
from engrain.classifier.heads import log_probabilities
from engrain.classifier.types import Array, Kind
from engrain.support.columns import as_text
from engrain.support.errors import UserError, suggest

_YES_OR_NO = {
    **dict.fromkeys(["yes", "y", "true", "t"], 1.0),
    **dict.fromkeys(["no", "n", "false", "f"], 0.0),
}


@dataclass(frozen=True)
class Targets:
    """The answers to some questions. A question is one row, or a row for each of its options."""

    kind: Kind
    shares: Array
    """By row and output: the probability that it should get."""
    weights: Array
    """By question."""
    sizes: Array | None = None
    """By question, how many options it has."""
    head_start: Array | None = None
    """Scores that the text has already given, to which a head's are added."""

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def starts(self) -> Array:
        """The first row of each question."""
        return np.arange(len(self)) if self.sizes is None else np.cumsum(self.sizes) - self.sizes

    @cached_property
    def row_weights(self) -> Array:
        return self.by_row(self.weights)[:, np.newaxis]

    def by_row(self, values: Array) -> Array:
        """Repeat a value of each question for each of its rows."""
        return values if self.sizes is None else values.repeat(self.sizes)

    def rows(self, questions: Array) -> Array:
        if self.sizes is None:
            return questions
        sizes = self.sizes[questions]
        shifts: Array = (self.starts[questions] - np.cumsum(sizes) + sizes).repeat(sizes)
        return shifts + np.arange(len(shifts))

    def take(self, questions: Array) -> "Targets":
        rows = self.rows(questions)
        sizes = None if self.sizes is None else self.sizes[questions]
        head_start = None if self.head_start is None else self.head_start[rows]
        return Targets(self.kind, self.shares[rows], self.weights[questions], sizes, head_start)

    def total(self, scores: Array) -> Array:
        return scores if self.head_start is None else scores + self.head_start

    def probabilities(self, scores: Array) -> Array:
        return np.exp(log_probabilities(self.kind, self.total(scores), self.sizes))

    def measure(self, scores: Array) -> tuple[Array, Array]:
        """Each question's weighted cross-entropy, and the gradient of their sum by `scores`."""
        scores = self.total(scores)
        logs = log_probabilities(self.kind, scores, self.sizes)
        losses = -np.einsum("ij,ij->i", self.shares, logs)
        if self.kind == "flags":
            losses -= np.einsum("ij,ij->i", 1 - self.shares, logs - scores)
        elif self.sizes is not None:
            losses = np.add.reduceat(losses, self.starts)
        gradient = np.exp(logs, out=logs)
        gradient -= self.shares
        gradient *= self.row_weights
        return losses * self.weights, gradient

    def __add__(self, other: "Targets") -> "Targets":
        sizes = None if self.sizes is None else np.append(self.sizes, np.asarray(other.sizes))
        shares = np.vstack([self.shares, other.shares])
        return Targets(self.kind, shares, np.append(self.weights, other.weights), sizes)


def count_labels(examples: Examples) -> Counter[str]:
    """How many rows name each label. A soft label names all of its keys."""
    if _are_names(examples):
        spellings = Counter(examples.labels)
    else:
        spellings = Counter(
            as_text(name)
            for label in examples.labels
            for name in (label if isinstance(label, Mapping) else [label])
        )
    counts: Counter[str] = Counter()
    for spelling, count in spellings.items():
        counts[as_text(spelling)] += count
    counts.pop("", None)  # Refused with its row when the labels are encoded.
    return counts


def with_unknown_labels(labels: Sequence[str], examples: Examples) -> list[str]:
    """`labels`, then those of `examples` that are not among them under any spelling."""
    known = set(map(loosely, labels))
    return [*labels, *(name for name in count_labels(examples) if loosely(name) not in known)]


def encode_targets(kind: Kind, labels: Sequence[str], examples: Examples) -> Targets:
    weights = _weights(examples)
    if kind == "options":
        shares, sizes = _option_shares(examples)
        return Targets(kind, shares, weights, sizes)
    places = _Places(labels)
    shares = np.zeros((len(examples), len(labels)), np.float32)
    if kind == "labels" and _are_names(examples):
        with suppress(UserError):  # The loop below finds its row.
            shares[np.arange(len(shares)), list(map(places.__getitem__, examples.labels))] = 1
            return Targets(kind, shares, weights)
    row = 0
    try:
        for row, answer in enumerate(examples.labels):
            if kind == "flags":
                shares[row] = _flag_shares(answer, labels)
            elif type(answer) is str:
                shares[row, places[answer]] = 1
            else:
                shares[row] = _soft_shares(answer, places, len(labels))
    except UserError as problem:
        raise UserError(f"{examples.where(row)}: {problem}") from None
    return Targets(kind, shares, weights)


def _are_names(examples: Examples) -> bool:
    return set(map(type, examples.labels)) == {str}


class _Places(dict[str, int]):
    """Where each name stands, forgiving letter case unless that tells two of them apart."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__({name: place for place, name in enumerate(names)})
        self._names = names

    def __missing__(self, spelling: str) -> int:
        if not (name := as_text(spelling)):
            raise UserError("the label is empty; fill it in or delete the row.")
        alike = [known for known in self._names if known == name] or [
            known for known in self._names if loosely(known) == loosely(name)
        ]
        if not alike:
            raise UserError(f"{name!r} is not a possible answer; {suggest(name, self._names)}")
        return self.setdefault(spelling, self[alike[0]])


def _weights(examples: Examples) -> Array:
    if examples.weights is None:
        return np.ones(len(examples), np.float32)
    weights = np.array([w if isinstance(w, Real) else math.nan for w in examples.weights], float)
    if (bad := ~np.isfinite(weights) | (weights < 0)).any() or not weights.any():
        place = examples.where(int(bad.argmax()))
        raise UserError(f"{place}: a weight should be a number from 0 up, and some above 0.")
    return np.asarray((weights / weights.mean()).astype(np.float32))


def _soft_shares(answer: Any, places: _Places, count: int) -> Array:
    shares = _values(answer, places, count)
    if shares.min() < 0 or not shares.any():
        raise UserError("a label's probabilities should be from 0 up, and some above 0.")
    return np.asarray(shares / shares.sum())


def _values(answer: Any, places: _Places, count: int) -> Array:
    if isinstance(answer, list | tuple):
        raise UserError("a row has one label; for several, give each a yes/no column in --flags.")
    values = np.zeros(count)
    for name, value in answer.items() if isinstance(answer, Mapping) else [(answer, 1)]:
        if not isinstance(value, Real) or not math.isfinite(value):
            raise UserError(f"{name!r} should have a finite number, not {value!r}.")
        values[places[as_text(name)]] = value
    return values


def _flag_shares(answer: Any, flags: Sequence[str]) -> list[float]:
    if isinstance(answer, list | tuple | set):  # The flags that are raised.
        raised = {_Places(flags)[flag] for flag in answer}
        return [float(place in raised) for place in range(len(flags))]
    shares = []
    for flag in flags:
        text = as_text(answer.get(flag) if isinstance(answer, Mapping) else None)
        try:
            share = float(_YES_OR_NO.get(loosely(text), text))
        except ValueError:
            share = math.nan
        if not 0 <= share <= 1:
            raise UserError(f"the flag {flag!r} should be yes, no or a probability, not {text!r}.")
        shares.append(share)
    return shares


def _option_shares(examples: Examples) -> tuple[Array, Array]:
    questions = []
    for row, (choice, answer) in enumerate(zip(examples.inputs, examples.labels, strict=True)):
        try:
            options = list(map(as_text, as_choice(choice).options))
            values = _values(answer, _Places(options), len(options))
            if (
                isinstance(answer, Mapping)
                and len(answer) < len(options)
                and not _sums_to_1(values)
            ):
                raise UserError(f"give a value to each of the options {options}.")
        except UserError as problem:
            raise UserError(f"{examples.where(row)}: {problem}") from None
        questions.append(values)
    sizes = np.array([len(values) for values in questions])
    values = np.concatenate(questions)[:, np.newaxis]
    starts = np.cumsum(sizes) - sizes
    totals = np.add.reduceat(values, starts)
    if values.min() >= 0 and np.allclose(totals, 1, atol=0.05):
        return (values / totals.repeat(sizes, axis=0)).astype(np.float32), sizes
    # Values have any scale. The typical lead of the best over the next becomes odds of 20 to 1.
    leads = [np.diff(np.sort(each)[-2:])[0] for each in questions if len(each) > 1]
    lead = np.median([lead for lead in leads if lead > 0] or [1.0])
    logs = log_probabilities("options", values * (math.log(20) / lead), sizes)
    return np.exp(logs).astype(np.float32), sizes


def _sums_to_1(values: Array) -> bool:
    return bool(values.min() >= 0 and abs(values.sum() - 1) <= 0.05)
