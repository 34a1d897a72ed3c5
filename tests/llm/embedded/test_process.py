"""Which server runs, how it is guarded, and how it ends."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection

import psutil
import pytest

from engrain import UserError
from engrain.llm import Message, OutageError, Request, connect
from engrain.llm.embedded import open_embedded
from engrain.llm.embedded.process import ServerProcess, find_program, thread_count
from engrain.llm.embedded.weights import gguf_file

LISTENS = """
import json, os, sys, time
with open(sys.argv[0] + ".json", "w") as file:
    json.dump([sys.argv, dict(os.environ)], file)
print("0.00.1 I srv  llama_server: listening on http://127.0.0.1:1", file=sys.stderr, flush=True)
time.sleep(100)
"""


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Makes a stand-in for llama-server, and names it."""

    def write(code):
        path = tmp_path / "llama-server"
        path.write_text(f"#!{sys.executable}\nimport os, sys\n{code}\n")
        path.chmod(0o755)
        monkeypatch.setenv("ENGRAIN_LLAMA_SERVER", str(path))
        return path

    return write


@pytest.fixture
def weights(tiny_model):
    return gguf_file(str(tiny_model))


def have_ended(processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    for _ in range(1000):
        if not any(map(lives, processes)):
            return True
        time.sleep(0.01)
    return False


def test_the_wheel_runs_unless_a_program_is_named_or_on_the_path(program, tmp_path, monkeypatch):
    path = str(program(""))
    assert find_program() == path
    monkeypatch.delenv("ENGRAIN_LLAMA_SERVER")
    monkeypatch.setenv("PATH", str(tmp_path / "elsewhere"))
    assert find_program() is None
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_program() == path
    monkeypatch.setenv("ENGRAIN_LLAMA_SERVER", "wheel")
    assert find_program() is None


@pytest.mark.parametrize(
    ("variable", "value"),
    [("LLAMA_SERVER", "no/such/file"), ("THREADS", "many"), ("THREADS", "0"), ("THREADS", "-1")],
)
def test_a_bad_setting_is_named(monkeypatch, variable, value):
    monkeypatch.setenv(f"ENGRAIN_{variable}", value)
    with pytest.raises(UserError, match=f"ENGRAIN_{variable} is {value}"):
        find_program(), thread_count()


def test_a_program_is_given_the_key_unseen_and_only_device_settings(program, weights, monkeypatch):
    monkeypatch.setenv("LLAMA_ARG_N_GPU_LAYERS", "9")
    monkeypatch.setenv("LLAMA_ARG_TOOLS", "all")
    path = program(LISTENS)
    with closing(ServerProcess(weights, str(path), 3)) as server:
        words, environment = json.loads(path.with_suffix(".json").read_text())
        assert server.address == "http://127.0.0.1:1"
    line = " ".join(words)
    assert all(part in line for part in ("--host 127.0.0.1", "--no-webui", "--threads 3"))
    assert server.key not in line
    given = {name: value for name, value in environment.items() if name.startswith("LLAMA_")}
    assert given == {"LLAMA_API_KEY": server.key, "LLAMA_ARG_N_GPU_LAYERS": "9"}


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("sys.exit('error: invalid argument: --cache-ram')", "too old.*=wheel.*--cache-ram"),
        (
            "print('I loading\\n0.01 E unknown architecture\\nE exiting'); sys.exit(1)",
            r"\(unknown ar",
        ),
        ("os.kill(os.getpid(), 9)", "want of memory"),
        ("pass", "cannot run.*exit status 0"),
    ],
)
def test_a_program_that_fails_says_why(program, weights, code, complaint):
    with pytest.raises(UserError, match=complaint):
        ServerProcess(weights, str(program(code)), 1)


def test_a_program_that_never_listens_is_given_up(program, weights, monkeypatch):
    monkeypatch.setattr("engrain.llm.embedded.process._MOST_SECONDS_TO_LOAD", 0.01)
    with pytest.raises(UserError, match="never began to listen"):
        ServerProcess(weights, str(program("import time; time.sleep(100)")), 1)


@pytest.mark.slow
def test_a_file_that_is_no_model_is_named(each_server, tmp_path, monkeypatch):
    monkeypatch.setenv("ENGRAIN_LLAMA_SERVER", each_server)
    (tmp_path / "bad.gguf").write_text("not a model")
    with pytest.raises(UserError, match=r"run .*bad\.gguf.*magic"), connect(f"{tmp_path}/bad.gguf"):
        pass


@pytest.mark.slow
def test_the_server_wants_its_key_and_has_no_page(each_server, weights, monkeypatch):
    def status(method, path, key):
        with closing(HTTPConnection(server.address.removeprefix("http://"))) as connection:
            connection.request(method, path, "{}", {"Authorization": f"Bearer {key}"})
            return connection.getresponse().status

    monkeypatch.setenv("ENGRAIN_LLAMA_SERVER", each_server)
    with closing(ServerProcess(weights, find_program(), 1)) as server:
        assert server.address.startswith("http://127.0.0.1:")
        assert status("POST", "/tokenize", server.key) == 200
        assert status("POST", "/tokenize", "another") == 401
        assert status("GET", "/", server.key) == 404


@pytest.mark.slow
def test_a_server_that_dies_is_an_outage_with_its_reason(each_server, weights, monkeypatch):
    monkeypatch.setenv("ENGRAIN_LLAMA_SERVER", each_server)
    with open_embedded(str(weights)) as llm:
        watcher = psutil.Process(llm._server._process.pid)
        (watcher.children() or [watcher])[0].kill()
        assert have_ended([watcher])
        with pytest.raises(OutageError, match=r"stopped.*killed"):
            llm.complete(Request([Message("user", "Go.")]))


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["closed", "killed"])
@pytest.mark.parametrize("stand_in", [False, True], ids=["wheel", "program"])
def test_the_server_ends_with_engrain(program, weights, stand_in, ending):
    if stand_in:
        program(LISTENS)
    code = f"""from engrain.llm import connect
with connect({os.fspath(weights)!r}): input("up\\n")
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as engrain:
        assert engrain.stdout.readline() == "up\n"
        servers = psutil.Process(engrain.pid).children(recursive=True)
        assert len(servers) == 1 + stand_in
        engrain.kill() if ending == "killed" else engrain.stdin.write("\n")
        assert have_ended(servers)
        engrain.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can promise this")
def test_a_program_ends_when_its_watcher_is_killed(program, weights):
    with closing(ServerProcess(weights, str(program(LISTENS)), 1)) as server:
        watcher = psutil.Process(server._process.pid)
        (child,) = watcher.children()
        watcher.kill()
        assert have_ended([child])
