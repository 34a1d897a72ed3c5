"""pass@k, and how sure a difference between two strategies is."""

import math
from collections.abc import Sequence

from engrain.support.intervals import Z_95, wilson_interval


def pass_at(k: int, solved: Sequence[bool]) -> float:
    """The chance that `k` of these attempts, drawn at random, include one that solves.

    This is the unbiased estimate of Chen et al. (arXiv 2107.03374), which 1 - (1 - p)^k is not.
    """
    return 1 - math.comb(len(solved) - sum(solved), k) / math.comb(len(solved), k)


def pass_within(k: int, solved: Sequence[bool]) -> float:
    """The same, for attempts that ended at the first success: there, drawing at random is biased."""
    return float(any(solved[:k]))


def reported_ks(attempts: int) -> list[int]:
    return [k for k in range(1, attempts + 1) if k <= 10 or k in (20, 50, 100, attempts)]


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """A 95% interval for the mean over problems like these.

    A score between 0 and 1 varies no more than a coin with its mean, so Wilson's errs on the wide side.
    """
    return wilson_interval(math.fsum(scores), len(scores))


def paired_difference(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, float, float]:
    """The mean gain on the same problems, and the ends of its 95% interval.

    Following Agresti and Min (2005), the interval adds half a win, half a loss and one tie, so that
    a few problems on which both agree do not pass for certainty.
    """
    gains = [a - b for a, b in zip(ours, theirs, strict=True)]
    weight = len(gains) + 2
    centre = math.fsum(gains) / weight
    variance = (math.fsum(gain**2 for gain in gains) + 1) / weight - centre**2
    spread = Z_95 * math.sqrt(variance / weight)
    return math.fsum(gains) / len(gains), max(centre - spread, -1.0), min(centre + spread, 1.0)
