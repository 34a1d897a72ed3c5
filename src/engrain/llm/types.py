"""The protocol that every provider implements."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from engrain.support.errors import UserError

Reasoning = Literal["none", "low", "medium", "high"]

_TOKENS_A_MESSAGE = 8  # Its role, and the marks around it.


class OutageError(UserError):
    """The LLM gave no reply, retries included. This says nothing about the problem."""


class QuotaError(OutageError):
    """The account can pay for no more calls, so trying again is no use."""


class RefusedError(OutageError):
    """The provider will not answer this prompt, as when its filter stops it. Another may do."""


class TooLongError(RefusedError):
    """The prompt does not fit the LLM's context."""


@dataclass(frozen=True)
class Usage:
    """What some calls were billed for."""

    input_tokens: int = 0
    cached_tokens: int = 0
    """Those of the input that the provider had cached, which cost less."""
    output_tokens: int = 0
    """Reasoning included."""
    cost: float | None = None
    """None unless every token's price is known."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        if not self.tokens or not other.tokens:
            return self if self.tokens else other
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )

    def __str__(self) -> str:
        cached = f" of which {self.cached_tokens:,} cached" * bool(self.cached_tokens)
        cost = "" if self.cost is None else f", costing {self.cost:,.{2 if self.cost >= 1 else 4}f}"
        return (
            f"{self.tokens:,} ({self.input_tokens:,} in{cached}, {self.output_tokens:,} out){cost}"
        )


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message] = ()
    temperature: float = 0.2
    max_tokens: int | None = None
    """A cap on each reply, reasoning included. Without one the provider's own holds."""
    grammar: str | None = None
    """The shape of a good reply, in llama.cpp's GBNF, for a provider that can enforce one."""
    patience_seconds: float | None = None
    """How long the caller will wait. After that a provider may as well stop."""
    sample: int = 0
    """Tells apart requests that are otherwise equal, so that a cache keeps a reply for each."""
    samples: int = 1
    """How many replies are wanted, up to `samples_a_call`. The prompt is paid for once."""
    reasoning: Reasoning | None = None
    """How hard to think first. None leaves it to the model."""
    fields: Mapping[str, object] = field(default_factory=dict)
    """Further fields of the provider's request, which are sent as they are."""
    stage: str = ""
    """The asking stage's name, such as `sample` or `fix`."""
    title: str = ""
    """What the user is told meanwhile."""
    budget_share: float = 1.0
    """The call is made only within the first such share of each budget."""
    allowance: int | None = None
    """The most tokens that the call may use in all, over tries that fail too."""
    on_usage: Callable[[Usage], None] | None = field(default=None, compare=False)
    """To be told all that the call has used so far, which counts even if it never ends."""

    def prompt_tokens(self) -> int:
        """An estimate, for before the provider has counted."""
        return sum(estimate_tokens(each.content) + _TOKENS_A_MESSAGE for each in self.messages)


@dataclass(frozen=True)
class Reply:
    text: str
    prompt_tokens: int = 0
    reply_tokens: int = 0
    """Like the prompt's, with those of any tries that failed on the way."""
    cut_off: bool = False
    """Whether it stopped at a length limit."""
    others: tuple["Reply", ...] = ()
    """The further samples. Their tokens are counted in this reply's."""
    cached_tokens: int = 0
    cost: float | None = None
    """What the provider says that it charged."""
    call: str = ""
    """The name under which the call was logged."""

    @property
    def usage(self) -> Usage:
        return Usage(self.prompt_tokens, self.cached_tokens, self.reply_tokens, self.cost)


class LLM(Protocol):
    """A language model. It may be called from several threads at once."""

    @property
    def name(self) -> str: ...

    def complete(self, request: Request) -> Reply:
        """Reply to `request`, or raise `OutageError`."""
        ...


def samples_a_call(llm: LLM) -> int:
    """How many replies one call can give. An LLM that can give several says so by this name."""
    return getattr(llm, "samples_a_call", 1)


def takes_turns(llm: LLM) -> bool:
    """Whether calls made at once would only wait for each other. Said likewise."""
    return getattr(llm, "takes_turns", False)


def estimate_tokens(text: str) -> int:
    """A count that errs high: a token for each digit, mark or line, and for three other bytes."""
    plain, marks = re.subn(r"[!-@\[-`{-~\n]", "", text)
    return marks + len(plain.encode(errors="replace")) // 3
