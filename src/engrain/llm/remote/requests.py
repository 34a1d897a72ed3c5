"""A request in the words of one server, which are learned from what it refuses."""

import re
from dataclasses import dataclass, replace

from engrain.llm.providers import Endpoint, Fields
from engrain.llm.remote.failures import TOO_LONG
from engrain.llm.types import Reasoning, Request

_CAP_FIELDS = ("max_tokens", "max_completion_tokens")
_SMALLEST_RESPONSES_CAP = 16
_CAP_TOO_LARGE = rf"{TOO_LONG}|tokens\b[^\"]*(too large|at most|greater than|maximum|valid range)"
_COMPLAINTS = {  # How a server says that it does not take a field. It names one at a time.
    "messages": r"v1/responses|not a chat model",
    "stream_options": r"stream_options",
    "stream": r"\bstream(ing)?\b",
    "temperature": r"temperature",
    "max_tokens": r"max_completion_tokens",
    "max_completion_tokens": r"max_completion_tokens",
}


@dataclass(frozen=True)
class Dialect:
    endpoint: Endpoint
    refused: frozenset[str] = frozenset()
    """Fields, and efforts of reasoning, that the server has turned down."""

    @property
    def path(self) -> str:
        return "responses" if "messages" in self.refused else "chat/completions"

    def body(self, request: Request) -> Fields:
        """The user's own fields come last, and a null among them takes one of ours away."""
        temperature = request.temperature if self.endpoint.takes_temperature else None
        ours = {"model": self.endpoint.model, "stream": True, "temperature": temperature}
        ours |= self._responses(request) if self.path == "responses" else self._chat(request)
        body = {name: ours[name] for name in ours if name not in self.refused} | {**request.fields}
        return {name: value for name, value in body.items() if value is not None}

    def effort(self, request: Request) -> Reasoning | None:
        """A model that refuses `none` either must reason, or cannot."""
        if request.reasoning != "none":
            return request.reasoning
        efforts: tuple[Reasoning, ...] = ("none", "low")
        return next((effort for effort in efforts if effort not in self.refused), None)

    def after(self, request: Request, complaint: str) -> "tuple[Dialect, Request] | None":
        """What to try next, if the complaint is about something that we can do without."""
        # A cap that is refused lies above the model's own limit, so the budget holds without it.
        if request.max_tokens and re.search(_CAP_TOO_LARGE, complaint):
            return self, replace(request, max_tokens=None)
        ours = self.body(request).keys() - request.fields.keys()
        named = [
            name
            for name, sign in _COMPLAINTS.items()
            if name in ours and re.search(sign, complaint)
        ]
        if request.reasoning == "none" and re.search(r"(?i)reason|think|'none'", complaint):
            named += filter(None, [self.effort(request)])
        return (replace(self, refused=self.refused | {named[0]}), request) if named else None

    def _chat(self, request: Request) -> Fields:
        provider, effort = self.endpoint.provider, self.effort(request)
        caps = (name for name in (provider.cap_field, *_CAP_FIELDS) if name not in self.refused)
        return {
            "messages": [vars(message) for message in request.messages],
            "stream_options": None if "stream" in self.refused else {"include_usage": True},
            "n": request.samples if request.samples > 1 else None,  # Some refuse even `n` = 1.
            next(caps, provider.cap_field): request.max_tokens,
            **(provider.reasoning_fields(effort, request.max_tokens) if effort else {}),
        }

    def _responses(self, request: Request) -> Fields:
        effort, cap = self.effort(request), request.max_tokens
        return {
            "input": [vars(message) for message in request.messages],
            "max_output_tokens": cap and max(cap, _SMALLEST_RESPONSES_CAP),
            "reasoning": effort and {"effort": effort},
            "store": False,  # Or OpenAI keeps the prompt for a month.
        }
