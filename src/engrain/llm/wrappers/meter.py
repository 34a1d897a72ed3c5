"""Spending: checked before each call, recorded after it."""

import math
import threading
import time
from concurrent.futures import wait
from dataclasses import dataclass, replace

from engrain.llm.types import LLM, OutageError, Reply, Request, estimate_tokens
from engrain.support.errors import UserError
from engrain.support.parallel import in_background

DEFAULT_MAX_CALLS = 40

_SHORTEST_USEFUL_REPLY = 64
_ROOM_A_SAMPLE = 512
_LONGEST_CAP = 8192  # Providers refuse a cap above their model's own, which is seldom lower.


class OutOfBudgetError(Exception):
    """The next call cannot be afforded. The message names the budget."""


@dataclass(frozen=True)
class Budget:
    """The most that one run may spend. `None` is no limit."""

    calls: int | None = None
    tokens: int | None = None
    """Prompts and replies together."""
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and not limit > 0:
                raise UserError(f"The budget of {name} is {limit}: make it more than zero.")


class Meter:
    """Counts what is spent on an LLM, and stops it at a budget. Threads may share it."""

    def __init__(self, budget: Budget | None = None) -> None:
        self._budget, self._start, self._closed = budget or Budget(), time.monotonic(), False
        self._spending = threading.Condition()
        self._promised = 0
        """The most tokens that the calls in progress may take."""
        self.calls = 0
        """Those that were made, answered or not."""
        self.replies = 0
        self.tokens = 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    @property
    def out_of_time(self) -> bool:
        return self.seconds >= (self._budget.seconds or math.inf)

    def complete(self, llm: LLM, request: Request) -> Reply:
        """Make a call, if it can be admitted. Near the end of the tokens, calls take turns."""
        most = _prompt_tokens(request) + request.samples * (request.max_tokens or _LONGEST_CAP)
        limit = (self._budget.tokens or math.inf) * request.budget_share
        with self._spending:
            self._spending.wait_for(
                lambda: not self._promised or self.tokens + self._promised + most <= limit
            )
            request = self._admit(request)
            self.calls += 1
            self._promised += most
        try:
            reply = self._in_time(llm, request)
            self.count(reply.prompt_tokens + reply.reply_tokens)
            return reply
        finally:
            with self._spending:
                self._promised -= most
                self._spending.notify_all()

    def count(self, tokens: int = 0) -> None:
        """Record a reply."""
        with self._spending:
            self.replies += 1
            self.tokens += tokens

    def close(self) -> None:
        """A stage that is still on its way when the run ends must not pay for another call."""
        self._closed = True

    def _admit(self, request: Request) -> Request:
        """`request`, capped to fit its share of every budget, or `OutOfBudgetError`."""
        budget, share = self._budget, request.budget_share
        if self._closed:
            raise OutageError("The run was stopped.")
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

    def _in_time(self, llm: LLM, request: Request) -> Reply:
        """Stop waiting when the time is up, however the provider stalls and retries."""
        if not self._budget.seconds or self._budget.seconds > threading.TIMEOUT_MAX:
            return llm.complete(request)
        left = self._budget.seconds * request.budget_share - self.seconds
        call = in_background(lambda: llm.complete(replace(request, patience_seconds=left)))
        if not wait([call], left).done:
            raise OutOfBudgetError("time")
        return call.result()


def _prompt_tokens(request: Request) -> int:
    return estimate_tokens(*(message.content for message in request.messages))
