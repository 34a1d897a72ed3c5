"""A reply, put together from the events of either API, or from a body that was not streamed."""

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from engrain.llm.remote.failures import FILTERED, FailedTry
from engrain.llm.types import Reply, Usage, estimate_tokens

_NO_COMPLETION = "sent no chat completion, so check the base URL"
_FAILED = ("error", "abort", "insufficient_system_resource")  # OpenRouter, vLLM and DeepSeek.
_FILTERED = ("content_filter", "refusal", "safety", "recitation", "prohibited", "blocklist")
_CUT_OFF = ("length", "max_", "model_context", "repetition", "reasoning_deadline")


def _any_of(*paths: str) -> Any:
    return Field(None, validation_alias=AliasChoices(*(AliasPath(*p.split(".")) for p in paths)))


class _Counts(BaseModel):
    input: int | None = _any_of("prompt_tokens", "input_tokens")
    output: int | None = _any_of("completion_tokens", "output_tokens")
    cached: int | None = _any_of(
        "prompt_cache_hit_tokens",
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
    )
    total_tokens: int | None = None
    cost: Any = None


class _Part(BaseModel):
    text: str = ""
    refusal: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    thoughts: Any = _any_of("reasoning_content", "reasoning")
    refusal: str | None = None
    type: str = "message"


class _Choice(BaseModel):
    index: int | None = None
    message: _Message | None = _any_of("delta", "message")
    finish_reason: str | None = None
    error: Any = None


class _Event(BaseModel):
    """A chunk or a whole chat completion; or an event of the Responses API, or a whole response."""

    choices: list[_Choice] | None = None
    usage: _Counts | None = None
    error: Any = None
    system_fingerprint: str | None = None
    type: str | None = None
    delta: Any = None
    response: "_Event | None" = None
    status: Any = None
    output: list[_Message] | None = None
    reason: str | None = _any_of("incomplete_details.reason")


class Transcript:
    """What has arrived in one try."""

    def __init__(self, prompt_tokens: int) -> None:
        self._prompt_tokens, self._counts = prompt_tokens, _Counts()
        self._texts: defaultdict[int, list[str]] = defaultdict(list)
        self._endings: dict[int, str] = {}
        self._refusal = self._last = ""
        self.output_tokens = 0
        """An estimate, thoughts included."""
        self.is_from_ollama = False

    def take(self, data: str) -> None:
        """Raises `FailedTry` for an error that is sent in place of the reply."""
        if data.strip() == "[DONE]":
            self._endings = dict.fromkeys(self._texts, "stop") | self._endings
            return
        self._last = data
        try:
            event = _Event.model_validate(json.loads(data))
        except (ValueError, RecursionError):
            raise FailedTry.of(_NO_COMPLETION, data) from None
        if (event.type or "").endswith("text.delta") and isinstance(event.delta, str):
            is_answer = event.type == "response.output_text.delta"
            self._add(0, _Message(content=event.delta), is_answer)
        whole = event.response or event
        self._counts = whole.usage or self._counts  # Gemini repeats its totals in every chunk.
        self.is_from_ollama |= whole.system_fingerprint == "fp_ollama"
        for choice in whole.choices or ():
            if choice.message:
                self._add(choice.index or 0, choice.message)
            if choice.finish_reason:
                self._endings[choice.index or 0] = choice.finish_reason.lower()
        if whole.status in ("completed", "incomplete"):
            streamed = any(self._texts[0])
            for item in whole.output or ():
                self._add(0, item, item.type == "message" and not streamed)
            self._endings[0] = whole.reason or "stop"
        errors = [whole.error, *(choice.error for choice in whole.choices or ())]
        if error := next(filter(None, errors), data if event.type == "error" else None):
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 200
            raise FailedTry.said(status, error if isinstance(error, str) else json.dumps(error))

    @property
    def has_begun(self) -> bool:
        """Whether the model is known to have worked, so that the try is paid for."""
        return bool(self.output_tokens or self._counts.input)

    @property
    def usage(self) -> Usage:
        """The provider's counts, with estimates for those that it has not sent."""
        counts = self._counts
        prompt = counts.input or self._prompt_tokens
        # Gemini counts thinking in the total alone.
        output = max(counts.output or 0, (counts.total_tokens or 0) - prompt) or self.output_tokens
        cost = counts.cost if isinstance(counts.cost, int | float) else None
        return Usage(prompt, min(counts.cached or 0, prompt), output, cost)

    def reply(self, may_be_empty: bool) -> Reply:
        """The model's answer. Raises `FailedTry` if what came is not that."""
        if not (indexes := sorted(self._texts.keys() | self._endings.keys())):
            raise FailedTry.of(_NO_COMPLETION, self._last)
        samples = []
        for index in indexes:
            text, ending = "".join(self._texts.get(index, ())), self._endings.get(index, "")
            if not ending or ending.startswith(_FAILED):
                raise FailedTry.of("broke off its reply", ending or "the stream ended early")
            withheld = index not in self._texts and not ending.startswith(_CUT_OFF)  # Gemini.
            if ending.startswith(_FILTERED) or withheld or (self._refusal and not text):
                raise FailedTry(FILTERED, self._refusal or ending)
            samples.append(Reply(text, cut_off=ending.startswith(_CUT_OFF)))
        if not may_be_empty and not any(each.text.strip() or each.cut_off for each in samples):
            raise FailedTry.of("sent an empty reply", f"it ended with {ending}")
        return replace(samples[0], others=tuple(samples[1:]))

    def _add(self, index: int, message: _Message, is_answer: bool = True) -> None:
        content = message.content or ""
        parts = [_Part(text=content)] if isinstance(content, str) else content
        text = "".join(part.text for part in parts)
        self._refusal += (message.refusal or "") + "".join(part.refusal for part in parts)
        self._texts[index].append(text if is_answer else "")
        for piece in (text, message.thoughts):
            if piece and isinstance(piece, str):
                self.output_tokens += max(estimate_tokens(piece), 1)
