import gzip
import json
import socket
from http.client import HTTPConnection

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.server.http.messages import zstd
from engrain.server.http.parsing import LARGE_BYTES, MAX_CONTAINERS, MAX_KEYS
from engrain.server.settings import MAX_BATCH_ROWS, MAX_BODY_BYTES, MAX_QUESTIONS

ROW = {"task": "side", "features": [1, 2]}
CORRECTION = {"task_id": "side", "features": [1, 2], "correct_label": "east"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("encoding", "compress"),
    [("gzip", gzip.compress), ("x-gzip", gzip.compress), ("zstd", zstd.compress)],
)
def test_compressed_bodies_are_read_within_the_limit(api, encoding, compress):
    body = compress(json.dumps(ROW).encode())
    api.post("/v1/predict", body, content_encoding=encoding)
    api.post("/v1/predict", body[:-5], 400, content_encoding=encoding)
    api.post("/v1/predict", b"plain", 400, content_encoding=encoding)
    api.post(
        "/v1/predict", compress(b" " * (MAX_BODY_BYTES + 1), 1), 413, content_encoding=encoding
    )


def test_other_encodings_are_refused(api):
    api.post("/v1/predict", ROW, 415, content_encoding="br")


def test_a_large_body_is_refused_whether_or_not_it_is_announced(api):
    api.post("/v1/predict", b"", 413, content_length=str(MAX_BODY_BYTES + 1), connection="close")
    connection = HTTPConnection(api.url.removeprefix("http://"))
    connection.request("POST", "/v1/predict", (b" " * 2**20 for _ in range(33)))
    assert connection.getresponse().status == 413
    connection.close()


def test_nesting_and_counts_have_limits(api):
    question = {"type": "choice", "criteria": {"billing": None}}
    api.ask(json.loads("[" * 190 + "]" * 190), {"queue": question})
    assert "200 levels" in api.post("/v1/systemone", b"[" * 100_000, 400)["detail"]
    api.ask("x", dict.fromkeys(map(str, range(MAX_QUESTIONS + 1)), question), 422)
    api.post("/v1/predict/batch", {"task": "queue", "texts": [""] * (MAX_BATCH_ROWS + 1)}, 422)


@pytest.mark.parametrize(
    "body", [b"", b"\xff", b'{"task": "\\ud800"}', b'{"task": "side", "features": [1e999, 0]}']
)
def test_broken_bodies_get_400(api, body):
    api.post("/v1/predict", body, 400)


def test_an_object_is_counted_before_its_faults_are_listed(api):
    wrong = dict.fromkeys(map(str, range(10_001)), 1)
    for questions, fields in [
        (wrong, {}),
        ({"q": {"type": "choice", "criteria": wrong}}, {}),
        ({"q": {"type": "noul", "criteria": wrong}}, {}),
        ({"q": {"type": "noul"}}, {"label_map": wrong}),
    ]:
        (fault,) = api.ask("x", questions, 422, **fields)["detail"]
        assert "entries at most" in fault["msg"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "wide",
    [dict.fromkeys(map(str, range(11_000)), 1), {"a": {"b": [1] * 11_000}}],
    ids=["flat", "nested"],
)
def test_an_input_of_too_many_values_is_refused_on_every_route(start, wide):
    api = start(writable=True)
    fork = {"type": "choice", "criteria": {"left": "ghost 3 steps away"}}
    replies = [
        api.post("/v1/predict", {"task": "side", "features": wide}, 422),
        api.post("/v1/predict", {"task": "flee", "question": {**fork, "instructions": wide}}, 422),
        api.post("/v1/predict/batch", {"task": "fare", "features": [[9, "Oslo"], wide]}, 422),
        api.post("/v1/feedback", {**CORRECTION, "features": wide}, 422),
        api.ask(wide, {"side": {"type": "choice", "criteria": {"east": None}}}, 422),
        api.ask("x", {"flee": {**fork, "criteria": {"left": wide}}}, 422),
    ]
    assert all("An input has more than 10,0" in reply["detail"] for reply in replies)
    api.ask(wide, {"queue": {"type": "choice", "criteria": {"billing": None}}})  # It is one text.
    spare = dict.fromkeys(map(str, range(10_000)), 1)
    api.post("/v1/predict", {"task": "side", "features": {"x": 1, "y": 2, **spare}})


@pytest.mark.slow
def test_keys_are_counted_before_parsing_but_not_inside_a_text(start):
    api, unfinished = start(writable=True), b'{"features": {' + b'"k": 1, ' * MAX_KEYS
    for path in ("/v1/predict", "/v1/feedback"):
        assert "200,000 keys" in api.post(path, unfinished, 422)["detail"]
    api.post("/v1/predict", {"task": "queue", "text": unfinished.decode()})


@pytest.mark.slow
def test_a_large_body_is_read_and_refused_as_a_small_one_is(api):
    def send(features, status):
        body = b'{"task": "side", "features": [%b]}' % features + b" " * LARGE_BYTES
        return api.post("/v1/predict/batch", body, status)

    answers = send(b'[3, 0], {"x": -3, "y": null}', 200)["predictions"]
    assert [answer["label"] for answer in answers] == ["east", "west"]
    assert "not UTF-8 JSON" in send(b"[NaN, 0]", 400)["detail"]
    assert "200 levels" in send(b"[" * 300, 400)["detail"]
    assert "lists and objects" in send(b"[]," * MAX_CONTAINERS + b"[]", 422)["detail"]
    wide = json.dumps(dict.fromkeys(range(MAX_KEYS + 1))).encode()
    assert "An object has more" in send(wide, 422)["detail"]


def test_a_caller_that_hangs_up_leaves_no_trace(api, caplog):
    with socket.create_connection(("127.0.0.1", int(api.url.rpartition(":")[2]))) as connection:
        connection.sendall(
            b"POST /v1/predict HTTP/1.1\r\nhost: localhost\r\ncontent-length: 99\r\n\r\n{"
        )
    api.post("/v1/predict", ROW)
    assert not caplog.records


def test_wrong_methods_and_paths(api):
    assert api.send("GET", "/v1/predict").headers["allow"] == "POST"
    assert api.send("HEAD", "/health").status == 200
    api.get("/scripts/..%2Fapp.py", 404)


WORDS = st.sampled_from(
    ["billing", "east", "calm", "money", "true", "x", "y", "age", "city", "left"]
)
TASKS = st.sampled_from(["queue", "late", "anger", "topics", "side", "fare", "flee"])
SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.just(10**400)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=8)
    | WORDS
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)
ROWS = (
    VALUES
    | st.lists(SCALARS, min_size=2, max_size=2)
    | st.fixed_dictionaries({"age": VALUES, "city": VALUES})
)
QUESTIONS = st.fixed_dictionaries(
    {"type": st.sampled_from(["choice", "noul", "score"])},
    optional={"instructions": VALUES, "criteria": st.dictionaries(WORDS, VALUES) | st.lists(WORDS)},
)
REQUESTS = st.one_of(
    st.tuples(
        st.just("/v1/systemone"),
        st.fixed_dictionaries(
            {
                "model": TASKS,
                "state": ROWS,
                "questions": st.dictionaries(WORDS, QUESTIONS, min_size=1, max_size=1),
            },
            optional={"label_map": st.dictionaries(WORDS, WORDS)},
        ),
    ),
    st.tuples(
        st.just("/v1/predict"),
        st.fixed_dictionaries(
            {"task": TASKS, "text": st.text(), "features": ROWS, "explain": st.booleans()},
            optional={"question": QUESTIONS},
        ),
    ),
    st.tuples(
        st.just("/v1/predict/batch"),
        st.fixed_dictionaries(
            {
                "task": TASKS,
                "texts": st.lists(st.text(), max_size=3),
                "features": st.lists(ROWS, max_size=3),
            }
        ),
    ),
)


@pytest.mark.slow
@settings(max_examples=600)
@given(REQUESTS)
def test_no_input_gives_a_500(api, sent):
    response = api.send("POST", *sent)
    assert response.status in (200, 400, 422), response.data
