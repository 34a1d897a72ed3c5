"""The one place where an LLM is wrapped. What comes out is an `LLM` again."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from engrain.llm.types import LLM, Reply, Request, samples_a_call, takes_turns


class Wrapper(Protocol):
    def complete(self, llm: LLM, request: Request) -> Reply:
        """Answer `request`, as a rule by passing it on to `llm`."""
        ...


@dataclass(frozen=True)
class Relay:
    """An LLM that stands in for another, and passes its calls on through `complete`."""

    name: str
    samples_a_call: int
    takes_turns: bool
    complete: Callable[[Request], Reply]


def stack(
    llm: LLM,
    *,
    meter: Wrapper | None = None,
    log: Wrapper | None = None,
    cache: Wrapper | None = None,
    rate_limit: Wrapper | None = None,
    paid: Wrapper | None = None,
) -> LLM:
    """`llm`, with each call going through the wrappers in this order.

    So a replay from the `cache` is logged and spends its budget as the first run did, but neither
    waits for the `rate_limit` nor counts on the meter of what is `paid`.
    """
    for wrapper in filter(None, [paid, rate_limit, cache, log, meter]):
        llm = Relay(llm.name, samples_a_call(llm), takes_turns(llm), partial(wrapper.complete, llm))
    return llm
