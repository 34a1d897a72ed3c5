"""JSON and JSON Lines. Nested values come through whole."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from engrain.support.inputs.documents import json_values
from engrain.support.rows.grid import skipping, table_from_grid
from engrain.support.rows.table import Table

_KEYS_OF_ROWS = ("data", "rows", "records", "items", "results", "examples")


def read_json(source: str, text: str, *, one_row_a_line: bool) -> Table:
    values = json_values(text, source)
    first = list(islice(values, 2))
    if len(first) == 1 and not (one_row_a_line and isinstance(first[0][1], dict)):
        return _table_of_document(source, first[0][1])
    return table_of_rows(source, chain(first, values), "line")


def _table_of_document(source: str, document: Any) -> Table:
    """The rows of one JSON value, in the layouts that APIs and data frames write."""
    match document:
        case {"columns": [*names], "data": [*rows]} | [[*names], *rows] if all(
            isinstance(row, list) for row in rows
        ):
            return table_from_grid(source, enumerate([names, *rows], start=1), is_text=False)
        case list():
            return table_of_rows(source, enumerate(document, start=1), "item")
        case dict():
            for key, rows in document.items():
                if (key in _KEYS_OF_ROWS or len(document) == 1) and _is_list_of(rows, dict):
                    return _table_of_document(source, rows)
            columns = list(document.values())
            if _is_list_of(columns, list):
                return Table.from_columns(document, source)
            if _is_list_of(columns, dict) and "".join(chain.from_iterable(columns)).isdigit():
                keys = dict.fromkeys(chain.from_iterable(columns))
                rows = [{name: cells.get(key) for name, cells in document.items()} for key in keys]
                return _table_of_document(source, rows)
    return _table_of_document(source, [document])


def table_of_rows(source: str, rows: Iterator[tuple[int, Any]], row_word: str) -> Table:
    named = ((number, {"text": row} if isinstance(row, str) else row) for number, row in rows)
    return Table.from_numbered_rows(skipping(source, named, _is_blank, row_word), source, row_word)


def _is_blank(row: Any) -> bool:
    """A lone empty value, as in `{"text": ""}`, is a row, and needs its answer."""
    if isinstance(row, dict):
        return len(row) != 1 and all(value in (None, "") for value in row.values())
    return row is None


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)
