"""Reading inputs into raw numbers: each field's, then what the free text says."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from engrain.classifier.data.examples import Rows
from engrain.classifier.data.records import (
    DESCRIPTION,
    OPTION,
    STATE,
    Record,
    as_numbers,
    as_record,
    context_record,
    is_context,
    option_record,
    require_choice,
)
from engrain.classifier.features.encoder import Encoder
from engrain.classifier.features.fields import (
    Field,
    NumberField,
    ParsedField,
    VectorField,
)
from engrain.classifier.features.ngrams import Passage
from engrain.classifier.features.text import TextScorer, likeness
from engrain.classifier.templates import TemplateParser
from engrain.classifier.types import Array, Choice
from engrain.support.columns import as_text
from engrain.support.errors import UserError
from engrain.support.output.notices import notice
from engrain.support.rows import Table

_MANY_ROWS = 64  # Fewer are read sooner one by one than through a table.


class Reading(NamedTuple):
    """A batch of inputs, with a row for each input or, among options, for each option."""

    raw: Array
    passages: list[Passage]
    unknown: Sequence[Sequence[str]]
    """For each input, the phrases that the parsers ignored."""
    options: Sequence[Sequence[str]] = ()
    """For each input, the names of its options."""

    @property
    def sizes(self) -> Array | None:
        return np.array([len(each) for each in self.options]) if self.options else None


@dataclass(frozen=True)
class Features:
    columns: list[str]
    fields: list[Field]
    """Among options, those of the option come before those of the question."""
    of_options: bool = False
    text_columns: list[str] = field(default_factory=list)
    scorer: TextScorer | None = None
    """Its scores are the last raw numbers."""
    likeness_encoder: Encoder | None = None

    @cached_property
    def names(self) -> list[str]:
        names = [name for each in self.fields for name in each.names]
        if self.compares_texts:
            names += ["words shared with the question", "likeness to the question"]
        return names + self.score_names

    @cached_property
    def owners(self) -> list[Field]:
        """The field behind each raw number, up to those that come from free text."""
        return [each for each in self.fields for _ in each.names]

    @property
    def score_names(self) -> list[str]:
        outputs = len(self.scorer.bias) if self.scorer else 0
        return [f"text score {output}" for output in range(outputs)]

    @cached_property
    def compares_texts(self) -> bool:
        return self.of_options and any(map(is_context, self.text_columns))

    @cached_property
    def takes_numbers(self) -> bool:
        """Whether a list of numbers is already a row of raw numbers."""
        kinds = [each.spelling.kind for each in self.fields if isinstance(each, NumberField)]
        return not self.of_options and kinds == ["number"] * len(self.columns)

    @property
    def parsers(self) -> dict[str, TemplateParser]:
        return {each.column: each.parser for each in self.fields if isinstance(each, ParsedField)}

    @property
    def encoder(self) -> Encoder | None:
        if self.scorer and self.scorer.kernel:
            return self.scorer.kernel.encoder
        vectors = (each.encoder for each in self.fields if isinstance(each, VectorField))
        return next(vectors, self.likeness_encoder)

    def read(self, inputs: Sequence[Any] | Array) -> Reading:
        if self.of_options:
            return self._read_choices(inputs)
        if isinstance(inputs, Rows):
            return self.read_table(inputs.table_for(self.columns))
        if len(inputs) >= _MANY_ROWS and self.takes_numbers and isinstance(inputs, list):
            inputs = as_numbers(inputs, self.columns)
        if isinstance(inputs, np.ndarray) and inputs.ndim == 2 and inputs.dtype.kind in "fiub":
            as_record([None] * inputs.shape[1], self.columns)  # Checks the width.
            table = Table.from_columns(dict(zip(self.columns, inputs.T, strict=True)))
            return self.read_table(table)
        rows, records, unknown = [], [], []
        for place, row in enumerate(inputs):
            missed: list[str] = []
            try:
                record = as_record(row, self.columns)
                rows.append(_read_fields(self.fields, record, missed))
            except UserError as problem:
                raise _at_row(problem, place, inputs) from None
            records.append(record)
            unknown.append(missed)
        return self._with_text(np.array(rows), records, unknown)

    def read_table(self, table: Table) -> Reading:
        """Read a table of flat records, a column at a time."""
        unknown: list[tuple[str, ...]] = [()] * len(table)
        raw = np.empty((len(table), len(self.owners)))
        start = 0
        for each in self.fields:
            raw[:, start : start + len(each.names)] = each.read_table(table, unknown)
            start += len(each.names)
        names = [OPTION] * self.of_options + self.text_columns
        cells = zip(*map(table.texts, names), strict=True) if self.text_columns else ()
        return self._with_text(raw, (dict(zip(names, row, strict=True)) for row in cells), unknown)

    def _read_choices(self, choices: Sequence[Any] | Array) -> Reading:
        own_fields, context_fields = self._fields_by_side
        rows, records, unknown = [], [], []
        options: list[Sequence[str]] = []
        for place, row in enumerate(choices):
            missed: list[str] = []
            try:
                choice = require_choice(row)
                context = context_record(choice, self._reads_state)
                shared = _read_fields(context_fields, context, missed)
                texts = {name: context[name] for name in self.text_columns if name in context}
                for record in self._option_records(choice):
                    rows.append(_read_fields(own_fields, record, missed) + shared)
                    if self.text_columns:
                        records.append({**record, **texts})
            except UserError as problem:
                raise _at_row(problem, place, choices) from None
            options.append(list(choice.options))
            unknown.append(missed)
        return self._with_text(np.array(rows), records, unknown, options)

    def _option_records(self, choice: Choice) -> Iterable[Record]:
        expected = self._option_columns
        for name, description in choice.options.items():
            if type(description) is str and DESCRIPTION in expected:
                yield {OPTION: name, DESCRIPTION: description}
                continue
            record = option_record(name, description)
            if description and expected and record.keys().isdisjoint(expected):
                shape = "a text" if expected == [DESCRIPTION] else f"an object of {expected}"
                raise UserError(f"Describe the option {name!r} with {shape}, as in training.")
            yield record

    def _with_text(
        self,
        raw: Array,
        records: Iterable[Record],
        unknown: Sequence[Sequence[str]],
        options: Sequence[Sequence[str]] = (),
    ) -> Reading:
        if not self.text_columns:
            return Reading(raw, [], unknown, options)
        passages = [self._passage(record) for record in records]
        return Reading(np.hstack([raw, self.read_passages(passages)]), passages, unknown, options)

    def read_passages(self, passages: Sequence[Passage]) -> Array:
        """The raw numbers that follow the fields'."""
        parts = [np.empty((len(passages), 0))]
        if self.compares_texts:
            pairs = [(option, question) for (_, option), (_, question) in passages]
            parts.append(likeness(pairs, self.likeness_encoder))
        if self.scorer:
            parts.append(self.scorer.scores(passages))
        return np.concatenate(parts, axis=1)

    def _passage(self, record: Record) -> Passage:
        texts = {column: as_text(record.get(column)) for column in self.text_columns}
        if not self.of_options:
            return [(column if len(texts) > 1 else "", text) for column, text in texts.items()]
        # The question's n-grams are named after the option, so each option weighs them its own way.
        name = as_text(record[OPTION])
        own = [name.replace("_", " "), *(t for c, t in texts.items() if not is_context(c))]
        context = (text for column, text in texts.items() if is_context(column))
        return [("", ": ".join(filter(None, own))), (f"{name}:", " ".join(context))]

    @cached_property
    def _fields_by_side(self) -> tuple[list[Field], list[Field]]:
        own = [each for each in self.fields if not is_context(each.column)]
        return own, self.fields[len(own) :]

    @cached_property
    def _option_columns(self) -> list[str]:
        return [name for name in self.columns if name != OPTION and not is_context(name)]

    @cached_property
    def _reads_state(self) -> bool:
        return any(name.partition(".")[0] == STATE for name in self.columns)


def note_gaps(
    table: Table, features: Features, raw: Array, columns: Container[str], taken_as: str
) -> None:
    """Say where the first missing number in `columns` is, and what is made of it."""
    owners = features.owners
    places = [p for p, f in enumerate(owners) if isinstance(f, NumberField) and f.column in columns]
    gaps = np.isnan(raw)[:, places]
    if count := np.count_nonzero(gaps):
        row, place = np.unravel_index(gaps.argmax(), gaps.shape)
        others = f" here and in {count - 1:,} more cell(s)" if count > 1 else ""
        where = table.where(int(row), owners[places[place]].column)
        notice(f"{where}: a number is missing{others}, and is taken as {taken_as}.")


def _read_fields(fields: Sequence[Field], record: Record, unknown: list[str]) -> list[float]:
    numbers: list[float] = []
    for each in fields:
        numbers += each.read(record.get(each.column), unknown)
    return numbers


def _at_row(problem: UserError, place: int, inputs: Sequence[Any] | Array) -> UserError:
    if isinstance(inputs, Rows):
        return UserError(f"{inputs.table.where(place)}: {problem}")
    return UserError(f"Row {place + 1}: {problem}") if len(inputs) > 1 else problem
