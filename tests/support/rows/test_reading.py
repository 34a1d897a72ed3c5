import csv
import gzip
import io
import itertools
import json
import math
import re
import tracemalloc
from datetime import date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from arro3 import core as arrow
from arro3.io import write_parquet
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.support.columns import Column, as_text
from engrain.support.errors import UserError
from engrain.support.output.notices import collecting
from engrain.support.rows import Table, read_table, reading
from tests.paths import ROOT

CLEAN = 'text,price,label\n"Hello, café",1234.5,007\nit\'s; late,-0.75,NA\n"say ""no""",,no\n'
RECORDS = list(csv.reader(io.StringIO(CLEAN)))
ROWS = [
    {"text": text, "price": float(price) if price else None, "label": label}
    for text, price, label in RECORDS[1:]
]


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path)

    return read


def delimited(records, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(records)
    return text.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def parquet(rows):
    types = {"text": arrow.DataType.string(), "price": arrow.DataType.float64()}
    columns = {
        name: arrow.Array([row[name] for row in rows], types.get(name, types["text"]))
        for name in rows[0]
    }
    data = io.BytesIO()
    write_parquet(arrow.Table.from_pydict(columns), data)
    return data.getvalue()


def numbers(table, name):
    return [None if math.isnan(x) else x for x in table.numbers(table.column(name))]


def one_column(*cells):
    return Table.from_columns({"x": cells})


SAME_ROWS = {
    "clean.csv": CLEAN,
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "unicode-text.txt": delimited(RECORDS, delimiter="\t").encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "decomposed.csv": CLEAN.replace("é", "e\u0301"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "mixed-ends.csv": CLEAN.replace("\n", "\r\n", 2),
    "empty-rows.csv": CLEAN.replace("\n", "\n,,\n  \n\n"),
    "title.csv": "Sales, March\n\n" + CLEAN,
    "title-and-quotes.csv": "Sales, March\n"
    + delimited(RECORDS, delimiter=";", quoting=csv.QUOTE_ALL),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "fenced.jsonl": "\n".join(["```json", *map(json.dumps, ROWS), "```"]),
    "comments.csv": "# Exported 2024-01-01\n# by the shop\n" + CLEAN,
    "sep-line.csv": "sep=;\n" + delimited(RECORDS, delimiter=";"),
    "total.csv": CLEAN + "Total,1233.75,\n",
    "header-twice.csv": CLEAN + "text,price,label\n",
    "header-case.csv": CLEAN.replace("text,price", "Text ,PRICE"),
    "trailing-separator.csv": CLEAN.replace("\n", ",\n"),
    "pandas-index.csv": delimited([[i - 1 if i else "", *row] for i, row in enumerate(RECORDS)]),
    "pipes.csv": delimited(RECORDS, delimiter="|"),
    "backslashes.csv": CLEAN.replace('""no""', '\\"no\\"'),
    "german.csv": delimited(RECORDS, delimiter=";").replace("1234.5", "1.234,5"),
    "name [1] #.csv": CLEAN,
    "list.json": json.dumps(ROWS, indent=1),
    "wrapped.json": json.dumps({"count": 3, "data": ROWS}),
    "split.json": json.dumps({"columns": RECORDS[0], "data": [[*r.values()] for r in ROWS]}),
    "lists.json": json.dumps({name: [row[name] for row in ROWS] for name in ROWS[0]}),
    "frame.json": json.dumps({n: {i: row[n] for i, row in enumerate(ROWS)} for n in ROWS[0]}),
    "lines.jsonl": "\n\n{}\n".join(map(json.dumps, ROWS)),
    "lines-misnamed.txt": "\n".join(map(json.dumps, ROWS)),
    "sheet.xlsx": workbook([RECORDS[0], *([*row.values()] for row in ROWS)]),
    "later-sheet.xlsx": workbook([["Notes"]], [["Sales"], [], *([None, *r] for r in RECORDS)]),
    "plain.parquet": parquet(ROWS),
    "empty-row.parquet.gz": gzip.compress(parquet([*ROWS, dict.fromkeys(ROWS[0])])),
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_every_way_of_saving_gives_the_same_rows(read, name):
    table = read(SAME_ROWS[name], name)
    assert len(table.names) == 3
    assert table.texts("text") == ["Hello, café", "it's; late", 'say "no"']
    assert numbers(table, "price") == [1234.5, -0.75, None]
    assert table.labels("label") == ["007", "NA", "no"]


@pytest.mark.slow
@settings(max_examples=300)
@given(
    texts=st.lists(st.text("ab1 ,;|\t\"'\n\\#é.=", max_size=12), min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_reads_back(tmp_path_factory, texts, delimiter, quoting):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    records = [["text", "label"], *([text, "yes"] for text in texts)]
    path.write_bytes(delimited(records, delimiter=delimiter, quoting=quoting).encode())
    assert read_table(path).texts("text") == [text.strip() for text in texts]


@pytest.mark.parametrize(
    "texts",
    [
        ["hello, there", "what is up", "I lost, my card, now", "ok"],
        ["cpu=1; disk=2", "cpu=3; disk=4", "cpu=5; disk=6"],
        ["Yes, please.", "No, thanks.", "Well, maybe."],
    ],
)
def test_one_column_of_unquoted_texts_is_not_split(read, texts):
    assert read("\n".join(["text", *texts])).texts("text") == texts


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("texts.csv", ["Where is my card?", "hello", "Yes, please"]),
        ("texts.txt", ["lost card", "hello", '"Best" ever, they said']),
        ("texts.txt", ["Hello, where is my card?", "hello", "Yes, please, now"]),
        ("alerts.log", ["cpu at 99%; took 3 ms", "disk at 2%; took 5 ms"]),
    ],
)
def test_lines_without_a_header_keep_the_first(read, name, texts):
    assert read("\n".join(texts), name).texts("text") == texts


def test_one_column_may_have_a_title(read):
    assert read("Messages from March 2024\n\ntext\nhi\nbye\n").texts("text") == ["hi", "bye"]


def test_tab_separated_texts_may_begin_with_a_quotation_mark(read):
    table = read('text\tlabel\n"Best" ever\ta\n"open\tb\n', "rows.tsv")
    assert table.texts("text") == ['"Best" ever', '"open']


def test_a_legacy_encoding_may_first_show_late_in_the_file(read):
    text = "text,label\n" + "plain,a\n" * 40_000 + "Это последняя строка нашего файла,b\n"
    assert read(text.encode("cp1251")).texts("text")[-1] == "Это последняя строка нашего файла"


def test_nested_rows_come_through_whole(read):
    rows = [
        {"criteria": {"up": "2 steps", "left": {"far": [1, None]}}, "label": "up"},
        {"criteria": {"right": "1 step"}, "label": {"right": 0.5}},
    ]
    for some in (rows, rows[:1]):
        table = read("\n".join(map(json.dumps, some)), "rows.jsonl")
        assert list(table.rows()) == some
        assert table.column("criteria").kind == "nested"


def test_a_key_may_first_appear_late():
    table = Table.from_rows([{"a": 1.0}] * 3000 + [{"a": 2.0, "b": 5}])
    assert numbers(table, "b") == [None] * 3000 + [5]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "x.csv", "no rows in .*x.csv"),
        ("a,b\n", "x.csv", "only the column names"),
        ("a,b\n1,2\n\n1,2,3\n4,5\n", "x.csv", "x.csv, row 4 has 3 values for 2 columns"),
        ("a,b,c\n1,2,3\n1,2\n", "x.csv", "row 3 has 2 values for 3 columns"),
        ("a,b,\n1,2,\n1,2,3\n4,5,\n", "x.csv", "row 3: column 3 has a value but no name"),
        ('a,b\n1,2\n"open,3\n4,5\n', "x.csv", "row 3: a value in quotes does not end"),
        ("a,a\n1,2\n", "x.csv", "2 columns are named 'a'"),
        ("1.5,2\n3,4\n", "x.csv", "numbers, not column names"),
        ('{"a": 1}\n{"a": }\n', "x.jsonl", "x.jsonl, line 2: this is not valid JSON"),
        ("[1, 2]", "x.json", "item 1: a row should have named values"),
        pytest.param("[" * 100_000, "x.json", "nested too deeply", id="deep"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "x.csv.gz", "unfinished gzip"),
        ("a\nZürich café\nKöln naïve\n".encode() + b"\xe9\n", "x.csv", "line 4: this is not UTF-8"),
        (b"PAR1 damaged PAR1", "x.parquet", "not a readable Parquet file"),
        (b"PAR1 and no more", "x.parquet", "not a readable Parquet file"),
        (b"PK\x03\x04 and no more", "x.xlsx", "not a workbook"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(32)), "x.png", "not a text file"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(read, content, name, message):
    with pytest.raises(UserError, match=message):
        read(content, name)


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path, tmp_path / "none.csv"):
        with pytest.raises(UserError, match="Cannot read"):
            read_table(path)


def test_the_size_limit_applies_after_unpacking(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 10_000)
    with pytest.raises(UserError, match="holds more than"):
        read(gzip.compress(b"a\n" * 10_000))


def test_a_bad_cell_is_placed_by_file_row_and_column(read):
    table = read("age,label\n\n" + "".join(f"{n},a\n" for n in range(3000)) + "old,\n")
    with pytest.raises(UserError, match=r"rows.csv, row 3003, column 'age': 'old' is not a number"):
        numbers(table, "age")
    with pytest.raises(UserError, match=r"row 3003, column 'label': the label is empty"):
        table.labels("Label")
    with pytest.raises(UserError, match=r"no column 'lable' in .*did you mean 'label'"):
        table.labels("lable")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "?", "n/a", "#DIV/0!", " 2 ", None], [1, None, None, None, None, 2, None]),
        (["1", "NA", "N/A", "?", "null", "NULL"], [1, None, None, None, None, None]),
        (["12,5", "-0,125", "1,234", "NA"], [12.5, -0.125, 1.234, None]),
        (["12,5", "1.234", "1 234,5"], [12.5, 1234, 1234.5]),
        (["12.5", "1,234", "1'234.5", "1,23,456"], [12.5, 1234, 1234.5, 123456]),
        (["(3)", "−4", "5-", "+6", "１２", "1e3"], [-3, -4, -5, 6, 12, 1000]),
        (["$5", "-$1,200.50", "7"], [5, -1200.5, 7]),
        (["12 kg", "3.5kg"], [12, 3.5]),
        ([1.234, "12,5"], [1.234, 12.5]),
        (["1970-01-02", "1970/01/03 12:00", "4 Jan 1970", "Jan 5, 1970"], [1, 2.5, 3, 4]),
        (["02/01/1970", "31/01/1970"], [1, 30]),
        (["02/01/1970", "1/31/1970"], [31, 30]),
        (["02.01.1970", "1970-01-01T12:00:00+06:00"], [1, 0.25]),
        ([date(1970, 1, 2), datetime(1970, 1, 2, 12), None], [1, 1.5, None]),
    ],
)
def test_numbers_and_dates_are_read_as_people_write_them(read, cells, expected):
    if all(isinstance(cell, str | None) for cell in cells):
        in_a_file = read(delimited([["x", "y"], *([cell, "y"] for cell in cells)]))
        assert numbers(in_a_file, "x") == expected
    table = one_column(*cells)
    assert numbers(table, "x") == expected
    stored = Column.from_json(json.loads(json.dumps(table.column("x").to_json())))
    np.testing.assert_array_equal([stored.number(c) for c in cells], np.array(expected, float))


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "120", "02134"],
        ["1", "2", "3", "5+", "5+"],
        ["1_2", "3_4"],
        ["12 kg", "3 g", "5 lb"],
        ["1.2.3", "1.10.11"],
        [True, False],
        ["", None],
    ],
)
def test_codes_and_levels_are_text(cells):
    assert one_column(*cells).column("x").kind == "text"


def test_a_column_with_many_strays_is_text_and_says_so(caplog):
    assert one_column(*map(str, range(90)), *["<0.5"] * 10).column("x").kind == "text"
    assert "as text, since it has '<0.5'" in caplog.text


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "inf"], "row 2, column 'x': 'inf' is not finite"),
        (["1 kg", "2 kg", "3 kg", "4 lb"], "'4 lb' should be in 'kg'"),
        (["01/02/2024", "03/04/2024"], "may have the day or the month first"),
        (["13/02/2024", "02/13/2024"], "row 1, column 'x' has the day first, but row 2"),
    ],
)
def test_what_cannot_be_known_is_not_guessed(cells, message):
    with pytest.raises(UserError, match=message):
        numbers(one_column(*cells), "x")


def test_a_later_file_is_read_by_its_own_spelling_and_else_by_the_training_file(read):
    trained = read("price;day\n12,5;31/01/1970\n")
    price, day = trained.column("price"), trained.column("day")
    assert read("day,price\n02/01/1970,3.125\n").numbers(price) == [3.125]
    assert read("day,price\n02/01/1970,3.125\n").numbers(day) == [1]
    assert read("day;price\n1970-01-01;1.250\n").numbers(price) == [1250]
    assert read("a;b\n1,250;x\n").numbers(Column("a", "number")) == [1.25]
    assert read("a;b\n1.250;0,5\n").numbers(Column("a", "number")) == [1250]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_a_single_cell_reads_as_its_column_does(values):
    table = one_column(*map(repr, values))
    column = table.column("x")
    assert list(table.numbers(column)) == [column.number(repr(v)) for v in values] == values


def test_the_documented_snippet_runs(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "data.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Path("orders.csv").write_text(re.search(r"```csv\n(.*?)```", page, re.S)[1], encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})


@pytest.mark.slow
def test_real_data_sets_read_as_the_standard_library_reads_them(shared):
    for path in sorted(shared.glob("datasets/*/test.csv.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as file:
            names, *records = csv.reader(file)
        table = read_table(path)
        assert table.texts(names[0]) == [as_text(record[0]) for record in records]


@pytest.mark.parametrize("mark", ";|\t")
@pytest.mark.parametrize("lines", [5, 3000])
def test_marks_inside_a_text_of_many_lines_are_not_the_separator(read, mark, lines):
    text = "\n".join([f"a{mark}b"] * lines)
    for header in (["text", "label"], ["label", "text"]):
        row = [text if name == "text" else "code" for name in header]
        assert read(delimited([header, row, row])).texts("text") == [text, text]


def test_a_sheet_is_chosen_by_name(read, tmp_path):
    book = tmp_path / "plan #2.xlsx"
    book.write_bytes(workbook([["a"], ["small"]], [["a"], ["large"], ["larger"]]))
    assert read_table(book).texts("a") == ["large", "larger"]
    assert read_table(f"{book}#sheet1").texts("a") == ["small"]
    with pytest.raises(UserError, match="no sheet 'Shet2'; did you mean 'Sheet2'"):
        read_table(f"{book}#Shet2")
    read(CLEAN)
    with pytest.raises(UserError, match="is not a workbook"):
        read_table(tmp_path / "rows.csv#Sheet1")


@pytest.mark.slow
@pytest.mark.parametrize("place", [9, 83])  # At 83, arro3 0.9 aborts its process.
def test_damaged_parquet_gets_a_sentence_and_nothing_else(read, capfd, place):
    damaged = bytearray(parquet(ROWS))
    damaged[place] ^= 0x7F
    with pytest.raises(UserError, match="not a readable Parquet file"):
        read(damaged, "x.parquet")
    assert not capfd.readouterr().err


def test_keys_that_come_late_or_never_again_keep_their_rows():
    rows = [{"a": n} if n < 600 else {"b": n} for n in range(1500)]
    assert list(Table.from_rows(rows).rows()) == [{"a": None, "b": None} | row for row in rows]


@pytest.mark.slow
def test_past_a_limit_the_rest_is_not_read(read, monkeypatch):
    with pytest.raises(UserError, match="different keys"):
        Table.from_rows({f"key {n}": 1} for n in itertools.count())
    with pytest.raises(UserError, match="row 2: a value runs past 10,000,000 characters"):
        read("text,label\n" + "a" * 10_000_001 + ",x\n")
    monkeypatch.setattr(reading, "MAX_BYTES", 2**22)
    bomb = gzip.compress(b"1,a\n" * 2**18) * 20
    tracemalloc.start()
    with pytest.raises(UserError, match="holds more than"):
        read(bomb)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**21


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("windows.csv", "is not UTF-8"),
        ("title.csv", "the column names are on row 3"),
        ("total.csv", "skipping the totals"),
        ("empty-rows.csv", "skipping row 2"),
        ("pandas-index.csv", "skipping column 1"),
        ("later-sheet.xlsx", "the largest sheet"),
    ],
)
def test_what_was_guessed_or_left_out_is_a_notice(read, name, told):
    with collecting() as notices:
        read(SAME_ROWS[name], name)
    assert any(told in each for each in notices)
