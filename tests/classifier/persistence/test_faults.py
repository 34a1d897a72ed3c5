"""Training that is cut short, and model folders and parsers that are damaged."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.classifier import Classifier, Template, TemplateParser, facts, train
from engrain.classifier.persistence.manifest import MANIFEST
from engrain.support.errors import UserError
from tests.paths import ROOT

FORMAT_1 = ROOT / "tests" / "classifier" / "format-1"
CASES = json.loads((FORMAT_1 / "answers.json").read_bytes())
SIGNALLED = """
import os, sys
from engrain.cli import main

number, countdown = map(int, sys.argv[1:])

def signal_before_a_rename(event, arguments):
    global countdown
    if event == "os.rename" and "models" in str(arguments[1]) and not (countdown := countdown - 1):
        os.kill(os.getpid(), number)

sys.addaudithook(signal_before_a_rename)
main("train --task t --data rows.csv --head linear".split())
"""
JUNK = st.sampled_from([None, True, -1, 0, 7, 1e308, "", "x", [], [[]], ["x"], {}, {"x": 1}])


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("name", "rename", "status", "label"),
    [
        ("SIGKILL", 1, -9, "a"),
        ("SIGKILL", 2, -9, "a"),
        ("SIGKILL", 3, -9, "y"),
        ("SIGINT", 2, 130, "a"),
    ],
)
def test_a_signal_at_any_step_of_saving_leaves_a_whole_model(tmp_path, name, rename, status, label):
    folder, old = (
        tmp_path / "models" / "t",
        train([[0], [1], [9], [10]], list("aabb"), head="linear"),
    )
    old.save(folder)
    tidy = sorted(folder.iterdir())
    (tmp_path / "rows.csv").write_text("x,label\n0,y\n1,y\n9,x\n10,x\n")
    command = [sys.executable, "-c", SIGNALLED, str(int(getattr(signal, name))), str(rename)]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr.strip()) == (status, "")
    assert Classifier.load(folder).predict([0]).label == label
    old.save(folder)
    assert sorted(folder.iterdir()) == tidy


def places(value):
    """Each container in `value`, with each of its keys."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in list(keys)[:30]:
        yield value, key
        yield from places(value[key])


@pytest.mark.slow
@settings(max_examples=150)
@given(case=st.sampled_from(CASES), place=st.randoms(), junk=JUNK)
def test_an_edited_model_answers_or_is_refused(tmp_path_factory, case, place, junk):
    folder = tmp_path_factory.getbasetemp() / "edited"
    shutil.copytree(FORMAT_1 / case["task"], folder, dirs_exist_ok=True)
    manifest = json.loads((folder / MANIFEST).read_bytes())
    editable = list(places(manifest["parsers"]))
    container, key = place.choice(place.choice([editable, []]) or list(places(manifest)))
    container[key] = junk
    (folder / MANIFEST).write_text(json.dumps(manifest))
    with suppress(UserError):
        classifier = Classifier.load(folder)
        assert facts(classifier.info)
        assert sum(classifier.predict(case["input"]).probabilities.values()) == pytest.approx(1)


PIECES = [
    *"{}()|:*\\[]?+ ,;=İß1",
    "...",
    "{n}",
    "{t:duration}",
    "{s:size}",
    "{w:a|b|*}",
    "(s)",
    "a",
]
WORDS = [*"ab ,;İıſK−.", "1", "٣", "1e999", "ms", "MB", "µs", "and", "ſ", "KB"]


@pytest.mark.slow
@settings(max_examples=200)
@given(
    pattern=st.lists(st.sampled_from(PIECES), max_size=6).map("".join),
    text=st.lists(st.sampled_from(WORDS), max_size=8).map("".join),
    anywhere=st.booleans(),
)
def test_any_pattern_parses_any_text_or_is_refused(pattern, text, anywhere):
    with suppress(UserError):
        parser = TemplateParser([Template("t", pattern, anywhere=anywhere)])
        assert len(parser.parse(text)) == len(parser.names)
