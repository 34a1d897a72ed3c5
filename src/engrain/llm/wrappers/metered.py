"""Spending: checked before each call, recorded after it."""

import math
import threading
import time
from concurrent.futures import wait
from dataclasses import dataclass, replace

from engrain.llm.types import LLM, Reply, Request, estimate_tokens, samples_a_call
from engrain.support.errors import UserError
from engrain.support.parallel import in_background

_SHORTEST_USEFUL_REPLY = 64
_ROOM_A_SAMPLE = 512
_LONGEST_CAP = 8192  # Providers refuse a cap above their model's own, which is seldom lower.


class OutOfBudgetError(Exception):
    """The next call cannot be afforded. The message names the budget."""


@dataclass(frozen=True)
class Budget:
    """The most that one run may spend. `None` is no limit."""

    calls: int | None = 40
    tokens: int | None = None
    """Prompts and replies together."""
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and not limit > 0:
                raise UserError(f"The budget of {name} is {limit}: make it more than zero.")


class Meter:
    """Counts what a run spends on an LLM, and stops it at its budget. Threads may share it."""

    def __init__(self, llm: LLM, budget: Budget) -> None:
        self._llm, self._budget = llm, budget
        self._start = time.monotonic()
        self._ledger = threading.Condition()
        self._promised = 0
        """The most tokens that the calls in progress may take."""
        self.samples_a_call = samples_a_call(llm)
        self.calls = 0
        self.tokens = 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    @property
    def out_of_time(self) -> bool:
        return self.seconds >= (self._budget.seconds or math.inf)

    def admit(self, request: Request, share: float = 1.0) -> Request:
        """`request`, capped to fit the first `share` of every budget, or `OutOfBudgetError`."""
        budget = self._budget
        if budget.calls and self.calls + 1 > budget.calls * share:
            raise OutOfBudgetError("calls")
        if budget.seconds and self.seconds >= budget.seconds * share:
            raise OutOfBudgetError("time")
        if budget.tokens:
            left = int(budget.tokens * share) - self.tokens - _prompt_tokens(request)
            if left < _SHORTEST_USEFUL_REPLY:
                raise OutOfBudgetError("tokens")
            samples = max(1, min(request.samples, left // _ROOM_A_SAMPLE))
            if left // samples < (request.max_tokens or _LONGEST_CAP):
                return replace(request, samples=samples, max_tokens=left // samples)
        return request

    def complete(self, request: Request, share: float = 1.0) -> Reply:
        """Make a call, if it can be admitted. Near the end of the tokens, calls take turns."""
        most = _prompt_tokens(request) + request.samples * (request.max_tokens or _LONGEST_CAP)
        limit = (self._budget.tokens or math.inf) * share
        with self._ledger:
            while self._promised and self.tokens + self._promised + most > limit:
                self._ledger.wait()
            request = self.admit(request, share)
            self.calls += 1
            self._promised += most
        spent = 0
        try:
            reply = self._in_time(request, share)
            spent = reply.prompt_tokens + reply.reply_tokens
            return reply
        finally:
            with self._ledger:
                self.tokens += spent
                self._promised -= most
                self._ledger.notify_all()

    def _in_time(self, request: Request, share: float) -> Reply:
        """Stop waiting when the time is up, however the provider stalls and retries."""
        if not self._budget.seconds or self._budget.seconds > threading.TIMEOUT_MAX:
            return self._llm.complete(request)
        left = self._budget.seconds * share - self.seconds
        call = in_background(lambda: self._llm.complete(replace(request, patience_seconds=left)))
        if not wait([call], left).done:
            raise OutOfBudgetError("time")
        return call.result()


def _prompt_tokens(request: Request) -> int:
    return estimate_tokens(*(message.content for message in request.messages))
