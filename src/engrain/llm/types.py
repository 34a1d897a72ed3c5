"""The protocol that every provider implements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from engrain.support.errors import UserError

Reasoning = Literal["none", "low", "medium", "high"]


class OutageError(UserError):
    """The LLM gave no reply, retries included. This says nothing about the problem."""


class TooLongError(OutageError):
    """The prompt does not fit the LLM's context. A shorter one may."""


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message] = ()
    temperature: float = 0.2
    max_tokens: int | None = None
    """A cap on the reply. Without one the provider's own holds, which reasoning models need."""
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


@dataclass(frozen=True)
class Reply:
    text: str
    prompt_tokens: int = 0
    reply_tokens: int = 0
    cut_off: bool = False
    """Whether it stopped at a length limit."""
    others: tuple["Reply", ...] = ()
    """The further samples. Their tokens are counted in this reply's."""
    call: str = ""
    """The name under which the call was logged."""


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


def estimate_tokens(*texts: str) -> int:
    """A count for where none is reported. Code and mathematics take about three bytes a token."""
    return sum(len(text.encode(errors="replace")) for text in texts) // 3
