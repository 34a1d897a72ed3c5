"""Spending: checked before each call, recorded after it."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass, replace

from engrain.llm.prices import Pricing
from engrain.llm.types import LLM, OutageError, Reply, Request, Usage
from engrain.support.errors import UserError
from engrain.support.parallel import in_background

DEFAULT_MAX_CALLS = 40

_SHORTEST_USEFUL_REPLY = 64
_ROOM_A_SAMPLE = 512
_AMPLE_REPLY = 32_768  # No reply gets less room than this, unless it is all that is left.
_LONGEST_REPLY = 128_000
_CALLS_SIDE_BY_SIDE = 4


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
    """Counts what is spent on an LLM, and stops it at a budget. Threads may share it.

    Under a budget of tokens, each call is capped and that much is set aside until it ends. So the
    calls under way cannot overspend together, and take turns where little is left.
    """

    def __init__(
        self, budget: Budget | None = None, advance: Callable[[int], object] | None = None
    ) -> None:
        """`advance` is told of output tokens as they arrive."""
        self._budget, self._start, self._closed = budget or Budget(), time.monotonic(), False
        self._spending, self._advance = threading.Condition(), advance
        self._reserved, self._settled = 0, Usage()
        self._under_way: dict[object, tuple[Usage, Pricing | None]] = {}
        self.calls = 0
        """Those that were made, answered or not."""
        self.replies = 0

    @property
    def usage(self) -> Usage:
        """With what calls that failed, or have not ended, are known to have used."""
        with self._spending:
            return sum((_priced(*call) for call in self._under_way.values()), self._settled)

    @property
    def tokens(self) -> int:
        return self.usage.tokens

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    @property
    def out_of_time(self) -> bool:
        return self.seconds >= (self._budget.seconds or math.inf)

    def complete(self, llm: LLM, request: Request) -> Reply:
        call, pricing = object(), getattr(llm, "pricing", None)

        def on_usage(usage: Usage) -> None:
            self._note(call, usage)
            if request.on_usage:
                request.on_usage(usage)

        with self._spending:
            while not (admitted := self._admit(request)):
                self._spending.wait()
            self._reserved += (reserved := _most_tokens(admitted))
            self._under_way[call] = Usage(), pricing
            self.calls += 1
        reply = None
        try:
            reply = self._in_time(llm, replace(admitted, on_usage=on_usage))
            self._note(call, reply.usage)
            return reply
        finally:
            with self._spending:
                self._settled += _priced(*self._under_way.pop(call))
                self.replies += reply is not None
                self._reserved -= reserved
                self._spending.notify_all()

    def count(self, usage: Usage | None = None) -> None:
        """Record a reply from something other than an LLM."""
        with self._spending:
            self.replies += 1
            self._settled += usage or Usage()

    def close(self) -> None:
        """A stage that is still on its way when the run ends must not pay for another call."""
        self._closed = True

    def _note(self, call: object, usage: Usage) -> None:
        with self._spending:
            if known := self._under_way.get(call):
                self._under_way[call] = usage, known[1]
                if self._advance:
                    self._advance(usage.output_tokens - known[0].output_tokens)

    def _admit(self, request: Request) -> Request | None:
        """`request`, capped to fit its share of every budget. None if it must wait for others."""
        budget, share = self._budget, request.budget_share
        if self._closed:
            raise OutageError("The run was stopped.")
        if budget.calls and self.calls + 1 > budget.calls * share:
            raise OutOfBudgetError("calls")
        if budget.seconds and self.seconds >= budget.seconds * share:
            raise OutOfBudgetError("time")
        if not budget.tokens:
            return request
        left, prompt = int(budget.tokens * share) - self._settled.tokens, request.prompt_tokens()
        if left - prompt < _SHORTEST_USEFUL_REPLY:
            raise OutOfBudgetError("tokens")
        samples = max(1, min(request.samples, (left - prompt) // _ROOM_A_SAMPLE))
        fair = min(max(left // _CALLS_SIDE_BY_SIDE - prompt, _AMPLE_REPLY), _LONGEST_REPLY)
        cap = min(request.max_tokens or fair, (left - prompt) // samples)
        capped = replace(request, samples=samples, max_tokens=cap, allowance=left - self._reserved)
        return capped if _most_tokens(capped) <= left - self._reserved else None

    def _in_time(self, llm: LLM, request: Request) -> Reply:
        """Stop waiting when the time is up, however the provider stalls and retries."""
        if not self._budget.seconds or self._budget.seconds > threading.TIMEOUT_MAX:
            return llm.complete(request)
        left = self._budget.seconds * request.budget_share - self.seconds
        call = in_background(lambda: llm.complete(replace(request, patience_seconds=left)))
        if not wait([call], left).done:
            raise OutOfBudgetError("time")
        return call.result()


def _most_tokens(request: Request) -> int:
    return request.prompt_tokens() + request.samples * (request.max_tokens or 0)


def _priced(usage: Usage, pricing: Pricing | None) -> Usage:
    return replace(usage, cost=pricing(usage)) if pricing and usage.tokens else usage
