"""Train a Jevman player and put it in the package, in place of the shipped one.

python scripts/rebuild_jevman_player.py text
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from engrain.classifier import Classifier
from engrain.jevman.players.registry import SHIPPED
from engrain.jevman.training.train import train_player
from engrain.support.files import write_atomically


def rebuild(player: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print(train_player(player, "new", Path(folder)).account)
        if player == "planner":
            write_atomically(SHIPPED / "planner.npz", Path(folder, "new.npz").read_bytes())
        else:
            model = Classifier.load(Path(folder, "new"))
            info = replace(model.info, source=None, license="MIT")  # Its rows are not shipped.
            replace(model, info=info).save(SHIPPED / player)
            (SHIPPED / player / ".lock").unlink(missing_ok=True)


if __name__ == "__main__":
    rebuild(sys.argv[1])
