"""Heads compete on held-out rows. A more complex one must win clearly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engrain.classifier.features.preprocess import Design
from engrain.classifier.heads import Head, Layers
from engrain.classifier.settings import Settings
from engrain.classifier.targets import Targets
from engrain.classifier.training.calibration import (
    Calibration,
    calibrate,
    calibrate_text,
    clearly_lower,
)
from engrain.classifier.training.featurize import Material
from engrain.classifier.training.learners.boosting import train_trees
from engrain.classifier.training.learners.linear import penalties, train_linear
from engrain.classifier.training.learners.mlp import train_network, usual_widths
from engrain.classifier.training.preprocess import Designer
from engrain.classifier.types import Array
from engrain.support.output.progress import progress

_PATIENCE = {"ordinal": 1, "linear": 1, "network": 5, "trees": 2}


@dataclass(frozen=True)
class Entry:
    name: str
    design: Design
    head: Head
    """As fitted on the first fold."""
    checkpoint: int
    calibration: Calibration
    text_weight: float
    scores: Array
    """Calibrated, for the held-out rows."""
    losses: Array

    def beats(self, other: "Entry") -> bool:
        return clearly_lower(self.losses, other.losses)


@dataclass(frozen=True)
class Contest:
    material: Material
    settings: Settings

    def run(self, names: Sequence[str]) -> tuple[Entry, list[Entry]]:
        """The winner among the heads `names`, simplest first, and all that were tried."""
        entries = [self._enter(names[0])]
        winner = entries[0]
        for name in names[1:]:
            if np.any(winner.losses > np.log(2) * self.held.weights):  # Else it made no mistake.
                entries.append(self._enter(name))
                winner = entries[-1] if entries[-1].beats(winner) else winner
        return winner, entries

    def refit(self, entry: Entry) -> Head:
        """The entry's head, trained for as long again on every row that it may learn from."""
        if entry.name == "kernel" or not self.material.splits.needs_refit:
            return entry.head
        inputs = entry.design.expand(self.material.raw, self.material.targets.sizes)
        heads = self._checkpoints(entry.name, inputs, self._helped)
        with progress(f"Fitting the {entry.name} head", entry.checkpoint + 1, "round") as advance:
            for _ in range(entry.checkpoint):
                next(heads)
                advance(1)
            return next(heads)

    @cached_property
    def designer(self) -> Designer:
        material = self.material
        rows = material.targets.rows(np.arange(material.splits.trainable))
        return Designer(material.features, self.settings.terms, material.raw[: len(rows)])

    @cached_property
    def held(self) -> Targets:
        return self.material.targets.take(self.material.splits.held)

    def _enter(self, name: str) -> Entry:
        if name == "kernel":
            return self._text_alone
        design = self.designer.design(name)
        inputs = design.expand(self.material.raw, self.material.targets.sizes)
        rows, pairs = self.material.targets.rows, self.material.splits.pairs
        runs = [self._checkpoints(name, inputs[rows(f)], self._helped.take(f)) for f, _ in pairs]
        held_inputs = [inputs[rows(held)] for _, held in pairs]
        del inputs
        helped = self._helped.take(self.material.splits.held)
        best: tuple[float, int, Head, Array] | None = None
        # The folds advance together and stop together, so that none stops where it suits itself.
        with progress(f"Trying the {name} head", unit="round") as advance:
            for checkpoint, heads in enumerate(zip(*runs, strict=False)):
                parts = [head.scores(x) for head, x in zip(heads, held_inputs, strict=True)]
                scores = helped.total(np.vstack(parts))
                # Overconfidence is no reason to stop, since calibration will undo it.
                loss = min(self.held.measure(scores * scale)[0].mean() for scale in (1, 0.7, 0.5))
                if best is None or loss < best[0] * 0.999 - 1e-4:
                    best = loss, checkpoint, heads[0], scores
                elif checkpoint >= best[1] + _PATIENCE[name]:
                    break
                advance(1)
        assert best is not None
        _, checkpoint, head, scores = best
        calibration = calibrate(scores, self.held, 1.0, shifts=False)
        text_weight = self._text_alone.text_weight if self.material.features.scorer else 0.0
        scores = calibration(scores)
        losses, _ = self.held.measure(scores)
        text_weight *= calibration.scale
        return Entry(name, design, head, checkpoint, calibration, text_weight, scores, losses)

    def _checkpoints(self, name: str, inputs: Array, targets: Targets) -> Iterator[Head]:
        rng = np.random.default_rng(self.settings.seed)
        questions = self.material.splits.trainable
        if name in ("linear", "ordinal"):
            path = penalties(questions, inputs.shape[1])
            return train_linear(inputs, targets, path, ordinal=name == "ordinal")
        if name == "trees":
            return train_trees(inputs, targets, rng)
        return train_network(inputs, targets, self.settings.hidden or usual_widths(questions), rng)

    @cached_property
    def _text_scores(self) -> Array:
        return self.material.raw[:, -self.material.targets.shares.shape[1] :].astype(np.float32)

    @cached_property
    def _text_alone(self) -> Entry:
        scores = self._text_scores[self.material.targets.rows(self.material.splits.held)]
        calibration = calibrate_text(scores, self.held)
        scores = calibration(scores)
        outputs = scores.shape[1]
        nothing = Layers([(np.zeros((0, outputs), np.float32), np.zeros(outputs, np.float32))])
        design, (losses, _) = self.designer.design("kernel"), self.held.measure(scores)
        return Entry("kernel", design, nothing, 0, calibration, calibration.scale, scores, losses)

    @cached_property
    def _helped(self) -> Targets:
        """The targets with the text's scores as a start, so that a head learns only the rest."""
        if not self.material.features.scorer:
            return self.material.targets
        return replace(
            self.material.targets, head_start=self._text_scores * self._text_alone.text_weight
        )
