"""Refusing an input of far more values than its task reads, before each is made a column."""

from collections.abc import Iterable, Iterator

from engrain.classifier import Info
from engrain.decision import Question
from engrain.server.http.messages import Refusal
from engrain.server.http.parsing import MAX_KEYS
from engrain.server.settings import MAX_SPARE_VALUES

ROOMY_BYTES = 2 * MAX_SPARE_VALUES
"""A smaller body cannot hold too many values, so ordinary requests need not be counted."""


def check_keys(body: bytes) -> None:
    """Count keys in the raw JSON, so that one input of a million is refused before it is parsed."""
    if len(body) > MAX_KEYS and body.count(b'":') - body.count(b'\\":') > MAX_KEYS:
        raise Refusal(422, f"The body has more than {MAX_KEYS:,} keys: send those the task reads.")


def check_widths(info: Info, rows: Iterable[object], questions: Iterable[Question] = ()) -> None:
    """`rows` are features or states. Only a task that scores options reads the `questions`."""
    if info.takes == "text":
        return
    most = len(info.columns) + MAX_SPARE_VALUES
    inputs = [*rows, *_contents(questions)] if info.takes == "choice" else rows
    if any(_holds_more(value, most) for value in inputs):
        raise Refusal(422, f"An input has more than {most:,} values: send those the task reads.")


def _contents(questions: Iterable[Question]) -> Iterator[object]:
    for question in questions:
        yield question.instructions
        if isinstance(question.criteria, dict):
            yield from question.criteria.values()


def _holds_more(value: object, most: int) -> bool:
    """Whether `value` has more than `most` entries, at all depths together."""
    waiting = [value]
    while waiting:
        inner = waiting.pop()
        if isinstance(inner, dict | list):
            most -= len(inner)
            if most < 0:
                return True
            waiting.extend(inner.values() if isinstance(inner, dict) else inner)
    return False
