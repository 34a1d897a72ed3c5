"""Phrases reduced to shapes, in which numbers, plurals and lists of names no longer differ."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from engrain.classifier.templates.lexicon import (
    CONJUNCTIONS,
    IDENTIFIER,
    JOINER,
    MAX_PHRASE_CHARACTERS,
    NUMBER,
    UNITS,
    split_clauses,
    split_pairs,
    unit_regex,
)

_MAX_TOKENS = 80
_ROWS_WATCHED = 5000
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han
_LETTERS = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])++"  # \w has no combining marks.
_WORD_START = r"(?<![\w)])/|(?!\d)|(?=\d++(?![ex][-+]?\d+\b)[a-z]+\d)"  # /tmp, web1 or 1h30m
_WORD = rf"[{_UNSPACED}]++|(?:{_WORD_START}){_LETTERS}(?:{JOINER}{_LETTERS})*+"
_LONG_NAME = r"(?<=[a-z] )(?-i:[A-Z][a-z]+(?: [A-Z][a-z]+){1,3})(?![\w'’./@-])"  # in New York
_COORDINATE = r"(?<=[(\[])[-+−]?\d+(?=(?:,-?\d+)+[)\]])|(?<=\d,)\d+(?=(?:,-?\d+)*[)\]])"
_UNIT = "|".join(f"(?P<{kind}>{unit_regex(kind)})" for kind in UNITS)
_TOKEN = (
    rf" ?(?:(?P<identifier>{IDENTIFIER})|(?P<word>{_LONG_NAME}|{_WORD})"
    rf"|(?P<number>{_COORDINATE}|(?:(?<![\w%)])|(?=\d)){NUMBER})(?: ?(?:{_UNIT}))?"
    r"|(?P<mark>\S))"
)
_AGREEING = {
    word: f"({forms})"
    for forms in ("is|are", "was|were", "has|have", "does|do")
    for word in forms.split("|")
}


class Token(NamedTuple):
    kind: Literal["word", "verb", "fixed", "number", "identifier"]
    """Only a word can turn out to vary. A verb is `is` or the like, in both of its forms."""
    text: str
    """In lower case. For a number, the kind of its unit if it has one."""


Key = tuple[Token, ...]


@dataclass
class PhraseShape:
    """The phrases that have the same tokens."""

    tokens: Key
    spellings: list[str]
    """Each token as it was first seen, with the space before it."""
    count: int = 0
    numbers: set[str] = field(default_factory=set)
    """The first two ways in which its numbers were filled in: enough to tell that they vary."""
    rows: set[int] = field(default_factory=set)
    """Which of the first texts have it."""


def shapes_of(texts: Sequence[str]) -> list[PhraseShape]:
    clauses = Counter(clause for text in texts for clause in split_clauses(text))
    rows: defaultdict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(texts[:_ROWS_WATCHED]):
        for clause in split_clauses(text):
            rows[clause].append(row)

    find_tokens = re.compile(_TOKEN, re.IGNORECASE).finditer  # Only learning pays for this.
    shapes: dict[Key, PhraseShape] = {}
    after_one: Counter[str] = Counter()
    after_others: Counter[str] = Counter()
    for clause, count in clauses.items():
        for phrase in split_pairs(clause):
            if len(phrase) > MAX_PHRASE_CHARACTERS or not any(map(str.isalnum, phrase)):
                continue
            matches = list(find_tokens(phrase))
            if len(matches) > _MAX_TOKENS:
                continue
            tokens = tuple(map(_token, matches))
            if tokens not in shapes:
                shapes[tokens] = PhraseShape(tokens, [match[0] for match in matches])
            shape = shapes[tokens]
            shape.count += count
            shape.rows.update(rows.get(clause, ()))
            if len(shape.numbers) < 2:
                shape.numbers.add(" ".join(match["number"] or "" for match in matches))
            for place, number in _counted_words(tokens):
                is_one = matches[number]["number"].lstrip("-+−") == "1"
                (after_one if is_one else after_others)[tokens[place].text] += count

    forms = _plural_forms(after_one, after_others)
    folded = _merged(_with_forms(shape, forms) for shape in shapes.values())
    siblings = _siblings(folded)
    return _merged(part for shape in folded for part in _without_lists(shape, siblings))


def _token(match: re.Match[str]) -> Token:
    if match["word"]:
        return Token("word", match["word"].lower())
    if match["number"]:
        return Token("number", match.lastgroup if match.lastgroup in UNITS else "")
    return Token("identifier", "") if match["identifier"] else Token("fixed", match["mark"])


def _counted_words(tokens: Key) -> Iterable[tuple[int, int]]:
    """The places of the two words after each number, as in `2 red cards`, and of that number."""
    for number, token in enumerate(tokens):
        if token == ("number", ""):
            for place in range(number + 1, min(number + 3, len(tokens))):
                if tokens[place].kind != "word":
                    break
                yield place, number


def _plural_forms(after_one: Counter[str], after_others: Counter[str]) -> dict[str, str]:
    """For each counted word, the pattern of its singular and plural together.

    A singular is a word that keeps to the number 1, and its plural a word much like it that does
    not. That finds `entry` and `entries`, or `Schritt` and `Schritte`, without a grammar.
    """
    forms = {
        word: f"{word[:-1]}(s)"
        for word in after_others
        if re.fullmatch(r"[a-z]{2,}[^sui]s", word) and word[:-1] not in after_others
    }
    by_start: defaultdict[str, list[str]] = defaultdict(list)
    for word, _ in after_others.most_common():
        by_start[word[:3]].append(word)
    for singular, count in after_one.items():
        if count < 4 * after_others[singular] or not singular.isalpha():
            continue
        for plural in by_start.get(singular[:3], ()):
            stem = singular if plural.startswith(singular) else singular[:-1]
            is_alike = plural.startswith(stem) and len(stem) >= max(3, len(plural) - 3)
            if is_alike and plural != singular and plural.isalpha():
                ending = plural.removeprefix(singular) if stem == singular else None
                both = f"{singular}({ending})" if ending else f"({singular}|{plural})"
                forms[singular] = forms[plural] = both
                break
    return forms


def _with_forms(shape: PhraseShape, forms: dict[str, str]) -> PhraseShape:
    counted = {place for place, _ in _counted_words(shape.tokens)}
    tokens, spellings = list(shape.tokens), list(shape.spellings)
    for place, (kind, text) in enumerate(shape.tokens):
        if kind == "word" and text in _AGREEING:
            tokens[place] = Token("verb", _AGREEING[text])
        elif kind == "word" and place in counted and text in forms:
            tokens[place] = Token("fixed", forms[text])
            spellings[place] = " " * spellings[place].startswith(" ") + forms[text]
    return replace(shape, tokens=tuple(tokens), spellings=spellings)


def _siblings(shapes: Sequence[PhraseShape]) -> dict[str, set[int]]:
    """For each word, the gaps that it fills. Words that share one can stand in for each other."""
    gaps: defaultdict[str, set[int]] = defaultdict(set)
    for shape in shapes:
        tokens = shape.tokens
        for place, token in enumerate(tokens):
            around = tokens[max(0, place - 3) : place], tokens[place + 1 : place + 4]
            if token.kind == "word" and sum(map(len, around)) > 0:
                gaps[token.text].add(hash(around))
    return gaps


def _without_lists(shape: PhraseShape, siblings: dict[str, set[int]]) -> list[PhraseShape]:
    """One shape for each name in `Blinky and Pinky`, since a choice matches a list of its words."""
    tokens = shape.tokens

    def joins(place: int) -> bool:
        if not 0 < place < len(tokens) - 1 or tokens[place].text not in CONJUNCTIONS:
            return False
        before, after = (siblings.get(tokens[place + step].text, set()) for step in (-1, 1))
        return not before.isdisjoint(after)

    first = next((place - 1 for place in range(len(tokens)) if joins(place)), None)
    if first is None:
        return [shape]
    last = first
    while joins(last + 1):
        last += 2
    space = " " * shape.spellings[first].startswith(" ")
    return [
        PhraseShape(
            (*tokens[:first], tokens[place], *tokens[last + 1 :]),
            [
                *shape.spellings[:first],
                space + shape.spellings[place].strip(),
                *shape.spellings[last + 1 :],
            ],
            shape.count,
            set(shape.numbers),
            shape.rows if place == first else set(),
        )
        for place in range(first, last + 1, 2)
    ]


def _merged(shapes: Iterable[PhraseShape]) -> list[PhraseShape]:
    merged: dict[Key, PhraseShape] = {}
    for shape in shapes:
        if (kept := merged.setdefault(shape.tokens, shape)) is not shape:
            kept.count += shape.count
            kept.numbers |= shape.numbers
            kept.rows |= shape.rows
            for place, (kind, forms) in enumerate(shape.tokens):
                if kind == "verb" and kept.spellings[place] != shape.spellings[place]:
                    kept.spellings[place] = " " * kept.spellings[place].startswith(" ") + forms
    return list(merged.values())
