"""Why an answer was given: take one thing out of the input at a time, and see what changes.

This asks the classifier itself, so it means the same for every head.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from engrain.classifier.data.records import TEXT, as_record, is_context
from engrain.classifier.features.extractor import Reading
from engrain.classifier.features.fields import UNSEEN, CategoryField, ParsedField, VectorField
from engrain.classifier.features.ngrams import MAX_CHARACTERS
from engrain.classifier.model import Predictor
from engrain.classifier.types import Array, Driver
from engrain.support.columns import as_text

_MOST_SPANS = 40  # Each costs a pass of the encoder, so a long text is cut into longer spans.
_SLIGHT = 0.005
# Scripts that are written without spaces are taken two characters at a time.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}]+")

Variants = Iterator[tuple[str, Array]]
"""Something left out, and the raw numbers without it."""


def explain(classifier: Predictor, row: Any) -> list[Driver]:
    reading = classifier.features.read([row])
    scores = classifier.scores(reading.raw).ravel()
    answer = int(scores.argmax())
    if len(scores) == 1 and classifier.info.answers.is_exclusive:
        return []

    def log_odds(raw: Array) -> float:
        scores = classifier.scores(raw).ravel()
        if not classifier.info.answers.is_exclusive:  # The likeliest flag is the one explained.
            return float(scores[answer])
        return float(scores[answer] - np.logaddexp.reduce(np.delete(scores, answer)))

    if any(isinstance(each, VectorField) for each in classifier.features.fields):
        text = as_text(as_record(row, [TEXT])[TEXT])
        variants = [(f'"{span}"', classifier.raw([rest])) for span, rest in _cuts(text)]
    else:
        variants = [*_without_values(classifier, reading), *_without_words(classifier, reading)]
    whole = log_odds(reading.raw)
    drivers = [Driver(name, whole - log_odds(raw)) for name, raw in variants]
    return sorted((d for d in drivers if abs(d.effect) >= _SLIGHT), key=lambda d: -abs(d.effect))


def _without_values(classifier: Predictor, reading: Reading) -> Variants:
    owners = classifier.features.owners
    for row, numbers in enumerate(reading.raw):
        for place, (owner, usual) in enumerate(zip(owners, classifier.typical, strict=True)):
            name, number = classifier.raw_names[place], numbers[place]
            is_shared = not reading.options or is_context(owner.column)
            is_absent = np.isnan(number) and isinstance(owner, ParsedField)
            if number == usual or is_absent or (is_shared and row):
                continue
            if isinstance(owner, CategoryField):
                value = "other" if number == UNSEEN else owner.values[int(number)] or "missing"
            elif np.isnan(number):
                value = "missing"
            elif classifier.info.columns.get(owner.column) == "date":
                value = str(np.datetime64(int(number // 1), "D"))
            else:
                value = f"{number:.10g}"
            raw = reading.raw.copy()
            raw[slice(None) if is_shared else row, place] = usual
            option = "" if is_shared else f"{reading.options[0][row]}: "
            yield f"{option}{name} = {value}", raw


def _without_words(classifier: Predictor, reading: Reading) -> Variants:
    if not reading.passages:
        return
    # Among options, every row has the same question, which is the last text of its passage.
    parts = [1] if reading.options else range(len(reading.passages[0]))
    for part in parts:
        column, text = reading.passages[0][part]
        for span, rest in _cuts(text):
            passages = [[*p[:part], (p[part][0], rest), *p[part + 1 :]] for p in reading.passages]
            raw = reading.raw.copy()
            raw[:, len(classifier.typical) :] = classifier.features.read_passages(passages)
            prefix = f"{column}: " if column and not reading.options else ""
            yield f'{prefix}"{span}"', raw


def _cuts(text: str) -> Iterator[tuple[str, str]]:
    """Each span of words in `text`, and the text without it."""
    text = text[:MAX_CHARACTERS]
    words = list(_WORD.finditer(text))
    length = -(-len(words) // _MOST_SPANS) or 1
    for first in range(0, len(words), length):
        start, end = words[first].start(), words[first : first + length][-1].end()
        span = text[start:end]
        yield (span if len(span) <= 60 else span[:57] + "..."), text[:start] + text[end:]
