"""A real Ray on loopback. Its nodes have a home and a cache of their own, and no keys."""

import json
import os
import socket
import subprocess
import sys
import threading

import pytest

from engrain.support.errors import UserError
from engrain.support.parallel import parallel_map
from tests.bench.ray_cluster import SETTINGS, ray_cluster
from tests.bench.scripted import CONTEST, SUM
from tests.chat_server import completion

pytestmark = pytest.mark.slow

KEY = "sk-for-the-driver-alone"


class Held:
    """A reply that waits to be let go."""

    status, headers = 200, {}

    def __init__(self):
        self.asked, self.let_go = threading.Event(), threading.Event()

    @property
    def body(self):
        self.asked.set()
        self.let_go.wait(150)
        return completion(SUM).body


def test_a_run_outlives_a_worker_and_pays_for_nothing_twice(chat_server, tmp_path):
    pytest.importorskip("ray")
    held = Held()
    chat_server.script = [SUM, SUM, SUM, held, SUM]
    with ray_cluster() as cluster:
        options = ["--strategy", "paper", "--slice", ":2", "--max-calls", "12", "--workers", "1"]
        llm = ["--model", "m", "--base-url", chat_server.url]
        command = [sys.executable, "-m", "engrain", "bench", CONTEST, *options, *llm, "--json"]
        with subprocess.Popen(
            [*command, "--out", tmp_path, "--ray", cluster.address],
            env=os.environ | SETTINGS | {"ENGRAIN_API_KEY": KEY},
            stdout=subprocess.PIPE,
        ) as driver:
            assert held.asked.wait(150)
            (busy,) = [node for node in (0, 1) if any(cluster.cache(node).glob("attempt-*"))]
            assert any(cluster.cache(busy).glob("attempt-*/*/calls/004-*.prompt.md"))
            cluster.kill(busy)
            held.let_go.set()
            result = json.load(driver.stdout)
        written = [f for root in (cluster.home, tmp_path) for f in root.rglob("*") if f.is_file()]
        assert not any(KEY.encode() in file.read_bytes() for file in written)
    assert (driver.returncode, result["pass_at_k"]) == (0, {"1": 0.5})
    assert result["calls"] == result["paid_calls"] == len(chat_server.bodies) > 8
    assert chat_server.headers[0]["authorization"] == f"Bearer {KEY}"
    assert len(list(tmp_path.glob("attempts/paper/*/*/story.html"))) == 2


def test_a_wrong_address_is_refused_at_once(monkeypatch):
    pytest.importorskip("ray")
    monkeypatch.setattr(os, "environ", dict(os.environ))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="No Ray cluster answers"):
            list(parallel_map(abs, [1], ray=f"127.0.0.1:{deaf.getsockname()[1]}"))
    with pytest.raises(UserError, match="is no Ray address"):
        list(parallel_map(abs, [1], ray="local"))
