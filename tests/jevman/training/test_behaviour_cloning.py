import shlex

import pytest
from click.testing import CliRunner

from engrain import jevman
from engrain.cli import main
from engrain.jevman.training.train import train_player

pytestmark = pytest.mark.slow


def test_the_recipe_is_what_its_printed_commands_do(tmp_path):
    trained = train_player("cloned", "clone", tmp_path, effort=0.1)
    assert trained.figures["agreement"] > 0.9  # From a tenth of the games.
    commands = [line for line in trained.account.splitlines() if line.startswith("  engrain")]
    for command in commands:
        result = CliRunner().invoke(main, [*shlex.split(command)[1:], "--json"])
        assert result.exit_code == 0, result.output
    assert f'"accuracy": {trained.figures["agreement"]}' in result.stdout
    assert next(jevman.play("clone", 1, 500, models=tmp_path)).result.score > 1000
