"""The one place where an LLM is wrapped. What comes out is an `LLM` again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

from engrain.llm.prices import Pricing
from engrain.llm.types import LLM, Reasoning, Reply, Request, samples_a_call, takes_turns


class Wrapper(Protocol):
    def complete(self, llm: LLM, request: Request) -> Reply:
        """Answer `request`, as a rule by passing it on to `llm`."""
        ...


@dataclass(frozen=True)
class RequestOptions:
    """What the user wants of every request."""

    reasoning: Reasoning | None = None
    max_reply_tokens: int | None = None
    fields: Mapping[str, object] = field(default_factory=dict)

    def applied_to(self, request: Request) -> Request:
        return replace(
            request,
            max_tokens=min(filter(None, [request.max_tokens, self.max_reply_tokens]), default=None),
            reasoning=request.reasoning or self.reasoning,
            fields={**self.fields, **request.fields},
        )

    def to_json(self) -> dict[str, object]:
        """Those that are set, which tell one model's results from its results under others."""
        return {name: value for name, value in vars(self).items() if value}


@dataclass(frozen=True)
class Relay:
    """An LLM that stands in for another, and passes its calls on through `send`."""

    name: str
    send: Callable[[Request], Reply]
    samples_a_call: int = 1
    takes_turns: bool = False
    options: RequestOptions = field(default_factory=RequestOptions)
    """The outermost relay applies them, so that budgets and cache keys take them into account."""
    pricing: Pricing | None = None

    @classmethod
    def of(cls, llm: LLM) -> "Relay":
        if isinstance(llm, Relay):
            return llm
        traits = samples_a_call(llm), takes_turns(llm), RequestOptions()
        return cls(llm.name, llm.complete, *traits, getattr(llm, "pricing", None))

    def complete(self, request: Request) -> Reply:
        return self.send(self.options.applied_to(request))


def stack(
    llm: LLM,
    *,
    meter: Wrapper | None = None,
    log: Wrapper | None = None,
    cache: Wrapper | None = None,
    rate_limit: Wrapper | None = None,
    paid: Wrapper | None = None,
) -> Relay:
    """`llm`, with each call going through the wrappers in this order.

    So a replay from the `cache` is logged and spends its budget as the first run did, but neither
    waits for the `rate_limit` nor counts on the meter of what is `paid`.
    """
    relay = Relay.of(llm)
    for wrapper in filter(None, [paid, rate_limit, cache, log, meter]):
        relay = replace(relay, send=partial(wrapper.complete, relay))
    return relay
