import json
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from engrain import jevman
from engrain.cli import main
from engrain.jevman.arena import realtime
from engrain.jevman.protocol.encode import WARM_UP
from engrain.server import ServedPolicy, Settings, running


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, ["jevman", *line.split()])


@pytest.fixture
def quick_clock(monkeypatch):
    """A wall clock for real-time games that only moves while they sleep, and sleeps but briefly."""
    now = [0.0]

    def sleep(seconds):
        now[0] += seconds
        time.sleep(0.0002)

    clock = SimpleNamespace(sleep=sleep, perf_counter=lambda: now[0], monotonic=time.monotonic)
    monkeypatch.setattr(realtime, "time", clock)


def test_play_gives_the_same_scores_on_one_core_or_two(run, engrain):
    line = "play --player cloned --games 3 --seed 500 --json"
    one = json.loads(run(f"{line} --workers 1").stdout)
    two = json.loads(engrain("jevman", *line.split(), "--workers", 2).stdout)
    assert one["scores"] == two["scores"]
    assert (one["games"], one["mean_score"]) == (3, pytest.approx(sum(one["scores"]) / 3))
    assert one["standard_error"] > 0


def test_play_keeps_recordings_that_verify(run):
    played = run("play --player random --games 1 --out games")
    assert "8,035" in played.stdout
    assert "±" not in played.stdout
    verified = run("verify games/game-01.json.gz")
    assert (verified.exit_code, verified.stdout[:9]) == (0, "Verified:")
    refused = run("verify games --json")
    assert (refused.exit_code, json.loads(refused.stdout)["ok"]) == (1, False)


def test_a_url_plays_as_its_player_does(run):
    policies = [ServedPolicy("greedy", jevman.load_player("greedy"))]
    with running(Settings(models=None, policies=policies, port=0)) as url:
        remote = json.loads(run(f"play --player {url} --games 1 --seed 500 --json").stdout)
    assert remote["scores"] == [next(jevman.play("greedy", 1, 500)).result.score]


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


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("play --player txet", "did you mean 'text'"),
        ("play --player http://[", "is not a URL"),
        ("watch --player http://[", "is not a URL"),
        ("play --real-time --seed 3", "leave out --seed"),
        ("play --player my.npz --real-time --submit a --name A --by me --kind rules", "trained"),
        ("play --submit mine --name Mine --by me", "needs --real-time"),
        ("play --name Mine", "add --submit"),
        ("play --real-time --submit mine --name Mine", "needs --by"),
        ("play --real-time --submit mine --name Mine --by me --kind decision", "--kind trained"),
        ("play --real-time --submit Mine --name Mine --by me", "folder's name"),
        ("serve --player http://127.0.0.1", "served already"),
        ("verify nowhere", "does not exist"),
        ("verify .", "holds no game"),
    ],
)
def test_mistakes_get_a_sentence(run, line, complaint):
    result = run(line)
    assert result.exit_code == 2
    assert complaint in result.stderr


def odds(replies):
    return [answer["probabilities"] for reply in replies for answer in reply["answers"].values()]


def test_serve_answers_the_benchmark_at_its_url_and_at_the_root(requests):
    command = [sys.executable, "-m", "engrain", "jevman", "serve", "--player", "planner"]
    with subprocess.Popen([*command, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found for line in server.stderr if (found := re.search(r"http\S+", line)))[0]
            both = next(request for request in requests if len(request["questions"]) == 2)
            asked = [WARM_UP, both, *requests[:20]]
            expected = odds(map(jevman.as_endpoint(jevman.load_player("planner")), asked))
            for address in (url, url.removesuffix("v1/systemone")):
                with ThreadPoolExecutor(4) as games:
                    replies = games.map(realtime.Remote(address, None, 30), asked)
                assert odds(replies) == expected
        finally:
            server.terminate()


def test_watch_refuses_what_does_not_replay(run, recording, tmp_path):
    (tmp_path / "game.json").write_text(json.dumps(recording | {"final": {}}))
    assert "`final` differs" in run("watch game.json").stderr
    assert "would replace" in run("watch game.json -o game.json").stderr


def test_the_page_replays_a_game_and_shows_its_text_as_text(run, recording, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    recording["model"] = name = "</script><b>bold</b>"
    (tmp_path / "game.json").write_text(json.dumps(recording))
    assert run("watch game.json").exit_code == 0
    with playwright.sync_playwright() as driver:
        page, trouble = driver.chromium.launch(executable_path=chromium).new_page(), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: trouble.append(request.url))
        page.goto(address := (tmp_path / "jevman.html").as_uri())
        page.locator("#scrubber").fill("1")
        assert page.inner_text("h1") == f"{name} plays Jevman"
        assert "junction (12,23) heading left" in page.inner_text(".question h2")
        assert "100%" in page.inner_text(".option.chosen")
        page.click("#next")
        assert "(12,23) heading left" not in page.inner_text(".question h2")
        page.locator("#scrubber").press("End")
        assert page.inner_text("#score") == f"{recording['final']['score']:,}"
    assert trouble == [address]
