"""Two small minimisers. SciPy has them, for 150 MB and half a second of every training."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from engrain.classifier.types import Array

_MOST_STEPS = 200
_MEMORY = 10


def lbfgs(measure: Callable[[Array], tuple[float, Array]], point: Array, tolerance: float) -> Array:
    """L-BFGS from `point`, until a step gains less than `tolerance`.

    `measure` gives the loss and its gradient.
    """
    loss, gradient = measure(point)
    history: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)
    for _ in range(_MOST_STEPS):
        step = -_times_inverse_hessian(gradient, history)
        for _ in range(20):
            new_loss, new_gradient = measure(point + step)
            if new_loss <= loss + 1e-4 * np.vdot(gradient, step):
                break
            step /= 2
        else:
            return point
        if np.vdot(step, turn := new_gradient - gradient) > 1e-12:
            history.append((step, turn))
        gain, point, loss, gradient = loss - new_loss, point + step, new_loss, new_gradient
        if gain < tolerance and (len(history) > 1 or gain == 0):  # A first step is a blind one.
            break
    return point


def _times_inverse_hessian(gradient: Array, history: deque[tuple[Array, Array]]) -> Array:
    """The two-loop recursion, over the recent steps and the turns of the gradient along them."""
    if not history:
        return gradient / max(1.0, float(np.linalg.norm(gradient)))
    direction, shares = gradient.copy(), []
    for step, turn in reversed(history):
        shares.append(np.vdot(step, direction) / np.vdot(step, turn))
        direction -= shares[-1] * turn
    step, turn = history[-1]
    direction *= np.vdot(step, turn) / np.vdot(turn, turn)
    for (step, turn), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(turn, direction) / np.vdot(step, turn)) * step
    return direction


def compass_search(loss: Callable[[Array], float], bounds: Sequence[tuple[float, float]]) -> Array:
    """Compass search from the origin, for a few bounded variables and no gradient."""
    low, high = np.transpose(bounds)
    point, strides = np.zeros(len(bounds)), np.diag(high - low) / 8
    least = loss(point)
    for _ in range(6):
        has_moved = True
        while has_moved:
            has_moved = False
            for stride, sign in product(strides, (1, -1)):
                tried = np.clip(point + sign * stride, low, high)
                if np.any(tried != point) and (new_loss := loss(tried)) < least:
                    point, least, has_moved = tried, new_loss, True
        strides /= 2
    return point
