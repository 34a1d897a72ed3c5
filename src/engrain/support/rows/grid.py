"""Finding the table in a grid of cells: a spreadsheet, or the records of a CSV file."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice, tee
from typing import Any

from engrain.support.columns import DecimalMark, as_text, parse_quantity
from engrain.support.errors import UserError
from engrain.support.output.notices import notice
from engrain.support.rows.cells import Block, in_blocks, pack_texts, pack_values
from engrain.support.rows.table import Table

Record = tuple[int, list[Any]]
"""A row's number in its file, and its cells. An empty cell is an empty string."""

HEAD_ROWS = 100
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale|合计|合計|итого):?", re.I)


def filled_records(records: Iterable[Record]) -> Iterator[Record]:
    return (record for record in records if not is_blank(record[1]))


def skipping(
    source: str,
    rows: Iterable[tuple[int, Any]],
    is_empty: Callable[[Any], bool],
    row_word: str = "row",
) -> Iterator[tuple[int, Any]]:
    """`rows` without the empty ones. Those that shift later rows' answers are pointed out."""
    first = skipped = before_a_row = 0
    for number, row in rows:
        if is_empty(row):
            first, skipped = first or number, skipped + 1
        else:
            before_a_row = skipped
            yield number, row
    if before_a_row:
        others = f" and {before_a_row - 1:,} more" if before_a_row > 1 else ""
        notice(f"{source}: skipping {row_word} {first}{others}, with no values to read.")


def is_blank(cells: list[Any]) -> bool:
    if cells and type(first := cells[0]) is str and first.strip():  # Nearly every row, quickly.
        return False
    return cells.count("") == len(cells) or not any(map(as_text, cells))


def is_blank_line(cells: list[str]) -> bool:
    """In a file of one column, `""` is a row with an empty cell, and needs its answer."""
    return cells != [""] and is_blank(cells)


def find_header(head: Sequence[Record]) -> int:
    """Which of the first records names the columns. Titles and notes above it fill fewer."""
    filled = [{i for i, cell in enumerate(cells) if as_text(cell)} for _, cells in head]
    body = filled[len(filled) // 2 :]
    counts = Counter(chain.from_iterable(body))
    in_use = sorted(place for place, count in counts.items() if 2 * count > len(body))
    if len(in_use) == 1 and _is_title_of_one_column(head):
        return 1
    must_name = set(in_use[1:] or in_use)  # pandas and R leave the first column unnamed.
    for index, places in enumerate(filled):
        if must_name <= places:
            above_is_header = index > 0 and len(filled[index - 1]) > 1
            return index - 1 if above_is_header and _has_numbers(head[index][1]) else index
    return 0


def _is_title_of_one_column(head: Sequence[Record]) -> bool:
    """Whether several words, an empty row and a single word come first, and then no more gaps."""
    if len(head) < 3:
        return False
    (title_row, title), (name_row, name), (next_row, _) = head[:3]
    words = [len(" ".join(map(as_text, cells)).split()) for cells in (title, name)]
    return words[0] > 1 == words[1] and title_row + 1 < name_row == next_row - 1


def table_from_grid(
    source: str, records: Iterable[Record], *, is_text: bool, usual_decimal_mark: DecimalMark = "."
) -> Table:
    """Read the rows under the header. `is_text` says that a stray separator could shift cells."""
    records, ahead = tee(records)
    head = list(islice(filled_records(ahead), HEAD_ROWS))
    del ahead  # Or `tee` would keep every record for it.
    if not head:
        raise UserError(f"There are no rows in {source}; it is empty.")
    start = find_header(head)
    header_number, header = head[start]
    if start:
        notice(f"{source}: the column names are on row {header_number}; skipping what is above.")
    names = _column_names(f"{source}, row {header_number}", header)

    is_empty = is_blank_line if is_text and len(header) == 1 else is_blank
    below = dropwhile(lambda record: record[0] <= header_number, records)
    body = skipping(source, below, lambda cells: cells == header or is_empty(cells))
    columns: dict[str, list[Block]] = {name: [] for name in names.values()}
    row_numbers = array("q")
    unnamed: set[int] = set()
    pack = pack_texts if is_text else pack_values
    for block in in_blocks(source, _without_total(source, body)):
        rows = [c if len(c) == len(header) else _fit(source, n, c, names, header) for n, c in block]
        for place, cells in enumerate(zip(*rows, strict=True)):
            if place in names:
                columns[names[place]].append(pack(cells))
            elif place not in unnamed and any(map(as_text, cells)):
                if is_text and place > min(names):
                    number = next(n for (n, _), c in zip(block, cells, strict=True) if as_text(c))
                    raise UserError(
                        f"{source}, row {number}: column {place + 1} has a value but no name; "
                        "name it, or put quotes around a value that holds the separator."
                    )
                unnamed.add(place)
                notice(f"{source}: skipping column {place + 1}, which has no name.")
        row_numbers.extend(number for number, _ in block)
    if not row_numbers:
        raise UserError(f"There are no rows in {source}, only the column names.")
    return Table(source, columns, row_numbers, usual_decimal_mark=usual_decimal_mark)


def _column_names(place: str, header: Sequence[Any]) -> dict[int, str]:
    names = {index: name for index, cell in enumerate(header) if (name := as_text(cell))}
    counted_from_zero = list(names.values()) == [str(index) for index in range(len(names))]
    if all(map(_is_number, names.values())) and not counted_from_zero:
        raise UserError(f"{place} holds numbers, not column names; add a row of names above it.")
    name, count = Counter(names.values()).most_common(1)[0]
    if count > 1:
        raise UserError(
            f"{place}: {count} columns are named {name!r}; "
            "the first row should give each column a name of its own."
        )
    return names


def _fit(
    source: str, number: int, cells: list[Any], names: dict[int, str], header: Sequence[Any]
) -> list[Any]:
    """`cells` at the header's width, if all that differs is empty cells at the end."""
    if len(cells) > max(names) and not any(map(as_text, cells[len(header) :])):
        return (cells + [""] * len(header))[: len(header)]
    advice = (
        "put quotes around a value that holds the separator"
        if len(cells) > len(header)
        else f"complete or delete the row that starts {as_text(cells[0])[:30]!r}"
    )
    values = "1 value" if len(cells) == 1 else f"{len(cells)} values"
    raise UserError(f"{source}, row {number} has {values} for {max(names) + 1} columns; {advice}.")


def _without_total(source: str, records: Iterator[Record]) -> Iterator[Record]:
    """Leave out a last row that says Total, and has only numbers and gaps besides."""
    if (last := next(records, None)) is None:
        return
    for record in records:
        yield last
        last = record
    texts = [as_text(cell) for cell in last[1]]
    first, *rest = [text for text in texts if text] or [""]
    if _TOTAL.fullmatch(first) and rest and "" in texts and all(map(_is_number, rest)):
        notice(f"{source}: skipping the totals on row {last[0]}.")
    else:
        yield last


def _is_number(text: str) -> bool:
    quantity = parse_quantity(text, ".") or parse_quantity(text, ",")
    return quantity is not None and not quantity.unit.isalpha()


def _has_numbers(cells: Sequence[Any]) -> bool:
    return any(_is_number(as_text(cell)) for cell in cells)
