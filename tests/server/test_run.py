import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from engrain.classifier import train
from engrain.server import registry

ROW = {"task": "side", "features": [2, 0]}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def sides(positive):
    points = [[x, 0] for x in range(-20, 20)]
    return train(points, [positive if x > 0 else "west" for x, _ in points], head="linear")


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def port_of(api):
    return int(api.url.rpartition(":")[2])


def is_listening(api):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port_of(api))) == 0


@pytest.mark.slow
def test_a_changed_model_answers_the_very_next_request_and_none_fails(start, models):
    api, done = start(), threading.Event()

    def keep_asking():
        while not done.is_set():
            api.post("/v1/predict", ROW)

    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(keep_asking)
        try:
            for label in ("one", "two", "three"):
                sides(label).save(models / "side")
                assert api.post("/v1/predict", ROW)["label"] == label
        finally:
            done.set()
        asking.result()


def test_a_new_task_is_routed_to_at_once(start, models):
    api = start()
    sides("sunrise").save(models / "new")
    assert (
        api.ask([5, 0], {"q": {"type": "choice", "criteria": {"sunrise": None}}})["model"] == "new"
    )
    sides("east").save(models / "named")
    question = {"type": "choice", "criteria": {"east": None}}
    assert api.ask([5, 0], {"q": question}, model="named")["model"] == "named"


def test_a_folder_replaced_by_hand_is_served_throughout(start, models, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "GRACE_SECONDS", 600)
    api = start()
    sides("copied").save(tmp_path / "spare")
    shutil.rmtree(models / "side")
    assert api.post("/v1/predict", ROW)["label"] == "east"
    (models / "side").mkdir()
    shutil.copy(tmp_path / "spare" / "model.json", models / "side")
    assert api.post("/v1/predict", ROW)["label"] == "east"
    shutil.copytree(tmp_path / "spare", models / "side", dirs_exist_ok=True)
    assert api.post("/v1/predict", ROW)["label"] == "copied"

    monkeypatch.setattr(registry, "GRACE_SECONDS", 0)
    shutil.rmtree(models / "side")
    api.post("/v1/predict", ROW, 400)


@pytest.mark.slow
@pytest.mark.parametrize("content", ["{", "[]", '{"format": 1}'])
def test_a_damaged_task_is_named_and_spares_the_others(start, models, content):
    (models / "queue" / "model.json").write_text(content)
    api = start()
    assert (
        "cannot be loaded" in api.post("/v1/predict", {"task": "queue", "text": "x"}, 409)["detail"]
    )
    assert list(api.get("/v1/capabilities")["damaged"]) == ["queue"]
    api.post("/v1/predict", ROW)


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_shutdown_finishes_the_request_in_hand(launch, stop):
    api, body = launch(), json.dumps(ROW).encode()
    with socket.create_connection(("127.0.0.1", port_of(api))) as connection:
        head = b"POST /v1/predict HTTP/1.1\r\nhost: localhost\r\nexpect: 100-continue\r\n"
        head += b"content-length: %d\r\n\r\n"
        connection.sendall(head % len(body))
        assert b"100 Continue" in connection.recv(100)
        api.process.send_signal(stop)
        wait_until(lambda: not is_listening(api))
        connection.sendall(body)
        assert b'"label":"east"' in connection.makefile("rb").read()
    assert (api.process.wait(), api.process.stdout.read()) == (0, "")


@pytest.mark.slow
@posix_only
def test_workers_share_metrics_and_do_not_outlive_their_supervisor(launch):
    api = launch("--workers", "2")
    assert len(psutil.Process(api.process.pid).children()) >= 2
    for _ in range(30):
        api.post("/v1/predict", ROW, connection="close")
    assert 'engrain_decisions_total{task="side"} 30.0' in api.send("GET", "/metrics").data.decode()
    api.process.kill()
    wait_until(lambda: not is_listening(api))


@pytest.mark.slow
def test_mistakes_in_the_set_up_get_a_sentence(api, engrain):
    for host, named in [("127.0.0.1", "in use"), ("0.0.0.0", "token")]:
        result = engrain("serve", "--host", host, "--port", port_of(api), timeout=60)
        assert result.returncode == 2
        assert named in result.stderr


@pytest.mark.slow
def test_serving_imports_no_trainer_no_llm_and_no_encoder(models, tickets):
    script = f"""
import sys, urllib3
from engrain.server import Settings, running
with running(Settings(models={str(models)!r}, port=0, writable=True)) as url:
    for path, body in [
        ("train", {{"task_id": "t", "encoder": "none", "examples": {tickets!r}}}),
        ("predict", {{"task": "t", "text": "a", "explain": True}}),
        ("predict", {ROW!r}),
    ]:
        assert urllib3.request("POST", f"{{url}}/v1/{{path}}", json=body, timeout=99).status == 200
print(*sys.modules)
"""
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "engrain.server.app" in modules
    heavy = {"scipy", "sklearn", "lightgbm", "duckdb", "onnxruntime", "openai", "engrain.llm"}
    assert not modules & {*heavy, "engrain.server.training.trainer"}
