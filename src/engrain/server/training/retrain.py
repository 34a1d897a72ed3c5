"""Retraining a task on its rows and corrections, if a trial shows that they do no harm.

The model in service has seen every row, so none can judge it. Instead a fifth of the rows are set
aside, and two stand-ins are trained on the rest: one as the model was, and one with all the
corrections. The corrections themselves never judge, or wrong ones would vouch for each other.
"""

import hashlib
import json
import math
import random
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from engrain.classifier import (
    Choice,
    Classifier,
    Examples,
    Marks,
    mark_answers,
    original_examples,
    original_validation,
    retrain,
    task_folder,
)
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
    uncorrected = _without(_rows(current, original_validation(folder)), wanted)
    validation = _examples(uncorrected) if uncorrected else None

    pinned = _pinned(current)
    training, held_out = _split(rows, {fix.key for fix in wanted})
    unseen = {row.key for row in held_out} - {row.key for row in training}
    trials = []
    for fixes in (applied, wanted):
        stand_in = retrain(pinned, _corrected(training, [f for f in fixes if f.key not in unseen]))
        trials.append(mark_answers(stand_in, _examples(held_out)))
    is_worse, figures = _compare(*trials)
    if is_worse:
        message = (
            f"The model was kept: with the corrections, {figures}. They wait in "
            f".rows/{task}/corrections.jsonl: correct or remove any that are wrong."
        )
        return {"status": "kept", "task_id": task, "message": message, "notices": notices}

    notes = {"corrections": len(corrections), "corrections_sha256": _digest(corrections)}
    with collecting() as later:  # Those of the stand-ins would be about other rows.
        fresh = retrain(pinned, _corrected(rows, wanted), validation, notes)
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


def _pinned(classifier: Classifier) -> Classifier:
    """With its head and labels held fixed, so that only the corrections differ and none is lost."""
    info = classifier.info
    settings = {**info.settings, "head": info.head}
    if info.kind == "labels" and not info.ordered:
        settings["known_labels"] = list(info.labels)
    return replace(classifier, info=replace(info, settings=settings))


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


def _rows(classifier: Classifier, examples: Examples | None) -> list[_Row]:
    if not examples:
        return []
    weights = [1.0] * len(examples) if examples.weights is None else examples.weights
    return [
        _row(classifier, row, label, weight)
        for row, label, weight in zip(examples.inputs, examples.labels, weights, strict=True)
    ]


def _usable(classifier: Classifier, corrections: Iterable[Correction]) -> list[_Row]:
    """The last word on each input, less what was said of an earlier task of the same name."""
    info, latest = classifier.info, {}
    for correction in corrections:
        try:
            row = _as_record(classifier, correction.row)
            known = classifier.predict(row).probabilities
        except (UserError, KeyError, ValueError):
            continue
        label: Any = correction.label
        if isinstance(label, list) != (info.kind == "flags"):
            continue
        if not known.keys() >= set(label if isinstance(label, list) else [label]):
            continue
        if info.kind == "flags":
            label = {flag: flag in label for flag in info.labels}
        fix = _row(classifier, row, label, 1.0)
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
    """Rows to train on, and a fifth of each label's to judge by. Every label keeps two."""
    by_label = defaultdict(list)
    for row in random.Random(0).sample(rows, len(rows)):
        is_fixed_label = isinstance(row.label, str) and not isinstance(row.input, Choice)
        by_label[row.label if is_fixed_label else None].append(row)
    training: list[_Row] = []
    held_out: list[_Row] = []
    for group in by_label.values():
        group.sort(key=lambda row: row.key in corrected)  # If held out, it could not be tried.
        share = (len(group) + 2) // 5
        held_out += group[:share]
        training += group[share:]
    if not held_out:
        raise UserError("It has too few rows to hold any out: train it with three or more a label.")
    return training, held_out


def _without(rows: Sequence[_Row], fixes: Sequence[_Row]) -> list[_Row]:
    fixed = {fix.key for fix in fixes}
    return [row for row in rows if row.key not in fixed]


def _corrected(rows: Sequence[_Row], fixes: Sequence[_Row]) -> Examples:
    """`rows` and `fixes`, where a fix takes the place of the rows with its input."""
    return _examples([*_without(rows, fixes), *fixes])


def _examples(rows: Sequence[_Row]) -> Examples:
    inputs, labels, weights, _ = zip(*rows, strict=True)
    return Examples(list(inputs), list(labels), list(weights))
