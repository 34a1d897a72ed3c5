import copy
import subprocess
import sys

import numpy as np
import pytest

from engrain import classifier, jevman
from engrain.jevman.players.registry import KIND_OF_PLAYER
from engrain.jevman.protocol.encode import WARM_UP
from engrain.support.errors import UserError


def endpoint(name):
    return jevman.as_endpoint(jevman.load_player(name))


@pytest.mark.slow
@pytest.mark.parametrize("name", KIND_OF_PLAYER)
def test_every_player_answers_the_warm_up_and_both_questions(name, requests):
    both = next(request for request in requests if len(request["questions"]) == 2)
    for request in (WARM_UP, both):
        answers = endpoint(name)(request)["answers"]
        for question_id, question in request["questions"].items():
            assert answers[question_id]["choice"] in question["criteria"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["text", "planner"])
def test_players_keep_nothing_between_requests(name, requests):
    some = requests[::40]
    first, second = endpoint(name), endpoint(name)
    assert [first(one) for one in some] == [second(one) for one in reversed(some)][::-1]


@pytest.mark.slow
def test_the_text_player_never_reads_the_state(requests):
    text = endpoint("text")
    assert all(text(one) == text(one | {"state": "nothing"}) for one in requests)


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "games", "least"), [("text", 4, 30_000), ("steady", 2, 25_000), ("planner", 1, 35_000)]
)
def test_our_players_are_strong(name, games, least):
    summary = jevman.summarise(jevman.play(name, games, seed=500, workers=1))
    assert summary.mean_score > least
    assert summary.failed_answers == 0


@pytest.mark.slow
def test_the_clone_agrees_with_its_teacher(requests):
    teacher, clone = endpoint("heuristic"), endpoint("cloned")
    same = [
        answer["choice"] == teacher(request)["answers"][name]["choice"]
        for request in requests
        for name, answer in clone(request)["answers"].items()
    ]
    assert np.mean(same) > 0.95


def test_an_unknown_player_gets_a_suggestion(tmp_path):
    with pytest.raises(UserError, match="did you mean 'planner'"):
        jevman.load_player("planer", tmp_path)


@pytest.mark.slow
def test_a_task_with_fixed_labels_cannot_play(tmp_path):
    classifier.train([[n] for n in range(20)], ["a", "b"] * 10, head="linear").save(tmp_path / "t")
    with pytest.raises(UserError, match="cannot play"):
        jevman.load_player("t", tmp_path)


def test_a_file_that_is_no_planner_is_refused(tmp_path):
    (path := tmp_path / "weights.npz").write_text("hello")
    with pytest.raises(UserError, match="no planner's weights"):
        jevman.load_player(str(path))


@pytest.mark.slow
def test_serving_a_player_loads_no_trainer_and_no_llm_client():
    code = (
        "import sys; from engrain.cli.jevman.playing import _server_settings\n"
        "_server_settings('text', None); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "engrain.server" in loaded
    assert not {"engrain.classifier.training", "engrain.learn", "engrain.llm"} & set(loaded)
