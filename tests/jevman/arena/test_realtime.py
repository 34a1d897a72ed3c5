import re
import time
from types import SimpleNamespace

import pytest

from engrain import jevman
from engrain.jevman.arena import realtime
from engrain.server import ServedPolicy, Settings, running

pytestmark = pytest.mark.slow


@pytest.fixture
def quick_clock(monkeypatch):
    """A wall clock for real-time games that only moves while they sleep, and sleeps but briefly."""
    now = [0.0]

    def sleep(seconds):
        now[0] += seconds
        time.sleep(0.0002)

    clock = SimpleNamespace(sleep=sleep, perf_counter=lambda: now[0], monotonic=time.monotonic)
    monkeypatch.setattr(realtime, "time", clock)


def test_a_real_time_game_makes_a_submission(run, quick_clock, tmp_path):
    result = run("play --player random --real-time --games 1 --submit dice --name Dice --by me")
    assert result.exit_code == 0, result.output
    verdict = jevman.verify(tmp_path / "dice")
    assert verdict.problems == ["a submission needs 24 games, and this has 1"]


def test_a_failing_endpoint_is_reported_and_its_address_is_not_recorded(run, quick_clock, tmp_path):
    def decide(state, question, question_id):
        return {"a": 1.0}  # Good for the warm-up alone.

    policies = [ServedPolicy("broken", SimpleNamespace(decide=decide))]
    with running(Settings(models=None, policies=policies, port=0)) as url:
        result = run(f"play --player {url}/?key=secret --real-time --games 1 --out games")
    assert "late, failed or invalid" in result.stderr
    recording = jevman.read_recording(tmp_path / "games" / "game-01.json.gz")
    assert re.fullmatch(r"endpoint answered 4\d\d", recording.events[0][1]["message"])
    assert "secret" not in recording.model_dump_json()
