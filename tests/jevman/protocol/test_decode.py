import pytest

from engrain import decision
from engrain.jevman.game.jit import snapshot
from engrain.jevman.protocol.decode import Observation, read_request
from engrain.jevman.protocol.encode import write_state

pytestmark = pytest.mark.slow


def test_reading_a_state_loses_nothing_that_it_shows(requests):
    for request in requests:
        question = decision.Choice(**next(iter(request["questions"].values())))
        game = snapshot(Observation, read_request(request["state"], question)).game
        assert write_state(game) == request["state"] | {"score": 0}
