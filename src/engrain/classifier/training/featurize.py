"""The raw numbers of the training and validation rows, with a text scorer fitted on the way."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from engrain.classifier.data.records import OPTION
from engrain.classifier.features.extractor import Features
from engrain.classifier.features.text import TextScorer
from engrain.classifier.settings import Settings
from engrain.classifier.targets import Targets, encode_targets
from engrain.classifier.training.calibration import calibrate_text
from engrain.classifier.training.dataset import Dataset
from engrain.classifier.training.encoders import svm_candidates
from engrain.classifier.training.learners.svm import SVMSettings, train_svm
from engrain.classifier.training.schema import Schema
from engrain.classifier.training.splits import (
    Splits,
    find_originals,
    simplest_best,
    stratified_folds,
)
from engrain.classifier.types import Array

_STACKING_FOLDS = 4
_NOISY_SHARE = 0.25  # Of the loss of an even guess.


@dataclass(frozen=True)
class FeatureMatrix:
    """What heads are trained and judged on: the training rows, then any validation rows."""

    features: Features
    raw: Array
    """A training row's text scores come from a fit without it, as a new row's will."""
    targets: Targets
    splits: Splits
    option_names: list[str]
    """Among options, the name of each row's."""

    @cached_property
    def held(self) -> Targets:
        return self.targets.take(self.splits.held)

    @cached_property
    def held_rows(self) -> Array:
        return self.targets.rows(self.splits.held)

    @property
    def text_scores(self) -> Array:
        return self.raw[:, -self.targets.shares.shape[1] :].astype(np.float32)


class _TextFit(NamedTuple):
    scorer: TextScorer
    scores: Array
    losses: Array


def featurize(dataset: Dataset, schema: Schema, settings: Settings, stacks: bool) -> FeatureMatrix:
    """`stacks` says that a head will learn from the text scores, so every row needs its own."""
    rng = np.random.default_rng(settings.seed)
    features, targets, validation = schema.features, dataset.targets, dataset.validation
    if validation:
        targets += encode_targets(dataset.answers, validation)
    encodes = not schema.of_options or features.compares_texts
    svms = svm_candidates(schema, settings) if encodes else []
    if (
        schema.of_options
    ):  # An option's vector says nothing of the question, but their likeness does.
        encoder = next((svm.encoder for svm in svms if svm.encoder), None)
        features, svms = replace(features, likeness_encoder=encoder), [SVMSettings()]

    reading = features.read_table(dataset.table)
    originals = find_originals(reading, dataset.targets)
    splits = Splits.choose(dataset.targets.strata, originals, len(validation or ()), rng)
    checks = features.read(validation.inputs) if validation else None
    raw = np.vstack([reading.raw, checks.raw]) if checks else reading.raw
    option_names = dataset.table.texts(OPTION) if schema.of_options else []
    option_names = [*option_names, *chain.from_iterable(checks.options if checks else ())]
    matrix = FeatureMatrix(features, raw, targets, splits, option_names)
    if not schema.texts:
        return matrix

    folds = splits.folds[: splits.trainable]
    if stacks and folds.min() < 0:
        folds = stratified_folds(dataset.targets.strata, _STACKING_FOLDS, rng, originals)
    noisy = _NOISY_SHARE * np.log(max(targets.shares.shape[1], 2))

    def fits(svm: SVMSettings) -> Iterator[_TextFit]:
        """The usual fit, and one for noisy labels if that did poorly."""
        for scorer, scores in train_svm(reading.passages, dataset.targets, folds, svm, rng):
            scores = np.vstack([scores, scorer.scores(checks.passages)]) if checks else scores
            *_, losses = calibrate_text(scores[matrix.held_rows], matrix.held)
            yield _TextFit(scorer, scores, losses)
            if losses.mean() < noisy:
                break

    scorer, scores, _ = simplest_best(chain.from_iterable(map(fits, svms)))
    return replace(matrix, features=replace(features, scorer=scorer), raw=np.hstack([raw, scores]))
