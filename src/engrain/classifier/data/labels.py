"""Reading the answers of examples, in all the forms that people give them, into numbers."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from engrain.classifier.data.examples import Examples
from engrain.classifier.data.records import loosely, require_choice
from engrain.classifier.types import Array
from engrain.support.columns import as_text, parse_bool
from engrain.support.errors import UserError, option, suggest


def count_labels(examples: Examples) -> Counter[str]:
    """How many rows name each label. A soft label names all of its keys."""
    if _are_names(examples):
        spellings = Counter(examples.labels)
    else:
        spellings = Counter(
            as_text(name)
            for label in examples.labels
            for name in (label if isinstance(label, Mapping) else [label])
        )
    counts: Counter[str] = Counter()
    for spelling, count in spellings.items():
        counts[as_text(spelling)] += count
    counts.pop("", None)  # Refused with its row when the labels are encoded.
    return counts


def label_shares(examples: Examples, labels: Sequence[str]) -> Array:
    """For each row, the probability of each label."""
    index = _LabelIndex(labels)
    shares = np.zeros((len(examples), len(labels)), np.float32)
    if _are_names(examples):
        with suppress(UserError):  # The loop below finds its row.
            shares[np.arange(len(shares)), list(map(index.__getitem__, examples.labels))] = 1
            return shares
    for row, values in enumerate(_each(examples, lambda _, answer: _soft_label(answer, index))):
        shares[row] = values
    return shares


def flag_shares(examples: Examples, flags: Sequence[str]) -> Array:
    """For each row, the probability of each flag."""
    rows = _each(examples, lambda _, answer: _flag_values(answer, flags))
    return np.fromiter(rows, np.dtype((np.float32, (len(flags),))), len(examples))


def option_values(examples: Examples) -> list[Array]:
    """For each question, the probability or value of each of its options."""

    def read(row: int, answer: Any) -> Array:
        options = list(map(as_text, require_choice(inputs[row]).options))
        values = _values(answer, _LabelIndex(options))
        is_partial = isinstance(answer, Mapping) and len(answer) < len(options)
        if is_partial and (values.min() < 0 or abs(values.sum() - 1) > 0.05):
            raise UserError(f"give a value to each of the options {options}.")
        return values

    inputs = list(examples.inputs)  # A file's rows name their own place if they are no questions.
    return list(_each(examples, read))


def _each(examples: Examples, read: Callable[[int, Any], Any]) -> Iterator[Any]:
    """What `read` makes of each row's answer. A mistake is told with the place of its row."""
    for row, answer in enumerate(examples.labels):
        try:
            yield read(row, answer)
        except UserError as problem:
            raise UserError(f"{examples.where(row)}: {problem}") from None


def _are_names(examples: Examples) -> bool:
    return set(map(type, examples.labels)) == {str}


class _LabelIndex(dict[str, int]):
    """Where each name stands, forgiving letter case unless that tells two of them apart."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__({name: place for place, name in enumerate(names)})
        self.names = names

    def __missing__(self, spelling: str) -> int:
        if not (name := as_text(spelling)):
            raise UserError("the label is empty; fill it in or delete the row.")
        alike = [known for known in self.names if known == name] or [
            known for known in self.names if loosely(known) == loosely(name)
        ]
        if not alike:
            raise UserError(f"{name!r} is not a possible answer; {suggest(name, self.names)}")
        return self.setdefault(spelling, self[alike[0]])


def _soft_label(answer: Any, index: _LabelIndex) -> Array:
    if type(answer) is str:  # Far quicker than the general way.
        return np.asarray(np.arange(len(index.names)) == index[answer])
    shares = _values(answer, index)
    if shares.min() < 0 or not shares.any():
        raise UserError("a label's probabilities should be from 0 up, and some above 0.")
    return np.asarray(shares / shares.sum())


def _values(answer: Any, index: _LabelIndex) -> Array:
    if isinstance(answer, list | tuple):
        raise UserError(
            f"a row has one label; for several, give each a yes/no column in {option('flags')}."
        )
    values = np.zeros(len(index.names))
    for name, value in answer.items() if isinstance(answer, Mapping) else [(answer, 1)]:
        if not isinstance(value, Real) or not math.isfinite(value):
            raise UserError(f"{name!r} should have a finite number, not {value!r}.")
        values[index[as_text(name)]] = value
    return values


def _flag_values(answer: Any, flags: Sequence[str]) -> list[float]:
    if isinstance(answer, list | tuple | set):  # The flags that are raised.
        raised = {_LabelIndex(flags)[flag] for flag in answer}
        return [float(place in raised) for place in range(len(flags))]
    shares = []
    for flag in flags:
        text = as_text(answer.get(flag) if isinstance(answer, Mapping) else None)
        said = parse_bool(loosely(text))
        try:
            share = float(text if said is None else said)
        except ValueError:
            share = math.nan
        if not 0 <= share <= 1:
            raise UserError(f"the flag {flag!r} should be yes, no or a probability, not {text!r}.")
        shares.append(share)
    return shares
