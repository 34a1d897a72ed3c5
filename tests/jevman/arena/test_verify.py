import gzip
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engrain import jevman


def problems(tmp_path, recording):
    path = tmp_path / "game.json"
    path.write_text(json.dumps(recording))
    return " ".join(jevman.verify(path).problems)


def moves(recording, mark="@"):
    return [entry for entry in recording["decisions"] if entry[1].startswith(f"pacman{mark}")]


@pytest.mark.slow
def test_a_true_game_is_verified_zipped_or_not(stored_game, recording, tmp_path):
    assert jevman.verify(stored_game) == jevman.Verification([recording["final"]["score"]], [])
    assert not problems(tmp_path, recording)


def answer_at_once(recording):
    moves(recording)[0][0] = 0


def walk_into_a_wall(recording):
    moves(recording)[0][2] = "down"


def answer_an_escape_twice(recording):
    frame, key, direction = moves(recording, "~")[0]
    recording["decisions"].append([frame, key, direction])


def dawdle(recording):
    _, key, direction = moves(recording)[0]
    recording["decisions"] = [[95, key, direction]]
    recording["frames"] = [0.05] * 200


def call(**fields):
    return lambda recording: recording["events"].append([0, {"type": "call", **fields}])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tamper", "complaint"),
    [
        (lambda r: r.update(version=2), "`version`"),
        (lambda r: r.update(version=True), "`version`"),
        (lambda r: r.update(events={}), "`events`"),
        (lambda r: r["frames"].append(0.06), "`frames."),
        (lambda r: r.update(frames=[0.001] * 420_001), "at most 420000"),
        (lambda r: r["decisions"].append([1, "x", "north"]), "`decisions."),
        (lambda r: r["decisions"].append([1.5, "x", "up"]), "`decisions."),
        (lambda r: r["events"].append([1, {}]), "needs a `type`"),
        (call(latencyMs=60_001), "latencyMs"),
        (call(latencyMs=1, costUsd=2), "costUsd"),
        (lambda r: r["frames"].append(0.016), "after the game is over"),
        (lambda r: r["frames"].pop(), "ends before"),
        (lambda r: r.update(frames=[]), "ends before"),
        (lambda r: r["final"].update(score=99_999), "`final` differs"),
        (lambda r: r["decisions"].append([10**30, "pacman@1,1", "up"]), "outside the game"),
        (lambda r: r["decisions"].append([-1, "pacman@1,1", "up"]), "outside the game"),
        (lambda r: r["decisions"].append([5, *moves(r)[0][1:]]), "never used"),
        (answer_at_once, "not open in an earlier frame"),
        (walk_into_a_wall, "not an option"),
        (answer_an_escape_twice, "second answer"),
        (dawdle, "over 4.5 s"),
    ],
)
def test_each_rule_refuses(recording, tmp_path, tamper, complaint):
    tamper(recording)
    assert complaint in problems(tmp_path, recording)


@pytest.mark.slow
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 30), st.integers(-3, 3).filter(bool))
def test_a_move_in_another_frame_is_refused(stored_game, tmp_path, which, shift):
    recording = json.loads(gzip.decompress(stored_game.read_bytes()))
    moves(recording)[which][0] += shift
    assert problems(tmp_path, recording)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "Invalid JSON"),
        (b"[]", "object"),
        (gzip.compress(b"{}")[:-6], "damaged"),
        (gzip.compress(b" " * (33 * 2**20), 1), "over 32 MiB"),
        (gzip.compress(b" " * (5 * 2**20), 0), "over 4 MiB"),
    ],
    ids=["empty", "list", "cut", "bomb", "large"],
)
def test_a_broken_file_is_refused(tmp_path, content, complaint):
    (path := tmp_path / "game-01.json.gz").write_bytes(content)
    assert complaint in jevman.verify(path).problems[0]
