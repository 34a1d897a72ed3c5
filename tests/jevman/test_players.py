import copy
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engrain import classifier, decision, jevman
from engrain.jevman.game.jit import snapshot
from engrain.jevman.players.registry import KIND_OF_PLAYER, SHIPPED
from engrain.jevman.protocol.decode import Sighting, read_request
from engrain.jevman.protocol.encode import WARM_UP, write_state
from engrain.jevman.training.features import Sample, Wordless
from engrain.support.errors import UserError


def endpoint(name):
    return jevman.as_endpoint(jevman.load_player(name))


@pytest.mark.parametrize("name", KIND_OF_PLAYER)
def test_every_player_answers_the_warm_up_and_both_questions(name, requests):
    both = next(request for request in requests if len(request["questions"]) == 2)
    for request in (WARM_UP, both):
        answers = endpoint(name)(request)["answers"]
        for question_id, question in request["questions"].items():
            assert answers[question_id]["choice"] in question["criteria"]


@pytest.mark.parametrize("name", ["text", "planner"])
def test_players_keep_nothing_between_requests(name, requests):
    some = requests[::40]
    first, second = endpoint(name), endpoint(name)
    assert [first(one) for one in some] == [second(one) for one in reversed(some)][::-1]


def test_the_text_player_never_reads_the_state(requests):
    text = endpoint("text")
    assert all(text(one) == text(one | {"state": "nothing"}) for one in requests)


@pytest.mark.parametrize(("name", "step"), [("text", 1), ("cloned", 1), ("planner", 20)])
def test_the_arenas_own_advice_changes_no_answer(name, step, requests):
    player = endpoint(name)
    for request in requests[::step]:
        bare = copy.deepcopy(request)
        del bare["state"]["legend"]
        for question in bare["questions"].values():
            advised = question["instructions"]
            question["instructions"] = advised[advised.index("You are ") :]
        assert player(bare) == player(request)


@pytest.mark.parametrize(
    ("name", "games", "least"), [("text", 4, 30_000), ("steady", 2, 25_000), ("planner", 1, 35_000)]
)
def test_our_players_are_strong(name, games, least):
    summary = jevman.summarise(jevman.play(name, games, seed=500, workers=1))
    assert summary.mean_score > least
    assert summary.failed_answers == 0


def test_the_clone_agrees_with_its_teacher(requests):
    teacher, clone = endpoint("heuristic"), endpoint("cloned")
    same = [
        answer["choice"] == teacher(request)["answers"][name]["choice"]
        for request in requests
        for name, answer in clone(request)["answers"].items()
    ]
    assert np.mean(same) > 0.95


def test_practice_gives_the_features_that_the_text_would():
    model = classifier.Classifier.load(SHIPPED / "text")
    featurise, fresh = Wordless(model, Sample(range(500, 580))), Sample(range(600, 616))
    sizes = np.array([len(choice.options) for choice in fresh.choices])
    assert np.array_equal(featurise(fresh.turns), model.expand(model.raw(fresh.choices), sizes))


def test_reading_a_state_loses_nothing_that_it_shows(requests):
    for request in requests:
        question = decision.Choice(**next(iter(request["questions"].values())))
        game = snapshot(Sighting, read_request(request["state"], question)).game
        assert write_state(game) == request["state"] | {"score": 0}


junk = st.one_of(
    st.none(), st.integers(-2, 40), st.floats(), st.sampled_from(["up", "house", "é", [], {}])
)
places = [(key,) for key in ("maze", "level", "lives", "fruit", "pellets_left", "mode", "ghosts")]
places += [("frightened_seconds_left",), ("maze", 14), ("ghosts", "inky", "state")]
places += [(*who, key) for who in (("pacman",), ("ghosts", "blinky")) for key in ("x", "y", "dir")]


@pytest.fixture(scope="module")
def planner():
    return endpoint("planner")


@settings(max_examples=200, suppress_health_check=[HealthCheck.too_slow])
@given(st.integers(0, 200), st.sampled_from(places), junk)
def test_the_planner_answers_or_refuses_a_damaged_state(planner, requests, which, place, value):
    request = copy.deepcopy(requests[which])
    part = request["state"]
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    try:
        outcome = json.dumps(planner(request), allow_nan=False)
    except decision.Unanswerable as refusal:
        outcome = str(refusal)
    assert outcome.startswith(('{"answers"', "This is not a Jevman request"))


def test_the_planner_refuses_options_that_the_maze_does_not_have(planner, requests):
    request = copy.deepcopy(requests[0])
    request["questions"]["pacman"]["criteria"]["down"] = "Go down: into the wall"
    with pytest.raises(decision.Unanswerable, match="exits"):
        planner(request)


def test_an_unknown_player_gets_a_suggestion(tmp_path):
    with pytest.raises(UserError, match="did you mean 'planner'"):
        jevman.load_player("planer", tmp_path)


def test_a_task_with_fixed_labels_cannot_play(tmp_path):
    classifier.train([[n] for n in range(20)], ["a", "b"] * 10, head="linear").save(tmp_path / "t")
    with pytest.raises(UserError, match="cannot play"):
        jevman.load_player("t", tmp_path)


def test_a_file_that_is_no_planner_is_refused(tmp_path):
    (path := tmp_path / "weights.npz").write_text("hello")
    with pytest.raises(UserError, match="no planner's weights"):
        jevman.load_player(str(path))
