"""Opening a file of rows. Its first bytes say what it is, so a wrong extension does no harm."""

import io
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import TextIO

from engrain.support.errors import UserError, suggest
from engrain.support.inputs.streams import read_bytes
from engrain.support.output.notices import notice
from engrain.support.rows.delimited import read_delimited
from engrain.support.rows.documents import read_json, table_of_rows
from engrain.support.rows.grid import table_from_grid
from engrain.support.rows.table import Table, loose_name
from engrain.support.text import find_encoding

MAX_BYTES = 4 * 2**30
_FORMATS = "CSV, TSV, JSON, JSON Lines, Parquet or xlsx"
_PANDAS_INDEX = "__index_level_"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(path: str | os.PathLike[str], expected: Collection[str] = ()) -> Table:
    """Read CSV, TSV, JSON, JSON Lines, Parquet or a workbook, gzipped or not. `-` is the input.

    `book.xlsx#Sales` names a sheet.
    The `expected` columns tell a column name from a one-word text at the top of plain lines.
    """
    source = "standard input" if str(path) == "-" else os.fspath(path)
    file, sheet = split_sheet(path)
    try:
        data = read_bytes(file, source, MAX_BYTES)
    except OSError as problem:
        raise UserError(f"Cannot read {source}: {problem.strerror}.") from None
    if data.startswith(_WORKBOOK_SIGNATURES):
        return _read_workbook(source, data, sheet)
    if sheet:
        raise UserError(f"{file} is not a workbook, so it has no sheet {sheet!r}; leave that out.")
    if data.startswith(b"PAR1"):
        return _read_parquet(source, data)
    if data.startswith(b"```"):  # Pasted from a chat. Empty lines keep the rows' numbers.
        data = re.sub(rb"\A.*|(?<=\n)```\s*\Z", b"", data)
    encoding = find_encoding(data, source)

    def open_text() -> TextIO:
        return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")

    suffix = Path(source.lower().removesuffix(".gz")).suffix
    opens_like_json = open_text().read(1000).lstrip().startswith(("{", "["))
    if suffix in (".json", ".jsonl", ".ndjson") or (
        opens_like_json and suffix not in (".csv", ".tsv")
    ):
        return read_json(source, open_text().read(), one_row_a_line=suffix != ".json")
    return read_delimited(source, open_text, expected, may_be_prose=suffix in ("", ".txt", ".log"))


def split_sheet(path: str | os.PathLike[str]) -> tuple[Path, str]:
    """The file of `book.xlsx#Sales`, and its sheet. A file with `#` in its name comes first."""
    whole = file = os.path.expanduser(path)
    while not os.path.exists(file) and "#" in file:
        file = file.rpartition("#")[0]
    return (Path(file), whole[len(file) + 1 :]) if os.path.isfile(file) else (Path(whole), "")


def _read_parquet(source: str, data: bytes) -> Table:
    from engrain.support.inputs.arrow import ArrowError, read_columns

    if not data.endswith(b"PAR1"):
        raise UserError(f"{source} is not a readable Parquet file: its end is missing.")
    try:
        [stored] = read_columns(data)
    except ArrowError as why:
        raise UserError(
            f"{source} is not a readable Parquet file ({why}); make it again."
        ) from None
    columns = {name: cells for name, cells in stored.items() if not name.startswith(_PANDAS_INDEX)}
    if any(not isinstance(cells, list) or None not in cells for cells in columns.values()):
        return Table.from_columns(columns, source)  # A column without gaps: no row is empty.
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return table_of_rows(source, enumerate(rows, start=1), "row")


def _read_workbook(source: str, data: bytes, wanted: str) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if wanted:
            names = [_sheet_named(source, wanted, workbook.sheet_names)]
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        rows = sheet.to_python(skip_empty_area=False)
    except (CalamineError, ValueError) as problem:
        raise UserError(
            f"{source} is not a workbook that can be opened ({problem}); save it as {_FORMATS}."
        ) from None
    if sum(other.height > 0 for other in sheets) > 1:
        notice(f"{source}: reading the largest sheet, {sheet.name!r}; add #NAME for another.")
    return table_from_grid(source, enumerate(rows, start=1), is_text=False)


def _sheet_named(source: str, wanted: str, names: list[str]) -> str:
    alike = [name for name in names if loose_name(name) == loose_name(wanted)]
    if not alike:
        raise UserError(f"{source}: there is no sheet {wanted!r}; {suggest(wanted, names)}")
    return wanted if wanted in alike else alike[0]
