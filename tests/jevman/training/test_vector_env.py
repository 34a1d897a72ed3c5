import numpy as np
import pytest

from engrain import jevman
from engrain.jevman.arena.referee import Referee
from engrain.jevman.arena.standard import frame_lengths
from engrain.jevman.training.features import teacher_actions

pytestmark = pytest.mark.slow

HEURISTIC = jevman.as_endpoint(jevman.load_player("heuristic"))


def test_practice_games_are_the_standard_games():
    seeds = [501, 502, 503]
    in_text = [jevman.play_game(HEURISTIC, seed).result.score for seed in seeds]
    assert jevman.practice_scores(teacher_actions, seeds).tolist() == in_text


def test_late_answers_in_practice_are_as_the_referee_has_them():
    referee, due, delay = Referee("late"), {}, 5
    for frame, seconds in enumerate(frame_lengths(501)):
        if referee.is_over:
            break
        if call := due.pop(frame, None):
            referee.reply(call, HEURISTIC(call.request), delay * 17)
        if call := referee.ask(frame * 17):
            due[frame + delay] = call
        referee.advance(seconds)
    scores = [jevman.practice_scores(teacher_actions, [501], late)[0] for late in (delay, 1)]
    assert referee.result().score == scores[0] != scores[1]


def test_a_practice_game_begins_anew_when_it_ends():
    env, finals = jevman.VectorEnv([7]), []
    for _ in range(2000):
        env.step(np.zeros(1, int))
        finals += [score for score in env.turns.final_score if score >= 0]
    assert len(finals) > 3


@pytest.mark.parametrize("options", [[4], [-1], [0, 0], [0.5]])
def test_practice_refuses_an_option_that_was_not_offered(options):
    with pytest.raises(ValueError, match="offered"):
        jevman.VectorEnv([7]).step(np.array(options))
