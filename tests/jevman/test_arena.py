import json

import numpy as np
import pytest

from engrain import jevman
from engrain.jevman.arena.referee import Referee
from engrain.jevman.arena.standard import frame_lengths
from engrain.jevman.game.questions import JUNCTION, NONE
from engrain.jevman.game.scheduler import UNSENT, deliver
from engrain.jevman.training.features import teachers_picks

HEURISTIC = jevman.as_endpoint(jevman.load_player("heuristic"))


def answering(direction, name="pacman"):
    return {"answers": {name: {"type": "choice", "choice": direction}}}


def reasons(referee):
    return [e["decision"].get("reason") for _, e in referee.events if e["type"] == "decision"]


def test_the_stored_game_plays_again_move_for_move(recording):
    played = json.loads(json.dumps(jevman.play_game(HEURISTIC, seed=501).recording))
    for part in ("frames", "decisions", "final"):
        assert played[part] == recording[part]


def test_frames_come_from_the_three_standard_ranges():
    ranges = [(frames.min(), frames.max()) for frames in map(frame_lengths, range(3))]
    assert ranges == [(0.016, 0.017), (0.016, 0.018), (0.0165, 0.018)]


def test_an_answer_is_never_used_in_the_frame_that_asked():
    recording = jevman.play_game(HEURISTIC, seed=502).recording
    answered = {(f, e["decision"]["key"]) for f, e in recording["events"] if "decision" in e}
    escapes = {(frame, key) for frame, key, _ in recording["decisions"] if "~" in key}
    assert escapes & answered  # Some are used at once, and the verifier refuses any used sooner.
    assert min(frame for frame, _ in answered) == 1
    assert jevman.render_replay(jevman.Recording.of(recording))


def test_practice_games_are_the_standard_games():
    seeds = [501, 502, 503]
    in_text = [jevman.play_game(HEURISTIC, seed).result.score for seed in seeds]
    assert jevman.practice_scores(teachers_picks, seeds).tolist() == in_text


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
    scores = [jevman.practice_scores(teachers_picks, [501], late)[0] for late in (delay, 1)]
    assert referee.result().score == scores[0] != scores[1]


def test_a_practice_game_begins_anew_when_it_ends():
    practice, finals = jevman.Practice([7]), []
    for _ in range(2000):
        practice.answer(np.zeros(1, int))
        finals += [score for score in practice.turns.final_score if score >= 0]
    assert len(finals) > 3


@pytest.mark.parametrize("options", [[4], [-1], [0, 0], [0.5]])
def test_practice_refuses_an_option_that_was_not_offered(options):
    with pytest.raises(ValueError, match="offered"):
        jevman.Practice([7]).answer(np.array(options))


def test_pacman_waits_at_the_junction_until_the_timeout():
    referee = Referee("slow")
    call = referee.ask(0)
    for frame in range(1, 120):
        referee.advance(0.016)
        assert referee.ask(frame * 16) is None
    assert referee.match.game.waiting
    referee.ask(2001)
    referee.advance(0.016)
    referee.reply(call, answering("left"), 2017)
    assert reasons(referee) == ["timeout"]
    assert referee.events[-1][1]["type"] == "stale"
    assert not referee.match.game.waiting


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (answering("left"), None),
        (answering("down"), "invalid answer"),
        (answering(["left"]), "invalid answer"),
        (answering("left", name="other"), "invalid answer"),
        ({"answers": {"pacman": {"choice": "left"}}}, "invalid answer"),
        ({"answers": []}, "error"),
    ],
)
def test_a_bad_reply_gets_the_greedy_rule(reply, reason):
    referee = Referee("test")
    referee.reply(referee.ask(0), reply, 1)
    assert reasons(referee) == [reason]
    assert referee.match.slots[JUNCTION].choice in (0, 1, 3)


def test_three_calls_in_flight_hold_back_questions_and_the_oldest_then_goes_first():
    referee, calls = Referee("mute"), []
    escape, junction = referee.match.slots
    while not (escape.stage == junction.stage == UNSENT and escape.serial > junction.serial):
        assert not referee.is_over
        referee.advance(0.016)
        calls += filter(None, [referee.ask(referee.match.frame * 160)])
        if junction.stage == UNSENT and referee.match.game.waiting:
            deliver(referee.match, JUNCTION, NONE)
    assert len(calls) == 3
    referee.fail(calls[0], "gone")
    assert list(referee.ask(0).request["questions"]) == ["pacman", "pacman_escape"]
