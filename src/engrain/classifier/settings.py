"""What can be said about a training. Nothing has to be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from engrain.classifier.heads import HEADS
from engrain.classifier.templates import TemplateParser
from engrain.support.errors import UserError, suggest

Parsers = str | TemplateParser | Mapping[str, TemplateParser]

_KEPT_IN_INFO = ("question", "description", "license", "credit", "notes")


@dataclass(frozen=True, kw_only=True)
class Settings:
    head: str = "auto"
    """`linear`, `network`, `trees`, `kernel` (for text) or `ordinal` (for levels). `auto` chooses."""
    hidden: Sequence[int] = ()
    """The widths of a network's hidden layers. By default they follow the number of rows."""
    encoder: str = "auto"
    """A sentence encoder's hub name or folder, or `none` for n-grams alone."""
    words: bool = True
    """False reads text through the parser alone."""
    parser: Parsers = "auto"
    """`auto` learns templates and uses them if they help. A given parser is always used."""
    patterns: Sequence[str] = ()
    """The user's own templates, to which learned ones are added."""
    terms: Mapping[str, str] = field(default_factory=dict)
    """Further features by name, each an expression over the others."""
    out_of_scope: str | None = None
    """The label to answer when no other is sure enough."""
    known_labels: Sequence[str] = ()
    """All the labels, in order. Given here, some may have one row or none."""
    levels: Sequence[str] = ()
    """As `known_labels`, for ordered ones, lowest first."""
    flags: Sequence[str] = ()
    """Yes-or-no questions to answer for each row, instead of picking one label."""
    columns: Sequence[str] = ()
    """Names for inputs that come as lists of values. Of named inputs, those to use."""
    question: Mapping[str, Any] | None = None
    """The System One question that the classifier will answer."""
    description: str = ""
    license: str = ""
    credit: str = ""
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Any JSON to keep with the model, such as who labelled the rows."""
    seed: int = 0

    def __post_init__(self) -> None:
        heads = ["auto", *HEADS]
        if self.head not in heads:
            raise UserError(f"There is no head {self.head!r}; {suggest(self.head, heads)}")
        if isinstance(self.parser, str) and self.parser not in ("auto", "none"):
            raise UserError('The parser should be "auto", "none" or a TemplateParser.')
        if self.patterns and self.parser != "auto":
            raise UserError(
                "Patterns are added to a learned parser; give them or a parser, not both."
            )
        if not isinstance(self.encoder, str):
            raise UserError(
                'The encoder should be "auto", "none", or a hub name or folder as a string.'
            )
        if self.flags and (self.levels or self.known_labels or self.out_of_scope):
            raise UserError("Flags have no levels or out-of-scope label; train those apart.")
        if self.head == "ordinal" and not self.levels:
            raise UserError("The ordinal head needs the labels in order; give them as the levels.")
        if self.levels and self.out_of_scope:
            raise UserError("An out-of-scope label has no place among levels; leave one out.")
        for name in ("known_labels", "levels", "flags", "columns", "patterns"):
            names = getattr(self, name)
            if isinstance(names, str) or len(set(names)) < len(names):
                raise UserError(f"Give the {name} as a list in which none comes twice.")
        if self.seed < 0 or min(self.hidden, default=1) < 1:
            raise UserError("The seed should be from 0 up, and each hidden width from 1 up.")

    @property
    def says_how_to_parse(self) -> bool:
        """Whether the user has said how to parse the text, which is then not ours to overrule."""
        return bool(self.patterns or self.terms) or not isinstance(self.parser, str)

    def to_json(self) -> dict[str, Any]:
        """What a later training needs besides the model's info and its parsers."""
        stored = {
            f.name: getattr(self, f.name) for f in fields(self) if f.name not in _KEPT_IN_INFO
        }
        for name in ("hidden", "patterns", "known_labels", "levels", "flags", "columns"):
            stored[name] = list(stored[name])
        parser = self.parser if isinstance(self.parser, str) else "given"
        return stored | {"parser": parser, "terms": dict(self.terms)}
