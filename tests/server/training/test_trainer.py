import numpy as np
import pytest

from engrain.classifier import Marks, load, train_file
from engrain.server.schemas.requests import UploadQuery
from engrain.server.training.jobs import Upload
from engrain.server.training.retrain import _compare, retrain_task
from engrain.server.training.store import Correction, Store
from engrain.server.training.trainer import train_upload
from engrain.support.errors import UserError
from engrain.support.output.notices import notice

NEW_WORDS = ["voucher expired", "voucher rejected", "my voucher fails", "voucher code invalid"]


def upload(store, examples, label="label"):
    rows = "".join(f"{text},{name}\n" for name, texts in examples.items() for text in texts)
    query = UploadQuery(task_id="t", filename="t.csv", label=label, encoder="none")
    return train_upload(store, Upload(query, f"text,label\n{rows}".encode()))


def teach(store, texts, label):
    for text in texts:
        store.add_correction("t", Correction({"text": text}, label))


@pytest.mark.slow
def test_contradictions_are_refused_though_the_held_out_rows_are_still_right(tmp_path, tickets):
    store = Store(tmp_path)
    upload(store, tickets)
    for texts, wrong in zip(tickets.values(), ["shipping", "account", "billing"], strict=True):
        teach(store, [f"well I must say that {text} you know" for text in texts[::6]], wrong)
    outcome = retrain_task(store, "t")
    assert "from 100.00% to 100.00%" in outcome["message"]
    assert outcome["status"] == "kept"


@pytest.mark.slow
def test_a_label_survives_corrections_that_leave_it_one_row(tmp_path, tickets):
    store = Store(tmp_path)
    upload(store, {**tickets, "legal": ["my lawyer will write", "the parcel is late"]})
    teach(store, ["the parcel is late"], "shipping")
    assert retrain_task(store, "t")["status"] == "retrained"
    assert set(load("t", tmp_path).labels) == {*tickets, "legal"}


@pytest.mark.slow
def test_learned_corrections_can_be_replaced_and_withdrawn(tmp_path, tickets):
    store = Store(tmp_path)
    upload(store, tickets)
    for label in ("shipping", "account"):
        teach(store, NEW_WORDS, label)
        retrain_task(store, "t")
        assert load("t", tmp_path).predict("voucher problem").label == label
        with pytest.raises(UserError, match="no corrections"):
            retrain_task(store, "t")
        (store.folder("t") / "corrections.jsonl").unlink()
    retrain_task(store, "t")
    assert load("t", tmp_path).info.rows == 72


def test_retraining_calibrates_on_the_validation_file_less_its_corrected_rows(tmp_path):
    for name, size in (("rows.csv", 30), ("checks.csv", 5)):
        lines = [f"{x},{'ew'[x < 0]}\n" for n in range(size) for x in (size + n, -size - n)]
        (tmp_path / name).write_text("x,label\n" + "".join(lines))
    train_file(tmp_path / "rows.csv", tmp_path / "t", validation=tmp_path / "checks.csv")
    store = Store(tmp_path)
    store.add_correction("t", Correction({"features": [5]}, "e"))
    assert retrain_task(store, "t")["status"] == "retrained"
    info = load("t", tmp_path).info
    assert (info.rows, info.held_out["method"], info.held_out["rows"]) == (61, "validation file", 9)
    store.add_correction("t", Correction({"features": [6]}, "e"))
    (tmp_path / "checks.csv").unlink()
    with pytest.raises(UserError, match=r"checks\.csv"):
        retrain_task(store, "t")


def test_a_failed_upload_spares_the_rows_of_a_damaged_model(tmp_path, tickets):
    store = Store(tmp_path)
    upload(store, tickets)
    (rows,) = store.folder("t").glob("rows-*")
    (tmp_path / "t" / "model.json").write_text("{")
    with pytest.raises(UserError, match="team"):
        upload(store, {"a": ["b"]}, label="team")
    assert list(store.folder("t").glob("rows-*")) == [rows]


@pytest.mark.parametrize(
    ("lost", "won", "belief", "is_worse"),
    [
        (1, 0, 0.8, False),
        (2, 0, 0.8, True),
        (12, 9, 0.8, False),
        (15, 5, 0.8, True),
        (0, 0, 0.65, True),
    ],
)
def test_only_a_loss_beyond_chance_keeps_the_old_model(lost, won, belief, is_worse):
    before = np.repeat([True, False, True], [lost, won, 20])
    after = np.repeat([False, True, True], [lost, won, 20])
    marks = [Marks(right, np.full(len(right), p)) for right, p in ((before, 0.8), (after, belief))]
    assert _compare(*marks)[0] is is_worse


def test_notices_name_the_file_as_it_was_uploaded(tmp_path, tickets, monkeypatch):
    def train_with_a_notice(path, *arguments):
        notice(f"{path}: a row is left out.")
        return train_file(path, *arguments)

    monkeypatch.setattr("engrain.server.training.trainer.train_file", train_with_a_notice)
    assert "t.csv: a row is left out." in upload(Store(tmp_path), tickets)
