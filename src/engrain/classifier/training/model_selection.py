"""Model selection: list the heads that suit the data, score each on held-out rows, refit one."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engrain.classifier.evaluation.metrics import Evaluation, compute_metrics
from engrain.classifier.features.preprocess import Preprocessor
from engrain.classifier.heads import Head, Layers
from engrain.classifier.settings import Settings
from engrain.classifier.targets import Targets
from engrain.classifier.training.calibration import (
    Calibration,
    calibrate_confidence,
    calibrate_text,
    fit_temperature,
)
from engrain.classifier.training.dataset import Dataset
from engrain.classifier.training.featurize import FeatureMatrix, featurize
from engrain.classifier.training.learners.registry import Learner, make_learner
from engrain.classifier.training.preprocess import FeatureStatistics
from engrain.classifier.training.schema import Schema
from engrain.classifier.training.splits import simplest_best
from engrain.classifier.types import Array
from engrain.support.errors import UserError
from engrain.support.output.progress import progress

_WIDEST_FOR_TREES = 300
_FEWEST_FOR_TREES = 50


class Candidate(NamedTuple):
    name: str
    preprocessor: Preprocessor
    head: Head
    """As fitted on the first fold."""
    checkpoint: int
    calibration: Calibration
    text_weight: float
    scores: Array
    """Calibrated, for the held-out rows."""
    losses: Array


@dataclass(frozen=True)
class ModelSelection:
    """Of a head for the dataset as `schema` reads it. Nothing is fitted until it is needed."""

    dataset: Dataset
    schema: Schema
    settings: Settings
    head: str
    """The only one to try, or `auto`."""

    @cached_property
    def heads(self) -> list[str]:
        """Those to try, simplest first."""
        if self.head == "kernel" and not self.schema.texts:
            raise UserError("The kernel head is for free text, and there is none; choose another.")
        width, rows = len(self.schema.features.owners), len(self.dataset.targets)
        suits = {
            "kernel": self.schema.texts and not (width and self.settings.says_how_to_parse),
            "ordinal": len(self.settings.levels) > 2,
            "linear": width,
            "network": width,
            "trees": 0 < width <= _WIDEST_FOR_TREES and rows >= _FEWEST_FOR_TREES,
        }
        return [name for name in suits if suits[name]] if self.head == "auto" else [self.head]

    @cached_property
    def matrix(self) -> FeatureMatrix:
        return featurize(self.dataset, self.schema, self.settings, stacks=self.heads != ["kernel"])

    @cached_property
    def statistics(self) -> FeatureStatistics:
        training_rows = self.matrix.raw[: len(self.dataset.table)]
        return FeatureStatistics(self.matrix.features, self.settings.terms, training_rows)

    @cached_property
    def candidates(self) -> list[Candidate]:
        """Each head in turn, until the best so far makes no mistake."""
        scored = []
        for name in self.heads:
            scored.append(self._text_alone if name == "kernel" else self._cross_validate(name))
            if not np.any(simplest_best(scored).losses > np.log(2) * self.matrix.held.weights):
                break
        return scored

    @cached_property
    def best(self) -> Candidate:
        return simplest_best(self.candidates)

    @cached_property
    def confidence(self) -> Calibration:
        """The second calibration, which makes the best candidate as sure as it is right."""
        damps = self.dataset.answers.is_fixed and bool(self.schema.texts)
        return calibrate_confidence(self.best.scores, self.matrix.held, damps)

    @cached_property
    def evaluation(self) -> Evaluation:
        return self.evaluate(self.confidence(self.best.scores))

    def evaluate(self, scores: Array) -> Evaluation:
        """The figures of some scores for the held-out rows."""
        held, options = self.matrix.held, self.matrix.option_names
        names = held.answers.labels or [options[row] for row in self.matrix.held_rows]
        return compute_metrics(held, held.probabilities(scores), names)

    def refit(self) -> Head:
        """The best head, trained for as long again on every row that it may learn from."""
        best, matrix = self.best, self.matrix
        if best.name == "kernel" or not matrix.splits.needs_refit:
            return best.head
        inputs = best.preprocessor.expand(matrix.raw, matrix.targets.sizes)
        heads = self._learner(best.name).fit(inputs, self._targets)
        with progress(f"Fitting the {best.name} head", best.checkpoint + 1, "round") as advance:
            for _ in range(best.checkpoint):
                next(heads)
                advance(1)
            return next(heads)

    def _cross_validate(self, name: str) -> Candidate:
        """The head `name` at its best checkpoint."""
        matrix, targets, learner = self.matrix, self._targets, self._learner(name)
        preprocessor = self.statistics.preprocessor(name)
        inputs, pairs = preprocessor.expand(matrix.raw, targets.sizes), matrix.splits.pairs
        runs = [learner.fit(inputs[targets.rows(fit)], targets.take(fit)) for fit, _ in pairs]
        held_inputs = [inputs[targets.rows(held)] for _, held in pairs]
        del inputs
        add_text = targets.take(matrix.splits.held).total
        best: tuple[float, int, Head, Array] | None = None
        # The folds advance together and stop together, so that none stops where it suits itself.
        with progress(f"Trying the {name} head", unit="round") as advance:
            for checkpoint, heads in enumerate(zip(*runs, strict=False)):
                parts = [head.scores(x) for head, x in zip(heads, held_inputs, strict=True)]
                scores = add_text(np.vstack(parts))
                # Overconfidence is no reason to stop, since calibration will undo it.
                loss = min(matrix.held.measure(scores * scale)[0].mean() for scale in (1, 0.7, 0.5))
                if best is None or loss < best[0] * 0.999 - 1e-4:
                    best = loss, checkpoint, heads[0], scores
                elif checkpoint >= best[1] + learner.patience:
                    break
                advance(1)
        assert best is not None
        _, checkpoint, head, scores = best
        calibration = fit_temperature(scores, matrix.held, 1.0, shifts=False)
        weight = self._text_alone.text_weight * calibration.scale if self.schema.texts else 0.0
        scores = calibration(scores)
        losses, _ = matrix.held.measure(scores)
        return Candidate(name, preprocessor, head, checkpoint, calibration, weight, scores, losses)

    def _learner(self, name: str) -> Learner:
        return make_learner(name, self.settings, len(self.dataset.targets))

    @cached_property
    def _text_alone(self) -> Candidate:
        calibration, scores, losses = calibrate_text(
            self.matrix.text_scores[self.matrix.held_rows], self.matrix.held
        )
        outputs = scores.shape[1]
        nothing = Layers([(np.zeros((0, outputs), np.float32), np.zeros(outputs, np.float32))])
        no_inputs, weight = self.statistics.preprocessor("kernel"), calibration.scale
        return Candidate("kernel", no_inputs, nothing, 0, calibration, weight, scores, losses)

    @cached_property
    def _targets(self) -> Targets:
        """With the text's scores as their offset, so that a head learns only the rest."""
        if not self.schema.texts:
            return self.matrix.targets
        offset = self.matrix.text_scores * self._text_alone.text_weight
        return replace(self.matrix.targets, offset=offset)
