import errno
import json
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from engrain.classifier import (
    Choice,
    Classifier,
    load,
    original_examples,
    read_info,
    train,
    train_file,
)
from engrain.support.errors import UserError
from tests.paths import ROOT

FORMAT_1 = ROOT / "tests" / "classifier" / "format-1"


@pytest.fixture(scope="module")
def versions():
    """Two models whose answer, if their files were mixed, would be neither `a` nor `y`."""
    rows = [[0], [1], [10], [11]]
    return [train(rows, list(labels), head="linear") for labels in ("aabb", "yyxx")]


@pytest.fixture
def saved(versions, tmp_path):
    versions[0].save(tmp_path / "task")
    return tmp_path / "task"


@pytest.mark.parametrize("case", json.loads((FORMAT_1 / "answers.json").read_bytes()))
def test_folders_of_format_1_answer_as_they_did(case):
    answer = load(case["task"], FORMAT_1).predict(case["input"])
    assert answer.probabilities == pytest.approx(case["probabilities"], abs=1e-4)


@pytest.mark.slow
def test_saving_changes_no_answer(make, tiny_encoder, tmp_path):
    cases = [
        (make.messages(30), {"encoder": str(tiny_encoder), "out_of_scope": "other"}),
        (make.alerts(60), {"head": "trees"}),
        (make.junctions(40), {"head": "network"}),
    ]
    for (inputs, labels), settings in cases:
        classifier = train(inputs, labels, **settings)
        classifier.save(tmp_path)
        loaded = Classifier.load(tmp_path)
        assert loaded.predict_batch(inputs) == classifier.predict_batch(inputs)
        assert replace(loaded.info, revision="") == classifier.info
        assert len(list(tmp_path.glob("*.npz"))) == 1


@pytest.mark.slow
def test_readers_get_a_whole_model_while_two_writers_replace_it(versions, saved):
    def write(version):
        for _ in range(15):
            version.save(saved)

    writers = [threading.Thread(target=write, args=[version]) for version in versions]
    for writer in writers:
        writer.start()
    answers = set()
    while any(writer.is_alive() for writer in writers):
        answers.add(Classifier.load(saved).predict([0]).label)
    assert answers | {Classifier.load(saved).predict([0]).label} <= {"a", "y"}
    assert len(list(saved.glob("*.npz"))) == 1


def test_a_reader_overtaken_by_a_writer_starts_again(versions, saved, monkeypatch):
    read_bytes = Path.read_bytes

    def overtaken(path):
        if path.suffix == ".npz":
            monkeypatch.undo()
            versions[1].save(saved)
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", overtaken)
    assert Classifier.load(saved).predict([0]).label == "y"


@pytest.mark.parametrize("name", ["README.md", "model.json", "arrays-"])
def test_a_disk_that_fills_at_any_file_changes_nothing(versions, saved, monkeypatch, name):
    write = Path.write_bytes

    def fill_the_disk(path, content):
        write(path, content[:9] if name in path.name else content)
        if name in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    before = {path: path.read_bytes() for path in saved.iterdir()}
    with pytest.raises(OSError, match=f"No space left on device: .*{name}"):
        versions[1].save(saved)
    assert {path: path.read_bytes() for path in saved.iterdir()} == before


def test_a_writer_can_insist_on_the_model_it_started_from(versions, saved):
    revision = read_info(saved).revision
    versions[1].save(saved, replaces=revision)
    with pytest.raises(UserError, match="replaced meanwhile"):
        versions[0].save(saved, replaces=revision)
    assert read_info(saved).labels == ("x", "y")


def test_saving_overwrites_nothing_of_the_users(versions, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(UserError, match=r"README\.md that is not a model's"):
        versions[0].save(tmp_path)
    assert (tmp_path / "README.md").read_text() == "mine"


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("*.npz", lambda content: content[:-9], r"\.npz does not match its hash"),
        ("*.npz", None, r"\.npz is missing"),
        ("*.json", lambda content: content[:50], r"model\.json cannot be read"),
        ("*.json", lambda content: b"[]", r"model\.json cannot be read"),
        ("*.json", lambda content: content.replace(b'"b"', b'"c"'), "does not match its hash"),
        ("*.json", lambda content: content.replace(b'"format": 1', b'"format": 2'), "upgrade"),
        ("*.json", lambda content: content.replace(b'"parsers"', b'"p"'), "cannot be read"),
        ("*.json", None, "There is no model"),
    ],
)
def test_damage_is_named(saved, pattern, damage, message):
    (path,) = saved.glob(pattern)
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    with pytest.raises(UserError, match=message):
        Classifier.load(saved)


def test_a_template_can_be_reworded_in_place(make, tmp_path):
    classifier = train(*make.alerts(100), head="linear", words=False)
    classifier.save(tmp_path)
    manifest = json.loads((tmp_path / "model.json").read_bytes())
    for template in manifest["parsers"]["text"]["templates"]:
        template["pattern"] = template["pattern"].replace("percent full", "percent used")
    (tmp_path / "model.json").write_text(json.dumps(manifest))
    reworded = Classifier.load(tmp_path).predict("disk 99 percent used")
    assert reworded == classifier.predict("disk 99 percent full")


def test_the_rows_are_found_again_until_they_change(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "rows.csv").write_text("x,kind\n0,a\n1,a\n10,b\n11,b\n")
    train_file(tmp_path / "old" / "rows.csv", tmp_path / "old" / "task", label="kind")
    assert str(tmp_path) not in (tmp_path / "old" / "task" / "model.json").read_text()
    moved = (tmp_path / "old").rename(tmp_path / "new")
    assert original_examples(moved / "task").labels == list("aabb")
    (moved / "rows.csv").write_text("x,kind\n0,a\n")
    with pytest.raises(UserError, match=r"rows\.csv has changed"):
        original_examples(moved / "task")


def test_predicting_imports_no_trainer(saved):
    script = (
        f"import sys, engrain; engrain.load('task', {str(saved.parent)!r}).predict({{'X0': 1}});"
        "engrain.load('massive_ko').predict('날씨'); print(*sys.modules)"
    )
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "engrain.classifier.model" in modules
    assert not modules & {"onnxruntime", "huggingface_hub", "engrain.classifier.training"}


def test_a_question_is_no_input_for_a_task_of_labels(versions):
    with pytest.raises(UserError, match="not a Choice"):
        versions[0].predict(Choice({"a": None}))
