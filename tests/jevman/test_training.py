import shlex

import numpy as np
import pytest
from click.testing import CliRunner

from engrain import jevman
from engrain.cli import main
from engrain.jevman.training import train as training
from engrain.jevman.training.td import ValueTrainer


def test_the_recipe_is_what_its_printed_commands_do(tmp_path):
    trained = training.train("cloned", "clone", tmp_path, effort=0.1)
    assert trained.figures["agreement"] > 0.9  # From a tenth of the games.
    commands = [line for line in trained.account.splitlines() if line.startswith("  engrain")]
    for command in commands:
        result = CliRunner().invoke(main, [*shlex.split(command)[1:], "--json"])
        assert result.exit_code == 0, result.output
    assert f'"accuracy": {trained.figures["agreement"]}' in result.stdout
    assert next(jevman.play("clone", 1, 500, models=tmp_path)).result.score > 1000


def test_a_little_practice_beats_chance(tmp_path):
    trained = training.train("text", "mine", tmp_path, effort=15 / training.TEXT_BATCHES)
    games = jevman.play("mine", 3, 500, models=tmp_path, workers=1)
    assert trained.figures["mean_score"] > 2500  # Chance scores about 1,100.
    assert jevman.summarise(games).mean_score > 2000


def test_steady_goes_on_from_text(tmp_path):
    trained = training.train("steady", "mine", tmp_path, effort=2 / training.STEADY_BATCHES)
    assert trained.figures["decisions"] == 2 * 512 * 32
    assert trained.figures["mean_score"] > 10_000


def test_the_value_network_improves():
    trainer, gains = ValueTrainer(seed=0), []
    for _ in range(25):
        trainer.improve(1.0)
        gains.append(trainer.gain)
    assert np.mean(gains[-5:]) > gains[0] + 10_000


def test_a_trained_planner_can_be_played(tmp_path, requests):
    trained = training.train("planner", "mine", tmp_path, effort=1e-4)
    assert jevman.as_endpoint(jevman.load_player(trained.player))(requests[0])["answers"]


def test_training_carries_on_after_a_stop(tmp_path, monkeypatch):
    monkeypatch.setenv("ENGRAIN_CACHE", str(tmp_path))

    def count(tally, stop_at):
        def improve(left):
            tally[0] += 1
            if tally[0] == stop_at:
                raise KeyboardInterrupt

        training._practise("tally", 250, [tally], improve)

    with pytest.raises(KeyboardInterrupt):
        count(np.zeros(1), stop_at=230)
    count(tally := np.zeros(1), stop_at=100)
    assert tally[0] == 250
    assert not list(tmp_path.rglob("*.npz"))
