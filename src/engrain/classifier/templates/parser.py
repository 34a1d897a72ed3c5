"""Applying templates: a text in, its flags and numbers out."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engrain.classifier.templates.lexicon import (
    MAX_PHRASE_CHARACTERS,
    split_clauses,
    split_pairs,
    split_phrases,
)
from engrain.classifier.templates.matching import (
    PatternStep,
    PikeMatcher,
    is_safe_to_backtrack,
    regex_of,
)
from engrain.classifier.templates.pattern import Template
from engrain.support.errors import UserError
from engrain.support.output.terminal import table

STRUCTURED_COVERAGE = 0.5
_REMEMBERED = 10_000
_EDGE = PatternStep(r"(?:(?<![a-z\d])|(?![a-z\d]))(?!(?<=\d)\.\d|(?<=\d\.)\d)")

_Hit = tuple[int, tuple[int, ...], tuple[float, ...], tuple[slice, ...]]
"""A match: the place of its flag, how far after it its words' flags are, its numbers, its slots."""

_Reading = tuple[Sequence[_Hit], Sequence[str]]
"""What matched in a piece of text, and the phrases that did not."""


class _Placed(NamedTuple):
    template: Template
    flag: int
    slots: tuple[slice, ...]
    """Where its numbers go for its first match in a text, its second, and so on."""


class TemplateParser:
    """Turns a text into one number for each of `names`. Safe to share between threads."""

    def __init__(self, templates: Iterable[Template], coverage: float = 1.0) -> None:
        self.templates = tuple(templates)
        self.coverage = coverage
        """The share of unseen text that the templates explained when they were learned."""
        names: list[str] = []
        self._blank: list[float] = []
        self._searched: list[tuple[re.Pattern[str] | PikeMatcher, _Placed]] = []
        self._ambiguous: list[tuple[PikeMatcher, _Placed]] = []
        self._by_last_group: dict[int | None, tuple[slice, _Placed]] = {}
        branches: list[str] = []
        groups = 0
        for template in self.templates:
            placed = _place(template, len(names))
            names += template.flag_names + template.slot_names
            self._blank += [0.0] * len(template.flag_names) + [math.nan] * len(template.slot_names)
            if template.anywhere or template.spans_phrases:
                self._searched.append((_searcher(template), placed))
            elif not is_safe_to_backtrack(template.steps):
                self._ambiguous.append((PikeMatcher(template.steps), placed))
            else:  # An empty group closes each branch, so that `lastindex` tells which one matched.
                branches.append(f"{regex_of(template.steps)}()")
                first, groups = groups, groups + template.groups + 1
                self._by_last_group[groups] = (slice(first, groups - 1), placed)
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise UserError(f"Two templates are named {repeated[0]!r}; rename one.")
        self.names = tuple(names)
        self.is_slot = tuple(map(math.isnan, self._blank))
        self._match_phrase = re.compile("|".join(branches) or "(?!)").fullmatch
        self._clauses: dict[str, _Reading] = {}
        self._pairs: dict[str, _Reading] = {}

    @property
    def is_structured(self) -> bool:
        """Whether the templates explain most of the text, which is then not free text."""
        return self.coverage >= STRUCTURED_COVERAGE and bool(self.templates)

    def parse(self, text: str) -> list[float]:
        """Flags count their phrase's matches. A slot is NaN when its phrase is absent."""
        return self.read(text)[0]

    def read(self, text: str) -> tuple[list[float], list[str]]:
        """What `parse` gives, and the phrases that no template matched."""
        hits: list[_Hit] = []
        unknown: list[str] = []
        if self._searched:
            text = self._take_searched(text, hits)
        for clause in split_clauses(text):
            found, missed = self._clauses.get(clause) or self._read_clause(clause)
            hits += found
            unknown += missed
        features = self._blank.copy()
        for flag, word_flags, numbers, slots in hits:
            earlier = features[flag]
            features[flag] = earlier + 1.0
            if numbers and earlier < len(slots):
                features[slots[int(earlier)]] = numbers
            for word_flag in word_flags:
                features[flag + word_flag] += 1.0
        return features, unknown

    def parse_many(self, texts: Sequence[str]) -> NDArray[np.float32]:
        features = np.empty((len(texts), len(self.names)), np.float32)
        for row, text in enumerate(texts):
            features[row] = self.parse(text)
        return features

    def unknown(self, texts: Iterable[str]) -> Counter[str]:
        """The phrases that `parse` ignores, and how often each occurs."""
        return Counter(phrase for text in texts for phrase in self.read(text)[1])

    def share_explained(self, texts: Sequence[str]) -> float:
        """The share of the characters of `texts` that stand in phrases which a template matches."""
        total = sum(len(phrase) for text in texts for phrase in split_phrases(text))
        missed = sum(len(phrase) * count for phrase, count in self.unknown(texts).items())
        return max(0.0, 1 - missed / total) if total else 0.0

    def _take_searched(self, text: str, hits: list[_Hit]) -> str:
        """Add the matches of the templates that may stand anywhere, and cut them out of `text`."""
        for searcher, placed in self._searched:
            if len(parts := searcher.split(text)) > 1:
                width = placed.template.groups + 1
                for at in range(1, len(parts), width):
                    hits.append(_hit(placed, [g.lower() for g in parts[at : at + width - 1]]))
                text = ";".join(parts[::width])
        return text

    def _read_clause(self, clause: str) -> _Reading:
        phrases = split_pairs(clause)
        if len(phrases) <= 1:
            return _remember(self._clauses, clause, self._read_phrase("".join(phrases)))
        hits: list[_Hit] = []
        unknown: list[str] = []
        for phrase in phrases:  # A line of pairs seldom recurs, but many of its pairs do.
            found, missed = self._pairs.get(phrase) or _remember(
                self._pairs, phrase, self._read_phrase(phrase)
            )
            hits += found
            unknown += missed
        return hits, unknown

    def _read_phrase(self, phrase: str) -> _Reading:
        if len(phrase) <= MAX_PHRASE_CHARACTERS:
            if match := self._match_phrase(phrase.lower()):
                groups, placed = self._by_last_group[match.lastindex]
            for matcher, rival in self._ambiguous:
                comes_first = not match or rival.flag < placed.flag
                if comes_first and (captured := matcher.fullmatch(phrase.lower())) is not None:
                    return (_hit(rival, captured),), ()
            if match:
                return (_hit(placed, match.groups()[groups]),), ()
        return (), (phrase,) if any(map(str.isalnum, phrase)) else ()

    def describe(self) -> str:
        """The templates as a table for people."""
        rows = [(template.name, template.pattern) for template in self.templates]
        return (
            f"{table(['template', 'pattern'], rows)}\n"
            f"Features: {len(self.names)}. Held-out text explained: {self.coverage:.0%}."
        )

    def to_json(self) -> dict[str, Any]:
        return {"coverage": self.coverage, "templates": [asdict(t) for t in self.templates]}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        try:
            templates = [Template(**fields) for fields in stored["templates"]]
            coverage = float(stored.get("coverage", 1.0))
        except (KeyError, TypeError, ValueError):
            raise UserError(
                'A parser should look like {"templates": [{"name": ..., "pattern": ...}]}, '
                'where a template may also have "repeats" and "anywhere".'
            ) from None
        return cls(templates, coverage)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.templates, self.coverage)  # Workers need no copy of the cache.


def _place(template: Template, flag: int) -> _Placed:
    first = flag + len(template.flag_names)
    width = len(template.slot_names) // template.repeats
    starts = (first + nth * width for nth in range(template.repeats))
    return _Placed(template, flag, tuple(slice(start, start + width) for start in starts))


def _hit(placed: _Placed, groups: Sequence[str]) -> _Hit:
    word_flags, numbers = placed.template.read(groups)
    return placed.flag, tuple(word_flags), tuple(numbers), placed.slots


def _remember(cache: dict[str, _Reading], text: str, reading: _Reading) -> _Reading:
    if len(cache) >= _REMEMBERED:
        cache.clear()
    if len(text) <= MAX_PHRASE_CHARACTERS:
        cache[text] = reading
    return reading


def _searcher(template: Template) -> re.Pattern[str] | PikeMatcher:
    """Finds the template in a text, but not starting or ending inside a word or a number."""
    steps = [_EDGE, *template.steps, _EDGE]
    if is_safe_to_backtrack(steps):
        return re.compile(regex_of(steps), re.IGNORECASE)
    return PikeMatcher(steps, re.IGNORECASE)
