"""Rows under named columns. Cells stay as typed until a column is asked for as numbers or texts."""

import re
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engrain.support.columns import Column, DecimalMark, as_text, parse_quantity
from engrain.support.errors import UserError, suggest
from engrain.support.output.notices import notice
from engrain.support.rows.cells import (
    Block,
    in_blocks,
    pack_values,
    plain_numbers,
    sample_cells,
    unpack,
)
from engrain.support.rows.inference import (
    infer_column,
    shown_day_orders,
    shown_decimal_mark,
    stray_among_numbers,
)

MAX_COLUMNS = 100_000
MAX_ABSENT_CELLS = 200_000_000


class Names:
    """Names of columns, found whatever their letter case, spaces and underscores."""

    def __init__(self, names: Collection[str], source: str) -> None:
        self._names = names
        self._source = source

    def __contains__(self, name: str) -> bool:
        return name in self._names or loose_name(name) in self._by_loose_name

    def find(self, name: str) -> str:
        if name in self._names:
            return name
        if matches := self._by_loose_name.get(loose_name(name)):
            if len(matches) == 1:
                return matches[0]
            raise UserError(f"{name!r} could be any of {matches} in {self._source}; rename one.")
        raise UserError(
            f"There is no column {name!r} in {self._source}; {suggest(name, self._names)}"
        )

    @cached_property
    def _by_loose_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self._names:
            names.setdefault(loose_name(name), []).append(name)
        return names


class Table:
    """Made by `read_table`, `Table.from_rows` or `Table.from_columns`."""

    def __init__(
        self,
        source: str,
        columns: Mapping[str, Sequence[Block]],
        row_numbers: Sequence[int],
        row_word: str = "row",
        usual_decimal_mark: DecimalMark = ".",
    ) -> None:
        if not row_numbers or not columns:
            raise UserError(f"There are no rows in {source}; give at least one.")
        self.source = source
        self.names = tuple(columns)
        self._names = Names(columns, source)
        self._columns = columns
        self._row_numbers = row_numbers
        self._row_word = row_word
        self._usual_decimal_mark = usual_decimal_mark
        self._types: dict[str, Column] = {}
        self._told: set[str] = set()

    @classmethod
    def from_rows(cls, rows: Iterable[Mapping[str, Any]], source: str = "the rows") -> Self:
        """A table of mappings, whose values may be nested. A key that a row lacks is empty."""
        return cls.from_numbered_rows(enumerate(rows, start=1), source)

    @classmethod
    def from_numbered_rows(
        cls, rows: Iterable[tuple[int, Any]], source: str, row_word: str = "row"
    ) -> Self:
        columns: dict[Any, list[Block]] = {}
        gaps: list[Block] = []  # A column without values, whose blocks others share.
        row_numbers, values = array("q"), 0
        for block in in_blocks(source, rows):
            for number, row in block:
                if not isinstance(row, Mapping):
                    raise UserError(
                        f"{source}, {row_word} {number}: a row should have named values, "
                        'like {"text": "hello", "label": "greeting"}.'
                    )
            keys = dict.fromkeys(chain.from_iterable(row for _, row in block))
            columns |= {key: gaps.copy() for key in keys if key not in columns}
            gaps.append((None,) * len(block))
            values += sum(len(row) for _, row in block)
            _check_width(source, len(columns), len(row_numbers) + len(block), values)
            for key, blocks in columns.items():
                blocks.append(
                    pack_values([row.get(key) for _, row in block]) if key in keys else gaps[-1]
                )
            row_numbers.extend(number for number, _ in block)
        return cls(source, {str(k): blocks for k, blocks in columns.items()}, row_numbers, row_word)

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any], source: str = "the rows") -> Self:
        """A table of lists or arrays of one length. Arrays are not copied."""
        lengths = {name: len(cells) for name, cells in columns.items()}
        rows = max(lengths.values(), default=0)
        for name, length in lengths.items():
            if length != rows:
                raise UserError(f"{source}: column {name!r} has {length} values, not {rows}.")
        blocks: dict[str, list[Block]] = {
            str(name): [np.asarray(cells) if hasattr(cells, "dtype") else list(cells)]
            for name, cells in columns.items()
        }
        return cls(source, blocks, range(1, rows + 1))

    def __len__(self) -> int:
        return len(self._row_numbers)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def find(self, name: str) -> str:
        """The column that `name` means, forgiving letter case, spaces and underscores."""
        return self._names.find(name)

    def where(self, row: int, column: str | None = None) -> str:
        """The place of a row (counted from 0), as the user's editor or spreadsheet numbers it."""
        place = f"{self.source}, {self._row_word} {self._row_numbers[row]}"
        return place if column is None else f"{place}, column {column!r}"

    def cells(self, name: str) -> list[Any]:
        """A column's values as the file has them, nested ones whole, and None where empty."""
        return [None if isinstance(c, str) and not c else c for c in self._each_cell(name)]

    def rows(self) -> Iterator[dict[str, Any]]:
        for cells in zip(*map(self._each_cell, self.names), strict=True):
            values = (None if isinstance(cell, str) and not cell else cell for cell in cells)
            yield dict(zip(self.names, values, strict=True))

    def texts(self, column: Column | str) -> list[str]:
        """A column as trimmed texts, empty where there is no value."""
        name = column if isinstance(column, str) else column.name
        texts: list[str] = []
        seen: dict[str, str] = {}  # Repeats of a category are cleaned once, and share one string.
        for block in self._columns[self.find(name)]:
            cells = unpack(block) if isinstance(block, str) else list(map(as_text, unpack(block)))
            seen.update((cell, as_text(cell)) for cell in set(cells).difference(seen))
            texts += map(seen.__getitem__, cells)
        return texts

    def labels(self, name: str) -> list[str]:
        """A column as names, in which `007`, `NA` and `no` stay as they are."""
        labels = self.texts(name)
        if "" in labels:
            others = labels.count("") - 1
            raise UserError(
                f"{self.where(labels.index(''), self.find(name))}: the label is empty"
                + (f", as it is in {others:,} more" if others else "")
                + "; fill it in or delete the row."
            )
        return labels

    def column(self, name: str) -> Column:
        """Decide a column's type. Keep the result to read later files and single rows by."""
        name = self.find(name)
        if name not in self._types:
            self._types[name] = self._decide_type(name)
        return self._types[name]

    def _decide_type(self, name: str) -> Column:
        column = infer_column(name, self._sample(name))
        if column.kind == "text" and (stray := stray_among_numbers(self._sample(name))):
            notice(f"{self.source}: reading column {name!r} as text, since it has {stray[:40]!r}.")
        return self._as_spelled_here(column)

    def numbers(self, column: Column) -> NDArray[np.float64]:
        """A column of numbers, or of dates as days since 1970, with NaN where there is none."""
        name = self.find(column.name)
        column = self._as_spelled_here(column)
        parts: list[NDArray[np.float64]] = []
        known: dict[str, float] = {}
        first_row = 0
        for block in self._columns[name]:
            part = None if column.kind == "date" else plain_numbers(block, column.decimal_mark)
            if part is None:
                part = self._parse_each(column, unpack(block), first_row, known)
            parts.append(part)
            first_row += len(part)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _parse_each(
        self, column: Column, cells: Sequence[Any], first_row: int, known: dict[str, float]
    ) -> NDArray[np.float64]:
        numbers: list[float] = []
        try:
            for cell in cells:
                if not isinstance(cell, str):
                    numbers.append(column.parse(cell))
                    continue
                if cell not in known:
                    known[cell] = column.parse(cell)
                numbers.append(known[cell])
        except ValueError as problem:
            place = self.where(first_row + len(numbers), self.find(column.name))
            raise UserError(f"{place}: {problem}") from None
        return np.array(numbers)

    def _as_spelled_here(self, column: Column) -> Column:
        """`column` with this table's decimal mark or order of day and month, where it shows."""
        if column.kind == "date":
            orders = shown_day_orders(self._each_cell(column.name))
            if len(orders) > 1:
                raise UserError(
                    f"{self.where(orders[True], column.name)} has the day first, but "
                    f"{self._row_word} {self._row_numbers[orders[False]]} has the month first; "
                    "write all dates like 2024-01-31."
                )
            return replace(column, day_first=next(iter(orders), column.day_first))
        if column.kind != "number":
            return column
        if mark := shown_decimal_mark(self._marked_cells(column.name)):
            return replace(column, decimal_mark=mark)
        doubtful = next(self._marked_cells(column.name), None)
        if doubtful is None:
            return column
        if mark := self._decimal_mark_of_other_columns:
            return replace(column, decimal_mark=mark)
        if "," not in doubtful and self._usual_decimal_mark == ".":
            return replace(column, decimal_mark=".")
        if "," in doubtful and self._usual_decimal_mark == ",":
            column = replace(column, decimal_mark=",")
        if quantity := parse_quantity(doubtful.strip(), column.decimal_mark):
            reading = f"{doubtful!r} as {as_text(quantity.value)}"
            self._tell_once(f"{self.source}, column {column.name!r}: reading {reading}.")
        return column

    def _tell_once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            notice(message)

    @cached_property
    def _decimal_mark_of_other_columns(self) -> DecimalMark | None:
        numeric = (n for n in self.names if infer_column(n, self._sample(n)).kind == "number")
        marks = {shown_decimal_mark(self._marked_cells(name)) for name in numeric} - {None}
        return marks.pop() if len(marks) == 1 else None

    def _each_cell(self, name: str) -> Iterator[Any]:
        return chain.from_iterable(map(unpack, self._columns[self.find(name)]))

    def _marked_cells(self, name: str) -> Iterator[str]:
        """The column's texts that have a point or a comma beside a digit."""
        for block in self._columns[self.find(name)]:
            if isinstance(block, np.ndarray) and block.dtype.kind in "fiub":
                continue
            if isinstance(block, str) and "." not in block and "," not in block:
                continue
            yield from (c for c in unpack(block) if isinstance(c, str) and re.search(r"[.,]\d", c))

    def _sample(self, name: str) -> list[Any]:
        return sample_cells(self._columns[name])


def _check_width(source: str, columns: int, rows: int, values: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(f"There are more than {MAX_COLUMNS:,} columns in {source}.")
    if columns * rows - values > MAX_ABSENT_CELLS:
        raise UserError(
            f"The first {rows:,} rows of {source} have {columns:,} different keys, of which each "
            "has few; make such keys the values of one column."
        )


def loose_name(name: str) -> str:
    return re.sub(r"[\s_]+", " ", as_text(name)).casefold()
