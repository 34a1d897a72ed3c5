"""Files of records: JSON, JSON Lines, Parquet and Arrow. Large ones are read a piece at a time."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from engrain.judge.formats.files import MAX_FILE_BYTES, existing, is_gzipped, read_text
from engrain.support.errors import UserError
from engrain.support.inputs.arrow import ArrowError, read_columns
from engrain.support.inputs.documents import json_value, json_values
from engrain.support.inputs.streams import read_lines
from engrain.support.text import decode

Record = dict[str, Any]

_LINE_SUFFIXES = (".jsonl", ".ndjson")
_COLUMN_SUFFIXES = (".parquet", ".arrow")
_NO_RECORD = (b"#", b"//", b"```")  # A comment or fence must not count as an unsolved problem.
_ROWS_A_BATCH = 8  # A problem with its tests and solutions can take tens of megabytes.
_UNREAD_COLUMNS = ("solutions", "incorrect_solutions")  # Nearly all of CodeContests' bytes.


def holds_records(path: Path) -> bool:
    """Whether `path` is named as a file of records."""
    return _suffix(path) in (".json", *_LINE_SUFFIXES, *_COLUMN_SUFFIXES) and not path.is_dir()


def read_records(path: Path) -> Iterator[Record]:
    """The records of a file, parsed as they are needed."""
    return (load() for load in scan_records(path))


def scan_records(path: Path) -> Iterator[Callable[[], Record]]:
    """For each record, a function that parses it. One that is skipped or bad spoils no other."""
    if _suffix(path) in _LINE_SUFFIXES and _has_a_record_a_line(path):
        loaders = (partial(_parse_line, *numbered, path) for numbered in _lines(path))
    else:
        values = _rows(path) if _suffix(path) in _COLUMN_SUFFIXES else _values(path)
        loaders = (partial(_as_record, value, path) for value in values)
    if (first := next(loaders, None)) is None:
        raise UserError(f"{path} is empty: put a problem in it.")
    yield first
    yield from loaders


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _values(path: Path) -> Iterator[object]:
    """Any run of JSON values, with the items of a list taken one by one."""
    for _, value in json_values(read_text(path), str(path)):
        yield from value if isinstance(value, list) else [value]


def _has_a_record_a_line(path: Path) -> bool:
    """People also give this suffix to indented JSON, and save it as UTF-16. One line may be bad."""
    opening = [line for _, line in islice(_lines(path), 2)]
    if opening and opening[0].strip() == b"[":
        return False
    for line in opening:
        with suppress(UserError):
            if line.startswith(b"{") and json_value(line.decode(errors="replace"), str(path)):
                return True
    return False


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    for number, line in read_lines(existing(path), MAX_FILE_BYTES, gzipped=is_gzipped(path)):
        line = line.removeprefix(codecs.BOM_UTF8).rstrip(b", \t\r\n")
        if line and not line.startswith(_NO_RECORD):
            yield number, line


def _parse_line(number: int, line: bytes, path: Path) -> Record:
    source = f"{path}, line {number}"
    return _as_record(json_value(decode(line, source), str(path), number), source)


def _as_record(value: object, source: Path | str) -> Record:
    if not isinstance(value, dict):
        raise UserError(f"{source} must hold a JSON object for each problem.")
    return value


def _rows(path: Path) -> Iterator[Record]:
    existing(path).open("rb").close()  # A file that may not be read is not a damaged one.
    try:
        for columns in read_columns(path, _ROWS_A_BATCH, _UNREAD_COLUMNS):
            for row in zip(*columns.values(), strict=True):
                yield {k: cell for k, cell in zip(columns, row, strict=True) if cell is not None}
    except ArrowError:
        raise UserError(
            f"{path} is damaged, or neither Parquet nor Arrow: fetch it again."
        ) from None
