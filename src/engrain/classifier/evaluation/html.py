"""An evaluation as one self-contained HTML page with plots."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from engrain.classifier.evaluation.metrics import ClassFigures, Evaluation
from engrain.support.output.charts import Chart, share_axis
from engrain.support.output.page import render_page

_MATRIX_CLASSES = 10
_WORST_CONFUSIONS = 10
_WEAKEST_CLASSES = 15


def render_report(evaluation: Evaluation, task: str) -> str:
    least_accurate = min((accuracy for _, accuracy in evaluation.coverage), default=0.0)
    return render_page(
        "engrain.classifier",
        "report.html",
        task=task,
        evaluation=evaluation,
        reliability=Chart(share_axis("Confidence"), share_axis("Accuracy")),
        coverage=Chart(
            share_axis("Share of rows answered"), share_axis("Accuracy", least_accurate)
        ),
        matrix=_matrix(evaluation),
        confusions=evaluation.confusions[:_WORST_CONFUSIONS],
        mistakes=[
            list(rows) for _, rows in groupby(evaluation.mistakes, attrgetter("truth", "answer"))
        ],
        classes=sorted(evaluation.classes, key=lambda figures: (figures.f1, -figures.rows)),
        weakest=_WEAKEST_CLASSES,
        cut=_confident_part(evaluation.coverage, evaluation.accuracy),
        percent=_percent,
        sqrt=math.sqrt,
    )


def _percent(share: float | None) -> str:
    """One decimal, which never rounds a share with mistakes in it up to 100%."""
    if share is None:
        return "–"
    return f"{share if share == 1 else min(share, 0.999):.1%}"


def _confident_part(
    coverage: Sequence[tuple[float, float]], accuracy: float
) -> tuple[float, float] | None:
    """The largest share of the most confident answers that has half the overall error rate."""
    better = [point for point in coverage if 1 - point[1] <= (1 - accuracy) / 2]
    return max(better, default=None) if accuracy < 1 else None


def _matrix(evaluation: Evaluation) -> dict[ClassFigures, list[int]]:
    """The confusion matrix of all classes, or of those in the worst confusions if they are many."""
    rows = {figures.label: figures.rows for figures in evaluation.classes}
    counts: Counter[tuple[str, str]] = Counter({(label, label): n for label, n in rows.items()})
    confused: list[str] = []
    for confusion in evaluation.confusions:
        counts[confusion.truth, confusion.answer] += confusion.rows
        counts[confusion.truth, confusion.truth] -= confusion.rows
        confused += [confusion.truth, confusion.answer]
    labels = list(dict.fromkeys([*rows, *confused]))
    if len(labels) > len(rows) or sum(rows.values()) != evaluation.rows:
        return {}  # A row may have several flags, or none, so flags make no matrix.
    if len(labels) > _MATRIX_CLASSES:
        labels = list(dict.fromkeys([*confused, *rows]))[:_MATRIX_CLASSES]
    classes = {figures.label: figures for figures in evaluation.classes}
    return {classes[truth]: [counts[truth, answer] for answer in labels] for truth in labels}
