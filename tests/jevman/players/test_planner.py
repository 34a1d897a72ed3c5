import copy
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engrain import decision, jevman

pytestmark = pytest.mark.slow


def endpoint(name):
    return jevman.as_endpoint(jevman.load_player(name))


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
