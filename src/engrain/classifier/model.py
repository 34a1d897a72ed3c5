"""A classifier: features, a design and a head, which are saved and used together."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any, Self

import numpy as np

from engrain.classifier.data.examples import Rows, as_inputs
from engrain.classifier.features.extractor import Features, Reading, note_gaps
from engrain.classifier.features.fields import CategoryField
from engrain.classifier.features.preprocess import Design
from engrain.classifier.heads import (
    Head,
    Layers,
    damped,
    log_probabilities,
    raise_to_threshold,
    restore_head,
    store_head,
)
from engrain.classifier.persistence import folder as storage
from engrain.classifier.persistence.card import write_card
from engrain.classifier.templates import TemplateParser
from engrain.classifier.types import Array, Driver, Info, Input, Prediction
from engrain.support.errors import UserError

_ROWS_AT_ONCE = 16_384
_ANSWER_CELLS = 4_096
_ORDINARY = 1e30  # Longer rows of numbers take the general path, which clips them.


@dataclass(frozen=True, repr=False, eq=False)
class Classifier:
    """Picks a label, raises flags, or chooses among options. Safe to share between threads."""

    info: Info
    features: Features
    design: Design
    head: Head
    typical: Array
    """A usual value of each field's raw numbers, against which an answer is explained."""
    text_weight: float = 0.0
    """How much of the text's own scores is added to the head's."""
    damping: float = 0.0

    def __repr__(self) -> str:
        return f"<Classifier of {self.info.takes} with a {self.info.head} head>"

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
        return self._answer(scores, self.info.labels)

    def predict_batch(self, rows: Sequence[Input] | Array) -> list[Prediction]:
        """Answer for each row. An answer does not depend on the other rows."""
        return list(self.predict_each(rows))

    def predict_each(self, rows: Sequence[Input] | Array) -> Iterator[Prediction]:
        """As `predict_batch`, for more answers than should be held at once."""
        if not len(rows := as_inputs(rows)):
            return iter(())
        reading = self.read(rows)
        scores = self.scores(reading.raw, reading.sizes)
        if self.info.kind == "labels":
            return self._pick_each(scores, reading.unknown)
        if reading.options is None:
            return map(self._answer, scores, repeat(self.labels), reading.unknown)
        by_question = np.split(scores[:, 0], np.cumsum([len(o) for o in reading.options])[:-1])
        return map(self._answer, by_question, reading.options, reading.unknown)

    def predict_proba(self, rows: Sequence[Input] | Array) -> Array:
        """A probability for each row and label. NaN in an array is a missing value."""
        if self.info.kind == "options":
            raise UserError("Each question has its own options; use predict_batch.")
        if not len(rows := as_inputs(rows)):
            return np.empty((0, len(self.labels)))
        return self.probabilities(self.read(rows))

    def explain(self, row: Input, top: int = 8) -> list[Driver]:
        """The words and values that moved the answer most, for it or against it."""
        from engrain.classifier.explain import explain

        return explain(self, row)[:top]

    def warm_up(self) -> None:
        """Load the sentence encoder now rather than for the first text."""
        if self.features.encoder:
            self.features.encoder.embed(["ready"])

    def card(self) -> str:
        """The model card, in Markdown."""
        return write_card(self.info, self.parsers)

    def read(self, rows: Sequence[Input] | Array) -> Reading:
        """Read a batch, and point out gaps in a file's columns that training never saw one in."""
        reading = self.features.read(rows)
        if isinstance(rows, Rows) and reading.options is None:
            gapless = {n for n in self.info.columns if f"{n} is missing" not in self.design.names}
            note_gaps(rows.table, self.features, reading.raw, gapless, "the training median")
        return reading

    def scores(self, raw: Array, sizes: Array | None = None) -> Array:
        """The calibrated logits for rows of raw numbers."""
        if self.info.kind != "options" and len(raw) > _ROWS_AT_ONCE:
            starts = range(0, len(raw), _ROWS_AT_ONCE)
            return np.vstack([self.scores(raw[at : at + _ROWS_AT_ONCE]) for at in starts])
        scores = self.head.scores(self.design.expand(raw, sizes))
        if self.text_weight:
            scores = scores + self.text_weight * raw[:, -scores.shape[1] :]
        if self.info.threshold is not None:
            scores = raise_to_threshold(scores, self._out_of_scope, self.info.threshold)
        return damped(scores, self.damping)

    def probabilities(self, reading: Reading) -> Array:
        scores = self.scores(reading.raw, reading.sizes).astype(float)
        return np.exp(log_probabilities(self.info.kind, scores, reading.sizes))

    def _predict_one(self, row: Any) -> Prediction:
        raw, _, unknown, options = self.features.read([row])
        names = self.info.labels if options is None else options[0]
        return self._answer(self.scores(raw).ravel(), names, unknown[0])

    def _pick_each(self, scores: Array, unknown: Sequence[Sequence[str]]) -> Iterator[Prediction]:
        """As `_answer` for each row, with the arithmetic done on many rows at once."""
        info, rows_at_once = self.info, _ANSWER_CELLS // scores.shape[1] + 1
        for start in range(0, len(scores), rows_at_once):
            rows = slice(start, start + rows_at_once)
            odds = np.exp(log_probabilities("labels", scores[rows].astype(float)))
            labels = [info.labels[best] for best in odds.argmax(axis=1).tolist()]
            levels = np.vecdot(odds, np.arange(odds.shape[1])).tolist()
            yield from map(
                Prediction,
                labels,
                odds.max(axis=1).tolist(),
                map(dict, map(zip, repeat(info.labels), odds.tolist())),
                [label == info.out_of_scope for label in labels],
                levels if info.ordered else repeat(None),
                repeat(None),
                map(len, unknown[rows]),
                [phrases[0] if phrases else None for phrases in unknown[rows]],
            )

    def _answer(
        self, scores: Array, names: Sequence[str], unknown: Sequence[str] = ()
    ) -> Prediction:
        info = self.info
        ignored = (len(unknown), unknown[0]) if unknown else (0, None)
        if info.kind == "flags":
            shares = np.exp(log_probabilities("flags", scores.astype(float))).tolist()
            by_flag = dict(zip(names, shares, strict=True))
            raised = tuple(flag for flag, share in by_flag.items() if share >= 0.5)
            confidence = math.prod(max(share, 1 - share) for share in shares)
            return Prediction(
                flag_label(raised), confidence, by_flag, False, None, raised, *ignored
            )
        # For one row, NumPy's cost is in its calls, so softmax makes as few as it can.
        best = int(scores.argmax())
        odds = np.exp(scores - scores[best], dtype=float)
        odds /= sum(odds.tolist())
        shares = odds.tolist()
        label = names[best]
        level = float(odds @ np.arange(len(odds))) if info.ordered else None
        by_name = dict(zip(names, shares, strict=False))
        out_of_scope = label == info.out_of_scope
        return Prediction(label, shares[best], by_name, out_of_scope, level, None, *ignored)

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
        return self.design.folded_into(*self.layers[0])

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
        return self.design.raw_names

    @property
    def feature_names(self) -> list[str]:
        return self.design.names

    def raw(self, rows: Sequence[Input] | Array) -> Array:
        """The numbers read off each row (or option), with NaN where one is missing."""
        return self.features.read(as_inputs(rows)).raw

    def expand(self, raw: Array, sizes: Array | None = None) -> Array:
        """The head's inputs for `raw`, where `sizes` counts the options of each question."""
        return self.design.expand(np.asarray(raw, float), sizes)

    @property
    def layers(self) -> list[tuple[Array, Array]]:
        if not isinstance(self.head, Layers):
            raise UserError('Trees have no layers; train with head="linear" or "network".')
        return self.head.layers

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

    # Saving and loading.

    def save(self, folder: str | Path, replaces: str | None = None) -> None:
        """Write the model to `folder`. Readers meanwhile get the old model or the new one.

        With `replaces`, refuse unless the model there still has that `info.revision`.
        """
        model = {
            "features": self.features.to_stored(),
            "design": self.design.to_stored(),
            "head": store_head(self.head),
            "typical": self.typical,
            "text_weight": self.text_weight,
            "damping": self.damping,
        }
        parsers = {column: parser.to_json() for column, parser in self.parsers.items()}
        storage.write(
            Path(folder), storage.Stored(self.info, model, parsers), self.card(), replaces
        )

    @classmethod
    def load(cls, folder: str | Path) -> "Classifier":
        """Open a model folder, or a task of a Jeffy pack."""
        if storage.is_pack(Path(folder)):
            from engrain.classifier.persistence.jeffy import load_pack

            return load_pack(Path(folder))
        info, model, stored_parsers = storage.read(Path(folder))
        with storage.reading(Path(folder)):
            parsers = {name: TemplateParser.from_json(p) for name, p in stored_parsers.items()}
            return cls(
                info,
                Features.from_stored(model["features"], parsers),
                Design.from_stored(model["design"]),
                restore_head(model["head"]),
                model["typical"],
                model["text_weight"],
                model["damping"],
            )


def flag_label(raised: Sequence[str]) -> str:
    return ",".join(raised) or "none"
