import pytest

from engrain.jevman.arena.referee import Referee
from engrain.jevman.game.questions import JUNCTION, NONE
from engrain.jevman.game.scheduler import UNSENT, deliver

pytestmark = pytest.mark.slow


def answering(direction, name="pacman"):
    return {"answers": {name: {"type": "choice", "choice": direction}}}


def reasons(referee):
    return [e["decision"].get("reason") for _, e in referee.events if e["type"] == "decision"]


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
