"""The raw numbers of the training and validation rows, with a text scorer fitted on the way."""

from dataclasses import dataclass, replace

import numpy as np

from engrain.classifier.data.examples import Examples
from engrain.classifier.data.records import OPTION
from engrain.classifier.features.extractor import Features, note_gaps
from engrain.classifier.features.text import TextScorer
from engrain.classifier.settings import Settings
from engrain.classifier.targets import Targets, encode_targets
from engrain.classifier.training.calibration import calibrate_text, clearly_lower
from engrain.classifier.training.dataset import Problem
from engrain.classifier.training.encoders import Recipe, choose_recipes
from engrain.classifier.training.learners.svm import fit_text
from engrain.classifier.training.schema import Layout
from engrain.classifier.training.splits import Splits, deal, find_originals
from engrain.classifier.types import Array

_STACKING_FOLDS = 4
_NOISY_SHARE = 0.25  # Of the loss of an even guess.


@dataclass(frozen=True)
class Material:
    """What heads are trained and judged on: the training rows, then any validation rows."""

    features: Features
    raw: Array
    """A training row's text scores come from a fit without it, as a new row's will."""
    targets: Targets
    splits: Splits
    option_names: list[str]
    """Among options, the name of each row's."""


def read_material(
    problem: Problem, layout: Layout, settings: Settings, validation: Examples | None, stacks: bool
) -> Material:
    """`stacks` says that a head will learn from the text scores, so every row needs its own."""
    rng = np.random.default_rng(settings.seed)
    targets = problem.targets
    if validation:
        targets += encode_targets(problem.kind, problem.labels, validation)

    of_options = problem.kind == "options"
    features = Features(list(layout.kinds), layout.fields, of_options, list(layout.texts))
    if of_options:  # An option's own vector says nothing of the question, but their likeness does.
        recipes = choose_recipes(layout, settings) if features.compares_texts else []
        encoder = next((recipe.encoder for recipe in recipes if recipe.encoder), None)
        features, recipes = replace(features, likeness_encoder=encoder), [Recipe()]
    else:
        recipes = choose_recipes(layout, settings)
    reading = features.read_table(problem.table)
    originals = find_originals(reading, problem.targets)
    splits = Splits.choose(problem.targets, originals, len(validation or ()), rng)
    if not of_options:
        note_gaps(problem.table, features, reading.raw, layout.kinds, "unknown")
    checks = features.read(validation.inputs) if validation else None
    raw = np.vstack([reading.raw, checks.raw]) if checks else reading.raw
    option_names = problem.table.texts(OPTION) if of_options else []
    option_names += [name for each in (checks and checks.options) or () for name in each]
    if not layout.texts:
        return Material(features, raw, targets, splits, option_names)

    folds = splits.folds[: splits.trainable]
    if stacks and folds.min() < 0:
        folds = deal(problem.targets, originals, _STACKING_FOLDS, rng)
    held, held_rows = targets.take(splits.held), targets.rows(splits.held)
    noisy = _NOISY_SHARE * np.log(max(targets.shares.shape[1], 2))
    best: tuple[TextScorer, Array, Array] | None = None
    for recipe in recipes:
        for scorer, scores in fit_text(reading.passages, problem.targets, folds, recipe, rng):
            scores = np.vstack([scores, scorer.scores(checks.passages)]) if checks else scores
            calibration = calibrate_text(scores[held_rows], held)
            losses, _ = held.measure(calibration(scores[held_rows]))
            if best is None or clearly_lower(losses, best[2]):
                best = scorer, scores, losses
            if losses.mean() < noisy:
                break
    assert best is not None
    features = replace(features, scorer=best[0])
    return Material(features, np.hstack([raw, best[1]]), targets, splits, option_names)
