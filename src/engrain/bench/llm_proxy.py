"""All calls to the LLM are made here, beside the output folder, wherever their attempts run.

So there is one cache and one rate limit, a reply outlives the worker that asked for it, and no key
leaves this process.
"""

import itertools
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass

from engrain.bench.folder import BenchFolder, Place
from engrain.llm import (
    LLM,
    CachedLLM,
    OutageError,
    Relay,
    Reply,
    Request,
    TooLongError,
    paced,
    samples_a_call,
)
from engrain.support.output.progress import aside
from engrain.support.parallel import in_background

_GRACE_SECONDS = 5


@dataclass
class _Line:
    llm: CachedLLM
    outage: str = ""


class Broker:
    """Each run of an attempt opens a line, makes its calls on it, and closes it."""

    def __init__(self, llm: LLM, folder: BenchFolder, real_time: bool) -> None:
        self.paid_calls = 0
        self.onward: LLM = Relay(llm.name, samples_a_call(llm), self._pay)
        """Where the calls go that no cache can answer."""
        self._llm, self._folder, self._real_time = llm, folder, real_time
        self._lines: dict[int, _Line] = {}
        self._numbers = itertools.count()
        self._under_way: set[Future[Reply]] = set()
        self._stopped: Future[Reply] = Future()
        self._lock = threading.Lock()

    def open(self, place: Place) -> tuple[int, str, int]:
        """A new line, the LLM's name, and how many samples it gives in a call."""
        replies = self._folder.home(place) / "replies"
        llm = CachedLLM(self.onward, replies, place.number, real_time=self._real_time)
        self._lines[line := next(self._numbers)] = _Line(llm)
        return line, llm.name, llm.samples_a_call

    def complete(self, number: int, request: Request) -> Reply:
        line, started = self._lines[number], time.monotonic()
        call = in_background(lambda: line.llm.complete(request))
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
            line.outage = str(error)
        return call.result()

    def close(self, number: int) -> tuple[float, str]:
        """The seconds that the cache saved, and the outage that the line met, if any."""
        line = self._lines.pop(number)
        return line.llm.seconds_saved, line.outage

    def stop(self) -> None:
        """Make no more calls, and give those that are paid for a moment to reach the cache."""
        with self._lock:
            self._stopped.set_result(Reply(""))
            calls = [call for call in self._under_way if not call.done()]
        if wait(calls, 0.2).not_done:
            aside(f"Waiting up to {_GRACE_SECONDS} s for calls under way. Ctrl-C drops them.")
            wait(calls, _GRACE_SECONDS)

    def _pay(self, request: Request) -> Reply:
        if self._stopped.done():
            raise OutageError("The run was stopped.")
        reply = self._llm.complete(request)
        with self._lock:
            self.paid_calls += 1
        return reply


@contextmanager
def brokered(
    llm: LLM, folder: BenchFolder, calls_per_minute: float | None, real_time: bool
) -> Iterator[Broker]:
    broker = Broker(llm, folder, real_time)
    with paced(broker.onward, calls_per_minute) as broker.onward:
        try:
            yield broker
        finally:
            broker.stop()
