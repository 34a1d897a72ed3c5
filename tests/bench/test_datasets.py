import gzip
import json
import shutil
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain.bench import sources
from engrain.bench.datasets import ProblemSet, matching, parse_slice
from engrain.support.errors import UserError
from tests.bench.scripted import CONTEST, records, write_lines

DATA = Path(__file__).parent / "data"  # Written by Hugging Face's `datasets`.
PARQUET = DATA / "valid-00000-of-00001-5e672c57.parquet"
NAMES = ["apples", "boats", "streak"]


def read(path, split=None):
    return list(ProblemSet(str(path), split).entries(lambda _: True, 2**62))


@pytest.mark.parametrize(
    ("path", "split"), [(DATA / "saved", "valid"), (DATA / "saved/valid", None), (PARQUET, None)]
)
def test_hugging_face_files_are_read_with_the_marks_of_alphacodium(path, split):
    apples, boats, streak = entries = read(path, split)
    assert [entry.name for entry in entries] == NAMES
    assert [test.input for test in apples.challenge.tests][-2:] == [
        "1000000000 1000000000\n",
        "5 5\n",
    ]
    assert boats.challenge.tests == read(CONTEST)[1].challenge.tests
    assert (boats.marked_invalid, streak.marked_invalid) == (False, True)
    assert [entry.digest for entry in entries] == [entry.digest for entry in read(PARQUET)]


@pytest.mark.parametrize(
    ("split", "message"),
    [(None, "several splits.*'test', 'valid'"), ("validation", "mean 'valid'")],
)
def test_a_split_is_never_guessed(split, message):
    with pytest.raises(UserError, match=message):
        read(DATA / "saved", split)


def test_only_the_shards_of_the_latest_save_are_read(tmp_path):
    saved = shutil.copytree(DATA / "saved/valid", tmp_path / "saved")
    for stray in ("cache-1f.arrow", "data-00000-of-00001.arrow"):
        shutil.copy(saved / "data-00000-of-00002.arrow", saved / stray)
    assert [entry.name for entry in read(saved)] == NAMES


def test_a_missing_shard_is_noticed(tmp_path):
    shutil.copy(PARQUET, tmp_path / "train-00001-of-00002.parquet")
    with pytest.raises(UserError, match="1 files of the 2"):
        read(tmp_path)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands a folder in for a repository, and notes what is fetched from it."""
    root, fetched = tmp_path / "hub", []

    def listed(name):
        return [file.relative_to(root).as_posix() for file in root.rglob("*") if file.is_file()]

    monkeypatch.setenv("ENGRAIN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(sources, "dataset_files", listed)
    monkeypatch.setattr(sources, "fetch", lambda _, file, kind: fetched.append(file) or root / file)
    root.mkdir()
    return root, fetched


@pytest.mark.parametrize(
    ("split", "files"),
    [
        ("valid", [f"data/{PARQUET.name}", "data/train-00000-of-00039-e9.parquet", "infos.json"]),
        ("sanitized/test", [f"{c}/test-00000-of-00001.parquet" for c in ("sanitized", "full")]),
        ("test", ["default/test/0000.parquet", "default/train/0000.parquet"]),
        (None, ["openai_humaneval/test-00000-of-00001.parquet", "README.md"]),
    ],
)
def test_only_the_chosen_split_is_fetched_from_the_hub(hub, split, files):
    root, fetched = hub
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PARQUET, root / file)
    assert [entry.name for entry in read("someone/problems", split)] == NAMES
    assert fetched == files[:1]


def test_a_saved_data_set_is_read_from_an_archive(hub):
    archive = shutil.make_archive(hub[0] / "processed", "zip", DATA, "saved")
    assert [entry.name for entry in read("someone/problems", "valid")] == NAMES
    assert [entry.name for entry in read(archive, "test")] == ["boats"]


@pytest.mark.parametrize("path", ["missing/problems.jsonl", "problems", "a/b/c"])
def test_a_mistyped_path_is_not_sent_to_the_hub(path, monkeypatch):
    monkeypatch.setattr(sources, "dataset_files", pytest.fail)
    with pytest.raises(UserError, match="no file or folder"):
        read(path)


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("a.jsonl.gz", lambda text: gzip.compress(text.encode())),
        ("a.JSONL", lambda text: text.replace("}\n", "}\r\n\r\n").encode("utf-8-sig")),
        ("a.jsonl", lambda text: text.encode("utf-16")),
        ("a.jsonl", lambda text: text.replace("}\n", "}\r").encode()),
        ("a.jsonl", lambda _: json.dumps(records(), indent=2).encode()),
        ("a.jsonl", lambda text: f"# Three\n```json\n{text}```".replace("}\n", "},\n").encode()),
        ("a.jsonl", lambda _: json.dumps(records()).replace("[", "[\n", 1).encode()),
        ("a.json", lambda _: json.dumps(records()).encode()),
    ],
)
def test_files_as_people_save_them_give_the_same_problems(tmp_path, name, encode):
    (tmp_path / name).write_bytes(encode(CONTEST.read_text()))
    assert read(tmp_path / name) == read(CONTEST)


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("bad", ['{"name": "cut', "7", '{"description": 3}', "[" * 100_000])
def test_a_bad_line_keeps_its_place_and_spoils_no_other(tmp_path, bad, place):
    lines = records()
    lines[place] = bad
    entries = read(write_lines(tmp_path / "a.jsonl", lines))
    assert [bool(entry.fault) for entry in entries] == [i == place for i in range(3)]
    assert entries[2] == read(CONTEST)[2]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.jsonl.gz", "a.zip"])
def test_a_damaged_file_is_named(tmp_path, name, monkeypatch):
    monkeypatch.setenv("ENGRAIN_CACHE", str(tmp_path))
    (tmp_path / name).write_bytes(PARQUET.read_bytes()[:3000])
    with pytest.raises(UserError, match=f"{name}.*fetch it again"):
        read(tmp_path / name)


def test_a_folder_of_problems_is_a_data_set(tmp_path):
    for record in records():
        (tmp_path / f"{record['name']}.json").write_text(json.dumps(record))
    (tmp_path / "README.md").write_text("Three problems.")
    assert read(tmp_path) == read(CONTEST)


def test_a_large_file_is_not_held_in_memory(tmp_path):
    record = records()[0] | {"solutions": "x" * 100_000}
    dataset = ProblemSet(str(write_lines(tmp_path / "a.jsonl", [record] * 200)))
    tracemalloc.start()
    assert sum(1 for _ in dataset.entries(lambda _: True, 200)) == 200
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000


bounds = st.none() | st.integers(-5, 5)


@given(bounds, bounds, st.none() | st.integers(1, 3))
def test_a_slice_means_what_it_does_in_python(start, stop, step):
    text = ":".join("" if bound is None else str(bound) for bound in (start, stop, step))
    positions = ProblemSet(str(CONTEST)).positions(parse_slice(text))
    assert [i for i in range(3) if i in positions] == list(range(3))[start:stop:step]


@pytest.mark.parametrize("text", ["5", "1-3", "::0", "::-1", "a:b"])
def test_what_is_no_slice_is_refused(text):
    with pytest.raises(UserError, match="START:STOP"):
        parse_slice(text)


def test_names_have_short_forms_and_patterns():
    assert matching("1575_A. Sort [hard]", ["1575_A", "1575_*", "1575", "1575_A. Sort [hard]"]) == {
        *("1575_A", "1575_*", "1575_A. Sort [hard]")
    }
    assert matching("HumanEval/17", ["17", "7"]) == {"17"}
