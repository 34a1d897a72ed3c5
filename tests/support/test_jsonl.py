import json
import subprocess
import sys
from operator import itemgetter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.support.jsonl import JsonLog
from engrain.support.output.notices import collecting
from engrain.support.parallel import parallel_map

TEXTS = st.text('a"\\\n\r\u2028é\ud800}', max_size=4)
ENTRIES = st.lists(st.dictionaries(TEXTS, TEXTS | st.integers(), max_size=2), max_size=4)


def fresh(tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "log.jsonl"
    path.unlink(missing_ok=True)
    return JsonLog(path)


@settings(max_examples=50)
@given(batches=st.lists(ENTRIES, max_size=3))
def test_entries_read_back_in_order(tmp_path_factory, batches):
    log = fresh(tmp_path_factory)
    for batch in batches:
        log.append(*batch)
    assert log.read(dict) == [entry for batch in batches for entry in batch]


@settings(max_examples=50)
@given(entries=ENTRIES, share=st.floats(0, 1))
def test_a_crash_at_any_byte_loses_only_the_entry_being_written(tmp_path_factory, entries, share):
    log = fresh(tmp_path_factory)
    log.append(*entries)
    written = log.path.read_bytes()
    cut = round(share * len(written))
    log.path.write_bytes(written[:cut])
    whole = entries[: written[: cut + 1].count(b"\n")]
    with collecting() as notices:
        assert log.read(dict) == whole
        log.append({"next": 1})
        assert log.read(dict) == [*whole, {"next": 1}]
    assert not notices


def test_damaged_lines_are_left_out_and_named(tmp_path):
    log = JsonLog(tmp_path / "log")
    log.path.write_bytes(b'{"n": 1}\n\n{"n\n\xff\n{"m": 2}\n7\n' + b"[" * 10**5 + b'\n{"n": 3}\n')
    with collecting() as notices:
        assert log.read(itemgetter("n")) == [1, 3]
    assert notices == [f"{log.path}: 5 damaged line(s), from line 3, are left out."]


def test_threads_keep_their_entries_together(tmp_path):
    log = JsonLog(tmp_path / "log")
    list(parallel_map(lambda n: log.append(n, n, durable=n == 0), range(100), 8, threads=True))
    entries = log.read(int)
    assert entries[::2] == entries[1::2]
    assert sorted(entries[::2]) == list(range(100))


@pytest.mark.skipif(sys.platform == "win32", reason="there is no limit on a file's size")
def test_a_full_disk_takes_all_entries_or_none(tmp_path):
    program = """
import pathlib, resource
from engrain.support.jsonl import JsonLog
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
log = JsonLog(pathlib.Path("log"))
log.append("kept")
log.append("fits", "x" * 200)
"""
    command = [sys.executable, "-B", "-c", program]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.stderr.endswith("File too large: 'log'\n")
    assert (tmp_path / "log").read_text() == json.dumps("kept") + "\n"
