"""What a classifier answers with: one of its labels, some of its flags, or a question's option.

All that differs among the three is here. Arrays have a row for each question and a column for each
label or flag. Among options they have one column and a row for each option, and `sizes` counts the
options of each question.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, repeat
from typing import ClassVar, Self

import numpy as np

from engrain.classifier.data.examples import Examples
from engrain.classifier.data.labels import count_labels, flag_shares, label_shares, option_values
from engrain.classifier.data.records import loosely
from engrain.classifier.features.extractor import Reading
from engrain.classifier.types import Array, Kind, Prediction, first_rows

_CELLS_AT_ONCE = 4_096


@dataclass(frozen=True)
class AnswerSpace(ABC):
    """Unless a subclass says otherwise, the answer is the likeliest column of a row."""

    labels: tuple[str, ...] = ()
    ordered: bool = False
    out_of_scope: str | None = None

    kind: ClassVar[Kind]
    is_fixed: ClassVar[bool] = True
    """Whether every question has the same answers, `labels`, instead of bringing its own."""
    is_exclusive: ClassVar[bool] = True
    """Whether an answer is exactly one of them, instead of any number."""
    _axis: ClassVar[int] = 1  # Along which the answers compete.

    @property
    def is_yes_or_no(self) -> bool:
        return len(self.labels) == 2 or not self.is_exclusive

    @abstractmethod
    def encode(self, examples: Examples) -> tuple[Array, Array | None]:
        """The probability that each output should get, and the `sizes`."""

    @abstractmethod
    def log_probabilities(self, scores: Array, sizes: Array | None = None) -> Array:
        """The link from scores to probabilities."""

    def covering(self, examples: Examples) -> Self:
        """This space, with room for any answers of `examples` that it can only get wrong."""
        return self

    def uniform(self, sizes: Array | None) -> Array:
        """The probabilities of a blind guess."""
        return np.array(1 / (2 if self.is_yes_or_no else len(self.labels)))

    def losses(self, shares: Array, scores: Array, logs: Array, sizes: Array | None) -> Array:
        """Each question's cross-entropy, where `logs` are the log-probabilities of `scores`."""
        return np.asarray(-np.einsum("ij,ij->i", shares, logs))

    def best(self, values: Array, sizes: Array | None) -> tuple[Array, Array]:
        """The row and column of each question's highest value."""
        return np.arange(len(values)), values.argmax(axis=1)

    def compare(
        self, shares: Array, probabilities: Array, sizes: Array | None, names: Sequence[str]
    ) -> tuple[list[str], list[str], Array]:
        """Each question's true answer, the one given, and its confidence. Any of a tie is true."""
        true, given = self.best(shares, sizes), self.best(probabilities, sizes)
        picks = given[self._axis]
        truths = np.where(shares[given] == shares[true], picks, true[self._axis]).tolist()
        return [names[t] for t in truths], [names[p] for p in picks.tolist()], probabilities[given]

    def predict(
        self, scores: Array, names: Sequence[str], unknown: Sequence[str] = ()
    ) -> Prediction:
        """The answer to one question, given the phrases in it that no template matched."""
        # For one row, NumPy's cost is in its calls, so softmax makes as few as it can.
        best = int(scores.argmax())
        softmax = np.exp(scores - scores[best], dtype=float)
        softmax /= sum(softmax.tolist())
        shares, label = softmax.tolist(), names[best]
        level = float(softmax @ np.arange(len(softmax))) if self.ordered else None
        by_name = dict(zip(names, shares, strict=False))
        out_of_scope, first = label == self.out_of_scope, unknown[0] if unknown else None
        return Prediction(
            label, shares[best], by_name, out_of_scope, level, None, len(unknown), first
        )

    def predict_each(self, scores: Array, reading: Reading) -> Iterator[Prediction]:
        return map(self.predict, scores, repeat(self.labels), reading.unknown)


class LabelSpace(AnswerSpace):
    """One of some fixed labels, by a softmax over them."""

    kind = "labels"

    def encode(self, examples: Examples) -> tuple[Array, None]:
        return label_shares(examples, self.labels), None

    def log_probabilities(self, scores: Array, sizes: Array | None = None) -> Array:
        logs: Array = scores - scores.max(axis=1, keepdims=True)
        logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
        return logs

    def covering(self, examples: Examples) -> Self:
        known = set(map(loosely, self.labels))
        others = (name for name in count_labels(examples) if loosely(name) not in known)
        return replace(self, labels=(*self.labels, *others))

    def predict_each(self, scores: Array, reading: Reading) -> Iterator[Prediction]:
        """As `predict` for each row, with the arithmetic done on many rows at once."""
        rows_at_once = _CELLS_AT_ONCE // scores.shape[1] + 1
        for start in range(0, len(scores), rows_at_once):
            rows = slice(start, start + rows_at_once)
            probabilities = np.exp(self.log_probabilities(scores[rows].astype(float)))
            labels = [self.labels[best] for best in probabilities.argmax(axis=1).tolist()]
            levels = np.vecdot(probabilities, np.arange(len(self.labels))).tolist()
            yield from map(
                Prediction,
                labels,
                probabilities.max(axis=1).tolist(),
                map(dict, map(zip, repeat(self.labels), probabilities.tolist())),
                [label == self.out_of_scope for label in labels],
                levels if self.ordered else repeat(None),
                repeat(None),
                map(len, reading.unknown[rows]),
                [phrases[0] if phrases else None for phrases in reading.unknown[rows]],
            )


class FlagSpace(AnswerSpace):
    """Yes or no for each of some fixed flags, by a sigmoid each."""

    kind, is_exclusive = "flags", False

    def encode(self, examples: Examples) -> tuple[Array, None]:
        return flag_shares(examples, self.labels), None

    def log_probabilities(self, scores: Array, sizes: Array | None = None) -> Array:
        return np.asarray(-np.logaddexp(0, -scores))

    def losses(self, shares: Array, scores: Array, logs: Array, sizes: Array | None) -> Array:
        losses = super().losses(shares, scores, logs, sizes)
        losses -= np.einsum("ij,ij->i", 1 - shares, logs - scores)
        return losses

    def compare(
        self, shares: Array, probabilities: Array, sizes: Array | None, names: Sequence[str]
    ) -> tuple[list[str], list[str], Array]:
        truths, answers = (
            [",".join(compress(names, row >= 0.5)) or "none" for row in each]
            for each in (shares, probabilities)
        )
        return truths, answers, np.maximum(probabilities, 1 - probabilities).prod(axis=1)

    def predict(
        self, scores: Array, names: Sequence[str], unknown: Sequence[str] = ()
    ) -> Prediction:
        shares = np.exp(self.log_probabilities(scores.astype(float))).tolist()
        by_flag = dict(zip(names, shares, strict=True))
        raised = tuple(flag for flag, share in by_flag.items() if share >= 0.5)
        confidence = math.prod(max(share, 1 - share) for share in shares)
        label, first = ",".join(raised) or "none", unknown[0] if unknown else None
        return Prediction(label, confidence, by_flag, False, None, raised, len(unknown), first)


class OptionSpace(AnswerSpace):
    """One of a question's own options, by a softmax over their rows."""

    kind, is_fixed, _axis = "options", False, 0

    def encode(self, examples: Examples) -> tuple[Array, Array]:
        questions = option_values(examples)
        sizes = np.array([len(values) for values in questions])
        values = np.concatenate(questions)[:, np.newaxis]
        totals = np.add.reduceat(values, first_rows(sizes))
        if values.min() >= 0 and np.allclose(totals, 1, atol=0.05):
            return (values / totals.repeat(sizes, axis=0)).astype(np.float32), sizes
        # Values have any scale. The typical lead of the best over the next becomes odds of 20 to 1.
        leads = [np.diff(np.sort(each)[-2:])[0] for each in questions if len(each) > 1]
        lead = np.median([lead for lead in leads if lead > 0] or [1.0])
        logs = self.log_probabilities(values * (math.log(20) / lead), sizes)
        return np.exp(logs).astype(np.float32), sizes

    def log_probabilities(self, scores: Array, sizes: Array | None = None) -> Array:
        sizes = np.array([len(scores)]) if sizes is None else sizes
        starts = first_rows(sizes)
        logs: Array = scores - np.maximum.reduceat(scores, starts).repeat(sizes, axis=0)
        logs -= np.log(np.add.reduceat(np.exp(logs), starts)).repeat(sizes, axis=0)
        return logs

    def uniform(self, sizes: Array | None) -> Array:
        assert sizes is not None
        return (1 / sizes).repeat(sizes)[:, np.newaxis]

    def losses(self, shares: Array, scores: Array, logs: Array, sizes: Array | None) -> Array:
        assert sizes is not None
        return np.add.reduceat(super().losses(shares, scores, logs, sizes), first_rows(sizes))

    def best(self, values: Array, sizes: Array | None) -> tuple[Array, Array]:
        assert sizes is not None
        ranked = np.lexsort((-values[:, 0], np.arange(len(sizes)).repeat(sizes)))
        return ranked[first_rows(sizes)], np.zeros(len(sizes), int)

    def predict_each(self, scores: Array, reading: Reading) -> Iterator[Prediction]:
        by_question = np.split(scores[:, 0], np.cumsum(list(map(len, reading.options)))[:-1])
        return map(self.predict, by_question, reading.options, reading.unknown)


SPACES: dict[Kind, type[AnswerSpace]] = {s.kind: s for s in (LabelSpace, FlagSpace, OptionSpace)}
