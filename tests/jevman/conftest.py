import gzip
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from engrain import jevman
from engrain.cli import main

STORED_GAME = Path(__file__).with_name("data") / "game-01.json.gz"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a line of `engrain jevman` in this process, in a temporary folder."""
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, ["jevman", *line.split()])


@pytest.fixture
def stored_game():
    """The file of a game that the heuristic player played in our arena."""
    return STORED_GAME


@pytest.fixture
def recording():
    return json.loads(gzip.decompress(STORED_GAME.read_bytes()))


@pytest.fixture(scope="session")
def requests():
    """Every request of one long game."""
    player, seen = jevman.as_endpoint(jevman.load_player("text")), []
    jevman.play_game(lambda request: seen.append(request) or player(request), seed=500)
    return seen


@pytest.fixture(scope="session")
def load_trace(shared):
    def load(number):
        [path] = (shared / "jevman" / "traces").glob(f"{number:02}-*.json.gz")
        return json.loads(gzip.decompress(path.read_bytes()))

    return load
