"""CSV and its relatives. The standard library reads them, once the separator is known."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, TextIO

from engrain.support.errors import UserError
from engrain.support.output.notices import notice
from engrain.support.rows.grid import (
    HEAD_ROWS,
    Record,
    filled_records,
    find_header,
    is_blank_line,
    skipping,
    table_from_grid,
)
from engrain.support.rows.table import Table, loose_name

if TYPE_CHECKING:
    from _csv import Reader

MAX_CELL_CHARACTERS = 10_000_000
_SNIFFED_CHARACTERS = 8_000
_SEPARATORS = "\t;|,"  # A tie goes to the mark that is the least likely to stand inside values.
_NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class _Dialect:
    separator: str
    quoted: bool = True
    escape: str | None = None


class _BrokenQuotes(UserError):
    pass


def read_delimited(
    source: str, open_text: Callable[[], TextIO], expected: Collection[str], *, may_be_prose: bool
) -> Table:
    """Read a table or, as `may_be_prose` makes likelier, a text on each line.

    Quoting is standard unless the file breaks the standard, which no sample can rule out.
    """
    separator = _separator(open_text())
    dialects = [_Dialect(separator), _Dialect(separator, escape="\\")]
    if separator == "\t" or may_be_prose:  # A text may then begin with a quotation mark.
        dialects.append(_Dialect(separator, quoted=False))
    problems = []
    for dialect in dialects:
        try:
            return _read(source, open_text, dialect, expected, may_be_prose and separator != "\t")
        except _BrokenQuotes as problem:
            problems.append(problem)
    raise problems[0]


def _separator(file: TextIO) -> str:
    """The mark that cuts the most lines to one width. `csv.Sniffer` is misled by titles."""
    sample = file.read(_SNIFFED_CHARACTERS) + file.readline(_SNIFFED_CHARACTERS)
    dialects = [_Dialect(mark) for mark in _SEPARATORS] + [_Dialect("\t", quoted=False)]
    dialects += [_Dialect(mark, escape="\\") for mark in _SEPARATORS]
    found = [dialect for dialect in dialects if dialect.separator in sample] or [_Dialect(",")]
    return max(found, key=lambda dialect: _even_lines(sample.split("\n"), dialect)).separator


def _even_lines(lines: list[str], dialect: _Dialect) -> int:
    """How many of `lines` belong to records of the commonest width above one."""
    reader, read = _reader(lines, dialect), 0
    by_width: Counter[int] = Counter()
    try:
        for cells in reader:
            by_width[len(cells)] += (reader.line_num - read) * (len(cells) > 1)
            read = reader.line_num
    except csv.Error:
        if reader.line_num == len(lines) and by_width.total():  # The sample ends inside a value.
            return max(by_width.values()) + len(lines) - read
    return max(by_width.values(), default=0)


def _read(
    source: str,
    open_text: Callable[[], TextIO],
    dialect: _Dialect,
    expected: Collection[str],
    may_be_prose: bool,
) -> Table:
    head = list(islice(filled_records(_records(source, open_text(), dialect)), HEAD_ROWS))
    if _lacks_header(head, expected, may_be_prose):
        notice(f"{source} has no column names; reading each line as a text.")
        lines = _records(source, open_text(), replace(dialect, separator=_NO_SEPARATOR))
        texts = skipping(source, lines, is_blank_line)
        return Table.from_numbered_rows(((n, {"text": cells[0]}) for n, cells in texts), source)
    if _is_one_column(head):
        dialect = replace(dialect, separator=_NO_SEPARATOR)
    return table_from_grid(
        source,
        _records(source, open_text(), dialect),
        is_text=True,
        usual_decimal_mark="," if dialect.separator == ";" else ".",
    )


def _reader(lines: Iterable[str], dialect: _Dialect) -> "Reader":
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    return csv.reader(
        (line.replace("\0", "") for line in lines),
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        escapechar=dialect.escape,
        skipinitialspace=dialect.separator != _NO_SEPARATOR,  # A line of spaces is not `""`.
        strict=True,
    )


def _records(source: str, file: TextIO, dialect: _Dialect) -> Iterator[Record]:
    number = 0
    try:
        for number, cells in enumerate(_reader(file, dialect), start=1):
            yield number, cells
    except csv.Error as problem:
        if "field limit" in str(problem):
            raise UserError(
                f"{source}, row {number + 1}: a value runs past {MAX_CELL_CHARACTERS:,} characters; "
                "shorten it, or close its quotes."
            ) from None
        raise _BrokenQuotes(
            f"{source}, row {number + 1}: a value in quotes does not end properly ({problem}); "
            'close it, and write a quote inside it as "".'
        ) from None


def _is_one_column(head: list[Record]) -> bool:
    """Whether a lone first cell names a column of unquoted texts, rather than being a title."""
    if not head or len(head[0][1]) > 1:
        return False
    header, *body = (cells for _, cells in head[find_header(head) :])
    ragged = sum(len(cells) != len(header) for cells in body) > max(1, len(body) / 10)
    unlike_names = 2 * sum(map(_is_unlike_a_name, header)) >= len(header)
    return len(header) == 1 or ragged or (unlike_names and head[1][0] == head[0][0] + 1)


def _lacks_header(head: list[Record], expected: Collection[str], may_be_prose: bool) -> bool:
    if not head:
        return False
    header = head[find_header(head)][1]
    first = head[0][1]
    if len(first) == 1 and _is_one_column(head):
        has_title = len(header) == 1 and header is not first
        if loose_name(first[0]) in map(loose_name, ["text", *expected]):
            return False
        is_unexpected = bool(expected) or " " in first[0].strip()
        is_text = _is_unlike_a_name(first[0]) or (may_be_prose and is_unexpected)
        return is_text and not has_title
    mostly_phrases = 2 * sum(" " in cell.strip() or "=" in cell for cell in header) >= len(header)
    has_label = "label" in (cell.strip().lower() for cell in header)
    return may_be_prose and mostly_phrases and any(map(_is_unlike_a_name, header)) and not has_label


def _is_unlike_a_name(cell: str) -> bool:
    return re.search(r"=|\b\d+\b|[.?!。？！]$|(\S+ ){3}", cell[:200].strip()) is not None
