"""Training from end to end: read the columns, score the text, choose a head, calibrate it."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from engrain.classifier.data.examples import Examples
from engrain.classifier.features.extractor import note_gaps
from engrain.classifier.features.fields import CategoryField, ParsedField
from engrain.classifier.info import Info, ModelNotes
from engrain.classifier.model import Predictor
from engrain.classifier.settings import Settings
from engrain.classifier.training.dataset import Dataset, build_dataset
from engrain.classifier.training.encoders import svm_candidates
from engrain.classifier.training.model_selection import ModelSelection
from engrain.classifier.training.schema import Schema, infer_schema
from engrain.classifier.types import Array
from engrain.support.output.notices import notice

_SHARE_SWAYED = 0.01


def fit_predictor(examples: Examples, settings: Settings, validation: Examples | None) -> Predictor:
    # The matrices are too small to gain from threads, which stall for each other on a busy machine.
    with threadpool_limits(1, "blas"):
        dataset = build_dataset(examples, settings, validation)
        schema = infer_schema(dataset, settings)
        selection = ModelSelection(dataset, schema, settings, settings.head)
        _note_oddities(selection)
        are_templates_idle = selection.best.name == "kernel" and schema.features.parsers
        if are_templates_idle and not settings.says_how_to_parse:
            return _by_templates_or_words(selection)
        return _final_model(selection)


def _by_templates_or_words(both: ModelSelection) -> Predictor:
    """Where the templates add nothing to the words, a model that reads only one of the two.

    Words can learn whole numbers by heart, and then fail on the next. So a tie goes to the slots.
    """
    templates = replace(both, schema=replace(both.schema, texts={}))
    may_compete = (
        both.head == "auto" and not both.schema.of_options and both.schema.is_all_structured
    )
    if may_compete and templates.evaluation.interval[1] >= both.evaluation.accuracy:
        model = _final_model(templates)
        if _depends_on_slots(model, both.dataset):
            return model
    return _by_words_alone(both)


def _by_words_alone(both: ModelSelection) -> Predictor:
    """The templates did not help, so the text is free text after all, and may want an encoder."""
    schema = both.schema.without_parsers()
    if svm_candidates(schema, both.settings) != svm_candidates(both.schema, both.settings):
        return _final_model(replace(both, schema=schema, head="kernel"))
    model = _final_model(both)  # Its head reads no field, so some can be dropped without a refit.
    is_kept = [not isinstance(each, ParsedField) for each in model.features.owners]
    features = replace(model.features, fields=schema.fields)
    preprocessor = replace(model.preprocessor, raw_names=features.names)
    return replace(
        model, features=features, preprocessor=preprocessor, typical=model.typical[is_kept]
    )


def _note_oddities(selection: ModelSelection) -> None:
    table, answers = selection.dataset.table, selection.dataset.answers
    statistics, held = selection.statistics, selection.matrix.held
    if answers.is_fixed:
        note_gaps(table, statistics.features, statistics.raw, selection.schema.kinds, "unknown")
    if answers.is_fixed and (constant := statistics.constant):
        others = f" and {len(constant) - 1:,} more" if len(constant) > 1 else ""
        notice(
            f"{table.source}: the value of {constant[0]!r}{others} never changes, "
            "so it will not sway an answer."
        )
    if (label := answers.out_of_scope) and not held.shares[:, answers.labels.index(label)].any():
        notice(
            f"No held-out row is {label!r}, so it becomes the answer for rows as "
            "doubtful as the worst 5% of them; add some to have the threshold fitted."
        )


def _final_model(selection: ModelSelection) -> Predictor:
    """The best candidate, refitted, with its calibration folded into its weights."""
    best, scale = selection.best, selection.confidence.scale
    return Predictor(
        _info(selection),
        selection.matrix.features,
        best.preprocessor,
        selection.refit().scaled(best.calibration.scale * scale, best.calibration.shift * scale),
        selection.statistics.typical,
        best.text_weight * scale,
        selection.confidence.damping,
    )


def _info(selection: ModelSelection) -> Info:
    answers, settings, schema = selection.dataset.answers, selection.settings, selection.schema
    encoder = selection.matrix.features.encoder
    held_out = selection.evaluation.figures(selection.matrix.splits.method, answers.is_fixed)
    held_out["heads"] = {
        c.name: selection.evaluate(c.scores).accuracy for c in selection.candidates
    }
    return Info(
        kind=answers.kind,
        labels=answers.labels,
        columns=schema.kinds,
        head=selection.best.name,
        encoder=encoder.name if encoder else None,
        ordered=answers.ordered,
        out_of_scope=answers.out_of_scope,
        threshold=selection.confidence.threshold,
        question=None if settings.question is None else dict(settings.question),
        description=settings.description,
        license=settings.license,
        credit=settings.credit,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        rows=len(selection.dataset.targets),
        held_out=held_out,
        example=_example(schema, selection.statistics.typical),
        settings=settings.to_json(),
        notes=cast(ModelNotes, dict(settings.notes)),
    )


def _depends_on_slots(classifier: Predictor, dataset: Dataset) -> bool:
    """Whether some of its answers change once the numbers in the text are taken away."""
    reading = classifier.features.read_table(dataset.table)
    is_slot = [
        slot
        for each in classifier.features.fields
        for slot in (each.parser.is_slot if isinstance(each, ParsedField) else [False])
    ]
    blanked = reading._replace(raw=np.where(is_slot, np.nan, reading.raw))
    before, after = (classifier.probabilities(each) for each in (reading, blanked))
    return bool(np.mean(np.abs(before - after).max(axis=1) > 0.5) > _SHARE_SWAYED)


def _example(schema: Schema, typical: Array) -> Any:
    if schema.of_options or "text" in schema.kinds.values():
        return None
    example: dict[str, Any] = {}
    for each, value in zip(schema.fields, typical.tolist(), strict=True):
        if isinstance(each, CategoryField):
            value = each.values[0] if each.values else None
        elif schema.kinds[each.column] == "date":
            value = str(np.datetime64(int(value // 1), "D"))
        example[each.column] = value
    return list(example.values()) if set(schema.kinds.values()) == {"number"} else example
