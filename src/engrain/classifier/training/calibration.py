"""Making probabilities mean what they say, on rows that the head has not seen."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from engrain.classifier.heads import damped, raise_to_threshold
from engrain.classifier.targets import Targets
from engrain.classifier.training.learners.optimize import compass_search, lbfgs
from engrain.classifier.types import Array

_OUT_OF_SCOPE_SHARE = 0.2
"""Out-of-scope rows are rarely collected as often as they come, so they count this much."""

_REFUSED_WITHOUT_EXAMPLES = 0.05
_LEAST_REFUSED = 0.01
_MOST_DAMPING = 4
_USUAL_TEXT_SCALE = 4.0


@dataclass(frozen=True)
class Calibration:
    scale: float = 1.0
    """The inverse of the temperature."""
    shift: Array = field(default_factory=lambda: np.zeros(1, np.float32))
    damping: float = 0.0
    threshold: float | None = None
    """For the scaled scores."""
    out_of_scope: int = 0

    def __call__(self, scores: Array) -> Array:
        scores = scores * self.scale + self.shift
        if self.threshold is not None:
            scores = raise_to_threshold(scores, self.out_of_scope, self.threshold)
        return damped(scores, self.damping)


def fit_temperature(
    scores: Array, targets: Targets, usual_scale: float, shifts: bool
) -> Calibration:
    """The temperature, and perhaps a shift of each output, with the least cross-entropy."""
    softened = _softened(targets)

    def loss_and_gradient(point: Array) -> tuple[float, Array]:
        scale, shift = usual_scale * math.exp(min(point[0], 20)), point[1:]
        losses, by_score = softened.measure(scores * np.float64(scale) + shift)
        gradient = np.append(scale * np.vdot(by_score, scores), by_score.sum(axis=0) * shifts)
        # A weak pull towards the usual values is all that a handful of rows has to go by.
        return (losses.sum() + point @ point / 2) / len(targets), (gradient + point) / len(targets)

    point = lbfgs(loss_and_gradient, np.zeros(1 + scores.shape[1]), tolerance=1e-7)
    return Calibration(usual_scale * math.exp(point[0]), point[1:].astype(np.float32))


def calibrate_text(scores: Array, held: Targets) -> tuple[Calibration, Array, Array]:
    """The calibration of the SVM's margins, and the scores and losses that it gives."""
    # Between two answers, a margin does not fall where the odds are even unless it is moved there.
    shifts = held.answers.is_yes_or_no and len(held) >= 100
    calibration = fit_temperature(scores, held, _USUAL_TEXT_SCALE, shifts)
    scores = calibration(scores)
    return calibration, scores, held.measure(scores)[0]


def calibrate_confidence(scores: Array, targets: Targets, damps: bool) -> Calibration:
    """The last adjustments to `scores` that already have their temperature.

    Cross-entropy over many labels is swayed by the rare row whose label ranks far down, and leaves
    the answer underconfident. So the last word goes to whether the answer itself was right.
    """
    answers = targets.answers
    if answers.out_of_scope is None:
        return Calibration() if answers.is_yes_or_no else _fit_top_label(scores, targets, damps)
    out_of_scope = answers.labels.index(answers.out_of_scope)
    leads = np.delete(scores, out_of_scope, axis=1).max(axis=1) - scores.mean(axis=1)
    outside = targets.shares[:, out_of_scope]
    share = np.average(outside, weights=targets.weights)
    if 0 < share < 1 and outside.min() < 0.5:
        boost = max(1, _OUT_OF_SCOPE_SHARE / (1 - _OUT_OF_SCOPE_SHARE) * (1 - share) / share)
        weights = targets.weights * (1 + (boost - 1) * outside)
        targets = replace(targets, weights=weights / weights.mean())
        # The examples may all be easy to tell, but what comes later will not be like them.
        least = np.quantile(leads[outside < 0.5], _LEAST_REFUSED, method="lower")
        threshold = min(
            np.quantile(leads, np.linspace(0, 0.75, 76)).clip(min=least) - 1e-3,
            key=lambda t: targets.measure(raise_to_threshold(scores, out_of_scope, t))[0].sum(),
        )
    else:
        threshold = np.quantile(leads, _REFUSED_WITHOUT_EXAMPLES, method="lower") - 1e-3
    fitted = _fit_top_label(raise_to_threshold(scores, out_of_scope, threshold), targets, damps)
    return replace(fitted, threshold=float(threshold * fitted.scale), out_of_scope=out_of_scope)


def _fit_top_label(scores: Array, targets: Targets, damps: bool) -> Calibration:
    """The scale and damping at which an answer's probability best predicts that it is right."""
    picks = targets.answers.best(scores, targets.sizes)
    right = _softened(targets).shares[picks]
    usual_lead = float(np.mean(scores.max(axis=1) - scores.mean(axis=1))) + 1e-3

    def at(point: Array) -> Calibration:
        """The second coordinate bends the scores around the usual lead, which it leaves alone."""
        scale = math.exp(point[0]) * (1 + point[1])
        return Calibration(scale, damping=float(point[1] / (scale * usual_lead)))

    def loss(point: Array) -> float:
        calibrated = at(point)(scores.astype(float))
        confidences = targets.probabilities(calibrated)[picks].clip(1e-9, 1 - 1e-9)
        losses = -right * np.log(confidences) - (1 - right) * np.log1p(-confidences)
        return float(targets.weights @ losses + 2 * point[0] ** 2 + point[1] / 2)

    bounds = [(-1, 1), (0, _MOST_DAMPING if damps else 0)]
    return at(compass_search(loss, bounds))


def _softened(targets: Targets) -> Targets:
    """Allow for one unseen mistake, as Platt did: 30 right answers do not prove certainty."""
    even = targets.answers.uniform(targets.sizes)
    doubt = 1 / (len(targets) + 2)
    return replace(targets, shares=(1 - doubt) * targets.shares + doubt * even)
