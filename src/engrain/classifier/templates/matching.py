"""Matching an ambiguous pattern in polynomial time, with the captures that `re` would give.

`re` backtracks, so each wildcard multiplies the time that it takes to refuse a near match. Here all
ways through a pattern advance together, and of those that reach one place in the text only the one
that `re` would try first goes on, as in Pike's VM.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

MAX_LISTED = 20
_MOST_BACKTRACKING = 4**6  # `re` is much quicker up to here, and takes milliseconds at worst.

_Groups = tuple[str, ...]


class PatternStep(NamedTuple):
    """A part of a pattern, such as a word, a field or the space between them."""

    regex: str
    ways: Sequence[str] = ()
    """If it can end in several places: a regex for each, in the order that `re` tries them."""
    ambiguity: int = 1
    """A bound on how many of its matches at one place the next step can follow."""
    further: str = ""
    """For a list, which is captured whole: what may follow a way, up to `MAX_LISTED` times."""


def regex_of(steps: Sequence[PatternStep]) -> str:
    return "".join(step.regex for step in steps)


def is_safe_to_backtrack(steps: Sequence[PatternStep]) -> bool:
    return math.prod(step.ambiguity for step in steps) <= _MOST_BACKTRACKING


class PikeMatcher:
    """Tries each step at most once at each place in the text, for each match."""

    def __init__(self, steps: Sequence[PatternStep], flags: int = 0) -> None:
        self._steps = steps
        self._compile = cache(lambda regex: re.compile(regex, flags))

    def fullmatch(self, text: str) -> _Groups | None:
        return self._ends(text, 0, set()).get(len(text))

    def split(self, text: str) -> list[str]:
        """As `re.split`: the text between the matches, and the groups of each."""
        parts: list[str] = []
        tried: set[tuple[int, int]] = set()
        done = start = 0
        find_opening = self._compile(regex_of(self._steps[:2])).search
        while start < len(text) and (opening := find_opening(text, start)):
            start = opening.start() + 1
            if ends := self._ends(text, opening.start(), tried):
                end, groups = next(iter(ends.items()))
                parts += [text[done : opening.start()], *groups]
                done, start, tried = end, max(start, end), set()
        return [*parts, text[done:]]

    def _ends(self, text: str, start: int, tried: set[tuple[int, int]]) -> dict[int, _Groups]:
        """Where matches from `start` end, best first. The steps and places in `tried` led nowhere."""
        reached: dict[int, _Groups] = {start: ()}
        for number, step in enumerate(self._steps):
            places, reached = reached, {}
            for place, groups in places.items():
                if (number, place) not in tried:
                    tried.add((number, place))
                    for end, captured in self._matches(step, text, place):
                        reached.setdefault(end, groups + captured)
            if not reached:
                break
        return reached

    def _matches(self, step: PatternStep, text: str, start: int) -> Iterator[tuple[int, _Groups]]:
        for way in step.ways or [step.regex]:
            match = self._compile(way).match(text, start)
            if match and not step.further:
                yield match.end(), match.groups()
            elif match:
                ends, further = [match.end()], self._compile(step.further).match
                while len(ends) <= MAX_LISTED and (match := further(text, ends[-1])):
                    ends.append(match.end())
                yield from ((end, (text[start:end],)) for end in reversed(ends))
