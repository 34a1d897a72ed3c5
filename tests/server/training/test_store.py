import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from engrain.server.training.store import Correction, Store
from engrain.support.errors import UserError


def test_workers_that_correct_at_once_lose_nothing(tmp_path):
    stores = [Store(tmp_path), Store(tmp_path)]
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(
            lambda n: stores[n % 2].add_correction("t", Correction({"text": f"{n}\n"}, "a")),
            range(20),
        )
    assert sorted(counts) == list(range(1, 21))
    assert len(stores[0].corrections("t")) == 20


@pytest.mark.parametrize("ending", ["\n", "", '\n{"format": 1, "ro'])
def test_format_1_opens_even_after_a_crash_in_mid_line(tmp_path, ending):
    stored = {
        "format": 1,
        "time": "2027-01-02T05:00:00+00:00",
        "row": {"text": "old"},
        "label": "a",
    }
    store = Store(tmp_path)
    (store.folder("t") / "corrections.jsonl").write_text(json.dumps(stored) + ending)
    store.add_correction("t", Correction({"text": "new"}, "b"))
    assert store.corrections("t") == [
        Correction({"text": "old"}, "a"),
        Correction({"text": "new"}, "b"),
    ]


def test_the_count_follows_a_file_that_was_edited_or_torn(tmp_path):
    store, correction = Store(tmp_path), Correction({"text": "x"}, "a")
    assert [store.add_correction("t", correction) for _ in range(2)] == [1, 2]
    file = store.folder("t") / "corrections.jsonl"
    line = file.read_bytes().splitlines(keepends=True)[0]
    file.write_bytes(line)
    assert store.add_correction("t", correction) == 2
    file.write_bytes(2 * line + line[:20])
    assert store.add_correction("t", correction) == len(store.corrections("t")) == 3


def test_corrections_in_a_newer_format_are_not_passed_over(tmp_path):
    store = Store(tmp_path)
    (store.folder("t") / "corrections.jsonl").write_text('{"format": 2}\n')
    with pytest.raises(UserError, match="newer Engrain"):
        store.corrections("t")
