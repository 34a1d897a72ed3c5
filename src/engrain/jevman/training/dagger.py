"""Cloning a scoring program into a classifier that reads the text, by DAgger.

One wrong turn in a thousand leads where the program's own games never go. So the clone plays, and
the program says what it would have done there (Ross, Gordon and Bagnell, 2011).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engrain.jevman.game.jit import Array
from engrain.jevman.training.features import fit_featuriser
from engrain.jevman.training.policy import PolicyNetwork, masked_softmax
from engrain.jevman.training.vector_env import BatchPolicy, VectorEnv, offered_in, practice_scores
from engrain.support.output.progress import progress

STEPS, GAMES = 2400, 256
_HIDDEN, _LEARNING_RATE = (64, 32), 4e-3
_BUFFER_SIZE, _BATCH = 20_000, 192
_SURE, _SHARE_OF_SURE_KEPT = 0.95, 0.03


def train_by_dagger(expert: BatchPolicy, steps: int, seed: int) -> PolicyNetwork:
    """Learn from games with seeds from `seed` up."""
    policy = PolicyNetwork(fit_featuriser(seed), _HIDDEN, seed)
    env = VectorEnv(range(seed, seed + GAMES))
    buffer = _ReplayBuffer(len(policy.featurise.model.feature_names), seed)
    with progress("Cloning", steps, "step") as advance:
        for step in range(steps):
            features, offered = policy.featurise(env.turns), offered_in(env.turns)
            probabilities = masked_softmax(policy.logits(features, offered)[0])
            buffer.add(features, offered, expert(env.turns), probabilities)
            features, offered, labels = buffer.sample()
            logits, activations = policy.logits(features, offered)
            gradient = np.eye(4, dtype=np.float32)[labels] - masked_softmax(logits)
            rate = _LEARNING_RATE * min(1, 2 * (1 - step / steps))
            policy.ascend(activations, gradient, offered, rate)
            env.step(probabilities.argmax(axis=1))
            advance(1)
    return policy


def try_clone(clone: BatchPolicy, expert: BatchPolicy, seeds: Sequence[int]) -> tuple[Array, float]:
    """The clone's scores, and the share of those games' decisions on which the expert agrees."""
    agreed = []

    def compare(turns: Any) -> Array:
        actions = clone(turns)
        agreed.append(actions == expert(turns))
        return actions

    return practice_scores(compare, seeds), float(np.concatenate(agreed).mean())


class _ReplayBuffer:
    """The latest decisions that were hard, and a few that were not. Most teach nothing."""

    def __init__(self, width: int, seed: int) -> None:
        self._random, self._added = np.random.default_rng(seed), 0
        self._features = np.zeros((_BUFFER_SIZE, 4, width), np.float32)
        self._offered = np.zeros((_BUFFER_SIZE, 4), bool)
        self._labels = np.zeros(_BUFFER_SIZE, np.int64)

    def add(self, features: Array, offered: Array, labels: Array, probabilities: Array) -> None:
        kept = probabilities[np.arange(len(labels)), labels] < _SURE
        kept |= self._random.random(len(kept)) < _SHARE_OF_SURE_KEPT
        slots = (self._added + np.arange(np.count_nonzero(kept))) % _BUFFER_SIZE
        question, place = np.nonzero(offered[kept])
        self._features[slots[question], place] = features[kept.repeat(offered.sum(axis=1))]
        self._offered[slots], self._labels[slots] = offered[kept], labels[kept]
        self._added += len(slots)

    def sample(self) -> tuple[Array, Array, Array]:
        """The features, the options offered and the expert's labels, for a batch of decisions."""
        slots = self._random.integers(min(self._added, _BUFFER_SIZE), size=_BATCH)
        question, place = np.nonzero(offered := self._offered[slots])
        return self._features[slots[question], place], offered, self._labels[slots]
