"""Connections that stop in the middle of a request are closed, which uvicorn leaves to a proxy."""

import asyncio
import math

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

REQUEST_SECONDS = 20.0
SLOWEST_BYTES_A_SECOND = 10_000


class DeadlineProtocol(HttpToolsProtocol):
    """A request has `REQUEST_SECONDS` to arrive, and more for each byte of its body."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._due = self.loop.time() + REQUEST_SECONDS
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def on_message_begin(self) -> None:
        self._due = self.loop.time() + REQUEST_SECONDS
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._due += len(body) / SLOWEST_BYTES_A_SECOND
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._due = math.inf
        super().on_message_complete()

    def _watch(self) -> None:
        """One slow timer for the connection costs less than one for each request."""
        now, interval = self.loop.time(), REQUEST_SECONDS / 8
        is_idle = self.cycle and self.cycle.response_complete
        if self.flow.read_paused:  # It is we who are not reading.
            self._due += interval
        elif is_idle and not self.timeout_keep_alive_task and self._due == math.inf:
            self._due = now + REQUEST_SECONDS  # A stray blank line has stopped uvicorn's timer.
        if now > self._due:
            self.transport.close()
        self._timer = self.loop.call_later(interval, self._watch)
