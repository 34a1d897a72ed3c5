import json
import socket
import time

import pytest

from engrain.server.http import protocol

pytestmark = pytest.mark.slow

BODY = json.dumps({"task": "side", "features": [1, 2]}).encode()
HEAD = b"POST /v1/predict HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n" % len(BODY)


@pytest.fixture
def connection(api, monkeypatch):
    monkeypatch.setattr(protocol, "REQUEST_SECONDS", 0.5)
    with socket.create_connection(("127.0.0.1", int(api.url.rpartition(":")[2])), 20) as opened:
        yield opened


@pytest.mark.parametrize("sent", [b"", HEAD[:30], HEAD, HEAD + BODY[:5]], ids=len)
def test_a_request_that_stalls_is_hung_up_on(connection, sent):
    connection.sendall(sent)
    assert connection.recv(100) == b""


def test_a_connection_may_rest_between_requests_but_a_blank_line_does_not_keep_it(connection):
    for _ in range(2):
        connection.sendall(HEAD + BODY)
        time.sleep(1)
        assert connection.recv(10_000).startswith(b"HTTP/1.1 200")
    connection.sendall(b"\r\n")
    assert connection.recv(100) == b""
