"""Where things go in the picture of problems solved against tokens spent."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from engrain.bench.report.summary import Standing

LEFT, RIGHT, TOP, BOTTOM = 50, 700, 20, 280


@dataclass(frozen=True)
class Point:
    """pass@k at the price of k attempts, with its interval."""

    label: str
    x: float
    y: float
    low: float
    high: float


@dataclass(frozen=True)
class Chart:
    lines: dict[str, list[Point]]
    across: list[tuple[float, str]]
    up: list[tuple[float, str]]
    """The ticks of each axis."""


def lay_out(standings: Iterable[Standing]) -> Chart | None:
    """Costs differ by powers of ten, so they go on a log scale. With none there is no picture."""
    priced = [(each, price) for each in standings if (price := each.each(each.tokens))]
    if not priced:
        return None
    least = math.log10(min(price for _, price in priced)) - 0.3
    most = math.log10(max(price * each.attempts for each, price in priced)) + 0.3

    def x(tokens: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (math.log10(tokens) - least) / (most - least), 1)

    def y(share: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * share, 1)

    def point(each: Standing, price: float, k: int) -> Point:
        label = f"{each.strategy}, pass@{k}: {each.pass_at_k[k]:.1%} for {price * k:,.0f} tokens"
        return Point(label, x(price * k), y(each.pass_at_k[k]), *map(y, each.intervals[k]))

    rounds = (digit * 10**power for power in range(math.ceil(most)) for digit in (1, 2, 5))
    return Chart(
        {each.strategy: [point(each, price, k) for k in each.pass_at_k] for each, price in priced},
        [(x(tokens), f"{tokens:,}") for tokens in rounds if least <= math.log10(tokens) <= most],
        [(y(quarter / 4), f"{quarter / 4:.0%}") for quarter in range(5)],
    )
