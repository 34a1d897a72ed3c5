"""Whatever a recording holds, it replays or is refused with a sentence."""

import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain import jevman

pytestmark = pytest.mark.slow

scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
scalars |= st.sampled_from([2**63, -(10**400), "up", "pacman", "pacman~", "\ud800", "</script>"])
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def short_game():
    return json.dumps(next(jevman.play("random", 1, 503)).recording)


def change_something(data, whole):
    holder, key = whole, data.draw(st.sampled_from(["events", "decisions", *whole]))
    while isinstance(part := holder[key], dict | list) and part and data.draw(st.integers(0, 7)):
        keys = list(part) if isinstance(part, dict) else range(len(part))
        holder, key = part, data.draw(st.sampled_from(keys))
    if data.draw(st.integers(0, 5)):
        holder[key] = data.draw(values)
    else:
        del holder[key]


@settings(max_examples=60)
@given(st.data())
def test_a_changed_value(short_game, tmp_path_factory, data):
    change_something(data, recording := json.loads(short_game))
    (path := tmp_path_factory.getbasetemp() / "fuzzed.json").write_text(json.dumps(recording))
    if jevman.verify(path).ok:
        assert jevman.render_replay(jevman.read_recording(path)).encode()
    else:
        with pytest.raises(jevman.Refused):
            jevman.render_replay(jevman.read_recording(path))


@settings(max_examples=60)
@given(st.booleans(), st.floats(0, 1), st.integers(0, 9), st.binary(max_size=4))
def test_changed_bytes(short_game, tmp_path_factory, zipped, where, cut, put):
    content = bytearray(gzip.compress(short_game.encode(), 1) if zipped else short_game.encode())
    start = int(where * len(content))
    content[start : start + cut] = put
    (path := tmp_path_factory.getbasetemp() / "fuzzed.json").write_bytes(content)
    verdict = jevman.verify(path)
    assert verdict.problems or verdict.scores == [json.loads(short_game)["final"]["score"]]
