"""Keeping under a provider's rate limit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from engrain.llm.types import LLM, Reply, Request, samples_a_call
from engrain.support.errors import UserError

_DAY_MS = 86_400_000


@dataclass(frozen=True)
class Relay:
    """An LLM that stands in for another, and passes its calls on through `complete`."""

    name: str
    samples_a_call: int
    complete: Callable[[Request], Reply]


@contextmanager
def paced(llm: LLM, calls_per_minute: float | None) -> Iterator[LLM]:
    """`llm`, with the calls of all threads spaced evenly. `None` is no limit."""
    if calls_per_minute is None:
        yield llm
        return
    if not calls_per_minute > 0:
        raise UserError(f"The rate limit is {calls_per_minute:g} calls: make it more than zero.")
    from pyrate_limiter import Limiter, Rate

    gap_ms = round(min(max(60_000 / calls_per_minute, 1), _DAY_MS))
    with Limiter(Rate(1, gap_ms), buffer_ms=1) as limiter:

        def complete(request: Request) -> Reply:
            limiter.try_acquire()
            return llm.complete(request)

        yield Relay(llm.name, samples_a_call(llm), complete)
