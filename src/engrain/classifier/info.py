"""What a classifier says about itself.

The parts of `Info` are typed dictionaries, so they keep any keys that this version does not know.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, NotRequired, Self, TypedDict

from engrain.classifier.answers import SPACES, AnswerSpace
from engrain.classifier.settings import StoredSettings
from engrain.classifier.types import Kind


class Figures(TypedDict, total=False):
    """The part of an `Evaluation` that is kept with a model."""

    accuracy: float
    macro_f1: float
    calibration_error: float
    majority_accuracy: float
    weakest_label: str
    """The one of whose rows the smallest share was found."""
    weakest_recall: float
    rows: int
    interval: list[float]
    method: str
    heads: dict[str, float]
    """The accuracy of each head that was tried."""


class SourceFile(TypedDict):
    path: str
    sha256: str
    sheet: NotRequired[str]


class RowSource(TypedDict):
    """The file of training rows, then any of validation rows, and how `read_examples` read them."""

    files: list[SourceFile]
    weight: str | None
    label: str
    features: list[str] | None
    flags: list[str]


class ModelNotes(TypedDict, total=False):
    """What distillation, retraining and Jeffy's packs note. Any other notes are the user's."""

    teacher: str
    model_labelled: int
    own_labels: int
    good_enough: bool
    corrections: int
    """How many of the task's corrections, from the first, it has learned."""
    corrections_sha256: str
    test: Figures
    label_ids: dict[str, str]
    """Only Jeffy's packs tell a label's id from its name."""
    label_descriptions: dict[str, Any]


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
    held_out: Figures = field(default_factory=Figures)
    example: Any = None
    """A typical input, made of medians and commonest categories. None for text and options."""
    settings: StoredSettings = field(default_factory=lambda: StoredSettings({}))
    source: RowSource | None = None
    notes: ModelNotes = field(default_factory=ModelNotes)
    revision: str = ""
    """The hash of the saved model that this was loaded from."""

    @cached_property
    def answers(self) -> AnswerSpace:
        return SPACES[self.kind](self.labels, self.ordered, self.out_of_scope)

    @property
    def files(self) -> list[SourceFile]:
        """Those that it was trained from, if they are known."""
        return self.source["files"] if self.source else []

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
