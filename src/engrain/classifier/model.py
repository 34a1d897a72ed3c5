"""The way from an input to its answer: features, a preprocessor, a head and an answer space."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from engrain.classifier.data.examples import Rows, as_inputs
from engrain.classifier.features.extractor import Features, Reading, note_gaps
from engrain.classifier.features.fields import CategoryField
from engrain.classifier.features.preprocess import Preprocessor
from engrain.classifier.heads import Head, Layers, damped, raise_to_threshold
from engrain.classifier.info import Info
from engrain.classifier.templates import TemplateParser
from engrain.classifier.types import Array, Input, Prediction
from engrain.support.errors import UserError

_ROWS_AT_ONCE = 16_384
_ORDINARY = 1e30  # Longer rows of numbers take the general path, which clips them.


@dataclass(frozen=True, repr=False, eq=False)
class Predictor:
    """Picks a label, raises flags, or chooses among options. Safe to share between threads."""

    info: Info
    features: Features
    preprocessor: Preprocessor
    head: Head
    typical: Array
    """A usual value of each field's raw numbers, against which an answer is explained."""
    text_weight: float = 0.0
    """How much of the text's own scores is added to the head's."""
    damping: float = 0.0

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.info.takes} with a {self.info.head} head>"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.info.labels

    def predict(self, row: Input) -> Prediction:
        """Answer for a text, a list of values, values by column, or a `Choice`."""
        if self.features.takes_numbers and isinstance(row, list | tuple | np.ndarray):
            return self.predict_features(row)
        return self._predict_one(row)

    def predict_features(self, values: Sequence[Any] | Array) -> Prediction:
        """Answer for values in the order of `info.columns`. None is a missing value."""
        if isinstance(values, np.ndarray):
            values = values.tolist()
        elif isinstance(values, dict):  # Or its keys would be read as the values.
            return self._predict_one(values)
        try:  # One call finds anything that is not a finite number.
            is_ordinary = len(values) == self._width and math.hypot(*values) < _ORDINARY
        except (TypeError, OverflowError):
            is_ordinary = False
        if not is_ordinary:
            return self._predict_one(values)
        if self._folded is None:
            scores = self.scores(np.array([values], float))[0]
        else:
            scores = np.array([*values, 1.0], float).dot(self._folded)
        return self.info.answers.predict(scores, self.info.labels)

    def predict_batch(self, rows: Sequence[Input] | Array) -> list[Prediction]:
        """Answer for each row. An answer does not depend on the other rows."""
        return list(self.predict_each(rows))

    def predict_each(self, rows: Sequence[Input] | Array) -> Iterator[Prediction]:
        """As `predict_batch`, for more answers than should be held at once."""
        if not len(rows := as_inputs(rows)):
            return iter(())
        reading = self.read(rows)
        scores = self.scores(reading.raw, reading.sizes)
        return self.info.answers.predict_each(scores, reading)

    def predict_proba(self, rows: Sequence[Input] | Array) -> Array:
        """A probability for each row and label. NaN in an array is a missing value."""
        if not self.info.answers.is_fixed:
            raise UserError("Each question has its own options; use predict_batch.")
        if not len(rows := as_inputs(rows)):
            return np.empty((0, len(self.labels)))
        return self.probabilities(self.read(rows))

    def warm_up(self) -> None:
        """Load the sentence encoder now rather than for the first text."""
        if self.features.encoder:
            self.features.encoder.embed(["ready"])

    def read(self, rows: Sequence[Input] | Array) -> Reading:
        """Read a batch, and point out gaps in a file's columns that training never saw one in."""
        reading = self.features.read(rows)
        if isinstance(rows, Rows) and not reading.options:
            gapless = {
                n for n in self.info.columns if f"{n} is missing" not in self.preprocessor.names
            }
            note_gaps(rows.table, self.features, reading.raw, gapless, "the training median")
        return reading

    def scores(self, raw: Array, sizes: Array | None = None) -> Array:
        """The calibrated logits for rows of raw numbers."""
        if len(raw) > _ROWS_AT_ONCE and self.info.answers.is_fixed:
            starts = range(0, len(raw), _ROWS_AT_ONCE)
            return np.vstack([self.scores(raw[at : at + _ROWS_AT_ONCE]) for at in starts])
        scores = self.head.scores(self.preprocessor.expand(raw, sizes))
        if self.text_weight:
            scores = scores + self.text_weight * raw[:, -scores.shape[1] :]
        if self.info.threshold is not None:
            scores = raise_to_threshold(scores, self._out_of_scope, self.info.threshold)
        return damped(scores, self.damping)

    def probabilities(self, reading: Reading) -> Array:
        scores = self.scores(reading.raw, reading.sizes).astype(float)
        return np.exp(self.info.answers.log_probabilities(scores, reading.sizes))

    def _predict_one(self, row: Any) -> Prediction:
        raw, _, unknown, options = self.features.read([row])
        names = options[0] if options else self.info.labels
        return self.info.answers.predict(self.scores(raw).ravel(), names, unknown[0])

    @cached_property
    def _width(self) -> int | None:
        return len(self.features.columns) if self.features.takes_numbers else None

    @cached_property
    def _out_of_scope(self) -> int:
        return self.labels.index(str(self.info.out_of_scope))

    @cached_property
    def _folded(self) -> Array | None:
        """For a linear head: one matrix from the numbers, and a 1, to the scores."""
        is_linear = isinstance(self.head, Layers) and len(self.head.layers) == 1
        if not is_linear or self.info.threshold is not None:
            return None
        return self.preprocessor.folded_into(*self.layers[0])

    # For tuning a head by other means than labels, such as a game's score.

    @property
    def parsers(self) -> dict[str, TemplateParser]:
        return self.features.parsers

    @property
    def categories(self) -> dict[str, list[str]]:
        """For each column of categories, the values that its raw number counts through."""
        return {f.column: f.values for f in self.features.fields if isinstance(f, CategoryField)}

    @property
    def raw_names(self) -> list[str]:
        return self.preprocessor.raw_names

    @property
    def feature_names(self) -> list[str]:
        return self.preprocessor.names

    def raw(self, rows: Sequence[Input] | Array) -> Array:
        """The numbers read off each row (or option), with NaN where one is missing."""
        return self.features.read(as_inputs(rows)).raw

    def expand(self, raw: Array, sizes: Array | None = None) -> Array:
        """The head's inputs for `raw`, where `sizes` counts the options of each question."""
        return self.preprocessor.expand(np.asarray(raw, float), sizes)

    @property
    def layers(self) -> list[tuple[Array, Array]]:
        if not isinstance(self.head, Layers):
            raise UserError('Trees have no layers; train with head="linear" or "network".')
        return self.head.layers

    def scaled(self, factor: float) -> Self:
        """This classifier with its logits times `factor`: the same answers, more or less sure."""
        threshold = self.info.threshold
        return replace(
            self,
            info=replace(self.info, threshold=threshold and threshold * factor),
            head=self.head.scaled(factor, np.zeros(1, np.float32)),
            text_weight=self.text_weight * factor,
            damping=self.damping / factor,
        )

    def with_layers(self, layers: Sequence[tuple[Array, Array]], **info: Any) -> Self:
        """This classifier with other weights, and without the figures that the old ones earned."""
        copies = [(np.array(w, np.float32), np.array(b, np.float32)) for w, b in layers]
        inputs = [len(self.feature_names), *(len(bias) for _, bias in copies)]
        shapes = list(zip(inputs[:-1], [*inputs[1:-1], len(self.labels) or 1], strict=False))
        if not copies or [weights.shape for weights, _ in copies] != shapes:
            raise UserError(f"The layers' weights should have the shapes {shapes}.")
        head = "linear" if len(copies) == 1 else "network"
        changes: dict[str, Any] = {"head": head, "held_out": {}, "revision": ""} | info
        return replace(self, head=Layers(copies), info=replace(self.info, **changes))
