"""All calls to the LLM are made here, beside the output folder, wherever their attempts run.

So there is one cache and one rate limit, a reply outlives the worker that asked for it, and no key
leaves this process.
"""

import itertools
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace

from engrain.bench.folder import BenchFolder, Place
from engrain.llm import (
    LLM,
    Meter,
    OutageError,
    QuotaError,
    RefusedError,
    Relay,
    Reply,
    ReplyCache,
    Request,
    stack,
)
from engrain.support.output.progress import aside
from engrain.support.parallel import in_background

_GRACE_SECONDS = 5


@dataclass
class _Session:
    cache: ReplyCache
    outage: str = ""


class LLMProxy:
    """Each run of an attempt opens a session, makes its calls in it, and closes it."""

    def __init__(self, llm: LLM, paid: Meter, folder: BenchFolder, real_time: bool) -> None:
        self._llm, self._paid = Relay.of(llm), paid
        self.out_of_credit: QuotaError | None = None
        self._folder, self._real_time = folder, real_time
        self._sessions: dict[int, _Session] = {}
        self._numbers = itertools.count()
        self._under_way: set[Future[Reply]] = set()
        self._stopped: Future[Reply] = Future()
        self._lock = threading.Lock()

    def open(self, place: Place) -> tuple[int, Relay]:
        """A new session, and all about the LLM but the way to call it, which cannot travel."""
        cache = ReplyCache(
            self._folder.home(place) / "replies", place.number, real_time=self._real_time
        )
        self._sessions[number := next(self._numbers)] = _Session(cache)
        return number, replace(self._llm, send=_unreachable)

    def complete(self, number: int, request: Request) -> Reply:
        session, started = self._sessions[number], time.monotonic()
        call = in_background(
            lambda: stack(replace(self._llm, send=self._pay), cache=session.cache).complete(request)
        )
        with self._lock:
            self._under_way.add(call)
        wait([call, self._stopped], return_when=FIRST_COMPLETED)
        if not call.done():
            raise OutageError("The run was stopped.")
        with self._lock:
            self._under_way.discard(call)
        error, patience = call.exception(), request.patience_seconds
        # A prompt that is refused, or a spent budget of time, is a result and will not heal.
        heals = isinstance(error, OutageError) and not isinstance(error, RefusedError)
        if heals and (patience is None or time.monotonic() - started < patience):
            session.outage = str(error)
        return call.result()

    def close(self, number: int) -> tuple[float, str]:
        """The seconds that the cache saved, and the outage that the session met, if any."""
        session = self._sessions.pop(number)
        return session.cache.seconds_saved, session.outage

    def stop(self) -> None:
        """Make no more calls, and give those that are paid for a moment to reach the cache."""
        self._paid.close()
        with self._lock:
            self._stopped.set_result(Reply(""))
            calls = [call for call in self._under_way if not call.done()]
        if wait(calls, 0.2).not_done:
            aside(f"Waiting up to {_GRACE_SECONDS} s for calls under way. Ctrl-C drops them.")
            wait(calls, _GRACE_SECONDS)

    def _pay(self, request: Request) -> Reply:
        if self.out_of_credit:
            raise QuotaError(str(self.out_of_credit))
        try:
            return self._llm.complete(request)
        except QuotaError as error:
            self.out_of_credit = error
            raise


def _unreachable(request: Request) -> Reply:
    raise RuntimeError("Calls go through the proxy.")
