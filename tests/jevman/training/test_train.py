import numpy as np
import pytest

from engrain import jevman
from engrain.jevman.training.train import STEADY_BATCHES, TEXT_BATCHES, _run_batches, train_player


@pytest.mark.slow
def test_a_little_practice_beats_chance(tmp_path):
    trained = train_player("text", "mine", tmp_path, effort=15 / TEXT_BATCHES)
    games = jevman.play("mine", 3, 500, models=tmp_path, workers=1)
    assert trained.figures["mean_score"] > 2500  # Chance scores about 1,100.
    assert jevman.summarise(games).mean_score > 2000


@pytest.mark.slow
def test_steady_goes_on_from_text(tmp_path):
    trained = train_player("steady", "mine", tmp_path, effort=2 / STEADY_BATCHES)
    assert trained.figures["decisions"] == 2 * 512 * 32
    assert trained.figures["mean_score"] > 10_000


@pytest.mark.slow
def test_a_trained_planner_can_be_played(tmp_path, requests):
    trained = train_player("planner", "planner", tmp_path, effort=1e-4)
    assert ["`player` planner means the built-in" in each for each in trained.notices] == [True]
    assert jevman.as_endpoint(jevman.load_player(trained.player))(requests[0])["answers"]


def test_training_carries_on_after_a_stop(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("ENGRAIN_CACHE", str(tmp_path))

    def count(tally, stop_at):
        def improve(left):
            tally[0] += 1
            if tally[0] == stop_at:
                raise KeyboardInterrupt

        _run_batches("tally", 250, [tally], improve)

    with pytest.raises(KeyboardInterrupt):
        count(np.zeros(1), stop_at=230)
    count(tally := np.zeros(1), stop_at=100)
    assert tally[0] == 250
    assert caplog.messages == ["Carrying on from batch 200 of 250."]
    assert not list(tmp_path.rglob("*.npz"))
