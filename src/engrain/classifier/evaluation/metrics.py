"""How good a classifier's answers are, and whether its confidence can be believed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from engrain.classifier.data.examples import Examples
from engrain.classifier.model import Classifier, flag_label
from engrain.classifier.targets import Targets, encode_targets, with_unknown_labels
from engrain.classifier.types import Array
from engrain.support.errors import UserError
from engrain.support.intervals import wilson_interval
from engrain.support.output.progress import aside

_BINS = 10


@dataclass(frozen=True)
class ClassFigures:
    label: str
    rows: int
    precision: float | None
    """None if the label was never the answer."""
    recall: float | None
    """None if no row has the label."""
    f1: float


@dataclass(frozen=True)
class Confusion:
    truth: str
    answer: str
    rows: int


@dataclass(frozen=True)
class Bin:
    """The answers whose confidence was from `low` to `high`."""

    low: float
    high: float
    rows: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Evaluation:
    rows: int
    accuracy: float
    """For flags, the share of rows with every flag right."""
    interval: tuple[float, float]
    """Wilson's 95% interval for the accuracy."""
    macro_f1: float
    calibration_error: float
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    majority_label: str
    majority_accuracy: float
    classes: list[ClassFigures]
    confusions: list[Confusion]
    """Worst first."""
    reliability: list[Bin]
    coverage: list[tuple[float, float]]
    """Answering only the most confident rows: the share answered, and the accuracy on them."""
    unknown_phrases: int = 0
    level_error: float | None = None
    """For ordered labels, the mean distance from the expected level to the true one."""
    first_unknown_phrase: str | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


class Marks(NamedTuple):
    right: Array
    """For each row, whether the answer was right."""
    belief: Array
    """For each row, the probability that the right answer got. For flags, its mean over them."""


class _Answers(NamedTuple):
    truths: list[str]
    answers: list[str]
    confidences: Array


def evaluate(classifier: Classifier, examples: Examples) -> Evaluation:
    """Compare the answers with the labels. Each row counts once, whatever its weight."""
    targets, probabilities, names, unknown = _put_to(classifier, examples)
    return summarise(targets, probabilities, names, classifier.info.ordered, unknown)


def _put_to(
    classifier: Classifier, examples: Examples
) -> tuple[Targets, Array, list[str], list[str]]:
    """The right answers, the classifier's, the names of both, and the phrases that it ignored."""
    if not len(examples):
        raise UserError("There are no rows to evaluate on; give at least one.")
    reading = classifier.read(examples.inputs)
    info = classifier.info
    labels = list(info.labels)
    if info.kind == "labels":
        labels = with_unknown_labels(labels, examples)
    if unknown := labels[len(info.labels) :]:
        aside(
            f"{examples.source}: the task lacks {len(unknown)} of the labels, such as "
            f"{unknown[0]!r}, so their rows count as wrong."
        )
    targets = encode_targets(info.kind, labels, examples)
    probabilities = classifier.probabilities(reading)
    if reading.options is not None:
        labels = [option for options in reading.options for option in options]
    return targets, probabilities, labels, list(chain.from_iterable(reading.unknown))


def mark_answers(classifier: Classifier, examples: Examples) -> Marks:
    """How it did on each row, to compare two classifiers on the same rows."""
    targets, probabilities, names, _ = _put_to(classifier, examples)
    truths, answers, _ = _decide(targets, probabilities, names)
    beliefs = targets.shares[:, : probabilities.shape[1]] * probabilities
    if targets.kind == "flags":
        belief = (beliefs + (1 - targets.shares) * (1 - probabilities)).mean(axis=1)
    else:
        belief = np.add.reduceat(beliefs.sum(axis=1), targets.starts)
    return Marks(np.array(truths) == np.array(answers), belief)


def summarise(
    targets: Targets,
    probabilities: Array,
    names: Sequence[str],
    ordered: bool = False,
    unknown_phrases: Sequence[str] = (),
) -> Evaluation:
    """The figures for `probabilities`. `names` are of the outputs or, among options, the rows."""
    truths, answers, confidences = _decide(targets, probabilities, names)
    rows = len(truths)
    right = np.array([truth == answer for truth, answer in zip(truths, answers, strict=True)])
    pairs = Counter(zip(truths, answers, strict=True))
    majority, majority_rows = Counter(truths).most_common(1)[0]
    if targets.kind == "flags":
        classes = _flag_figures(targets.shares >= 0.5, probabilities >= 0.5, names)
    else:
        classes = _label_figures(pairs, list(dict.fromkeys(names)))
    reliability = _reliability(confidences, right)
    level_error = None
    if ordered:
        expected = probabilities @ np.arange(probabilities.shape[1])
        levels = targets.shares.argmax(axis=1)
        known = levels < probabilities.shape[1]
        level_error = float(np.abs(expected - levels)[known].mean()) if known.any() else None
    return Evaluation(
        rows=rows,
        accuracy=float(right.mean()),
        interval=wilson_interval(int(right.sum()), rows),
        macro_f1=sum(figures.f1 for figures in classes) / max(len(classes), 1),
        calibration_error=sum(b.rows * abs(b.confidence - b.accuracy) for b in reliability) / rows,
        majority_label=majority,
        majority_accuracy=majority_rows / rows,
        classes=classes,
        confusions=[Confusion(t, a, count) for (t, a), count in pairs.most_common() if t != a],
        reliability=reliability,
        coverage=_coverage(confidences, right),
        unknown_phrases=len(unknown_phrases),
        level_error=level_error,
        first_unknown_phrase=next(iter(unknown_phrases), None),
    )


def _decide(targets: Targets, probabilities: Array, names: Sequence[str]) -> _Answers:
    by_kind = {"labels": _pick_labels, "flags": _raise_flags, "options": _pick_options}
    return by_kind[targets.kind](targets, probabilities, names)


def _pick_labels(targets: Targets, probabilities: Array, names: Sequence[str]) -> _Answers:
    picks = probabilities.argmax(axis=1)
    tied = targets.shares[np.arange(len(picks)), picks] == targets.shares.max(axis=1)
    truths = np.where(tied, picks, targets.shares.argmax(axis=1))
    named = [[names[place] for place in places.tolist()] for places in (truths, picks)]
    return _Answers(named[0], named[1], probabilities.max(axis=1))


def _pick_options(targets: Targets, probabilities: Array, names: Sequence[str]) -> _Answers:
    truths, picks = [], []
    for start, end in zip(targets.starts, [*targets.starts[1:], len(names)], strict=True):
        shares, pick = targets.shares[start:end, 0], probabilities[start:end, 0].argmax()
        truths.append(start + (pick if shares[pick] == shares.max() else shares.argmax()))
        picks.append(start + pick)
    return _Answers([names[r] for r in truths], [names[r] for r in picks], probabilities[picks, 0])


def _raise_flags(targets: Targets, probabilities: Array, names: Sequence[str]) -> _Answers:
    truths, answers = (
        [flag_label(list(compress(names, row >= 0.5))) for row in shares]
        for shares in (targets.shares, probabilities)
    )
    return _Answers(truths, answers, np.maximum(probabilities, 1 - probabilities).prod(axis=1))


def _label_figures(pairs: Counter[tuple[str, str]], labels: list[str]) -> list[ClassFigures]:
    true: Counter[str] = Counter()
    answered: Counter[str] = Counter()
    for (truth, answer), count in pairs.items():
        true[truth] += count
        answered[answer] += count
    return [
        _figures(label, pairs[label, label], true[label], answered[label])
        for label in labels
        if true[label] or answered[label]
    ]


def _flag_figures(true: Array, raised: Array, flags: Sequence[str]) -> list[ClassFigures]:
    counts = np.array([(true & raised).sum(axis=0), true.sum(axis=0), raised.sum(axis=0)])
    by_flag = zip(flags, counts.T.tolist(), strict=True)
    return [_figures(flag, *counted) for flag, counted in by_flag if any(counted)]


def _figures(label: str, hits: int, true: int, answered: int) -> ClassFigures:
    precision, recall = (hits / rows if rows else None for rows in (answered, true))
    return ClassFigures(label, true, precision, recall, 2 * hits / (true + answered))


def _reliability(confidences: Array, right: Array) -> list[Bin]:
    places = np.minimum((confidences * _BINS).astype(int), _BINS - 1)
    bins = []
    for place in np.unique(places).tolist():
        inside = places == place
        means = float(confidences[inside].mean()), float(right[inside].mean())
        bins.append(Bin(place / _BINS, (place + 1) / _BINS, int(inside.sum()), *means))
    return bins


def _coverage(confidences: Array, right: Array) -> list[tuple[float, float]]:
    hits = right[np.argsort(-confidences, kind="stable")].cumsum()
    counts = np.unique(np.ceil(np.arange(1, 101) * len(right) / 100).astype(int))
    return [(count / len(right), float(hits[count - 1] / count)) for count in counts.tolist()]
