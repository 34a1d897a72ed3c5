"""System One's three kinds of question, and the answers that they are owed."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError
from pydantic_core import to_json

from engrain.support.errors import UserError, first_fault

Content = str | dict[str, Any] | list[Any]
"""What a state, instructions or a description may be: a JSON string, object or array."""


class Unanswerable(UserError):
    """A policy cannot answer this question about this state, and says why."""


def at_most(limit: int) -> BeforeValidator:
    """Counts an object's entries first. Pydantic would list each one's faults before it counted."""

    def count(value: object) -> object:
        if isinstance(value, dict) and len(value) > limit:
            raise ValueError(f"there may be {limit:,} entries at most")
        return value

    return BeforeValidator(count)


class Choice(BaseModel, frozen=True):
    """Which of these options?"""

    type: Literal["choice"] = "choice"
    instructions: Content | None = None
    criteria: Annotated[dict[str, Content | None], Field(min_length=1), at_most(10_000)]
    """Each option's description, or None when its name says it all."""

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(self.criteria)


class Noul(BaseModel, frozen=True):
    """Yes or no?"""

    type: Literal["noul"] = "noul"
    instructions: Content | None = None
    criteria: Annotated[dict[Literal["true", "false"], Content | None] | None, at_most(2)] = None
    """What each outcome means."""

    @property
    def options(self) -> tuple[str, ...]:
        return ("true", "false")


class Score(BaseModel, frozen=True):
    """Which of these levels?"""

    type: Literal["score"] = "score"
    instructions: Content | None = None
    criteria: Annotated[list[Content], Field(min_length=1, max_length=1_000, fail_fast=True)]
    """Each level's description, lowest first."""

    @property
    def options(self) -> tuple[str, ...]:
        return tuple(map(str, range(len(self.criteria))))


Question = Annotated[Choice | Noul | Score, Field(discriminator="type")]

_QUESTION: TypeAdapter[Question] = TypeAdapter(Question)


def parse_question(value: object) -> Question:
    """A question from its JSON form."""
    try:
        return _QUESTION.validate_python(value)
    except ValidationError as error:
        raise UserError(f"Not a System One question: {first_fault(error, skip=1)}.") from None


def content_text(content: Content | None) -> str:
    """A string as it is, an object or array as JSON, and nothing as the empty string."""
    if content is None:
        return ""
    return content if isinstance(content, str) else to_json(content).decode()


def normalise(question: Question, weights: Mapping[str, float]) -> dict[str, float]:
    """`weights` for just the options offered, in their order, scaled to sum to 1."""
    offered = {option: float(weights.get(option, 0)) for option in question.options}
    total = sum(offered.values())
    if not 0 < total < math.inf or min(offered.values()) < 0:
        raise Unanswerable("The policy gave no usable probability to the options offered.")
    return {option: weight / total for option, weight in offered.items()}


def answer(question: Question, weights: Mapping[str, float]) -> dict[str, Any]:
    """The protocol's answer to `question`, given a weight for each option."""
    shares = normalise(question, weights)
    if isinstance(question, Noul):
        return {"type": "noul", "noul": shares["true"]}
    likeliest = max(shares, key=shares.__getitem__)
    if isinstance(question, Choice):
        return {
            "type": "choice",
            "choice": likeliest,
            "confidence": _choice_confidence(shares[likeliest], len(shares)),
            "probabilities": shares,
        }
    levels = list(shares.values())
    return {
        "type": "score",
        "score": sum(level * p for level, p in enumerate(levels)),
        "confidence": _score_confidence(levels, int(likeliest)),
        "legend": dict(zip(shares, question.criteria, strict=True)),
        "probabilities": shares,
    }


def _choice_confidence(top: float, count: int) -> float:
    """0 for an even spread and 1 for certainty: the protocol's measure, not the top probability."""
    return max(0.0, (top * count - 1) / (count - 1)) if count > 1 else 1.0


def _score_confidence(levels: list[float], likeliest: int) -> float:
    """1 less the expected distance from the likeliest level, relative to that of an even spread."""
    count = len(levels)
    if count == 1:
        return 1.0
    distance = sum(p * abs(level - likeliest) for level, p in enumerate(levels))
    even_distance = sum(abs(level - (count - 1) / 2) for level in range(count)) / count
    return max(0.0, 1 - distance / even_distance)
