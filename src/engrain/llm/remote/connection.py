"""HTTP to one server: a request goes out, and its events come back as they are sent."""

import json
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.request import getproxies, proxy_bypass

import httpx2

from engrain.llm.remote.failures import FailedTry
from engrain.support.errors import option

_CONNECT_SECONDS = 10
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
    def stream(self, path: str, body: object, patience_seconds: float) -> Iterator[Iterator[str]]:
        """The data of each event. Leaving the block hangs up, which ends the provider's bill."""
        url, response = self.base.copy_with(path=self.base.path + path), None
        seconds = max(min(self._silence_seconds, patience_seconds), 0.001)
        timeout = httpx2.Timeout(seconds, connect=_CONNECT_SECONDS)
        try:
            with self.http.stream(
                "POST", url, content=json.dumps(body), timeout=timeout
            ) as response:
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


def _events(response: httpx2.Response) -> Iterator[str]:
    """Some gateways ignore the wish for a stream, and their whole body is one event."""
    if response.is_success and "event-stream" in response.headers.get("content-type", ""):
        events = httpx2.EventSource(response, _LARGEST_EVENT_BYTES)
        yield from (event.data for event in events if event.data)
        return
    response.read()
    if not response.is_success:
        raise FailedTry.said(response.status_code, response.text)
    yield from (response.text, "[DONE]")


def _proxy_for(url: httpx2.URL) -> str | None:
    """A transport of our own turns off the client's reading of `HTTPS_PROXY` and its like."""
    if url.host in ("127.0.0.1", "localhost", "::1") or proxy_bypass(url.host):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")
