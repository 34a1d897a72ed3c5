import gzip
import json
import subprocess
import sys

import pytest
from arro3 import core as arrow
from arro3.io import write_ipc, write_ipc_stream, write_parquet
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.support.errors import UserError
from engrain.support.inputs.arrow import ArrowError, read_columns
from engrain.support.inputs.documents import json_value, json_values
from engrain.support.inputs.streams import read_bytes, read_lines

MIB = 2**20


def table(**columns):
    kinds = {int: arrow.DataType.int64(), str: arrow.DataType.string()}
    arrays = {name: arrow.Array(cells, kinds[type(cells[0])]) for name, cells in columns.items()}
    return arrow.Table.from_pydict(arrays)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_limit_is_exact_and_applies_after_unpacking(tmp_path, pack):
    path, gzipped = tmp_path / "file", pack is not bytes
    path.write_bytes(pack(b"x" * MIB))
    assert read_bytes(path, "file", MIB) == b"x" * MIB
    path.write_bytes(pack(b"a\n" + b"x" * (MIB + 1)))
    with pytest.raises(UserError, match="file holds more than 1 MiB"):
        read_bytes(path, "file", MIB)
    lines = read_lines(path, MIB, gzipped=gzipped)
    assert next(lines) == (1, b"a\n")
    with pytest.raises(UserError, match="line 2 holds more than 1 MiB"):
        next(lines)


@settings(max_examples=50)
@given(st.lists(st.lists(st.integers() | st.text("a\n}"), max_size=2), max_size=4), st.booleans())
def test_values_come_with_the_line_that_they_start_on(values, indented):
    texts = [json.dumps(value, indent=1 if indented else None) + "\n" for value in values]
    lines = [1 + "".join(texts[:place]).count("\n") for place in range(len(texts) + 1)]
    assert list(json_values("".join(texts), "f")) == list(zip(lines, values, strict=False))
    with pytest.raises(UserError, match=f"f, line {lines[-1] + 1}: this is not valid JSON"):
        list(json_values("".join(texts) + "[\n?", "f"))


def test_one_value_may_not_be_followed_by_another():
    with pytest.raises(UserError, match=r"f, line 8: this is not valid JSON \(extra data"):
        json_value("{}\n{}", "f", line=7)


@pytest.mark.parametrize("write", [write_parquet, write_ipc, write_ipc_stream])
def test_columns_come_a_few_rows_at_a_time(tmp_path, write):
    write(table(n=[1, 2, 3], text=["a", None, "c"], bulk=["x"] * 3), tmp_path / "file")
    assert list(read_columns(tmp_path / "file", 2, unread=["bulk"])) == [
        {"n": [1, 2], "text": ["a", None]},
        {"n": [3], "text": ["c"]},
    ]


def test_a_reader_may_stop_early(tmp_path):
    write_parquet(table(text=["x" * 10_000] * 100), tmp_path / "file")
    batches = read_columns(tmp_path / "file", 1)
    assert next(batches) == {"text": ["x" * 10_000]}
    batches.close()


def test_the_decoder_gives_its_reason():
    with pytest.raises(ArrowError, match="Parquet"):
        list(read_columns(b"PAR1 damaged PAR1"))


@pytest.mark.slow
def test_reading_problems_from_parquet_imports_no_numpy(tmp_path):
    write_parquet(table(description=["Add."], memory_limit_bytes=[2**28]), tmp_path / "p.parquet")
    program = """
import pathlib, sys
from engrain.judge import read_challenge
assert read_challenge(pathlib.Path("p.parquet")).problem.limits.memory_mib == 256
assert not {"numpy", "arro3"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
