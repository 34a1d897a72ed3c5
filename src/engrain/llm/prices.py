"""What tokens cost."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from engrain.llm.types import Usage
from engrain.support.errors import UserError

Pricing = Callable[[Usage], float | None]
"""The cost of one call, if it is known."""


@dataclass(frozen=True)
class Price:
    """For a million tokens, in any currency."""

    input: float
    output: float
    cached: float

    @classmethod
    def of(cls, given: float | Sequence[float] | str) -> Self:
        """From one number for all tokens, or those for input, output and, if less, cached input."""
        with suppress(TypeError, ValueError):
            parts = given.split(",") if isinstance(given, str) else given
            rates = [float(each) for each in (parts if isinstance(parts, Sequence) else [parts])]
            if 1 <= len(rates) <= 3 and all(0 <= rate < math.inf for rate in rates):
                return cls(*rates, *rates[:1] * (3 - len(rates)))
        raise UserError(
            f"The price is {given}: give that of a million tokens, from 0 up, as one number or "
            "as INPUT,OUTPUT or INPUT,OUTPUT,CACHED."
        )

    def __call__(self, usage: Usage) -> float:
        fresh, cached = usage.input_tokens - usage.cached_tokens, usage.cached_tokens
        return (fresh * self.input + cached * self.cached + usage.output_tokens * self.output) / 1e6


@dataclass(frozen=True)
class ListPrice:
    """In US dollars: what the provider says, else what `genai-prices` has on disk for its address."""

    model: str
    base_url: str

    def __call__(self, usage: Usage) -> float | None:
        if usage.cost is not None or not self.base_url.startswith("https:"):
            return usage.cost
        import genai_prices  # It takes a fifth of a second, and knows no server on plain HTTP.

        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            cache_read_tokens=usage.cached_tokens,
            output_tokens=usage.output_tokens,
        )
        with suppress(LookupError):
            price = genai_prices.calc_price(tokens, self.model, provider_api_url=self.base_url)
            return float(price.total_price)
        return None
