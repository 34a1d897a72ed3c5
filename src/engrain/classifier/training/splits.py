"""Which questions are held out to choose and calibrate on, and how models are compared on them."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Protocol, Self, TypeVar

import numpy as np

from engrain.classifier.features.extractor import Reading
from engrain.classifier.targets import Targets
from engrain.classifier.types import Array

NEVER_HELD = -1

_FOLDS = 5
_CROSS_VALIDATE_BELOW = 2000  # A fifth of fewer rows would be too few to choose by.
_MOST_HELD = 10_000
_MOST_COPIES = 5  # Of the median input. More are no accident of how the file was put together.
_NEGLIGIBLE_LOSS = 0.001


class _Scored(Protocol):
    @property
    def losses(self) -> Array: ...


_ScoredT = TypeVar("_ScoredT", bound=_Scored)


@dataclass(frozen=True)
class Splits:
    folds: Array
    """For each question, the fold that holds it out. Those of a validation file come last."""
    trainable: int
    """How many of the questions, from the first, the final model may learn from."""
    method: str

    @classmethod
    def choose(
        cls, strata: Array, originals: Array, validation_rows: int, rng: np.random.Generator
    ) -> Self:
        count = len(strata)
        if validation_rows:
            folds = np.repeat([NEVER_HELD, 0], [count, validation_rows])
            return cls(folds, count, "validation file")
        if count < _CROSS_VALIDATE_BELOW:
            return cls(stratified_folds(strata, _FOLDS, rng, originals), count, "cross-validation")
        folds = stratified_folds(strata, max(_FOLDS, count // _MOST_HELD), rng, originals)
        return cls(np.where(folds == 0, 0, NEVER_HELD), count, "split off")

    @property
    def pairs(self) -> list[tuple[Array, Array]]:
        """For each fold, the questions to fit on and those to judge on."""
        held = [self.folds == fold for fold in range(self.folds.max() + 1)]
        return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in held]

    @property
    def held(self) -> Array:
        return np.concatenate([held for _, held in self.pairs])

    @property
    def needs_refit(self) -> bool:
        """Whether enough rows were kept from the first fit to make a second worth its time."""
        return bool(np.mean(self.folds[: self.trainable] != NEVER_HELD) > 0.051)


def stratified_folds(
    strata: Array, count: int, rng: np.random.Generator, originals: Array
) -> Array:
    """Deal the questions at random into `count` folds, so that each gets its share of every stratum.

    A copy goes where its original does.
    """
    order = rng.permutation(np.flatnonzero(originals == np.arange(len(strata))))
    order = order[np.argsort(strata[order], kind="stable")]
    folds = np.empty(len(strata), int)
    folds[order] = np.arange(len(order)) % count
    return np.asarray(folds[originals])


def simplest_best(candidates: Iterable[_ScoredT]) -> _ScoredT:
    """The first, unless a later one's losses are lower by more than their paired standard error."""

    def better(best: _ScoredT, later: _ScoredT) -> _ScoredT:
        gains = best.losses - later.losses
        return later if gains.mean() > gains.std() / len(gains) ** 0.5 + _NEGLIGIBLE_LOSS else best

    return reduce(better, candidates)


def find_originals(reading: Reading, targets: Targets) -> Array:
    """For each question, the first with the same input, or itself if it is to be dealt alone.

    A copy among the rows that are fitted gives away a held-out row's answer. But where inputs
    recur by nature, later rows will repeat them too, and to hold all of one out would mislead.
    """
    keys: Iterable[Hashable] = map(bytes, np.ascontiguousarray(reading.raw))
    if reading.passages:
        keys = zip(keys, map(tuple, reading.passages), strict=True)
    hashes = np.fromiter(map(hash, keys), np.int64)
    _, firsts, inputs, copies = np.unique(
        np.add.reduceat(hashes, targets.starts),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    alone = np.arange(len(targets))
    if len(firsts) == len(targets) or np.median(copies) > _MOST_COPIES:
        return alone
    if not reading.passages and _fill_their_grid(reading.raw[targets.starts[firsts]]):
        return alone
    strata = targets.strata
    is_common = copies > np.minimum(np.bincount(strata)[strata[firsts]] / 3, len(targets) / 10)
    return np.where(is_common[inputs], alone, firsts[inputs])


def _fill_their_grid(distinct: Array) -> bool:
    """Whether the rows are at least half of all that their columns' values could make."""
    return math.prod(len(np.unique(column)) for column in distinct.T) <= 2 * len(distinct)
