"""Which LLM a user asks for, and how."""

import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import TypedDict, Unpack, get_args

from engrain.llm.embedded import open_embedded
from engrain.llm.prices import Price
from engrain.llm.providers import find_endpoint
from engrain.llm.types import LLM, Reasoning
from engrain.llm.wrappers.meter import Meter
from engrain.llm.wrappers.rate_limit import RateLimit
from engrain.llm.wrappers.stack import Relay, RequestOptions, stack
from engrain.support.errors import UserError, option, suggest

_SILENCE_SECONDS = 600
_OWN_FIELDS = ("model", "messages", "input", "n")
_CAP_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class LLMOptions(TypedDict, total=False):
    """The keywords that every function which calls an LLM takes, beside `model` and `base_url`."""

    reasoning: Reasoning | None
    max_reply_tokens: int | None
    fields: Mapping[str, object] | None
    price: float | Sequence[float] | str | None
    max_silence: float | None


@dataclass(frozen=True)
class LLMSettings:
    model: LLM | str | None = None
    base_url: str | None = None
    calls_per_minute: float | None = None
    reasoning: Reasoning | None = None
    max_reply_tokens: int | None = None
    fields: Mapping[str, object] | None = None
    price: float | Sequence[float] | str | None = None
    max_silence: float | None = None

    def __post_init__(self) -> None:
        if self.reasoning not in (None, *(efforts := get_args(Reasoning))):
            hint = suggest(str(self.reasoning), efforts)
            raise UserError(f"There is no reasoning effort {self.reasoning!r}: {hint}")
        for name in ("max_reply_tokens", "max_silence"):
            if (limit := getattr(self, name)) is not None and not 0 < limit < math.inf:
                raise UserError(f"{option(name)} is {limit}: make it more than zero.")
        for name in (self.fields or {}).keys() & {*_OWN_FIELDS, *_CAP_FIELDS}:
            instead = f"use {option('max_reply_tokens')}" if name in _CAP_FIELDS else "leave it out"
            raise UserError(f"Engrain sets the request's field {name!r} itself: {instead}.")
        try:
            json.dumps(dict(self.fields or {}), allow_nan=False)
        except (TypeError, ValueError) as error:
            raise UserError(f"The request's fields must be JSON: {error}.") from None
        if self.price is not None:
            Price.of(self.price)

    def open(self, paid: Meter | None = None) -> AbstractContextManager[LLM]:
        """The LLM, with these settings. `paid` counts each call that reaches it."""
        opened = (
            self._connect(self.model)
            if isinstance(self.model, str | None)
            else nullcontext(self.model)
        )
        return self._wrapped(opened, paid)

    @property
    def server(self) -> str | None:
        """The base URL in effect. `ENGRAIN_BASE_URL` has no say over a model on this disk."""
        url, model = self.base_url, self.model
        is_here = model is not None and (
            not isinstance(model, str)
            or model == "local"
            or os.path.exists(os.path.expanduser(model))
        )
        if url is None and not is_here:
            url = os.environ.get("ENGRAIN_BASE_URL")
        return url.rstrip("/") if url else None

    def _connect(self, model: str | None) -> AbstractContextManager[LLM]:
        model = model or os.environ.get("ENGRAIN_MODEL")
        if self.server and not model:
            raise UserError(f"A base URL needs the name of a model there: add {option('model')}.")
        if not (model and (endpoint := find_endpoint(model, self.server))):
            return open_embedded(model)
        from engrain.llm.remote import RemoteLLM  # Only now is an HTTP client needed.

        silence = self.max_silence or _SILENCE_SECONDS
        return closing(RemoteLLM(endpoint, endpoint.key(), name=model, silence_seconds=silence))

    @contextmanager
    def _wrapped(self, opened: AbstractContextManager[LLM], paid: Meter | None) -> Iterator[LLM]:
        with ExitStack() as closers:
            limit = None
            if self.calls_per_minute is not None:
                limit = closers.enter_context(closing(RateLimit(self.calls_per_minute)))
            llm = Relay.of(closers.enter_context(opened))
            options = RequestOptions(self.reasoning, self.max_reply_tokens, dict(self.fields or {}))
            if options != RequestOptions():
                llm = replace(llm, options=options)
            if self.price is not None:
                llm = replace(llm, pricing=Price.of(self.price))
            yield stack(llm, rate_limit=limit, paid=paid)


def connect(
    model: str | None = None, base_url: str | None = None, **options: Unpack[LLMOptions]
) -> AbstractContextManager[LLM]:
    """Open `model`, else `ENGRAIN_MODEL`, else the embedded default."""
    return LLMSettings(model, base_url, **options).open()
