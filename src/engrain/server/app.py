"""The ASGI application: guard a request, find its route, and send what comes of it."""

import asyncio
import itertools
import logging
import multiprocessing
import secrets
import signal
import time
from contextlib import suppress

from threadpoolctl import threadpool_limits

from engrain.server.faults import as_refusal
from engrain.server.http.guard import check_host, check_origin, check_token
from engrain.server.http.messages import (
    HttpRequest,
    HttpResponse,
    Message,
    Receive,
    Refusal,
    Send,
    json_response,
    read_body,
)
from engrain.server.routes.route import Route
from engrain.server.routes.table import find_route
from engrain.server.service import Service
from engrain.server.settings import Settings

_SCAN_SECONDS = 0.5

_log = logging.getLogger("engrain.server")


class App:
    def __init__(self, settings: Settings) -> None:
        self.service = Service(settings)
        self._request_prefix = secrets.token_hex(6).encode()
        self._request_numbers = itertools.count(1)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            # Requests are what runs in parallel. BLAS's own threads would triple a text's time.
            with threadpool_limits(1, "blas"):
                await self._live(receive, send)
            return
        started = time.perf_counter()
        route_name = "other"
        try:
            route, name = find_route(scope["method"], scope["path"])
            route_name = route.path
            headers = dict(scope["headers"])
            self._admit(route, headers)
            body = await read_body(receive, headers) if route.method == "POST" else b""
            request = HttpRequest(body, scope["query_string"], name)
            reply = await route.handler(self.service, request)
            response = reply if isinstance(reply, HttpResponse) else json_response(reply)
        except asyncio.CancelledError:  # The time allowed for shutting down has run out.
            response = json_response({"detail": "The server stopped before it had finished."}, 503)
        except Exception as error:
            refusal = as_refusal(error, _log.error)
            response = json_response({"detail": refusal.detail}, refusal.status, refusal.headers)
        request_id = b"%b-%x" % (self._request_prefix, next(self._request_numbers))
        sent_headers = [
            (b"content-type", response.content_type),
            (b"content-length", b"%d" % len(response.body)),
            (b"x-typesafe-request-id", request_id),
            *response.headers,
        ]
        seconds = time.perf_counter() - started
        await send(
            {"type": "http.response.start", "status": response.status, "headers": sent_headers}
        )
        await send({"type": "http.response.body", "body": response.body})
        self.service.metrics.requests(route_name, response.status).observe(seconds)

    def _admit(self, route: Route, headers: dict[bytes, bytes]) -> None:
        settings = self.service.settings
        if not settings.token:
            check_host(headers)
        if route.access == "public":
            return
        check_origin(headers)
        if settings.token:
            check_token(headers, settings.token)
        if route.access == "write" and not settings.writable:
            raise Refusal(404, "Training and corrections need `engrain serve --enable-training`.")

    async def _live(self, receive: Receive, send: Send) -> None:
        registry = self.service.registry
        await receive()
        await registry.refresh()
        for task in registry.tasks.values():
            if self.service.settings.preload and not task.shipped:
                try:
                    await registry.prepare(task)
                except Refusal as refusal:
                    _log.warning("%s", refusal.detail)
        watching = asyncio.create_task(self._watch())
        await send({"type": "lifespan.startup.complete"})
        await receive()
        watching.cancel()
        with suppress(asyncio.CancelledError):
            await watching
        registry.close()
        await send({"type": "lifespan.shutdown.complete"})

    async def _watch(self) -> None:
        """Follow the models folder. A worker whose supervisor was killed gives up the port."""
        parent = multiprocessing.parent_process() if self.service.settings.workers > 1 else None
        while parent is None or parent.is_alive():
            await asyncio.sleep(_SCAN_SECONDS)
            await self.service.registry.refresh()
        signal.raise_signal(signal.SIGTERM)
