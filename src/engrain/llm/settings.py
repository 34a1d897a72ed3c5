"""Which LLM a user asks for, and how."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from engrain.llm.providers import connect
from engrain.llm.types import LLM
from engrain.llm.wrappers.meter import Meter
from engrain.llm.wrappers.rate_limit import RateLimit
from engrain.llm.wrappers.stack import stack


@dataclass(frozen=True)
class LLMSettings:
    model: LLM | str | None = None
    base_url: str | None = None
    calls_per_minute: float | None = None

    @contextmanager
    def open(self, paid: Meter | None = None) -> Iterator[LLM]:
        """The LLM, under its rate limit. `paid` counts each call that reaches it."""
        with ExitStack() as opened:
            llm, limit = self.model, None
            if self.calls_per_minute is not None:
                limit = opened.enter_context(closing(RateLimit(self.calls_per_minute)))
            if isinstance(llm, str | None):
                llm = opened.enter_context(connect(llm, self.base_url))
            yield stack(llm, rate_limit=limit, paid=paid)

    @property
    def server(self) -> str | None:
        """The base URL in effect, which tells apart models of the same name."""
        url = self.base_url or (None if self.model else os.environ.get("ENGRAIN_BASE_URL"))
        return url.rstrip("/") if url else None
