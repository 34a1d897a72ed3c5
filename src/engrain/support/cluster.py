"""Running work on a Ray cluster, whose machines share no disk and no secrets with this one."""

import asyncio
import itertools
import logging
import os
import socket
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

from engrain.support.errors import UserError, require_extra
from engrain.support.output.progress import aside

T = TypeVar("T")
Result = TypeVar("Result")

_RETRIES_AFTER_A_LOSS = 5
_CORES_FOR_WAITING = 0.25
_LOOPBACK = ("127.0.0.1", "localhost", "::1")

_submitting = threading.Lock()  # Ray ends the process if it is used while it disconnects.


@contextmanager
def on_cluster(
    function: Callable[[T], Result], address: str, *, waits: bool
) -> Iterator[tuple[Callable[[T], Result], int]]:
    """`function`, run by the cluster at each call and again if its worker is lost; and its cores."""
    with _connected(address) as ray:
        task = ray.remote(
            num_cpus=_CORES_FOR_WAITING if waits else 1,
            max_retries=_RETRIES_AFTER_A_LOSS,
            scheduling_strategy="SPREAD",
        )(_apply)
        stored, running = ray.put(function), set()

        def call(item: T) -> Result:
            with _submitting:
                if stored is None:
                    raise UserError("The work on the Ray cluster was stopped.")
                running.add(reference := task.remote(stored, item))
                future = reference.future()
            try:
                return cast(Result, _outcome(future))
            finally:
                with _submitting:
                    running.discard(reference)

        try:
            yield call, max(int(ray.cluster_resources().get("CPU", 1)), 1)
        finally:
            with _submitting:
                stored = None
                for reference in running:
                    ray.cancel(reference, force=True)


@contextmanager
def kept_here(value: T, address: str | None) -> Iterator[T]:
    """A stand-in for `value` to send to the cluster. Its methods run here, each in a thread."""
    if not address:
        yield value
        return
    with _connected(address) as ray:
        # On the head, the one node that the cluster cannot lose and go on.
        on_the_head = {"node:__internal_head__": 0.001}
        placed = ray.remote(num_cpus=0, max_concurrency=1_000_000, resources=on_the_head)
        exchange = placed(_Exchange).remote()
        closed = threading.Event()
        threading.Thread(target=_serve, args=(value, exchange, closed), daemon=True).start()
        try:
            yield cast(T, _StandIn(exchange))
        finally:
            with _submitting:
                closed.set()
                ray.kill(exchange)


class _Exchange:
    """An actor that holds the workers' calls until the driver, which cannot be called, answers."""

    def __init__(self) -> None:
        self._calls: asyncio.Queue[tuple[int, str, tuple[object, ...]]] = asyncio.Queue()
        self._answers: dict[int, asyncio.Future[object]] = {}
        self._tickets = itertools.count()

    async def call(self, method: str, arguments: tuple[object, ...]) -> object:
        ticket = next(self._tickets)
        answer = self._answers[ticket] = asyncio.get_running_loop().create_future()
        self._calls.put_nowait((ticket, method, arguments))
        return await answer

    async def take(self) -> tuple[int, str, tuple[object, ...]]:
        return await self._calls.get()

    async def answer(self, ticket: int, outcome: object) -> None:
        if not (answer := self._answers.pop(ticket)).cancelled():
            answer.set_result(outcome)


class _StandIn:
    def __init__(self, exchange: Any) -> None:
        self._exchange = exchange

    def __getattr__(self, method: str) -> Callable[..., object]:
        if method.startswith("_"):
            raise AttributeError(method)
        return lambda *arguments: _outcome(self._exchange.call.remote(method, arguments).future())


def _serve(value: object, exchange: Any, closed: threading.Event) -> None:
    def answer(ticket: int, method: str, arguments: tuple[object, ...]) -> None:
        outcome = _apply(lambda _: getattr(value, method)(*arguments), None)
        with _submitting:
            if not closed.is_set():
                exchange.answer.remote(ticket, outcome)

    while True:
        with _submitting:
            if closed.is_set():
                return
            taken = exchange.take.remote().future()
        if taken.exception():  # The exchange is gone, which its callers are told as well.
            return
        threading.Thread(target=partial(answer, *taken.result()), daemon=True).start()


def _apply(function: Callable[[T], object], item: T) -> tuple[object, Exception | None]:
    """An error travels as a value, since Ray would put a traceback into its message."""
    try:
        return function(item), None
    except Exception as error:
        if not isinstance(error, UserError | OSError):
            error.add_note("".join(traceback.format_exception(error)))
        return None, error


def _outcome(future: Future[tuple[object, Exception | None]]) -> object:
    from ray.exceptions import RayError

    try:
        value, error = future.result()
    except RayError as failure:
        reason = str(failure).strip().rpartition("\n")[2][:300]
        raise UserError(
            "The Ray cluster could not do the work, so check that it is up and that each of its "
            f"machines has this version of Engrain ({reason})"
        ) from None
    if error:
        raise error
    return value


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Ray, connected. A connection that the program already has is used, and left open."""
    require_extra("ray", "ray")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
    if address != "auto" and _answering_host(address) in _LOOPBACK:
        # Else Ray swaps loopback for the address that it would reach the internet from.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray

    if ray.is_initialized():
        yield ray
        return
    # Ray has no setting for this, and would tell of a lost machine on standard output.
    ray._private.worker.print_to_stdstream = _warn
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ValueError) as error:
        reason = " ".join(str(error).split())[:300]
        raise UserError(f"Could not join the Ray cluster at {address}: {reason}") from None
    try:
        yield ray
    finally:
        with _submitting:
            ray.shutdown()


def _warn(data: dict[str, Any], ignore_prefix: bool) -> None:
    for line in data["lines"]:
        aside(f"Ray: {line.strip().partition(os.linesep)[0][:300]}")


def _answering_host(address: str) -> str:
    """Ray itself would try a wrong address for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise UserError(f"{address!r} is no Ray address: give auto, HOST:PORT or ray://HOST:PORT.")
    try:
        socket.create_connection((host, port), timeout=10).close()
    except OSError as error:
        raise UserError(f"No Ray cluster answers at {address}, so start one ({error}).") from None
    return host
