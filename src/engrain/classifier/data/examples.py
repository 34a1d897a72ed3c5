"""Labelled rows, from Python or from a file."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from engrain.classifier.data.records import TEXT, flatten
from engrain.classifier.types import Array, Choice
from engrain.support.errors import UserError
from engrain.support.output.notices import collecting, notice
from engrain.support.rows import Table, read_table

_NAME_OF_AN_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|no|nr|#)\.?|index|idx|row([\W_]?num(ber)?)?|unnamed: 0|)|.*[a-z]I[dD]"
)
_COLUMNS_SHOWN, _CHARACTERS_SHOWN = 30, 300
_NAME_BY_PLACE = re.compile(rf"x\d+|{TEXT}")


class Rows(Sequence[Any]):
    """Some columns of a table as inputs. It is read a column at a time wherever it can be."""

    def __init__(self, table: Table, names: Sequence[str] | None = None) -> None:
        self.table = table
        self.names = list(table.names if names is None else names)
        self.are_picked = names is not None

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, place: int | slice) -> Any:
        return self._inputs[place]

    @cached_property
    def are_choices(self) -> bool:
        if "criteria" in self.names:
            return isinstance(self.table.cells("criteria")[0], Mapping)
        question = self.table.cells("question")[0] if "question" in self.names else None
        return isinstance(question, Mapping) and "criteria" in question

    def flat_table(self) -> tuple[Table, list[str]]:
        """The table and its input columns, with nested values spread over columns of their own."""
        if all(self.table.column(name).kind != "nested" for name in self.names):
            return self.table, self.names
        table = Table.from_rows(map(flatten, self._inputs), self.table.source)
        return table, list(table.names)

    def table_for(self, columns: Sequence[str]) -> Table:
        """A table with `columns`, which are matched by place if they never had names."""
        if all(name in self.table for name in columns):
            return self.table
        table, names = self.flat_table()
        if all(name in table for name in columns):
            return table
        unnamed = all(map(_NAME_BY_PLACE.fullmatch, columns)) or len(columns) == 1
        if unnamed and len(names) == len(columns) and not any(name in table for name in columns):
            found, wanted = (", ".join(map(repr, each)) for each in (names, columns))
            notice(f"{table.source}: reading the column(s) {found} as {wanted}.")
            by_place = {new: table.cells(old) for new, old in zip(columns, names, strict=True)}
            return Table.from_columns(by_place, table.source)
        for name in columns:
            table.find(name)
        return table

    @cached_property
    def _inputs(self) -> list[Any]:
        cells = zip(*map(self.table.cells, self.names), strict=True)
        inputs: list[Any] = [dict(zip(self.names, row, strict=True)) for row in cells]
        for place, row in enumerate(inputs if self.are_choices else []):
            try:
                inputs[place] = Choice.from_row(row)
            except UserError as problem:
                raise UserError(f"{self.table.where(place)}: {problem}") from None
        return inputs


@dataclass(frozen=True)
class Examples:
    inputs: Sequence[Any] | Array
    labels: Sequence[Any] | Array
    """For each input: a label, `{label: probability}`, `{option: value}` or `{flag: bool}`."""
    weights: Sequence[float] | Array | None = None
    notices: tuple[str, ...] = ()
    """What reading their file had to point out."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "inputs", as_inputs(self.inputs))
        for name in ("labels",) if self.weights is None else ("labels", "weights"):
            given = getattr(self, name)
            if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
                raise UserError(f"Give the {name} as a list, with one for each input.")
            values = given.tolist() if hasattr(given, "tolist") else list(given)
            if len(values) != len(self.inputs):
                raise UserError(f"There are {len(self.inputs)} inputs but {len(values)} {name}.")
            object.__setattr__(self, name, values)

    def describe(self, places: Sequence[int]) -> list[tuple[str, str]]:
        """Where each of these rows stands, and the start of its input, for a person to read."""
        if not isinstance(rows := self.inputs, Rows):
            return [(f"row {at + 1}", str(rows[at])[:_CHARACTERS_SHOWN]) for at in places]
        parts: list[list[str]] = [[] for _ in places]
        for name in rows.names[:_COLUMNS_SHOWN] if places else ():
            cells, heading = rows.table.cells(name), f"{name}: " * (len(rows.names) > 1)
            for each, at in zip(parts, places, strict=True):
                each += [] if cells[at] is None else [f"{heading}{cells[at]}"]
        texts = ("; ".join(each)[:_CHARACTERS_SHOWN] for each in parts)
        return list(zip(map(rows.table.where, places), texts, strict=True))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def source(self) -> str:
        return self.inputs.table.source if isinstance(self.inputs, Rows) else "the rows"

    def where(self, row: int) -> str:
        """The place of a row, to open a message with."""
        return self.inputs.table.where(row) if isinstance(self.inputs, Rows) else f"Row {row + 1}"


def as_inputs(inputs: Any) -> Sequence[Any] | Array:
    """A batch from a list, an array, a table, a data frame or a series."""
    if isinstance(inputs, str | Mapping | Choice):
        raise UserError("Give a list of inputs, even if there is only one.")
    if hasattr(inputs, "columns"):
        inputs = Table.from_columns({name: _cells(inputs[name]) for name in inputs.columns})
    if isinstance(inputs, Table):
        return Rows(inputs)
    return inputs if isinstance(inputs, Sequence | np.ndarray) else list(inputs)


def read_inputs(path: str | Path, columns: Collection[str] = ()) -> Rows:
    """Read a file of rows for a classifier that takes `columns`. It will ignore any others."""
    table = read_table(Path(path), columns)
    others = [name for name in table.names if name.casefold() != "label"]
    return Rows(table, others or table.names)


def read_examples(
    path: str | Path,
    label: str = "label",
    features: Sequence[str] | None = None,
    flags: Sequence[str] = (),
    weight: str | None = None,
) -> Examples:
    """Read a file of rows, whose answers are in the column `label` or in the columns `flags`.

    The inputs are `features`, or else every other column that is neither empty nor a row number.
    """
    with collecting() as notices:
        examples = examples_of(read_table(Path(path)), label, features, flags, weight)
    return replace(examples, notices=tuple(notices))


def examples_of(
    table: Table,
    label: str,
    features: Sequence[str] | None,
    flags: Sequence[str],
    weight: str | None = None,
) -> Examples:
    labels: Sequence[Any]
    if flags:
        answers = zip(*map(table.labels, flags), strict=True)
        labels = [dict(zip(flags, row, strict=True)) for row in answers]
    else:
        labels = table.cells(label)
        if not any(issubclass(kind, dict | list) for kind in set(map(type, labels))):
            labels = table.labels(label)
    weights = None if weight is None else table.numbers(_number_column(table, weight))
    taken = {table.find(name) for name in (*(flags or [label]), *filter(None, [weight]))}
    names = [table.find(name) for name in features or ()]
    if clash := taken.intersection(names):
        raise UserError(f"{clash.pop()!r} cannot be both an answer and a feature; leave it out.")
    names = list(dict.fromkeys(names)) or _other_columns(table, taken)
    return Examples(Rows(table, names), labels, weights)


def _other_columns(table: Table, taken: set[str]) -> list[str]:
    names = [name for name in table.names if name not in taken]
    if not names:
        raise UserError(f"{table.source} has no column besides the labels; add the inputs.")
    return useful_columns(table, names)


def useful_columns(table: Table, names: Sequence[str]) -> list[str]:
    """Those of `names` that are neither empty nor a row number, or else all of them."""
    reasons = {name: "only identifies the rows" for name in names if _identifies_rows(table, name)}
    reasons |= {name: "is empty" for name in names if _is_empty(table, name)}
    if len(reasons) == len(names):
        return list(names)
    for name, reason in reasons.items():
        notice(f"{table.source}: {name!r} {reason}, so it is not a feature.")
    return [name for name in names if name not in reasons]


def _is_empty(table: Table, name: str) -> bool:
    return table.column(name).kind == "text" and not any(table.texts(name))


def _identifies_rows(table: Table, name: str) -> bool:
    """In a file sorted by label, a row number would look like a perfect feature."""
    if not _NAME_OF_AN_IDENTIFIER.fullmatch(name):
        return False
    texts = table.texts(name)
    return len(set(texts)) == len(texts) and not any(" " in t or "." in t for t in texts)


def _number_column(table: Table, name: str) -> Any:
    if (column := table.column(name)).kind != "number":
        raise UserError(f"{table.source}: the weights in {column.name!r} should be numbers.")
    return column


def _cells(series: Any) -> Any:
    values = np.asarray(series)
    if values.dtype.kind == "M":
        return [None if text == "NaT" else text for text in np.datetime_as_string(values, "s")]
    if values.dtype.kind == "O" and hasattr(series, "isna"):  # pandas has its own missing values.
        return [None if gap else cell for cell, gap in zip(values, series.isna(), strict=True)]
    return values
