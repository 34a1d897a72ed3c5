import json
import resource
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from engrain import classifier, jevman
from engrain.jevman.arena.realtime import HttpEndpoint
from engrain.server import Settings, running
from tests.chat_server import STALL

pytestmark = pytest.mark.slow

GRAZER = '```python\ndef score(option):\n    return -option["pellet_steps"]\n```'
LAZY = "```python\ndef score(option):\n    return 1\n```"


def test_the_clone_plays_and_serves_as_it_was_reported_to(run, tmp_path, requests, monkeypatch):
    monkeypatch.setattr("engrain.learn.simulator.improving.FRESH_GAMES", 3)
    figures = json.loads(run("learn --no-llm --effort 0.08 --json").stdout)
    assert figures["agreement"] > 0.9
    assert isinstance(figures["notices"], list)
    played = run(
        f"play --player learned --games 3 --seed {figures['first_seed']} --workers 1 --json"
    )
    assert json.loads(played.stdout)["mean_score"] == pytest.approx(figures["mean_score"])
    notes = classifier.read_info(tmp_path / "models" / "learned").notes
    assert notes["program"] == figures["code"] == (tmp_path / figures["program"]).read_text()
    with running(Settings(models=tmp_path / "models", port=0)) as url:
        served = HttpEndpoint(f"{url}/v1/systemone", None, 60)(requests[0] | {"model": "learned"})
    expected = jevman.as_endpoint(jevman.load_player("learned"))(requests[0])
    assert served["answers"]["pacman"]["choice"] == expected["answers"]["pacman"]["choice"]


@pytest.fixture
def start(tmp_path, chat_server):
    llm = ["--model", "m", "--base-url", chat_server.url]
    command = [sys.executable, "-m", "engrain", "jevman", "learn", *llm]
    return lambda **how: subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, **how
    )


def test_a_run_that_is_stopped_twice_pays_once_and_leaves_nothing_behind(
    start, chat_server, tmp_path
):
    chat_server.script = [LAZY, GRAZER, STALL]
    for asked, stop, status in [(3, signal.SIGKILL, -9), (4, signal.SIGINT, 130)]:
        chat_server.stalling.clear()
        with start() as process:
            assert chat_server.stalling.wait(150)
            children = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(stop)
            assert process.wait() == status
            told = process.stderr.read()
        assert len(chat_server.bodies) == asked
        assert children
        while any(map(is_alive, children)):  # The test's time limit stands behind this.
            time.sleep(0.05)
    assert "The best program so far" in told
    programs = [file.read_text() for file in tmp_path.glob("runs/*/solution.py")]
    assert ["pellet_steps" in program for program in programs] == [True, True]
    statuses = {json.loads(file.read_text())["status"] for file in tmp_path.glob("runs/*/run.json")}
    assert statuses == {"running", "interrupted"}
    assert not list(tmp_path.glob("models/*"))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_disk_that_fills_at_the_end_leaves_the_program(run, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    clone = SimpleNamespace(save=full), None, None
    monkeypatch.setattr("engrain.jevman.training.learn._clone", lambda *_: clone)
    monkeypatch.setattr("engrain.learn.simulator.improving.FRESH_GAMES", 3)
    (tmp_path / "mine.py").write_text(program := "def score(option): return 0")
    result = run("learn --no-llm --start mine.py")
    assert (result.exit_code, "No space" in result.stderr) == (2, True)
    assert next(tmp_path.glob("runs/*/solution.py")).read_text() == program


def test_a_full_disk_gets_a_sentence_and_tears_no_file(start, chat_server, tmp_path):
    chat_server.script = [LAZY, GRAZER]
    with start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))) as full:
        assert full.wait() == 2
        assert "File too large" in full.stderr.read()
    assert not chat_server.bodies
    assert not list(tmp_path.rglob("*.tmp"))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("learn --no-llm --model m", "no use for --model"),
        ("learn --no-llm --start nowhere.py", "no file nowhere.py"),
        ("learn --no-llm --start typo.py", "did you mean 'trap'"),
        ("learn --no-llm --task text", "another --task"),
        ("learn --no-llm --effort nan", "a number above 0"),
        ("train --effort nan", "a number above 0"),
        ("play --decisions 3", "add --player llm"),
        ("play --player llm --real-time", "standard games"),
        ("play --real-time --ray auto", "leave out --ray"),
        ("serve --player llm", "only standard games"),
    ],
)
def test_mistakes_get_a_sentence(run, tmp_path, line, complaint):
    (tmp_path / "typo.py").write_text("def score(o):\r\n    return o['trpa']\r\n", "utf-8-sig")
    result = run(line)
    assert result.exit_code == 2
    assert complaint in result.stderr
