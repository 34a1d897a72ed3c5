"""Training from end to end: read the columns, score the text, choose a head, calibrate it."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from engrain.classifier.data.examples import Examples
from engrain.classifier.evaluation.metrics import Evaluation, summarise
from engrain.classifier.features.fields import CategoryField, Field, ParsedField
from engrain.classifier.model import Classifier
from engrain.classifier.settings import Settings
from engrain.classifier.training.calibration import Finish, choose_finish
from engrain.classifier.training.dataset import Problem, pose_problem
from engrain.classifier.training.encoders import choose_recipes
from engrain.classifier.training.featurize import read_material
from engrain.classifier.training.model_selection import Contest, Entry
from engrain.classifier.training.schema import Layout, lay_out
from engrain.classifier.types import Array, Info
from engrain.support.columns import as_text
from engrain.support.errors import UserError
from engrain.support.output.progress import aside

_WIDEST_FOR_TREES = 300
_FEWEST_FOR_TREES = 50
_SHARE_SWAYED = 0.01


def fit_classifier(
    examples: Examples, settings: Settings, validation: Examples | None
) -> Classifier:
    # The matrices are too small to gain from threads, which stall for each other on a busy machine.
    with threadpool_limits(1, "blas"):
        return _fit_best(pose_problem(examples, settings), settings, validation)


def _fit_best(problem: Problem, settings: Settings, validation: Examples | None) -> Classifier:
    layout = lay_out(problem, settings)
    classifier = _fit(problem, layout, settings, validation, _heads(problem, layout, settings))
    if classifier.info.head != "kernel" or not classifier.parsers or _is_hand_made(settings):
        return classifier
    # Words can learn whole numbers by heart, and then fail on the next. So a tie goes to the slots.
    if (
        settings.head == "auto"
        and problem.kind != "options"
        and layout.structured >= set(layout.texts)
    ):
        parsed = replace(layout, texts={})
        rival = _fit(problem, parsed, settings, validation, _heads(problem, parsed, settings))
        is_as_good = rival.info.held_out["interval"][1] >= classifier.info.held_out["accuracy"]
        if is_as_good and _depends_on_slots(rival, problem):
            return rival
    # The templates did not help, so the text is free text after all, and may want an encoder.
    fields: list[Field] = [each for each in layout.fields if not isinstance(each, ParsedField)]
    free = replace(layout, fields=fields, structured=set(), regular=bool(layout.structured))
    if choose_recipes(free, settings) == choose_recipes(layout, settings):
        return _without_parsers(classifier)
    return _fit(problem, free, settings, validation, ["kernel"])


def _fit(
    problem: Problem,
    layout: Layout,
    settings: Settings,
    validation: Examples | None,
    heads: list[str],
) -> Classifier:
    material = read_material(problem, layout, settings, validation, stacks=heads != ["kernel"])
    features = material.features
    contest = Contest(material, settings)
    if problem.kind != "options" and (constant := contest.designer.constant):
        others = f" and {len(constant) - 1:,} more" if len(constant) > 1 else ""
        aside(
            f"{problem.table.source}: the value of {constant[0]!r}{others} never changes, "
            "so it will not sway an answer."
        )
    winner, entries = contest.run(heads)

    out_of_scope = as_text(settings.out_of_scope) or None
    place = problem.labels.index(out_of_scope) if out_of_scope else None
    if place is not None and not contest.held.shares[:, place].any():
        aside(
            f"No held-out row is {out_of_scope!r}, so it becomes the answer for rows as "
            "doubtful as the worst 5% of them; add some to have the threshold fitted."
        )
    damps = problem.kind == "labels" and features.scorer is not None
    finish = choose_finish(winner.scores, contest.held, place, damps)

    typical = contest.designer.typical()
    info = Info(
        kind=problem.kind,
        labels=tuple(problem.labels),
        columns=layout.kinds,
        head=winner.name,
        encoder=features.encoder.name if features.encoder else None,
        ordered=bool(settings.levels),
        out_of_scope=out_of_scope,
        threshold=finish.threshold,
        question=None if settings.question is None else dict(settings.question),
        description=settings.description,
        license=settings.license,
        credit=settings.credit,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        rows=len(problem.targets),
        held_out=_held_out_figures(contest, problem.labels, winner, finish, entries),
        example=_example(layout, typical) if problem.kind != "options" else None,
        settings=settings.to_json(),
        notes=dict(settings.notes),
    )
    calibration, scale = winner.calibration, finish.scale
    head = contest.refit(winner).scaled(calibration.scale * scale, calibration.shift * scale)
    text_weight = winner.text_weight * scale
    return Classifier(info, features, winner.design, head, typical, text_weight, finish.damping)


def _heads(problem: Problem, layout: Layout, settings: Settings) -> list[str]:
    """The heads to try, simplest first."""
    if settings.head == "kernel" and not layout.texts:
        raise UserError("The kernel head is for free text, and there is none; choose another.")
    if settings.head != "auto":
        return [settings.head]
    ordinal = ["ordinal"] if len(settings.levels) > 2 else []
    if not layout.fields:
        return ["kernel", *ordinal]
    heads = ["kernel"] if layout.texts and not _is_hand_made(settings) else []
    heads += [*ordinal, "linear", "network"]
    width = sum(len(each.names) for each in layout.fields)
    suits_trees = width <= _WIDEST_FOR_TREES and len(problem.targets) >= _FEWEST_FOR_TREES
    return [*heads, "trees"] if suits_trees else heads


def _is_hand_made(settings: Settings) -> bool:
    """Whether the user has said how to parse the text, which is then not ours to overrule."""
    return bool(settings.patterns or settings.terms) or not isinstance(settings.parser, str)


def _depends_on_slots(classifier: Classifier, problem: Problem) -> bool:
    """Whether some of its answers change once the numbers in the text are taken away."""
    reading = classifier.features.read_table(problem.table)
    is_slot = [
        slot
        for each in classifier.features.fields
        for slot in (each.parser.is_slot if isinstance(each, ParsedField) else [False])
    ]
    blanked = reading._replace(raw=np.where(is_slot, np.nan, reading.raw))
    before, after = (classifier.probabilities(each) for each in (reading, blanked))
    return bool(np.mean(np.abs(before - after).max(axis=1) > 0.5) > _SHARE_SWAYED)


def _without_parsers(classifier: Classifier) -> Classifier:
    """A classifier with the kernel head, which reads no field, less the fields that parse."""
    fields = classifier.features.fields
    kept: list[Field] = [each for each in fields if not isinstance(each, ParsedField)]
    is_kept = [not isinstance(each, ParsedField) for each in fields for _ in each.names]
    features = replace(classifier.features, fields=kept)
    design = replace(classifier.design, raw_names=features.names)
    return replace(
        classifier, features=features, design=design, typical=classifier.typical[is_kept]
    )


def _held_out_figures(
    contest: Contest, labels: list[str], winner: Entry, finish: Finish, entries: list[Entry]
) -> dict[str, Any]:
    material = contest.material
    rows = material.targets.rows(material.splits.held)
    names = labels or [material.option_names[row] for row in rows]

    def judge(scores: Array) -> Evaluation:
        return summarise(contest.held, contest.held.probabilities(scores), names)

    evaluation = judge(finish(winner.scores))
    kept = ("accuracy", "macro_f1", "calibration_error", "majority_accuracy", "rows")
    return {name: getattr(evaluation, name) for name in kept} | {
        "interval": list(evaluation.interval),
        "method": material.splits.method,
        "heads": {entry.name: judge(entry.scores).accuracy for entry in entries},
    }


def _example(layout: Layout, typical: Array) -> Any:
    if "text" in layout.kinds.values():
        return None
    example: dict[str, Any] = {}
    for each, value in zip(layout.fields, typical.tolist(), strict=True):
        if isinstance(each, CategoryField):
            value = each.values[0] if each.values else None
        elif layout.kinds[each.column] == "date":
            value = str(np.datetime64(int(value // 1), "D"))
        example[each.column] = value
    return list(example.values()) if set(layout.kinds.values()) == {"number"} else example
