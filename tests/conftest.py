import json
import signal
import subprocess
import sys

import pytest
from hypothesis import settings

from tests.chat_server import ChatServer
from tests.paths import ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell ignores SIGINT for a job in the background, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout. Tests that need it skip without it."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the real data is not beside this checkout")
    return folder


@pytest.fixture
def engrain(tmp_path):
    """Run the real command in a temporary folder."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "engrain", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)

    return run


@pytest.fixture
def folder(tmp_path):
    """Write files, as text or else as JSON, and give the folder that holds them."""

    def make(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content)
            (tmp_path / name).write_text(text)
        return tmp_path

    return make


@pytest.fixture(scope="session")
def sandbox():
    from engrain.sandbox import Sandbox

    with Sandbox() as opened:
        yield opened


@pytest.fixture
def chat_server():
    """An OpenAI-compatible server on loopback, which gives the replies of its `script` in turn."""
    with ChatServer() as server:
        yield server


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch):
    for name in ("MODEL", "BASE_URL", "API_KEY", "MODELS", "RUNS", "TOKEN", "ENABLE_TRAINING"):
        monkeypatch.delenv(f"ENGRAIN_{name}", raising=False)
    monkeypatch.delenv("OLLAMA_HOST", raising=False)
