"""What goes into a classifier, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engrain.support.errors import UserError

Array = NDArray[Any]
Kind = Literal["labels", "flags", "options"]


@dataclass(frozen=True, slots=True)
class Choice:
    """A System One `choice` question: options to pick from, each with its description."""

    options: Mapping[str, Any]
    """By name: a text, an object of features, or None where the name says it all."""
    instructions: Any = None
    state: Any = None

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        """Read `criteria`, `instructions` and `state`. The first two may be under `question`."""
        question = row["question"] if isinstance(row.get("question"), Mapping) else row
        options = question.get("criteria")
        if not isinstance(options, Mapping) or not options:
            raise UserError(
                'A question needs its options, like {"criteria": {"left": "...", "up": "..."}}.'
            )
        return cls(options, question.get("instructions"), row.get("state"))


Input = str | Sequence[Any] | Mapping[str, Any] | Choice | Array
"""A text, values in the order of the columns, values by column, or options to choose from."""


@dataclass(slots=True)
class Prediction:
    label: str
    """The likeliest label or option. For flags, those that are raised, or `none`."""
    confidence: float
    """The calibrated probability that `label` is right."""
    probabilities: dict[str, float]
    out_of_scope: bool = False
    level: float | None = None
    """For ordered labels, the expected level, counted from 0."""
    flags: tuple[str, ...] | None = None
    unknown_phrases: int = 0
    """How many phrases of structured text the parser ignored."""
    first_unknown_phrase: str | None = None

    def to_json(self) -> dict[str, Any]:
        values = ((name, getattr(self, name)) for name in self.__slots__)
        return {name: value for name, value in values if value is not None}


class Driver(NamedTuple):
    """Something in the input that moved the answer."""

    feature: str
    effect: float
    """What it added to the answer's log-odds, against a typical value or no such word."""


def first_rows(sizes: Array) -> Array:
    """Where each question starts among rows of options, of which `sizes` counts each question's."""
    return np.asarray(np.cumsum(sizes) - sizes)
