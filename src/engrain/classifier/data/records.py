"""Every kind of input as flat records, whose keys are the classifier's columns."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from engrain.classifier.types import Array, Choice
from engrain.support.errors import UserError
from engrain.support.rows import Names

Record = Mapping[str, Any]

OPTION, DESCRIPTION, INSTRUCTIONS, STATE = "option", "description", "instructions", "state"
TEXT = "text"
MAX_NESTING = 64

_PLAIN = frozenset((str, int, float, bool, type(None)))  # Asking an abstract class is slow.


def flatten(value: Any, name: str = "", depth: int = 0) -> dict[str, Any]:
    """Nested objects and lists of numbers as columns: `user.age`, `readings.0`."""
    if depth > MAX_NESTING:
        raise UserError(f"The input is nested more than {MAX_NESTING} deep; flatten it.")
    if isinstance(value, Mapping):
        items: Any = value.items()
    elif isinstance(value, list | tuple | np.ndarray) and all(map(_is_number, value)):
        items = enumerate(value)
    else:
        return {name: value}
    flat: dict[str, Any] = {}
    for key, item in items:
        column = f"{name}.{key}" if name else str(key)
        if type(item) in _PLAIN:
            flat[column] = item
        else:
            flat |= flatten(item, column, depth + 1)
    return flat


def as_record(row: Any, columns: Sequence[str]) -> Record:
    """A text, a list of values or a mapping, with a value for each of `columns`."""
    if isinstance(row, str):
        if len(columns) == 1:
            return {columns[0]: row}
        raise UserError(f"This task takes {_listed(columns)}, not one text; give each a value.")
    if isinstance(row, Mapping):
        return row if all(name in row for name in columns) else _matched(row, columns)
    if not isinstance(row, Sequence | np.ndarray) or isinstance(row, bytes):
        raise UserError(f"This task takes {_listed(columns)}, not a {type(row).__name__}.")
    if len(row) != len(columns):
        raise UserError(f"This task takes {_listed(columns)}, but got {len(row)}.")
    for name, value in zip(columns, row, strict=True):
        if isinstance(value, float | np.floating) and not math.isfinite(value):
            raise UserError(f"Column {name!r} is {value}; give a number, or null if it is unknown.")
    return dict(zip(columns, row, strict=True))


def as_numbers(rows: list[Any], columns: Sequence[str]) -> Array | list[Any]:
    """`rows` as an array, if all that they hold is finite numbers and None. Else as they are."""
    kinds = set(map(type, rows))
    if kinds == {dict}:
        cells = [row.get(name, "") for row in rows for name in columns]
    elif kinds <= {list, tuple} and set(map(len, rows)) == {len(columns)}:
        cells = list(chain.from_iterable(rows))
    else:
        return rows
    if set(map(type, cells)) <= {int, float, type(None)}:
        with suppress(OverflowError):
            numbers = np.array(cells, float)
            if all(cells[place] is None for place in np.flatnonzero(~np.isfinite(numbers))):
                return numbers.reshape(len(rows), len(columns))
    return rows


def option_record(name: str, description: Any) -> Record:
    if isinstance(description, str) or not isinstance(description, Mapping):
        return {OPTION: name, **flatten(description, DESCRIPTION)}
    record = {
        f"{DESCRIPTION}.{key}" if key == OPTION or is_context(key) else key: value
        for key, value in flatten(description).items()
    }
    return {OPTION: name, **record}


def context_record(choice: Choice, with_state: bool = True) -> Record:
    record = flatten(choice.instructions, INSTRUCTIONS)
    return record | flatten(choice.state, STATE) if with_state else record


def is_context(column: str) -> bool:
    """Whether a column of a choice is the same for all of its options."""
    return column.partition(".")[0] in (INSTRUCTIONS, STATE)


def require_choice(row: Any) -> Choice:
    if isinstance(row, Mapping):
        return Choice.from_row(row)
    if not isinstance(row, Choice) or not row.options:
        raise UserError("This task chooses among options; give a question with its `criteria`.")
    return row


def loosely(text: str) -> str:
    """One spelling for `Paris`, `PARIS` and `Paris.`."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return plain.removesuffix(".") or plain


def _matched(row: Record, columns: Sequence[str]) -> Record:
    flat = flatten(row)
    find = Names(flat, "the input").find
    return {name: flat[find(name)] for name in columns}


def _is_number(value: Any) -> bool:
    return value is None or isinstance(value, Real)


def _listed(columns: Sequence[str]) -> str:
    shown = ", ".join(columns[:6]) + (", ..." if len(columns) > 6 else "")
    return f"{len(columns)} value{'s' * (len(columns) != 1)} ({shown})"
