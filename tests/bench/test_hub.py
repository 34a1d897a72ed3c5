"""A data set by name, through the real client and a hub on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants, hf_api

from engrain.bench.datasets import ProblemSet
from engrain.support.errors import UserError

(PARQUET,) = Path(__file__).parent.glob("data/*.parquet")
FILES = [f"data/{PARQUET.name}", "data/train-00000-of-00001-e9.parquet"]


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        if self.path == "/api/datasets/someone/problems":
            listed = [{"rfilename": path} for path in FILES]
            body = json.dumps({"id": "someone/problems", "siblings": listed}).encode()
        elif self.path.startswith("/datasets/someone/problems/resolve/"):
            body = PARQUET.read_bytes()
        else:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("content-length", len(body))
        self.send_header("etag", hashlib.sha1(body).hexdigest())
        self.send_header("x-repo-commit", "a" * 40)
        self.end_headers()
        return self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def test_a_split_is_fetched_once_and_then_works_offline(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.paths, url = [], f"http://127.0.0.1:{hub.server_port}"
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        assert ProblemSet("someone/problems", "valid").length == 3
        with pytest.raises(UserError, match="data set someone/else"):
            ProblemSet("someone/else")
        hub.shutdown()
    assert not any("train" in path for path in hub.paths)
    assert ProblemSet("someone/problems", "valid").length == 3
