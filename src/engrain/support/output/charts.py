"""The axes and scales of a chart. `pages/charts.html` has the macros that draw one as SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

_ROUND_FLOORS = (0.95, 0.9, 0.8, 0.75, 0.5)
_LOG_MARGIN = 2
_LEAST_TICK_GAP = 0.09  # Of the axis. Labels any closer would overlap.


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Mapping[float, str]
    is_log: bool = False

    def along(self, value: float) -> float:
        """Where `value` lies, from 0 at the low end to 1 at the high end."""
        if self.is_log:
            return math.log(value / self.low, self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def share_axis(title: str, lowest: float = 0) -> Axis:
    """Percentages up to 100, from the highest floor under `lowest` that gives round ticks."""
    low = next((floor for floor in _ROUND_FLOORS if floor <= lowest), 0)
    shares = [low + (1 - low) * step / 5 for step in range(6)]
    return Axis(title, low, 1, {share: f"{share:.0%}" for share in shares})


def count_axis(title: str, counts: Sequence[int]) -> Axis:
    """From 0, with a tick at each of the rising `counts` that has room for its label."""
    most = counts[-1]
    roomy = [n for n, following in pairwise(counts) if following - n > _LEAST_TICK_GAP * most]
    return Axis(title, 0, most, {count: f"{count:,}" for count in [*roomy, most]})


def log_axis(title: str, values: Sequence[float]) -> Axis:
    """For values that differ by powers of ten, with ticks at 1, 2 and 5 times each power."""
    low, high = min(values) / _LOG_MARGIN, max(values) * _LOG_MARGIN
    powers = range(math.ceil(math.log10(high)))
    rounds = (digit * 10**power for power in powers for digit in (1, 2, 5))
    return Axis(title, low, high, {n: f"{n:,}" for n in rounds if low <= n <= high}, is_log=True)


@dataclass(frozen=True)
class Chart:
    """Two axes, and the frame that they span in the picture's coordinates."""

    across: Axis
    up: Axis
    left: int = 44
    right: int = 388
    top: int = 12
    bottom: int = 232

    def x(self, value: float) -> float:
        return round(self.left + (self.right - self.left) * self.across.along(value), 1)

    def y(self, value: float) -> float:
        return round(self.bottom - (self.bottom - self.top) * self.up.along(value), 1)
