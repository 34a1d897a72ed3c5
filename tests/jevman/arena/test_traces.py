"""The arena against games played on the upstream engine."""

import json
import re
from collections import defaultdict

import pytest

from engrain import classifier, decision, jevman
from engrain.jevman.arena.referee import Referee
from engrain.jevman.arena.replay import Replay
from engrain.jevman.game.jit import snapshot
from engrain.jevman.game.maze import DIRECTIONS, PELLET_COUNT, PLACES
from engrain.jevman.game.questions import NAMES, key_text
from engrain.jevman.game.rules import FRUIT_AFTER_PELLETS, GHOST_STATES, GHOSTS, STATUSES, GameState
from engrain.jevman.players.registry import SHIPPED

pytestmark = pytest.mark.slow


@pytest.fixture(params=range(1, 14))
def trace(request, load_trace):
    return load_trace(request.param)


def checkpoint(match):
    game = snapshot(GameState, match.game)
    eaten = PELLET_COUNT - game.pellets_left

    def actor(one, waiting):
        x, y = PLACES[one.tile]
        place = {"x": x, "y": y, "dir": DIRECTIONS[one.direction], "progress": one.progress}
        return place | {"waiting": waiting, "epoch": one.epoch}

    same = "pause_left score lives level mode_clock life_clock fright_left chain pellets_left"
    return {name: getattr(game, name) for name in same.split()} | {
        "frame": match.frame - 1,
        "status": STATUSES[game.status],
        "mode": "chase" if game.chasing else "scatter",
        "eaten_count": eaten,
        "fruits_spawned": sum(eaten >= count for count in FRUIT_AFTER_PELLETS),
        "fruit_left": game.fruit_left or None,
        "played": match.played,
        "pacman": actor(game.pacman, game.waiting),
        "ghosts": {
            name: actor(ghost, False) | {"state": GHOST_STATES[ghost.state]}
            for name, ghost in zip(GHOSTS, game.ghosts, strict=True)
        },
    }


def without_advice(body):
    body = re.sub(r'"legend":"[^"]*"', '"legend":""', body)
    return re.sub(
        r'"instructions":"[^"]*?(You are (approaching|running))', r'"instructions":"\1', body
    )


def test_replies_alone_give_the_same_requests_events_and_result(trace):
    recording, expected = trace["recording"], iter(trace["requests"])
    checkpoints = {point["frame"]: point for point in trace["checkpoints"]}
    referee, due = Referee(recording["model"]), defaultdict(list)
    for frame, seconds in enumerate(recording["frames"]):
        assert not referee.is_over
        for _, reply, call in sorted(due.pop(frame, []), key=lambda item: item[0]):
            if "error" in reply:
                referee.fail(call, reply["error"])
            else:
                referee.reply(call, reply, reply["latency_ms"])
        if call := referee.ask(trace["clock_ms"][frame]):
            request = next(expected)
            body = json.dumps(call.request, separators=(",", ":"), ensure_ascii=False)
            keys = {NAMES[one.kind]: key_text(one.key) for one in call.asked.values()}
            assert (frame, keys) == (request["frame"], request["keys"])
            assert without_advice(body) == without_advice(request["body"])
            if reply := request["reply"]:
                due[reply["frame"]].append((reply["order"], reply, call))
        referee.advance(seconds)
        if frame in checkpoints:
            assert checkpoint(referee.match) == checkpoints[frame]

    assert referee.is_over
    assert next(expected, None) is None
    ours = referee.recording(recording["frames"])
    for part in ("decisions", "events", "final"):
        assert ours[part] == recording[part]
    result = referee.result()
    assert trace["result"] == {
        "score": result.score,
        "level": result.level,
        "survived": result.survived_seconds,
        "pellets": result.pellets,
        "deaths": result.deaths,
        "ghostsEaten": result.ghosts_eaten,
        "fruitSpawned": result.fruits_spawned,
        "fruitEaten": result.fruits_eaten,
        "calls": result.calls,
        "latencyMsSum": result.latency_ms_sum,
        "decisions": result.decisions,
        "fallbacks": result.fallbacks,
    }


def test_moves_alone_give_the_same_ghosts_and_checkpoints(trace):
    recording = trace["recording"]
    checkpoints = {point["frame"] + 1: point for point in trace["checkpoints"]}
    replay, checked = Replay(jevman.Recording.of(recording)), 0
    for frame in replay.run(stops=checkpoints):
        if frame in checkpoints:
            assert checkpoint(replay.match) == checkpoints[frame]
            checked += 1
    assert checkpoint(replay.match) == trace["checkpoints"][-1]
    assert checked == len(checkpoints) - 1
    assert replay.decisions == recording["decisions"]


def test_upstreams_example_submission_lacks_only_games(shared):
    verdict = jevman.verify(shared / "jevman" / "example-submission")
    assert verdict.problems == ["a submission needs 24 games, and this has 2"]
    assert len(verdict.scores) == 2


@pytest.mark.parametrize(("player", "number"), [("heuristic", 5), ("greedy", 1)])
def test_baselines_choose_as_they_do_upstream(load_trace, player, number):
    endpoint, same = jevman.as_endpoint(jevman.load_player(player)), []
    for request in filter(lambda request: request["reply"], load_trace(number)["requests"]):
        for name, answer in endpoint(json.loads(request["body"]))["answers"].items():
            same.append(answer["choice"] == request["reply"]["answers"][name]["choice"])
    assert sum(same) / len(same) > 0.995


@pytest.mark.parametrize("player", ["text", "cloned", "planner"])
def test_players_answer_upstreams_requests_as_they_answer_ours(load_trace, player):
    endpoint = jevman.as_endpoint(jevman.load_player(player))
    for request in load_trace(11)["requests"][:: 10 if player == "planner" else 1]:
        theirs, bare = json.loads(request["body"]), json.loads(without_advice(request["body"]))
        assert endpoint(theirs) == endpoint(bare)


def test_the_text_players_parser_knows_every_description(load_trace):
    parser = classifier.Classifier.load(SHIPPED / "text").parsers["description"]
    bodies = [json.loads(request["body"]) for request in load_trace(10)["requests"]]
    questions = [decision.Choice(**one) for body in bodies for one in body["questions"].values()]
    assert not parser.unknown(text for one in questions for text in one.criteria.values())


def test_a_game_recorded_upstream_can_be_watched(shared):
    game = jevman.read_recording(shared / "jevman" / "example-submission" / "game-01.json.gz")
    assert "points, 1 ghost and level 1" in jevman.render_replay(game)
