"""One template: a pattern that people can read and edit, and the features that it gives."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest

from engrain.classifier.templates.lexicon import (
    CONJUNCTIONS,
    IDENTIFIER,
    JOINER,
    NUMBER,
    UNGROUPED_NUMBER,
    UNITS,
    split_phrases,
    unit_regex,
)
from engrain.classifier.templates.matching import MAX_LISTED, PatternStep
from engrain.support.errors import UserError

MAX_REPEATS = 8
_LARGEST = 1e30  # Features are stored as float32.
_LETTERS = r"[^\s!-/:-@\[-^`{-~]{1,200}+"  # Wide ranges of Unicode would take long to compile.
_ANY_WORD = (
    rf"(?>{IDENTIFIER}|[^\s!-~]{{1,200}}+(?=\d)|[-+/]?{_LETTERS}(?:{JOINER}{_LETTERS}){{0,40}}+)"
)
_UP_TO_FOUR_WORDS = [f"{_ANY_WORD}(?: {_ANY_WORD}){{{more}}}" for more in range(4)]
_WILDCARDS = {
    "*": PatternStep(_ANY_WORD, [_ANY_WORD]),
    "...": PatternStep(f"{_ANY_WORD}(?: {_ANY_WORD}){{0,3}}?", _UP_TO_FOUR_WORDS, ambiguity=4),
}
_ANY_SPACE = PatternStep(r"\s*+")
_WORD_BREAK = PatternStep(r"(?:\s++|(?<=\d)(?=\D))", [r"\s++", r"(?<=\d)(?=\D)"])
_CONJUNCTION = re.compile(rf" (?:{'|'.join(CONJUNCTIONS)}) ")
_PIECE = re.compile(
    r"\{(?P<field>[^{}]*)\}"
    r"|\((?P<forms>[^(){}|]+(?:\|[^(){}|]+)+)\)"
    r"|(?P<word>\w+)(?:\((?P<ending>[^\W\d]{1,3})\))?"
    r"|(?P<mark>\S)"
)
_FIELD = re.compile(r"\*|\.\.\.|(\w+)(?::(.+))?")


@dataclass(frozen=True, slots=True)
class NumberSlot:
    """`{steps}`, or `{took:duration}` for a number with a unit that varies."""

    name: str
    kind: str | None


@dataclass(frozen=True, slots=True)
class WordChoice:
    """`{who:Blinky|Pinky}`. Each of the words has a flag."""

    name: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class Template:
    name: str
    """What the names of its features start with."""
    pattern: str
    repeats: int = 1
    """How many of its matches in one text get slots of their own."""
    anywhere: bool = False
    """Whether it may match part of a phrase, or span several."""

    def __post_init__(self) -> None:
        if not (isinstance(self.pattern, str) and self.pattern.strip()):
            raise UserError(f"The template {self.name!r} needs a pattern, like 'took {{ms}} ms'.")
        if not (isinstance(self.name, str) and self.name):
            raise UserError(f"The template with the pattern {self.pattern!r} needs a name.")
        if type(self.repeats) is not int or not 1 <= self.repeats <= MAX_REPEATS:
            raise UserError(f"'repeats' of {self.name!r} should be from 1 to {MAX_REPEATS}.")

    @cached_property
    def _compiled(self) -> tuple[list[PatternStep], list[NumberSlot | WordChoice]]:
        return _compile(self.pattern)

    @property
    def steps(self) -> Sequence[PatternStep]:
        """They match lower-case text, with a group for each number, unit and choice."""
        return self._compiled[0]

    @property
    def fields(self) -> Sequence[NumberSlot | WordChoice]:
        return self._compiled[1]

    @cached_property
    def groups(self) -> int:
        return sum(
            2 if isinstance(field, NumberSlot) and field.kind else 1 for field in self.fields
        )

    @property
    def spans_phrases(self) -> bool:
        def example(piece: re.Match[str]) -> str:
            if piece["forms"] or "|" in (piece["field"] or ""):
                return "word"
            return "0" if piece["field"] else piece["word"] or piece[0]

        return len(split_phrases(_PIECE.sub(example, self.pattern))) > 1

    @property
    def flag_names(self) -> list[str]:
        choices = (field for field in self.fields if isinstance(field, WordChoice))
        return [self.name, *(f"{self.name}.{c.name}={word}" for c in choices for word in c.words)]

    @property
    def slot_names(self) -> list[str]:
        slots = [
            f"{self.name}.{field.name}" for field in self.fields if isinstance(field, NumberSlot)
        ]
        return slots + [f"{slot}#{nth}" for nth in range(2, self.repeats + 1) for slot in slots]

    @cached_property
    def _word_flags(self) -> dict[tuple[str, str], int]:
        choices = (field for field in self.fields if isinstance(field, WordChoice))
        words = ((choice.name, word.lower()) for choice in choices for word in choice.words)
        return {word: place for place, word in enumerate(words, start=1)}

    def read(self, groups: Sequence[str]) -> tuple[list[int], list[float]]:
        """From a match's groups: which of `flag_names` its words raise, and its numbers."""
        flags: list[int] = []
        numbers: list[float] = []
        texts = iter(groups)
        for field in self.fields:
            text = next(texts)
            if isinstance(field, NumberSlot):
                number = float(text.replace(",", "").replace("−", "-"))
                if field.kind:
                    number *= UNITS[field.kind][next(texts)]
                numbers.append(
                    number if abs(number) < _LARGEST else math.copysign(_LARGEST, number)
                )
            elif flag := self._word_flags.get((field.name, text)):
                flags.append(flag)
            else:
                listed = (self._word_flags.get((field.name, w)) for w in _CONJUNCTION.split(text))
                flags.extend(filter(None, listed))
        return flags, numbers


def name_for(pattern: str, taken: set[str]) -> str:
    """A name made of the pattern's first words, which is then added to `taken`."""
    pieces = list(_PIECE.finditer(pattern))
    words = [piece["word"] + (piece["ending"] or "") for piece in pieces if piece["word"]]
    return unused("_".join(words[:6]).lower() or "phrase", taken)


def unused(name: str, taken: set[str]) -> str:
    """`name`, numbered if it is taken. The result is added to `taken`."""
    numbered, count = name, 1
    while numbered in taken:
        count += 1
        numbered = f"{name}_{count}"
    taken.add(numbered)
    return numbered


def _compile(pattern: str) -> tuple[list[PatternStep], list[NumberSlot | WordChoice]]:
    steps: list[PatternStep] = []
    fields: list[NumberSlot | WordChoice] = []
    pieces = list(_PIECE.finditer(pattern))
    for piece, following in zip_longest(pieces, pieces[1:]):
        if piece["field"] is not None:
            step, field = _compile_field(pattern, piece["field"], following)
            if field and any(field.name == other.name for other in fields):
                raise UserError(
                    f"The pattern {pattern!r} has two fields named {field.name!r}; rename one."
                )
            fields += [field] if field else []
        elif piece["forms"]:
            step = _one_of(piece["forms"].split("|"))
        elif piece["ending"]:
            step = _one_of([piece["word"], piece["word"].lower() + piece["ending"].lower()])
        elif piece[0] in "{}":
            raise UserError(f"The pattern {pattern!r} has a brace without its pair.")
        else:
            step = PatternStep(re.escape(piece[0].lower()))
        steps.append(step)
        if following:  # Spaces are free, except between two words that the pattern keeps apart.
            apart = following.start() > piece.end() and not (piece["mark"] or following["mark"])
            steps.append(_WORD_BREAK if apart else _ANY_SPACE)
    return steps, fields


def _compile_field(
    pattern: str, text: str, following: re.Match[str] | None
) -> tuple[PatternStep, NumberSlot | WordChoice | None]:
    """The step of the field `{text}`, and what it captures."""
    parts = _FIELD.fullmatch(text.strip())
    if not parts:
        raise UserError(
            f"The pattern {pattern!r} has {{{text}}}; write {{name}} for a number, "
            "{name:this|that} for a choice of words, or {*} for any word."
        )
    name, options = parts.groups()
    if wildcard := _WILDCARDS.get(options or parts[0]):
        return wildcard, None
    if options is None or options in UNITS:
        number = UNGROUPED_NUMBER if "},{" in pattern else NUMBER
        unit = rf"\s?({unit_regex(options)})" if options else ""
        return PatternStep(f"((?>{number})){unit}"), NumberSlot(name, options)
    words = list(dict.fromkeys(filter(None, map(str.strip, options.split("|")))))
    listed = tuple(word for word in words if word not in _WILDCARDS)
    kinds = [_one_of(listed), *filter(None, map(_WILDCARDS.get, words))]
    one = f"(?:{'|'.join(kind.regex for kind in kinds)})"
    further = rf"{_CONJUNCTION.pattern}(?>{one}(?!\w))"
    lengths = MAX_LISTED + 1 if following and _may_take_a_conjunction(following) else 1
    return PatternStep(
        f"({one}(?:{further}){{0,{MAX_LISTED}}})",
        [way for kind in kinds for way in kind.ways],
        sum(kind.ambiguity for kind in kinds) * lengths,
        further,
    ), WordChoice(name, listed)


def _may_take_a_conjunction(piece: re.Match[str]) -> bool:
    """Whether a list before `piece` could leave its last items to it."""
    text = (piece["field"] or "").split(":", 1)[-1] or piece["forms"] or piece["word"] or piece[0]
    return any(
        word in _WILDCARDS or f"{joint} ".startswith(word[: len(joint) + 1])
        for word in map(str.strip, text.lower().split("|"))
        for joint in CONJUNCTIONS
    )


def _one_of(words: Sequence[str]) -> PatternStep:
    longest_first = sorted((word.strip().lower() for word in words), key=len, reverse=True)
    ways = list(map(re.escape, longest_first)) or ["(?!)"]
    prefixes = sum(b.startswith(a) for a, b in pairwise(sorted(map(str.upper, longest_first))))
    return PatternStep(f"(?:{'|'.join(ways)})", ways, ambiguity=1 + prefixes)
