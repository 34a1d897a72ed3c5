"""Learning templates from texts alone.

Phrases with the same punctuation and numbers form a group. A group whose words mostly agree is a
template, and the words that differ are its choices. Any other group is split on its steadiest word.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from engrain.classifier.templates.parser import STRUCTURED_COVERAGE, TemplateParser
from engrain.classifier.templates.pattern import MAX_REPEATS, Template, name_for, unused
from engrain.classifier.templates.shapes import PhraseShape, Token, shapes_of

MAX_TEMPLATES = 300
MAX_CHOICE_WORDS = 30
_FEWEST_PHRASES = 2
_FEW_WORDS = 12
_TRIAL_TEXTS = 2500
_FILLERS = frozenset(("and", "for", "the"))
_BRACKETS = frozenset("()[]")

Group = list[PhraseShape]


def learn_templates(texts: Iterable[str], patterns: Iterable[str] = ()) -> TemplateParser:
    """Learn a parser from `texts`. Your own `patterns` come first, and may match anywhere.

    Of free text, the parser keeps only those phrases with numbers that many of the texts have.
    """
    taken: set[str] = set()
    given = [Template(name_for(pattern, taken), pattern, anywhere=True) for pattern in patterns]
    distinct = list(dict.fromkeys(texts))  # A repeated sentence is no sign of a template.
    random.Random(0).shuffle(distinct)
    trial = distinct[:_TRIAL_TEXTS]

    held_out = max(1, len(trial) // 5)
    tried = TemplateParser(_learn(trial[held_out:], given))
    coverage = tried.share_explained(trial[:held_out])
    if coverage >= STRUCTURED_COVERAGE:
        templates = _learn(distinct, given)
    else:
        templates = given + _common_measurements(tried, trial[:held_out])
    return TemplateParser(_with_repeats(templates, trial), round(coverage, 4))


def _common_measurements(parser: TemplateParser, texts: Sequence[str]) -> list[Template]:
    """The learned templates worth keeping in free text, such as a closing `retries=3`."""
    matches = dict(zip(parser.names, (parser.parse_many(texts) > 0).sum(axis=0), strict=True))
    return [
        template
        for template in parser.templates
        if template.slot_names
        and not template.anywhere
        and matches[template.name] >= max(3, len(texts) / 5)
    ]


def _learn(texts: Sequence[str], given: list[Template]) -> list[Template]:
    if given:
        read = TemplateParser(given).read
        texts = [";".join(read(text)[1]) for text in texts]
    alike: defaultdict[tuple[Token | None, ...], Group] = defaultdict(list)
    for shape in shapes_of(texts):
        alike[_outline(shape)].append(shape)
    groups = [group for shapes in alike.values() for group in _settle(shapes)]
    groups = sorted(groups, key=_count, reverse=True)[:MAX_TEMPLATES]
    groups.sort(key=lambda group: len(_varying(group)))  # The first match wins: exact ones lead.
    taken = {template.name for template in given}
    patterns = dict.fromkeys(map(_pattern, groups))
    return given + [Template(name_for(pattern, taken), pattern) for pattern in patterns]


def _outline(shape: PhraseShape) -> tuple[Token | None, ...]:
    """A shape without the words that may vary. The key of a `key=value` pair may not."""
    following = (*shape.tokens[1:], None)
    return tuple(
        None if token.kind == "word" and after != ("fixed", "=") else token
        for token, after in zip(shape.tokens, following, strict=True)
    )


def _settle(group: Group) -> Iterator[Group]:
    """Split `group` until each part is one template. Parts that are too rare are dropped."""
    if _count(group) < _FEWEST_PHRASES:
        return
    varying = _varying(group)
    words = sum(token.kind == "word" for token in group[0].tokens)
    holds_together = 2 * len(varying) <= len(group[0].tokens)
    splits = [place for place in varying if _recurs(varying[place])]
    sizes = {len(seen) for seen in varying.values()}
    few_that_vary_as_one = len(varying) > 1 and sizes == {len(group)} and len(group) <= _FEW_WORDS
    words_agree = 2 * len(varying) <= words
    only_names_left = len(varying) < words and min(sizes, default=0) > _FEW_WORDS and holds_together
    if (words_agree or only_names_left) and not few_that_vary_as_one:
        splits = [place for place in splits if _says_what_is_counted(group, place, varying)]
    if splits:
        steadiest = min(splits, key=lambda place: len(varying[place]))
        parts: defaultdict[Token, Group] = defaultdict(list)
        for shape in group:
            parts[shape.tokens[steadiest]].append(shape)
        for part in parts.values():
            yield from _settle(part)
    elif holds_together:
        yield group


def _varying(group: Group) -> dict[int, Counter[str]]:
    """The places at which the group's shapes differ, each with the counts of its words."""
    varying: dict[int, Counter[str]] = {}
    for place, tokens in enumerate(zip(*(shape.tokens for shape in group), strict=True)):
        if len(set(tokens)) > 1:
            words = varying[place] = Counter()
            for token, shape in zip(tokens, group, strict=True):
                words[token.text] += shape.count
    return varying


def _recurs(words: Counter[str]) -> bool:
    """Whether a few words make up much of what stands in a place, as identifiers do not."""
    common = words.most_common(MAX_CHOICE_WORDS)
    return 3 * sum(count for _, count in common if count >= _FEWEST_PHRASES) >= words.total()


def _says_what_is_counted(group: Group, place: int, varying: dict[int, Counter[str]]) -> bool:
    """Whether each word at `place` needs slots of its own, as in `cpu at 93%` and `disk at 40%`."""
    tokens, words = group[0].tokens, varying[place]
    numbers = [index for index, token in enumerate(tokens) if token.kind == "number"]
    if not numbers:
        return False
    if _side_by_side(group, place):
        return True
    is_subject = place == 0 and numbers[0] <= 4  # `Disk` at the start only looks like a name.
    are_names = not is_subject and all(_is_name(shape.spellings[place]) for shape in group)
    if len(words) > _FEW_WORDS or are_names:
        return False
    if all(len(shape.numbers) == 1 and shape.count > 2 for shape in group):
        return False  # Each word always comes with the same numbers, like a name with its price.
    if place < numbers[0]:
        return not any(token.text in _BRACKETS for token in tokens[place : numbers[0]])
    is_either_or = len(words) == 2 and len(varying) == 1  # approaching, or leaving
    return place - 1 in numbers or is_either_or


def _side_by_side(group: Group, place: int) -> bool:
    """Whether texts often have the phrase twice, with different words at `place`."""
    words_of_row: defaultdict[int, set[Token]] = defaultdict(set)
    for shape in group:
        for row in shape.rows:
            words_of_row[row].add(shape.tokens[place])
    return 20 * sum(len(words) > 1 for words in words_of_row.values()) > len(words_of_row)


def _is_name(spelling: str) -> bool:
    return spelling.istitle() or any(map(str.isdigit, spelling))


def _count(group: Group) -> int:
    return sum(shape.count for shape in group)


def _pattern(group: Group) -> str:
    shape = max(group, key=lambda shape: shape.count)
    varying = _varying(group)
    taken: set[str] = set()
    pattern = ""
    for place, (token, spelling) in enumerate(zip(shape.tokens, shape.spellings, strict=True)):
        text = spelling.strip()
        if token.kind == "identifier" or (place in varying and not _recurs(varying[place])):
            text = f"{{{_wildcard(varying.get(place, ()))}}}"
        elif place in varying:
            name = unused(_field_name(shape, place, varying), taken)
            text = f"{{{name}:{'|'.join(_choice_words(group, place, varying[place]))}}}"
        elif token.kind == "number":
            name = unused(_field_name(shape, place, varying), taken)
            text = f"{{{name}:{token.text}}}" if token.text else f"{{{name}}}"
        elif token.kind == "verb":
            follows_field = pattern.endswith(("}", "(s)"))
            if follows_field or len({other.spellings[place].lower() for other in group}) > 1:
                text = token.text
        elif text == ")" and re.search(r"\w\([^\W\d]{1,3}$", pattern):
            text = " )"  # Or `f(x)` would read as a word with an optional ending.
        pattern += " " * spelling.startswith(" ") + text
    return pattern


def _choice_words(group: Group, place: int, words: Counter[str]) -> list[str]:
    """The common words, and `*` if there are so many that others are to be expected."""
    spellings = {shape.tokens[place].text: shape.spellings[place].strip() for shape in group}
    fewest = max(_FEWEST_PHRASES, words.total() // 200 if len(words) > MAX_CHOICE_WORDS else 0)
    common = [word for word, count in words.most_common(MAX_CHOICE_WORDS) if count >= fewest]
    is_open = len(words) > 2 or len(common) < len(words)
    return [spellings[word] for word in sorted(common)] + [_wildcard(words)] * is_open


def _wildcard(words: Iterable[str]) -> str:
    return "..." if any(" " in word for word in words) else "*"


def _field_name(shape: PhraseShape, place: int, varying: dict[int, Counter[str]]) -> str:
    """What a number counts (`3 steps`), or else the word before the field (`heading up`)."""
    is_number = shape.tokens[place].kind == "number"
    after = [text for _, text in shape.tokens[place + 1 : place + 3] if is_number]
    counted = [text for text in after if re.fullmatch(r"\w+\(\w+\)", text)]
    before = [
        text
        for index, (kind, text) in enumerate(shape.tokens[:place])
        if kind == "word" and index not in varying
    ]
    if not is_number and "=" not in shape.spellings:
        after_article = before and before[-1] in ("a", "an", "the")
        before = [] if after_article or _is_name(shape.spellings[place]) else before
    telling = [word for word in before[-3:] if len(word) > 2 and word not in _FILLERS]
    name = (counted or telling[-1:] or before[-1:] or ["number" if is_number else "name"])[0]
    return re.sub(r"\W", "", name) or "field"


def _with_repeats(templates: list[Template], texts: Sequence[str]) -> list[Template]:
    """Give more slots to a template that matches several times in one text of a hundred."""
    parser = TemplateParser(templates)
    features = parser.parse_many(texts)
    repeated = []
    for template in templates:
        counts = sorted(filter(None, features[:, parser.names.index(template.name)]))
        most = int(counts[len(counts) * 99 // 100]) if counts and template.slot_names else 1
        repeated.append(replace(template, repeats=min(most, MAX_REPEATS)))
    return repeated
