"""What a classifier says about itself."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, Self

from engrain.classifier.answers import SPACES, AnswerSpace
from engrain.classifier.types import Kind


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

    @cached_property
    def answers(self) -> AnswerSpace:
        return SPACES[self.kind](self.labels, self.ordered, self.out_of_scope)

    @property
    def takes(self) -> Literal["text", "numbers", "record", "choice"]:
        kinds = list(self.columns.values())
        if not self.answers.is_fixed:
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
