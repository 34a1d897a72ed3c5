"""Scoring programs: Python that decides from named features, and runs only in the sandbox.

For fixed options a program defines `decide(row)`, which returns an option. For options that vary
it defines `score(option)`, and the highest score wins.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from engrain.decision import Noul, Question, Score, Unanswerable, normalise
from engrain.learn.cases import Probabilities, find_option
from engrain.sandbox import Job, Limits, Sandbox, script

Features = Mapping[str, Any]
"""Numbers and texts by name. A number that is absent is NaN."""

DECISIONS_A_RUN = 2000
_LIMITS = Limits(seconds=10)


@dataclass(frozen=True)
class ProgramInput:
    question: Question
    features: Features | Sequence[Features]
    """The row's, for `decide`, or each option's in turn, for `score`."""


@dataclass(frozen=True)
class ProgramFailure:
    reason: str
    """Why the program gave no answer, as a clause that starts with `it`."""


class _Reply(BaseModel):
    value: Any = None
    weights: list[tuple[Any, Any]] | None = None
    error: str = ""


_REPLIES = TypeAdapter(list[_Reply])


def run_program(
    sandbox: Sandbox, code: str, inputs: Sequence[ProgramInput]
) -> list[Probabilities | ProgramFailure]:
    """The program's answer to each of `inputs`."""
    harness = script("engrain.learn.programs.harness")
    answers: list[Probabilities | ProgramFailure] = []
    for start in range(0, len(inputs), DECISIONS_A_RUN):
        some = inputs[start : start + DECISIONS_A_RUN]
        stdin = json.dumps([each.features for each in some])
        run = sandbox.run(Job(harness, stdin, _LIMITS, {"program.py": code}, "replies.json"))
        try:
            replies = _REPLIES.validate_json(run.output)
        except ValidationError:
            replies = []
        if run.exceeded or len(replies) != len(some):
            what = f"went past its limit of {run.exceeded}" if run.exceeded else "ended early"
            return answers + [ProgramFailure(f"it {what}")] * (len(inputs) - start)
        answers += map(_answer, some, replies)
    return answers


def _answer(given: ProgramInput, reply: _Reply) -> Probabilities | ProgramFailure:
    if reply.error:
        return ProgramFailure(reply.error)
    value = reply.value
    try:
        if reply.weights is not None:
            value = dict(reply.weights)
        if isinstance(given.features, Mapping):
            return _decided(given.question, value)
        return _best_scored(given.question, value)
    except (KeyError, TypeError, ValueError, OverflowError, Unanswerable):
        wanted = "an option" if isinstance(given.features, Mapping) else "a number for each option"
        return ProgramFailure(f"it returned {repr(value)[:200]}, which is not {wanted}")


def _decided(question: Question, value: Any) -> Probabilities:
    if isinstance(value, dict):
        return normalise(question, {_option(question, k): p for k, p in value.items()})
    if isinstance(question, Noul) and isinstance(value, float):
        return normalise(question, {"true": value, "false": 1 - value})
    return {_option(question, value): 1.0}


def _option(question: Question, said: object) -> str:
    if isinstance(question, Score) and isinstance(said, int | float):  # A position, not a name.
        return {float(level): level for level in question.options}[said]
    if (option := find_option(question, said)) is None:
        raise ValueError(said)
    return option


def _best_scored(question: Question, scores: list[float]) -> Probabilities:
    if any(map(math.isnan, scores)):
        raise ValueError(scores)
    top = max(scores)
    best = [name for name, score in zip(question.options, scores, strict=True) if score == top]
    return dict.fromkeys(best, 1 / len(best))
