"""One decision to be made, and the ways in which people, LLMs and programs name its options."""

import hashlib
import json
from dataclasses import dataclass

from engrain.decision import Choice, Content, Noul, Question, Score, content_text
from engrain.support.columns import as_text
from engrain.support.errors import UserError

Odds = dict[str, float]
"""Probabilities by option. An option that is left out has none."""

_YES_AND_NO = (("true", "yes", "y", "t", "1"), ("false", "no", "n", "f", "0"))


class NothingLearnedError(UserError):
    """The input was sound, but the teacher gave nothing that a student could learn from."""


@dataclass(frozen=True, eq=False)
class Case:
    state: Content
    question: Question


def digest(value: object) -> str:
    """A name for any JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def likeliest(odds: Odds) -> str:
    return max(odds, key=odds.__getitem__)


def agrees(option: str, odds: Odds) -> bool:
    """Whether `option` is the likeliest in `odds`, or one of several that tie."""
    return odds.get(option, 0.0) == max(odds.values())


def meanings(question: Question) -> dict[str, str]:
    """What the question says of each option, which may be nothing."""
    if isinstance(question, Score):
        return dict(zip(question.options, map(content_text, question.criteria), strict=True))
    described: dict[str, Content | None] = {**(question.criteria or {})}  # type: ignore[dict-item]
    return {option: content_text(described.get(option)) for option in question.options}


def find_option(question: Question, said: object) -> str | None:
    """The one option that `said` names: as it is, in another letter case, or by its description.

    A level's description comes before its position, so that `1` is the first of the levels 1 to 5.
    """
    if isinstance(question, Choice) and isinstance(said, str) and said in question.criteria:
        return said
    wanted = _loosely(said)
    by_name = {option: [_loosely(option)] for option in question.options}
    by_meaning = {option: [_loosely(meaning)] for option, meaning in meanings(question).items()}
    by_synonym = {
        option: list(words)
        for option in question.options
        for words in _YES_AND_NO
        if isinstance(question, Noul | Choice) and _loosely(option) in words[:2]
    }
    ways = [by_meaning, by_name] if isinstance(question, Score) else [by_name, by_meaning]
    for spellings in (*ways, by_synonym) if wanted else ():
        if found := [option for option, words in spellings.items() if wanted in words]:
            return found[0] if len(found) == 1 else None
    return None


def _loosely(said: object) -> str:
    return " ".join(as_text(said).replace("_", " ").casefold().split())
