"""Keeping under a provider's rate limit."""

from engrain.llm.types import LLM, Reply, Request
from engrain.support.errors import UserError

_DAY_MS = 86_400_000


class RateLimit:
    """Spaces the calls of all threads evenly."""

    def __init__(self, calls_per_minute: float) -> None:
        if not calls_per_minute > 0:
            raise UserError(
                f"The rate limit is {calls_per_minute:g} calls: make it more than zero."
            )
        from pyrate_limiter import Limiter, Rate

        gap_ms = round(min(max(60_000 / calls_per_minute, 1), _DAY_MS))
        self._limiter = Limiter(Rate(1, gap_ms), buffer_ms=1)

    def complete(self, llm: LLM, request: Request) -> Reply:
        self._limiter.try_acquire()
        return llm.complete(request)

    def close(self) -> None:
        self._limiter.close()
