"""Listening on a port, in one process or several, until told to stop."""

import errno
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import uvicorn
from uvicorn.supervisors import Multiprocess

from engrain.server.app import App
from engrain.server.http.protocol import DeadlineProtocol
from engrain.server.metrics import SHARED_FOLDER_VARIABLE
from engrain.server.settings import Settings
from engrain.support.errors import UserError, option
from engrain.support.files import cache_folder

_SHUTDOWN_SECONDS = 10
_KEEP_ALIVE_SECONDS = 75  # Longer than clients and proxies keep theirs, so that they close first.


def serve(settings: Settings, on_ready: Callable[[str], object] = lambda url: None) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests in hand and return."""
    with _listen(settings) as listener:
        announce = partial(on_ready, _url(listener))
        if settings.workers > 1:
            _supervise(settings, listener, announce)
            return
        # By default a thread busy with a large request would keep the event loop waiting 5 ms.
        sys.setswitchinterval(0.0005)
        with _stopping_quietly():
            _Server(_config(settings), announce).run([listener])


@contextmanager
def running(settings: Settings) -> Iterator[str]:
    """Serve from a thread for the length of the block. Gives the URL."""
    if settings.workers > 1:
        raise UserError("A server in a thread has one worker: use `serve` for more.")
    settled = threading.Event()
    server = _Server(_config(settings), settled.set)

    def run() -> None:
        try:
            server.run([listener])
        finally:
            settled.set()

    with _listen(settings) as listener:
        url = _url(listener)
        thread = threading.Thread(target=run, name="engrain-server", daemon=True)
        thread.start()
        try:
            settled.wait()
            if not server.started:
                raise RuntimeError("The server did not start: its log says why.")
            yield url
        finally:
            server.should_exit = True
            thread.join()


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, announce: Callable[[], object]) -> None:
        super().__init__(config)
        self._announce = announce

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._announce()


class _Supervisor(Multiprocess):
    announce: Callable[[], object]

    def init_processes(self) -> None:
        super().init_processes()
        if all(process.wait_until_ready(timeout=60) for process in self.processes):
            self.announce()


def _supervise(settings: Settings, listener: socket.socket, announce: Callable[[], object]) -> None:
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="metrics-", dir=cache_folder()) as folder:
        os.environ[SHARED_FOLDER_VARIABLE] = folder
        try:
            supervisor = _Supervisor(_config(settings), [listener])
            supervisor.announce = announce
            supervisor.run()
        finally:
            del os.environ[SHARED_FOLDER_VARIABLE]


@contextmanager
def _stopping_quietly() -> Iterator[None]:
    """Once it has shut down, uvicorn raises the signal again, which would end the caller too."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _config(settings: Settings) -> uvicorn.Config:
    return uvicorn.Config(
        partial(App, settings),
        factory=True,
        interface="asgi3",
        http=DeadlineProtocol,
        ws="none",
        lifespan="on",
        workers=settings.workers,
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"Port {settings.port} is in use: choose another with {option('port')}."
            raise UserError(message) from None
        raise UserError(f"Cannot listen on {settings.host!r}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
