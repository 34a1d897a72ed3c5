import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from engrain import jevman
from engrain.jevman.arena import realtime
from engrain.jevman.protocol.encode import WARM_UP
from engrain.server import ServedPolicy, Settings, running


@pytest.mark.slow
def test_play_gives_the_same_scores_on_one_core_or_two(run, engrain):
    line = "play --player cloned --games 3 --seed 500 --json"
    one = json.loads(run(f"{line} --workers 1").stdout)
    two = json.loads(engrain("jevman", *line.split(), "--workers", 2).stdout)
    assert one["scores"] == two["scores"]
    assert (one["games"], one["mean_score"]) == (3, pytest.approx(sum(one["scores"]) / 3))
    assert one["standard_error"] > 0


@pytest.mark.slow
def test_play_keeps_recordings_that_verify(run):
    played = run("play --player random --games 1 --out games")
    assert "8,035" in played.stdout
    assert "±" not in played.stdout
    verified = run("verify games/game-01.json.gz")
    assert (verified.exit_code, verified.stdout[:9]) == (0, "Verified:")
    refused = run("verify games --json")
    assert (refused.exit_code, json.loads(refused.stdout)["ok"]) == (1, False)


@pytest.mark.slow
def test_a_url_plays_as_its_player_does(run):
    policies = [ServedPolicy("greedy", jevman.load_player("greedy"))]
    with running(Settings(models=None, policies=policies, port=0)) as url:
        remote = json.loads(run(f"play --player {url} --games 1 --seed 500 --json").stdout)
    assert remote["scores"] == [next(jevman.play("greedy", 1, 500)).result.score]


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


def probabilities(replies):
    return [answer["probabilities"] for reply in replies for answer in reply["answers"].values()]


@pytest.mark.slow
def test_serve_answers_the_benchmark_at_its_url_and_at_the_root(requests):
    command = [sys.executable, "-m", "engrain", "jevman", "serve", "--player", "planner"]
    with subprocess.Popen([*command, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found for line in server.stderr if (found := re.search(r"http\S+", line)))[0]
            both = next(request for request in requests if len(request["questions"]) == 2)
            asked = [WARM_UP, both, *requests[:20]]
            expected = probabilities(map(jevman.as_endpoint(jevman.load_player("planner")), asked))
            for address in (url, url.removesuffix("v1/systemone")):
                with ThreadPoolExecutor(4) as games:
                    replies = games.map(realtime.HttpEndpoint(address, None, 30), asked)
                assert probabilities(replies) == expected
        finally:
            server.terminate()
