"""Which candidate to trust when there is no oracle.

Correct programs all give the same answers, and wrong ones mostly go wrong in their own ways. So
each candidate collects votes from those that answer as it does, and the guessed tests that it
passes multiply them. `benchmarks/selection.py` measures the rule on recorded candidates.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, sqrt

_SMOOTHING = 0.02
"""Keeps agreement defined between programs that give one and the same answer to everything."""
_CONSTANT_PENALTY = 0.5
"""Mild, since the right answer to every input can well be "No"."""


@dataclass(frozen=True)
class Behaviour:
    """What a program did on the inputs that all the candidates were given."""

    answers: tuple[str | None, ...]
    """Its output on each input, whitespace normalised; None where it crashed or timed out."""
    passed: frozenset[int] = frozenset()
    """Which of the LLM's guessed tests it passes."""
    copies: int = 1
    """How many samples were this very program."""


def support(behaviours: Sequence[Behaviour]) -> list[float]:
    """How well the other candidates and the guessed tests bear each one out. Higher is better."""
    inputs = len(behaviours[0].answers) if behaviours else 0
    if any(len(each.answers) != inputs for each in behaviours):
        raise ValueError("Every candidate must have been given the same inputs.")
    voters = [_Voter(each) for each in behaviours]
    return [
        fsum(other.weight * _agreement(one, other, inputs) ** 2 for other in voters)
        * (1 + len(behaviour.passed))
        * (1 if len(one.tally) > 1 else _CONSTANT_PENALTY)
        for one, behaviour in zip(voters, behaviours, strict=True)
    ]


class _Voter:
    def __init__(self, behaviour: Behaviour) -> None:
        self.answers = {pair for pair in enumerate(behaviour.answers) if pair[1] is not None}
        self.tally = Counter(answer for _, answer in self.answers)
        self.weight = sqrt(behaviour.copies)  # Repeating a program says less than rediscovering it.


def _agreement(one: _Voter, other: _Voter, inputs: int) -> float:
    """Cohen's kappa, from 0 to 1: the share of equal answers, beyond what chance would give.

    Two programs that nearly always print 0 agree by chance. A crash agrees with nothing.
    """
    if not inputs:
        return 1.0
    observed = len(one.answers & other.answers) / inputs
    chance = sum(n * other.tally.get(answer, 0) for answer, n in one.tally.items()) / inputs**2
    return max(0.0, (observed - chance + _SMOOTHING) / (1 - chance + _SMOOTHING))
