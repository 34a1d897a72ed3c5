"""Making probabilities mean what they say, on rows that the head has not seen."""

import math
from dataclasses import dataclass, replace

import numpy as np

from engrain.classifier.heads import damped, raise_to_threshold
from engrain.classifier.targets import Targets
from engrain.classifier.training.learners.optimize import descend, search
from engrain.classifier.types import Array

_NEGLIGIBLE_LOSS = 0.001
_OUT_OF_SCOPE_SHARE = 0.2
"""Out-of-scope rows are rarely collected as often as they come, so they count this much."""

_REFUSED_WITHOUT_EXAMPLES = 0.05
_LEAST_REFUSED = 0.01
_MOST_DAMPING = 4
_USUAL_TEXT_SCALE = 4.0


@dataclass(frozen=True)
class Calibration:
    scale: float
    shift: Array

    def __call__(self, scores: Array) -> Array:
        return scores * self.scale + self.shift


@dataclass(frozen=True)
class Finish:
    scale: float = 1.0
    damping: float = 0.0
    threshold: float | None = None
    """For the scaled scores."""
    out_of_scope: int = 0

    def __call__(self, scores: Array) -> Array:
        scores = scores * self.scale
        if self.threshold is not None:
            scores = raise_to_threshold(scores, self.out_of_scope, self.threshold)
        return damped(scores, self.damping)


def calibrate(scores: Array, targets: Targets, usual_scale: float, shifts: bool) -> Calibration:
    """The temperature, and perhaps a shift of each output, with the least cross-entropy."""
    softened = _softened(targets)

    def loss_and_gradient(point: Array) -> tuple[float, Array]:
        scale, shift = usual_scale * math.exp(min(point[0], 20)), point[1:]
        losses, by_score = softened.measure(scores * np.float64(scale) + shift)
        gradient = np.append(scale * np.vdot(by_score, scores), by_score.sum(axis=0) * shifts)
        # A weak pull towards the usual values is all that a handful of rows has to go by.
        return (losses.sum() + point @ point / 2) / len(targets), (gradient + point) / len(targets)

    point = descend(loss_and_gradient, np.zeros(1 + scores.shape[1]), tolerance=1e-7)
    return Calibration(usual_scale * math.exp(point[0]), point[1:].astype(np.float32))


def calibrate_text(scores: Array, held: Targets) -> Calibration:
    # Between two answers, a margin does not fall where the odds are even unless it is moved there.
    is_two_way = held.kind == "flags" or scores.shape[1] == 2
    return calibrate(scores, held, _USUAL_TEXT_SCALE, shifts=is_two_way and len(held) >= 100)


def clearly_lower(losses: Array, others: Array) -> bool:
    """Whether `losses` are lower by more than the standard error of the paired differences."""
    gains = others - losses
    return bool(gains.mean() > gains.std() / len(gains) ** 0.5 + _NEGLIGIBLE_LOSS)


def choose_finish(scores: Array, targets: Targets, out_of_scope: int | None, damps: bool) -> Finish:
    """The last adjustments to calibrated `scores`.

    Cross-entropy over many labels is swayed by the rare row whose label ranks far down, and leaves
    the answer underconfident. So the last word goes to whether the answer itself was right.
    """
    if out_of_scope is None:
        is_two_way = targets.kind == "flags" or scores.shape[1] == 2
        return Finish() if is_two_way else _finish_for_answers(scores, targets, damps)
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
    finish = _finish_for_answers(
        raise_to_threshold(scores, out_of_scope, threshold), targets, damps
    )
    return replace(finish, threshold=float(threshold * finish.scale), out_of_scope=out_of_scope)


def _finish_for_answers(scores: Array, targets: Targets, damps: bool) -> Finish:
    """The scale and damping at which an answer's probability best predicts that it is right."""
    if targets.sizes is None:
        picks = np.arange(len(scores)), scores.argmax(axis=1)
    else:
        by_score = np.lexsort((-scores[:, 0], targets.by_row(np.arange(len(targets)))))
        picks = by_score[targets.starts], np.zeros(len(targets), int)
    right = _softened(targets).shares[picks]

    usual_lead = float(np.mean(scores.max(axis=1) - scores.mean(axis=1))) + 1e-3

    def finish(point: Array) -> Finish:
        """The second coordinate bends the scores around the usual lead, which it leaves alone."""
        scale = math.exp(point[0]) * (1 + point[1])
        return Finish(scale, float(point[1] / (scale * usual_lead)))

    def loss(point: Array) -> float:
        finished = finish(point)(scores.astype(float))
        chances = targets.probabilities(finished)[picks].clip(1e-9, 1 - 1e-9)
        losses = -right * np.log(chances) - (1 - right) * np.log1p(-chances)
        return float(targets.weights @ losses + 2 * point[0] ** 2 + point[1] / 2)

    bounds = [(-1, 1), (0, _MOST_DAMPING if damps else 0)]
    return finish(search(loss, bounds))


def _softened(targets: Targets) -> Targets:
    """Allow for one unseen mistake, as Platt did: 30 right answers do not prove certainty."""
    if targets.sizes is not None:
        even = targets.by_row(1 / targets.sizes)[:, np.newaxis]
    else:
        even = np.array(1 / (2 if targets.kind == "flags" else targets.shares.shape[1]))
    doubt = 1 / (len(targets) + 2)
    return replace(targets, shares=(1 - doubt) * targets.shares + doubt * even)
