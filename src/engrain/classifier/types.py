"""What goes into a classifier, what comes out, and what it says about itself."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, NamedTuple, Self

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


@dataclass(frozen=True)
class Info:
    """All that is known of a classifier without its weights."""

    kind: Kind
    labels: tuple[str, ...]
    """The labels or flags. Empty for options, which each question brings."""
    columns: dict[str, str]
    """The inputs in order, each a `number`, `date`, `category` or `text`."""
    head: str
    encoder: str | None = None
    ordered: bool = False
    out_of_scope: str | None = None
    threshold: float | None = None
    """The least that a label must score above the mean score, or the answer is `out_of_scope`."""
    question: dict[str, Any] | None = None
    """The System One question that the classifier was trained to answer."""
    description: str = ""
    license: str = ""
    credit: str = ""
    created: str = ""
    rows: int = 0
    held_out: dict[str, Any] = field(default_factory=dict)
    example: Any = None
    """A typical input, made of medians and commonest categories. None for text and options."""
    settings: dict[str, Any] = field(default_factory=dict)
    source: dict[str, Any] | None = None
    """Where the training rows are, relative to the model's folder, and how they were read."""
    notes: dict[str, Any] = field(default_factory=dict)
    revision: str = ""
    """The hash of the saved model that this was loaded from."""

    @property
    def takes(self) -> Literal["text", "numbers", "record", "choice"]:
        kinds = list(self.columns.values())
        if self.kind == "options":
            return "choice"
        if kinds == ["text"]:
            return "text"
        return "numbers" if set(kinds) == {"number"} else "record"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        known = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        known["labels"] = tuple(known["labels"])
        return cls(**known)
