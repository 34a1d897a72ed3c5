"""Examples as one flat table with its targets, checked so that mistakes are named early."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from engrain.classifier.answers import AnswerSpace, FlagSpace, LabelSpace, OptionSpace
from engrain.classifier.data.examples import Examples, Rows, useful_columns
from engrain.classifier.data.labels import count_labels
from engrain.classifier.data.records import (
    TEXT,
    Record,
    context_record,
    flatten,
    is_context,
    loosely,
    option_record,
    require_choice,
)
from engrain.classifier.settings import Settings
from engrain.classifier.targets import Targets, encode_targets
from engrain.classifier.types import Choice
from engrain.support.columns import as_text
from engrain.support.errors import UserError, option
from engrain.support.output.notices import notice
from engrain.support.rows import Table

MAX_LABELS = 2000
_MOST_CELLS = 500_000_000  # Rows times labels.
_FEWEST_ROWS = 4


@dataclass(frozen=True)
class Dataset:
    table: Table
    """A row for each example or, among options, for each option."""
    columns: list[str]
    targets: Targets
    only_texts: bool
    """The inputs came as strings, which are text even if they look like numbers."""
    validation: Examples | None

    @property
    def answers(self) -> AnswerSpace:
        return self.targets.answers


def build_dataset(
    examples: Examples, settings: Settings, validation: Examples | None = None
) -> Dataset:
    if not len(examples):
        raise UserError("There are no rows to train on; give some for each label.")
    answers = _answer_space(examples, settings)
    targets = encode_targets(answers, examples)
    if isinstance(answers, LabelSpace):
        totals = targets.weights @ targets.shares
        if np.count_nonzero(totals) < 2:
            only = answers.labels[int(totals.argmax())]
            raise UserError(
                f"All of {examples.source} has the label {only!r}; add rows of another."
            )
    if len(examples) < _FEWEST_ROWS:
        raise UserError(f"There are too few rows in {examples.source}; give at least four.")
    table, columns = _table(examples, settings) if answers.is_fixed else _options_table(examples)
    inputs = examples.inputs
    only_texts = not isinstance(inputs, Rows) and all(isinstance(row, str) for row in inputs)
    return Dataset(table, columns, targets, only_texts, validation)


def _answer_space(examples: Examples, settings: Settings) -> AnswerSpace:
    if _are_choices(examples.inputs):
        if settings.flags or settings.levels or settings.known_labels or settings.out_of_scope:
            raise UserError("Questions bring their own options; leave out the settings of labels.")
        return OptionSpace()
    if settings.flags:
        return FlagSpace(tuple(settings.flags))
    out_of_scope = as_text(settings.out_of_scope) or None
    return LabelSpace(tuple(_labels(examples, settings)), bool(settings.levels), out_of_scope)


def _are_choices(inputs: Any) -> bool:
    if isinstance(inputs, Rows):
        return inputs.are_choices
    first = inputs[0]
    if isinstance(first, Mapping) and first:
        return Rows(Table.from_rows([first])).are_choices
    return isinstance(first, Choice)


def _labels(examples: Examples, settings: Settings) -> list[str]:
    declared = [as_text(label) for label in settings.levels or settings.known_labels]
    counts = count_labels(examples)
    labels = declared or sorted(counts)
    out_of_scope = as_text(settings.out_of_scope)
    if out_of_scope and out_of_scope not in labels:
        if alike := get_close_matches(out_of_scope.casefold(), labels, n=1):
            notice(f"No row has the label {out_of_scope!r}; did you mean {alike[0]!r}?")
        labels.append(out_of_scope)
    are_many = not declared and len(labels) > max(20, 0.7 * len(examples))
    if are_many and not any(isinstance(label, Mapping) for label in examples.labels):
        raise UserError(
            f"Nearly every row of {examples.source} has a label of its own; "
            f"name the column of classes with {option('label')}."
        )
    if len(labels) > (most := min(MAX_LABELS, _MOST_CELLS // len(examples))):
        raise UserError(
            f"There are {len(labels):,} labels in {examples.source}, and for so many rows the most "
            f"is {most:,}; check that the right column holds the labels."
        )
    spellings: dict[str, str] = {}
    for label in labels:
        if (other := spellings.setdefault(loosely(label), label)) != label:
            notice(f"{examples.source}: {other!r} and {label!r} are taken as different labels.")
    lonely = {label for label in labels if counts[label] == 1} - {out_of_scope}
    for row, label in enumerate(examples.labels if lonely and not declared else ()):
        if not isinstance(label, Mapping) and as_text(label) in lonely and len(labels) > 1:
            others = f" (as do {len(lonely) - 1} more labels)" if len(lonely) > 1 else ""
            raise UserError(
                f"{examples.where(row)}: the label {as_text(label)!r} has only this row{others}; "
                f"add a second, correct or delete this one, or allow it with {option('known_labels')}."
            )
    return labels


def _table(examples: Examples, settings: Settings) -> tuple[Table, list[str]]:
    inputs, names = examples.inputs, list(settings.columns)
    if isinstance(inputs, Rows):
        if names:
            return inputs.table_for(names), names
        table, names = inputs.flat_table()
        return table, names if inputs.are_picked else useful_columns(table, names)
    if not names and not isinstance(inputs[0], Mapping):
        width = _width(inputs[0])
        names = [TEXT] if width is None else [f"x{place}" for place in range(width)]
    if isinstance(inputs, np.ndarray) and inputs.shape[1:] == (len(names),):
        return Table.from_columns(dict(zip(names, inputs.T, strict=True))), names
    if all(type(row) in (list, tuple) and len(row) == len(names) for row in inputs):
        cells = zip(*inputs, strict=True)
        return Table.from_columns(dict(zip(names, cells, strict=True))), names
    table = Table.from_rows(_record(row, names, place) for place, row in enumerate(inputs))
    return table, names or useful_columns(table, table.names)


def _record(row: Any, names: Sequence[str], place: int) -> Record:
    if isinstance(row, Mapping):
        return flatten(row)
    values = [row] if _width(row) is None else row
    if len(values) != len(names):
        expected = f"{len(names)}, one for each column" if names else "values by name"
        raise UserError(f"Row {place + 1} has {len(values)} value(s); give {expected}.")
    return dict(zip(names, values, strict=True))


def _width(row: Any) -> int | None:
    is_list = isinstance(row, Sequence | np.ndarray) and not isinstance(row, str | bytes)
    return len(row) if is_list else None


def _options_table(examples: Examples) -> tuple[Table, list[str]]:
    def records() -> Any:
        for number, choice in enumerate(map(require_choice, examples.inputs), start=1):
            context = context_record(choice)
            for name, description in choice.options.items():
                yield number, {**option_record(name, description), **context}

    table = Table.from_numbered_rows(records(), examples.source, "question")
    return table, sorted(table.names, key=is_context)
