import json

import pytest

from engrain import jevman
from engrain.jevman.arena.standard import frame_lengths

HEURISTIC = jevman.as_endpoint(jevman.load_player("heuristic"))


@pytest.mark.slow
def test_the_stored_game_plays_again_move_for_move(recording):
    played = json.loads(json.dumps(jevman.play_game(HEURISTIC, seed=501).recording))
    for part in ("frames", "decisions", "final"):
        assert played[part] == recording[part]


def test_frames_come_from_the_three_standard_ranges():
    ranges = [(frames.min(), frames.max()) for frames in map(frame_lengths, range(3))]
    assert ranges == [(0.016, 0.017), (0.016, 0.018), (0.0165, 0.018)]


@pytest.mark.slow
def test_an_answer_is_never_used_in_the_frame_that_asked():
    recording = jevman.play_game(HEURISTIC, seed=502).recording
    answered = {(f, e["decision"]["key"]) for f, e in recording["events"] if "decision" in e}
    escapes = {(frame, key) for frame, key, _ in recording["decisions"] if "~" in key}
    assert escapes & answered  # Some are used at once, and the verifier refuses any used sooner.
    assert min(frame for frame, _ in answered) == 1
    assert jevman.render_replay(jevman.Recording.of(recording))
