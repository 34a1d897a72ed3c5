"""All calls to the LLM are made here, beside the output folder, wherever their attempts run.

So there is one cache and one rate limit, a reply outlives the worker that asked for it, and no key
leaves this process.
"""

import itertools
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from engrain.bench.folder import BenchFolder, Place
from engrain.llm import (
    LLM,
    Meter,
    OutageError,
    Reply,
    ReplyCache,
    Request,
    TooLongError,
    samples_a_call,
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
        self._llm, self._paid = llm, paid
        self._folder, self._real_time = folder, real_time
        self._sessions: dict[int, _Session] = {}
        self._numbers = itertools.count()
        self._under_way: set[Future[Reply]] = set()
        self._stopped: Future[Reply] = Future()
        self._lock = threading.Lock()

    def open(self, place: Place) -> tuple[int, str, int]:
        """A new session, the LLM's name, and how many samples it gives in a call."""
        cache = ReplyCache(
            self._folder.home(place) / "replies", place.number, real_time=self._real_time
        )
        self._sessions[number := next(self._numbers)] = _Session(cache)
        return number, self._llm.name, samples_a_call(self._llm)

    def complete(self, number: int, request: Request) -> Reply:
        session, started = self._sessions[number], time.monotonic()
        call = in_background(lambda: stack(self._llm, cache=session.cache).complete(request))
        with self._lock:
            self._under_way.add(call)
        wait([call, self._stopped], return_when=FIRST_COMPLETED)
        if not call.done():
            raise OutageError("The run was stopped.")
        with self._lock:
            self._under_way.discard(call)
        error, patience = call.exception(), request.patience_seconds
        # A prompt that never fits, or a spent budget of time, is a result and will not heal.
        heals = isinstance(error, OutageError) and not isinstance(error, TooLongError)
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
