"""One decision to be made, and the ways in which people, LLMs and programs name its options."""

import hashlib
import json
import math
from dataclasses import dataclass

from engrain.decision import Choice, Content, Question, Score, content_text
from engrain.support.columns import as_text, parse_bool
from engrain.support.errors import UserError

Probabilities = dict[str, float]
"""Probabilities by option. An option that is left out has none."""


class NothingLearnedError(UserError):
    """The input was sound, but the teacher gave nothing that a student could learn from."""


@dataclass(frozen=True, eq=False)
class Case:
    state: Content
    question: Question


def digest(value: object) -> str:
    """A name for any JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def check_range(name: str, value: float | None, least: float, most: float = math.inf) -> None:
    if value is not None and not least <= value <= most:
        limits = f"from {least:,g} to {most:,g}" if most < math.inf else f"{least:,g} or more"
        raise UserError(f"The {name} is {value}: make it {limits}.")


def likeliest(probabilities: Probabilities) -> str:
    return max(probabilities, key=probabilities.__getitem__)


def agrees(option: str, probabilities: Probabilities) -> bool:
    """Whether `option` is the likeliest in `probabilities`, or one of several that tie."""
    return probabilities.get(option, 0.0) == max(probabilities.values())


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
    by_name = {option: _loosely(option) for option in question.options}
    by_meaning = {option: _loosely(meaning) for option, meaning in meanings(question).items()}
    ways = [by_meaning, by_name] if isinstance(question, Score) else [by_name, by_meaning]
    found = [[option for option, name in way.items() if name == wanted] for way in ways]
    if not isinstance(question, Score) and (truth := parse_bool(wanted)) is not None:
        spelt_out = ("true", "yes") if truth else ("false", "no")
        found.append([option for option, name in by_name.items() if name in spelt_out])
    options = next(filter(None, found), []) if wanted else []
    return options[0] if len(options) == 1 else None


def _loosely(said: object) -> str:
    return " ".join(as_text(said).replace("_", " ").casefold().split())
