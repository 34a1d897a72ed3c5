"""How good a classifier's answers are, and whether its confidence can be believed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from engrain.classifier.data.examples import Examples
from engrain.classifier.info import Figures
from engrain.classifier.model import Predictor
from engrain.classifier.targets import Targets, encode_targets
from engrain.classifier.types import Array
from engrain.support.errors import UserError
from engrain.support.intervals import wilson_interval
from engrain.support.output.notices import collecting, notice

_BINS = 10
_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_MOST_MISTAKES = 2000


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
class Mistake:
    row: str
    """Where it stands in its file."""
    input: str
    truth: str
    answer: str
    confidence: float


@dataclass(frozen=True)
class Cutoff:
    """The answers whose confidence is at least `threshold`."""

    threshold: float
    share: float
    accuracy: float | None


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
    """Over the labels that some row has."""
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
    thresholds: list[Cutoff]
    mistakes: tuple[Mistake, ...] = ()
    """By confusion, the worst first, and in each the surest first."""
    unknown_phrases: int = 0
    level_error: float | None = None
    """For ordered labels, the mean distance from the expected level to the true one."""
    first_unknown_phrase: str | None = None
    notices: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def figures(self, method: str, has_labels: bool) -> Figures:
        """What to keep with the model. `method` says where the rows came from.

        Unless the task `has_labels` of its own, the classes are text from the rows, which is not kept.
        """
        figures = Figures(
            accuracy=self.accuracy,
            macro_f1=self.macro_f1,
            calibration_error=self.calibration_error,
            majority_accuracy=self.majority_accuracy,
            rows=self.rows,
            interval=list(self.interval),
            method=method,
        )
        found = [(each.recall, each.label) for each in self.classes if each.recall is not None]
        if has_labels and found and min(found)[0] < 1:
            figures["weakest_recall"], figures["weakest_label"] = min(found)
        return figures


class Marks(NamedTuple):
    right: Array
    """For each row, whether the answer was right."""
    belief: Array
    """For each row, the probability that the right answer got. For flags, its mean over them."""


def evaluate(classifier: Predictor, examples: Examples) -> Evaluation:
    """Compare the answers with the labels. Each row counts once, whatever its weight."""
    with collecting() as notices:
        targets, probabilities, names, unknown = _put_to(classifier, examples)
    return replace(
        compute_metrics(targets, probabilities, names),
        mistakes=_mistakes(examples, targets, probabilities, names),
        unknown_phrases=len(unknown),
        first_unknown_phrase=next(iter(unknown), None),
        notices=tuple(notices),
    )


def mark_answers(classifier: Predictor, examples: Examples) -> Marks:
    """How it did on each row, to compare two classifiers on the same rows."""
    targets, probabilities, names, _ = _put_to(classifier, examples)
    space, shares = targets.answers, targets.shares
    truths, answers, _ = space.compare(shares, probabilities, targets.sizes, names)
    beliefs = shares[:, : probabilities.shape[1]] * probabilities
    if space.is_exclusive:
        belief = np.add.reduceat(beliefs.sum(axis=1), targets.starts)
    else:
        belief = (beliefs + (1 - shares) * (1 - probabilities)).mean(axis=1)
    return Marks(np.array(truths) == np.array(answers), belief)


def _put_to(
    classifier: Predictor, examples: Examples
) -> tuple[Targets, Array, Sequence[str], list[str]]:
    """The right answers, the classifier's, the names of both, and the phrases that it ignored."""
    if not len(examples):
        raise UserError("There are no rows to evaluate on; give at least one.")
    reading = classifier.read(examples.inputs)
    space = classifier.info.answers.covering(examples)
    if lacked := space.labels[len(classifier.labels) :]:
        notice(
            f"{examples.source}: the task lacks {len(lacked)} of the labels, such as "
            f"{lacked[0]!r}, so their rows count as wrong."
        )
    names = space.labels or list(chain.from_iterable(reading.options))
    unknown = list(chain.from_iterable(reading.unknown))
    return encode_targets(space, examples), classifier.probabilities(reading), names, unknown


def compute_metrics(targets: Targets, probabilities: Array, names: Sequence[str]) -> Evaluation:
    """The figures for `probabilities`. `names` are of the outputs or, among options, the rows."""
    space, shares = targets.answers, targets.shares
    truths, answers, confidences = space.compare(shares, probabilities, targets.sizes, names)
    rows = len(truths)
    right = np.array([truth == answer for truth, answer in zip(truths, answers, strict=True)])
    pairs = Counter(zip(truths, answers, strict=True))
    majority, majority_rows = Counter(truths).most_common(1)[0]
    if space.is_exclusive:
        classes = _label_figures(truths, answers, names)
    else:
        classes = _flag_figures(shares >= 0.5, probabilities >= 0.5, names)
    scores = [figures.f1 for figures in classes if figures.rows]
    reliability = _reliability(confidences, right)
    level_error = None
    if space.ordered:
        expected = probabilities @ np.arange(probabilities.shape[1])
        levels = shares.argmax(axis=1)
        known = levels < probabilities.shape[1]
        level_error = float(np.abs(expected - levels)[known].mean()) if known.any() else None
    return Evaluation(
        rows=rows,
        accuracy=float(right.mean()),
        interval=wilson_interval(int(right.sum()), rows),
        macro_f1=sum(scores) / max(len(scores), 1),
        calibration_error=sum(b.rows * abs(b.confidence - b.accuracy) for b in reliability) / rows,
        majority_label=majority,
        majority_accuracy=majority_rows / rows,
        classes=classes,
        confusions=[Confusion(t, a, count) for (t, a), count in pairs.most_common() if t != a],
        reliability=reliability,
        coverage=_coverage(confidences, right),
        thresholds=[_cutoff(each, right[confidences >= each], rows) for each in _THRESHOLDS],
        level_error=level_error,
    )


def _label_figures(
    truths: list[str], answers: list[str], names: Sequence[str]
) -> list[ClassFigures]:
    true, answered = Counter(truths), Counter(answers)
    hits = Counter(truth for truth, answer in zip(truths, answers, strict=True) if truth == answer)
    met = (name for name in dict.fromkeys(names) if true[name] or answered[name])
    return [_figures(name, hits[name], true[name], answered[name]) for name in met]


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


def _cutoff(threshold: float, right: Array, rows: int) -> Cutoff:
    return Cutoff(threshold, len(right) / rows, float(right.mean()) if len(right) else None)


def _mistakes(
    examples: Examples, targets: Targets, probabilities: Array, names: Sequence[str]
) -> tuple[Mistake, ...]:
    truths, answers, confidences = targets.answers.compare(
        targets.shares, probabilities, targets.sizes, names
    )
    pairs = enumerate(zip(truths, answers, strict=True))
    wrong = {place: pair for place, pair in pairs if pair[0] != pair[1]}
    rank = {pair: at for at, (pair, _) in enumerate(Counter(wrong.values()).most_common())}
    worst = sorted(wrong, key=lambda place: (rank[wrong[place]], -confidences[place]))
    del worst[_MOST_MISTAKES:]
    return tuple(
        Mistake(*described, *wrong[place], float(confidences[place]))
        for place, described in zip(worst, examples.describe(worst), strict=True)
    )
