import pytest

from engrain.server import Settings
from engrain.support.errors import UserError

ROW = {"task": "side", "features": [1, 2]}
CORRECTION = {"task_id": "side", "features": [1, 2], "correct_label": "east"}
WRITING_ROUTES = ["/v1/train", "/v1/train/file", "/v1/feedback", "/v1/retrain"]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "example.com"])
@pytest.mark.parametrize("token", [None, ""])
def test_any_address_but_loopback_needs_a_token(host, token):
    with pytest.raises(UserError, match="needs a token"):
        Settings(host=host, token=token)


def test_a_token_guards_all_but_the_public_routes(start):
    api = start(token="s3cret", writable=True)
    for path in ("/v1/models", "/v1/capabilities", "/v1/capabilities/side", "/metrics"):
        api.get(path, 401)
    for path in ("/", "/v1/systemone", "/v1/predict", "/v1/predict/batch", *WRITING_ROUTES):
        api.post(path, ROW, 401, authorization="Bearer s3cre")
    api.post("/v1/predict", ROW, authorization="bearer s3cret", host="decisions.example")
    api.get("/health")


@pytest.mark.parametrize("path", WRITING_ROUTES)
def test_writing_is_off_by_default(api, path):
    assert "--enable-training" in api.post(path, CORRECTION, 404)["detail"]


def test_another_sites_page_cannot_write(start, models):
    api = start(writable=True)
    for headers in (
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1"},
        {"sec_fetch_site": "same-site"},
        {
            "host": "rebound.example",
            "origin": "http://rebound.example",
            "sec_fetch_site": "same-origin",
        },
        {"host": "127.0.0.1.rebound.example"},
    ):
        api.post("/v1/feedback", CORRECTION, 403, **headers)
    assert not (models / ".rows").exists()
    api.post("/v1/feedback", CORRECTION, origin=api.url)


@pytest.mark.parametrize("host", ["localhost:9", "LOCALHOST", "[::1]:8400", "127.0.0.1"])
def test_local_names_are_answered(api, host):
    api.get("/health", host=host)


@pytest.mark.parametrize(
    "name", ["../out", "/out", "a/b", "a\\b", ".rows", "", "a\n", "a\0", "x" * 65]
)
def test_task_names_cannot_leave_the_folder(start, tmp_path, tickets, name):
    api = start(writable=True)
    before = set(tmp_path.rglob("*"))
    api.post("/v1/train", {"task_id": name, "examples": tickets}, 400)
    flags = {"mode": "binary-flags", "texts": ["a", "b"], "flags": {f"/{name}": ["y", "n"]}}
    api.post("/v1/train", {"task_id": "fine", **flags}, 400)
    api.post("/v1/feedback", {**CORRECTION, "task_id": name}, 404)
    assert set(tmp_path.rglob("*")) == before
