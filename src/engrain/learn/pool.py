"""The user's question and rows, as distinct cases in a random order."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from engrain.classifier import Input, as_inputs, useful_columns
from engrain.decision import Content, Noul, Question, as_choice, content_text, parse_question
from engrain.learn.cases import Case, digest, find_option
from engrain.support.columns import as_text, is_missing
from engrain.support.errors import UserError, suggest
from engrain.support.output.notices import notice
from engrain.support.rows import Table, read_table

FEWEST_ROWS = 12
MOST_COMPARED = 20_000
MAX_NESTING = 64
_FIRST_ROUNDED = 2**53
_QUESTION_COLUMNS = ("question", "type", "instructions", "criteria")


@dataclass(frozen=True, eq=False)
class Row(Case):
    key: str
    """The same for the same case, in any file."""
    label: str | None
    """The user's own answer."""
    place: int
    """Its first place in the table."""


@dataclass(frozen=True)
class Pool:
    question: dict[str, Any]
    fixed: Question | None
    """The question, unless each row brings its own options."""
    rows: list[Row]
    """Shuffled by their keys, so that adding or moving some leaves the order of the others."""
    table: Table
    columns: list[str]
    label_column: str

    def input(self, case: Case) -> Input:
        """A case as a classifier takes it."""
        if self.fixed is None:
            return as_choice(case.state, case.question)
        return case.state if self._has_records else content_text(case.state)

    @cached_property
    def most_compared(self) -> int:
        """How many rows are read to choose among. Where options vary, each counts as a row."""
        if self.fixed:
            return MOST_COMPARED
        options = sum(len(row.question.options) for row in self.rows)
        return max(MOST_COMPARED * len(self.rows) // options, FEWEST_ROWS)

    def where(self, row: Row) -> str:
        return self.table.where(row.place)

    @cached_property
    def text_column(self) -> str | None:
        """The name of the one column, if each row is a text."""
        return self.columns[0] if self.fixed and not self._has_records else None

    @cached_property
    def _has_records(self) -> bool:
        states = [row.state for row in self.rows]
        if all(isinstance(state, dict) for state in states):
            return True
        are_numbers = all(isinstance(s, list) and all(map(_is_number, s)) for s in states)
        return are_numbers and len(set(map(len, states))) == 1


def gather(
    question: Mapping[str, Any], data: Any, label: str | None, features: Sequence[str], seed: int
) -> Pool:
    """Read `data`: a file, a data frame, or a list of texts or of records."""
    table, are_texts = _table(data)
    label_column = table.find(label or "label") if label or "label" in table else "label"
    others = [name for name in table.names if name != label_column]
    own = [name for name in others if name in _QUESTION_COLUMNS] if _has_options(table) else []
    columns = list(
        dict.fromkeys(map(table.find, [features] if isinstance(features, str) else features))
    )
    if label_column in columns:
        raise UserError(f"{label_column!r} cannot be both the label and a feature; leave it out.")
    columns = columns or useful_columns(table, [name for name in others if name not in own])
    if not columns and not own:
        raise UserError(f"{table.source} has no column besides the labels; add the inputs.")

    fixed = None if own else _fixed_question(question)
    questions = [fixed] * len(table) if fixed else _own_questions(question, table, own)
    labels = table.texts(label_column) if label_column in table else [""] * len(table)
    states = list(map(_as_json, table.texts("text"))) if are_texts else _states(table, columns)
    cases = zip(states, questions, labels, strict=True)
    rows = _distinct(table, cases, has_own_options=bool(own))
    if len(rows) < FEWEST_ROWS:
        raise UserError(
            f"{table.source} has {len(rows)} different row(s); give at least {FEWEST_ROWS}."
        )
    rows.sort(key=lambda row: digest([seed, row.key]))
    asked = fixed.model_dump() if fixed else dict(question)
    return Pool(asked, fixed, rows, table, columns, label_column)


def _table(data: Any) -> tuple[Table, bool]:
    """The rows, and whether they came as strings, which are texts even if they look like numbers."""
    if isinstance(data, str | os.PathLike):
        return read_table(data), False
    inputs = as_inputs(data)
    if isinstance(table := getattr(inputs, "table", None), Table):
        return table, False
    rows = inputs.tolist() if hasattr(inputs, "tolist") else inputs
    are_texts = all(isinstance(row, str) for row in rows)
    name = "text" if are_texts else "state"
    return Table.from_rows(r if isinstance(r, Mapping) else {name: r} for r in rows), are_texts


def _has_options(table: Table) -> bool:
    if "criteria" in table.names:
        return any(isinstance(cell, dict) for cell in table.cells("criteria"))
    asked = table.cells("question") if "question" in table.names else ()
    return any(isinstance(cell, dict) and "criteria" in cell for cell in asked)


def _fixed_question(given: Mapping[str, Any]) -> Question:
    if given.get("type") == "choice" and not given.get("criteria"):
        raise UserError(
            "The question has no options; give it `criteria`, or give each row its own."
        )
    question = parse_question(given)
    if len(question.options) < 2:
        raise UserError("The question has only one answer, so there is nothing to learn; add one.")
    for option in question.options:
        if not option or option != as_text(option):
            raise UserError(f"The option {option!r} is empty or has stray spaces; retype it.")
    return question


def _own_questions(shared: Mapping[str, Any], table: Table, names: list[str]) -> list[Question]:
    if shared.get("type") != "choice":
        raise UserError(f"The rows of {table.source} bring options, so ask a `choice` question.")
    questions = []
    for place, cells in enumerate(zip(*map(table.cells, names), strict=True)):
        row = dict(zip(names, cells, strict=True))
        own = row["question"] if isinstance(row.get("question"), dict) else row
        given = {key: own[key] for key in ("instructions", "criteria") if own.get(key) is not None}
        try:
            questions.append(parse_question({**shared, **_as_json(given)}))
        except UserError as problem:
            raise UserError(f"{table.where(place)}: {problem}") from None
    return questions


def _states(table: Table, columns: list[str]) -> list[Content]:
    """A lone text is the state itself, as is a lone `state`. Other columns make an object."""
    cells = [_values(table, name) for name in columns]
    if not columns:
        return [""] * len(table)
    if len(columns) == 1:
        kind = table.column(columns[0]).kind
        if kind == "text" or (kind == "nested" and columns == ["state"]):
            return [c if isinstance(c, dict | list) else as_text(c) for c in cells[0]]
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def _values(table: Table, name: str) -> list[Any]:
    """A column as JSON values, which are the same however the file spells its numbers."""
    column = table.column(name)
    if column.kind == "number" and not column.unit:
        return list(map(_exactly, table.numbers(column).tolist(), table.cells(name)))
    if column.kind in ("number", "date"):
        table.numbers(column)  # A cell that cannot be read is named before anything is paid.
    cells = table.cells(name)
    return [_as_json(c if isinstance(c, dict | list | bool) else as_text(c) or None) for c in cells]


def _exactly(number: float, cell: Any) -> Any:
    """A float would round a long account number, and the teacher be asked about another."""
    is_long = abs(number) >= _FIRST_ROUNDED and as_text(cell).removeprefix("-").isdecimal()
    return int(as_text(cell)) if is_long else _as_json(number)


def _as_json(value: Any, depth: int = 0) -> Any:
    if depth > MAX_NESTING:
        raise UserError(f"A row is nested more than {MAX_NESTING} deep; flatten it.")
    if isinstance(value, dict):
        return {_as_json(str(key)): _as_json(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(inner, depth + 1) for inner in value]
    if isinstance(value, float):
        is_whole = value.is_integer() and abs(value) < _FIRST_ROUNDED
        return int(value) if is_whole else value if math.isfinite(value) else None
    if isinstance(value, str):  # Half a surrogate pair, as a clipped emoji leaves, cannot be sent.
        return value if value.isascii() else value.encode(errors="replace").decode()
    return value if isinstance(value, int | None) else as_text(value)


def _distinct(
    table: Table, cases: Iterator[tuple[Content, Question, str]], has_own_options: bool
) -> list[Row]:
    firsts: dict[str, tuple[Content, Question, int]] = {}
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    empty = 0
    for place, (state, question, said) in enumerate(cases):
        values = state.values() if isinstance(state, dict) else [state or None]
        if not has_own_options and all(value is None for value in values):
            empty += 1
            continue
        key = digest([state, question.model_dump() if has_own_options else None])
        firsts.setdefault(key, (state, question, place))
        if said and (option := _own_label(question, said, table, place)):
            votes[key][option] += 1
    if empty:
        notice(f"{table.source}: {empty:,} row(s) have no input, and are left out.")
    if torn := [firsts[key][2] for key, counts in votes.items() if len(counts) > 1]:
        notice(f"{table.where(torn[0])}: its copies have other labels, so the commonest is taken.")
    labels = {key: counts.most_common(1)[0][0] for key, counts in votes.items()}
    return [Row(state, q, key, labels.get(key), place) for key, (state, q, place) in firsts.items()]


def _own_label(question: Question, said: str, table: Table, place: int) -> str | None:
    if (option := find_option(question, said)) or is_missing(said):
        return option
    hint = suggest(said, question.options)
    if isinstance(question, Noul):
        hint = "write yes or no, or give your two labels as the question's `criteria`."
    raise UserError(f"{table.where(place)}: the label {said[:80]!r} is not an option; {hint}")


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | None)
