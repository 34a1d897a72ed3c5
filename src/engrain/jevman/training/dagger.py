"""Cloning a scoring program into a classifier that reads the text.

One wrong turn in a thousand leads where the program's own games never go. So the clone plays, and
the program says what it would have done there (DAgger: Ross, Gordon and Bagnell, 2011).
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engrain import classifier
from engrain.jevman.game.jit import Array
from engrain.jevman.training.features import learn_to_read
from engrain.jevman.training.ppo import (
    Adam,
    Layers,
    backpropagate,
    fresh_layers,
    player_of,
    score_options,
    softmax,
)
from engrain.jevman.training.vector_env import Practice, offered_in, practice_scores
from engrain.support.output.progress import progress

Choose = Callable[[Any], Array]

STEPS = 2400
_GAMES, _HIDDEN, _RATE = 256, (64, 32), 4e-3
_LESSONS_KEPT, _LESSONS_A_STEP = 20_000, 192
_SURE, _SHARE_OF_SURE_KEPT = 0.95, 0.03


@dataclass(frozen=True)
class Clone:
    model: classifier.Classifier
    scores: Array
    agreement: float
    """With the program, over the decisions of those games."""


def clone_program(
    program: Choose, steps: int, seed: int, test_seeds: Sequence[int], notes: Mapping[str, Any]
) -> Clone:
    """Learn from games with seeds from `seed` up, and then play those of `test_seeds`."""
    model, featurise = learn_to_read(seed)
    layers = fresh_layers([len(model.feature_names), *_HIDDEN, 1], seed)
    practice, lessons = Practice(range(seed, seed + _GAMES)), _Lessons(layers, seed)
    with progress("Cloning", steps, "step") as advance:
        for step in range(steps):
            turns = practice.turns
            features, offered, wanted = featurise(turns), offered_in(turns), program(turns)
            odds = softmax(score_options(layers, features, offered)[0])
            lessons.add(features, offered, wanted, odds)
            lessons.study(_RATE * min(1, 2 * (1 - step / steps)))
            practice.answer(odds.argmax(axis=1))
            advance(1)

    choose, agreed = player_of(layers, featurise), []

    def compare(turns: Any) -> Array:
        choices = choose(turns)
        agreed.append(choices == program(turns))
        return choices

    scores = practice_scores(compare, test_seeds)
    description = (
        "Plays Jevman from the question alone, as a scoring program does. The program labelled "
        f"{steps * _GAMES:,} decisions of the classifier's own games."
    )
    model = model.with_layers(layers, description=description, notes=notes)
    return Clone(model, scores, float(np.concatenate(agreed).mean()))


class _Lessons:
    """The latest decisions that were hard, and a few that were not. Most teach nothing."""

    def __init__(self, layers: Layers, seed: int) -> None:
        self._layers, self._random, self._added = layers, np.random.default_rng(seed), 0
        self._adam = Adam([array for layer in layers for array in layer])
        self._features = np.zeros((_LESSONS_KEPT, 4, len(layers[0][0])), np.float32)
        self._offered = np.zeros((_LESSONS_KEPT, 4), bool)
        self._wanted = np.zeros(_LESSONS_KEPT, np.int64)

    def add(self, features: Array, offered: Array, wanted: Array, odds: Array) -> None:
        kept = odds[np.arange(len(odds)), wanted] < _SURE
        kept |= self._random.random(len(kept)) < _SHARE_OF_SURE_KEPT
        slots = (self._added + np.arange(np.count_nonzero(kept))) % _LESSONS_KEPT
        question, place = np.nonzero(offered[kept])
        self._features[slots[question], place] = features[kept.repeat(offered.sum(axis=1))]
        self._offered[slots], self._wanted[slots] = offered[kept], wanted[kept]
        self._added += len(slots)

    def study(self, rate: float) -> None:
        slots = self._random.integers(min(self._added, _LESSONS_KEPT), size=_LESSONS_A_STEP)
        offered = self._offered[slots]
        question, place = np.nonzero(offered)
        scores, inputs = score_options(
            self._layers, self._features[slots[question], place], offered
        )
        slope = np.eye(4, dtype=np.float32)[self._wanted[slots]] - softmax(scores)
        self._adam.ascend(backpropagate(self._layers, inputs, slope, offered), rate)
