"""HTTP to one server: a request goes out, and its events come back as they are sent."""

import json
import socket
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import wait
from contextlib import contextmanager
from importlib.util import find_spec
from urllib.request import getproxies, proxy_bypass

import httpx2

from engrain.llm.remote.failures import FailedTry
from engrain.support.errors import UserError, option
from engrain.support.parallel import in_background

_CONNECT_SECONDS = 10
_DRAINING_SECONDS = 0.5
_FOR_EVER = 1e9  # A socket takes no longer time-out.
_LARGEST_EVENT_BYTES = 32 << 20
# Routers drop a connection that is quiet for some minutes, as it is while a model thinks.
_KEEP_ALIVE = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *(
        (socket.IPPROTO_TCP, getattr(socket, name), 30)
        for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL")
        if hasattr(socket, name)
    ),
]


class SilenceError(FailedTry):
    """The server sent nothing for too long. It may be working, and billing, all the same."""


class Connection:
    """Threads may share one."""

    def __init__(self, base_url: str, headers: Mapping[str, str], silence_seconds: float) -> None:
        url, self._silence_seconds = httpx2.URL(base_url), min(silence_seconds, _FOR_EVER)
        self.base = url.copy_with(path=url.path.rstrip("/") + "/")
        unlimited = httpx2.Limits(max_connections=None)
        self.http = httpx2.Client(
            headers={"Content-Type": "application/json", **headers},
            follow_redirects="api-key" not in headers,  # Only a bearer is kept from another host.
            timeout=httpx2.Timeout(self._silence_seconds, connect=_CONNECT_SECONDS),
            transport=httpx2.HTTPTransport(
                proxy=_proxy_for(url), socket_options=_KEEP_ALIVE, limits=unlimited
            ),
        )

    @contextmanager
    def stream(self, path: str, body: object, deadline: float) -> Iterator[Iterator[str]]:
        """The data of each event. Leaving the block hangs up, which ends the provider's bill."""
        url, response = self.base.copy_with(path=self.base.path + path), None
        seconds = max(min(self._silence_seconds, deadline - time.monotonic()), 0.001)
        timeout = httpx2.Timeout(seconds, connect=_CONNECT_SECONDS)
        try:
            with self.http.stream(
                "POST", url, content=json.dumps(body), timeout=timeout
            ) as response:
                response.stream = _Until(response.stream, deadline)
                yield _events(response)
        except FailedTry as failure:
            failure.headers = response.headers if response else {}
            raise
        except httpx2.ReadTimeout as error:
            advice = f"raise {option('max_silence')} if it thinks that long"
            raise SilenceError.of(f"was silent for {seconds:,g} s, so {advice}", error) from None
        except httpx2.HTTPError as error:
            down = f"at {url.host} did not answer, so check that it is up"
            raise FailedTry.of("broke off its reply" if response else down, error) from None


class _Until(httpx2.SyncByteStream):
    """A body that is given up at a deadline, though the server keeps it alive with comments."""

    def __init__(self, stream: object, deadline: float) -> None:
        assert isinstance(stream, httpx2.SyncByteStream)
        self._stream, self._deadline = stream, deadline

    def __iter__(self) -> Iterator[bytes]:
        for data in self._stream:
            if time.monotonic() > self._deadline:
                raise FailedTry.of("was stopped", "nobody is waiting for it", heals=False)
            yield data

    def close(self) -> None:
        self._stream.close()


def _events(response: httpx2.Response) -> Iterator[str]:
    """Some gateways ignore the wish for a stream, and their whole body is one event."""
    if response.is_success and "event-stream" in response.headers.get("content-type", ""):
        events = (event.data for event in httpx2.EventSource(response, _LARGEST_EVENT_BYTES))
        for data in filter(None, events):
            yield data
            if (
                data.strip() == "[DONE]"
            ):  # Only a body that is read to its end frees its connection.
                wait([in_background(lambda: list(events))], _DRAINING_SECONDS)
                break
        return
    response.read()
    if not response.is_success:
        raise FailedTry.said(response.status_code, response.text)
    yield from (response.text, "[DONE]")


def _proxy_for(url: httpx2.URL) -> str | None:
    """A transport of our own turns off the client's reading of `HTTPS_PROXY` and its like."""
    if url.host in ("127.0.0.1", "localhost", "::1") or proxy_bypass(url.netloc.decode()):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if (
        proxy
        and proxy.startswith("socks")
        and not (proxy.startswith("socks5") and find_spec("socksio"))
    ):
        raise UserError(
            "Your proxy variables name SOCKS: use HTTP, or SOCKS 5 with `socksio` installed."
        )
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")
