import json
import os
import shutil

import pytest

from engrain import jevman
from engrain.jevman.players.registry import SHIPPED
from engrain.support.files import cache_folder
from tests.bench.ray_cluster import SETTINGS, ray_cluster

pytestmark = pytest.mark.slow


def test_a_cluster_plays_a_task_that_only_the_driver_can_find(engrain, tmp_path):
    pytest.importorskip("ray")
    shutil.copytree(SHIPPED / "cloned", tmp_path / "models" / "mine")
    expected = jevman.summarise(jevman.play("cloned", 2, 500, workers=1)).scores
    with ray_cluster() as cluster:
        for node in (0, 1):  # Or each would compile the rules.
            cluster.cache(node).symlink_to(cache_folder())
        line = f"jevman play --player mine --games 2 --seed 500 --json --ray {cluster.address}"
        played = engrain(*line.split(), env=os.environ | SETTINGS)
    assert played.returncode == 0, played.stderr
    assert json.loads(played.stdout)["scores"] == expected
