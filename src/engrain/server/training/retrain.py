"""Retraining a task on its rows and corrections, if a trial shows that they do no harm.

The model in service has seen every row, so none can judge it. Instead a fifth of the rows are set
aside, and two stand-ins are trained on the rest: one as the model was, and one with all the
corrections. The corrections themselves never judge, or wrong ones would vouch for each other.
"""

import hashlib
import json
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from engrain.classifier import (
    Choice,
    Classifier,
    Examples,
    Marks,
    ModelNotes,
    mark_answers,
    original_examples,
    retrain,
    task_folder,
)
from engrain.classifier.training.splits import hold_out_fifth
from engrain.decision import as_choice, parse_question
from engrain.server.schemas.responses import RetrainReply
from engrain.server.training.store import Correction, Store
from engrain.support.columns import as_text
from engrain.support.errors import UserError
from engrain.support.output.notices import collecting

_MOST_BELIEF_LOST = 0.1
"""Few rows can miss the harm of wrong labels, but calibration finds them out and hedges."""


class _Row(NamedTuple):
    input: Any
    label: Any
    weight: float
    key: Hashable
    """The same for the same input, however its numbers are spelled."""


def retrain_task(store: Store, task: str) -> RetrainReply:
    folder = task_folder(task, store.models)
    current = Classifier.load(folder)
    with collecting() as notices:
        corrections = store.corrections(task)
    learned = _learned(current, corrections)
    applied, wanted = _usable(current, learned or []), _usable(current, corrections)
    if learned is not None and wanted == applied:
        raise UserError("There are no corrections that it has not learned from.")
    rows = _rows(current, original_examples(folder))
    uncorrected = _without(_rows(current, original_examples(folder, validation=True)), wanted)
    validation = _examples(uncorrected) if uncorrected else None

    # With its head and labels held fixed, only the corrections differ, and no label is lost.
    pinned: dict[str, Any] = {"head": current.info.head}
    if current.info.answers.is_exclusive and not current.info.ordered:
        pinned["known_labels"] = current.labels
    training, held_out = _split(rows, {fix.key for fix in wanted})
    unseen = {row.key for row in held_out} - {row.key for row in training}
    trials = []
    for fixes in (applied, wanted):
        examples = _corrected(training, [fix for fix in fixes if fix.key not in unseen])
        trials.append(mark_answers(retrain(current, examples, **pinned), _examples(held_out)))
    is_worse, figures = _compare(*trials)
    if is_worse:
        message = (
            f"The model was kept: with the corrections, {figures}. They wait in "
            f".rows/{task}/corrections.jsonl: correct or remove any that are wrong."
        )
        return {"status": "kept", "task_id": task, "message": message, "notices": notices}

    notes = ModelNotes(corrections=len(corrections), corrections_sha256=_digest(corrections))
    with collecting() as later:  # Those of the stand-ins would be about other rows.
        fresh = retrain(current, _corrected(rows, wanted), validation, notes, **pinned)
    fresh.save(folder, replaces=current.info.revision)
    message = f"Retrained: {figures}."
    return {"status": "retrained", "task_id": task, "message": message, "notices": notices + later}


def _learned(classifier: Classifier, corrections: list[Correction]) -> list[Correction] | None:
    """The corrections that it was trained with, or None if they have since been edited."""
    notes = classifier.info.notes
    first = corrections[: notes.get("corrections", 0)]
    return first if _digest(first) == notes.get("corrections_sha256", _digest([])) else None


def _digest(corrections: Iterable[Correction]) -> str:
    return hashlib.sha256(json.dumps([asdict(each) for each in corrections]).encode()).hexdigest()


def _compare(before: Marks, after: Marks) -> tuple[bool, str]:
    """Whether `after` is the worse, and the figures that say so.

    Any change of the rows turns a few close calls either way, so a net loss within one standard
    error of those turns (the sign test's) is chance.
    """
    figures = (
        f"accuracy on {len(after.right):,} held-out rows went from {before.right.mean():.2%} to "
        f"{after.right.mean():.2%}, and the right answer's mean probability from "
        f"{before.belief.mean():.1%} to {after.belief.mean():.1%}"
    )
    lost, won = (before.right & ~after.right).sum(), (after.right & ~before.right).sum()
    is_shaken = before.belief.mean() - after.belief.mean() > _MOST_BELIEF_LOST
    return bool(lost - won > math.sqrt(lost + won) or is_shaken), figures


def _row(classifier: Classifier, record: Any, label: Any, weight: float) -> _Row:
    info, key = classifier.info, _key(classifier, record)
    if info.takes == "text" and (column := next(iter(info.columns))) in record:
        return _Row(as_text(record[column]), label, weight, key)  # Text, even if it is all digits.
    return _Row(record, label, weight, key)


def _rows(classifier: Classifier, examples: Examples) -> list[_Row]:
    weights = [1.0] * len(examples) if examples.weights is None else examples.weights
    return [
        _row(classifier, row, label, weight)
        for row, label, weight in zip(examples.inputs, examples.labels, weights, strict=True)
    ]


def _usable(classifier: Classifier, corrections: Iterable[Correction]) -> list[_Row]:
    """The last word on each input, less what was said of an earlier task of the same name."""
    is_exclusive, latest = classifier.info.answers.is_exclusive, {}
    for correction in corrections:
        try:
            row = _as_record(classifier, correction.row)
            known = classifier.predict(row).probabilities
        except (UserError, KeyError, ValueError):
            continue
        label = correction.label
        named = set(label) if isinstance(label, list) else {label}
        if isinstance(label, list) != is_exclusive and known.keys() >= named:
            fix = _row(classifier, row, label if is_exclusive else named, 1.0)
            latest[fix.key] = fix
    return list(latest.values())


def _as_record(classifier: Classifier, sent: Mapping[str, Any]) -> Mapping[str, Any] | Choice:
    if classifier.info.takes == "choice":
        return as_choice(sent.get("state"), parse_question(sent["question"]))
    values = [sent["text"]] if classifier.info.takes == "text" else sent["features"]
    if isinstance(values, Mapping):
        return values
    return dict(zip(classifier.info.columns, values, strict=True))


def _key(classifier: Classifier, row: Mapping[str, Any] | Choice) -> Hashable:
    if isinstance(row, Choice) or not row.keys() >= classifier.info.columns.keys():
        return repr(row)
    return tuple(_plain(row[column]) for column in classifier.info.columns)


def _plain(cell: Any) -> str:
    try:
        return repr(float(cell))
    except (TypeError, ValueError, OverflowError):
        return "" if cell is None else str(cell).strip()


def _split(rows: Sequence[_Row], corrected: set[Hashable]) -> tuple[list[_Row], list[_Row]]:
    """Rows to train on, and rows to judge by. A corrected one could not be tried if held out."""
    labels = [
        row.label if isinstance(row.label, str) and not isinstance(row.input, Choice) else ""
        for row in rows
    ]
    is_corrected = np.array([row.key in corrected for row in rows])
    strata = np.unique(labels, return_inverse=True)[1]
    is_held = hold_out_fifth(strata, is_corrected, np.random.default_rng(0))
    if not is_held.any():
        raise UserError("It has too few rows to hold any out: train it with three or more a label.")
    return list(compress(rows, ~is_held)), list(compress(rows, is_held))


def _without(rows: Sequence[_Row], fixes: Sequence[_Row]) -> list[_Row]:
    fixed = {fix.key for fix in fixes}
    return [row for row in rows if row.key not in fixed]


def _corrected(rows: Sequence[_Row], fixes: Sequence[_Row]) -> Examples:
    """`rows` and `fixes`, where a fix takes the place of the rows with its input."""
    return _examples([*_without(rows, fixes), *fixes])


def _examples(rows: Sequence[_Row]) -> Examples:
    inputs, labels, weights, _ = zip(*rows, strict=True)
    return Examples(list(inputs), list(labels), list(weights))
